"""Harm to any part of the cache is mended, and the next audit says so."""

import pytest

from stream_app import Refusal
from tests.service.driving import Tampering

HARM = [
    ("sets", "optimistic:lower:1", None),
    ("directory", "space:{}", b"{}"),
    ("directory", "checksum:{}", None),
    ("objects", "labels:0", b"x"),
    ("structures", "a", None),
    ("sizes", "a", b"[]"),
    ("parts", "column:a", None),
    ("pages:0", "values:0", b"x"),
    ("values:0", "0", b"[]"),
    ("tally", "consensus:0.8:0", b"x"),
    ("models", "optimistic", b'{"kind":"pessimistic"}'),
    ("ids", "rows:0", None),
]


@pytest.fixture
def tampering(client, space):
    client.create(space, [1, 2, 1], beta=0.1, models=["optimistic", "consensus:0.8"], id="first")
    client.add(space, "a", [1, 2, 3])
    return Tampering(client, space)


def sections_reported(client, space):
    audit = client.audit(space)
    assert (audit["passed"], audit["difference"]["source"]) == (False, "cache")
    assert "rebuilt from the log" in audit["difference"]["message"]
    assert client.audit(space)["passed"]
    return [each["section"] for each in audit["rebuilds"] if each["space"] == space]


def test_the_audit_finds_it_in_every_section_or_hears_of_it_from_a_read(client, space, tampering):
    for section, field, value in HARM:
        for read_first in (False, True):
            tampering.alter(section, field.format(space), value)
            if read_first and section != "ids":
                assert client.space(space).lower(1) == ["1", "3"]
            assert sections_reported(client, space) == [section.replace("directory", "head")]


def test_a_space_without_its_head_is_not_free_to_be_created_again(client, space, tampering):
    client.summary(space)
    tampering.forget_head()
    assert client.summary(space)["version"] == 2
    with pytest.raises(Refusal, match="already"):
        client.create(space, [1], beta=0)
    assert sections_reported(client, space) == ["head"]


def test_the_audit_finds_a_space_of_which_nothing_is_left(client, space, tampering):
    tampering.lose_section("models")
    tampering.forget_head()
    assert sections_reported(client, space) == ["head"]


@pytest.mark.parametrize("environment", ["embedded"], indirect=True)
def test_the_rebuild_is_logged_once_and_a_neighbour_s_audit_lists_it(
    client, space, tampering, caplog
):
    client.create("neighbour", [1], beta=0)
    tampering.alter("objects", "labels:0", b"x")
    client.snapshot(space)
    audit = client.audit("neighbour", repair=True)
    assert (audit["passed"], [each["space"] for each in audit["rebuilds"]]) == (True, [space])
    assert caplog.text.count(f"the section 'objects' of '{space}' was found lost or altered") == 1
    assert client.audit(space, repair=True)["passed"]
    assert client.audit("neighbour")["rebuilds"] == []
