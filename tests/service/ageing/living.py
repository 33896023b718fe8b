"""Spaces with a past, and all the places in which a trace of it could be left."""

import pytest
import redis
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from tests.faults.commands import Script
from tests.operations.operating import PATIENCE
from tests.oracle import Oracle
from tests.service.driving import sets_of

cluster_only = pytest.mark.parametrize("environment", ["cluster"], indirect=True)
embedded_only = pytest.mark.parametrize("environment", ["embedded"], indirect=True)


def script_for(space, seed, **options):
    """Its commands do not depend on the name."""
    script = Script("", seed, **options)
    script.space = space
    return script


def live(client, script, versions):
    payloads, last = [], len(script.valid) + versions
    while len(script.valid) < last:
        payloads.append(script.next())
    for start in range(0, len(payloads), 20):
        client.send_all(payloads[start : start + 20])


def right_sets(script, version):
    oracle = Oracle()
    for command in script.valid[:version]:
        oracle.apply(command)
    return oracle.sets()


def sets_at(client, space, at=None):
    return sets_of(client.snapshot(space, at))


def ward(client, space, encoding="ids", objects=8):
    """Fever tells the classes apart. It has two versions."""
    ids, odd = [f"p{n}" for n in range(objects)], [n % 2 for n in range(objects)]
    labels, fever = ([words[n] for n in odd] for words in (("well", "ill"), ("none", "high")))
    client.create(space, labels, 0.1, ids, ["optimistic"], encoding=encoding, id="creation")
    client.add(space, "fever", fever, id="fever")


def places_with(client, *words):
    stored = _in_cluster(client) if client.deployment.kafka else _in_files(client)
    return {place for place, content in stored if any(w.encode() in content for w in words)}


def _in_files(client):
    return [(file.name, file.read_bytes()) for file in client.deployment.data.iterdir()]


def _in_cluster(client):
    """With aborted transactions, keys and headers."""
    client.spaces()
    deployment, log = client.deployment, client._backend.log
    with redis.from_url(deployment.redis) as server:
        for key in server.keys(f"{{{deployment.prefix}:*"):
            is_hash = server.type(key) == b"hash"
            yield "redis", key + repr(server.hgetall(key) if is_hash else server.get(key)).encode()
    settings = {"isolation.level": "read_uncommitted", "enable.partition.eof": True}
    settings |= {"bootstrap.servers": deployment.kafka, "group.id": "none", "fetch.wait.max.ms": 10}
    places = {(topic, each) for topic in log.topics for each in range(log.partitions)}
    with Consumer(settings) as consumer:
        consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in places])
        while places:
            message = consumer.poll(PATIENCE)
            if message.error():
                places.discard((message.topic(), message.partition()))
            else:
                content = message.key(), message.value(), message.headers()
                yield message.topic().rpartition(".")[2], repr(content).encode()
