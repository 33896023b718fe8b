"""Senders and readers that go on through every fault."""

import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from random import Random
from uuid import uuid4

from confluent_kafka import KafkaException, Producer

from stream_app import Client
from stream_app.errors import Gone, NotFound, Unavailable
from tests.faults.checker import fingerprint, require
from tests.faults.commands import Script, WideScript
from tests.faults.transcript import librdkafka

SPACES_PER_SENDER = 6
WIDE_SECONDS = 120


class Load:
    """Each sender has spaces of its own, so the order of a space's commands is known."""

    def __init__(self, deployment, transcript, seed):
        self._topic, self._transcript = f"{deployment.prefix}.commands", transcript
        self.acknowledged, self.returned, self.reads = {}, [], []
        self.counts, self.failures = Counter(), []
        self._by_client, self._plain, self._transacted = (
            [Script(f"{kind} {n}", seed, ids, deletes=n == 1) for n in range(SPACES_PER_SENDER)]
            for kind, ids in (("client", True), ("plain", False), ("transacted", True))
        )
        self._wide, self._wide_due = WideScript("wide", seed), 0
        self.scripts = [*self._by_client, *self._plain, *self._transacted, self._wide]
        self._client, self._reader = Client(deployment), Client(replace(deployment, timeout=1))
        self._options = librdkafka(deployment.kafka) | {"enable.idempotence": True}
        self._producer, self._transactor = Producer(self._options), None
        self._followed, self._following = 0, self._client.follow(self._plain[0].space)
        self._closing = threading.Event()
        steps = [self._send_by_client, self._send_plain, self._send_transacted, self._send_wide]
        steps += [self._read, self._read, self._follow]
        self._turns = [threading.RLock() for _ in steps]
        self._transacting = self._turns[steps.index(self._send_transacted)]
        self._threads = [
            threading.Thread(target=self._repeat, args=(step, turn, Random(seed + n)), daemon=True)
            for n, (step, turn) in enumerate(zip(steps, self._turns, strict=True))
        ]
        for thread in self._threads:
            thread.start()

    def hurry_wide(self):
        self._wide_due = 0

    def without_transactions(self):
        """librdkafka keeps one open while a broker is frozen, which holds up later commands."""
        return self._transacting

    @contextmanager
    def held(self, patience):
        """Nothing is sent or read inside, and whatever was begun has been acknowledged."""
        with ExitStack() as stack:
            for turn in self._turns:
                require(turn.acquire(timeout=patience), "a sender or a reader is stuck")
                stack.callback(turn.release)
            yield

    def produce(self, producer, messages):
        """Return each value by its place, once Kafka has acknowledged them all."""
        reports = []
        for message in messages:
            producer.produce(self._topic, **message, on_delivery=lambda *r: reports.append(r))
        while len(reports) < len(messages) and not self._closing.is_set():
            producer.poll(0.05)
        for error in (error for error, _ in reports if error):
            raise KafkaException(error)
        return {(sent.partition(), sent.offset()): sent.value() for _, sent in reports}

    def close(self):
        self._closing.set()
        for thread in self._threads:
            thread.join(10)
        self._client.close()
        self._reader.close()

    def _repeat(self, step, turn, random):
        try:
            while not self._closing.wait(random.uniform(0.02, 0.25 if step == self._read else 1)):
                with turn:
                    step(random)
        except Exception as error:
            self.failures.append(error)

    def _send_by_client(self, random):
        self._insist([random.choice(self._by_client).next() for _ in range(random.randint(1, 2))])

    def _send_wide(self, random):
        if time.monotonic() > self._wide_due:
            self._wide_due = time.monotonic() + WIDE_SECONDS
            self._insist([self._wide.next()])

    def _insist(self, payloads):
        while not self._closing.is_set():
            try:
                self.returned += self._client.send_all(payloads)
                return
            except Unavailable:
                self.counts["sent again"] += 1
                time.sleep(0.1)

    def _send_plain(self, random):
        """With no ids to hide a repeat, and the default partitioner, which misses most homes."""
        scripts = random.choices(self._plain, k=random.randint(1, 3))
        messages = [each for one in scripts for each in _messages(one, one.next(), random)]
        # One at a time now and then, so that a batch ends inside a chunked command.
        for group in [[each] for each in messages] if random.random() < 0.5 else [messages]:
            self.acknowledged |= self.produce(self._producer, group)

    def _send_transacted(self, random):
        script = random.choice(self._transacted)
        if random.random() < 0.3:
            with suppress(KafkaException):
                self._transact(_messages(script, script.never_sent(), random), commit=False)
                self.counts["aborted"] += 1
            return
        payload, copies = script.next(), random.choice([1, 1, 2])
        while copies and not self._closing.is_set():
            with suppress(KafkaException):
                self.acknowledged |= self._transact(_messages(script, payload, random), commit=True)
                copies -= 1

    def _transact(self, messages, commit):
        producer, self._transactor = self._transactor, None
        if producer is None:
            options = {
                "transactional.id": f"{self._topic}.sender",
                "transaction.timeout.ms": 10_000,
            }
            producer = Producer(self._options | options)
            producer.init_transactions(10)
        producer.begin_transaction()
        written = self.produce(producer, messages)
        (producer.commit_transaction if commit else producer.abort_transaction)(10)
        self._transactor = producer
        return written

    def _read(self, random):
        space, published = random.choice(self.scripts).space, self._transcript.versions.copy()
        try:
            if random.random() < 0.1:
                listed = Counter({each["space"]: each["version"] for each in self._reader.spaces()})
                self.reads += [(n, published[n], listed[n], None) for n in published | listed]
            else:
                self.reads.append((space, published[space], *self._look(space)))
            self.counts["reads answered"] += 1
        except Unavailable:
            self.counts["reads put off"] += 1

    def _look(self, space):
        try:
            snapshot = self._reader.snapshot(space)
        except NotFound:
            return 0, None
        sets = {
            (model, label, side): snapshot.region(label, side, model)
            for model in snapshot.summary["models"]
            for label in snapshot.summary["classes"]
            for side in ("lower", "upper")
        }
        return snapshot.version, fingerprint(sets)

    def _follow(self, random):
        published = self._transcript.versions[self._plain[0].space]
        try:
            for event in self._following.drain():
                self._followed = self._followed + 1 if event.type == "changed" else event.version
                require(event.version == self._followed, f"a follower got {event.version}")
            require(self._followed >= published, f"a follower missed version {published}")
        except Gone:
            with suppress(Unavailable):
                self._following = self._client.follow(self._plain[0].space)
                self.counts["followers overtaken"] += 1
        except Unavailable:
            pass


def _messages(script, payload, random):
    """One in four is cut into three chunks."""
    key = script.space.encode()
    if random.random() < 0.75:
        return [{"key": key, "value": payload}]
    size, headers = len(payload) // 3 + 1, {"rs-upload": uuid4().hex, "rs-count": "3"}
    pieces = enumerate(payload[start : start + size] for start in range(0, 3 * size, size))
    return [{"key": key, "value": v, "headers": headers | {"rs-index": str(n)}} for n, v in pieces]
