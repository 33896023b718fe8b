"""Polars writes text as views, which can show one long value any number of times."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from stream_app import Refusal
from stream_app.contract import codec, ipc
from stream_app.core.limits import LIMITS

CELLS = ["short", None, "too long to lie in its own view"]


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_text_as_polars_writes_it(kind):
    column = pl.Series(CELLS, dtype=kind).to_arrow(compat_level=pl.CompatLevel.newest())
    assert "view" in str(column.type)
    fields = codec.decode(ipc.write(b"{}", {("decision",): column}), LIMITS)
    assert fields["decision"].to_pylist() == CELLS


def test_views_count_at_the_size_that_they_show():
    _, view, text = pa.array(["x" * 100_000], pa.string_view()).buffers()
    views = pa.py_buffer(np.tile(np.frombuffer(view, np.uint8, 16), 10_000))
    column = pa.Array.from_buffers(pa.string_view(), 10_000, [None, views, text])
    with pytest.raises(Refusal, match="command bytes: 1,000,000,000"):
        codec.decode(ipc.write(b"{}", {("decision",): column}), LIMITS)
