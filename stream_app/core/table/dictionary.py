"""The distinct values of a column, each with a code. One that nobody has any longer is erased."""

from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.inputs.cells import identity
from stream_app.core.kernels.bits import Flags, Integers
from stream_app.core.kernels.indexes import ABSENT

# More numbers than this stay in an array, where they take a tenth of the memory.
_FEW_NUMBERS = 4096


class Dictionary:
    """Code c stands for `numbers[c]`, or past their end for one of `others`.

    `gap` is the code of a missing value, or ABSENT. Any other None among `others` is a free code.
    `touched` has the codes whose values have changed, until their keeper takes them.
    """

    def __init__(self, numbers: NDArray[Any], others: list[Any], gap: int) -> None:
        if len(numbers) <= _FEW_NUMBERS:
            numbers, others = numbers[:0], [*numbers.tolist(), *others]
        self.numbers, self.others, self.gap = numbers, others, gap
        self.touched: set[int] = set()
        self.code_of: dict[object, int] = {}
        self.size = len(numbers) + len(others)

    def index(self, uses: Integers) -> None:
        """Make ready for `find` and for changes, given how many objects have each code."""
        first, self._free = len(self.numbers), list[int]()
        self.numbers, self._is_live = self.numbers.copy(), uses[:first] > 0
        live = np.flatnonzero(self._is_live)
        self._order = live[np.argsort(self.numbers[live])]
        self._sorted = self.numbers[self._order]
        for code, used in enumerate(uses[first : self.size].tolist(), first):
            if used or code == self.gap:
                self.code_of[identity(self.others[code - first])] = code
            else:
                self._free_up(code)

    def reduced_to(self, is_used: Flags) -> "Dictionary":
        """Its codes keep their order."""
        first, has_gap = len(self.numbers), self.gap != ABSENT and is_used[self.gap]
        others = list(compress(self.others, is_used[first:].tolist()))
        gap = int(is_used[: self.gap].sum()) if has_gap else ABSENT
        return Dictionary(self.numbers[is_used[:first]], others, gap)

    def values(self, codes: Integers) -> list[Any]:
        first, others = len(self.numbers), self.others
        if not first:
            return [others[code] for code in codes.tolist()]
        numbers = self.numbers.take(codes, mode="clip").tolist()
        pairs = zip(codes.tolist(), numbers, strict=True)
        return [number if code < first else others[code - first] for code, number in pairs]

    def find(self, values: list[Any]) -> list[int]:
        """Each value's code, or ABSENT."""
        codes = [self.code_of.get(identity(value), ABSENT) for value in values]
        if not len(self._order):
            return codes
        rows = [
            row
            for row, value in enumerate(values)
            if codes[row] == ABSENT and type(value) in (int, float) and abs(value) < 2**64
        ]
        # A conversion may round, so it only suggests where to look.
        as_whole = self.numbers.dtype.kind != "f"
        wanted = [
            min(max(int(values[r]), -(2**63)), 2**63 - 1) if as_whole else values[r] for r in rows
        ]
        found = self._order.take(self._sorted.searchsorted(wanted), mode="clip")
        matches = zip(rows, found.tolist(), self.numbers[found].tolist(), strict=True)
        for row, code, number in matches:
            if number == values[row] and self._is_live[code]:
                codes[row] = code
        return codes

    def add(self, value: Any) -> int:
        """Its code, which it may have been given a moment ago."""
        if (code := self.code_of.get(identity(value))) is not None:
            return code
        # Granules remember which code is the gap, so that one has never meant anything else.
        if self._free and value is not None:
            code = self._free.pop()
        else:
            code, self.size = self.size, self.size + 1
            self.others.append(None)
        self.others[code - len(self.numbers)], self.code_of[identity(value)] = value, code
        self.gap = code if value is None else self.gap
        self.touched.add(code)
        return code

    def erase(self, code: int) -> None:
        if code < len(self.numbers):
            self.numbers[code], self._is_live[code] = 0, False
            self.touched.add(code)
        elif code != self.gap:
            del self.code_of[identity(self.others[code - len(self.numbers)])]
            self._free_up(code)

    def _free_up(self, code: int) -> None:
        if self.others[code - len(self.numbers)] is not None:
            self.others[code - len(self.numbers)] = None
            self.touched.add(code)
        self._free.append(code)
