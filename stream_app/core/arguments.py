"""What a Python caller may pass, in the form that a command has."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_app.core.definition import DEFINITION, OWN_NAME, REQUEST, Definition, Request
from stream_app.core.description import Description
from stream_app.core.inputs.forms import python_cell
from stream_app.core.inputs.validation import NAME, parse
from stream_app.core.kernels.bits import Bits
from stream_app.core.objects.spelling import spelled
from stream_app.core.relations.kinds import RELATION
from stream_app.core.relations.protocol import Relation
from stream_app.core.settings import SETTINGS, Settings
from stream_app.errors import Code, Refusal, quoted

if TYPE_CHECKING:
    from stream_app.core.objects.ids import Ids


def named_columns(columns: Any, default_name: str) -> Mapping[str, Any]:
    """A mapping or a table has its own names."""
    if isinstance(columns, Mapping):
        return {checked_name("column", name): column for name, column in columns.items()}
    names = getattr(columns, "column_names", getattr(columns, "columns", None))
    if names is None:
        return {default_name: columns}
    for name, times in Counter(map(str, names)).items():
        if times > 1:
            raise Refusal(Code.INVALID, f"the table has {times} columns named {quoted(name)}")
    return {checked_name("column", str(name)): columns[name] for name in names}


def named_rows(values: Any, structures: Mapping[str, Description]) -> dict[str, Mapping[str, Any]]:
    """New objects' values by structure and column, from a mapping by structure or one table."""
    if isinstance(values, Mapping):
        return {
            name: named_columns(
                each, structures[name]["columns"][0] if name in structures else name
            )
            for name, each in values.items()
        }
    table = named_columns(values, "")
    return {
        name: {column: table[column] for column in described["columns"] if column in table}
        for name, described in structures.items()
    }


def ids_and_labels(labels: Any) -> tuple[list[Any], list[Any]]:
    if not hasattr(labels, "items"):
        raise Refusal(Code.INVALID, "labels must map each object's id to its label")
    pairs = list(labels.items())
    return [id for id, _ in pairs], [label for _, label in pairs]


def checked_settings(
    beta: float, min_support: int, models: Sequence[str], classes: Iterable[Any] | None = None
) -> Settings:
    names = [models] if isinstance(models, str) else models
    allowed = classes if classes is None or isinstance(classes, str) else list(classes)
    given = {"beta": beta, "min_support": min_support, "models": names, "classes": allowed}
    return parse(SETTINGS, as_json(given))


def checked_model(name: str) -> str:
    return parse(OWN_NAME, name)


def checked_definition(definition: Mapping[str, Any]) -> Definition:
    return parse(DEFINITION, as_settings(definition))


def checked_request(beta: Any, seed: int, structures: int | None) -> Request:
    return parse(REQUEST, as_settings({"beta": beta, "seed": seed, "structures": structures}))


def as_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Betas by class may name the classes as their labels were given."""

    def by_class(betas: Any) -> Any:
        if isinstance(betas, list):
            return list(map(by_class, betas))
        return {spelled(k): beta for k, beta in betas.items()} if isinstance(betas, dict) else betas

    plain = as_json(settings)
    return {name: by_class(each) if "beta" in name else each for name, each in plain.items()}


def followed(columns: Any, using: Sequence[str]) -> list[str]:
    if columns is not None:
        raise Refusal(Code.INVALID, "give either columns of values, or the names in using")
    return [checked_name("column", name) for name in ([using] if isinstance(using, str) else using)]


def is_table(given: Any) -> bool:
    """Not records, nor one record alone."""
    if isinstance(given, Mapping):
        return not isinstance(given.get("object"), str | int)
    return hasattr(given, "columns")


def upsert_fields(
    given: Any, id: str | None, decision: str | None, known_columns: Container[str]
) -> dict[str, Any]:
    """The fields of an `upsert`, from records or from a table."""
    if not is_table(given):
        if id is not None or decision is not None:
            raise Refusal(
                Code.INVALID, "id and decision name a table's columns, and these are records"
            )
        if isinstance(given, Mapping):
            return {"records": [given]}
        if not isinstance(given, Iterable) or isinstance(given, str | bytes):
            raise Refusal(Code.INVALID, "upsert takes a list of records, or a table")
        return {"records": given if isinstance(given, list) else list(given)}
    columns, index = dict(named_columns(given, "")), own_index(given)
    for name in (id, decision):
        if name is not None and name not in columns and name != getattr(index, "name", None):
            raise Refusal(Code.INVALID, f"the table has no column {quoted(name)}")
    objects = columns.pop(id or "object", index)
    if objects is None:
        raise Refusal(Code.INVALID, "the table names no objects; give id=, the column of their ids")
    if decision is None and "label" not in known_columns:
        decision = "label"
    labels = {"decision": columns.pop(decision)} if decision in columns else {}
    return {"objects": objects, "columns": columns, **labels}


def own_index(columns: Any) -> Any:
    """The pandas index of a table or of some columns, as a column. None for the default one."""
    parts = columns.values() if isinstance(columns, Mapping) else [columns]
    found = [part.index for part in parts if hasattr(getattr(part, "index", None), "to_series")]
    if any(not index.equals(found[0]) for index in found[1:]):
        raise Refusal(Code.INVALID, "the columns' pandas indexes differ; put them in one DataFrame")
    if not found or found[0].nlevels > 1:
        return None
    index = found[0]
    counts_from_zero = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
    return None if counts_from_zero and index.name is None else index.to_series()


def ids_in_index(columns: Any, ids: "Ids", present: Bits) -> Any:
    """The objects that a pandas index names, or None if the values go by position."""
    from stream_app.core.inputs.cells import BadCell
    from stream_app.core.objects.naming import as_text

    # Among default ids, the numbers of a filtered frame's index would be off by one.
    if ids.ever == ids.defaults or (index := own_index(columns)) is None:
        return None
    try:
        named = as_text(index).fill_null("")
    except BadCell:
        return None
    unknown = np.flatnonzero(ids.find(named, present) < 0)
    if 0 < len(unknown) < len(named):
        mixed = f"the index has ids of the space, and also {quoted(named[unknown[0]].as_py())}"
        raise Refusal(
            Code.UNKNOWN_OBJECT, f"{mixed}; drop those rows, or reset the index to go by position"
        )
    return None if len(unknown) else named


def checked_relation(relation: Mapping[str, Any] | None) -> Relation | None:
    return None if relation is None else parse(RELATION, as_json(relation))


def checked_name(kind: str, name: str) -> str:
    try:
        return parse(NAME, name)
    except Refusal as refusal:
        raise Refusal(refusal.code, f"{kind} name: {refusal}") from None


def as_json(setting: Any) -> Any:
    """Settings are checked as strictly as a command's, but may come from NumPy or as tuples."""
    if isinstance(setting, Mapping):
        return {key: as_json(value) for key, value in setting.items()}
    return python_cell(list(setting) if isinstance(setting, range) else setting)
