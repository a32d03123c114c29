"""A connection to the broker that comes back by itself."""

from collections.abc import Callable
from typing import Any, Optional

import pika
from pika.adapters.select_connection import IOLoop
from pika.channel import Channel

from contract import RETRY_DELAY
from loop import Alarm, log
from settings import Settings

HANDSHAKE_TIMEOUT = 5
CLOSE_TIMEOUT = 1
NOT_FOUND = 404


def close_channel(channel: Optional[Channel]) -> None:
    if channel is not None and channel.is_open:
        channel.close()


class Link:
    def __init__(self, settings: Settings, loop: IOLoop) -> None:
        self.loop = loop
        self.connections = 0
        self.blocked = 0
        self.problem = "still connecting"
        self.declared: set[str] = set()  # queues seen on this connection
        self._connection: Optional[pika.SelectConnection] = None
        self._closing = False
        self._parameters = pika.ConnectionParameters(  # pika sets no-delay itself
            host=settings.host,
            port=settings.port,
            virtual_host=settings.vhost,
            credentials=pika.PlainCredentials(settings.username, settings.password),
            heartbeat=settings.heartbeat,
            stack_timeout=HANDSHAKE_TIMEOUT,
            client_properties={"connection_name": settings.name},
        )
        self._redial = Alarm(loop, self._dial)
        self._redial.set()
        self.keepers: set[Keeper] = set()

    @property
    def connected(self) -> bool:
        return self._connection is not None and self._connection.is_open

    def _dial(self) -> None:
        self._connection = pika.SelectConnection(self._parameters, self._opened, self._lost, self._lost, self.loop)

    def _opened(self, connection: pika.SelectConnection) -> None:
        log("connected")
        self.connections += 1
        self.declared.clear()
        connection.add_on_connection_blocked_callback(self._count_blocked)
        for keeper in self.keepers:
            keeper.open()

    def _count_blocked(self, _connection: object, frame: Any) -> None:
        log(f"blocked: {frame.method.reason}")
        self.blocked += 1

    def _lost(self, _connection: object, reason: BaseException) -> None:
        if self._closing:
            self.loop.stop()
            return
        if repr(reason) != self.problem:
            self.problem = repr(reason)
            log(f"connection: {self.problem}")
        self._redial.set(RETRY_DELAY)

    def open_channel(self, opened: Callable[[Channel], None], closed: Callable[[Exception], None]) -> Channel:
        """Call it only while connected. However it goes, closed is called once."""
        assert self._connection is not None
        channel = self._connection.channel(on_open_callback=opened)
        channel.add_on_close_callback(lambda _channel, reason: closed(reason))
        return channel

    def ensure_queue(self, name: str, done: Callable[[str], None], passive: bool = True) -> None:
        """Declares a durable queue unless one of that name exists, of whatever type.

        Call it only while connected. done gets what went wrong, or "".
        """
        if name in self.declared:
            done("")
            return

        def declared(_frame: object) -> None:
            self.declared.add(name)
            close_channel(channel)

        def closed(reason: Exception) -> None:
            if name in self.declared:
                done("")
            elif passive and self.connected and getattr(reason, "reply_code", 0) == NOT_FOUND:
                self.ensure_queue(name, done, passive=False)
            else:
                done(repr(reason))

        channel = self.open_channel(lambda new: new.queue_declare(name, passive, durable=True, callback=declared), closed)

    def close(self) -> None:
        """Closes the connection and stops the loop."""
        self._closing = True
        self._redial.cancel()
        self.loop.call_later(CLOSE_TIMEOUT if self.connected else 0, self.loop.stop)
        if self._connection is not None and self.connected:
            self._connection.close()


class Keeper:
    """Calls opened with one new channel after another, and closed after each, until it is stopped."""

    def __init__(self, link: Link, what: str, opened: Callable[[Channel], None], closed: Callable[[], None]) -> None:
        self.channel: Optional[Channel] = None
        self._link = link
        self._what = what
        self._opened = opened
        self._closed = closed
        self._logged = ""
        self._reopen = Alarm(link.loop, self.open)
        self._reopen.set()
        link.keepers.add(self)

    def open(self) -> None:
        if self.channel is None and self._link.connected and self in self._link.keepers:
            self.channel = self._link.open_channel(self._opened, self._lost)

    def stop(self) -> None:
        """Opens no more channels, and leaves the present one to its user."""
        self._link.keepers.discard(self)

    def _lost(self, reason: Exception) -> None:
        self.channel = None
        if self in self._link.keepers and repr(reason) != self._logged:
            self._logged = repr(reason)
            log(f"{self._what}: {self._logged}")
        self._closed()
        self._reopen.set(RETRY_DELAY)
