"""Owns every message from the moment it is handed over until its fate is settled."""

import time
from collections.abc import Callable
from itertools import takewhile
from operator import attrgetter
from typing import Any, Optional

from pika.adapters.select_connection import IOLoop
from pika.channel import Channel
from pika.spec import Basic

from contract import CONFIRM_TIMEOUT, RETRY_DELAY
from events import Events, field, id_field, sum_field
from loop import Alarm
from message import Message
from stream import Stream

TICK = 0.005  # how often the outbox looks again when only time holds it back

NO_CONFIRM = "no confirm from the broker in time: the outcome is unknown"
NACKED = "the broker answered with a nack: the outcome is unknown"
UNANSWERED = "the channel closed before the confirm: the outcome is unknown"
RETURNED = "the broker returned the message: no queue took it"


class Sender:
    """Publishes on one channel. Its attempts end with it, so that no answer can count on another."""

    def __init__(self, channel: Channel, events: Events, settle: Callable[[Message, str], None]) -> None:
        self.channel = channel
        self._events = events
        self._settle = settle
        self._chan_field = events.new_chan()
        self._tag = 0
        self._in_flight: dict[int, Message] = {}
        self._returned: set[str] = set()
        channel.add_on_return_callback(self._on_return)
        channel.add_on_close_callback(self._on_close)
        channel.confirm_delivery(self._on_answer)  # without a callback it asks for no reply, so publishing may follow

    def send(self, batch: list[Message]) -> None:
        for message in batch:
            attempt = f'{self._chan_field}{message.id_field},"try":{message.attempt}'
            cause = message.cause and field("cause", message.cause)
            self._events.record("publish", f"{attempt}{message.route.fields}{sum_field(message.body)}{cause}")
        self._events.flush()
        for i in range(1, len(batch)):
            if batch[i].overtakes:
                batch[i - 1], batch[i] = batch[i], batch[i - 1]
        for message in batch:
            self._tag += 1
            self._in_flight[self._tag] = message
            self.channel.basic_publish(message.route.exchange, message.route.key, message.body, message.properties(), message.mandatory)

    def _on_return(self, _channel: Channel, _method: object, properties: Any, _body: bytes) -> None:
        attempt = id_field(properties.message_id) + field("try", int(properties.headers["try"]))
        self._returned.add(attempt)
        self._events.record("return", self._chan_field + attempt)

    def _on_answer(self, frame: Any) -> None:
        last = frame.method.delivery_tag
        confirmed = isinstance(frame.method, Basic.Ack)
        for tag in list(takewhile(last.__ge__, self._in_flight)) if frame.method.multiple else (last,):
            message = self._in_flight.pop(tag, None)
            if message is None:
                continue
            attempt = f'{message.id_field},"try":{message.attempt}'
            if not (confirmed and message.unpromised):
                self._events.record("confirm" if confirmed else "nack", self._chan_field + attempt)
            problem = "" if confirmed else NACKED
            if self._returned and attempt in self._returned:
                self._returned.remove(attempt)
                problem = problem or RETURNED
            self._settle(message, problem)

    def _on_close(self, _channel: Channel, _reason: Exception) -> None:
        for message in self._in_flight.values():
            if message.careless:
                self._events.record("confirm", f'{self._chan_field}{message.id_field},"try":{message.attempt},"assumed":true')
            self._settle(message, UNANSWERED)
        self._in_flight.clear()


class Outbox:
    def __init__(self, client: str, events: Events, loop: IOLoop) -> None:
        self.unconfirmed = 0
        self.stream: Optional[Stream] = None
        self._client = client
        self._events = events
        self._loop = loop
        self._waiting: list[Message] = []
        self._sender: Optional[Sender] = None
        self._serial = 0
        self._resume_at = 0.0  # a refusing broker gets a rest
        self.wake = Alarm(loop, self._send).set
        self._tick = Alarm(loop, self._send)

    def attach(self, channel: Channel) -> None:
        """Publishes on a channel until it closes."""
        self._sender = Sender(channel, self._events, self._settle)
        self.wake()

    def send_once(self, message: Message, done: Callable[[str], None], timeout: float = CONFIRM_TIMEOUT) -> None:
        """Makes one attempt. done gets what went wrong, or "" if it was confirmed and not returned."""

        def report(problem: str) -> None:
            deadline.cancel()
            message.report = lambda _late: None
            done(problem)

        def give_up() -> None:
            if message in self._waiting:  # what was given up on must not be sent later
                self._waiting.remove(message)
                self.unconfirmed -= 1
            report(NO_CONFIRM)

        deadline = Alarm(self._loop, give_up)
        deadline.set(max(timeout, 0))
        message.report = report
        self._add(message)
        self.wake()

    def _add(self, message: Message) -> None:
        self._serial = message.serial = self._serial + 1
        message.id = message.id or f"{self._client}-{message.serial}"
        message.id_field = id_field(message.id)
        self._waiting.append(message)
        self.unconfirmed += 1

    def _send(self) -> None:
        if self._sender is None or not self._sender.channel.is_open:
            return
        if time.monotonic() < self._resume_at:
            self._tick.set(TICK)
            return
        if self.stream is not None:
            if self.stream.fill(self.unconfirmed, self._add):
                self._tick.set(TICK)
            if self.stream.ended:
                self.stream = None
        if self._waiting:
            batch, self._waiting = sorted(self._waiting, key=attrgetter("serial")), []
            self._sender.send(batch)

    def _settle(self, message: Message, problem: str) -> None:
        """Ends an attempt. A stream's message goes round again if it may be lost."""
        if problem == NACKED:
            self._resume_at = time.monotonic() + RETRY_DELAY
        if problem and problem != RETURNED and not message.careless and message.report is None:
            message.attempt += 1
            self._waiting.append(message)
        else:
            self.unconfirmed -= 1
            if message.report is not None:
                message.report(problem)
        self.wake()
