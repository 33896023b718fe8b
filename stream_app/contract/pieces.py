"""Long collections as pieces of JSON, each within a size."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.core.kernels.arrow import arrow_of, buffers_of, text_of
from stream_app.core.kernels.bits import WORD, Positions, positions_of
from stream_app.core.objects.ids import Members

# Listing millions at once would hold the interpreter, and with it every other partition.
IDS_AT_ONCE = 20_000
# The positions of one such stretch of a set take at most 8 MB.
_WORDS_AT_ONCE = 1 << 14
# Most sets move by a few objects, which are quicker one by one than as an array.
_FEW_IDS = 32
_BETWEEN = text_of(['","'])[0]


def fitting(
    items: Any, most_bytes: int, encode: Callable[[Any], bytes] = orjson.dumps
) -> Iterator[tuple[bytes, int]]:
    """Runs of the items as JSON, each with how many items it holds. Any one item must fit."""
    text = encode(items)
    if len(text) <= most_bytes:
        yield text, len(items)
        return
    step = max(1, int(0.8 * len(items) * most_bytes / len(text)))
    for start in range(0, len(items), step):
        yield from fitting(items[start : start + step], most_bytes, encode)


def id_lists(members: Members, most_bytes: int) -> Iterator[bytes]:
    """The members' ids in order. No list is empty, so there is none for no members."""
    bits, ids = members.bits, members.ids
    for first in range(0, len(bits), _WORDS_AT_ONCE):
        positions, offset = positions_of(bits[first : first + _WORDS_AT_ONCE]), WORD * first
        if members.among is not None:
            positions, offset = members.among[positions + offset], 0
        for start in range(0, len(positions), IDS_AT_ONCE):
            some = positions[start : start + IDS_AT_ONCE]
            if len(some) < _FEW_IDS:
                runs = fitting([ids.at(offset + each) for each in some.tolist()], most_bytes)
            elif members.are_numbered:
                runs = fitting(some + (offset + 1), most_bytes, _quoted_numbers)
            else:
                runs = fitting(ids.take(some + offset), most_bytes, _quoted_texts)
            for text, _ in runs:
                yield text


def _quoted_numbers(numbers: Positions) -> bytes:
    """Four times as quick as making a string of each."""
    listed = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
    return b'["%b"]' % listed[1:-1].replace(b",", b'","')


def _quoted_texts(texts: pa.LargeStringArray) -> bytes:
    """Likewise, unless one needs an escape."""
    data = buffers_of(texts)[1]
    if not len(texts) or ((data < 32) | (data == ord('"')) | (data == ord("\\"))).any():
        return orjson.dumps(texts.to_pylist())
    whole = pa.LargeListArray.from_arrays(arrow_of(np.array([0, len(texts)])), texts)
    return b'["%b"]' % pc.binary_join(whole, _BETWEEN)[0].as_buffer()
