"""The real command, read back with librdkafka."""

import sys
from pathlib import Path
from random import Random

import pytest
from aiokafka.partitioner import murmur2
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from stream_app.core.kernels.murmur import partitions_of
from tests.connectors.deciding import Publishing, Truth, folded, messages_on, records_on
from tests.faults.transcript import librdkafka
from tests.operations.operating import eventually, metric, roughstream
from tests.service.ageing.living import live, script_for, ward

DYING = sys.executable, str(Path(__file__).with_name("dying_publish.py"))


@pytest.fixture
def environment(cluster_environment):
    return cluster_environment


@pytest.fixture
def admin(client):
    return AdminClient(librdkafka(client.deployment.kafka))


@pytest.fixture
def publishing(environment, space):
    """To a topic with the space's name."""
    return lambda *flags, **how: Publishing(environment, space, "--topic", space, *flags, **how)


def written(client, space, process, version):
    eventually(lambda: metric(process, "roughstream_published_version") == version)
    return records_on(client.deployment.kafka, space)


def by_object(keyed):
    return sorted(keyed, key=lambda pair: pair[0])


def test_keys_go_where_java_would_put_them():
    keys = [Random(length).randbytes(length) for length in range(1, 40)]
    assert partitions_of(keys, 12).tolist() == [(murmur2(k) & 0x7FFFFFFF) % 12 for k in keys]


def test_it_writes_every_object_and_then_each_change_once_through_a_kill(client, space, publishing):
    script, address = script_for(space, 1), client.deployment.kafka
    live(client, script, 10)
    stream = client.decisions(space)
    with publishing(program=DYING) as first:
        assert len(written(client, space, first, 10)) == client.summary(space)["objects"]
        live(client, script, 15)
        eventually(lambda: not first.running)
    assert len(messages_on(address, space, "read_uncommitted")) > len(records_on(address, space))
    with publishing() as second:
        live(client, script, 15)
        records = written(client, space, second, 40)
        assert metric(second, "roughstream_published_records_total") > 0
    same = [(each["object"], None if "removed" in each else each) for each in stream.drain()]
    assert by_object(records) == by_object(same)
    assert folded(records, truth := Truth(script)) == truth.at()
    for message in messages_on(address, space):
        assert message.partition() == (murmur2(message.key()) & 0x7FFFFFFF) % 8


@pytest.mark.slow
def test_records_that_fill_many_batches_all_arrive(client, space, publishing):
    ids = [f"{number:0400}" for number in range(40_000)]
    client.create(space, [None] * len(ids), 0, ids, encoding="roaring")
    with publishing() as process:
        assert sorted(folded(written(client, space, process, 1))) == ids


def test_a_second_copy_takes_over_and_a_deleted_space_leaves_tombstones(client, space, publishing):
    with publishing() as first, publishing() as second:
        ward(client, space)
        eventually(lambda: not first.running)
        assert f"Another publish has taken over {space}" in first.log_file.read_text()
        assert len(folded(written(client, space, second, 2))) == 8
        client.delete(space)
        assert folded(written(client, space, second, 3)) == {}
        ward_again = client.create(space, ["x"], 0, ["p1"])
        assert folded(written(client, space, second, ward_again.version)) == {"p1": (None, ())}


@pytest.mark.slow
def test_it_writes_only_what_differs_after_a_deletion_or_for_another_model(
    client, space, publishing
):
    script = script_for(space, 2)
    live(client, script, 12)
    for model in ("optimistic", "pessimistic", "optimistic"):
        with publishing("--model", model) as process:
            assert folded(written(client, space, process, 12)) == Truth(script, model).at()
    client.delete(space)
    with publishing() as process:
        assert folded(written(client, space, process, 13)) == {}


@pytest.mark.slow
@pytest.mark.parametrize("changed", ["ann", "cy"], ids=["used partition", "empty partition"])
def test_a_topic_that_is_made_again_is_filled_again(client, space, publishing, admin, changed):
    assert len(set(partitions_of([b"ann", b"bo", b"cy"], 8))) == 3
    client.create(space, ["x", "y"], 0, ["ann", "bo"])
    with publishing() as process:
        written(client, space, process, 1)
        admin.delete_topics([space])[space].result()
        eventually(lambda: space not in admin.list_topics(timeout=60).topics)
        topic = NewTopic(space, 8, config={"cleanup.policy": "compact"})
        admin.create_topics([topic])[space].result()
        client.upsert(space, [{"object": changed, "remove": changed == "ann"}])
        told = folded(written(client, space, process, 2))
        assert sorted(told) == client.snapshot(space).objects


@pytest.mark.slow
def test_it_outlives_its_model_but_not_a_change_of_partitions(client, space, publishing, admin):
    ward(client, space)
    client.put_model(space, "own", kind="pessimistic")
    with publishing("--model", "own") as process:
        assert folded(written(client, space, process, 3))["p1"] == ("ill", ("ill",))
    client.remove_model(space, "own")
    with publishing("--model", "own") as process:
        assert set(folded(written(client, space, process, 4)).values()) == {(None, ())}
        admin.create_partitions([NewPartitions(space, 9)])[space].result()
        eventually(lambda: not process.running)
        assert "had 8 partitions and now has 9" in process.log_file.read_text()


@pytest.mark.slow
def test_a_wrong_topic_is_refused_and_left_as_it_is(client, space, publishing, environment, admin):
    def refusal(name, topic, *flags):
        result = roughstream(environment, "publish", name, "--topic", topic, *flags)
        assert result.returncode == 2
        return result.stderr

    plain, used = f"{space}-plain", f"{space}-used"
    topics = [NewTopic(plain), NewTopic(used, config={"cleanup.policy": "compact"})]
    for creation in admin.create_topics(topics).values():
        creation.result()
    (producer := Producer(librdkafka(client.deployment.kafka))).produce(used, b"{}", b"p0")
    producer.flush()
    ward(client, space)
    assert "cleanup.policy=delete" in refusal(space, plain)
    assert "a record that publish did not write" in refusal(space, used)
    assert "own topics" in refusal(space, "roughstream.marks")
    assert "cannot name a topic" in refusal(space, "my decisions")
    assert len(messages_on(client.deployment.kafka, used)) == 1
    with publishing() as running:
        assert f"holds the decisions of '{space}'" in refusal("other", space)
        assert "no model 'learnt'" in refusal(space, space, "--model", "learnt")
        client.remove_objects(space, ["p0"])
        assert len(folded(written(client, space, running, 3))) == 7
