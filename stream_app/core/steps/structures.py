"""Structures that come, change or go, and the columns that they bring or follow."""

from collections.abc import Callable, Container, Mapping
from typing import Any

from stream_app.core.change import Change
from stream_app.core.description import Description, described_as
from stream_app.core.inputs.cells import kind_of
from stream_app.core.inputs.columns import Columns, blaming
from stream_app.core.limits import Limits
from stream_app.core.relations.equivalence import by_default
from stream_app.core.relations.protocol import Relation
from stream_app.core.state import State
from stream_app.core.steps import checks
from stream_app.core.structure import Structure
from stream_app.core.table.columns import EMPTY, Column, FloatColumn, Place, Reading
from stream_app.core.table.comparing import hold_the_same
from stream_app.core.table.storing import column_of, converted, readable
from stream_app.errors import Code, Refusal, quoted


class PutStructure:
    """Adds a structure, or with `replacing` takes the place of one.

    `columns` has the values that it brings, by position or for `objects`, or names stored columns.
    """

    def __init__(
        self,
        state: State,
        name: str,
        columns: Mapping[str, Any] | list[str],
        relation: Relation | None,
        source: dict[str, Any],
        replacing: bool = False,
        objects: Any = None,
    ) -> None:
        population = state.population
        self.state, self._name = state, name
        self.shape = len(population.ids), len(population.classes)
        self._earlier = checks.structure_named(state, name) if replacing else None
        if not replacing and name in state.structures:
            message = f"there is already a structure {quoted(name)}; replace it, or use a new name"
            raise Refusal(Code.STRUCTURE_EXISTS, message)
        if not columns:
            raise Refusal(Code.INVALID, "a structure needs at least one column")
        place, read = self._read(columns, objects)
        self._relation = (relation or by_default(read)).chosen_for(read)
        # By stored name, the columns that are new or in a new form. Some overwrite others.
        self.columns: dict[str, Column] = {}
        self._overwritten: set[str] = set()
        stored = []
        for column in read.cells:
            readings = frozenset([self._relation.reading(column)])
            if isinstance(columns, list):
                read.read(column, lambda cells: readable(cells, readings))  # noqa: B023
                stored.append(self._share(column, readings, None))
            else:
                brought = read.read(column, lambda cells: column_of(cells, readings, place))  # noqa: B023
                stored.append(self._store(column, readings, brought, columns))
        kinds = {column: kind_of(cells) for column, cells in read.cells.items()}
        for column in columns if isinstance(columns, list) else ():
            # The kind of its cells would depend on the form in which they are stored.
            kinds[column] = state.columns[column].kind.replace(EMPTY, "number")
        recorded = self._relation.model_dump(exclude_none=True)
        given = Description(columns=list(columns), kinds=kinds, relation=recorded, source=source)
        self.description = described_as(given, stored)
        if isinstance(columns, list):
            self.description["follows"] = True

    def require(self, limits: Limits) -> None:
        population, structures = self.state.population, len(self.state.structures)
        limits.require("columns_per_structure", len(self.description["columns"]))
        structures += self._earlier is None
        checks.require_shape(limits, population.count, self.shape[1], structures)
        checks.require_counts_fit(limits, self._relation, population.count, self.shape[1])
        unbuilt = self._unbuilt().values() if self._relation.overlaps or self._overwritten else ()
        seconds = sum(each.relation.seconds(self._columns_of(each), population) for each in unbuilt)
        advice = "a structure of one column costs far less than a group"
        limits.require("estimated_tolerance_seconds", seconds, advice)

    def build(self) -> dict[str, Structure]:
        """This structure, and then those that follow the columns which it overwrites."""
        structures = self._unbuilt()
        for structure in structures.values():
            structure.granulate(self._columns_of(structure), self.state.population)
        return structures

    def apply(self) -> Change:
        structures = self.build()
        if self._earlier is None:
            change = self.state.add(self._name, structures[self._name], self.columns)
        else:
            change = self.state.replace(structures, self.columns)
        change.described = self.description
        return change

    def _read(self, columns: Mapping[str, Any] | list[str], objects: Any) -> tuple[Place, Columns]:
        state, population = self.state, self.state.population
        place, rows = Place(population.room, population.selection()), population.count
        id_at: Callable[[int], str] = self._id_at
        if isinstance(columns, list):
            if objects is not None or len(set(columns)) < len(columns):
                raise Refusal(
                    Code.INVALID, "name each column once, and give objects only with values"
                )
            checks.require_columns(state, columns)
            columns = {name: state.columns[name].cells(place.positions) for name in columns}
        elif objects is not None:
            ids = checks.distinct_ids(objects)
            others = place.positions if len(ids) < rows else None
            place, rows = Place(place.room, checks.positions_of(state, ids), others), len(ids)
            id_at = lambda row: str(ids[row].as_py())  # noqa: E731
        return place, Columns(columns, rows, id_at)

    def _id_at(self, row: int) -> str:
        return str(self.state.approximations.objects[row])

    def _store(
        self, column: str, readings: frozenset[Reading], brought: Column, given: Container[str]
    ) -> str:
        state, earlier, name = self.state, self._earlier, column
        if earlier and not earlier.description.get("follows"):
            name = earlier.description.get("stored_as", {}).get(column, column)
        if name not in self.columns and state.has_column(name):
            if hold_the_same(state.columns[name], brought, state.population.selection()):
                return self._share(name, readings, brought)
            its_own = earlier and name in earlier.columns and not self._others_bring(name)
            if its_own or not any(name in each.columns for each in state.structures.values()):
                self.columns[name] = brought
                self._overwrite(name, readings)
                return name
        if name in self.columns or state.has_column(name):
            name = free_name(state, self._name, column, self.columns)
        self.columns[name] = brought
        return name

    def _share(self, name: str, readings: frozenset[Reading], brought: Column | None) -> str:
        """The stored column may have to take a form that this structure can read."""
        stored = self.state.columns[name]
        if isinstance(stored, FloatColumn) and readings != {"intervals"}:
            if brought and stored.values.ndim == 2:
                self.columns[name] = brought
            elif "values" in readings:
                self.columns[name] = converted(stored, readings, self.state.population)
        return name

    def _others_bring(self, column: str) -> bool:
        return any(
            column in each.columns and each is not self._earlier
            for each in self.state.structures.values()
            if not each.description.get("follows")
        )

    def _overwrite(self, name: str, readings: frozenset[Reading]) -> None:
        self._overwritten.add(name)
        for follower, each in self._followers().items():
            if name in each.columns:
                readings |= {each.relation.reading(name)}
                subject = f"column {quoted(name)}, which structure {quoted(follower)} follows"
                with blaming(subject, self._id_at):
                    self.columns[name] = converted(
                        self.columns[name], readings, self.state.population
                    )

    def _followers(self) -> dict[str, Structure]:
        structures = self.state.structures.items() if self._overwritten else ()
        return {
            name: each
            for name, each in structures
            if each is not self._earlier and not self._overwritten.isdisjoint(each.columns)
        }

    def _unbuilt(self) -> dict[str, Structure]:
        described = {name: each.description for name, each in self._followers().items()}
        described = {self._name: self.description} | described
        structures = {
            name: Structure(each, [], self.state.rule) for name, each in described.items()
        }
        structures[self._name].relation = self._relation
        return structures

    def _columns_of(self, structure: Structure) -> list[Column]:
        return [self.columns.get(name) or self.state.columns[name] for name in structure.columns]


class RemoveStructure:
    def __init__(self, state: State, name: str) -> None:
        checks.structure_named(state, name)
        self.state, self._name = state, name
        self.shape = len(state.population.ids), len(state.population.classes)

    def require(self, limits: Limits) -> None:
        """Nothing grows."""

    def apply(self) -> Change:
        return self.state.remove(self._name)


def free_name(state: State, structure: str, column: str, also_taken: Container[str]) -> str:
    """For a column whose own name is held by other values."""
    name = f"{structure}/{column}"
    while state.has_column(name) or name in also_taken:
        name += "'"
    return name


def kept_relation(
    state: State, name: str, columns: Mapping[str, Any] | list[str]
) -> Relation | None:
    """That of the structure which is being replaced, if its columns have the same names."""
    earlier = state.structures.get(name)
    return (
        earlier.relation
        if earlier and set(earlier.description["columns"]) == set(columns)
        else None
    )
