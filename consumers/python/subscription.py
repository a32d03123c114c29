"""Reads one queue, on one channel after another, and feeds a worker."""

from collections.abc import Callable
from functools import partial
from typing import Any, Union

from pika.channel import Channel

from contract import Command
from events import field, id_field, sum_field
from finisher import Delivery, Finisher
from link import Keeper, close_channel
from loop import log
from program import Program
from worker import Worker

CONSUMER_TAG = "stoat"
OFFSET_HEADER = "x-stream-offset"


class Subscription:
    def __init__(self, program: Program, order: Command) -> None:
        self.subscribed = False
        self.worker = Worker(program.loop, Finisher(program, order), order)
        self._program = program
        self._order = order
        self._caller = order.get("caller")
        self._queue_field = field("queue", order["queue"])
        self._next_offset: Union[str, int] = "first"
        self._when_ended: list[Callable[[], None]] = []
        self._keeper = Keeper(program.link, "consuming", self._opened, self._closed)

    def end(self, done: Callable[[], None]) -> None:
        """Calls done when what was held is finished and the channel is closed."""
        self._keeper.stop()
        self._when_ended.append(done)
        channel = self._keeper.channel
        if channel is None:
            self._closed()
        elif self.subscribed and channel.is_open and len(self._when_ended) == 1:
            channel.basic_cancel(CONSUMER_TAG, lambda _frame: self.worker.finish_all(partial(close_channel, channel)))

    def _opened(self, channel: Channel) -> None:
        def declared(problem: str) -> None:
            if problem:
                log(f"declaring: {problem}")
                close_channel(channel)
            elif channel.is_open:
                channel.basic_qos(prefetch_count=self._order["prefetch"], callback=lambda _frame: self._consume(channel))

        if self._order.get("declare"):
            self._program.link.declared.discard(self._order["queue"])
            self._program.link.ensure_queue(self._order["queue"], declared)
        else:
            declared("")

    def _consume(self, channel: Channel) -> None:
        if not channel.is_open:
            return
        order, events = self._order, self._program.events
        arguments = dict(order.get("arguments", {}))
        if order.get("stream"):
            arguments[OFFSET_HEADER] = self._next_offset
        chan_field = events.new_chan()
        events.record("consume", chan_field + self._queue_field)
        events.flush()
        channel.add_on_cancel_callback(lambda _frame: close_channel(channel))
        channel.basic_consume(
            order["queue"],
            partial(self._receive, chan_field),
            auto_ack=order.get("auto_ack", False),
            consumer_tag=CONSUMER_TAG,
            arguments=arguments,
            callback=lambda _frame: self._accepted(channel),
        )

    def _accepted(self, channel: Channel) -> None:
        if self._when_ended:
            close_channel(channel)
        elif channel.is_open:
            self.subscribed = True
            # A consumer publishes on the channel that it reads, as direct reply-to demands.
            self._program.outbox.attach(channel)

    def _closed(self) -> None:
        self.subscribed = False
        self.worker.drop_orphans()
        while self._when_ended:
            self.worker.finish_all(self._when_ended.pop())

    def _receive(self, chan_field: str, channel: Channel, method: Any, properties: Any, body: bytes) -> None:
        given = properties.correlation_id if self._caller else properties.message_id
        message_id = given if given and isinstance(given, str) else "unidentified"  # pika gives bytes unless it is UTF-8
        queue_field = self._queue_field
        if self._caller and message_id.rpartition("-")[0] != self._program.settings.name:
            queue_field = field("queue", f"{self._order['queue']} at {self._program.settings.name}")
        fields = f"{chan_field}{queue_field}{id_field(message_id)}"
        headers = properties.headers or {}
        attempt = f',"try":{headers["try"]:d}' if isinstance(headers.get("try"), int) else ""
        if isinstance(headers.get(OFFSET_HEADER), int):
            self._next_offset = headers[OFFSET_HEADER] + 1
        redelivered = "true" if method.redelivered else "false"
        self._program.events.record("deliver", f'{fields}{attempt},"redelivered":{redelivered}{sum_field(body)}')
        self.worker.add(Delivery(channel, method.delivery_tag, message_id, fields, properties, body))
