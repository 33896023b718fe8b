"""Three brokers, of which one is lost. `python -m tests.faults --losses` has the timings."""

from contextlib import closing

import pytest
from confluent_kafka.admin import AdminClient, ConfigResource

from scripts.servers import Cluster
from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka import guards
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.log import KafkaLog
from tests.faults.faults import BROKER_LOSSES
from tests.faults.run import Run
from tests.faults.transcript import librdkafka
from tests.operations.operating import complaints, eventually

# Under the 40 s after which aiokafka would give a frozen broker up by itself.
PATIENT = {"ROUGHSTREAM_TIMEOUT": "35", "ROUGHSTREAM_PARTITIONS": "4"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with Cluster(brokers=3) as cluster:
        yield cluster


def opened(cluster, **settings):
    return closing(Connection(Deployment.from_environment(cluster.environment, **settings)))


def test_no_call_fails_and_the_promise_holds(cluster):
    with Run(cluster, seed=1, settings=PATIENT) as run:
        run.await_service()
        with run.load.without_transactions():
            for loss in ("freeze the controller", "kill the transaction coordinator"):
                BROKER_LOSSES[loss](run)
        run.verify()
        assert not run.put_off
        assert not run.load.counts["sent again"]


def test_doctor_fails_on_one_replica_among_several_brokers(cluster):
    settings = cluster.environment | {"ROUGHSTREAM_PREFIX": "single"}
    with opened(cluster, prefix="single", replication=1, timeout=60) as connection:
        assert KafkaLog(connection).partitions
    eventually(lambda: " ".join(complaints(settings)).count("one replica among 3 brokers") == 5)


def test_a_broker_that_is_down_and_unlisted_still_gets_its_replicas(cluster):
    first, *_, last = cluster.brokers
    admin = AdminClient(librdkafka(first.address))
    last.stop()  # For good, so this test comes last.
    with opened(cluster, kafka=first.address, prefix="full", timeout=60) as connection:
        eventually(lambda: len(admin.list_topics(timeout=60).brokers) == 2)
        log = KafkaLog(connection)
        assert log.partitions
        events = admin.list_topics(timeout=60).topics["full.events"]
        assert {len(each.replicas) for each in events.partitions.values()} == {3}
        (found,) = admin.describe_configs([ConfigResource("topic", "full.events")]).values()
        assert found.result(60)["min.insync.replicas"].value == "2"
        assert list(guards.single_copies(log)) == []
