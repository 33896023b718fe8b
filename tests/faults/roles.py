"""Which broker holds each role just now. They are asked while all of them are up."""

import re
from contextlib import suppress

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from tests.faults.transcript import librdkafka


def await_replicas(run):
    """Until the cluster could lose another broker."""

    def in_sync():
        with suppress(KafkaException):
            partitions = [p for topic in _topics(run).values() for p in topic.partitions.values()]
            return all(len(each.isrs) == len(each.replicas) for each in partitions)

    run.wait_for(in_sync, "every replica to be in sync")


def _leader(run):
    events = _topics(run)[f"{run.deployment.prefix}.events"]
    return _broker(run, run.random.choice(events.partitions).leader)


def _group_coordinator(run):
    admin = _admin(run)
    (group,) = admin.describe_consumer_groups([run.deployment.prefix]).values()
    return _broker(run, group.result().coordinator.id)


def _transaction_coordinator(run):
    """Of about half of the owners."""
    return _broker(run, run.random.choice(_topics(run)["__transaction_state"].partitions).leader)


def _controller(run):
    """Brokers name a random one of themselves to clients, so the logs are read."""

    def last_epoch_led(broker):
        epochs = re.findall(r"Becoming the active controller at epoch (\d+)", _log_of(broker))
        return max(map(int, epochs), default=-1)

    controller = max(run.cluster.brokers, key=last_epoch_led)
    assert last_epoch_led(controller) >= 0
    return controller


def _log_of(broker):
    return broker.log_file.read_text(errors="replace")


def _admin(run):
    return AdminClient(librdkafka(run.deployment.kafka))


def _topics(run):
    return _admin(run).list_topics(timeout=30).topics


def _broker(run, node_id):
    return next(each for each in run.cluster.brokers if each.node_id == node_id)


HOLDERS = {
    "leader": _leader,
    "group coordinator": _group_coordinator,
    "transaction coordinator": _transaction_coordinator,
    "controller": _controller,
}
