"""TLS and passwords on real servers. A failure is quick, names its cause and shows no secret."""

from uuid import uuid4

import pytest

from scripts.servers import Cluster, Worker
from scripts.servers.certificates import issue_certificates
from stream_app import RoughstreamError
from stream_app.backends.deployment import MECHANISMS
from tests.operations.operating import complaints, connected, eventually, roughstream

WRONG = "wrong-7f3a9c"


@pytest.fixture(scope="module")
def secure():
    with Cluster(secure=True) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def settings(secure):
    return {
        "ROUGHSTREAM_KAFKA": secure.kafka.sasl_address,
        "ROUGHSTREAM_KAFKA_CA": str(secure.kafka.ca_file),
        "ROUGHSTREAM_KAFKA_USERNAME": secure.kafka.username,
        "ROUGHSTREAM_KAFKA_PASSWORD": secure.kafka.password,
        "ROUGHSTREAM_REDIS": f"{secure.redis.url}?ssl_ca_certs={secure.redis.ca_file}",
        "ROUGHSTREAM_PARTITIONS": "1",
        # Longer than a test may take, so that a failure which is merely waited out fails the test.
        "ROUGHSTREAM_TIMEOUT": "1000",
    }


@pytest.fixture(scope="module")
def ways_in(secure, settings):
    no_login = {"ROUGHSTREAM_KAFKA_USERNAME": "", "ROUGHSTREAM_KAFKA_PASSWORD": ""}
    tls_alone = no_login | {"ROUGHSTREAM_KAFKA": secure.kafka.ssl_address}
    logins = {name: settings | {"ROUGHSTREAM_KAFKA_MECHANISM": name} for name in MECHANISMS}
    return logins | {"TLS": settings | tls_alone}


def shows_a_secret(secure, text):
    return any(each in text for each in (secure.kafka.password, secure.redis.password, WRONG))


def test_every_way_in_reaches_a_worker_that_logs_no_secret(secure, settings, ways_in):
    with Worker(settings) as worker:
        for name, environment in ways_in.items():
            with connected(environment) as client:
                client.create(name, [1, 2], beta=0.1)
                client.add(name, "a", [1, 2])
                assert client.snapshot(name).lower(1) == ["1"]
                assert not shows_a_secret(secure, repr(client.deployment))
            assert complaints(environment) == []
        assert not shows_a_secret(secure, worker.get("/metrics") + worker.log_file.read_text())


@pytest.fixture(scope="module")
def mistakes(secure, settings, ways_in, tmp_path_factory):
    stranger, _ = issue_certificates(tmp_path_factory.mktemp("authority"))
    url, password = settings["ROUGHSTREAM_REDIS"], secure.redis.password
    wrong_password = {"ROUGHSTREAM_KAFKA_PASSWORD": WRONG}

    def changed(**values):
        return settings | {f"ROUGHSTREAM_{name}": str(value) for name, value in values.items()}

    return {
        **{name: (ways_in[name] | wrong_password, "Authentication failed") for name in MECHANISMS},
        "unknown user": (changed(KAFKA_USERNAME="nobody"), "Authentication failed"),
        "other authority": (changed(KAFKA_CA=stranger), "certificate verify failed"),
        "no authority": (changed(KAFKA_CA=""), "certificate verify failed"),
        "missing file": (changed(KAFKA_CA=f"{stranger}.gone"), "ca.pem.gone"),
        "no SASL there": (changed(KAFKA=secure.kafka.ssl_address), "SASL"),
        "Redis password": (changed(REDIS=url.replace(password, WRONG)), "password"),
        "Redis no password": (changed(REDIS=url.replace(f":{password}@", "")), "authenticat"),
        "Redis authority": (changed(REDIS=secure.redis.url), "certificate verify failed"),
        "Redis missing file": (changed(REDIS=f"{url}.gone"), "ca.pem.gone"),
    }


@pytest.mark.timeout(120, func_only=True)
def test_each_mistake_is_named_at_once(secure, mistakes):
    for name, (environment, cause) in mistakes.items():
        complaint = " ".join(complaints(environment))
        assert cause in complaint, name
        assert not shows_a_secret(secure, complaint)


@pytest.mark.timeout(120, func_only=True)
def test_a_client_and_a_worker_stop_at_a_wrong_password(secure, mistakes):
    environment, cause = mistakes["PLAIN"]
    with connected(environment) as client, pytest.raises(RoughstreamError, match=cause):
        client.create(uuid4().hex, [1], beta=0.1)
    finished = roughstream(environment, "worker")
    assert finished.returncode == 3
    assert cause in finished.stderr
    assert not shows_a_secret(secure, finished.stdout + finished.stderr)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda secure, ways_in: ways_in["PLAIN"] | {"ROUGHSTREAM_KAFKA": secure.kafka.address},
        lambda secure, ways_in: ways_in["TLS"] | {"ROUGHSTREAM_KAFKA_TLS": "false"},
        lambda secure, ways_in: ways_in["TLS"] | {"ROUGHSTREAM_KAFKA": secure.kafka.sasl_address},
    ],
    ids=["TLS to a plain port", "plain to a TLS port", "no login"],
)
def test_a_broker_that_hangs_up_points_to_the_settings(secure, ways_in, mistake):
    """A broker that is restarting does the same, so this one is waited out."""
    environment = mistake(secure, ways_in) | {"ROUGHSTREAM_TIMEOUT": "0.5"}
    eventually(lambda: "ROUGHSTREAM_KAFKA_TLS" in " ".join(complaints(environment)))
