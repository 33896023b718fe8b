"""A cache that was only ever patched holds what `Space` holds, across pages and reloads."""

import numpy as np
import pytest

from stream_app import Space
from tests.core.driving import sets_of

OBJECTS = 20_000
BINS = {"kind": "bins", "edges": [-1, 0, 1]}


def cell(random, column):
    if random.random() < 0.1:
        return None
    if column == "float":
        return float(random.normal())
    # Zero is also what an erased number leaves behind.
    number = int(random.integers({"few": 300, "many": 9000, "text": 9000}[column]))
    return f"t{number}" if column == "text" else number * (random.random() > 0.1)


def record(random):
    id = f"x{random.integers(OBJECTS + OBJECTS // 5)}"
    if random.random() < 0.2:
        return {"object": id, "remove": True}
    columns = [name for name in ("few", "many", "text", "float") if random.random() < 0.7]
    values = {name: cell(random, name) for name in columns}
    return {"object": id, "values": values, "label": int(random.integers(3))}


@pytest.mark.parametrize("encoding", ["ids", "roaring"])
def test_after_records_in_batches_of_any_size(client, space, encoding):
    random, ids = np.random.default_rng(5), [f"x{number}" for number in range(OBJECTS)]
    labels, models = random.integers(0, 3, OBJECTS), ["optimistic", "consensus:0.6"]
    twin = Space(labels, 0.3, ids, models)
    client.create(space, labels, beta=0.3, objects=ids, models=models, encoding=encoding)
    many = random.integers(0, 9000, OBJECTS)
    columns = {"few": many % 200, "many": many, "text": np.char.add("t", many.astype(str)).tolist()}
    for name, values in (columns | {"float": random.normal(size=OBJECTS)}).items():
        relation = BINS if name == "float" else None
        twin.add(name, values, relation)
        client.add(space, name, values, relation)
    for size in (1, 1, 3, 50, 1, 4000, 2, 600, 1, 1):
        reloaded, records = client.space(space), [record(random) for _ in range(size)]
        client.upsert(space, records)
        assert reloaded.upsert(records).sets == twin.upsert(records).sets
        assert reloaded.values().equals(twin.values())
    assert sets_of(client.space(space)) == sets_of(twin)
    assert client.audit(space, every_version=True)["passed"]
