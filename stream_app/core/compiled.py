"""The one way that a per-object loop is compiled."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL.

    The code goes to NUMBA_CACHE_DIR, beside the source, or to the user's cache folder: the first
    that can be written. If none can, Numba raises, and each process compiles for itself.
    """
    compiled = njit(nogil=True, no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all of its compiler, and SciPy. Machine code needs neither."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def _index_key(self, signature: Any, generator: Any) -> tuple[Any, ...]:
        """Numba watches only a kernel's own file, and would run stale code after an upgrade."""
        digest = hashlib.sha256(b"\0".join(_compiled_into(self._py_func))).digest()
        return *super()._index_key(signature, generator), digest


def _compiled_into(function: Any) -> Iterator[bytes]:
    """The constants that a kernel names, and the source files of the kernels that it calls."""
    for value in map(function.__globals__.get, function.__code__.co_names):
        callee = getattr(value, "__wrapped__", function)
        if isinstance(value, int | float):
            yield repr(value).encode()
        elif callee is not function and inspect.isfunction(callee):
            yield Path(inspect.getfile(callee)).read_bytes()
            yield from _compiled_into(callee)


def readonly(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous read-only view, so that a kernel is compiled once for each element type."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
