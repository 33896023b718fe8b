"""Checkpoints and the index change what a read costs, and never what it gives."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from stream_app import DamagedLog
from stream_app.backends.sqlite.database import FILE_NAME
from stream_app.core.content import Content
from stream_app.service.history.trail import Trail
from tests.folding import FoldedSets
from tests.operations.operating import eventually
from tests.service.ageing.living import embedded_only, live, right_sets, script_for, sets_at, ward
from tests.service.driving import Tampering


def checkpoints(client, space):
    return Trail(client._backend.log, space).checkpoints()


def live_past_checkpoints(client, space, count):
    script = script_for(space, 1)
    while len(checkpoints(client, space)) < count:
        assert len(script.valid) < 400 * count
        live(client, script, 40)
        # A worker is quicker to save a space once its partition is at rest.
        time.sleep(0.7 * bool(client.deployment.kafka))
    live(client, script, 5)
    return script, len(script.valid)


def test_every_read_and_a_rebuild_agree_with_the_oracle(client, space):
    script, last = live_past_checkpoints(client, space, 3)
    latest = right_sets(script, last)
    near = {each.version + step for each in checkpoints(client, space) for step in (-1, 0, 1)}
    for version in {1, *near, last}:
        assert sets_at(client, space, version) == right_sets(script, version)
        folded = FoldedSets()
        for changes in (client.diff(space, 1, version), client.diff(space, version, last)):
            folded.apply_event(changes)
        assert folded.equals(latest)
        later = [*range(version + 1, last + 1)]
        assert [each.version for each in client.follow(space, version).drain()] == later
        published = client.events(space, version).drain()
        assert [each["version"] for each in published if each["type"] == "changed"] == later
    Tampering(client, space).lose_cache()
    assert sets_at(client, space) == right_sets(script, last)
    again = client.send_all(script.valid)
    assert [(each["type"], each["version"]) for each in again] == [
        ("duplicate", v) for v in range(1, last + 1)
    ]
    audit = client.audit(space)
    assert (audit["difference"], audit["oldest"], audit["checkpoints"] >= 3) == (None, 1, True)


def test_a_space_is_read_without_its_neighbours_or_its_early_history(client, space, monkeypatch):
    log = client._backend.log
    names = (f"{space}-{number}" for number in range(100))
    busy = next(name for name in names if log.home(name.encode()) == log.home(space.encode()))
    ward(client, busy)
    ward(client, space)
    for label in ("ill", "well"):
        client.label_objects(space, {"p0": label})
        relabel = {"type": "label_objects", "space": busy, "labels": {"p0": label}}
        client.send_all([relabel] * 1500)
    eventually(lambda: checkpoints(client, busy)[-1].version > 2950)
    client.label_objects(busy, {"p0": "ill"})
    offsets = []

    def counting(original):
        def read(partition, offset, *arguments, **options):
            page = original(partition, offset, *arguments, **options)
            offsets.append(page.next - offset)
            return page

        return read

    for name in ("events", "commands"):
        monkeypatch.setattr(log, name, counting(getattr(log, name)))
    reads = {
        "explain": lambda: client.explain(space, "p1"),
        "at": lambda: client.snapshot(space, 3),
        "diff": lambda: client.diff(space, 1, 4),
        "audit": lambda: client.audit(space),
        "events": lambda: list(client.events(space, 1).drain()),
        "follow": lambda: list(client.follow(space).drain()),
        "history": lambda: client.history(space, "p0"),
        "recent": lambda: client.snapshot(busy, 3003),
    }
    for name, read in reads.items():
        offsets.clear()
        read()
        assert 0 < sum(offsets) < 400, name


@embedded_only
def test_a_checkpoint_that_is_damaged_is_passed_over_and_fails_the_audit(client, space):
    script, latest = live_past_checkpoints(client, space, 1)
    last = checkpoints(client, space)[-1]
    with closing(sqlite3.connect(client.deployment.data / FILE_NAME)) as sql, sql:
        sql.execute("UPDATE checkpoints SET value = x'00' WHERE position = ?", last.address[1:])
    Tampering(client, space).lose_cache()
    assert sets_at(client, space) == right_sets(script, latest)
    assert sets_at(client, space, last.version) == right_sets(script, last.version)
    difference = client.audit(space)["difference"]
    assert (difference["source"], difference["version"]) == ("checkpoint", last.version)


def _other_values(content):
    column = content.columns["fever"]
    column.codes = column.codes[::-1]
    return content


FAULTS = {
    "labels": lambda content: replace(content, labels=content.labels[::-1]),
    "values in column 'fever'": _other_values,
    "object ids": lambda content: replace(content, names=content.names[::-1]),
    "beta": lambda content: replace(
        content, settings=content.settings.model_copy(update={"beta": 0})
    ),
    "order": lambda content: replace(content, structures={}),
}


@embedded_only
@pytest.mark.parametrize("fault", FAULTS)
def test_a_compaction_deletes_nothing_if_its_checkpoint_is_wrong(client, space, monkeypatch, fault):
    ward(client, space)
    right = Content.of
    monkeypatch.setattr(
        "stream_app.service.write.executing.tidied", lambda state: right(state).restored()
    )
    monkeypatch.setattr(Content, "of", lambda state: FAULTS[fault](right(state)))
    with pytest.raises(DamagedLog, match=f"Nothing was deleted.*{fault}"):
        client.compact(0)
    assert client.versions(space) == range(1, 3)
    assert client.audit(space, every_version=True)["passed"]
