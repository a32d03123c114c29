"""Publishes on a BlockingConnection with a long heartbeat and short time-outs, until that fails."""

import os
import signal

import pika

TIMEOUTS = "?heartbeat=580&socket_timeout=1&stack_timeout=10&blocked_connection_timeout=1"

connection = pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"] + TIMEOUTS))
channel = connection.channel()
channel.confirm_delivery()
print("connected")
try:
    while True:
        channel.basic_publish("amq.fanout", "", b"")
except pika.exceptions.AMQPError as error:
    print(f"the publish failed: {error!r}")
signal.pause()
