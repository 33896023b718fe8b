"""What a command writes to the cache does not grow with the space's past."""

import numpy as np

from stream_app import connect
from stream_app.backends.sqlite import SqliteCache


def bytes_written(monkeypatch):
    sizes, write = [], SqliteCache.write

    def measured(cache, partition, stamp, updates, clear=False):
        sizes.append(sum(len(value) for update in updates for value in update.put.values()))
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


def test_a_few_new_objects_write_a_few_pages(tmp_path, monkeypatch):
    sizes, values = bytes_written(monkeypatch), np.arange(3_000_000) % 7
    with connect(data=tmp_path) as client:
        client.create("s", values % 2, beta=0.1, models=["optimistic"])
        client.add("s", "a", values)
        client.add("s", "b", values)
        client.add_objects("s", ["new"], [1], {"a": [3], "b": [3]})
    assert sizes[-1] < sum(sizes[:-1]) / 4
