"""The one way that a per-object loop is compiled. Numba is slow to import, so that waits too."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial, update_wrapper
from importlib import import_module
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    return cast(Function, update_wrapper(_Deferred(partial(_compile, function)), function))


def intrinsic(module: str, name: str) -> Any:
    """One of Numba's intrinsics from a module that is imported when a kernel needs it."""
    return _Deferred(lambda: getattr(import_module(module), name))


def readonly(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous read-only view, so that a kernel is compiled once for each element type."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


class _Deferred:
    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    @cached_property
    def compiled(self) -> Any:
        return self._make()

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def _compile(function: Any) -> Any:
    """The code goes to NUMBA_CACHE_DIR, beside the source, or to the user's cache folder: the first
    that can be written. If none can, Numba raises, and each process compiles for itself.
    """
    from numba import njit

    from stream_app.core.kernels.code_cache import CodeCache

    named = ((name, function.__globals__.get(name)) for name in function.__code__.co_names)
    callees = {name: value.compiled for name, value in named if isinstance(value, _Deferred)}
    linked = FunctionType(function.__code__, function.__globals__ | callees)
    compiled = njit(nogil=True, no_cfunc_wrapper=True)(linked)
    with suppress(RuntimeError):
        compiled._cache = CodeCache(linked)
    return compiled
