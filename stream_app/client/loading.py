"""Streams a table into a space, so that running it again adds only what is missing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128_hexdigest

from stream_app.client.exporting import labels_of
from stream_app.client.learning import Learning
from stream_app.client.reading import silent
from stream_app.client.renaming import renamings
from stream_app.client.sending import creation
from stream_app.client.writing import Writing
from stream_app.core.approximation.models import LEARNED
from stream_app.core.approximation.sets import Approximations
from stream_app.core.arguments import ids_in_index, own_index
from stream_app.core.inputs.validation import parse
from stream_app.core.learning.choosing import ENOUGH_LABELS
from stream_app.core.limits import LIMITS
from stream_app.core.relations.kinds import RELATION
from stream_app.core.space import Space
from stream_app.core.steps import PutStructure
from stream_app.errors import BadInput, Code, Refusal, quoted
from stream_app.service.ports import Event, Progress
from stream_app.service.read.summary import Provenance, Summary
from stream_app.tables.matching import Match, Target, match
from stream_app.tables.options import ColumnOptions, ReadOptions
from stream_app.tables.planning import (
    MIN_SUPPORT_NOTE,
    Plan,
    PlannedStructure,
    plan_columns,
    plan_space,
)
from stream_app.tables.reading import Table, read_table

_STAGE = "Adding structures"
DEFAULT_BETA = 0.1
DEFAULT_MODELS = ("consensus:0.8", "optimistic", "pessimistic")


@dataclass
class Loaded:
    """`structures` says how each was read, and `notes` what else was chosen or left out."""

    space: str
    version: int
    notes: list[str]
    structures: dict[str, str]
    added: list[str] = field(default_factory=list)


def split_options(options: Mapping[str, Any]) -> tuple[ReadOptions, ColumnOptions]:
    read, column = ({each.name for each in fields(kind)} for kind in (ReadOptions, ColumnOptions))
    for unknown in options.keys() - read - column:
        choices = ", ".join(sorted(read | column))
        raise BadInput(f"There is no option {quoted(unknown)}; there are {choices}.")
    return (
        ReadOptions(**{name: options[name] for name in read & options.keys()}),
        ColumnOptions(**{name: options[name] for name in column & options.keys()}),
    )


def plan_load(
    table: Any,
    decision: str,
    beta: float | None,
    min_support: int | None,
    options: Mapping[str, Any],
) -> Plan:
    reading, columns = split_options(options)
    plan = plan_space(read_table(table, reading), decision, columns)
    if beta is None:
        note = f"Chose beta {DEFAULT_BETA}: a vote allows that share of exceptions."
        plan = replace(plan, notes=[*plan.notes, note])
    if min_support is not None:
        notes = [note for note in plan.notes if note != MIN_SUPPORT_NOTE]
        plan = replace(plan, min_support=min_support, notes=notes)
    return plan


class Loading(Learning):
    def load(
        self,
        /,
        space: str,
        table: Any,
        decision: str,
        beta: float | None = None,
        models: Sequence[str] | None = None,
        min_support: int | None = None,
        event_encoding: str | None = None,
        progress: Progress = silent,
        classes: Sequence[str | int] | None = None,
        **options: Any,
    ) -> Loaded:
        """Create a space from a file or a DataFrame, with a structure for each other column.

        `options` are the fields of `ReadOptions` and `ColumnOptions`. The whole table is checked
        before anything is sent, and a load that was cut short can be run again. `classes` lists
        the labels allowed, now and later. From 100 labels on it also learns, unless there are
        `models` and "learned" is not among them.
        """
        plan = plan_load(table, decision, beta, min_support, options)
        assert plan.decision is not None
        beta = DEFAULT_BETA if beta is None else beta
        _require_room(
            len(plan.structures), len(plan.decision), pc.count_distinct(plan.decision).as_py()
        )
        _require_tolerable(plan.structures, plan.decision)
        models = [models] if isinstance(models, str) else list(models or ())
        shared = [name for name in models if name != LEARNED]
        settings = shared or DEFAULT_MODELS, plan.min_support, event_encoding, classes
        columns = plan.id_column, plan.decision_column
        fields = creation(plan.decision, beta, plan.objects, *settings, *columns)
        command = {"type": "create_space", "space": space, **fields}
        outcome = self.send(command | {"id": "table"})
        if outcome.get("code") == Code.SPACE_DELETED:
            outcome = self.send(command | {"id": f"table@{self._reader.last_deleted(space)}"})
        if outcome.get("code") in (Code.ID_CONFLICT, Code.SPACE_EXISTS):
            other = (
                f"there is already a space {quoted(space)} with other objects, labels or settings"
            )
            raise Refusal(Code.SPACE_EXISTS, f"{other}; choose another name")
        _require_accepted(outcome)
        if outcome["type"] == "changed":
            new = Provenance(outcome["version"], 0, outcome["version"] - 1, False, {})
            loaded = _Sender(self, space, outcome["version"], new, progress).send(plan)
        else:
            loaded = self._load_again(space, outcome["version"], plan, progress)
        labels = len(plan.decision) - plan.decision.null_count
        if LEARNED in models or (not models and labels >= ENOUGH_LABELS and plan.structures):
            self._learn_after(loaded, models, progress)
        return loaded

    def _learn_after(self, loaded: Loaded, models: list[str], progress: Progress) -> None:
        """`models` are those asked for, in their order. A load that adds nothing learns once."""
        space = loaded.space
        if LEARNED in self.summary(space)["models"] and not loaded.added:
            return
        try:
            loaded.version = self.learn(space, progress=progress).version
        except Refusal as refusal:
            if models:
                raise
            loaded.notes.append(f"Learnt no model: {refusal}.")
            return
        for name in DEFAULT_MODELS if models == [LEARNED] else ():
            if name in self.summary(space)["models"]:
                loaded.version = self.remove_model(space, name).version
        for name in reversed(models[: models.index(LEARNED)] if models else []):
            loaded.version = self.put_model(space, name, first=True).version

    def _load_again(self, space: str, created: int, plan: Plan, progress: Progress) -> Loaded:
        version, past = self.summary(space)["version"], self._reader.provenance(space)
        if past.objects_version > created:
            moved = f"version {past.objects_version} of {quoted(space)} changed its objects"
            advice = "use add for new columns, and upsert for new values"
            raise Refusal(Code.VERSION_CONFLICT, f"{moved}, so the rows do not fit; {advice}")
        return _Sender(self, space, version, past, progress).send(plan)

    def add_table(
        self, /, space: str, table: Any, progress: Progress = silent, **options: Any
    ) -> Loaded:
        """Add a table's columns as structures. With an id column, its rows may come in any order,
        and the objects that have none get missing values.
        """
        snapshot = self.snapshot(space)
        summary, sets = snapshot.summary, snapshot.approximations
        plan = self.plan_addition(summary, sets, table, options)
        names = {*summary["structures"], *(structure.name for structure in plan.structures)}
        _require_room(len(names), summary["objects"], len(summary["classes"]))
        labels = np.ma.masked_equal(sets.labels[sets.objects.positions], 0)
        objects = partial_objects(plan, sets)
        if objects is not None:
            labels = labels[pc.is_in(sets.objects.to_arrow(), objects).to_numpy(False)]
        _require_tolerable(plan.structures, labels)
        past = self._reader.provenance(space)
        return _Sender(self, space, snapshot.version, past, progress, objects).send(plan)

    def plan_addition(
        self, summary: Summary, sets: Approximations, table: Any, options: Mapping[str, Any]
    ) -> Plan:
        """What `add_table` would send."""
        plan = plan_columns(*self._matched(summary, sets, table, options))
        if (objects := partial_objects(plan, sets)) is not None:
            absent, columns = len(sets.objects) - len(objects), _column_count(plan)
            plan.notes.append(
                f"Objects without a row: {absent:,} of {len(sets.objects):,}. "
                f"Values left missing: {absent * columns:,}."
            )
        return plan

    def _matched(
        self, summary: Summary, sets: Approximations, source: Any, options: Mapping[str, Any]
    ) -> tuple[Table, ColumnOptions, Match]:
        """A header that differs from a known column's only in letter case means that column."""
        reading, columns = split_options(options)
        names = [name for each in summary["descriptions"].values() for name in each["columns"]]
        table = read_table(source, reading).spelled_as(names)
        if table.chosen(columns.id, "--id", summary["id_column"]) is None:
            if (ids := ids_in_index(source, sets.ids, sets.present)) is not None:
                name = str(own_index(source).name or "(index)")
                table = replace(table, cells=table.cells | {name: pa.chunked_array([ids])})
                columns = replace(columns, id=name)
            elif self._has_gained_and_lost(summary["space"], sets):
                raise BadInput(
                    "The space has both gained and lost objects, so rows cannot be matched to "
                    "them by their order. Give --id."
                )
        objects, labels = sets.objects.to_arrow().cast(pa.string()), labels_of(sets)
        target = Target(objects, labels, summary["id_column"], summary["decision_column"])
        return table, columns, match(table, columns, target)

    def _has_gained_and_lost(self, space: str, sets: Approximations) -> bool:
        return sets.ids.ever > len(sets.objects) and self._reader.provenance(space).has_gained


def partial_objects(plan: Plan, sets: Approximations) -> pa.Array | None:
    """None if the plan covers every object: values by position spare the log a copy of the ids."""
    assert plan.objects is not None
    return plan.objects if len(plan.objects) < len(sets.objects) else None


def _column_count(plan: Plan) -> int:
    return len({name for each in plan.structures for name in each.columns})


@dataclass
class _Sender:
    """A structure's command id comes from its name, so the space knows what it has had."""

    client: Writing
    space: str
    version: int
    past: Provenance
    progress: Progress
    objects: pa.Array | None = None
    done: int = 0

    def send(self, plan: Plan) -> Loaded:
        notes = {structure.name: structure.note for structure in plan.structures}
        loaded, existing = Loaded(self.space, self.version, plan.notes, notes), self.past.makers
        self.progress(_STAGE, 0, len(notes))
        # Names in use go first: they change nothing, and a clash stops the rest.
        again = [(each, self._maker(each)) for each in plan.structures if each.name in existing]
        for structure, outcome in self._outcomes(again):
            self._note(structure, outcome, loaded)
        # The ids that a deleted space of this name has used stay used.
        life = f"@{self.past.last_deleted}" if self.past.last_deleted else ""
        new = [(each, _id_of(each) + life) for each in plan.structures if each.name not in existing]
        once_removed = []
        for structure, outcome in self._outcomes(new):
            is_old = outcome["type"] == "duplicate" and outcome["version"] <= self.version
            if is_old or outcome.get("code") == Code.ID_CONFLICT:
                once_removed.append((structure, f"{_id_of(structure)}:{self.version}"))
            else:
                self._note(structure, outcome, loaded)
        for structure, outcome in self._outcomes(once_removed):
            self._note(structure, outcome, loaded)
        return loaded

    def _maker(self, structure: PlannedStructure) -> str:
        """The id of the command that gave a structure the values that it has now."""
        version, id = self.past.makers[structure.name]
        if id is None or not id.startswith(_id_of(structure)):
            raise _clash(structure, f"which version {version} gave its values in another way")
        if self.past.objects_version > version:
            raise _clash(structure, f"whose objects changed in version {self.past.objects_version}")
        if self.past.upserted > version:
            raise _clash(structure, f"whose values version {self.past.upserted} may have changed")
        return id

    def _outcomes(
        self, with_ids: list[tuple[PlannedStructure, str]]
    ) -> Iterator[tuple[PlannedStructure, Event]]:
        by_id = self.objects is not None
        where = {"objects": self.objects} if by_id else {"objects_as_of": self.version}
        commands = (
            {
                "type": "add_structure",
                "space": self.space,
                "id": id,
                "name": each.name,
                "columns": each.columns,
                "relation": each.relation,
                "source": each.source,
                **where,
            }
            for each, id in with_ids
        )
        return zip((each for each, _ in with_ids), self.client.send_each(commands), strict=True)

    def _note(self, structure: PlannedStructure, outcome: Event, loaded: Loaded) -> None:
        if outcome.get("code") == Code.ID_CONFLICT:
            raise _clash(structure, "with other values or settings")
        _require_accepted(outcome)
        if outcome["type"] == "changed":
            loaded.added.append(structure.name)
            loaded.notes += renamings(outcome)
        loaded.version = max(loaded.version, outcome["version"])
        self.done += 1
        self.progress(_STAGE, self.done, len(loaded.structures))


def _id_of(structure: PlannedStructure) -> str:
    return f"table:{xxh3_128_hexdigest(structure.name.encode())}"


def _require_room(structures: int, objects: int, classes: int) -> None:
    LIMITS.require("structures", structures)
    LIMITS.require("objects_times_structures", objects * structures)
    LIMITS.require("classes_times_structures", classes * structures)


def _require_tolerable(structures: list[PlannedStructure], decision: Any) -> None:
    """The work of a tolerance structure depends on its values, so only the engine can tell."""
    tolerant = [each for each in structures if each.relation["kind"] == "tolerance"]
    if not tolerant:
        return
    state = Space(decision, beta=0).state
    for each in tolerant:
        relation = parse(RELATION, each.relation)
        try:
            PutStructure(state, each.name, each.columns, relation, each.source).require(LIMITS)
        except Refusal as refusal:
            raise Refusal(refusal.code, f"structure {quoted(each.name)}: {refusal}") from None


def _require_accepted(outcome: Event) -> None:
    if outcome["type"] == "rejected":
        name = outcome["cause"]["name"]
        subject = "" if name is None else f"structure {quoted(name)}: "
        raise Refusal(Code(outcome["code"]), subject + outcome["message"])


def _clash(structure: PlannedStructure, how: str) -> Refusal:
    taken = f"there is already a structure {quoted(structure.name)}, {how}"
    advice = "upsert or replace its values, or leave it out with --ignore"
    return Refusal(Code.STRUCTURE_EXISTS, f"{taken}; {advice}")
