"""The constants and JSON shapes that every client shares. docs/clients.md describes them."""

from typing import Any

# A route, a stream, a subscription or a pace, as the harness sends it.
Command = dict[str, Any]

CONFIRM_TIMEOUT = 5.0
RETRY_DELAY = 0.1
MAX_TARGET_BYTES = 8192
MAX_BODY_BYTES = 1 << 20
PAUSED = -1
DIRECT_REPLY_TO = "amq.rabbitmq.reply-to"


class RefusalError(Exception):
    """An answer other than 200."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status
