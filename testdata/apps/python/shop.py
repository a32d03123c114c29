"""What the careful and the careless application share."""

import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import pika
from pika.exceptions import AMQPError

RETRY_SECONDS = 0.2


def connect() -> Any:
    """Returns a confirm channel on a new connection."""
    channel = pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])).channel()
    for queue in ("orders", "invoices"):
        channel.queue_declare(queue, durable=True, arguments={"x-queue-type": "quorum"})
    channel.confirm_delivery()
    channel.basic_qos(prefetch_count=10)
    return channel


def give_up(channel: Any, error: object) -> None:
    logging.warning("starting again after %r", error)
    with suppress(AMQPError, AttributeError):
        channel.connection.close()
    time.sleep(RETRY_SECONDS)


def publish(channel: Any, queue: str, body: bytes) -> None:
    """Returns when the broker has confirmed a persistent message."""
    channel.basic_publish("", queue, body, pika.BasicProperties(delivery_mode=2), mandatory=True)


class Orders:
    """Publishes on a connection that is made again after any failure."""

    def __init__(self) -> None:
        self.channel: Any = None

    def try_to_publish(self, order: bytes) -> bool:
        try:
            self.channel = self.channel or connect()
            publish(self.channel, "orders", order)
        except AMQPError as error:
            give_up(self.channel, error)
            self.channel = None
        return self.channel is not None


def serve(accept: Callable[[bytes], bool]) -> None:
    """Serves POST /publish/:message, and answers 200 if accept returns True."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if not self.path.startswith("/publish/"):
                self.send_error(404)
                return
            self.send_response(200 if accept(self.path.removeprefix("/publish/").encode()) else 503)
            self.end_headers()

    HTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8080"))), Handler).serve_forever()


def work(handle: Callable[[Any, int, bytes], None]) -> None:
    """Passes the channel, tag and body of each order to handle, and subscribes again when it must."""
    while True:
        channel = None
        try:
            channel = connect()
            for method, _, order in channel.consume("orders"):
                handle(channel, method.delivery_tag, order)
            give_up(channel, "a cancelled subscription")
        except AMQPError as error:
            give_up(channel, error)


def main(programs: dict[str, Callable[[], None]]) -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in programs:
        sys.exit(f"write one of: {', '.join(programs)}")
    programs[sys.argv[1]]()
