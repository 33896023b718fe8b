"""What the requests of one server share."""

import threading
from typing import Annotated

from anyio import CapacityLimiter, Semaphore
from fastapi import Depends, Request

from stream_app.client.client import Client
from stream_app.core.limits import LIMITS
from stream_app.errors import Unavailable
from stream_app.web.snapshots import Snapshots

UPLOAD_BYTES = 256 << 20
SUBSCRIBERS = 64
_HEAVY_REQUESTS = 4


class Context:
    def __init__(
        self,
        client: Client,
        upload_bytes: int = UPLOAD_BYTES,
        command_bytes: int = LIMITS.json_command_bytes,
        subscribers: int = SUBSCRIBERS,
    ) -> None:
        self.client, self.snapshots = client, Snapshots(client)
        self.upload_bytes, self.command_bytes = upload_bytes, command_bytes
        self.stopping = threading.Event()
        # Threads of their own, so that neither subscribers nor long jobs hold up the quick reads.
        self.seats = Semaphore(subscribers)
        self.subscriber_threads = CapacityLimiter(subscribers)
        self.heavy_threads = CapacityLimiter(_HEAVY_REQUESTS)

    def require_running(self, *progress: object) -> None:
        """Long jobs report their progress here, which ends them when the server stops."""
        if self.stopping.is_set():
            raise Unavailable("the server is stopping")


async def _of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_of)]
