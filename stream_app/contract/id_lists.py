"""Sets of objects as JSON lists of ids, written straight from their bits."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.limits import LONGEST_NAME
from stream_app.core.objects.ids import Members

Bytes = NDArray[np.uint8]

# An id of control characters, each escaped in six bytes, with its punctuation.
_LONGEST_ITEM = 6 * LONGEST_NAME + 4
_OPEN, _CLOSE, _QUOTE, _COMMA, _BACKSLASH, _SPACE, _ZERO, _LETTER_U = b'[]",\\ 0u'
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


class IdLists:
    def __init__(self, most_bytes: int) -> None:
        self._scratch = np.empty(most_bytes, np.uint8)

    def __call__(self, members: Members) -> Iterator[bytes]:
        """Lists that each fit the size given, and none for no members."""
        bits, ids, position = members.bits, members.ids, 0
        while position < 64 * len(bits):
            source = readonly(bits.view(np.uint8)), ids.numbered, *ids.buffers
            length, position = _write(*source, position, self._scratch)
            if length:
                yield self._scratch[:length].tobytes()


@kernel
def _write(
    bits: Bytes, numbered: int, bounds: NDArray[np.int64], text: Bytes, position: int, out: Bytes
) -> tuple[int, int]:
    """The length of the list, and the position to go on from."""
    length = 0
    while position < 8 * len(bits) and length + _LONGEST_ITEM < len(out):
        remaining = bits[position >> 3] << (position & 7) & 0xFF
        if not remaining:
            position = (position | 7) + 1
            continue
        if remaining & 0x80:
            out[length], out[length + 1] = _COMMA if length else _OPEN, _QUOTE
            if position < numbered:
                length = _write_number(position + 1, out, length + 2)
            else:
                start, stop = bounds[position - numbered], bounds[position - numbered + 1]
                length = _write_escaped(text[start:stop], out, length + 2)
            out[length] = _QUOTE
            length += 1
        position += 1
    out[length] = _CLOSE
    return length + 1 if length else 0, position


@kernel
def _write_number(number: int, out: Bytes, start: int) -> int:
    end, power = start + 1, 10
    while power <= number:
        end, power = end + 1, power * 10
    for index in range(end - 1, start - 1, -1):
        out[index], number = _ZERO + number % 10, number // 10
    return end


@kernel
def _write_escaped(text: Bytes, out: Bytes, length: int) -> int:
    for byte in text:
        if byte < _SPACE or byte in (_QUOTE, _BACKSLASH):
            for each in (_BACKSLASH, _LETTER_U, _ZERO, _ZERO):
                out[length] = each
                length += 1
            out[length], out[length + 1] = _HEX[byte >> 4], _HEX[byte & 15]
            length += 2
        else:
            out[length] = byte
            length += 1
    return length
