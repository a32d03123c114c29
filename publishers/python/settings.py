"""What the environment tells a client."""

import os
import sys
import time


def _text(name: str, fallback: str) -> str:
    return os.environ.get(name, "").strip() or fallback


def _number(name: str, fallback: int, least: int, most: int = 65535) -> int:
    given = _text(name, str(fallback))
    if not (given.isdecimal() and least <= int(given) <= most):
        print(f'{name} must be a whole number from {least} to {most}, not "{given}"', file=sys.stderr)
        sys.exit(2)
    return int(given)


class Settings:
    def __init__(self, role: str, default_port: int) -> None:
        now = time.time_ns() // 1000
        self.queue = _text("QUEUE", "publisher")
        self.prefetch = _number("PREFETCH", 100, 1)
        self.host = _text("RABBIT_HOST", "127.0.0.1")
        self.port = _number("RABBIT_PORT", 5672, 1)
        self.username = _text("RABBIT_USERNAME", "guest")
        self.password = os.environ.get("RABBIT_PASSWORD") or "guest"
        self.vhost = _text("RABBIT_VHOST", "/")
        self.heartbeat = _number("RABBIT_HEARTBEAT", 10, 1)
        self.http_host = _text("HTTP_HOST", "127.0.0.1")
        self.http_port = _number("PORT", default_port, 0)
        self.name = _text("STOAT_CLIENT", f"python-{role}-{now:x}")
        self.events_file = _text("STOAT_EVENTS", os.devnull)
        self.port_file = _text("STOAT_PORT_FILE", "")  # only the harness sets it
        self.epoch = _number("STOAT_EPOCH", now, 0, 2**53)
