"""Machine operations that Numba has no name for. Only kernels can call them.

Arrays are contiguous, and bounds are the caller's care. A word holds its 64 objects in the order
of a Redis bitmap: the first of every eight in the highest bit of a byte.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.compiled import intrinsic

_LLVM = "stream_app.core.kernels.llvm"

popcount: Callable[[Any], int] = intrinsic(_LLVM, "popcount")
# The eight bytes from the element at `start`, as one little-endian number.
eight_bytes: Callable[[Integers, Any], np.uint64] = intrinsic(_LLVM, "eight_bytes")
# A word of one bit from each of the 64 bytes from `start`.
gather_bit: Callable[[Integers, int, int], np.uint64] = intrinsic(_LLVM, "gather_bit")
# Adds each bit of a word to one of the 64 two-byte counters from `start`.
add_bits: Callable[[Integers, int, np.uint64], None] = intrinsic(_LLVM, "add_bits")
# Starts to load the element at this flat index, without waiting for it.
prefetch: Callable[[Integers, Any], None] = intrinsic(_LLVM, "prefetch")
