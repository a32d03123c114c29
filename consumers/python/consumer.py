"""The Python consumer: it prints and acknowledges the messages of a RabbitMQ queue."""

import sys
from pathlib import Path
from typing import Optional

sys.path.insert(1, str(Path(__file__).resolve().parents[2] / "publishers" / "python"))

from contract import Command, RefusalError
from loop import Reply
from program import Program
from subscription import Subscription


class Consumer:
    """Has one subscription at most."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._current: Optional[Subscription] = None
        program.describe_role = self._describe
        program.control("/subscription", self._subscribe)
        program.control("/subscription/pace", self._pace)
        program.slow_control("/subscription/end", self._unsubscribe)
        settings = program.settings
        if not settings.port_file:
            self._subscribe({"queue": settings.queue, "prefetch": settings.prefetch, "print": True, "declare": True})

    def _describe(self) -> Command:
        if self._current is None:
            return {"subscribed": False, "held": 0}
        return {"subscribed": self._current.subscribed, "held": self._current.worker.held}

    def _subscribe(self, order: Command) -> None:
        if self._current is not None:
            raise RefusalError(409, "there is a subscription already")
        self._current = Subscription(self._program, order)

    def _pace(self, pace: Command) -> None:
        if self._current is None:
            raise RefusalError(409, "there is no subscription")
        self._current.worker.set_pace(pace)

    def _unsubscribe(self, _command: Command, done: Reply) -> None:
        def ended() -> None:
            self._current = None
            done(None)

        if self._current is None:
            done(None)
        else:
            self._current.end(ended)


def main() -> None:
    program = Program("consumer", 5001)
    Consumer(program)
    program.run()


if __name__ == "__main__":
    main()
