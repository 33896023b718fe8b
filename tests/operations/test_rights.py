"""Each role does its work with just the rights that docs/security.md gives it, and no other's."""

import re
import subprocess
from itertools import product
from pathlib import Path
from uuid import uuid4

import pytest
import redis
from confluent_kafka import Consumer, KafkaError, Producer
from confluent_kafka.admin import AclBinding, AdminClient

from scripts.servers import Kafka, Redis, Worker
from scripts.servers.process import HOST, free_ports
from tests.connectors.deciding import Publishing, records_on
from tests.operations.operating import (
    PATIENCE,
    complaints,
    connected,
    creation,
    eventually,
    metric,
    roughstream,
)

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "security.md").read_text(encoding="utf-8")
ROLES = ["worker", "client", "operator", "publisher", "producer", "consumer"]
PASSWORD = uuid4().hex

pytestmark = pytest.mark.slow


class GuardedKafka(Kafka):
    """`address` is the administrator's way in, and `login_address` everyone else's."""

    def __init__(self, folder):
        super().__init__(folder)
        self.login_address = f"{HOST}:{free_ports(1)[0]}"

    def _settings(self):
        usual, listener = super()._settings(), f",SASL_PLAINTEXT://{self.login_address}"
        accounts = " ".join(f'user_{role}="{PASSWORD}"' for role in ROLES)
        return usual | {
            "listeners": usual["listeners"] + listener,
            "advertised.listeners": usual["advertised.listeners"] + listener,
            "listener.security.protocol.map": (
                f"{usual['listener.security.protocol.map']},SASL_PLAINTEXT:SASL_PLAINTEXT"
            ),
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": (
                f"org.apache.kafka.common.security.plain.PlainLoginModule required {accounts};"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }

    def login(self, role):
        return {
            "bootstrap.servers": self.login_address,
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "PLAIN",
            "sasl.username": role,
            "sasl.password": PASSWORD,
        }


def documented_acls():
    def constant(word):
        return re.sub("(?<=.)(?=[A-Z])", "_", word).upper()

    rows = re.findall(r"^\| `(\w+)` \| ([\w, ]+) \| (\w+) \| (.+) \|$", PAGE, re.M)
    for role, operations, resource, names in rows:
        users = [role, "operator", "publisher"] if role == "client" else [role]
        for user, operation, name in product(users, operations.split(", "), names.split(", ")):
            pattern = "PREFIXED" if "*" in name else "LITERAL"
            what = constant(resource), name.strip("`*"), pattern
            yield AclBinding(*what, f"User:{user}", "*", constant(operation), "ALLOW")


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    server = GuardedKafka(tmp_path_factory.mktemp("kafka"))
    server.start()
    try:
        administrator = AdminClient({"bootstrap.servers": server.address})
        for created in administrator.create_acls(list(documented_acls())).values():
            created.result(PATIENCE)
        yield server
    finally:
        server.kill()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server, redis.from_url(server.url) as root:
        for line in re.findall("^ACL SETUSER .*", PAGE, re.M):
            root.execute_command(*line.replace("PASSWORD", PASSWORD).split())
        yield server


def url(cache, role):
    return f"redis://{role}:{PASSWORD}@{cache.address}/1"


@pytest.fixture(scope="module")
def settings(kafka, cache):
    return lambda role: {
        "ROUGHSTREAM_KAFKA": kafka.login_address,
        "ROUGHSTREAM_KAFKA_TLS": "false",
        "ROUGHSTREAM_KAFKA_MECHANISM": "PLAIN",
        "ROUGHSTREAM_KAFKA_USERNAME": role,
        "ROUGHSTREAM_KAFKA_PASSWORD": PASSWORD,
        "ROUGHSTREAM_REDIS": url(cache, "client" if role in ("operator", "publisher") else role),
        "ROUGHSTREAM_PARTITIONS": "2",
        "ROUGHSTREAM_TIMEOUT": "60",
    }


@pytest.fixture(scope="module")
def worker(settings):
    with Worker(settings("worker")) as worker:
        yield worker


@pytest.fixture
def client(worker, settings, space):
    with connected(settings("client")) as client:
        client.create(space, ["ill", "well"], beta=0.1)
        client.add(space, "fever", ["high", "none"])
        yield client


@pytest.fixture
def nothing_refused(kafka, cache):
    """A refusal that is retried or swallowed shows only in the servers' logs."""
    with redis.from_url(cache.url, decode_responses=True) as root:
        root.acl_log_reset()
        start = kafka.log_file.stat().st_size
        yield
        # redis-py introduces itself with CLIENT commands, and does without them.
        refused = {entry["object"] for entry in root.acl_log()}
        assert {name for name in refused if not name.startswith("client|")} == set()
    assert re.findall(b".* is Denied .*", kafka.log_file.read_bytes()[start:]) == []


def produce(kafka, role, topic, value, **fields):
    """The error's code, if there is one."""
    errors, producer = [], Producer(kafka.login(role) | {"enable.idempotence": True})
    producer.produce(topic, value, on_delivery=lambda error, _: errors.append(error), **fields)
    assert producer.flush(PATIENCE) == 0
    return errors[0] and errors[0].code()


def test_a_worker_and_a_client(nothing_refused, worker, client, settings, space, tmp_path):
    client.add_objects(space, ["new"], ["other"], {"fever": ["mild"]})
    client.remove_objects(space, ["new"])
    client.remove(space, "fever")
    assert client.snapshot(space).lower("ill") == []
    client.add(space, "cough", ["dry", "none"], objects=[1, 2])
    assert client.snapshot(space).lower("ill") == client.snapshot(space, 2).lower("ill") == ["1"]
    assert client.explain(space, 1)["label"] == client.decision(space, 1)["decision"] == "ill"
    assert space in [listing["space"] for listing in client.spaces()]

    rebuilds = metric(worker, "roughstream_rebuilds_total")
    assert client.audit(space, repair=True)["passed"]
    eventually(lambda: metric(worker, "roughstream_rebuilds_total") > rebuilds)
    client.export_log(space, tmp_path / "log")
    assert client.import_log(tmp_path / "log", f"{space}-copy") == (f"{space}-copy", 6)
    assert complaints(settings("client")) == []


def test_a_producer_and_a_consumer(nothing_refused, kafka, client, space):
    key = f"{space}-forwarded".encode()
    away = {"key": key, "partition": 1 - client._backend.log.home(key)}
    assert not produce(kafka, "producer", "roughstream.commands", creation(key.decode()), **away)
    group = {"group.id": f"fold-events-{space}", "auto.offset.reset": "earliest"}
    with Consumer(kafka.login("consumer") | group) as consumer:
        consumer.subscribe(["roughstream.events"])
        eventually(lambda: key in [event.key() for event in consumer.consume(100, 0.1)])


def test_a_publisher(nothing_refused, kafka, client, settings, space):
    for removed, version in (("1", 3), ("2", 4)):
        with Publishing(settings("publisher"), space, "--topic", "decisions") as process:
            client.remove_objects(space, [removed])
            eventually(lambda v=version: metric(process, "roughstream_published_version") == v)
    assert {key for key, record in records_on(kafka.address, "decisions") if not record} == {
        "1",
        "2",
    }


def test_an_operator(nothing_refused, kafka, worker, client, settings, space):
    log, key = client._backend.log, space.encode()
    home = log.home(key)
    events, offset = client.events(space), log.end(log.topics.commands, home, settled=False)
    worker.stop()
    try:
        command = creation(space)
        assert not produce(kafka, "producer", log.topics.commands, command, key=key, partition=home)
        finished = roughstream(settings("operator"), "reject", f"{home}:{offset}")
    finally:
        worker.start()
    assert finished.returncode == 0, finished.stderr
    assert next(iter(events))["code"] == "cancelled"


def test_only_an_operator_compacts(client, settings, space, request):
    refused = roughstream(settings("client"), "compact", "--keep", "0", "--yes")
    assert "TopicAuthorizationFailed" in refused.stderr
    assert client.versions(space) == range(1, 3)
    request.getfixturevalue("nothing_refused")
    finished = roughstream(settings("operator"), "compact", "--keep", "0", "--yes")
    assert finished.returncode == 0, finished.stderr
    assert client.audit(space, repair=True)["oldest"] == 2
    assert client.delete(space).deleted


def test_a_reader(nothing_refused, cache, client, space):
    partition = f"{{roughstream:{client._backend.log.home(space.encode())}}}"
    lower = f"{partition}:{space}:sets:optimistic:lower:ill"
    client.summary(space)
    with redis.from_url(url(cache, "reader")) as reader, reader.pipeline() as multi:
        multi.hmget(partition, "stamp", f"space:{space}").exists(lower).getbit(lower, 0)
        heads, *rest = multi.get(lower).bitcount(lower).execute()
    assert all(heads)
    assert rest == [1, 1, b"\x80", 1]
    script = "--eval", ROOT / "examples" / "region.lua", partition, ","
    command = ["redis-cli", "-u", url(cache, "reader"), *script, space, "optimistic", "ill", "0"]
    assert subprocess.check_output(command).split() == [b"accept", b"2"]


@pytest.mark.parametrize(
    ("role", "topic"),
    [("client", "events"), ("client", "marks"), ("operator", "events"), ("producer", "events")],
)
def test_only_a_worker_writes_outcomes(kafka, worker, role, topic):
    code = produce(kafka, role, f"roughstream.{topic}", b"{}", key=b"key", partition=0)
    assert code == KafkaError.TOPIC_AUTHORIZATION_FAILED
    eventually(lambda: f"User:{role} is Denied" in kafka.log_file.read_text())


@pytest.mark.parametrize("role", ["worker", "client", "reader"])
def test_no_role_reaches_beyond_its_deployment_in_redis(cache, role):
    refused = ["HGETALL {roughstream-2:0}", "FLUSHDB", "KEYS *", "FUNCTION FLUSH", "CONFIG GET dir"]
    if role != "worker":
        refused += ["SCAN 0", "SET {roughstream:0}:key 1", "UNLINK {roughstream:0}"]
    if role == "reader":
        refused += ["HDEL {roughstream:0} stamp"]
    with redis.from_url(url(cache, role)) as user:
        for command in refused:
            with pytest.raises(redis.exceptions.NoPermissionError):
                user.execute_command(*command.split())


def test_a_script_of_a_reader_cannot_write(cache):
    script = "return redis.call('HDEL', KEYS[1], 'stamp')"
    with (
        redis.from_url(url(cache, "reader")) as reader,
        pytest.raises(redis.ResponseError) as error,
    ):
        reader.eval(script, 1, "{roughstream:0}")
    assert "permission" in str(error.value) or "can't run" in str(error.value)
