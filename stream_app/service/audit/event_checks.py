"""Holds what an event says of its command against the command, for the audit.

NACA takes the edges of bins from the event, so without this it would repeat a wrong cut.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.contract import roaring
from stream_app.contract.commands import Command, PutStructure
from stream_app.core.relations.equivalence import Equivalence
from stream_app.core.relations.protocol import Relation
from stream_app.errors import DamagedLog
from stream_app.naca import Ledger
from stream_app.service.history.outcomes import is_format_1
from stream_app.service.history.replay import recorded_relation
from stream_app.service.ports import Event


class EventChecks:
    """For one space's events, in order. Those of format 1 record no time and no stored names."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.time: str | None = None
        self._recorded_time = ""
        self._recorded: dict[str, tuple[set[str], Relation]] = {}

    def require_true(self, event: Event, command: Command, renamed: Mapping[str, Any]) -> None:
        """The ledger has taken the command in, and `renamed` those columns for it."""
        subject = f"the event for version {event['version']}"
        for listed in (*event.get("objects_added", ()), *event.get("objects_removed", ())):
            if not self._names_rightly(listed):
                raise DamagedLog(f"{subject} misnames objects")
        if event["measures"]["objects"] != self._ledger.objects.count:
            raise DamagedLog(f"{subject} miscounts the objects")
        if isinstance(command, PutStructure):
            if not self._describes(event, command):
                raise DamagedLog(
                    f"{subject} describes another structure than its command asked for"
                )
            self._recorded[command.name] = set(command.columns), recorded_relation(event)
        self.time, earlier = event.get("time"), self._recorded_time
        self._recorded_time = "" if is_format_1(event) else event["time"]
        if self._recorded_time < earlier:
            raise DamagedLog(f"{subject} is dated before the one that it follows")
        if self._recorded_time and not self._places_columns_rightly(event, command, renamed):
            raise DamagedLog(f"{subject} misnames the stored columns")

    def _names_rightly(self, listed: Event) -> bool:
        positions = np.array(roaring.positions(listed["positions"]).to_array(), np.int64)
        claimed = pa.array(positions + 1 if listed["ids"] is None else listed["ids"])
        right = self._ledger.objects.ids(positions)
        return bool(right.equals(claimed.cast(right.type)))

    def _describes(self, event: Event, command: PutStructure) -> bool:
        asked: Relation | None = command.relation_asked_for()
        columns = list(command.columns)
        if asked is None and getattr(command, "keep_relation", False):
            names, earlier = self._recorded[command.name]
            asked = earlier if names == set(columns) else None
        asked = asked or Equivalence()
        meant = asked.in_format_1() if is_format_1(event) else asked
        described = event["structure"]["columns"] == columns
        return described and meant.allows(recorded_relation(event), columns)

    def _places_columns_rightly(
        self, event: Event, command: Command, renamed: Mapping[str, Any]
    ) -> bool:
        if isinstance(command, PutStructure):
            return use_in(event["structure"]) == self._ledger.table.uses[command.name]
        return bool(event.get("renamed", {}) == renamed)


def use_in(description: Mapping[str, Any]) -> tuple[dict[str, str], bool]:
    """The stored name of each column and whether they are followed, as NACA has them."""
    own_names = {column: column for column in description["columns"]}
    return own_names | description.get("stored_as", {}), description.get("follows", False)
