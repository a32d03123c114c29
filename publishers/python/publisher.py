"""The Python publisher: it takes messages over HTTP and sends them to RabbitMQ."""

import re
import time
from collections.abc import Iterator
from itertools import cycle
from typing import Optional
from urllib.parse import unquote_to_bytes

from flask import request

from contract import CONFIRM_TIMEOUT, RETRY_DELAY, Command, RefusalError
from link import Keeper
from loop import Alarm, Reply, ask
from message import Message, Route
from outbox import NO_CONFIRM
from program import Program
from server import BAD_ENCODING, read_body

FORM_TYPE = "application/x-www-form-urlencoded"


def decode(escaped: bytes) -> bytes:
    text = unquote_to_bytes(escaped)
    if re.search(rb"%(?![0-9a-fA-F]{2})", escaped) or text.decode(errors="ignore").encode() != text:
        raise RefusalError(400, BAD_ENCODING)
    return text


def task_field() -> bytes:
    """Reads the form by hand, because each language's parser forgives different mistakes."""
    form = read_body()
    if form and request.mimetype != FORM_TYPE:
        raise RefusalError(415, f"send the form as {FORM_TYPE}")
    found = re.search(rb"(?:^|&)task=([^&]+)", form)
    if found is None:
        raise RefusalError(400, "the form field task is missing or empty")
    return decode(found[1].replace(b"+", b" "))


class Publisher:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._task_routes: Iterator[Route] = iter(())
        program.server.route("POST", "/publish/<message>", self._publish)
        program.server.route("POST", "/task", self._task)
        program.control("/task/routes", self._route_tasks)
        Keeper(program.link, "publishing", program.outbox.attach, lambda: None)

    def _publish(self, message: str) -> str:
        self._send(decode(message.encode()), "publisher", None)
        return "Message published"

    def _task(self) -> str:
        self._send(task_field(), "task_queue", next(self._task_routes, None))
        return "Task added"

    def _route_tasks(self, command: Command) -> None:
        self._task_routes = cycle([Route(route) for route in command["routes"]])

    def _send(self, body: bytes, queue: str, route: Optional[Route]) -> None:
        """Publishes along the route, or to the queue if there is none. It raises unless the broker confirms."""
        link, outbox = self._program.link, self._program.outbox
        deadline = time.monotonic() + CONFIRM_TIMEOUT
        problem = "" if route else ask(link.loop, lambda done: self._prepare(queue, done))
        if not problem:
            message = Message(route or Route({"key": queue, "queues": [queue]}), body)
            problem = ask(link.loop, lambda done: outbox.send_once(message, done, deadline - time.monotonic()))
        self._program.flush_events()
        if problem:
            link.declared.discard(queue)
            if problem == NO_CONFIRM and not link.connected:
                problem = f"not connected to the broker: {link.problem}"
            raise RefusalError(503, problem)

    def _prepare(self, queue: str, done: Reply) -> None:
        """Waits for a connection and for the queue, but not for long."""
        link = self._program.link
        replies = [done]

        def finish(problem: str) -> None:
            deadline.cancel()
            again.cancel()
            if replies:
                replies.pop()(problem)

        def declare() -> None:
            if link.connected:
                link.ensure_queue(queue, finish)
            else:
                again.set(RETRY_DELAY / 4)

        deadline, again = Alarm(link.loop, lambda: finish(NO_CONFIRM)), Alarm(link.loop, declare)
        deadline.set(CONFIRM_TIMEOUT)
        declare()


def main() -> None:
    program = Program("publisher", 5000)
    Publisher(program)
    program.run()


if __name__ == "__main__":
    main()
