"""Replays a space through NACA, and holds the published events and the cache against it."""

import time
from typing import Any

from stream_app import naca
from stream_app.contract import commands
from stream_app.contract.mirror import Mirror
from stream_app.errors import DamagedLog, NotFound, quoted
from stream_app.service.audit import cache_checks, differences
from stream_app.service.audit.entering import enter, opened
from stream_app.service.audit.event_checks import EventChecks
from stream_app.service.cache import incidents
from stream_app.service.cache.layout import Stored
from stream_app.service.history.outcomes import changes
from stream_app.service.history.replay import accepted, blaming_the_log
from stream_app.service.ports import Backend, Event, Log, Progress, key_of
from stream_app.service.read.reader import Reader
from stream_app.service.read.snapshot import Snapshot
from stream_app.service.reports import Audit, Difference

_SETTINGS = {"beta", "min_support", "encoding", "id_column", "decision_column"}


def audit(
    backend: Backend,
    reader: Reader,
    space: str,
    every_version: bool,
    repair: bool,
    progress: Progress,
) -> Audit:
    """The cached version is fixed first, and the replay stops there, so writers may go on."""
    log, started, cached, damage = backend.log, time.monotonic(), None, None
    partition = log.home(key_of(space))
    end = log.committed(partition)
    if repair:
        reader.rebuild(space)
    stored: Stored | None = None
    try:
        try:
            cached, stored = reader.unchecked(space)
        except NotFound:
            if next(changes(log, space, end), None) is None:
                raise
            incidents.record(backend.cache, partition, space, "head")
            reader.rebuild(space)
            cached, stored = reader.unchecked(space)
    except DamagedLog as error:
        damage = error
    replay = _Replay(log, space, cached, stored, progress)
    difference = replay.run(every_version)
    if difference and difference["source"] != "cache" and not every_version:
        # The events may have gone wrong long before it showed.
        replay = _Replay(log, space, cached, stored, progress)
        difference = replay.run(every_version=True)
    if damage and not difference:
        difference = differences.difference("cache", replay.version, str(damage))
    rebuilds = incidents.report(backend.cache, partition, space)
    own = [incidents.describe(each) for each in rebuilds if each["space"] == space]
    if own and not (difference or repair):
        mended = f"{'; '.join(own)}. It was rebuilt from the log, and is right again"
        difference = differences.difference("cache", replay.version, mended)
    return Audit(
        space=space,
        version=cached.version if cached else replay.version,
        passed=difference is None,
        every_version=every_version,
        seconds=round(time.monotonic() - started, 3),
        difference=difference,
        rebuilds=rebuilds,
    )


class _Replay:
    _ledger: naca.Ledger
    _checks: EventChecks
    _settings: dict[str, Any]

    def __init__(
        self,
        log: Log,
        space: str,
        cached: Snapshot | None,
        stored: Stored | None,
        progress: Progress,
    ) -> None:
        self._log, self._space, self._cached, self._progress = log, space, cached, progress
        self._stored, self._mirror = stored, Mirror()
        self.version = 0

    def run(self, every_version: bool) -> Difference | None:
        cached, result = self._cached, None
        end = cached.offset if cached else None
        try:
            for event, command in accepted(self._log, self._space, end):
                with blaming_the_log(event):
                    self._take(event, command)
                    if every_version or (cached and event["version"] >= cached.version):
                        result = self._approximate()
                        if difference := self._against_events(event, result):
                            return difference
                self.version = event["version"]
                self._progress("Replaying", self.version, cached.version if cached else 0)
        except DamagedLog as damage:
            return differences.difference("log", self.version + 1, str(damage))
        except (LookupError, TypeError, ValueError) as error:
            # NACA checks nothing, so this is how it meets a command that was never accepted.
            failed = f"version {self.version + 1} cannot be replayed: {quoted(error, 200)}"
            return differences.difference("log", self.version + 1, failed)
        if cached and cached.version != self.version:
            versions = f"is at version {cached.version}, and the log at {self.version}"
            return differences.difference("cache", self.version, f"the cache {versions}")
        if not (cached and self._stored and result):
            return None
        settings = self._settings | {"time": self._checks.time}
        return cache_checks.in_cache(cached, self._stored, settings, self._ledger, result)

    def _take(self, event: Event, command: commands.Command) -> None:
        if isinstance(command, commands.CreateSpace) and not self.version:
            self._ledger, renamed = opened(command), {}
            self._settings = command.model_dump(include=_SETTINGS)
            self._settings["allowed_classes"] = command.class_names
            self._settings["numbered"] = len(command.decision) if command.objects is None else 0
            self._checks = EventChecks(self._ledger)
        elif self.version:
            renamed = enter(self._ledger, command, event)
        else:
            raise DamagedLog("version 1 does not create the space")
        self._mirror.apply(event)
        self._checks.require_true(event, command, renamed)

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
