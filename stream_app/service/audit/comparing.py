"""Replays a space through NACA, and holds the published events and the cache against it."""

import time
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyroaring import BitMap

from stream_app import naca
from stream_app.contract import commands
from stream_app.contract.mirror import Mirror, SetName, describe
from stream_app.core.approximation.sets import Approximations
from stream_app.core.kernels.bits import SIDES, widened
from stream_app.core.kernels.roaring import to_bitmap
from stream_app.errors import DamagedLog, NotFound, quoted
from stream_app.service.audit.event_checks import require_true
from stream_app.service.cache import incidents
from stream_app.service.cache.layout import PRESENT, set_fields
from stream_app.service.history.outcomes import changes
from stream_app.service.history.replay import accepted, blaming_the_log, recorded_relation
from stream_app.service.ports import Backend, Event, Fields, Log, Progress, key_of
from stream_app.service.read.reader import Reader
from stream_app.service.read.snapshot import Snapshot
from stream_app.service.reports import Audit, Difference, Source

_IDS_SHOWN = 20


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
    bitmaps: Fields = {}
    try:
        try:
            cached, bitmaps = reader.unchecked(space)
        except NotFound:
            if next(changes(log, space, end), None) is None:
                raise
            incidents.record(backend.cache, partition, space, "head")
            reader.rebuild(space)
            cached, bitmaps = reader.unchecked(space)
    except DamagedLog as error:
        damage = error
    replay = _Replay(log, space, cached, bitmaps, progress)
    difference = replay.run(every_version)
    if difference and difference["source"] != "cache" and not every_version:
        # The events may have gone wrong long before it showed.
        replay = _Replay(log, space, cached, bitmaps, progress)
        difference = replay.run(every_version=True)
    if damage and not difference:
        difference = _difference("cache", replay.version, str(damage))
    rebuilds = incidents.report(backend.cache, partition, space)
    own = [incidents.describe(each) for each in rebuilds if each["space"] == space]
    if own and not (difference or repair):
        mended = f"{'; '.join(own)}. It was rebuilt from the log, and is right again"
        difference = _difference("cache", replay.version, mended)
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
    _settings: dict[str, Any]

    def __init__(
        self, log: Log, space: str, cached: Snapshot | None, bitmaps: Fields, progress: Progress
    ) -> None:
        self._log, self._space, self._cached, self._progress = log, space, cached, progress
        self._bitmaps, self._mirror = bitmaps, Mirror()
        self.version = 0

    def run(self, every_version: bool) -> Difference | None:
        cached, result = self._cached, None
        end = cached.offset if cached else None
        try:
            for event, command in accepted(self._log, self._space, end):
                with blaming_the_log(event):
                    self._enter(command, event)
                    self._mirror.apply(event)
                    require_true(event, command, self._ledger)
                    if every_version or (cached and event["version"] >= cached.version):
                        result = self._approximate()
                        if difference := self._against_events(event, result):
                            return difference
                self.version = event["version"]
                self._progress("Replaying", self.version, cached.version if cached else 0)
        except DamagedLog as damage:
            return _difference("log", self.version + 1, str(damage))
        except (LookupError, TypeError, ValueError) as error:
            # NACA checks nothing, so this is how it meets a command that was never accepted.
            failed = f"version {self.version + 1} cannot be replayed: {quoted(error, 200)}"
            return _difference("log", self.version + 1, failed)
        if cached and cached.version != self.version:
            versions = f"is at version {cached.version}, and the log at {self.version}"
            return _difference("cache", self.version, f"the cache {versions}")
        return self._against_cache(cached, result) if cached and result else None

    def _enter(self, command: commands.Command, event: Event) -> None:
        match command:
            case commands.CreateSpace() if not self.version:
                settings = command.beta, command.min_support, command.models
                self._ledger = naca.Ledger(command.objects, command.decision, *settings)
                self._settings = command.model_dump(include={"beta", "min_support", "encoding"})
            case commands.AddStructure() if command.name not in self._ledger.structures:
                relation = recorded_relation(event).model_dump()
                self._ledger.add_structure(command.name, command.columns, relation)
            case commands.ReplaceStructure():
                relation = recorded_relation(event).model_dump()
                self._ledger.replace_structure(command.name, command.columns, relation)
            case commands.RemoveStructure():
                self._ledger.remove_structure(command.name)
            case commands.LabelObjects():
                self._ledger.label_objects(command.labels)
            case commands.AddObjects():
                self._ledger.add_objects(command.objects, command.decision, command.structures)
            case commands.RemoveObjects():
                self._ledger.remove_objects(command.objects)
            case _:
                raise DamagedLog(f"version {event['version']} adds what was already there")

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
        expected = {"models": result.models, "structures": structures}
        return self._compare_sets("events", version, mirror.present, mirror.sets, result) or (
            _compare_measures("events", version, measures, expected)
        )

    def _against_cache(self, cached: Snapshot, result: naca.Result) -> Difference | None:
        held, summary = cached.approximations, cached.summary
        named = self._ledger.ids[held.ids.numbered :].cast(pa.large_string())
        if not named.equals(held.ids.named):
            return _difference("cache", self.version, "the cache has other object ids")
        # As they are stored, since other readers would also see a bit past the last object.
        present, *members = (
            _bitmap(np.frombuffer(self._bitmaps[field], np.uint8))
            for field in (PRESENT, *set_fields(held.sets, held.classes))
        )
        names = ((m, label, side) for m in held.sets for side in SIDES for label in held.classes)
        sets = dict(zip(names, members, strict=True))
        expected = {
            **self._settings,
            "objects": len(present),
            "models": result.models,
            "structures": result.structures,
        }
        found = {**summary, "structures": summary["structure_measures"]}
        return (
            self._compare_sets("cache", self.version, present, sets, result)
            or _compare_measures("cache", self.version, found, expected)
            or self._compare_labels(held)
        )

    def _compare_labels(self, held: Approximations) -> Difference | None:
        decision = self._ledger.decision
        index_of = {label: index for index, label in enumerate([*decision.classes, None])}
        indices = np.array([index_of[label] for label in (None, *held.classes)], np.int32)
        found = indices.take(held.labels[: len(decision.labels)], mode="clip")
        for position in np.flatnonzero((found != decision.labels) & decision.present):
            wrong = f"the label of {quoted(self._ledger.ids[position].as_py())} is wrong"
            return _difference("cache", self.version, f"{wrong} in the cache")
        return None

    def _compare_sets(
        self,
        source: Source,
        version: int,
        present: BitMap,
        sets: Mapping[SetName, BitMap],
        result: naca.Result,
    ) -> Difference | None:
        for name in (None, *sorted(result.sets.keys() | sets.keys())):
            if name is None:
                found, right = present, _bitmap(np.packbits(self._ledger.present))
            else:
                found = sets.get(name, BitMap())
                right = _bitmap(result.sets[name]) if name in result.sets else BitMap()
            if found != right:
                return self._set_difference(source, version, name, right - found, found - right)
        return None

    def _set_difference(
        self, source: Source, version: int, name: SetName | None, missing: BitMap, extra: BitMap
    ) -> Difference:
        ids = self._ids(missing[:_IDS_SHOWN]), self._ids(extra[:_IDS_SHOWN])
        faults = [
            f"{verb} {len(wrong):,} ({', '.join(map(quoted, shown))}"
            f"{', …' * (len(wrong) > len(shown))})"
            for verb, wrong, shown in (("lacks", missing, ids[0]), ("wrongly has", extra, ids[1]))
            if wrong
        ]
        subject = describe(name) if name else "the list of objects"
        message = f"at version {version}, {subject} in the {source} {' and '.join(faults)}"
        difference = _difference(source, version, message)
        difference["set"] = name and {"model": name[0], "class": name[1], "set": name[2]}
        difference["missing"], difference["extra"] = ids
        return difference

    def _ids(self, positions: BitMap) -> list[str]:
        ids = self._ledger.ids
        known = positions & BitMap(range(len(ids)))
        strangers = [f"<position {position}>" for position in positions - known]
        return [*ids.take(np.array(known.to_array())).to_pylist(), *strangers]


def _compare_measures(
    source: Source, version: int, found: Any, right: Any, path: tuple[str, ...] = ()
) -> Difference | None:
    if isinstance(found, dict) and isinstance(right, dict):
        for key in right | found if path else right:
            inner = found.get(key), right.get(key), (*path, key)
            if difference := _compare_measures(source, version, *inner):
                return difference
        return None
    right = float(right) if isinstance(right, Fraction) else right
    if found == right:
        return None
    values = f"is {quoted(found)} in the {source}, and should be {quoted(right)}"
    return _difference(source, version, f"at version {version}, {'/'.join(path)} {values}")


def _difference(source: Source, version: int, message: str) -> Difference:
    return Difference(
        source=source, version=version, set=None, missing=[], extra=[], message=message
    )


def _bitmap(packed: NDArray[np.uint8]) -> BitMap:
    return to_bitmap(widened(packed, len(packed) + -len(packed) % 8).view(np.uint64))
