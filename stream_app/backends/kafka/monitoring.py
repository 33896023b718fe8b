"""A worker's health endpoints and its log lines."""

import logging
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

import orjson
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from stream_app.errors import BadInput, quoted

logger = logging.getLogger(__name__)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "thread": record.threadName,
            "message": record.getMessage().encode(errors="backslashreplace").decode(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps(line).decode()


class _NoRepeats(logging.Filter):
    """In an outage, aiokafka logs every one of its retries."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if record.name.startswith("stream_app") or record.created > self._seen.get(place, 0) + 10:
            self._seen[place] = record.created
            return True
        return False


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    handler.addFilter(_NoRepeats())
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("stream_app").setLevel(logging.INFO)
    # Faust logs its life cycle under the module that extends it.
    logging.getLogger("stream_app.backends.kafka.agents").setLevel(logging.ERROR)
    # It takes a topic that is about to be created for an error.
    logging.getLogger("aiokafka.cluster").setLevel(logging.CRITICAL)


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
