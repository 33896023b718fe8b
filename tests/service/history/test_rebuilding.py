"""A fault of ours in a rebuild is not taken for damage, and a reader waits for one cheaply."""

import threading
import time

import numpy as np
import pytest
import redis

from scripts.servers import Redis, Worker
from stream_app import Rebuilding, Refusal
from stream_app.core import steps
from stream_app.service.cache.tracking import TrackedSpace
from tests.operations.operating import connected, eventually
from tests.service.driving import Tampering, send_students

only_embedded = pytest.mark.parametrize("environment", ["embedded"], indirect=True)


def break_removals(monkeypatch, error):
    def fail(step):
        raise error

    monkeypatch.setattr(steps.RemoveStructure, "apply", fail)


@only_embedded
@pytest.mark.parametrize("error", [AttributeError, KeyError, ValueError, MemoryError])
def test_a_fault_sets_one_space_aside_until_it_is_gone(client, space, monkeypatch, error, tmp_path):
    send_students(client, space)
    client.remove(space, "a1")
    client.create("other", [1, 2], beta=0)
    with monkeypatch.context() as faulty:
        break_removals(faulty, error)
        Tampering(client, space).lose_cache()
        assert client.add("other", "a", [1, 2]).version == 2
        with pytest.raises(Refusal, match=f"{error.__name__}.*The log is whole") as refusal:
            client.remove(space, "a2")
        assert refusal.value.code == "internal_error"
        with pytest.raises(Rebuilding, match="on version 6"):
            client.summary(space)
        with pytest.raises(error):
            client.snapshot(space, at=6)
    assert client.summary(space)["version"] == 6
    assert client.remove(space, "a2").version == 7
    assert client.audit(space, every_version=True)["passed"]


@only_embedded
def test_a_command_that_cannot_be_stored_is_rejected_before_it_is_published(
    client, space, monkeypatch
):
    send_students(client, space)
    updates = TrackedSpace.updates

    def fail_with_one_structure(tracked):
        assert "unlucky" not in tracked.space.state.structures
        return updates(tracked)

    monkeypatch.setattr(TrackedSpace, "updates", fail_with_one_structure)
    with pytest.raises(Refusal, match="AssertionError"):
        client.add(space, "unlucky", [1] * 8)
    assert client.add(space, "lucky", [1] * 8).version == 6


@pytest.fixture
def own_deployment(servers, space, tmp_path):
    with Redis(tmp_path / "redis") as cache:
        own = {"ROUGHSTREAM_PREFIX": space, "ROUGHSTREAM_PARTITIONS": "1"}
        environment = servers.environment | own | {"ROUGHSTREAM_REDIS": cache.url}
        with Worker(environment) as worker, redis.from_url(cache.url) as server:
            yield environment, worker, server


@pytest.mark.slow
def test_a_save_past_the_query_buffer_goes_in_pieces_that_no_reader_sees(own_deployment):
    environment, worker, server = own_deployment
    server.config_set("client-query-buffer-limit", "64mb")
    decision, seen, done = np.arange(1_000_000) % 50, [], threading.Event()
    with connected(environment) as client:

        def read():
            while not done.is_set():
                seen.append(len(client.snapshot("small").lower(1)))

        client.create("small", [1, 2], beta=0)
        client.add("small", "a", [1, 2])
        (reader := threading.Thread(target=read)).start()
        try:
            client.create("large", decision, beta=0.1, models=["consensus:0.8"])
            client.add("large", "a", decision)
            assert client.summary("large")["version"] == 2
        finally:
            done.set()
            reader.join()
        pages = server.keys(f"{{{client.deployment.prefix}:0}}:large:tally:*")
        assert sum(map(server.strlen, pages)) > 100e6
        assert (set(seen), client.audit("small")["rebuilds"]) == ({1}, [])
    assert "will try again" not in worker.log_file.read_text()


@pytest.mark.slow
def test_a_dropped_connection_is_logged_with_its_likely_cause(own_deployment):
    environment, worker, server = own_deployment
    server.config_set("client-query-buffer-limit", "1mb")
    with connected(environment) as client:
        client.create("s", np.arange(3_000_000) % 2, beta=0.1)
        eventually(lambda: "client-query-buffer-limit" in worker.log_file.read_text())
        server.config_set("client-query-buffer-limit", "1gb")
        assert client.summary("s")["objects"] == 3_000_000


def test_a_waiting_reader_fetches_the_end_of_the_events_once(own_deployment, monkeypatch):
    environment, worker, server = own_deployment
    with connected(environment | {"ROUGHSTREAM_TIMEOUT": "3"}) as client:
        send_students(client, "s")
        client.add("s", "last", [1] * 8)
        client.summary("s")
        worker.stop()
        tag, log, offsets = f"{{{client.deployment.prefix}:0}}", client._backend.log, []
        server.hset(tag, "stamp", server.hget(tag, "stamp").rpartition(b":")[0] + b":0")
        events, started = log.events, time.monotonic()
        monkeypatch.setattr(log, "events", lambda *a, **k: offsets.append(a[1]) or events(*a, **k))
        with pytest.raises(Rebuilding):
            client.summary("s")
        assert time.monotonic() - started > 3
        assert offsets == [log.committed(0) - 4]
