"""What a space's accepted commands said. They were checked when accepted, and not again here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import DamagedLog, quoted
from stream_app.naca import cells
from stream_app.naca.cells import Column, Flags, Integers
from stream_app.naca.partitions import Equivalence
from stream_app.naca.tolerance import Tolerance
from stream_app.naca.votes import Approximation, Decision, Structure

NO_LABEL = 0
_RELATIONS: dict[str, Callable[[Mapping[str, Column], Mapping[str, Any], Flags], Structure]] = {
    "equivalence": Equivalence,
    "bins": Equivalence,
    "tolerance": Tolerance,
}


class Ledger:
    """`ids` and `present` go by position. A removed object keeps its position for ever."""

    def __init__(
        self,
        objects: Column | None,
        decision: Column,
        beta: float,
        min_support: int,
        models: Sequence[str],
    ) -> None:
        self.models = list(models)
        self.structures: dict[str, Structure] = {}
        self.ids = _ids(pa.array(np.arange(1, len(decision) + 1)) if objects is None else objects)
        self.present = np.ones(len(self.ids), np.bool_)
        self._beta = cells.exact(beta)
        self._min_support = min_support
        self._label_codes: dict[str | None, int] = {None: NO_LABEL}
        self._labels = self._encode_labels(decision)
        self._decision: Decision | None = None
        self._votes: dict[str, Approximation] = {}

    def add_structure(
        self, name: str, columns: Mapping[str, Column], relation: Mapping[str, Any]
    ) -> None:
        """`relation` is explicit, and for bins gives `edges` by column."""
        self.structures[name] = _RELATIONS[relation["kind"]](columns, relation, self.present)
        self._votes.pop(name, None)

    def replace_structure(
        self, name: str, columns: Mapping[str, Column], relation: Mapping[str, Any]
    ) -> None:
        self._require_structure(name)
        self.add_structure(name, columns, relation)

    def remove_structure(self, name: str) -> None:
        self._require_structure(name)
        del self.structures[name]
        self._votes.pop(name, None)

    def label_objects(self, labels: Mapping[str, Any]) -> None:
        self._labels[self._positions(list(labels))] = self._encode_labels(list(labels.values()))
        self._forget_votes()

    def add_objects(
        self, objects: Column, decision: Column, structures: Mapping[str, Mapping[str, Column]]
    ) -> None:
        self.ids = pa.concat_arrays([self.ids, _ids(objects)])
        self.present = np.concatenate([self.present, np.ones(len(objects), np.bool_)])
        self._labels = np.concatenate([self._labels, self._encode_labels(decision)])
        for name, structure in self.structures.items():
            structure.extend(structures[name])
        self._forget_votes()

    def remove_objects(self, objects: Column) -> None:
        positions = self._positions(objects)
        self.present = self.present.copy()  # a caller may hold the one of an earlier version
        self.present[positions] = False
        self._labels[positions] = NO_LABEL
        self._forget_votes()

    @property
    def decision(self) -> Decision:
        if self._decision is None:
            sizes = np.bincount(self._labels, minlength=len(self._label_codes))
            codes = self._label_codes
            classes = sorted(name for name in codes if name is not None and sizes[codes[name]])
            index_of = np.full(len(codes), len(classes))
            index_of[[codes[name] for name in classes]] = np.arange(len(classes))
            labels = cells.compact(index_of, len(classes)).take(self._labels)
            self._decision = Decision(classes, labels, self.present, self._beta, self._min_support)
        return self._decision

    def votes(self, name: str, advance: Callable[[int], None]) -> Approximation:
        """A structure's votes, which are kept until the objects or their labels change."""
        if name not in self._votes:
            self._votes[name] = self.structures[name].votes(self.decision, advance)
        return self._votes[name]

    def has_votes(self, name: str) -> bool:
        return name in self._votes

    def _forget_votes(self) -> None:
        self._decision = None
        self._votes.clear()

    def _require_structure(self, name: str) -> None:
        if name not in self.structures:
            raise DamagedLog(f"The log changes structure {quoted(name)}, which does not exist.")

    def _positions(self, objects: Column) -> Integers:
        wanted = _ids(objects)
        named = pc.is_in(self.ids, wanted).to_numpy(zero_copy_only=False)
        candidates = np.flatnonzero(named & self.present)
        found = pc.index_in(wanted, self.ids.take(candidates))
        if found.null_count:
            missing = wanted.filter(found.is_null())[0].as_py()
            raise DamagedLog(f"The log changes object {quoted(missing)}, which does not exist.")
        positions: Integers = candidates[found.to_numpy()]
        return positions

    def _encode_labels(self, labels: Column) -> Integers:
        codes, values = cells.encode(labels)
        known = self._label_codes
        recoded = [
            known.setdefault(cells.spelled(value), len(known))
            for value in cells.python_cells(values)
        ]
        return np.array(recoded, np.intp).take(codes)


def _ids(objects: Column) -> pa.Array:
    array = cells.plain_array(objects)
    if array is None or pa.types.is_floating(array.type):  # Arrow would spell 1e15 as "1e+15"
        array = pa.array(
            [cells.spelled(value) for value in cells.python_cells(objects)], pa.string()
        )
    return array.cast(pa.string())
