"""What a Python caller may pass, in the form that a command has."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from stream_app.core.description import Description
from stream_app.core.inputs.forms import python_cell
from stream_app.core.inputs.validation import NAME, parse
from stream_app.core.relations.kinds import RELATION
from stream_app.core.relations.protocol import Relation
from stream_app.core.settings import SETTINGS, Settings
from stream_app.errors import Code, Refusal, quoted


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


def checked_settings(beta: float, min_support: int, models: Sequence[str]) -> Settings:
    names = [models] if isinstance(models, str) else models
    return parse(SETTINGS, as_json({"beta": beta, "min_support": min_support, "models": names}))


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
