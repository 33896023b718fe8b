"""The one way that a per-object loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    return cast(Function, njit(cache=True, nogil=True)(function))


def readonly(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous read-only view, so that a kernel is compiled once for each element type."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


popcount: Callable[[Any], int] = intrinsic(_popcount)
