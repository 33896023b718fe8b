"""Reads ARFF, Weka's format, dense or sparse."""

import re

import arff  # type: ignore[import-untyped]
import pyarrow as pa

from stream_app.errors import BadInput, quoted
from stream_app.tables.frames import typed_table
from stream_app.tables.limits import check_shape
from stream_app.tables.options import ReadOptions
from stream_app.tables.table import Table

_ATTRIBUTE = r"""(?im)^[ \t]*@attribute[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*"""


def read_arff(text: str, options: ReadOptions) -> Table:
    text = re.sub(r"\r\n?", "\n", text)
    # The library refuses dates, cuts 1.5 to 1 in an integer column, and wants plain spaces.
    text, width = re.subn(_ATTRIBUTE, r"@attribute \1 ", text)
    text = re.sub(_ATTRIBUTE + r"(?<= )date\b.*", r"@attribute \1 string", text)
    text = re.sub(_ATTRIBUTE + r"(?<= )integer\b.*", r"@attribute \1 numeric", text)
    check_shape(text.count("\n") - width, width, boxed=True)
    try:
        content = arff.loads(text)
    except (arff.ArffException, ValueError, IndexError) as error:
        cause = quoted(_describe(error), 200)
        raise BadInput(f"The file is not ARFF that can be read: {cause}") from None
    if not content["data"]:
        raise BadInput("The table has a header but no rows.")
    columns = [
        pa.chunked_array([_column(declared, cells)])
        for (_, declared), cells in zip(
            content["attributes"], zip(*content["data"], strict=True), strict=True
        )
    ]
    return typed_table([name for name, _ in content["attributes"]], columns, options)


def _describe(error: Exception) -> str:
    try:
        return str(error)
    except (TypeError, ValueError):  # The library uses the faulty line as a format string.
        return f"{type(error).__name__} at line {getattr(error, 'line', '?')}"


def _column(declared: str | list[str], cells: tuple[object, ...]) -> pa.Array:
    if declared in ("NUMERIC", "REAL"):
        return pa.array(cells, pa.float64())
    texts = pa.array(cells, pa.string())
    # A dictionary marks declared categories, which are never taken for numbers.
    return texts if declared == "STRING" else texts.dictionary_encode()
