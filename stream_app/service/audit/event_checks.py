"""Holds what an event says of its command against the command, for the audit.

NACA takes the edges of bins from the event, so without this it would repeat a wrong cut.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.contract import roaring
from stream_app.contract.commands import Command
from stream_app.core.settings import Bins, Equivalence
from stream_app.errors import DamagedLog
from stream_app.naca import Ledger
from stream_app.service.ports import Event
from stream_app.service.write.deciding import Put


def require_true(event: Event, command: Command, ledger: Ledger) -> None:
    """The ledger has taken the command in."""
    subject = f"the event for version {event['version']}"
    for listed in (*event.get("objects_added", ()), *event.get("objects_removed", ())):
        if not _names_rightly(listed, ledger.ids):
            raise DamagedLog(f"{subject} misnames objects")
    if event["measures"]["objects"] != np.count_nonzero(ledger.present):
        raise DamagedLog(f"{subject} miscounts the objects")
    if isinstance(command, Put) and not _describes(event["structure"], command):
        raise DamagedLog(f"{subject} describes another structure than its command asked for")


def _names_rightly(listed: Event, ids: pa.Array) -> bool:
    positions = np.array(roaring.positions(listed["positions"]).to_array(), np.int64)
    claimed = pa.array(positions + 1 if listed["ids"] is None else listed["ids"])
    return bool(ids.take(positions).equals(claimed.cast(ids.type)))


def _describes(description: Event, command: Put) -> bool:
    asked, recorded = command.relation or Equivalence(), description["relation"]
    if description["columns"] != list(command.columns):
        return False
    if not isinstance(asked, Bins):
        return bool(recorded == asked.model_dump())
    if command.chosen_edges is not None:
        asked = Bins(edges=command.chosen_edges)
    given, counts = _by_column(asked.edges, command), _by_column(asked.count, command)
    edges = recorded["edges"]
    return (
        edges.keys() == given.keys() | counts.keys()
        and all(edges[column] == given[column] for column in given)
        # Where edges fall among ties is the choice of the release that made them.
        and all(len(edges[column]) < counts[column] for column in counts)
    )


def _by_column(setting: Any, command: Put) -> dict[str, Any]:
    if isinstance(setting, dict):
        return setting
    return {} if setting is None else dict.fromkeys(command.columns, setting)
