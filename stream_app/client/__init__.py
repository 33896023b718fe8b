"""The Python client. It is the same in both modes, and the command line and web server use it."""

from typing import TYPE_CHECKING, Any

from stream_app.backends.deployment import Deployment
from stream_app.client.client import Client

if TYPE_CHECKING:
    from stream_app.client.asynchronous import AsyncClient

__all__ = ["Client", "connect", "connect_async"]


def connect(**settings: Any) -> Client:
    """Settings such as `data`, or `kafka` and `redis`, default to the ROUGHSTREAM_ variables."""
    return Client(Deployment.from_environment(**settings))


def connect_async(**settings: Any) -> "AsyncClient":
    """The same client with methods to await."""
    from stream_app.client.asynchronous import AsyncClient

    return AsyncClient(connect(**settings))
