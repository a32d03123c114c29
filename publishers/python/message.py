"""Something to publish."""

from collections.abc import Callable
from typing import Optional

import pika

from contract import Command
from events import field

TRANSIENT, PERSISTENT = 1, 2


class Route:
    def __init__(self, route: Command) -> None:
        self.exchange: str = route.get("exchange", "")
        self.key: str = route["key"]
        self.headers: Command = route.get("headers", {})
        self.priority: Optional[int] = route.get("priority")
        self.expiration: Optional[str] = route.get("expiration")
        self.fields = field("queues", route.get("queues", []))  # of its publish lines
        if self.priority:
            self.fields += field("priority", self.priority)
        if self.expiration:
            self.fields += field("expires", True)


class Message:
    id = ""  # the outbox gives a new one if it is empty
    attempt = 1  # the `try` of the next attempt
    cause = ""  # the id of the delivery that led to it
    mandatory = True
    delivery_mode = PERSISTENT
    careless = False
    overtakes = False  # it goes on the wire before the message that was handed over before it
    unpromised = False  # its confirm does not mean that it will arrive, and is not recorded
    correlation_id: Optional[str] = None
    reply_to: Optional[str] = None

    serial = 0
    id_field = ""
    report: Optional[Callable[[str], None]] = None  # only for a message that is sent once

    def __init__(self, route: Route, body: bytes) -> None:
        self.route = route
        self.body = body

    def properties(self) -> pika.BasicProperties:
        return pika.BasicProperties(
            message_id=self.id,
            headers={**self.route.headers, "try": self.attempt},
            delivery_mode=self.delivery_mode,
            priority=self.route.priority,
            expiration=self.route.expiration,
            correlation_id=self.correlation_id,
            reply_to=self.reply_to,
        )
