"""The routes, against the client that they wrap."""

import random
from urllib.parse import quote

import pytest

from stream_app.web import paging, snapshots

CREATE = {"type": "create_space", "space": "s", "decision": ["a", "a", "b"], "beta": 0}
TABLE = "id,colour,weight,class\nx,red,1.5,a\ny,red,2.5,a\nz,blue,3.5,b\nw,blue,4.5,\n"


def test_both_modes_take_commands_and_show_what_the_client_shows(start_site, client, space):
    http = start_site(client).http
    add = {"type": "add_structure", "name": "c", "columns": {"c": [1, 2, 2]}, "id": "once"}
    answers = [http.post("commands", json=each | {"space": space}) for each in (CREATE, add, add)]
    assert [(each.status_code, each.json()["type"]) for each in answers] == [
        (200, "changed"),
        (200, "changed"),
        (200, "duplicate"),
    ]
    shown = http.get(f"spaces/{space}").json()
    assert shown == client.snapshot(space).to_dict()
    assert shown["models"]["optimistic"]["classes"]["a"]["lower"] == ["1"]
    assert http.get(f"spaces/{space}?at=1").json() == client.snapshot(space, 1).to_dict()
    assert http.get(f"spaces/{space}/summary").json() == client.summary(space)
    assert http.get(f"spaces/{space}/summary?at=1").json() == client.summary(space, 1)
    assert http.get(f"spaces/{space}/explain?object=2").json() == client.explain(space, "2")
    assert http.post(f"spaces/{space}/audit?every_version=true").json()["passed"]
    assert space in [each["space"] for each in http.get("spaces").json()]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", "malformed"),
        (b'{"space": "a", "space": "b"}', "malformed"),
        (b'{"type": "remove_structure", "space": "nowhere", "name": "a"}', "unknown_space"),
        (b'{"type": "remove_structure", "space": "students", "nmae": "a1"}', "invalid"),
    ],
)
def test_a_rejection_is_the_outcome_with_status_422(site, students, body, code):
    answer = site.http.post("commands", content=body)
    outcome = answer.json()
    assert (answer.status_code, outcome["type"], outcome["code"]) == (422, "rejected", code)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("spaces/nowhere", 404, "no space 'nowhere'"),
        ("spaces/students?at=6", 404, "versions 1 to 5"),
        ("spaces/students?limt=3", 422, "'limt': unknown parameter"),
        ("spaces/students/objects?model=hopeful", 404, "'optimistic', 'pessimistic'"),
        ("spaces/students/objects?class=3", 404, "no class '3'"),
        ("spaces/students/objects?limit=1001", 422, "'limit'"),
        ("spaces/students/explain?object=x9", 404, "no object 'x9'"),
        ("spaces/students/explain", 422, "'object'"),
        ("spaces/%FF", 422, "UTF-8"),
        ("commands", 405, "Method Not Allowed"),
    ],
)
def test_errors_name_their_cause(site, students, path, status, words):
    answer = site.http.get(path)
    assert answer.status_code == status
    assert words in answer.json()["message"]


def test_a_name_may_hold_any_character(site):
    names = ["a/b", "a/summary", "../x", "a%2Fb", "?#&= +", "é\n猫", "@..", "@.", "...", "/"]
    paths = {name: quote(name, safe="") for name in names} | {".": "@.", "..": "@.."}
    for name in paths:
        site.client.create(name, [1], 0)
    for name, path in paths.items():
        assert site.http.get(f"spaces/{path}").json()["space"] == name
        assert site.http.get(f"spaces/{path}/summary").json()["space"] == name


@pytest.fixture
def mixed(embedded):
    """Objects in all four regions, some of them unlabelled, and some removed."""
    choice, size = random.Random(1).choice, 200
    labels = [choice(["a", "b", "b", None]) for _ in range(size)]
    embedded.create("s", labels, 0.3, [f"Id{size - number}" for number in range(size)])
    for name in "pq":
        embedded.add("s", name, [choice(range(40)) for _ in range(size)])
    embedded.remove_objects("s", [f"Id{number}" for number in range(3, size, 7)])
    return embedded.snapshot("s")


def test_pages_add_up_to_the_whole(site, mixed):
    pages, offset = [], 0
    while offset is not None:
        pages.append(site.http.get(f"spaces/s?offset={offset}&limit=50").json())
        offset = pages[-1]["next"]
    assert len(pages) == 4
    for model, measures in mixed.to_dict()["models"].items():
        for label, whole in measures["classes"].items():
            parts = [page["models"][model]["classes"][label] for page in pages]
            assert {part["accept"] for part in parts} == {whole["accept"]}
            for side in ("lower", "upper"):
                assert [id for part in parts for id in part[side]] == whole[side]


def test_a_large_space_must_be_read_in_pages(site, mixed, monkeypatch):
    monkeypatch.setattr(paging, "_CELLS", 400)
    assert "limit of at most 100" in site.http.get("spaces/s").json()["message"]
    assert site.http.get("spaces/s?limit=101").status_code == 422
    assert site.http.get("spaces/s?limit=100").json()["next"] == 100


def test_objects_are_filtered_searched_and_paged(site, mixed):
    def rows(query):
        return site.http.get(f"spaces/s/objects?class=b&{query}").json()["rows"]

    copy = site.client.space("s")
    for region in ("accept", "defer", "conflict", "reject"):
        found = rows(f"region={region}&limit=1000")
        assert [row["object"] for row in found] == mixed.region("b", region) != []
        for row in found:
            truth = copy.explain(row["object"])
            expected = truth["label"], region, truth["decisions"]["optimistic"]
            assert (row["label"], row["region"], row["decision"]) == expected
    assert [row["object"] for row in rows("offset=5&limit=3")] == mixed.objects[5:8]
    assert [row["object"] for row in rows("search=iD20")] == ["Id200", "Id20"]
    assert [row["object"] for row in rows("search=Id20")] == ["Id20", "Id200"]
    assert rows("search=.") == rows("search=Id199") == []
    assert rows("search=Id199&at=1")[0]["region"] is None


def test_snapshots_are_kept_by_version_within_a_bound(embedded, students, monkeypatch):
    monkeypatch.setattr(snapshots, "_KEPT", 2)
    kept = snapshots.Snapshots(embedded)
    latest = kept.get("students", None)
    assert kept.get("students", None) is latest
    embedded.send(students[0])
    assert kept.get("students", None).version == 6
    assert kept.get("students", 5) is latest
    assert [kept.get("students", at).version for at in (2, 3)] == [2, 3]
    assert kept.get("students", 5) is not latest
    monkeypatch.setattr(snapshots, "_KEPT_BYTES", 10)
    assert kept.get("students", 4) is not kept.get("students", 4)


def test_the_versions_before_damage_can_still_be_read(site, students, database):
    database("UPDATE events SET value = x'00' WHERE position = 3")
    database("DELETE FROM cache")
    assert site.http.get("spaces/students").json()["code"] == "damaged_log"
    assert site.http.get("spaces/students?at=3").json()["structures"] == ["a1", "a2"]


def test_a_preview_sends_nothing(site):
    preview = site.http.post("tables/preview?id=id&bins=2", content=TABLE).json()
    assert (preview["rows"], preview["decision"], preview["problem"]) == (4, "class", None)
    assert preview["columns"][1] == {"name": "colour", "examples": ["red", "blue"]}
    assert preview["structures"] == [
        {"name": "colour", "kinds": {"colour": "text"}, "note": "2 distinct values"},
        {"name": "weight", "kinds": {"weight": "number"}, "note": "2 equal-frequency bins"},
    ]
    refused = site.http.post("tables/preview?decision=clas", content=TABLE).json()
    assert "Did you mean 'class'?" in refused["problem"]
    assert len(refused["columns"]) == 4
    assert site.client.spaces() == []


def test_a_table_is_loaded_once_and_extended(site, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    path = "spaces/s/table?decision=class&id=id&beta=0.2&models=pessimistic&filename=../t.csv"
    assert site.http.post(path, content=TABLE).json()["added"] == ["colour", "weight"]
    assert site.http.post(path, content=TABLE).json()["added"] == []
    assert site.http.post(path, content=TABLE + "v,red,1,a\n").json()["code"] == "space_exists"
    more = site.http.post("spaces/s/columns?id=id", content="id\tn\nw\t1\nz\t1\ny\t1\nx\t2\n")
    assert more.json()["version"] == 4
    summary = site.client.summary("s")
    assert (summary["beta"], list(summary["models"])) == (0.2, ["pessimistic"])
    assert summary["structures"] == ["colour", "weight", "n"]
    assert list(folder.iterdir()) == []


def test_records_arrive_as_a_command_or_as_a_table(site):
    site.http.post("spaces/s/table?decision=class&id=id&classes=a&classes=b", content=TABLE)
    command = {"type": "upsert", "space": "s"}
    record = {"object": "v", "values": {"colour": "red"}}
    outcome = site.http.post("commands", json=command | {"records": [record]}).json()
    assert (outcome["version"], outcome["objects_added"][0]["ids"]) == (4, ["v"])
    mistyped = site.http.post("commands", json=command | {"records": [record | {"label": "A"}]})
    assert (mistyped.status_code, mistyped.json()["code"]) == (422, "bad_value")

    answer = site.http.post("spaces/s/records", content="id;colour\nv;green\nu;red\n").json()
    assert answer["notes"] == ["Column 'colour' has values new to the space: 'green'."]
    assert answer["outcome"] == list(site.client.events("s", after=4).drain())[-1]
    assert site.client.space("s").values()["colour"].to_pylist()[-2:] == ["green", "red"]
    unknown = site.http.post("spaces/s/records", content="id,color\nv,red\n")
    assert (unknown.status_code, unknown.json()["code"]) == (422, "invalid")
    assert site.http.post("tables/preview?space=s", content="ID,n\nv,1\n").json()["id"] == "ID"


@pytest.mark.parametrize("path", ["commands", "tables/preview"])
def test_bodies_have_a_limit_whether_or_not_they_state_their_length(start_site, path):
    http, body = start_site(upload_bytes=len(TABLE), command_bytes=len(TABLE)).http, TABLE.encode()
    assert http.post(path, content=body).status_code != 413
    for content in (body + b"\n", iter([body, b"\n"])):
        answer = http.post(path, content=content)
        assert answer.status_code == 413
        assert f"{len(TABLE)} bytes" in answer.json()["message"]


def test_dates_history_and_what_is_gone(site, students):
    def get(path, **query):
        return site.http.get(f"spaces/students{path}", params=query)

    id = site.client.snapshot("students").objects[0]
    for path, query in (("", {}), ("/summary", {}), ("/objects", {}), ("/explain", {"object": id})):
        answer = get(path, at="2999-01-01T00:00+01:00", **query).json()
        assert (answer["version"], answer["at"]) == (5, "2999-01-01T00:00:00.000+01:00")
    assert "at" not in get("/summary", at=5).json()
    assert get("/history", object=id).json() == site.client.history("students", id)
    assert [get("", at=at).status_code for at in (3, "soon", "2001-01-01")] == [200, 422, 404]
    site.client.compact(0)
    gone = get("", at=3)
    assert (gone.status_code, gone.json()["code"]) == (410, "gone")
    site.http.post("commands", json={"type": "delete_space", "space": "students"})
    assert [get("", **query).status_code for query in ({}, {"at": 5})] == [404, 404]
