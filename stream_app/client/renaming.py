"""Says which columns an event keeps under another name. The command line imports it at start."""

from stream_app.errors import quoted
from stream_app.service.ports import Event


def renamings(event: Event) -> list[str]:
    renamed = dict(event.get("renamed") or {})
    if structure := event.get("structure"):
        renamed[event["cause"]["name"]] = structure.get("stored_as", {})
    return [
        f"Column {quoted(column)} of structure {quoted(name)} is kept as {quoted(stored)}, since "
        "the space has other values under its own name."
        for name, columns in renamed.items()
        for column, stored in columns.items()
    ]
