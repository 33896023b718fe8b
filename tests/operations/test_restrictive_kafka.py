"""Brokers with quotas, short transactions and rules about topics, as managed services have."""

from contextlib import closing
from pathlib import Path

import orjson
import pytest

from scripts.servers import Kafka, Worker, kafka_classpath
from scripts.servers.process import program, run
from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka import guards, topics
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.kafka.publisher import Publisher
from stream_app.contract import chunks
from stream_app.errors import Unavailable
from stream_app.service.ports import Message
from stream_app.service.write.batch import Batch
from tests.operations.operating import Stranger, complaints, connected, creation, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    kafka = Kafka(tmp_path_factory.mktemp("strict"))
    classes, policy = kafka.folder / "classes", Path(__file__).with_name("ManagedPolicy.java")
    run(program("javac"), "-cp", kafka_classpath(), "-d", classes, policy)
    kafka.classpath.append(str(classes))
    kafka.overrides = {
        "create.topic.policy.class.name": "ManagedPolicy",
        "transaction.max.timeout.ms": 5000,
    }
    kafka.start()
    yield {"ROUGHSTREAM_KAFKA": kafka.address}
    kafka.kill()


def limit_rate(environment, bytes_per_second, side="producer"):
    """For the deployment's workers and clients together, which share a client id."""
    tool = program("java"), "-cp", kafka_classpath(), "kafka.admin.ConfigCommand"
    where = "--bootstrap-server", environment["ROUGHSTREAM_KAFKA"]
    who = "--client", environment["ROUGHSTREAM_PREFIX"]
    run(*tool, *where, *who, "--alter", "--add-config", f"{side}_byte_rate={bytes_per_second}")


def named_objects(count):
    return {"objects": [f"{n:0100}" for n in range(count)], "decision": [1, 2] * (count // 2)}


def opened(environment, **settings):
    return closing(Connection(Deployment.from_environment(environment, **settings)))


def test_a_send_and_a_publish_outlast_the_timeout_while_kafka_takes_them(unused, space):
    limit_rate(unused, 100_000)
    hasty = unused | {"ROUGHSTREAM_TIMEOUT": "5"}
    with Worker(hasty) as worker, connected(hasty) as client:
        client.create(space, **named_objects(20_000), beta=0.1, encoding="roaring")
        assert client.snapshot(space).version == 1
        assert "fenced" not in worker.log_file.read_text()


def test_a_fetch_that_a_quota_empties_is_asked_for_again(unused):
    limit_rate(unused, 300_000, "consumer")
    with opened(unused) as connection:
        log = KafkaLog(connection)
        mark, event = Mark(log.partitions), Message(b"s", bytes(800_000), {})
        with closing(Publisher(log, 0)) as publisher:
            publisher.publish(Batch(mark.uploads, events=[event]), mark)
        eventually(lambda: log.committed(0))
        assert [len(log.events(0, 0).records) for _ in range(5)] == [1] * 5


def test_an_outcome_too_long_for_a_transaction_is_rejected_and_its_neighbours_are_not(
    unused, strict, space
):
    settings = unused | strict
    limit_rate(settings, 200_000)
    with connected(settings) as client:
        stranger = Stranger(client, space, **{"message.max.bytes": 1_040_000})
        stranger.send(creation(space))
        large = {"type": "add_objects", "space": space, **named_objects(100_000)}
        for value, headers in chunks.cut(orjson.dumps(large)):
            stranger.send(value, headers=dict(headers))
        stranger.send(creation(space))
        stranger.flush()
        with Worker(settings) as worker:
            before, rejected, after = stranger.outcomes(3)
            assert "fenced" not in worker.log_file.read_text()
    assert (before["type"], after["code"], after["version"]) == ("changed", "space_exists", 1)
    assert rejected["code"] == "limit_exceeded"
    assert "in 5 s, the longest transaction" in rejected["message"]


@pytest.mark.parametrize("service", ["confluent", "serverless"])
def test_topics_are_made_within_a_services_rules(unused, strict, service):
    settings = unused | strict | {"ROUGHSTREAM_PREFIX": service}
    with connected(settings) as client:
        assert client.spaces() == []
    assert [each[:13] for each in complaints(settings)] == ["workers: none"]


def test_a_service_that_will_not_keep_history_is_refused(unused, strict):
    refusal = pytest.raises(Unavailable, match=r"retention\.ms may not be -1")
    with connected(unused | strict | {"ROUGHSTREAM_PREFIX": "forgetful"}) as client, refusal:
        client.spaces()


def test_a_setting_that_redpanda_never_reports_is_not_missed(unused):
    """Kafka cannot be made to leave it out, so it is taken from a real answer."""
    with opened(unused) as connection:
        log = KafkaLog(connection)
        assert log.partitions
        found = connection.ask(lambda client: topics.settings_of(client, [log.topics.events]))
    settings = found[log.topics.events]
    del settings["unclean.leader.election.enable"], settings["min.insync.replicas"]
    assert guards.unsafe(settings, topics.KEEP_FOR_EVER) == {}


def test_no_topics_before_a_new_cluster_has_its_brokers(unused, tmp_path):
    """Only the first has joined, and only it is listed."""
    kafka = Kafka(tmp_path)
    kafka.overrides = {"offsets.topic.replication.factor": 3}
    with kafka, opened(unused, kafka=kafka.address, timeout=3) as connection:
        log = KafkaLog(connection)
        with pytest.raises(Unavailable):
            _ = log.partitions
        assert "no such topic" in next(guards.faults(log))
