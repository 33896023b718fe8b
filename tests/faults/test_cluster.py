"""One deployment under load meets each fault in turn, and the checker follows each."""

from contextlib import ExitStack

import pytest

from scripts.servers import Cluster, Worker
from stream_app import Client
from stream_app.backends.deployment import Deployment
from stream_app.errors import Unavailable
from tests.faults.checker import Broken
from tests.faults.faults import BATCH, FAULTS, frozen, trap
from tests.faults.run import IMPATIENT, PATIENCE, Run
from tests.sampling import quick_only

# What users of Faust and aiokafka have reported, and the fault that brings each about.
REPORTED = {
    "faust 517, duplicates after a kill": "kill at committed",
    "faust 177, output outside the transaction": "kill at events sent",
    "faust 323, a fenced producer crashes the worker": "fence an owner",
    "faust 606, a commit past a gap": "delivery: never",
    "faust 604 and 175, an agent's exception skips or stops": "delivered: raise",
    "faust 221, delivery out of order": "delivery: late",
    "aiokafka 1017, out of sequence after an outage": "produce: out of sequence",
    "aiokafka 1004, a coordinator's error kills the producer": "commit: error 13",
    "aiokafka 1098, the sender dies of a KeyError": "commit: crashes",
}
KILLS = [f"kill at {step}" for step in BATCH[2:] if f"kill at {step}" not in REPORTED.values()]
PAUSES = ["pause at marks sent", "pause at committed"]
KAFKA = ["compact the marks", "commit: late", "commit: answer lost", "produce: refused"]
KAFKA += ["produce: answer lost", "delivery: twice", "old command: hidden", "abandon a transaction"]
KAFKA += ["fail to join", "kill Kafka and fail Faust", "kill publish", "publish twice"]
REDIS = ["flush Redis", "restore an old snapshot", "lose a key", "fill Redis", "stop Redis"]
REDIS += ["plant another cluster's state"]
COMPACTIONS = [name for name in FAULTS if "compact" in name and name not in KAFKA]
QUICK = ["flush Redis", "restore an old snapshot", "kill at marks sent", "kill at part sent"]
QUICK += ["pause at committed", "commit: answer lost", "delivery: twice", "abandon a transaction"]


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        yield cluster


def survive(run, fault):
    FAULTS[fault](run)
    run.await_service()
    run.verify()


class TestUnderLoad:
    @pytest.fixture(scope="class")
    @staticmethod
    def run(cluster):
        with Run(cluster, seed=1) as run:
            run.wait_for(lambda: len(run.transcript.versions) > 5, "spaces")
            yield run

    @pytest.mark.parametrize("fault", REPORTED.values(), ids=REPORTED)
    def test_what_others_have_hit(self, run, fault):
        survive(run, fault)

    def test_faust_672_and_402_the_real_command_starts_and_leaves_without_a_hang(self, run):
        worker = run.add_worker(lambda settings: Worker(settings | {"ROUGHSTREAM_TIMEOUT": "20"}))
        run.verify()
        run.workers.remove(worker)
        worker.stop()
        assert "worker stopped" in worker.log_file.read_text()
        run.verify()

    @pytest.mark.parametrize("fault", quick_only(QUICK, REDIS + KILLS + PAUSES + KAFKA))
    def test_the_promise_holds(self, run, fault):
        survive(run, fault)

    def test_a_new_consumer_sees_the_same(self, run):
        with run.load.held(PATIENCE):
            run.verify(afresh=True)
            assert run.checker.counts["changed"] == run.transcript.versions.total()

    @pytest.mark.parametrize("fault", quick_only(["compact"], COMPACTIONS))
    def test_it_holds_through_a_compaction_and_for_a_late_consumer(self, run, fault):
        survive(run, fault)
        run.verify(afresh=True)

    def test_the_checker_finds_a_wrong_bit_and_a_stale_read(self, run):
        with run.load.held(PATIENCE):
            run.verify()
            key = min(run.redis.keys(f"{{{run.deployment.prefix}:*:sets:*"))
            bit = run.redis.setbit(key, 1000, 1)
            with pytest.raises(Broken, match="Redis is wrong"):
                run.checker.check_cache(run.redis, run.deployment.prefix)
            run.redis.setbit(key, 1000, bit)
        space = max(run.transcript.versions, key=run.transcript.versions.get)
        with pytest.raises(Broken, match="after 2 was published"):
            run.checker.check_reads([(space, 2, 1, None)])
        with pytest.raises(Broken, match="wrongly"):
            run.checker.check_reads([(space, 1, 1, 0)])


def test_the_checker_fails_without_the_transaction(cluster):
    with Run(cluster, seed=2, settings=IMPATIENT | {"WITHOUT_TRANSACTIONS": "1"}) as run:
        trap(run, "events sent", "kill")
        run.await_outcomes()
        with pytest.raises(Broken, match=r"two outcomes|is torn"):
            run.verify()


def test_a_client_that_loses_kafka_says_that_its_command_is_in_the_log(cluster):
    deployment = Deployment.from_environment(cluster.environment, prefix="unattended", timeout=8)
    with Client(deployment) as client, ExitStack() as stack:
        client.spaces()

        def commands():
            # The second window is asked for once Kafka has acknowledged the first.
            yield from [b"{}"] * 1000
            stack.enter_context(frozen(cluster.kafka))

        with pytest.raises(Unavailable, match=r"cannot use Kafka.*in the log and will be answered"):
            list(client.send_all(commands()))
