"""The HTTP conventions that every client follows."""

import logging
import socket
from collections.abc import Callable
from threading import Thread
from typing import Any, Union

from flask import Flask, Response, request
from werkzeug.routing import Map, Rule
from werkzeug.serving import make_server, select_address_family

from contract import MAX_BODY_BYTES, MAX_TARGET_BYTES, RefusalError
from loop import die

BAD_ENCODING = "the text must be percent-encoded UTF-8"


def _text(text: str, status: int = 200) -> Response:
    return Response(text, status, mimetype="text/plain")


def _check_target() -> None:
    target = request.environ["RAW_URI"]
    if len(target) > MAX_TARGET_BYTES:
        raise RefusalError(414, "the path is longer than 8192 bytes")
    if not target.isascii():
        raise RefusalError(400, BAD_ENCODING)


def read_body() -> bytes:
    body = b""
    while part := request.stream.read(MAX_BODY_BYTES + 1 - len(body)):
        body += part
        if len(body) > MAX_BODY_BYTES:
            raise RefusalError(413, "the body is larger than 1 MiB")
    return body


class Server:
    def __init__(self) -> None:
        self._app = Flask(__name__, static_folder=None)
        self._app.url_map = Map(merge_slashes=False)
        self._app.before_request(_check_target)
        self._app.register_error_handler(404, lambda _error: _text("no such path", 404))
        self._app.register_error_handler(RefusalError, lambda refusal: _text(str(refusal), refusal.status))

    def route(self, method: str, path: str, answer: Callable[..., Union[str, Response]]) -> None:
        """Serves exactly one method at a path. Flask by itself would also answer HEAD and OPTIONS."""

        def view(**segments: str) -> Response:
            if request.method != method:
                refusal = _text(f"use {method}", 405)
                refusal.headers["Allow"] = method
                return refusal
            result = answer(**segments)
            return _text(result) if isinstance(result, str) else result

        self._app.url_map.add(Rule(path, endpoint=path))
        self._app.view_functions[path] = view

    def _route_undecoded(self, environ: dict[str, Any], start_response: Any) -> Any:
        """Routes on the path as it was sent, so that %2F does not end a segment."""
        environ["PATH_INFO"] = environ["RAW_URI"].partition("?")[0]
        return self._app(environ, start_response)

    def listen(self, host: str, port: int) -> int:
        """Serves on threads of its own, and returns the port."""
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        try:
            # A server that binds by itself looks up the host's name, and a slow resolver would hold up the start.
            with socket.create_server((host, port), family=select_address_family(host, port)) as listener:
                server = make_server(host, port, self._route_undecoded, threaded=True, fd=listener.fileno())
        except OSError as error:
            die(f"cannot serve HTTP: {error}")
        Thread(target=server.serve_forever, daemon=True).start()
        return int(server.socket.getsockname()[1])
