"""The least that pika needs to publish or consume: the baseline of BenchmarkRecording."""

import sys
import time

import pika

url, role, queue, count = *sys.argv[1:4], int(sys.argv[4])
body = bytes(64)


def run(channel):
    start = time.monotonic()
    sent = done = 0

    def progress():
        nonlocal sent
        while role == "publisher" and sent < min(count, done + 250):
            sent += 1
            channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2, message_id=f"bare-{sent}", headers={"try": 1}))
        if done == count:
            print(time.monotonic() - start)
            connection.close()

    def confirmed(frame):
        nonlocal done
        done = frame.method.delivery_tag  # one classic queue confirms in order
        progress()

    def delivered(_channel, method, _properties, _body):
        nonlocal done
        channel.basic_ack(method.delivery_tag)
        done += 1
        progress()

    channel.confirm_delivery(confirmed)
    if role == "consumer":
        channel.basic_qos(prefetch_count=100)
        channel.basic_consume(queue, delivered)
    progress()


connection = pika.SelectConnection(
    pika.URLParameters(url), lambda opened: opened.channel(on_open_callback=run), on_close_callback=lambda *_: connection.ioloop.stop()
)
connection.ioloop.start()
