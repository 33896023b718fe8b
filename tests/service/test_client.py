"""The client, in both modes."""

import asyncio
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream_app import AsyncClient, BadInput, Code, NotFound, Refusal, Space, connect
from tests.folding import FoldedSets
from tests.service.driving import send_students, sets_of

TABLE = {
    "name": ["007", "b", "c", "d"],
    "fever": ["high", "high", "none", "none"],
    "cough": [True, False, False, False],
    "ill": ["yes", "yes", "no", None],
}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_load_takes_any_frame(client, space, frame):
    loaded = client.load(space, frame(TABLE), "ill", id="name")
    assert (loaded.version, loaded.added) == (3, ["fever", "cough"])
    snapshot = client.snapshot(space)
    assert list(snapshot.summary["models"]) == ["consensus:0.8", "optimistic", "pessimistic"]
    assert snapshot.lower("no") == ["c", "d"]
    regions = ["accept", "accept", "reject", "reject"]
    assert snapshot.to_pandas()["consensus:0.8/yes"].tolist() == regions
    assert snapshot.to_polars()["object"].to_list() == TABLE["name"]


def test_a_load_that_was_cut_short_goes_on(client, space):
    def interrupt(stage, done, total):
        if not done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.load(space, TABLE, "ill", id="name", progress=interrupt)
    assert client.load(space, TABLE, "ill", id="name").added == ["fever", "cough"]
    assert client.load(space, TABLE, "ill", id="name").added == []
    client.remove(space, "fever")
    assert client.load(space, TABLE, "ill", id="name").added == ["fever"]
    assert client.load(space, TABLE, "ill", id="name").added == []


def test_load_never_mixes_two_tables(client, space):
    client.load(space, TABLE, "ill", id="name")
    with pytest.raises(Refusal, match="other objects, labels or settings"):
        client.load(space, TABLE, "ill", id="name", beta=0.2)
    clashing = {"new": [1, 1, 2, 2], **TABLE, "cough": [False] * 4}
    with pytest.raises(Refusal, match="'cough', with other values") as refusal:
        client.load(space, clashing, "ill", id="name")
    assert refusal.value.code == Code.STRUCTURE_EXISTS
    assert client.summary(space)["version"] == 3


def test_load_stops_if_the_objects_have_changed(client, space):
    client.load(space, TABLE, "ill", id="name", only="fever")
    client.remove_objects(space, ["b"])
    client.add_objects(space, ["e"], ["no"], {"fever": ["none"]})
    with pytest.raises(Refusal, match="changed its objects"):
        client.load(space, TABLE, "ill", id="name")
    assert client.summary(space)["structures"] == ["fever"]


def test_add_table_matches_rows_by_id(client, space):
    client.load(space, TABLE, "ill", id="name", only="cough")
    client.add_table(space, pd.DataFrame(TABLE)[::-1], id="name", only="fever")
    assert client.snapshot(space).lower("yes", "optimistic") == ["007", "b"]
    with pytest.raises(BadInput, match="no option 'colour'"):
        client.add_table(space, TABLE, colour="red")


@pytest.mark.parametrize("column", [list, np.array, pa.array, pd.Series, pl.Series])
@pytest.mark.parametrize("objects", [20, 3000])
def test_columns_travel_unchanged_as_json_and_as_arrow(client, space, column, objects):
    random = np.random.default_rng(1)
    decision = random.integers(0, 3, objects).tolist()
    columns = {
        "text": ([f"é{label + n % 2}" for n, label in enumerate(decision)], None),
        "float": ((decision + random.random(objects)).tolist(), {"kind": "bins", "count": 4}),
        "flag": ([label == 2 for label in decision], None),
    }
    engine = Space(decision, beta=0.2)
    client.create(space, column(decision), beta=np.float32(0.2))
    for name, (values, relation) in columns.items():
        engine.add(name, values, relation)
        client.add(space, name, column(values), relation)
    assert client.snapshot(space).to_arrow() == engine.to_arrow()


@pytest.mark.parametrize("encoding", ["ids", "roaring"])
@pytest.mark.parametrize("start", ["snapshot", "old snapshot", "version"])
def test_following_has_no_gap_or_repeat_while_others_write(client, space, encoding, start):
    random = np.random.default_rng(2)
    client.create(space, random.integers(0, 2, 40), beta=0.4, encoding=encoding)
    client.add_objects(space, ["late"], [1], {})
    columns = random.integers(0, 9, (12, 41))
    midway = threading.Event()

    def write():
        for number, column in enumerate(columns):
            client.add(space, str(number), column)
            client.send({"type": "remove_structure", "space": space, "name": "unknown"})
            midway.set()

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        midway.wait()
        snapshot = client.snapshot(space, at=3 if start == "old snapshot" else None)
        folded, versions = FoldedSets(), [snapshot.version]
        for model, classes in sets_of(snapshot).items():
            for label, sides in classes.items():
                for side, members in sides.items():
                    folded.apply(model, label, side, members, [])
        changes = iter(client.follow(space, snapshot.version if start == "version" else snapshot))
        while versions[-1] < 14:
            change = next(changes)
            folded.apply_event(change.model_dump())
            versions.append(change.version)
        writing.result()
    assert versions == list(range(snapshot.version, 15))
    assert folded.equals(sets_of(client.snapshot(space)))


def test_events_include_rejections(client, space):
    send_students(client, space)
    live = client.events(space)
    client.send({"type": "remove_structure", "space": space, "name": "unknown"})
    assert [event["type"] for event in live.drain()] == ["rejected"]
    later = [(event["type"], event["version"]) for event in client.events(space, after=4).drain()]
    assert later == [("changed", 5), ("rejected", 5)]


def test_the_async_client(client, space):
    async def use(client):
        await client.create(space, ["a", "b"], beta=0)
        changes = aiter(await client.follow(space, after=1))
        change, _ = await asyncio.gather(anext(changes), client.add(space, "x", [1, 2]))
        return change.version, (await client.snapshot(space)).lower("a")

    assert asyncio.run(use(AsyncClient(client))) == (2, ["1"])


def test_the_blocking_client_works_inside_a_running_loop_as_in_a_notebook(client, space):
    async def cell():
        return client.create(space, ["a", "b"], beta=0).version

    assert asyncio.run(cell()) == 1


def test_diff_is_the_net_change_in_either_direction(client, space):
    send_students(client, space, versions=6)
    client.remove_objects(space, ["x8"])
    forward, backward = client.diff(space, 2, 7), client.diff(space, 7, 2)
    assert (forward["objects_removed"], backward["objects_added"]) == (["x8"], ["x8"])
    for diff in (forward, backward):
        sets = sets_of(client.snapshot(space, at=diff["start"]))
        for change in diff["changes"]:
            both = sets[change["model"]][change["class"]]
            moved = {*both[change["set"]], *change["added"]} - set(change["removed"])
            both[change["set"]] = sorted(moved)
        assert sets == sets_of(client.snapshot(space, at=diff["end"]))
    assert client.diff(space, 3, 3)["changes"] == []


def test_explain_names_what_last_moved_the_object(client, space):
    send_students(client, space, versions=7)
    moved = client.explain(space, "x5")["last_moved"]["optimistic"]
    assert moved == {"version": 6, "type": "add_structure", "name": "a5"}
    assert client.explain(space, "x5", at=5)["last_moved"]["optimistic"]["version"] == 2


def test_reads_name_what_does_not_exist(client, space):
    for read in (client.summary, client.snapshot, client.space):
        with pytest.raises(NotFound, match="no space"):
            read(space)
    send_students(client, space)
    for read in (lambda: client.snapshot(space, at=6), lambda: client.diff(space, 0, 2)):
        with pytest.raises(NotFound, match="versions 1 to 5"):
            read()


def test_changing_a_copy_writes_nothing(client, space):
    send_students(client, space)
    client.space(space).remove("a1")
    assert client.remove(space, "a1").version == 6


def test_reading_creates_no_file(tmp_path):
    with connect(data=tmp_path / "data") as client:
        assert client.spaces() == []
    assert list(tmp_path.iterdir()) == []


def test_closing_leaves_a_read_in_another_thread_whole(tmp_path):
    client = connect(data=tmp_path)
    client.create("s", ["a"], beta=0)
    with client._backend._database.transaction() as sql:
        closer = threading.Thread(target=client.close)
        closer.start()
        closer.join()
        assert sql.execute("SELECT count(*) FROM events").fetchone() == (1,)
    assert [path.name for path in tmp_path.iterdir()] == ["roughstream.sqlite"]


def test_a_refusal_crosses_to_another_process():
    copy = pickle.loads(pickle.dumps(Refusal(Code.INVALID, "why")))
    assert (type(copy), copy.code, str(copy)) == (Refusal, Code.INVALID, "why")
