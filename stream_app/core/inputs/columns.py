"""A structure's columns as cells. Refusals name the column and the object."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from stream_app.core.inputs.cells import BadCell, Cells, read_cells
from stream_app.errors import Code, Refusal, quoted

Read = TypeVar("Read")


@contextmanager
def blaming(subject: str, id_at: Callable[[int], str] | None = None) -> Iterator[None]:
    try:
        yield
    except BadCell as fault:
        if fault.index < 0:
            raise Refusal(Code.BAD_VALUE, f"{subject} {fault}") from None
        place = f"object {quoted(id_at(fault.index))}" if id_at else f"item {fault.index + 1}"
        raise Refusal(Code.BAD_VALUE, f"{subject}, {place}: {fault}") from None


def require_length(subject: str, values: int, objects: int) -> None:
    if values != objects:
        raise Refusal(Code.WRONG_LENGTH, f"{subject} has {values:,} values for {objects:,} objects")


class Columns:
    def __init__(self, raw: Mapping[str, Any], objects: int, id_at: Callable[[int], str]) -> None:
        self._id_at = lambda index: id_at(index) if index < objects else "past the last"
        self.cells: dict[str, Cells] = dict(raw)
        for name in raw:
            self.cells[name] = self.read(name, read_cells)
            require_length(f"column {quoted(name)}", len(self.cells[name]), objects)

    def read(self, name: str, reader: Callable[[Cells], Read]) -> Read:
        with blaming(f"column {quoted(name)}", self._id_at):
            return reader(self.cells[name])
