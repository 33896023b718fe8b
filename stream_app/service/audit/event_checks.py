"""Holds what an event says of its command against the command, for the audit.

NACA takes the edges of bins from the event, so without this it would repeat a wrong cut.
"""

import numpy as np
import pyarrow as pa

from stream_app.contract import roaring
from stream_app.contract.commands import Command, PutStructure
from stream_app.core.relations.equivalence import Equivalence
from stream_app.errors import DamagedLog
from stream_app.naca import Ledger
from stream_app.service.history.replay import recorded_relation
from stream_app.service.ports import Event


def require_true(event: Event, command: Command, ledger: Ledger) -> None:
    """The ledger has taken the command in."""
    subject = f"the event for version {event['version']}"
    for listed in (*event.get("objects_added", ()), *event.get("objects_removed", ())):
        if not _names_rightly(listed, ledger.ids):
            raise DamagedLog(f"{subject} misnames objects")
    if event["measures"]["objects"] != np.count_nonzero(ledger.present):
        raise DamagedLog(f"{subject} miscounts the objects")
    if isinstance(command, PutStructure) and not _describes(event, command):
        raise DamagedLog(f"{subject} describes another structure than its command asked for")


def _names_rightly(listed: Event, ids: pa.Array) -> bool:
    positions = np.array(roaring.positions(listed["positions"]).to_array(), np.int64)
    claimed = pa.array(positions + 1 if listed["ids"] is None else listed["ids"])
    return bool(ids.take(positions).equals(claimed.cast(ids.type)))


def _describes(event: Event, command: PutStructure) -> bool:
    asked, columns = command.relation_asked_for() or Equivalence(), list(command.columns)
    return asked.allows(recorded_relation(event), columns) and (
        event["structure"]["columns"] == columns
    )
