"""Arrays as pages of bytes, of which a small change writes only a few spans."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import Integers
from stream_app.service.cache.checksums import Section
from stream_app.service.cache.layout import PAGE_BYTES, Shapes, page_names
from stream_app.service.ports import Fields, Span, Update

Arrays = Mapping[str, NDArray[Any]]

# Every item's size divides this, and it divides a page.
_BLOCK_BYTES = 32
# One more span costs about as much to send as this many bytes.
_GAP_BYTES = 2048


class Pages:
    """What the cache holds of some arrays."""

    def __init__(self, section: Section, shapes: Shapes | None = None) -> None:
        self.section, self.shapes = section, shapes or {}

    def update(self, arrays: Arrays, changed: Mapping[str, Integers] | None = None) -> Update:
        """`changed` has, for some of the arrays, the only items that may differ, by flat index."""
        shapes: Shapes = {name: [each.dtype.str, *each.shape] for name, each in arrays.items()}
        pages, spans = dict[str, memoryview](), dict[str, list[Span]]()
        for name, array in arrays.items():
            data, items = bytes_of(array), (changed or {}).get(name)
            if items is None or shapes[name] != self.shapes.get(name):
                starts: Any = range(0, len(data), PAGE_BYTES)
            else:
                starts, found = [], spans_of(items * array.itemsize, len(data), PAGE_BYTES)
                for page, inside in groupby(found, lambda span: span[0] // PAGE_BYTES):
                    starts.append(start := page * PAGE_BYTES)
                    spans[f"{name}:{start}"] = [(low - start, high - start) for low, high in inside]
            pages |= {f"{name}:{start}": data[start : start + PAGE_BYTES] for start in starts}
        dropped = () if shapes == self.shapes else self.section.fields() - set(page_names(shapes))
        self.shapes = shapes
        return self.section.change(pages, dropped, spans)


def bytes_of(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def spans_of(offsets: Integers, length: int, page_bytes: int) -> list[Span]:
    """Rising spans below `length` that cover the items at these offsets. None crosses a page."""
    blocks = offsets // _BLOCK_BYTES
    spans: list[Span] = []
    for block in sorted(set(blocks.tolist())) if len(blocks) < 256 else np.unique(blocks).tolist():
        start = low = block * _BLOCK_BYTES
        is_near = spans and start - spans[-1][1] < _GAP_BYTES
        if is_near and spans[-1][0] // page_bytes == start // page_bytes:
            low = spans.pop()[0]
        spans.append((low, min(start + _BLOCK_BYTES, length)))
    return spans


def from_pages(shapes: Shapes, pages: Fields) -> dict[str, NDArray[Any]]:
    """It takes the pages out of `pages`, so that a long array is not held twice."""
    arrays = {name: np.empty(shape, dtype) for name, (dtype, *shape) in shapes.items()}
    for name, array in arrays.items():
        data = bytes_of(array)
        for start in range(0, len(data), PAGE_BYTES):
            data[start : start + PAGE_BYTES] = pages.pop(f"{name}:{start}")
    return arrays
