"""Streams a table into a space, so that running it again adds only what is missing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_128_hexdigest

from stream_app.client.sending import creation
from stream_app.core.limits import LIMITS
from stream_app.errors import BadInput, Code, Refusal, quoted
from stream_app.service.ports import Event
from stream_app.tables.options import ColumnOptions, ReadOptions
from stream_app.tables.planning import (
    MIN_SUPPORT_NOTE,
    Plan,
    PlannedStructure,
    plan_columns,
    plan_space,
)
from stream_app.tables.reading import read_table

if TYPE_CHECKING:
    from stream_app.client.client import Client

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


class Watcher:
    """Override these to show a load as it happens."""

    def planned(self, plan: Plan) -> None:
        """The table has been checked, and nothing has been sent."""

    def sent(self, outcome: Event) -> None:
        """The space was created or a structure added, now or by an earlier run."""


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


def plan_addition(table: Any, options: Mapping[str, Any], objects: Any) -> Plan:
    reading, columns = split_options(options)
    return plan_columns(read_table(table, reading), columns, objects)


def load(
    client: "Client",
    space: str,
    plan: Plan,
    beta: float | None,
    models: Sequence[str] | None,
    encoding: str | None,
    watcher: Watcher | None,
) -> Loaded:
    assert plan.decision is not None
    beta, watcher = DEFAULT_BETA if beta is None else beta, watcher or Watcher()
    _require_room(len(plan.structures), len(plan.decision))
    watcher.planned(plan)
    settings = models or DEFAULT_MODELS, plan.min_support, encoding
    fields = creation(plan.decision, beta, plan.objects, *settings)
    outcome = client.send({"type": "create_space", "space": space, "id": "table", **fields})
    if outcome.get("code") in (Code.ID_CONFLICT, Code.SPACE_EXISTS):
        other = f"there is already a space {quoted(space)} with other objects, labels or settings"
        raise Refusal(Code.SPACE_EXISTS, f"{other}; choose another name")
    _require_accepted(outcome)
    watcher.sent(outcome)
    if outcome["type"] == "changed":
        return _Sender(client, space, 1, [], watcher).send(plan)
    summary = client.summary(space)
    _require_same_objects(client, space, 1, summary["version"])
    return _Sender(client, space, summary["version"], summary["structures"], watcher).send(plan)


def add_table(
    client: "Client", space: str, table: Any, options: Mapping[str, Any], watcher: Watcher | None
) -> Loaded:
    snapshot, watcher = client.snapshot(space), watcher or Watcher()
    summary = snapshot.summary
    plan = plan_addition(table, options, snapshot.approximations.objects.to_arrow())
    names = {*summary["structures"], *(structure.name for structure in plan.structures)}
    _require_room(len(names), summary["objects"])
    watcher.planned(plan)
    return _Sender(client, space, snapshot.version, summary["structures"], watcher).send(plan)


@dataclass
class _Sender:
    """A structure's command id comes from its name, so the space knows what it has had."""

    client: "Client"
    space: str
    version: int
    existing: list[str]
    watcher: Watcher

    def send(self, plan: Plan) -> Loaded:
        notes = {structure.name: structure.note for structure in plan.structures}
        loaded, existing = Loaded(self.space, self.version, plan.notes, notes), set(self.existing)
        # Names in use go first: they change nothing, and a clash stops the rest.
        for _, outcome in self._outcomes([s for s in plan.structures if s.name in existing], True):
            if outcome.get("code") == Code.ID_CONFLICT:
                clash = f"there is already a structure {quoted(outcome['cause']['name'])}"
                raise Refusal(Code.STRUCTURE_EXISTS, f"{clash}, with other values or settings")
            self._note(outcome, loaded)
        once_removed = []
        new = [structure for structure in plan.structures if structure.name not in existing]
        for structure, outcome in self._outcomes(new, True):
            earlier = outcome["type"] == "duplicate" and outcome["version"] <= self.version
            if earlier or outcome.get("code") == Code.ID_CONFLICT:
                once_removed.append(structure)
            else:
                self._note(outcome, loaded)
        for _, outcome in self._outcomes(once_removed, False):
            self._note(outcome, loaded)
        if loaded.version != self.version + len(loaded.added):
            _require_same_objects(self.client, self.space, self.version, loaded.version)
        return loaded

    def _outcomes(
        self, structures: list[PlannedStructure], with_ids: bool
    ) -> Iterator[tuple[PlannedStructure, Event]]:
        commands = (
            {
                "type": "add_structure",
                "space": self.space,
                "id": f"table:{xxh3_128_hexdigest(each.name.encode())}" if with_ids else None,
                "name": each.name,
                "columns": each.columns,
                "relation": each.relation,
                "source": each.source,
            }
            for each in structures
        )
        return zip(structures, self.client.send_all(commands), strict=True)

    def _note(self, outcome: Event, loaded: Loaded) -> None:
        _require_accepted(outcome)
        if outcome["type"] == "changed":
            loaded.added.append(outcome["cause"]["name"])
        loaded.version = max(loaded.version, outcome["version"])
        self.watcher.sent(outcome)


def _require_room(structures: int, objects: int) -> None:
    LIMITS.require("structures", structures)
    LIMITS.require("objects_times_structures", objects * structures)


def _require_accepted(outcome: Event) -> None:
    if outcome["type"] == "rejected":
        name = outcome["cause"]["name"]
        subject = "" if name is None else f"structure {quoted(name)}: "
        raise Refusal(Code(outcome["code"]), subject + outcome["message"])


def _require_same_objects(client: "Client", space: str, start: int, end: int) -> None:
    """Columns go by position, so they are wrong for a space whose objects have changed."""
    for event in client.events(space, after=start).drain() if end > start else ():
        if (event.get("objects_added") or event.get("objects_removed")) and event["version"] <= end:
            moved = f"version {event['version']} of {quoted(space)} changed its objects"
            advice = "add columns from a table of its present objects instead"
            raise Refusal(Code.VERSION_CONFLICT, f"{moved}, so the rows do not fit; {advice}")
