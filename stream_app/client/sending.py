"""Between the client's arguments and messages, and between outcomes and its results."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow.compute as pc

from stream_app.contract import codec
from stream_app.contract.outcomes import OUTCOME, Changed, Duplicate, Rejected
from stream_app.core.arguments import checked_settings, ids_and_labels
from stream_app.core.inputs.columns import blaming
from stream_app.core.inputs.forms import as_arrow
from stream_app.core.limits import LIMITS, name_or_none
from stream_app.core.objects.naming import read_ids
from stream_app.errors import BadInput, Refusal, quoted
from stream_app.service.ports import Event, Message, key_of

# From here up, id lists are slower than they are convenient.
_CELLS_FOR_ROARING = 200_000


def addressed(command: Mapping[str, Any] | bytes) -> Message:
    """What names no space goes without a key, and is rejected there."""
    if not isinstance(command, Mapping | bytes):
        raise BadInput(f"A command is a dict, or JSON as bytes, not {quoted(command)}.")
    payload = command if isinstance(command, bytes) else codec.encode(command)
    LIMITS.require("command_bytes", len(payload))
    fields = {} if isinstance(command, bytes) else command
    if isinstance(command, bytes):
        with suppress(Refusal):
            fields = codec.decode(command, LIMITS)
    space = name_or_none(fields.get("space"))
    return Message(key_of(space) if space else None, payload, {})


def accepted(event: Event) -> Changed | Duplicate:
    outcome = OUTCOME.validate_python(event)
    if isinstance(outcome, Rejected):
        raise Refusal(outcome.code, outcome.message)
    assert outcome.type != "checkpoint"
    return outcome


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def creation(
    decision: Any,
    beta: float,
    objects: Any,
    models: Sequence[str],
    min_support: int,
    encoding: str | None,
    classes: Any,
    id_column: str | None,
    decision_column: str | None,
) -> dict[str, Any]:
    return {
        **given(objects=objects, id_column=id_column, decision_column=decision_column),
        "decision": decision,
        **checked_settings(beta, min_support, models, classes).model_dump(exclude_none=True),
        "encoding": encoding or ("roaring" if _cells(decision) > _CELLS_FOR_ROARING else "ids"),
    }


def by_id(labels: Any) -> dict[str, Any]:
    """Ids are spelled first, as JSON has other spellings for 1.0 and None."""
    ids, values = ids_and_labels(labels)
    with blaming("objects"):
        return dict(zip(read_ids(ids).to_pylist(), values, strict=True))


def _cells(decision: Any) -> int:
    """Objects times classes. What is no column of labels is refused later, with its cause."""
    with suppress(TypeError, ValueError, NotImplementedError):
        labels = as_arrow(decision)
        return len(labels) * len(set(labels) if isinstance(labels, list) else pc.unique(labels))
    return 0
