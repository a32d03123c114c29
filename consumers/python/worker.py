"""Works through deliveries in their order, at the pace that it is told."""

import time
from collections import deque
from collections.abc import Callable

from pika.adapters.select_connection import IOLoop

from contract import Command
from finisher import Delivery, Finisher
from loop import Alarm


class Worker:
    def __init__(self, loop: IOLoop, finisher: Finisher, pace: Command) -> None:
        self._finisher = finisher
        self._pace = pace
        self._waiting: deque[Delivery] = deque()
        self._batch: list[Delivery] = []  # being worked on
        self._started_at = 0.0
        self._finishing = False
        self._ending = False
        self._when_idle: list[Callable[[], None]] = []
        self._wake = Alarm(loop, self._advance).set
        self._timer = Alarm(loop, self._advance)

    @property
    def held(self) -> int:
        return len(self._batch) + len(self._waiting)

    def add(self, delivery: Delivery) -> None:
        self._waiting.append(delivery)
        self._wake()

    def set_pace(self, pace: Command) -> None:
        self._pace = pace
        self._wake()

    def drop_orphans(self) -> None:
        """Forgets what the broker has taken back with a closed channel."""
        self._waiting = deque(self._finisher.without_orphans(self._waiting))
        self._batch = self._finisher.without_orphans(self._batch)
        self._wake()

    def finish_all(self, done: Callable[[], None]) -> None:
        """Lifts a hold for good, and calls done when nothing is held."""
        self._ending = True
        self._when_idle.append(done)
        self._wake()

    def _advance(self) -> None:
        self._timer.cancel()
        if self._finishing:
            return
        if not self.held:
            while self._when_idle:
                self._when_idle.pop()()
            return
        if self._pace.get("hold") and not self._ending:
            return
        work = self._pace.get("work_ns", 0) / 1e9
        if not self._batch:
            # Without work, one write to the history serves them all.
            size = self._finisher.forward.get("batch", 1 if work > 0 else len(self._waiting))
            self._batch = [self._waiting.popleft() for _ in range(min(size, len(self._waiting)))]
            self._started_at = time.monotonic()
            self._finisher.begin(self._batch)
        left = self._started_at + work * len(self._batch) - time.monotonic()
        if left > 0:
            self._timer.set(left)
        else:
            self._finishing = True
            self._finisher.finish(self._batch, self._finished)

    def _finished(self) -> None:
        self._batch, self._finishing = [], False
        if self._waiting or self._when_idle:
            self._wake()
