"""One pass over a space's history with NACA, which stops at the first thing that differs."""

from collections import deque

import numpy as np

from stream_app import naca
from stream_app.contract import BEGINNINGS, commands, roaring
from stream_app.contract.mirror import Mirror
from stream_app.errors import DamagedLog, quoted
from stream_app.service.applying import Restoring
from stream_app.service.audit import cache_checks, checkpoint_checks, differences
from stream_app.service.audit.entering import enter, opened, reopened
from stream_app.service.audit.event_checks import EventChecks
from stream_app.service.cache.layout import Stored
from stream_app.service.checkpoints import Checkpoint
from stream_app.service.history.catalog import Saved
from stream_app.service.history.past import read_checkpoint
from stream_app.service.history.replay import accepted, blaming_the_log
from stream_app.service.history.trail import Trail
from stream_app.service.ports import Address, Event, Progress, Truncated
from stream_app.service.read.snapshot import Snapshot
from stream_app.service.reports import Difference
from stream_app.service.used_ids import VERSION, UsedIds


class Replay:
    """`proposed` is a checkpoint that a compaction wants to put in place of the history before."""

    _ledger: naca.Ledger
    _checks: EventChecks

    def __init__(
        self,
        trail: Trail,
        cache: tuple[Snapshot, Stored] | None,
        proposed: Saved | None,
        progress: Progress,
    ) -> None:
        self._trail, self._cache, self._proposed, self._progress = trail, cache, proposed, progress
        self._mirror, self._used = Mirror(), UsedIds()
        self._checked_blocks: list[Address] = []
        self._waiting: deque[Saved] = deque()
        self.oldest = self.version = self.checkpoints = 0

    def run(self, every_version: bool) -> Difference | None:
        try:
            return self._first_difference(every_version)
        except DamagedLog as damage:
            return differences.difference("log", self.version + 1, str(damage))
        except (LookupError, TypeError, ValueError) as error:
            if isinstance(error, Truncated):
                raise
            # NACA checks nothing, so this is how it meets a command that was never accepted.
            failed = f"version {self.version + 1} cannot be replayed: {quoted(error, 200)}"
            return differences.difference("log", self.version + 1, failed)

    def _first_difference(self, every_version: bool) -> Difference | None:
        trail, latest, result = self._trail, self._cache[0].version if self._cache else 0, None
        self._begin()
        for offset, event, command in accepted(trail, trail.floor):
            if difference := self._in_checkpoints(offset):
                return difference
            with blaming_the_log(event):
                if command:
                    self._take(event, command)
                elif difference := self._take_whole_sets(event):
                    return difference
                if every_version or not command or 0 < latest <= event["version"]:
                    result = self._approximate()
                    if difference := self._against_events(event, result):
                        return difference
            self.version = event["version"]
            self._progress(
                "Replaying", self.version - self.oldest + 1, latest and latest - self.oldest + 1
            )
        if (difference := self._in_checkpoints(trail.end)) or not self._cache:
            return difference
        if latest != self.version or not self.oldest:
            versions = f"is at version {latest}, and the log at {self.version}"
            return differences.difference("cache", self.version, f"the cache {versions}")
        result, settings = result or self._approximate(), self._checks.settings
        return cache_checks.in_cache(*self._cache, settings, self._ledger, result)

    def _begin(self) -> None:
        trail, floor, proposed = self._trail, self._trail.floor, self._proposed
        saved = trail.checkpoints() + [proposed] * bool(proposed and proposed.end >= trail.start)
        self._waiting.extend(sorted(filter(None, saved), key=lambda each: each.end))
        if floor is None:
            return
        self._used = UsedIds.from_bytes(trail.archive.used_ids(trail.space, floor))
        self.version = floor.version
        if not floor.is_deleted:
            self._open(checkpoint := read_checkpoint(trail, floor))
            self.oldest, objects = floor.version, self._ledger.objects
            positions = checkpoint.content.positions
            sets = {n: differences.bitmap_of(each) for n, each in self._approximate().sets.items()}
            named = self._checks.settings["encoding"] == "ids" or objects.skipped
            ids = objects.ids(positions).to_pylist() if named else None
            present = differences.bitmap_of(self._ledger.decision.everyone)
            self._mirror.start_from(floor.version, objects.skipped, present, ids, sets)

    def _open(self, checkpoint: Checkpoint) -> None:
        self._ledger = reopened(checkpoint.content)
        self._checks = EventChecks.after(checkpoint, self._ledger)

    def _take(self, event: Event, command: commands.Command) -> None:
        renamed: dict[str, dict[str, str]] = {}
        if (command.type in BEGINNINGS) == bool(self.oldest) or command.type == "delete_space":
            raise DamagedLog(f"version {event['version']} does not fit the space's life")
        if isinstance(command, commands.CreateSpace):
            self._ledger = opened(command)
            self._checks = EventChecks.of(command, self._ledger)
        elif isinstance(command, commands.RestoreSpace):
            given = Restoring(command)
            self._open(given.checkpoint)
            given.used_ids.rows[:, VERSION] += event["version"] - given.checkpoint.facts["version"]
            self._used.extend(given.used_ids.rows)
        else:
            renamed = enter(self._ledger, command, event)
        self.oldest = self.oldest or event["version"]
        if command.id is not None:
            self._used.add(command.id, event["cause"].get("digest"), event["version"])
        self._mirror.apply(event)
        self._checks.require_true(event, command, renamed)

    def _take_whole_sets(self, event: Event) -> Difference | None:
        """The fold so far must be right too, since most consumers pass over a checkpoint."""
        if not self.oldest:
            raise DamagedLog("a checkpoint event comes before the space")
        ledger, mirror, result = self._ledger, self._mirror, self._approximate()
        folded = mirror.present, mirror.sets
        if difference := differences.in_sets("events", self.version, *folded, ledger, result):
            return difference
        if event.get("numbering", 0) != ledger.objects.skipped:
            listed = (
                roaring.positions(each["previous"]) for each in event.get("objects_added", ())
            )
            previous = [position for each in listed for position in each]
            if not np.array_equal(previous, np.flatnonzero(ledger.objects.present)):
                raise DamagedLog(f"the checkpoint at version {self.version} misplaces objects")
            ledger.renumber()
            self._checks.settings["numbered"] = 0
        mirror.apply(event)
        self._checks.require_right_objects(event)
        return None

    def _in_checkpoints(self, offset: int) -> Difference | None:
        """Those that stand for the events below this offset."""
        while self._waiting and self._waiting[0].end <= offset:
            saved = self._waiting.popleft()
            try:
                difference = self._in_checkpoint(saved)
            except DamagedLog as damage:
                difference = differences.difference("checkpoint", saved.version, str(damage))
            if difference:
                return difference
            self.checkpoints += 1
        return None

    def _in_checkpoint(self, saved: Saved) -> Difference | None:
        archive, version = self._trail.archive, self.version
        if (saved.version, saved.is_deleted) != (version, not self.oldest):
            raise DamagedLog(f"the checkpoint of version {saved.version} lies at version {version}")
        if not checkpoint_checks.has_the_ids(archive, saved, self._used, self._checked_blocks):
            raise DamagedLog(f"the checkpoint at version {version} has other command ids")
        if saved.is_deleted:
            return None
        checkpoint, ledger = read_checkpoint(self._trail, saved), self._ledger
        difference = checkpoint_checks.in_content(checkpoint, version, ledger, self._checks)
        if difference or saved is not self._proposed:
            return difference
        result = self._approximate()
        return checkpoint_checks.in_restored_sets(checkpoint.content, version, ledger, result)

    def _approximate(self) -> naca.Result:
        work = naca.pending_comparisons(self._ledger)
        stage = f"Comparing all pairs (about {work / naca.COMPARISONS_PER_SECOND:,.0f} s)"
        if work < naca.COMPARISONS_PER_SECOND:
            return naca.approximate(self._ledger)
        self._progress(stage, 0, work)
        return naca.approximate(self._ledger, lambda done: self._progress(stage, done, work))

    def _against_events(self, event: Event, result: naca.Result) -> Difference | None:
        version, measures, mirror = event["version"], event["measures"], self._mirror
        structures = {name: result.structures.get(name) for name in measures["structures"]}
        expected = {"models": result.models, "structures": structures, "order": [*result.models]}
        measures = measures | {"order": [*measures["models"]]}
        return differences.in_sets(
            "events", version, mirror.present, mirror.sets, self._ledger, result
        ) or differences.in_measures("events", version, measures, expected)
