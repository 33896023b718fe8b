"""Turns a table into a plan: objects, decision and structures, all checked before any is sent."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import combinations

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.core.limits import MAX_PAIRS
from stream_app.errors import BadInput, quoted
from stream_app.tables import attributes
from stream_app.tables.attributes import MAX_CATEGORIES, Attribute
from stream_app.tables.matching import Match
from stream_app.tables.objects import is_nearly_unique, looks_like_id, read_decision, read_ids
from stream_app.tables.options import ColumnOptions
from stream_app.tables.selection import Selection, select
from stream_app.tables.structures import PlannedStructure, StructureMaker
from stream_app.tables.table import Table, listed
from stream_app.tables.words import read_words

__all__ = ["MIN_SUPPORT_NOTE", "Plan", "PlannedStructure", "plan_columns", "plan_space"]

MIN_SUPPORT_NOTE = (
    "Chose min_support 2: under tolerance, an object with many gaps resembles only itself, "
    "and would otherwise count as certain."
)

_DEFAULTS = ColumnOptions()
_THREADED_ROWS = 20_000


@dataclass(frozen=True)
class Plan:
    """`objects` is None for "1", "2", …; a null in `decision` is an unlabelled object.

    The structures have a value for each of `objects`, which may be only some of a space's.
    """

    objects: pa.Array | None
    decision: pa.Array | None
    min_support: int
    structures: list[PlannedStructure]
    notes: list[str]
    id_column: str | None = None
    decision_column: str | None = None


@dataclass(frozen=True)
class _Reading:
    """An attribute, and what should become of it."""

    attribute: Attribute
    binned: bool = False
    empty: bool = False
    id_like: bool = False
    raw_and_unique: bool = False


def plan_space(table: Table, decision: str, options: ColumnOptions = _DEFAULTS) -> Plan:
    """Plan a new space, with a structure for each column besides the id and the decision."""
    decision = table.find(str(decision), "--decision")
    id_name = None if options.id is None else table.find(options.id, "--id")
    if decision == id_name:
        raise BadInput(f"Column {quoted(decision)} cannot be both --id and --decision.")
    objects = None if id_name is None else read_ids(table.column(id_name))
    labels = read_decision(table.column(decision))
    label_notes = _judge_labels(decision, labels)
    plan = _plan_structures(table, options, {decision, id_name or decision})
    notes = [*plan.notes, *label_notes, *([MIN_SUPPORT_NOTE] if plan.min_support > 1 else [])]
    return Plan(objects, labels, plan.min_support, plan.structures, notes, id_name, decision)


def plan_columns(table: Table, options: ColumnOptions, match: Match) -> Plan:
    """Plan more structures for a space, with their values in the order of its objects."""
    plan = _plan_structures(table, options, match.reserved)
    notes = [*match.notes, *plan.notes]
    if not plan.structures:
        raise BadInput(" ".join(["The table has no column to add.", *notes]))
    structures = _reordered(plan.structures, match)
    return Plan(match.objects, None, plan.min_support, structures, notes, match.id_column)


def _reordered(structures: list[PlannedStructure], match: Match) -> list[PlannedStructure]:
    # Pairs share their arrays, and should go on sharing them.
    arrays = {id(values): values for each in structures for values in each.columns.values()}
    taken = {key: match.ordered(values) for key, values in arrays.items()}
    return [
        replace(each, columns={name: taken[id(values)] for name, values in each.columns.items()})
        for each in structures
    ]


def _judge_labels(name: str, labels: pa.Array) -> list[str]:
    classes = pc.count_distinct(labels).as_py()
    labelled = len(labels) - labels.null_count
    if classes > 2 * MAX_CATEGORIES and 2 * classes > labelled:
        raise BadInput(
            f"Column {quoted(name)} has {classes:,} distinct values in {labelled:,} rows, so it "
            "is an id or a measurement. --decision needs a column of classes."
        )
    notes = []
    if classes == 1:
        notes.append(f"Column {quoted(name)} has one class only, so every object is in it.")
    if labels.null_count:
        notes.append(
            f"{labels.null_count:,} of {len(labels):,} objects have no {quoted(name)}: "
            "they get votes, but count in no granule."
        )
    return notes


def _plan_structures(table: Table, options: ColumnOptions, reserved: set[str]) -> Plan:
    """The structures' values are in row order."""
    selection = select(table, options, reserved)

    def read(name: str) -> _Reading:
        return _read_attribute(table, name, selection, options)

    if table.row_count < _THREADED_ROWS:
        readings = [read(name) for name in selection.used]
    else:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            readings = list(pool.map(read, selection.used))
    usable = {r.attribute.name: r.attribute for r in readings if not (r.empty or r.id_like)}
    binned = {r.attribute.name for r in readings if r.binned}
    maker = StructureMaker(table, options, binned, selection.edges)
    notes = [*table.notes, *_notes_on(readings)]
    gaps = [n for n, each in usable.items() if each.kind != "interval" and each.values.null_count]
    if gaps and options.missing_is_value is None:
        notes.append(
            f"Missing values in {listed(gaps)} count as no evidence. If a gap means something in "
            "this table, give --missing-is-value."
        )
    singles = [usable[name] for name in selection.ungrouped if name in usable]
    structures = [
        maker.make(name, [usable[member] for member in members])
        for name, members in selection.groups
    ]
    if options.pairs:
        structures += _pairs(singles, maker, notes)
    else:
        structures += [maker.make(single.name, [single]) for single in singles]
    names = Counter(structure.name for structure in structures)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise BadInput(f"Two structures would be named {listed(repeated)}. Rename the --group.")
    tolerant = any(structure.relation["kind"] == "tolerance" for structure in structures)
    return Plan(None, None, 2 if tolerant else 1, structures, notes)


def _read_attribute(
    table: Table, name: str, selection: Selection, options: ColumnOptions
) -> _Reading:
    if name in selection.ends:
        low, high = selection.ends[name]
        return _Reading(attributes.join_ends(name, table.column(low), table.column(high)))
    column = table.column(name)
    if name in selection.edges:
        return _Reading(Attribute(name, "number", attributes.read_numbers(column)))
    if name in selection.text:
        attribute = attributes.text_attribute(read_words(column))
    else:
        attribute = attributes.infer(column, options.relative_error)
    values, is_number = attribute.values, attribute.kind == "number"
    insisted = name in selection.insisted
    if not insisted and values.null_count == len(values):
        return _Reading(attribute, empty=True)
    if not insisted and looks_like_id(attribute):
        return _Reading(attribute, id_like=True)
    if not is_number:
        return _Reading(attributes.settle_case(attribute, table.options.letter_case))
    if options.relative_error is not None:
        widened = attributes.numbers_as_intervals(values, column, options.relative_error)
        return _Reading(Attribute(name, "interval", widened))
    if not options.exact and attributes.needs_bins(values):
        return _Reading(attribute, binned=True)
    raw = options.exact or len(values) <= 2 * MAX_CATEGORIES
    return _Reading(attribute, raw_and_unique=raw and is_nearly_unique(values))


def _notes_on(readings: list[_Reading]) -> list[str]:
    notes = []
    if names := [r.attribute.name for r in readings if r.id_like]:
        notes.append(
            f"Skipped {listed(names, 20)}: nearly every object has its own value, as with an id "
            "or a name. Give --id if it names the objects, or --keep to add it all the same."
        )
    if names := [r.attribute.name for r in readings if r.empty]:
        notes.append(f"Skipped {listed(names, 20)}: every value is missing.")
    if names := [r.attribute.name for r in readings if r.raw_and_unique]:
        notes.append(
            f"The raw numbers in {listed(names)} leave most objects alone in their granule, "
            "which makes them look certain."
        )
    return notes


def _pairs(
    singles: list[Attribute], maker: StructureMaker, notes: list[str]
) -> list[PlannedStructure]:
    count = len(singles) * (len(singles) - 1) // 2
    if count > MAX_PAIRS:
        raise BadInput(
            f"--pairs would make {count:,} structures of {len(singles):,} columns, and the limit "
            f"is {MAX_PAIRS:,}. Choose columns with --only or --ignore."
        )
    pairs = [pair for pair in combinations(singles, 2) if not maker.incomparable(pair)]
    if len(pairs) < count:
        notes.append("Intervals were not paired with categories, which tolerance cannot compare.")
    paired = {member.name for pair in pairs for member in pair}
    alone = [single for single in singles if single.name not in paired]
    return [
        *(maker.make(f"{one.name}+{other.name}", (one, other)) for one, other in pairs),
        *(maker.make(single.name, [single]) for single in alone),
    ]
