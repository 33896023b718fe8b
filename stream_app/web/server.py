"""Listens, and stops on a signal."""

import asyncio
import logging
import re
import socket
from collections.abc import Callable
from ipaddress import ip_address
from types import FrameType

import uvicorn

from stream_app.client.client import Client
from stream_app.errors import BadInput, quoted
from stream_app.web.app import create_app
from stream_app.web.context import Context

_GRACE_SECONDS = 1


def serve(
    client: Client, host: str, port: int, token: str | None, on_ready: Callable[[str], None]
) -> None:
    """Return after SIGINT or SIGTERM. `on_ready` gets the page's URL; port 0 picks a free one."""
    Server(Context(client), host, port, token, on_ready).listen()


class Server(uvicorn.Server):
    def __init__(
        self,
        context: Context,
        host: str,
        port: int,
        token: str | None,
        on_ready: Callable[[str], None],
    ) -> None:
        if token is not None and not re.fullmatch("[!-~]+", token):
            raise BadInput("The token must be ASCII letters, digits or punctuation, and not empty.")
        config = uvicorn.Config(
            create_app(context, token),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)
        self._context, self._on_ready = context, on_ready
        self._socket = _bind(host, port, loopback_only=token is None)

    def listen(self) -> None:
        # Stopping cancels the requests that linger, and uvicorn would print each as a fault.
        def while_running(record: logging.LogRecord) -> bool:
            return not self.should_exit

        logger = logging.getLogger("uvicorn.error")
        logger.addFilter(while_running)
        try:
            with self._socket:
                self.run([self._socket])
        finally:
            logger.removeFilter(while_running)

    def stop(self) -> None:
        self._context.stopping.set()
        self.force_exit, self.should_exit = self.should_exit, True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, this does not raise the signal again, so the caller can tidy up."""
        self.stop()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # In a thread, so that the callback may itself make a request.
        await asyncio.to_thread(self._on_ready, _url(*self._socket.getsockname()[:2]))


def _bind(host: str, port: int, loopback_only: bool) -> socket.socket:
    if not 0 <= port < 2**16:
        raise BadInput(f"The port must be from 0 to 65535, not {port}.")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if loopback_only and not ip_address(address[0]).is_loopback:
            raise BadInput(f"Other machines could reach {quoted(host)}, so it needs a token.")
        listener = socket.create_server(address, family=family)
        # asyncio leaves this off for such a socket, and each reply would wait 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listener
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise BadInput(f"Cannot listen on {quoted(host)}, port {port}: {cause}.") from None


def _url(address: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
