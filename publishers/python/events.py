"""A client's history lines."""

import json
import time
import zlib
from json.encoder import encode_basestring_ascii

from pika.adapters.select_connection import IOLoop

from loop import Alarm, die
from settings import Settings

FLUSH_DELAY = 0.01  # how long a line may wait when no frame depends on it


def field(name: str, value: object) -> str:
    """Encodes one field of a line, with its leading comma."""
    return f',"{name}":{json.dumps(value)}'


def id_field(message_id: str) -> str:
    """The same as field, and fast enough for every message."""
    return ',"id":' + encode_basestring_ascii(message_id)


def sum_field(body: bytes) -> str:
    return f',"sum":"{zlib.crc32(body):08x}"'


class Events:
    """Writes lines in batches. Call flush before sending a frame that a recorded line announces."""

    def __init__(self, settings: Settings, loop: IOLoop) -> None:
        try:
            self._file = open(settings.events_file, "ab")  # noqa: SIM115 - open as long as the process lives
        except OSError as error:
            die(f"STOAT_EVENTS: {error}")
        self._client = field("client", settings.name)
        self._epoch = settings.epoch
        self._lines: list[str] = []
        self._channels = 0
        self._alarm = Alarm(loop, self.flush)

    def new_chan(self) -> str:
        """The `chan` field of a new channel."""
        self._channels += 1
        return field("chan", f"c{self._channels}")

    def record(self, kind: str, fields: str) -> None:
        if not self._lines:
            self._alarm.set(FLUSH_DELAY)
        self._lines.append(f'{{"t":{time.time_ns() // 1000 - self._epoch},"type":"{kind}"{self._client}{fields}}}\n')

    def flush(self) -> None:
        """Returns when every recorded line has left the process."""
        if not self._lines:
            return
        try:
            self._file.write("".join(self._lines).encode())
            self._file.flush()
        except OSError as error:
            die(f"cannot write the history: {error}")  # going on would do things that no line shows
        self._lines.clear()
