"""The promise, checked from the outside. Of the product it uses only NACA."""

import json
from base64 import b64decode
from collections import Counter, defaultdict
from urllib.parse import quote

import numpy as np
from pyroaring import BitMap

from stream_app import naca
from tests.faults.transcript import landing_place
from tests.naca.replay import entered


class Broken(AssertionError):
    """The promise does not hold."""


def require(holds, complaint):
    if not holds:
        raise Broken(complaint)


def fingerprint(sets):
    """Of object ids by model, class and side."""
    return hash(frozenset((name, frozenset(ids)) for name, ids in sets.items() if ids))


def positions_in(packed):
    return set(np.flatnonzero(np.unpackbits(np.frombuffer(packed, np.uint8))).tolist())


def occupied(sets):
    return {name: members for name, members in sets.items() if members}


class History:
    """One space: the fold of its events, beside NACA on the commands that they name."""

    def __init__(self, space):
        self.space, self.version, self.home = space, 0, None
        self.sets, self.present, self.fingerprints = defaultdict(set), set(), {}
        self._ids, self._positions, self._ledger, self._time = {}, {}, None, ""
        self.numbering, self.deletions = 0, []

    def advance(self, parts, command):
        self.version, self.home = self.version + 1, parts[0]["cause"]["partition"]
        here = f"{self.space} at version {self.version}"
        require(parts[0]["time"] >= self._time, f"{here}: time goes backwards")
        self._time = parts[0]["time"]
        self.numbering = parts[0].get("numbering", 0)
        for part in parts:
            self.fold(part, here)
        if command["type"] == "delete_space":
            require(not occupied(self.sets), f"{here}: the deletion leaves members")
            self._ledger, self.present, self.numbering = None, set(), 0
            self.deletions.append(self.version)
            return
        self._ledger = entered(self._ledger, command)
        self.fingerprints[self.version] = self._checked(here)

    def start_again(self, parts):
        """At a checkpoint event, which may renumber."""
        here = f"the checkpoint of {self.space} at version {self.version}"
        require(parts[0]["version"] == self.version, f"{here} names another version")
        if parts[0].get("numbering", 0) != self.numbering:
            self.numbering = parts[0]["numbering"]
            self._ledger.renumber()
        self.sets.clear()
        for part in parts:
            self.fold(part, here)
        require(self._checked(here) == self.fingerprints[self.version], f"{here} has other sets")

    def named_sets(self):
        return {name: [self._ids[at] for at in members] for name, members in self.sets.items()}

    def _checked(self, here):
        self.present = set(np.flatnonzero(self._ledger.objects.present).tolist())
        right = naca.approximate(self._ledger).sets
        right = {name: positions_in(bits.tobytes()) for name, bits in right.items()}
        require(occupied(self.sets) == occupied(right), f"{here}: the events differ from NACA")
        return fingerprint(self.named_sets())

    def fold(self, part, here):
        for listed in part.get("objects_added", ()):
            positions = listed["positions"]
            positions = sorted(self._members(positions)) if type(positions) is str else positions
            self._ids.update(zip(positions, listed["ids"], strict=True))
            self._positions.update(zip(listed["ids"], positions, strict=True))
        for change in part["changes"]:
            members = self.sets[change["model"], change["class"], change["set"]]
            added, removed = self._members(change["added"]), self._members(change["removed"])
            require(members.isdisjoint(added) and members >= removed, f"{here}: a change repeats")
            members ^= added | removed

    def _members(self, listed):
        if isinstance(listed, str):
            return set(BitMap.deserialize(b64decode(listed.rpartition(":")[2])))
        return {self._positions[id] for id in listed}


class Checker:
    """Each check is for a moment when all that was sent is answered, and goes on from the last."""

    def __init__(self, transcript, scripts):
        self._transcript, self._scripts = transcript, {each.space: each for each in scripts}
        self.histories = {space: History(space) for space in self._scripts}
        self.counts = Counter()
        self._checked = [0] * len(transcript.events)
        self._outcomes, self._latest = {}, {}

    def check_log(self, acknowledged, returned):
        """`acknowledged` has each value by its place. `returned` has the client's outcomes."""
        commands = dict(self._transcript.commands)
        whole, unfinished = _assembled(commands)
        for place, value in acknowledged.items():
            require(place in commands and commands[place].value == value, f"{place} was lost")
        for partition, events in enumerate(self._transcript.events):
            while self._checked[partition] < len(events):
                start = self._checked[partition]
                parts = events[start : start + events[start].get("parts", 1)]
                self._check_outcome(parts, whole, unfinished)
                self._checked[partition] += len(parts)
        unanswered = whole.keys() - self._outcomes.keys()
        require(not unanswered, f"the commands at {sorted(unanswered)[:5]} have no outcome")
        for space, script in self._scripts.items():
            missing = len(script.valid) - self.histories[space].version
            require(not missing, f"{space} lacks its last {missing} versions")
        for outcome in returned:
            published = self._outcomes.get(landing_place(outcome))
            require(published == _gist(outcome), f"the client was told {_gist(outcome)}")

    def check_cache(self, redis, prefix):
        keys = [key.decode() for key in redis.scan_iter(f"{{{prefix}:*:sets:*", 10_000)]
        for space, history in self.histories.items():
            stem = f"{{{prefix}:{history.home}}}:{quote(space, safe='')}:sets:"
            cached = {key: positions_in(redis.get(key)) for key in keys if key.startswith(stem)}
            stem += f"@{history.numbering}:" if history.numbering else ""
            right = {f"{stem}{m}:{side}:{c}": ids for (m, c, side), ids in history.sets.items()}
            right[f"{stem}present"] = history.present
            require(occupied(cached) == occupied(right), f"Redis is wrong about {space}")

    def check_reads(self, reads):
        for space, published, version, sets in reads:
            if not version and published <= max(self.histories[space].deletions, default=0):
                continue
            seen = f"a reader saw {space} at version {version}"
            require(version >= published, f"{seen}, after {published} was published")
            require(version <= self.histories[space].version, f"{seen}, which was never published")
            if sets is not None:
                require(sets == self.histories[space].fingerprints[version], f"{seen} wrongly")

    def check_late_consumer(self, transcript):
        """It passes over a space's changes until it has the whole sets."""
        late = {}
        for event in (each for events in transcript.events for each in list(events)):
            space, is_first = event["space"], event.get("part") == 1
            if is_first and (event["cause"]["type"] in ("create_space", "make_checkpoint")):
                late[space] = History(space)
            if space in late and "changes" in event:
                late[space].fold(event, "a late consumer")
        for space, history in self.histories.items():
            sets = late[space].named_sets() if space in late else {}
            right = fingerprint(history.named_sets())
            require(fingerprint(sets) == right, f"a late consumer has other sets of {space}")

    def _check_outcome(self, parts, whole, unfinished):
        event, place = parts[0], landing_place(parts[0])
        numbers = [(part.get("part", 1), _gist(part)) for part in parts]
        expected = [(number + 1, _gist(event)) for number in range(event.get("parts", 1))]
        require(numbers == expected, f"the outcome of {place} is torn")
        require(place not in self._outcomes, f"the command at {place} has two outcomes")
        self._outcomes[place] = _gist(event)
        self.counts[event["type"]] += 1
        self.counts["in several parts"] += len(parts) > 1
        self.counts["chunked"] += "chunks" in event["cause"]
        self.counts["forwarded"] += "origin" in event["cause"]
        if event.get("code") == "abandoned" and place in unfinished:
            return
        require(place in whole, f"{place} has an outcome, but is no committed command")
        key, payload = whole[place]
        require(self._latest.get((key, place[0]), -1) < place[1], f"{place} was overtaken")
        self._latest[key, place[0]] = place[1]
        if event["type"] == "rejected":
            bad = b"nowhere" in payload or payload.startswith(b"{not")
            bad = bad or self._is_for_a_deleted_space(event, json.loads(payload))
            require(bad, f"the valid command at {place} was rejected: {event['message']}")
            return
        command, version = json.loads(payload), event["version"]
        history, script = self.histories[event["space"]], self._scripts[event["space"]]
        if event["type"] == "checkpoint":
            history.start_again(parts)
            return
        meant = script.valid[version - 1 : version] == [command]
        require(meant, f"{place} is not the command for version {version} of {history.space}")
        if event["type"] == "changed":
            require(version == history.version + 1, f"{history.space} jumps to version {version}")
            history.advance(parts, command)
        else:
            require(version <= history.version, f"{place} duplicates what was never accepted")

    def _is_for_a_deleted_space(self, event, command):
        space = event["space"]
        last = max(self.histories[space].deletions, default=0)
        if command["type"] == "make_checkpoint":
            return event["code"] == "unknown_space" and last == self.histories[space].version
        return event["code"] == "space_deleted" and command in self._scripts[space].valid[:last]


def _gist(event):
    return event["type"], event["space"], event["version"], landing_place(event)


def _assembled(commands):
    """Keys and payloads by the place of their last message, and the places of other chunks."""
    whole, uploads = {}, defaultdict(list)
    for place, key, value, headers in commands.values():
        if "rs-upload" in headers:
            chunks = uploads[headers["rs-upload"]]
            chunks.append((int(headers["rs-index"]), value, place))
            if len(chunks) == int(headers["rs-count"]):
                del uploads[headers["rs-upload"]]
                whole[place] = key, b"".join(chunk[1] for chunk in sorted(chunks))
        elif not headers.keys() & {"rs-origin", "rs-order"}:
            whole[place] = key, value
    return whole, {chunk[2] for chunks in uploads.values() for chunk in chunks}
