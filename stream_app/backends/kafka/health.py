"""The health checks and metrics of a worker or a connector, over HTTP."""

import logging
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from stream_app.errors import BadInput, quoted

logger = logging.getLogger(__name__)

LATENCY_BUCKETS = 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300


@contextmanager
def serving_health(address: str, checks: Mapping[str, Callable[[], bool]]) -> Iterator[None]:
    """`checks` is by path. An address without a host is on loopback."""
    host, _, port = address.rpartition(":")
    host = host.strip("[]") or "127.0.0.1"

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._reply(200, generate_latest(), CONTENT_TYPE_LATEST)
            elif path not in checks:
                self._reply(404, b"try /live, /ready or /metrics\n")
            else:
                self._reply(*((200, b"yes\n") if checks[path]() else (503, b"no\n")))

        def _reply(self, status: int, body: bytes, kind: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments: object) -> None:
            """Probes would drown the log."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def server_bind(self) -> None:
            """`HTTPServer` would look up the host's name, which can take many seconds."""
            TCPServer.server_bind(self)

        def handle_error(self, *request: object) -> None:
            """A probe that hangs up must not put a traceback among the JSON lines."""
            if not isinstance(sys.exception(), OSError):
                logger.exception("a health request failed")

    try:
        server = Server((host, int(port)), Handler)
    except (OSError, ValueError, OverflowError) as error:
        raise BadInput(f"Cannot listen on {quoted(address)} ([HOST:]PORT): {error}") from None
    with server:
        threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
