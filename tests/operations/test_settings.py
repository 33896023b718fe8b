"""Settings that cannot work are refused by name, without repeating a secret."""

import re
from dataclasses import asdict, fields
from pathlib import Path

import pytest
import redis

from scripts.servers import Redis
from stream_app import BadInput
from stream_app.backends.deployment import Deployment, variable
from stream_app.backends.kafka.connection import client_options
from stream_app.backends.sqlite.database import FILE_NAME
from stream_app.core.limits import LIMITS
from tests.operations.operating import complaints, connected, roughstream

CLUSTER = {"kafka": "127.0.0.1:1", "redis": "redis://127.0.0.1:1"}
DOCS = Path(__file__).parents[2] / "docs"


def environment(**settings):
    return {variable(name): value for name, value in (CLUSTER | settings).items()}


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("kafka", "user:secret@127.0.0.1:1"),
        ("kafka", "127.0.0.1"),
        ("kafka", ""),
        ("redis", "secret@127.0.0.1:1"),
        ("redis", "redis://:1/secret@127.0.0.1:1"),
        ("redis", "redis://:1#secret@127.0.0.1:1"),
        ("redis", "redis://:1?secret@127.0.0.1:1"),
        ("redis", "redis://:[secret@127.0.0.1:1"),
        ("redis", "redis://:secret@127.0.0.1:port"),
        ("redis", "redis://:secret@127.0.0.1:1?typo=1"),
        ("kafka_password", "secret"),
        ("kafka_mechanism", "GSSAPI"),
        ("kafka_tls", "perhaps"),
        ("prefix", "a}*"),
        ("partitions", "0"),
        ("memory_mb", "1G"),
        ("timeout", "nan"),
        ("session_timeout", "1e9"),
    ],
)
def test_a_bad_setting(setting, value):
    with pytest.raises(BadInput, match=variable(setting)) as refusal:
        connected(environment(**{setting: value}))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("tls", "protocol"), [("", "SASL_SSL"), ("true", "SASL_SSL"), ("false", "SASL_PLAINTEXT")]
)
def test_a_password_travels_in_the_clear_only_when_asked(tls, protocol):
    settings = environment(kafka_username="u", kafka_password="p", kafka_tls=tls)
    assert client_options(Deployment.from_environment(settings))["security_protocol"] == protocol


def test_doctor_in_embedded_mode(embedded_environment):
    file = Path(embedded_environment["ROUGHSTREAM_DATA"], FILE_NAME)
    assert complaints(embedded_environment) == []
    assert not file.parent.exists()
    with connected(embedded_environment) as client:
        client.create("s", [1], beta=0.1)
    assert complaints(embedded_environment) == []
    file.write_bytes(b"not a database" * 1000)
    finished = roughstream(embedded_environment, "doctor")
    assert finished.returncode == 3
    assert "not a database" in " ".join(finished.stdout.split())


def test_doctor_warns_of_a_redis_that_evicts(tmp_path, unused):
    with Redis(tmp_path) as server, redis.from_url(server.url) as admin:
        admin.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        found = complaints(unused | {"ROUGHSTREAM_REDIS": server.url})
    assert "noeviction" in found[0]


def test_the_docs_list_every_setting_and_limit():
    operations, limits = ((DOCS / name).read_text() for name in ("operations.md", "limits.md"))
    listed = set(re.findall(r"^\| `(ROUGHSTREAM_\w+)`", operations, re.MULTILINE))
    assert listed >= {variable(setting.name) for setting in fields(Deployment)}
    for name, value in asdict(LIMITS).items():
        assert f"| {name.replace('_', ' ')} | {value:,} |" in limits
