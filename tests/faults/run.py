"""A deployment under load, with the means to break it, to wait for it and to check it."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from random import Random
from uuid import uuid4

from aiokafka.partitioner import murmur2
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from redis import Redis

from stream_app import Client
from stream_app.backends.deployment import Deployment
from stream_app.errors import NotFound, Unavailable
from tests.faults.checker import Broken, Checker, require
from tests.faults.forked import ForkedWorker
from tests.faults.load import Load
from tests.faults.publishing import Publication
from tests.faults.transcript import Transcript, librdkafka

# Shorter than the defaults, so that many faults fit in a run.
IMPATIENT = {
    "ROUGHSTREAM_SESSION_TIMEOUT": "2",
    "ROUGHSTREAM_TIMEOUT": "4",
    "ROUGHSTREAM_PARTITIONS": "4",
}
PATIENCE = 150


class Run:
    def __init__(self, cluster, seed, settings=IMPATIENT, workers=2, kind=ForkedWorker):
        self.cluster, self.seed, self.random = cluster, seed, Random(seed)
        self._environment = cluster.environment | settings
        self._environment["ROUGHSTREAM_PREFIX"] = f"faults-{uuid4().hex[:8]}"
        self.deployment = Deployment.from_environment(self._environment)
        self.workers, self._count, self._kind = [], workers, kind
        self.put_off, self.is_compacted = [], False

    def __enter__(self):
        with ExitStack() as stack:
            self._stack, deployment = stack, self.deployment
            self.traps = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.redis = stack.enter_context(Redis.from_url(deployment.redis))
            self.client = stack.enter_context(Client(deployment))
            self._prober = Producer(librdkafka(deployment.kafka))
            for _ in range(self._count):
                self.add_worker(self._kind)
            for worker in self.workers:
                worker.wait_until_ready()
            self.transcript = self._transcribe()
            self.load = stack.enter_context(closing(Load(deployment, self.transcript, self.seed)))
            self.checker = Checker(self.transcript, self.load.scripts)
            self.publication = Publication(self._environment, deployment, self.load.scripts)
            stack.callback(self.publication.close)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def add_worker(self, kind=ForkedWorker):
        self.workers.append(worker := kind(self._environment | {"TRAPS": str(self.traps)}))
        self._stack.callback(worker.kill)
        worker.start()
        return worker

    def wait_for(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            for failure in self.load.failures:
                raise failure
            if time.monotonic() > deadline:
                logs = "\n\n".join(each.log_file.read_text()[-3000:] for each in self.workers)
                raise Broken(f"waited {PATIENCE} s for {what}. The workers said:\n{logs}")
            time.sleep(0.02)
        return result

    def spring(self, step, action, provoke=lambda: None):
        """Set a trap, and return the worker that it caught."""
        (self.traps / f"{step}.{action}").touch()
        provoke()
        sprung = self.wait_for(lambda: next(self.traps.glob("sprung-*"), None), f"a trap at {step}")
        sprung.unlink()
        return next(each for each in self.workers if sprung.name == f"sprung-{each.pid}")

    def await_outcomes(self, transcript=None):
        """Until every partition has answered a command that is sent now."""
        transcript = transcript or self.transcript
        probes = [{"value": b"{not", "partition": n} for n in range(self.deployment.partitions)]
        places = self.load.produce(self._prober, probes).keys()

        def answered():
            return all(at in transcript.answered and at in transcript.commands for at in places)

        self.wait_for(answered, "an outcome in every partition")

    def await_service(self):
        self.await_outcomes()
        self.wait_for(lambda: _answers(self.client.spaces), "the cache")

    def await_clients(self):
        """Until a client that was connected, and a new one, have each used every partition.

        Only the product is timed, as librdkafka takes longer to give a frozen broker up.
        """
        names, count = map("nowhere {}".format, range(200)), self.deployment.partitions
        spaces = {(murmur2(name.encode()) & 0x7FFFFFFF) % count: name for name in names}
        probes = [{"type": "probe", "space": name} for name in spaces.values()]

        def use(client):
            def round_trip():
                return list(client.send_all(probes)), client.spaces()

            self.wait_for(lambda: _answers(round_trip) or self.put_off.append(1), "a client")

        with Client(self.deployment) as newcomer, ThreadPoolExecutor() as pool:
            list(pool.map(use, (self.client, newcomer)))

    def verify(self, afresh=False):
        """`afresh` reads the topics again from their start, in case they have changed."""
        load = self.load
        with load.held(PATIENCE):
            is_new = afresh and not self.is_compacted
            transcript = self._transcribe() if is_new else self.transcript
            self.checker = Checker(transcript, load.scripts) if is_new else self.checker
            # The first round forwards commands to their homes, and the second follows them there.
            self.await_outcomes(transcript)
            self.await_outcomes(transcript)
            self.checker.check_log(load.acknowledged, load.returned)
            self.checker.check_reads(load.reads)
            if afresh and self.is_compacted:
                self.await_outcomes(late := self._transcribe())
                self.checker.check_late_consumer(late)
            self.wait_for(lambda: _answers(self.read_everything), "the cache")
            self.checker.check_cache(self.redis, self.deployment.prefix)
            self.wait_for(self.publication.is_up_to_date, "the topic of decisions")
        for failure in load.failures:
            raise failure
        for worker in self.workers:
            require(worker.running, f"a worker gave up:\n{worker.log_file.read_text()[-3000:]}")
        self.wait_for(lambda: self._members() == len(self.workers), "one group member per worker")

    def compact(self, keep):
        """It is run again for as long as a server is away."""
        self.is_compacted = True
        self.wait_for(lambda: _answers(partial(self.client.compact, keep)), "a compaction")

    def read_everything(self):
        """A lost key is noticed by the first read that needs it."""
        for script in self.load.scripts:
            with suppress(NotFound):
                self.client.space(script.space)

    def _members(self):
        admin = AdminClient(librdkafka(self.deployment.kafka))
        (group,) = admin.describe_consumer_groups([self.deployment.prefix]).values()
        return len(group.result().members)

    def _transcribe(self):
        deployment = self.deployment
        transcript = Transcript(deployment.kafka, deployment.prefix, deployment.partitions)
        return self._stack.enter_context(closing(transcript))


def _answers(read):
    with suppress(Unavailable):
        read()
        return True
    return False
