"""What a publisher and a consumer have in common."""

import json
import os
import signal
from collections.abc import Callable
from pathlib import Path
from threading import Thread

from flask import Response
from pika.adapters.select_connection import IOLoop

from contract import Command, RefusalError
from events import Events
from link import Link
from loop import Reply, ask, log
from outbox import Outbox
from server import Server, read_body
from settings import Settings
from stream import Stream


class Program:
    def __init__(self, role: str, default_port: int) -> None:
        self.settings = Settings(role, default_port)
        self.loop = IOLoop()
        self.events = Events(self.settings, self.loop)
        self.link = Link(self.settings, self.loop)
        self.outbox = Outbox(self.settings.name, self.events, self.loop)
        self.server = Server()
        self.describe_role: Callable[[], Command] = lambda: {"subscribed": False, "held": 0}
        self.server.route("GET", "/health", self._health)
        self.control("/stream", self._start_stream)
        self.control("/stream/rate", self._set_rate)
        self.control("/stream/end", self._end_stream)

    def control(self, path: str, obey: Callable[[Command], None]) -> None:
        """Serves one of the harness's commands on the loop. A client that runs alone serves none."""

        def obey_at_once(command: Command, done: Reply) -> None:
            obey(command)
            done(None)

        self.slow_control(path, obey_at_once)

    def slow_control(self, path: str, obey: Callable[[Command, Reply], None]) -> None:
        """Like control, for a command that says itself when it is done."""

        def answer() -> str:
            command = json.loads(read_body())
            ask(self.loop, lambda done: obey(command, done))
            self.flush_events()
            return "OK"

        if self.settings.port_file:
            self.server.route("POST", path, answer)

    def flush_events(self) -> None:
        """For an HTTP thread: whatever its answer counts is in the history, even if a kill follows."""

        def flush(done: Reply) -> None:
            self.events.flush()
            done(None)

        ask(self.loop, flush)

    def _health(self) -> Response:
        health = ask(self.loop, lambda reply: reply(self._describe()))
        self.flush_events()
        return Response(json.dumps(health), 200 if health["connected"] else 503, mimetype="application/json")

    def _describe(self) -> Command:
        return {
            "connected": self.link.connected,
            "connections": self.link.connections,
            "blocked": self.link.blocked,
            "streaming": self.outbox.stream is not None,
            "unconfirmed": self.outbox.unconfirmed,
            **self.describe_role(),
        }

    def _start_stream(self, order: Command) -> None:
        if self.outbox.stream is not None:
            raise RefusalError(409, "a stream is already running")
        self.outbox.stream = Stream(order)
        self.outbox.wake()

    def _set_rate(self, command: Command) -> None:
        if self.outbox.stream is not None:
            self.outbox.stream.order["rate"] = command["rate"]
            self.outbox.wake()

    def _end_stream(self, _command: Command) -> None:
        self.outbox.stream = None

    def _stop(self) -> None:
        self.loop.add_callback_threadsafe(self.link.close)

    def _watch_harness(self) -> None:
        while os.read(0, 4096):
            pass
        self._stop()  # the harness is gone, or done with us

    def run(self) -> None:
        """Serves HTTP until the process is told to end."""
        settings = self.settings
        for ending in (signal.SIGINT, signal.SIGTERM):
            # From a thread, because the loop's lock may be held by the code that the signal interrupted.
            signal.signal(ending, lambda _signal, _frame: Thread(target=self._stop).start())
        port = self.server.listen(settings.http_host, settings.http_port)
        log(f"{settings.name} listens on http://{settings.http_host}:{port}")
        if settings.port_file:
            Path(settings.port_file).write_text(f"{port}\n")
            Thread(target=self._watch_harness, daemon=True).start()
        self.loop.start()
        self.events.flush()
        os._exit(0)  # an HTTP thread may be waiting for the loop
