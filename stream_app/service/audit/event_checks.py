"""Holds what an event says of its command against the command, for the audit.

NACA takes the edges of bins from the event, so without this it would repeat a wrong cut.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.contract import roaring
from stream_app.contract.commands import Command, CreateSpace, PutStructure
from stream_app.core.inputs.validation import parse
from stream_app.core.relations.equivalence import Equivalence
from stream_app.core.relations.kinds import RELATION
from stream_app.core.relations.protocol import Relation
from stream_app.errors import DamagedLog
from stream_app.naca import Ledger
from stream_app.service.checkpoints import Checkpoint
from stream_app.service.history.outcomes import is_format_1
from stream_app.service.history.replay import recorded_relation
from stream_app.service.ports import Event

_FACTS = "encoding", "id_column", "decision_column"


class EventChecks:
    """For one space's events, in order. Those of format 1 record no time and no stored names.

    `settings` and `structures` are what the log has said so far, beside what NACA keeps.
    """

    def __init__(self, ledger: Ledger, settings: dict[str, Any]) -> None:
        self._ledger, self.settings, self._recorded_time = ledger, settings, ""
        # By name: its columns, its relation and its source.
        self.structures: dict[str, tuple[list[str], Relation, Any]] = {}

    @classmethod
    def of(cls, command: CreateSpace, ledger: Ledger) -> "EventChecks":
        settings = command.model_dump(include={"beta", "min_support", *_FACTS})
        numbered = len(command.decision) if command.objects is None else 0
        return cls(
            ledger, settings | {"allowed_classes": command.class_names, "numbered": numbered}
        )

    @classmethod
    def after(cls, checkpoint: Checkpoint, ledger: Ledger) -> "EventChecks":
        checks = cls(ledger, settings_in(checkpoint))
        for name, each in checkpoint.content.structures.items():
            relation = parse(RELATION, each["relation"])
            checks.structures[name] = each["columns"], relation, each["source"]
        return checks

    def require_true(self, event: Event, command: Command, renamed: Mapping[str, Any]) -> None:
        """The ledger has taken the command in, and `renamed` those columns for it."""
        subject = f"the event for version {event['version']}"
        self.require_right_objects(event)
        if isinstance(command, PutStructure):
            if not self._describes(event, command):
                raise DamagedLog(
                    f"{subject} describes another structure than its command asked for"
                )
            source = event["structure"]["source"]
            self.structures[command.name] = list(command.columns), recorded_relation(event), source
        self.settings["time"], earlier = event.get("time"), self._recorded_time
        self._recorded_time = "" if is_format_1(event) else event["time"]
        if self._recorded_time < earlier:
            raise DamagedLog(f"{subject} is dated before the one that it follows")
        if self._recorded_time and not self._places_columns_rightly(event, command, renamed):
            raise DamagedLog(f"{subject} misnames the stored columns")

    def require_right_objects(self, event: Event) -> None:
        subject, objects = f"the event for version {event['version']}", self._ledger.objects
        for listed in (*event.get("objects_added", ()), *event.get("objects_removed", ())):
            if not self._names_rightly(listed):
                raise DamagedLog(f"{subject} misnames objects")
        if event["measures"]["objects"] != objects.count:
            raise DamagedLog(f"{subject} miscounts the objects")
        if event.get("numbering", 0) != objects.skipped:
            raise DamagedLog(f"{subject} has another numbering")
        self.settings["numbering"] = objects.skipped

    def _names_rightly(self, listed: Event) -> bool:
        positions = np.array(roaring.positions(listed["positions"]).to_array(), np.int64)
        claimed = pa.array(positions + 1 if listed["ids"] is None else listed["ids"])
        right = self._ledger.objects.ids(positions)
        return bool(right.equals(claimed.cast(right.type)))

    def _describes(self, event: Event, command: PutStructure) -> bool:
        asked: Relation | None = command.relation_asked_for()
        columns = list(command.columns)
        if asked is None and getattr(command, "keep_relation", False):
            names, earlier, _ = self.structures[command.name]
            asked = earlier if set(names) == set(columns) else None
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


def settings_in(checkpoint: Checkpoint) -> dict[str, Any]:
    content, settings = checkpoint.content, checkpoint.content.settings
    return {
        **{name: checkpoint.facts[name] for name in (*_FACTS, "time")},
        "beta": settings.beta,
        "min_support": settings.min_support,
        "allowed_classes": settings.class_names,
        "numbered": content.numbered,
        "numbering": content.skipped,
    }


def use_in(description: Mapping[str, Any]) -> tuple[dict[str, str], bool]:
    """The stored name of each column and whether they are followed, as NACA has them."""
    own_names = {column: column for column in description["columns"]}
    return own_names | description.get("stored_as", {}), description.get("follows", False)
