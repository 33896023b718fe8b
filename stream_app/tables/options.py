"""What a user can say about a table. Flags, keywords and the web form come from these fields."""

import codecs
from dataclasses import dataclass, field, fields
from itertools import pairwise
from math import inf
from typing import Any, TypeVar

from stream_app.errors import BadInput, quoted

DEFAULT_BINS = 5
NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}

T = TypeVar("T")


def _option(default: T, description: str) -> T:
    return field(default=default, metadata={"help": description})


def _repeatable(description: str) -> tuple[str, ...]:
    return _option((), description)


def _require(holds: bool, flag: str, expected: str, given: object) -> None:
    if not holds:
        raise BadInput(f"{flag} must be {expected}, not {quoted(given)}.")


def _make_tuples(options: Any) -> None:
    """Accept `ignore="name"` and `ignore=["name"]`, as Python callers will write them."""
    for option in fields(options):
        if option.default == ():
            given = getattr(options, option.name) or ()
            texts = (given,) if isinstance(given, str | int | float) else given
            object.__setattr__(options, option.name, tuple(map(str, texts)))


def _cut(entry: str) -> tuple[str, list[float]]:
    name, _, numbers = entry.rpartition("=")
    try:
        edges = [int(n) if n.strip(" -").isdecimal() else float(n) for n in numbers.split(",")]
    except ValueError:
        edges = []
    rising = all(low < high for low, high in pairwise([-inf, *edges, inf]))
    _require(bool(name and edges and rising), "--edges", "COL=rising numbers, as age=18,65", entry)
    return name.strip(), edges


def _is_encoding(name: str) -> bool:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, ValueError):
        return False
    return True


@dataclass(frozen=True)
class ReadOptions:
    """How a file is read. `None` means: work it out, and stop if it is ambiguous."""

    sheet: str | None = _option(None, "The workbook's sheet, by name or by number from 1.")
    delimiter: str | None = _option(None, "What separates cells: one character, tab or space.")
    encoding: str | None = _option(None, "The file's encoding if not Unicode, such as cp1252.")
    decimal: str | None = _option(None, "The decimal mark: '.' or ','.")
    header: bool | None = _option(
        None, "Whether the first row names the columns. If not, they are c1, c2, …"
    )
    skip_rows: int | None = _option(None, "Rows to skip above the table.")
    skip_footer: int | None = _option(None, "Rows to skip at the end, such as totals.")
    missing: tuple[str, ...] = _repeatable("A marker of a missing value, besides ?, * and N/A.")
    letter_case: str | None = _option(
        None, "For values such as Yes and yes: 'fold' makes them one value, 'keep' two."
    )

    def __post_init__(self) -> None:
        _make_tuples(self)
        if self.delimiter is not None:
            mark = NAMED_DELIMITERS.get(self.delimiter, self.delimiter)
            usable = len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'
            _require(usable, "--delimiter", "one ASCII character, tab or space", self.delimiter)
        if self.encoding is not None:
            known = _is_encoding(self.encoding)
            _require(known, "--encoding", "an encoding such as cp1252 or utf-16", self.encoding)
        _require(self.decimal in (None, ".", ","), "--decimal", "'.' or ','", self.decimal)
        for flag, rows in (("--skip-rows", self.skip_rows), ("--skip-footer", self.skip_footer)):
            _require(0 <= (rows or 0) < 2**31, flag, "a number of rows, 0 or more", rows)
        known = self.letter_case in (None, "fold", "keep")
        _require(known, "--letter-case", "fold or keep", self.letter_case)


@dataclass(frozen=True)
class ColumnOptions:
    """How columns become structures."""

    id: str | None = _option(None, "The column that names the objects.")
    bins: int = _option(
        DEFAULT_BINS, "Equal-frequency bins for numbers with fractions or over 10 distinct values."
    )
    exact: bool = _option(False, "Keep raw numbers instead of cutting them into bins.")
    edges: tuple[str, ...] = _repeatable("Cut a column at these numbers: COL=18,40,65.")
    missing_is_value: bool | None = _option(
        None, "Whether a missing value is one more value. If not, it is no evidence."
    )
    only: tuple[str, ...] = _repeatable("Use this column, and none that is not named.")
    ignore: tuple[str, ...] = _repeatable("Leave this column out.")
    keep: tuple[str, ...] = _repeatable("Add this column although it looks like an id.")
    text: tuple[str, ...] = _repeatable("Read this column as categories, whatever it holds.")
    group: tuple[str, ...] = _repeatable("Make one structure of several columns: NAME=a,b,c.")
    pairs: bool = _option(False, "Make one structure of each pair of columns.")
    interval: tuple[str, ...] = _repeatable("Join two columns into intervals: NAME=low,high.")
    relative_error: float | None = _option(
        None, "Widen each number x to the interval x ± this share of x, such as 0.05."
    )
    similarity: float = _option(0.5, "Two intervals agree if they overlap by this share or more.")
    min_agree: float = _option(0.6, "Tolerance: the least share of columns that must agree.")
    max_oppose: float = _option(0.4, "Tolerance: the largest share of columns that may disagree.")
    max_unknown: float = _option(0.2, "Tolerance: the largest share of columns with a gap.")

    def __post_init__(self) -> None:
        _make_tuples(self)
        whole = isinstance(self.bins, int)
        _require(whole and self.bins >= 2, "--bins", "a whole number, 2 or more", self.bins)
        if self.exact and self.bins != DEFAULT_BINS:
            raise BadInput("--exact keeps raw numbers and --bins cuts them. Give one of the two.")
        if (error := self.relative_error) is not None:
            usable = error == 0 or 1e-12 <= error < 1
            _require(usable, "--relative-error", "0, or from 1e-12 to below 1", error)
        self.tolerance()
        self.cuts()

    def cuts(self) -> dict[str, list[float]]:
        """The edges by column, as it was named."""
        return dict(map(_cut, self.edges))

    def tolerance(self) -> dict[str, Any]:
        """The relation for intervals, checked by the engine's rules."""
        # Both are slow to import, and `--help` only lists the options.
        from pydantic import ValidationError

        from stream_app.core.relations.tolerance import Tolerance

        try:
            return Tolerance.model_validate(self, strict=False, from_attributes=True).model_dump()
        except ValidationError as error:
            fault = error.errors()[0]
            flag = f"--{fault['loc'][0]}".replace("_", "-")
            expected = fault["msg"].removeprefix("Input should be ")
            raise BadInput(f"{flag} must be {expected}, not {quoted(fault['input'])}.") from None
