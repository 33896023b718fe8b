"""Server-sent events."""

import json
import socket
import time
from contextlib import contextmanager
from itertools import takewhile

import numpy as np
import pytest

from stream_app import DamagedLog
from stream_app.web.cursors import OutcomeCursor


@contextmanager
def subscribed(site, path, **headers):
    def events(lines):
        fields = {}
        for line in lines:
            if line:
                fields.update([line.split(": ", 1)])
            elif "data" in fields:
                yield fields | {"data": json.loads(fields["data"])}
                fields = {}

    with site.http.stream("GET", f"spaces/{path}", headers=headers) as response:
        response.raise_for_status()
        yield events(response.iter_lines())


def past(events):
    return list(takewhile(lambda event: event.get("event") != "current", events))


def test_a_stream_resumes_after_any_event_in_both_modes(start_site, client, space):
    site, wrong = start_site(client), {"type": "remove_structure", "space": space, "name": "no"}
    outcomes = [client.send(wrong)]
    with subscribed(site, f"{space}/events") as events:
        assert [event["id"] for event in past(events)] == ["0.1"]
        create = {"type": "create_space", "space": space, "decision": [1, 2], "beta": 0, "id": "c"}
        add = {"type": "add_structure", "space": space, "name": "a", "columns": {"a": [1, 2]}}
        outcomes += client.send_all([create, wrong, create, add, wrong])
        assert [next(events)["data"] for _ in range(5)] == outcomes[1:]
    ids = ["0.1", "1", "1.1", "1.2", "2", "2.1"]
    for index, id in enumerate(ids, 1):
        with subscribed(site, f"{space}/events?after=1", **{"Last-Event-ID": id}) as events:
            resumed = [(event["id"], event["data"]) for event in past(events)]
        assert resumed == list(zip(ids, outcomes, strict=True))[index:]
    with subscribed(site, f"{space}/feed?after=1") as events:
        assert [event["id"] for event in past(events)] == ids[2:]


def test_a_resumed_stream_skips_nothing_for_outcomes_that_were_compacted_away(site):
    client, wrong = site.client, {"type": "remove_structure", "space": "s", "name": "no"}
    client.create("s", [1, 2], 0)
    client.send_all([wrong, wrong])
    client.compact("0")
    missed = client.send(wrong | {"id": "missed"})
    with subscribed(site, "s/events", **{"Last-Event-ID": "1.2"}) as events:
        whole, after = (event["data"] for event in past(events))
    assert (whole["type"], after) == ("checkpoint", missed)


def test_decisions_resume_after_any_record_in_both_modes(start_site, client, space):
    site, path = start_site(client), f"{space}/decisions"
    client.create(space, ["a", "b", None], 0, ["x", "y", "z"])
    same = client.decisions(space)
    with subscribed(site, path) as events:
        seen = past(events)
        client.add(space, "v", [1, 2, 1])
        client.label_objects(space, {"x": "a"})
        client.remove_objects(space, ["y", "z"])
        seen += [next(events) for _ in range(5)]
    assert [event["data"] for event in seen] == list(same.drain())
    ids = ["all-1.1", "all-1.2", "1", "1.1", "1.2", "2", "3.1", "4"]
    assert [event["id"] for event in seen] == ids
    for index, id in enumerate(ids, 1):
        with subscribed(site, path, **{"Last-Event-ID": id}) as events:
            assert past(events) == seen[index:]
    with subscribed(site, f"{path}?after=0") as events:
        assert past(events) == seen
    one = site.http.get(f"spaces/{space}/decision", params={"object": "x"}).json()
    assert (one["decision"], one["version"]) == ("a", 4)
    assert site.http.get(f"spaces/{space}/decision?object=y").status_code == 404


@pytest.mark.parametrize("encoding", ["ids", "roaring"])
def test_the_feed_has_counts_in_place_of_lists(site, encoding):
    size = 120_000  # Enough for an id list to come in several pieces.
    labels = np.arange(size) % 2
    site.client.create("s", labels, 0, models=["pessimistic"], encoding=encoding)
    site.client.add("s", "all", labels)
    site.client.add("s", "most", np.where(np.arange(size) < 10, 2, labels))
    with subscribed(site, "s/feed") as events:
        briefs = [event["data"] for event in past(events)]
    assert briefs[1]["moved"]["pessimistic"]["0"]["lower"] == {"added": size // 2, "removed": 0}
    assert briefs[2]["moved"]["pessimistic"]["0"] == {
        "lower": {"added": 0, "removed": 5},
        "upper": {"added": 5, "removed": 0},
    }
    assert briefs[2]["models"] == site.client.summary("s")["models"]
    assert len(json.dumps(briefs)) < 2500
    moves = [site.client.explain("s", id)["last_moved"]["pessimistic"]["name"] for id in (10, 11)]
    assert moves == ["most", "all"]


def test_the_feed_describes_one_of_many_classes(site):
    site.client.create("s", list(range(51)), 0)
    site.client.add("s", "a", list(range(51)))
    with subscribed(site, "s/feed?class=7") as events:
        brief = past(events)[1]["data"]
    assert brief["partial"]
    assert list(brief["models"]["optimistic"]["classes"]) == ["7"]
    assert list(brief["moved"]["optimistic"]) == ["7"]


def test_a_subscriber_that_does_not_read_is_not_read_for(site, monkeypatch):
    labels, versions, pulled = np.arange(2000) % 2, 40, []
    site.client.create("s", labels, 0, [f"{number:0>60}" for number in range(2000)])
    for _ in range(versions // 2):
        site.client.add("s", "a", labels)
        site.client.remove("s", "a")
    made = OutcomeCursor._events
    monkeypatch.setattr(OutcomeCursor, "_events", lambda *args: pulled.append(1) or made(*args))
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", site.port))
        stalled.sendall(b"GET /api/spaces/s/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        stalled.recv(1)
        # In the time that another subscriber gets them all, this one could have had them too.
        with subscribed(site, "s/events") as events:
            assert len(past(events)) == versions + 1
        assert len(pulled) - (versions + 1) < versions / 2


def test_subscribers_are_limited_and_give_their_seats_back(start_site):
    site = start_site(subscribers=1)
    with subscribed(site, "s/feed") as events:
        past(events)
        assert "as many subscribers" in site.http.get("spaces/s/feed").json()["message"]
        assert site.http.get("spaces").status_code == 200
    while not site.context.seats.value:
        time.sleep(0.02)
    with subscribed(site, "s/feed") as events:
        assert next(events)["event"] == "current"


def test_a_damaged_log_ends_the_stream_with_its_cause(site, students, database):
    database("UPDATE events SET value = x'00' WHERE position = 2")
    with subscribed(site, "students/feed") as events:
        *sound, last = events
    assert [event["id"] for event in sound] == ["1", "2"]
    assert (last["event"], last["data"]["code"]) == ("problem", "damaged_log")


def test_a_subscription_never_goes_past_damage(embedded, students, database):
    database("UPDATE events SET value = x'00' WHERE position = 2")
    subscription = embedded.events("students", after=0)
    assert [event["version"] for event in subscription.poll()] == [1, 2]
    embedded.send(students[0])
    for _ in range(2):
        with pytest.raises(DamagedLog, match="offset 2"):
            subscription.poll()
