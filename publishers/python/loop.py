"""The one thread that owns the connection and all of a client's state."""

import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from typing import Any, NoReturn, Optional

from pika.adapters.select_connection import IOLoop

Reply = Callable[[Any], None]


def log(text: str) -> None:
    print(datetime.now().time(), text, file=sys.stderr, flush=True)


def die(text: str) -> NoReturn:
    """Ends the process at once. pika would take an exception for a lost connection."""
    try:
        log(text)
    finally:
        os._exit(1)


def ask(loop: IOLoop, start: Callable[[Reply], None]) -> Any:
    """From another thread: runs start on the loop, and waits until it replies or raises."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            start(future.set_result)
        except Exception as error:
            future.set_exception(error)

    loop.add_callback_threadsafe(run)
    return future.result()


class Alarm:
    """Runs an action on the loop once, however often it is asked for in the meantime."""

    def __init__(self, loop: IOLoop, action: Callable[[], None]) -> None:
        self._loop = loop
        self._action = action
        self._timer: Optional[object] = None

    def set(self, delay: float = 0) -> None:
        if self._timer is None:
            self._timer = self._loop.call_later(delay, self._ring)

    def cancel(self) -> None:
        if self._timer is not None:
            self._loop.remove_timeout(self._timer)
            self._timer = None

    def _ring(self) -> None:
        self._timer = None
        try:
            self._action()
        except Exception:
            die(traceback.format_exc())
