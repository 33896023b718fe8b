"""Relations that go on from those that a space already has."""

from collections.abc import Collection, Mapping
from typing import Any

from stream_app.core.description import Description
from stream_app.errors import BadInput, quoted
from stream_app.tables.options import ColumnOptions
from stream_app.tables.rows import first_users
from stream_app.tables.structures import PlannedStructure
from stream_app.tables.table import listed

Relation = dict[str, Any]


def kept(
    planned: PlannedStructure, before: Description, options: ColumnOptions, given: Collection[str]
) -> Relation:
    """A replacement's relation: the recorded one, but for the options that were `given`."""
    old, new = before["relation"], planned.relation
    if new["kind"] == "tolerance":
        return old | {n: new[n] for n in new if n in given} if old["kind"] == "tolerance" else new
    if old["kind"] == "tolerance" and {"bins", "exact", "edges", "text"}.isdisjoint(given):
        raise BadInput(
            f"Structure {quoted(planned.name)} compares intervals, and the table gives it none. "
            "Repeat --relative-error or --interval, or give --bins to change its relation."
        )
    old_kinds = before["source"].get("kinds") or before["kinds"]
    same = [name for name, kind in planned.source["kinds"].items() if old_kinds.get(name) == kind]
    counts = new.get("count", {})
    counts = dict.fromkeys(planned.columns, counts) if isinstance(counts, int) else dict(counts)
    edges = {}
    for name in () if "bins" in given or options.exact else same:
        counts.pop(name, None)
        if name in old.get("edges", ()):
            edges[name] = old["edges"][name]
    is_value = "missing" in old if options.missing_is_value is None else options.missing_is_value
    return _partition(edges | new.get("edges", {}), counts, is_value)


def combined(
    columns: list[str],
    structures: Mapping[str, Description],
    kinds: Mapping[str, str],
    options: ColumnOptions,
    given: Collection[str],
) -> Relation:
    """For a structure over stored columns: each is compared as it already is, unless told."""
    users, cuts = first_users(structures), options.cuts()
    relations = [users[name][0]["relation"] for name in columns]
    if strangers := [name for name in cuts if name not in columns]:
        raise BadInput(f"--edges names {listed(strangers)}, which is not among the columns.")
    if tolerant := [each for each in relations if each["kind"] == "tolerance"]:
        if given:
            raise BadInput("Intervals are compared by tolerance, which takes none of these flags.")
        return tolerant[0]
    edges, counts = {}, {}
    for name, relation in zip(columns, relations, strict=True):
        if "bins" in given and kinds[name] == "number" and name not in cuts:
            counts[name] = options.bins
        elif (own := users[name][1]) in relation.get("edges", ()) and not options.exact:
            edges[name] = relation["edges"][own]
    is_value = options.missing_is_value
    if is_value is None:
        is_value = all("missing" in each for each in relations)
    return _partition(edges | cuts, counts, is_value)


def _partition(edges: Mapping[str, Any], counts: Mapping[str, int], is_value: bool) -> Relation:
    settings = {"edges": edges, "count": counts, "missing": is_value and "value"}
    kind = "bins" if edges or counts else "equivalence"
    return {"kind": kind} | {name: value for name, value in settings.items() if value}
