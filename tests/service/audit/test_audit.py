"""The audit can fail, and says where."""

import pytest

from stream_app import DamagedLog, NotFound, Refusal
from stream_app.core.approximation import theorems
from tests.service.driving import Tampering, send_students

only_embedded = pytest.mark.parametrize("environment", ["embedded"], indirect=True)


@pytest.mark.parametrize(("position", "missing", "extra"), [(1, ["x2"], []), (0, [], ["x1"])])
def test_one_flipped_bit_is_named_and_repaired(client, space, position, missing, extra):
    send_students(client, space)
    Tampering(client, space).flip_bit("optimistic:lower:2", position)
    difference = client.audit(space)["difference"]
    assert difference["source"] == "cache"
    assert difference["version"] == 5
    assert difference["set"] == {"model": "optimistic", "class": "2", "set": "lower"}
    assert (difference["missing"], difference["extra"]) == (missing, extra)
    assert client.audit(space, repair=True)["passed"]


def test_a_reader_never_returns_a_flipped_bit(client, space):
    send_students(client, space)
    Tampering(client, space).flip_bit("optimistic:lower:2", 0)
    assert client.snapshot(space).lower(2) == ["x2", "x3", "x6"]


def test_a_lost_cache_comes_back_and_is_no_unknown_space(client, space):
    send_students(client, space)
    before = client.snapshot(space).to_dict()
    Tampering(client, space).lose_cache()
    assert client.snapshot(space).to_dict() == before
    Tampering(client, space).lose_cache()
    assert client.remove(space, "a1").version == 6
    assert client.audit(space, every_version=True)["passed"]


def test_a_forged_event_stops_its_space_and_no_other(client, space, tmp_path):
    last = send_students(client, space)[-1]
    Tampering(client, space).publish(last | {"version": 6})
    difference = client.audit(space)["difference"]
    assert (difference["source"], difference["version"]) == ("log", 6)
    assert "not a command in the log" in difference["message"]
    with pytest.raises(DamagedLog, match="after version 5"):
        client.snapshot(space)
    with pytest.raises(Refusal, match="damaged"):
        client.remove(space, "a1")
    assert "damaged" in next(each for each in client.spaces() if each["space"] == space)

    with pytest.raises(DamagedLog, match="only the 5 versions"):
        client.export_log(space, tmp_path / "rescued")
    assert client.import_log(tmp_path / "rescued", f"{space}-2") == (f"{space}-2", 5)
    assert client.snapshot(f"{space}-2").lower(2) == client.snapshot(space, at=5).lower(2)


@pytest.mark.parametrize("forged", [{"version": 9}, {"type": "surprise"}, {"parts": 2}])
def test_an_event_out_of_line_fails_the_audit(client, space, forged):
    last = send_students(client, space)[-1]
    tampering = Tampering(client, space)
    tampering.publish(last | {"version": 6} | forged)
    assert client.audit(space)["difference"]["source"] == "log"


@only_embedded
def test_an_altered_event_is_found_at_its_version(client, space):
    events = send_students(client, space)
    change = next(each for each in events[1]["changes"] if each["added"] == ["x7", "x8"])
    change.update(added=["x7"], size=1)
    Tampering(client, space).rewrite(1, events[1])
    difference = client.audit(space)["difference"]
    assert (difference["source"], difference["version"]) == ("events", 2)
    assert (difference["set"]["class"], difference["missing"]) == ("1", ["x8"])


@only_embedded
def test_an_altered_measure_needs_every_version(client, space):
    events = send_students(client, space)
    events[2]["measures"]["models"]["optimistic"]["dependence"] = 0.99
    Tampering(client, space).rewrite(2, events[2])
    assert client.audit(space)["passed"]
    difference = client.audit(space, every_version=True)["difference"]
    assert difference["version"] == 3
    assert "models/optimistic/dependence is 0.99" in difference["message"]


@only_embedded
def test_a_wrong_theorem_fails_the_audit(client, space, monkeypatch):
    monkeypatch.setattr(theorems, "unite", theorems.intersect)
    send_students(client, space)
    difference = client.audit(space)["difference"]
    assert (difference["source"], difference["version"]) == ("events", 3)


def test_an_unknown_space_cannot_pass(client, space):
    with pytest.raises(NotFound, match=space):
        client.audit(space)
