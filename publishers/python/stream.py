"""The progress of a stream of generated messages."""

import time
from collections.abc import Callable

from contract import PAUSED, Command
from message import PERSISTENT, TRANSIENT, Message, Route


class Stream:
    def __init__(self, order: Command) -> None:
        self.order = order
        self.ended = False
        self._routes = [Route(route) for route in order["routes"]]
        self._made = 0
        self._credit = 0.0  # messages that the rate allows now
        self._credited = time.monotonic()

    def fill(self, unconfirmed: int, add: Callable[[Message], None]) -> bool:
        """Makes what the window and the rate allow, and says whether the rate held it back."""
        order = self.order
        rate = order["rate"]
        if rate == PAUSED:
            return False
        group = 2 if order["reorder"] else 1
        # At most a tenth of a second is saved up, so that an outage is not followed by a burst.
        now = time.monotonic()
        self._credit = min(self._credit + (now - self._credited) * rate, rate / 10 + group)
        self._credited = now
        room: int = max(0, order["window"] - unconfirmed) // group * group
        count = room
        if rate > 0:
            count = min(room, int(self._credit) // group * group)
            self._credit -= count
        if order["count"]:
            count = min(count, order["count"] - self._made)
        self._make(count, group, add)
        self.ended = 0 < order["count"] == self._made
        return count < room

    def _make(self, count: int, group: int, add: Callable[[Message], None]) -> None:
        order = self.order
        size, mandatory, careless, reply_to = order["size"], order["mandatory"], order["no_retry"], order["reply_to"]
        mode = TRANSIENT if order["transient"] else PERSISTENT
        for number in range(self._made, self._made + count):
            message = Message(self._routes[number // group % len(self._routes)], b"")
            add(message)
            message.body = message.id.encode().ljust(size, b".")
            message.mandatory, message.delivery_mode, message.careless = mandatory, mode, careless
            message.overtakes = number % group == 1
            if reply_to:
                message.reply_to, message.correlation_id = reply_to, message.id
        self._made += count
