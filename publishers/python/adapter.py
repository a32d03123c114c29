"""pika's place in the interoperability matrix. docs/interop.md describes its lines.

It needs nothing but pika, so it also runs with your own project's interpreter.
"""

import calendar
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any

import pika

Value = dict[str, Any]


def build(value: Value) -> Any:
    """pika has no syntax for a width, so every integer is an int and every float a float."""
    ((kind, content),) = value.items()
    if "int" in kind:
        return int(content)
    if "float" in kind:
        return float(content)
    builders: dict[str, Callable[[Any], Any]] = {
        "null": lambda _: None,
        "bool": lambda text: text == "true",
        "text": str,
        "rawtext": bytes.fromhex,  # as pika itself hands such text over
        "bytes": bytes.fromhex,
        "decimal": Decimal,
        "timestamp": lambda text: datetime.fromtimestamp(int(text), timezone.utc),
        "array": lambda items: [build(item) for item in items],
        "table": lambda fields: {name: build(field) for name, field in fields.items()},
    }
    return builders[kind](content)


def describe(native: Any) -> Value:
    describers: list[tuple[type, str, Callable[[Any], Any]]] = [
        (type(None), "null", lambda _: ""),
        (bool, "bool", json.dumps),
        (int, "integer", int.__repr__),
        (float, "float", json.dumps),
        (str, "text", str),
        (bytes, "bytes", bytes.hex),
        (Decimal, "decimal", str),
        (datetime, "timestamp", lambda moment: str(calendar.timegm(moment.utctimetuple()))),
        (list, "array", lambda items: [describe(item) for item in items]),
        (dict, "table", lambda fields: {name: describe(field) for name, field in fields.items()}),
    ]
    return next({kind: write(native)} for python_type, kind, write in describers if isinstance(native, python_type))


def connect() -> Any:
    login = pika.PlainCredentials(os.environ["RABBIT_USERNAME"], os.environ["RABBIT_PASSWORD"])
    parameters = pika.ConnectionParameters(os.environ["RABBIT_HOST"], int(os.environ["RABBIT_PORT"]), os.environ["RABBIT_VHOST"], login)
    channel = pika.BlockingConnection(parameters).channel()
    channel.confirm_delivery()
    return channel


def send(channel: Any, message: Value, body: Path) -> Value:
    # The timestamp property, unlike one in a header, is a plain number of seconds in pika.
    properties = {name: int(value["timestamp"]) if name == "timestamp" else build(value) for name, value in message["properties"].items()}
    channel.basic_publish(build(message["exchange"]), build(message["routing_key"]), body.read_bytes(), pika.BasicProperties(**properties))
    return {}


def receive(channel: Any, queue: str, body: Path) -> Value:
    method, given, content = channel.basic_get(queue, auto_ack=True)
    body.write_bytes(content)
    present = {name: native for name, native in vars(given).items() if native is not None}
    properties = {name: {"timestamp": str(native)} if name == "timestamp" else describe(native) for name, native in present.items()}
    return {"received": {"exchange": describe(method.exchange), "routing_key": describe(method.routing_key), "properties": properties}}


def main() -> None:
    channel = connect()
    print(json.dumps({"library": "pika", "version": pika.__version__}), flush=True)
    for line in sys.stdin.buffer:
        order = json.loads(line)
        body = Path(order["body_file"])
        try:
            answer = send(channel, order["send"], body) if "send" in order else receive(channel, order["receive"], body)
        except Exception as error:
            # An encoding error's arguments start with all the bytes that were encoded so far.
            answer = {"error": f"{type(error).__name__}: {error.args[-1] if error.args else ''!a}"}
            with suppress(Exception):
                channel.connection.close()
            channel = connect()
        print(json.dumps(answer), flush=True)
    channel.connection.close()


if __name__ == "__main__":
    main()
