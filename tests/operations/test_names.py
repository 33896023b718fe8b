"""No name reaches another space's data, or any path."""

from pathlib import Path

import redis

from stream_app.backends.sqlite.database import FILE_NAME
from tests.operations.operating import connected

NAMES = ["a", "a:b", "a%3Ab", "a:sets", "a:structures", "A", "a ", "a\0", "a\r\n"]
NAMES += ["../x", "/", ".", "}", "{a}", "*", "a*", "[a]", "\\", "%", "'; --", "stamp", "space:a"]
NAMES += ["directory", ":", "\xe9", "e\u0301", "😀" * 500]


def fill_and_check(client):
    """The same text also serves as a class, an object, a structure, a column and a command id."""
    for size, name in enumerate(NAMES):
        others = [f"other {number}" for number in range(size)]
        client.create(name, [name, *["other"] * size], beta=0, objects=[name, *others], id=name)
        client.add(name, name, [1, *[2] * size])
    for _ in ("as written", "as rebuilt"):
        sizes = {each["space"]: each["objects"] for each in client.spaces()}
        assert [sizes[name] for name in NAMES] == list(range(1, len(NAMES) + 1))
        assert [client.snapshot(name).lower(name) for name in NAMES] == [[name] for name in NAMES]
        assert client.audit("*", repair=True)["passed"]


def test_embedded(tmp_path, embedded_environment):
    with connected(embedded_environment) as client:
        fill_and_check(client)
    data = Path(embedded_environment["ROUGHSTREAM_DATA"])
    assert set(tmp_path.rglob("*")) == {data, data / FILE_NAME}


def test_cluster(served):
    fill_and_check(served)
    with redis.from_url(served.deployment.redis) as server:
        keys = server.keys(f"*{served.deployment.prefix}*")
    tags = {f"{{{served.deployment.prefix}:{partition}".encode() for partition in (0, 1)}
    assert {key.partition(b"}")[0] for key in keys} == tags
