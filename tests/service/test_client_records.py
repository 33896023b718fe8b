"""Records, and columns by id, through the client."""

import asyncio

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream_app import AsyncClient, Code, Refusal, Space

NAMES, LABELS = ["ann", "bo", "cy"], ["ill", "well", "well"]
embedded_only = pytest.mark.parametrize("environment", ["embedded"], indirect=True)


@pytest.fixture(autouse=True)
def _created(client, space):
    remembered = {"id_column": "name", "decision_column": "state"}
    client.create(space, LABELS, 0.1, NAMES, classes=("ill", "well"), **remembered)
    client.add(space, "heat", [39.5, 36.5, 37.0], {"kind": "bins", "edges": [38]})


def column(client, space, name):
    return client.space(space).values()[name].to_pylist()


def test_a_record_is_one_command_and_no_read(client, space, monkeypatch):
    records = [{"object": "di", "values": {"heat": np.float32(40)}}]
    with monkeypatch.context() as patch:
        patch.delattr(client, "_reader")
        outcomes = [client.upsert(space, records, id="once") for _ in range(2)]
    assert [(each.type, each.version) for each in outcomes] == [("changed", 3), ("duplicate", 3)]
    assert client.snapshot(space).lower("ill") == ["ann", "di"]
    with pytest.raises(Refusal, match="'Ill'") as refusal:
        client.upsert(space, [{"object": "di", "label": "Ill"}])
    assert refusal.value.code == Code.BAD_VALUE


def indexed(columns):
    return pd.DataFrame(columns).set_index("name")


@pytest.mark.parametrize("frame", [pd.DataFrame, indexed, pl.DataFrame, pa.table, dict])
@pytest.mark.parametrize("rows", [4, 2000])
def test_a_table_is_upserted_by_the_remembered_columns(client, space, frame, rows):
    table = {
        "name": ["bo", *(f"n{row}" for row in range(1, rows))],
        "heat": [40.5, None] * (rows // 2),
        "state": ["ill", None] * (rows // 2),
    }
    engine = Space(LABELS, 0.1, NAMES)
    engine.add("heat", [39.5, 36.5, 37.0], {"kind": "bins", "edges": [38]})
    engine.upsert(table, id="name", decision="state")
    client.upsert(space, frame(table))
    assert client.snapshot(space).to_arrow() == engine.to_arrow()


@embedded_only
def test_the_async_client_upserts_and_combines(client, space):
    async def use(client):
        await client.upsert(space, {"who": ["di"], "heat": [41]}, id_column="who")
        await client.upsert_table(space, {"name": ["ed"], "heat": ["39,5"]})
        await client.combine(space, "heat", "hot", edges="heat=40")
        return (await client.summary(space))["structure_measures"]["hot"]["classes"]["ill"]

    assert asyncio.run(use(AsyncClient(client)))["defer"] == 5
    assert column(client, space, "heat")[3:] == [41, 39.5]


@embedded_only
def test_values_go_by_objects_or_by_a_pandas_index(client, space):
    late = pd.Series({"cy": "no", "ann": "yes"})
    client.add(space, "given", ["no", "yes"], objects=["cy", "ann"])
    client.add(space, "series", late)
    client.add(space, "frame", late.to_frame("frame"))
    client.add_table(space, late.to_frame("table"))
    client.add_table(space, late.to_frame("named").rename_axis("who"))
    for name in ("given", "series", "frame", "table", "named"):
        assert column(client, space, name) == ["yes", None, "no"]
    assert "who" not in client.summary(space)["structures"]
    client.add(space, "plain", pd.Series(["a", "b", "c"]))
    assert column(client, space, "plain") == ["a", "b", "c"]
    with pytest.raises(Refusal, match="'zed'"):
        client.add(space, "mixed", pd.Series({"cy": 1, "bo": 2, "zed": 3}))


@embedded_only
def test_replace_keeps_the_relation_and_followers_follow(client, space):
    client.add(space, "hot", using=["heat"], relation={"kind": "bins", "edges": [40]})
    before = client.summary(space)["descriptions"]
    client.replace(space, "heat", [41.5, 36.5, 39.0])
    assert client.summary(space)["descriptions"] == before
    assert client.space(space).structure_measures("hot")["dependence"] == 1


@embedded_only
def test_values_by_position_need_a_guard_after_objects_came_and_went(client, space):
    client.remove_objects(space, ["ann"])
    version = client.upsert(space, [{"object": "ann"}]).version
    with pytest.raises(Refusal) as refusal:
        client.add(space, "x", [1, 2, 3])
    assert refusal.value.code == Code.VERSION_CONFLICT
    assert client.add(space, "x", [1, 2, 3], objects_as_of=version).type == "changed"


@embedded_only
def test_classified_rows_keep_their_index(client, space):
    rows = pd.DataFrame({"heat": [40, 36]}, index=["x", "y"])
    for table, names in ((rows, ["x", "y"]), (rows.assign(name=["v", "w"]), ["v", "w"])):
        decided = client.classify_table(space, table).rows.to_pydict()
        assert (decided["object"], decided["class"]) == (names, ["ill", "well"])
