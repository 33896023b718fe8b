"""Multigranulation rough-set approximations, kept current as attributes stream in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stream_app.errors import (
    BadInput,
    Code,
    DamagedLog,
    Gone,
    NotFound,
    Rebuilding,
    Refusal,
    RoughstreamError,
    Unavailable,
)

if TYPE_CHECKING:
    from stream_app.client.asynchronous import AsyncClient, connect_async
    from stream_app.client.client import Client, connect
    from stream_app.core.space import Space
    from stream_app.service.read.snapshot import Snapshot

__all__ = [
    "AsyncClient",
    "BadInput",
    "Client",
    "Code",
    "DamagedLog",
    "Gone",
    "NotFound",
    "Rebuilding",
    "Refusal",
    "RoughstreamError",
    "Snapshot",
    "Space",
    "Unavailable",
    "connect",
    "connect_async",
]

# Imported on first use, so that the command line starts without loading the engine.
_HOMES = {
    "AsyncClient": "client.asynchronous",
    "Client": "client.client",
    "Snapshot": "service.read.snapshot",
    "Space": "core.space",
    "connect": "client.client",
    "connect_async": "client.asynchronous",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
