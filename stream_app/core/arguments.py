"""What a Python caller may pass, in the form that a command has."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_app.core.parameters import NAME, parse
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


def checked_name(kind: str, name: str) -> str:
    try:
        return parse(NAME, name)
    except Refusal as refusal:
        raise Refusal(refusal.code, f"{kind} name: {refusal}") from None


def as_json(setting: Any) -> Any:
    """Settings are checked as strictly as a command's, but may come from NumPy or as tuples."""
    if isinstance(setting, Mapping):
        return {key: as_json(value) for key, value in setting.items()}
    if isinstance(setting, list | tuple) or (isinstance(setting, np.ndarray) and setting.ndim):
        return list(map(as_json, setting))
    if isinstance(setting, np.floating):
        return float(str(setting))  # A float32 0.1 means 0.1.
    return setting.item() if isinstance(setting, np.generic) else setting
