"""Topics that have lost history, or could, are refused with the way to mend them."""

from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)

from scripts.servers import Worker
from scripts.servers.process import HOST, free_ports
from stream_app import BadInput
from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka import marks, topics
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.publisher import Publisher
from stream_app.service.ports import Message
from stream_app.service.write.batch import Batch
from tests.operations.operating import (
    HURRIED,
    complaints,
    connected,
    creation,
    eventually,
    roughstream,
)


def done(futures):
    return [future.result(60) for future in futures.values()]


@pytest.fixture(scope="module")
def admin(servers):
    return AdminClient({"bootstrap.servers": servers.kafka.address})


@pytest.fixture
def log(unused):
    """One command has been answered on partition 0."""
    with closing(Connection(Deployment.from_environment(unused))) as connection:
        log, message = KafkaLog(connection), Message(b"s", b"{}", {})
        mark = marks.Mark(log.partitions, next=1, events=1)
        with closing(Publisher(log, 0)) as publisher:
            publisher.publish(Batch(mark.uploads, events=[message], forwards=[(0, message)]), mark)
        eventually(lambda: log.mark(0) and log.committed(0))
        yield log


def configure(admin, topic, settings):
    change = {"incremental_operation": AlterConfigOpType.SET}
    entries = [ConfigEntry(*setting.split("="), **change) for setting in settings.split(",")]
    done(
        admin.incremental_alter_configs([ConfigResource("topic", topic, None, None, None, entries)])
    )


def complaint(environment, cause):
    """Brokers learn of a change a moment after it is made."""
    eventually(lambda: cause in " ".join(complaints(environment)))
    return next(each for each in complaints(environment) if cause in each)


def is_sound(environment):
    return [each[:13] for each in complaints(environment)] == ["workers: none"]


def test_each_unsafe_setting_is_named_with_a_cure_that_works(admin, unused, log):
    for topic, setting in [
        (log.topics.commands, "retention.ms=604800000"),
        (log.topics.events, "retention.bytes=1000000000"),
        (log.topics.events, "cleanup.policy=compact"),
        (log.topics.marks, "cleanup.policy=delete"),
        (log.topics.commands, "unclean.leader.election.enable=true"),
        (log.topics.events, "max.message.bytes=100000"),
    ]:
        configure(admin, topic, setting)
        *_, named, _, cure = complaint(unused, setting).split()
        configure(admin, named, cure)
        eventually(lambda: is_sound(unused))


def test_a_worker_refuses_a_topic_with_the_brokers_defaults(admin, unused):
    done(admin.create_topics([NewTopic(f"{unused['ROUGHSTREAM_PREFIX']}.commands", 1)]))
    finished = roughstream(unused, "worker")
    assert finished.returncode == 2
    assert "--add-config retention.ms=-1" in finished.stderr
    assert "Traceback" not in finished.stderr


def test_more_partitions_stop_the_worker_and_every_space_can_be_exported(admin, unused, tmp_path):
    commands, *others = topics.Topics.of(Deployment.from_environment(unused))
    with Worker(unused, HURRIED) as worker, connected(unused) as client:
        list(client.send_all(map(creation, "abcdef")))
        done(admin.create_partitions([NewPartitions(commands, 3)]))
        assert "commands has 3" in complaint(unused, "as many partitions")
        done(admin.create_partitions([NewPartitions(topic, 3) for topic in others]))
        assert "export-log" in complaint(unused, "had 2 partitions and now have 3")
        eventually(lambda: not worker.running)
        assert "partitions" in worker.log_file.read_text().splitlines()[-1]
    with connected(unused) as client:
        assert [client.export_log(space, tmp_path / space) for space in "abcdef"] == [1] * 6


@pytest.mark.parametrize("name", ["commands", "events"])
def test_a_deleted_start(admin, unused, log, name):
    topic = getattr(log.topics, name)
    done(admin.delete_records([TopicPartition(topic, 0, 1)]))
    assert "export-log" in complaint(unused, f"offsets of {topic} have been deleted")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("commands", "lost commands"), ("events", "lost events"), ("marks", "which commands")],
)
def test_a_topic_that_was_deleted_and_made_again(admin, unused, log, name, cause):
    done(admin.delete_topics([getattr(log.topics, name)]))
    complaint(unused, "no such topic")
    assert KafkaLog(log.connection).partitions == 2
    assert complaint(unused, cause).startswith("Partition 0")


def test_one_broker_gives_one_replica(admin, log):
    (found,) = done(admin.describe_configs([ConfigResource("topic", log.topics.events)]))
    assert found["min.insync.replicas"].value == "1"
    assert set(log.connection.ask(lambda c: topics.learn(c, log.topics)).values()) == {(2, 1)}


@pytest.mark.slow
def test_no_topics_while_only_one_of_three_listed_brokers_is_up(admin, unused):
    absent = [f"{HOST}:{port}" for port in free_ports(2)]
    listed = {"ROUGHSTREAM_KAFKA": ",".join([unused["ROUGHSTREAM_KAFKA"], *absent])}
    finished = roughstream(unused | listed | {"ROUGHSTREAM_TIMEOUT": "8"}, "worker")
    assert "the topics need 3 replicas, but Kafka has 1 broker" in finished.stderr
    assert "no such topic" in complaint(unused, unused["ROUGHSTREAM_PREFIX"])


def test_more_replicas_than_brokers(unused):
    refusal = pytest.raises(BadInput, match=r"ROUGHSTREAM_REPLICATION is 3.* 1 broker")
    with connected(unused | {"ROUGHSTREAM_REPLICATION": "3"}) as client, refusal:
        client.spaces()
