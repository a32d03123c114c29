"""Prints deliveries, passes them on and settles them."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, Optional

from pika.channel import Channel

from contract import DIRECT_REPLY_TO, Command
from message import Message, Route
from program import Program


@dataclass
class Delivery:
    """A message together with the only channel on which it can be settled."""

    channel: Channel
    tag: int
    id: str
    fields: str  # chan, queue and id
    properties: Any
    body: bytes
    verdict: str = "ack"  # or "reject" or "requeue"
    acked_first: bool = False


class Finisher:
    def __init__(self, program: Program, order: Command) -> None:
        self.forward: Command = order.get("forward", {})
        self._program = program
        self._order = order
        self._route = Route(self.forward["route"]) if self.forward else None
        self._refuses = any(order.get(rule) for rule in ("poison", "requeue_every", "reject_every", "reject_until"))
        self._finished = 0
        self._sent = 0

    def without_orphans(self, deliveries: Iterable[Delivery]) -> list[Delivery]:
        """Leaves out what the broker has taken back.

        It never does that with auto-ack, and a stream is resumed behind what was delivered.
        """
        if self._order.get("auto_ack") or self._order.get("stream"):
            return list(deliveries)
        return [delivery for delivery in deliveries if delivery.channel.is_open or delivery.acked_first]

    def begin(self, batch: list[Delivery]) -> None:
        """Comes before the work."""
        if self.forward.get("ack_first"):
            self._settle(batch)
            for delivery in self.without_orphans(batch):
                delivery.acked_first = True

    def finish(self, worked: list[Delivery], done: Callable[[], None]) -> None:
        """Comes after the work."""
        batch = self.without_orphans(worked)
        if self._refuses:
            for delivery in batch:
                delivery.verdict = self._judge(delivery.properties.headers or {})
        if self._order.get("print"):
            sys.stdout.buffer.write(b"".join(delivery.body + b"\n" for delivery in batch))
            sys.stdout.buffer.flush()
        awaited = 1

        def answered(delivery: Optional[Delivery], problem: str) -> None:
            nonlocal awaited
            if delivery is not None and problem:
                delivery.verdict = "requeue"
            awaited -= 1
            if awaited == 0:
                self._settle(batch)
                done()

        if self.forward or self._order.get("reply"):
            for delivery in batch:
                if delivery.verdict == "ack" and (self.forward or delivery.properties.reply_to):
                    awaited += 1
                    self._program.outbox.send_once(self._sequel(delivery), partial(answered, delivery))
        answered(None, "")

    def _judge(self, headers: Command) -> str:
        order = self._order
        self._finished += 1

        def every(rule: str) -> bool:
            return bool(order[rule]) and not self._finished % order[rule]

        if (order["poison"] and order["poison"] in headers) or every("requeue_every"):
            return "requeue"
        deaths = headers.get("x-death", [])
        rejections = sum(death["count"] for death in deaths if (death["queue"], death["reason"]) == (order["queue"], "rejected"))
        return "reject" if every("reject_every") or rejections < order["reject_until"] else "ack"

    def _sequel(self, delivery: Delivery) -> Message:
        if self._route is not None:
            message = Message(self._route, delivery.body)
        else:
            reply_to = delivery.properties.reply_to
            direct = reply_to.startswith(DIRECT_REPLY_TO + ".")
            message = Message(Route({"key": reply_to, "queues": [DIRECT_REPLY_TO if direct else reply_to]}), delivery.body)
            message.mandatory, message.unpromised = not direct, direct
            message.correlation_id = delivery.properties.correlation_id
        if self.forward.get("new_id"):
            message.cause = delivery.id
        else:
            message.id, message.attempt = delivery.id, self._order["first_try"] + self._sent
            self._sent += 1
        return message

    def _settle(self, batch: list[Delivery]) -> None:
        events = self._program.events
        unsettled = [delivery for delivery in self.without_orphans(batch) if not delivery.acked_first]
        for delivery in unsettled:
            events.record(delivery.verdict, delivery.fields)
        events.flush()
        if self._order.get("auto_ack"):
            return
        # Deliveries are settled in their order, so one frame serves a run of them.
        for (channel, verdict), run in groupby(unsettled, attrgetter("channel", "verdict")):
            if not channel.is_open:
                continue
            *_, last = run
            if verdict == "ack":
                channel.basic_ack(last.tag, multiple=True)
            else:
                channel.basic_nack(last.tag, multiple=True, requeue=verdict == "requeue")
