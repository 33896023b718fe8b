"""No command stops a partition for good, and one that waits is named with its cause."""

import os
import time
from contextlib import suppress

import orjson
import psutil
import pytest
from confluent_kafka import Producer

from scripts.servers import Worker
from stream_app.backends.kafka import trial
from tests.operations.operating import (
    HURRIED,
    PATIENCE,
    Stranger,
    complaints,
    connected,
    creation,
    eventually,
    metric,
    roughstream,
)

# Every Python process of a worker runs this, so a child meets the command as its parent did.
MISCHIEF = """
import os, pathlib, time
from stream_app import Space

Step = type(Space([1], 0)._put("a", [1], None, False))
apply = Step.apply

def misbehave(step):
    source = step.description["source"]
    if "crash" in source:
        os.abort()
    if "hog" in source:
        hoard = [(bytearray(b"x") * (20 << 20), time.sleep(0.02)) for _ in range(100)]
    if gate := source.get("wait_for"):
        pathlib.Path(gate + ".begun").touch()
        while not os.path.exists(gate):
            time.sleep(0.01)
    return apply(step)

Step.apply = misbehave
"""
MEMORY_CAP = 900 << 20


@pytest.fixture
def worker(unused, tmp_path):
    """Restarts quickly, with a single partition."""
    (tmp_path / "sitecustomize.py").write_text(MISCHIEF)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    quick = {"ROUGHSTREAM_SESSION_TIMEOUT": "2", "ROUGHSTREAM_PARTITIONS": "1"}
    with Worker(unused | quick | {"PYTHONPATH": paths}, HURRIED) as worker:
        worker._wait = False
        yield worker


@pytest.fixture
def stranger(worker):
    with connected(worker.environment) as client:
        client.send(creation("s"))
        yield Stranger(client, "s")


def column(name, **source):
    command = {"type": "add_structure", "space": "s", "name": name, "columns": {"a": [1, 2]}}
    return orjson.dumps(command | {"id": name, "source": source})


def an_hour_ago():
    return int(1000 * (time.time() - 3600))


def kill_the_largest_past_the_cap(worker):
    """As the kernel does."""
    with suppress(psutil.Error):
        parent = psutil.Process(worker.pid)
        sizes = {each: each.memory_info().rss for each in (parent, *parent.children())}
        if sum(sizes.values()) > MEMORY_CAP:
            max(sizes, key=sizes.get).kill()


@pytest.mark.parametrize("mischief", ["crash", "hog"])
@pytest.mark.slow
def test_a_command_that_killed_two_owners_is_rejected_by_the_third(worker, stranger, mischief):
    for command in (column("before"), column("fatal", **{mischief: 1}), column("after")):
        stranger.send(command)
    stranger.flush()
    outcomes, deaths = [], []

    def supervise():
        kill_the_largest_past_the_cap(worker)
        if not worker.running:
            deaths.append(worker.pid)
            worker.start()
        outcomes.extend(entry.outcome() for entry in stranger._tail.poll())
        return len(outcomes) == 3

    eventually(supervise)
    found = [(each["cause"]["id"], each.get("code", each["type"])) for each in outcomes]
    assert found == [("before", "changed"), ("fatal", "crashed_worker"), ("after", "changed")]
    assert len(deaths) == 2


@pytest.mark.slow
def test_kills_from_outside_reject_nothing(worker, stranger, tmp_path):
    gate, begun = tmp_path / "gate", tmp_path / "gate.begun"
    stranger.send(column("slow", wait_for=str(gate)))
    stranger.flush()
    for _ in range(4):
        eventually(begun.exists)
        children = psutil.Process(worker.pid).children()
        worker.kill()
        begun.unlink()
        worker.start()
    assert len(children) == 1
    gate.touch()
    assert stranger.codes(1) == ["changed"]


def test_doctor_names_a_stuck_command_and_an_operator_rejects_it(worker, stranger, tmp_path):
    stranger.send(column("stuck", wait_for=str(tmp_path / "never")), timestamp=an_hour_ago())
    stranger.send(column("next"))
    stranger.flush()
    cause = "Its owner is working on the command at 0:1"
    eventually(lambda: cause in " ".join(complaints(worker.environment)))
    assert complaints(worker.environment)[0].startswith("Partition 0: the command at 0:1 for 's'")
    assert metric(worker, "roughstream_oldest_waiting_seconds", partition="0") > 3599

    for place, mistake in [("1", "such as 3:1207"), ("0:0", "no longer waits"), ("0:9", "no com")]:
        finished = roughstream(worker.environment, "reject", place)
        assert (finished.returncode, mistake in finished.stderr) == (2, True)
    assert roughstream(worker.environment, "reject", "0:1").returncode == 0
    assert stranger.codes(2) == ["cancelled", "changed"]
    eventually(lambda: complaints(worker.environment) == [])


@pytest.mark.slow
def test_a_command_in_chunks_is_rejected_once_with_no_worker_running(worker, stranger):
    worker.stop()
    whole = column("unwanted")
    for index, piece in enumerate([whole[:10], whole[10:]]):
        headers = {"rs-upload": "u", "rs-index": str(index), "rs-count": "2"}
        stranger.send(piece, headers=headers, timestamp=an_hour_ago())
    stranger.send(column("next"))
    stranger.flush()
    assert "No worker is running" in complaints(worker.environment)[-1]
    assert roughstream(worker.environment, "reject", "0:1").returncode == 0
    worker.start()
    assert stranger.codes(2) == ["cancelled", "changed"]


def test_doctor_names_an_open_transaction_but_not_an_old_timestamp(worker, stranger):
    stranger.send(column("old"), timestamp=an_hour_ago())
    stranger.flush()
    assert complaints(worker.environment) == []
    address, topic = worker.environment["ROUGHSTREAM_KAFKA"], stranger.log.topics.commands
    producer = Producer({"bootstrap.servers": address, "transactional.id": topic})
    producer.init_transactions(PATIENCE)
    producer.begin_transaction()
    producer.produce(topic, column("open"), b"s", 0, timestamp=an_hour_ago())
    producer.flush(PATIENCE)
    (complaint,) = complaints(worker.environment)
    assert complaint.startswith("Partition 0: the command at 0:2")
    assert "transaction is open" in complaint
    eventually(lambda: metric(worker, "roughstream_oldest_waiting_seconds", partition="0"))
    producer.abort_transaction(PATIENCE)
    eventually(lambda: complaints(worker.environment) == [])


@pytest.mark.parametrize(
    ("limit", "is_short"), [("max", False), ("2000", False), ("1000", True), (None, False)]
)
def test_a_child_is_ended_before_its_container_is(tmp_path, monkeypatch, limit, is_short):
    monkeypatch.setattr(trial, "_CGROUPS", tmp_path)
    monkeypatch.setattr(trial, "_OWN_CGROUP", tmp_path / "own")
    (tmp_path / "own").write_text("0::/pod\n")
    (tmp_path / "pod").mkdir()
    (tmp_path / "pod/memory.stat").write_text("anon 950\nfile 5000\n")
    if limit:
        (tmp_path / "pod/memory.max").write_text(f"{limit}\n")
    assert trial._is_short_of_memory() == is_short
