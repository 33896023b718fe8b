"""Multigranulation rough-set approximations, kept current as attributes stream in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stream_app.errors import (
    BadInput,
    Code,
    DamagedLog,
    NotFound,
    Rebuilding,
    Refusal,
    RoughstreamError,
    Unavailable,
)

if TYPE_CHECKING:
    from stream_app.core.space import Space

__all__ = [
    "BadInput",
    "Code",
    "DamagedLog",
    "NotFound",
    "Rebuilding",
    "Refusal",
    "RoughstreamError",
    "Space",
    "Unavailable",
]

# Imported on first use, so that the command line starts without loading a compiler.
_HOMES = {"Space": "core.space"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
