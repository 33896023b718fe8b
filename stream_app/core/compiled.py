"""The one way that a per-object loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    return cast(Function, njit(cache=True, nogil=True)(function))
