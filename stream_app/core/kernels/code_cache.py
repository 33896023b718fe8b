"""Machine code on disk, so that a kernel is compiled once and not in each process."""

import hashlib
import inspect
import pickle
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_SEAL_BYTES = hashlib.sha256().digest_size


class CodeCache(FunctionCache):  # type: ignore[misc]
    """One sealed file for each signature. Any other content is a miss, and is then replaced.

    Numba's own files have no checksum: it raises at a short one, and runs a corrupt one.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._source = self._impl.locator.get_source_stamp()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._file(signature, context.codegen()).read_bytes()
            seal, code = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
            if seal != self._seal(signature, context.codegen(), code):
                return None
        except OSError:
            return None
        # Numba would first import all of its compiler, and SciPy. Machine code needs neither.
        rtsys.initialize(context)
        return self._impl.rebuild(context, pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._impl.check_cachable(result):
            return
        file, code = self._file(signature, result.codegen), dumps(self._impl.reduce(result))
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)  # It may be read-only, or another user's.
            file.write_bytes(self._seal(signature, result.codegen, code) + code)

    def _file(self, signature: Any, generator: Any) -> Path:
        variant = hashlib.sha256(f"{signature}{generator.magic_tuple()}".encode()).hexdigest()
        return Path(self.cache_path, f"{self._impl.filename_base}.{variant[:16]}.kernel")

    def _seal(self, signature: Any, generator: Any, code: bytes) -> bytes:
        """Numba watches only a kernel's own file, and would run stale code after an upgrade."""
        made_by = numba.__version__, np.__version__, self._source
        key = f"{self._index_key(signature, generator)}{made_by}".encode()
        return hashlib.sha256(b"\0".join([key, *_compiled_into(self._py_func), code])).digest()


def _compiled_into(function: Any) -> Iterator[bytes]:
    """The constants that a kernel names, and the source files of the kernels that it calls."""
    for value in map(function.__globals__.get, function.__code__.co_names):
        callee = getattr(value, "__wrapped__", function)
        if isinstance(value, int | float):
            yield repr(value).encode()
        elif callee is not function and inspect.isfunction(callee):
            yield Path(inspect.getfile(callee)).read_bytes()
            yield from _compiled_into(callee)
