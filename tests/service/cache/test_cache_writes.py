"""What a command writes to the cache does not grow with the space's past."""

import numpy as np
import pytest

from stream_app import connect
from stream_app.backends.sqlite.cache import SqliteCache
from tests.service.driving import Tampering


def bytes_written(monkeypatch):
    sizes, write = [], SqliteCache.write

    def measured(cache, partition, stamp, updates, clear=False):
        spans = [
            span
            for update in updates
            for name, value in update.put.items()
            for span in update.spans.get(name, [(0, len(value))])
        ]
        sizes.append(sum(stop - start for start, stop in spans))
        write(cache, partition, stamp, updates, clear)

    monkeypatch.setattr(SqliteCache, "write", measured)
    return sizes


def test_the_hundredth_structure_writes_no_more_than_the_tenth(tmp_path, monkeypatch):
    sizes, values = bytes_written(monkeypatch), np.arange(5000) % 7
    with connect(data=tmp_path) as client:
        client.create("s", values % 2, beta=0.1)
        for number in range(100):
            client.add("s", f"{number:03}", values, id=f"{number:03}")
    assert sizes[-1] <= 1.01 * sizes[11]


@pytest.mark.parametrize("values", [7, 10**9])
def test_a_record_writes_little_however_large_the_space(tmp_path, monkeypatch, values):
    sizes, random = bytes_written(monkeypatch), np.random.default_rng(0)
    ids, names = [f"x{number}" for number in range(100_000)], [f"a{n}" for n in range(20)]
    with connect(data=tmp_path) as client:
        client.create("s", random.integers(0, 2, len(ids)), beta=0.1, objects=ids)
        for name in names:
            client.add("s", name, random.integers(0, values, len(ids)))
        # The first new object makes room for more.
        client.upsert("s", [{"object": "first"}])
        del sizes[:]
        for record in ({"object": "x5"}, {"object": "new"}):
            cells = dict(zip(names, random.integers(0, values, 20).tolist(), strict=True))
            client.upsert("s", [record | {"values": cells, "label": 1}])
        client.upsert("s", [{"object": "x9", "remove": True}])
        assert len(sizes) == 3
        assert max(sizes) < 16_000
        assert client.audit("s")["passed"]


def test_a_removed_object_leaves_no_id_and_no_value_in_the_cache(client, space):
    client.create(space, [1, 2], beta=0.1, objects=["ann-secret", "bo"])
    client.add(space, "town", ["Secretville", "Bath"])
    client.add(space, "age", [41.125, 7.5], {"kind": "bins", "edges": [20]})

    def found():
        stored = Tampering(client, space).stored()
        marks = b"ann-secret", b"Secretville", np.float64(41.125).tobytes()
        return [mark in stored for mark in marks]

    assert found() == [True] * 3
    client.remove_objects(space, ["ann-secret"])
    assert found() == [False] * 3
