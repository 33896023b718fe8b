"""What was decided for an object on a date, and why."""

import time
from datetime import UTC, date, datetime, timedelta

import pytest

from stream_app import BadInput, NotFound
from stream_app.client import exporting
from stream_app.client.times import version_or_instant
from stream_app.contract import IMPORTED, codec
from stream_app.service.ports import Message
from tests.service.ageing.living import embedded_only, live, script_for, ward


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def send_dated(client, space, commands):
    """As an import would."""
    dated = (each | {"space": space, "time": f"{at}.000Z"} for at, each in commands)
    messages = [Message(space.encode(), codec.encode(each), {IMPORTED: b""}) for each in dated]
    for start in range(0, len(messages), 40):
        assert {e["type"] for e in client._backend.submit(messages[start : start + 40])} == {
            "changed"
        }


CREATE = {"type": "create_space", "objects": ["a"], "decision": [0], "beta": 0}


def relabel(label):
    return {"type": "label_objects", "labels": {"a": label}}


def test_a_date_is_the_end_of_the_local_day(client, space, in_berlin):
    late, past_midnight = "2026-07-01T21:59:59", "2026-07-01T22:00:00"
    send_dated(
        client,
        space,
        [("2026-06-30T08:00:00", CREATE), (late, relabel(1)), (past_midnight, relabel(2))],
    )
    expected = {
        "2026-07-01": (2, "2026-07-01T23:59:59.999+02:00"),
        date(2026, 6, 30): (1, "2026-06-30T23:59:59.999+02:00"),
        "2026-07-02 00:00": (3, "2026-07-02T00:00:00.000+02:00"),
        "2026-07-01t21:59:59z": (2, "2026-07-01T21:59:59.000+00:00"),
        datetime(2026, 7, 1, 21, 59, 58, tzinfo=UTC): (1, "2026-07-01T21:59:58.000+00:00"),
    }
    for at, moment in expected.items():
        for answer in (client.summary(space, at), client.explain(space, "a", at)):
            assert (answer["version"], answer["at"]) == moment
    assert client.diff(space, "2026-06-30", "2026-07-02")["end"] == 3
    assert [each.version for each in client.follow(space, "2026-07-01").drain()] == [3]
    assert client.history(space, "a", since="2026-07-01")["since"] == 1
    with pytest.raises(NotFound, match=r"did not exist at 2026-06-29T23:59:59\.999\+02:00"):
        client.snapshot(space, "2026-06-29")


@embedded_only
def test_each_instant_finds_its_version_in_a_long_history(client, space):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    times = [start + timedelta(hours=version // 2) for version in range(600)]
    commands = [CREATE, *map(relabel, range(599))]
    send_dated(client, space, zip((each.isoformat()[:19] for each in times), commands, strict=True))
    for hour in range(300):
        instant = start + timedelta(hours=hour, minutes=hour % 2)
        assert client.version_at(space, instant)["version"] == 2 * hour + 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("04/01/2027", "not a version, a date or a time"),
        ("2027-02-30", "not a version, a date or a time"),
        ("0001-01-01", "not a version, a date or a time"),
        (True, "not a version, a date or a time"),
        ("2026-10-25 02:30", "clocks changed.*2026-10-25T02:30:00\\+02:00"),
        ("2026-03-29 02:30", "clocks changed"),
    ],
)
def test_what_is_no_single_instant_is_refused(in_berlin, given, cause):
    with pytest.raises(BadInput, match=cause):
        version_or_instant(given)


def test_a_history_has_each_change_with_its_cause(client, space):
    ward(client, space)
    client.upsert(space, [{"object": "new", "values": {"fever": "high"}}], id="admission")
    client.label_objects(space, {"p2": "well"})
    client.label_objects(space, {"p1": "well"})
    client.upsert(space, [{"object": "new", "values": {"fever": "none"}, "label": "well"}])
    client.remove_objects(space, ["new"])
    changes = client.history(space, "new")["changes"]

    def after(transitions):
        return {name: each["after"] for name, each in transitions.items()}

    told = [(e["version"], e["event"], after(e["values"]), after(e["decisions"])) for e in changes]
    assert told == [
        (3, "joined", {"fever": "high"}, {"optimistic": "ill"}),
        (5, "changed", {}, {"optimistic": None}),
        (6, "changed", {"fever": "none"}, {"optimistic": "well"}),
        (7, "left", {"fever": None}, {"optimistic": None}),
    ]
    assert changes[0]["cause"] == {"type": "upsert", "name": None, "id": "admission"}
    assert changes[2]["label"] == {"before": None, "after": "well"}
    assert [each["time"] for each in changes] == [
        client.summary(space, v)["time"] for v in (3, 5, 6, 7)
    ]
    first, *_ = client.history(space, "new", since=4)["changes"]
    assert (first["version"], first["event"], first["cause"]) == (4, "present", None)


@embedded_only
def test_a_history_adds_up_to_every_version(client, space):
    script = script_for(space, 4)
    for _ in range(2):
        live(client, script, 50)
        client.compact("1h")
    assert client.summary(space)["numbering"]
    spaces = {version: client.space(space, version) for version in client.versions(space)}
    tables = {version: rows_of(copy) for version, copy in spaces.items()}
    for id in sorted({id for table in tables.values() for id in table})[::5]:
        changes = {each["version"]: each for each in client.history(space, id)["changes"]}
        told = {"label": {}, "decisions": {}, "values": {}}
        for version, table in tables.items():
            change = changes.get(version, {})
            for part, known in told.items():
                given = (
                    {part: change[part]}
                    if change.get(part) and part == "label"
                    else change.get(part)
                )
                known |= {name: each["after"] for name, each in (given or {}).items()}
            row = table.get(id, {part: {} for part in told})
            assert {part: filled(told[part]) for part in told} == {p: filled(row[p]) for p in told}


@embedded_only
def test_a_history_leaps_over_the_versions_without_the_object(client, space):
    ward(client, space)
    stays = [{"object": "guest"}, {"object": "guest", "remove": True}] * 2
    for record in stays:
        for _ in range(1 if record.get("remove") else 5):
            client.send_all(
                [{"type": "label_objects", "space": space, "labels": {"p0": "ill"}}] * 40
            )
        client.upsert(space, [record])
    replayed = []
    history = client.history(space, "guest", progress=lambda _, done, total: replayed.append(done))
    told = [(each["version"], each["event"]) for each in history["changes"]]
    assert told == [(203, "joined"), (244, "left"), (445, "joined"), (486, "left")]
    assert len(replayed) < 100


def rows_of(copy):
    """By id. A number in a column of intervals is one with equal ends."""
    rows, decided = {}, {model: exporting.regions(copy, model).to_pylist() for model in copy.models}
    for number, row in enumerate(copy.values().to_pylist()):
        id = row.pop("object")
        rows[id] = {
            "label": {"label": decided[copy.models[0]][number]["label"]},
            "decisions": {model: each[number]["decision"] for model, each in decided.items()},
            "values": {
                n: v[0] if isinstance(v, list) and v[0] == v[1] else v for n, v in row.items()
            },
        }
    return rows


def filled(mapping):
    return {name: value for name, value in mapping.items() if value is not None}
