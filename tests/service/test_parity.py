"""The client takes what `Space` takes, to the same effect, and refuses what it refuses."""

from datetime import date
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_app import BadInput, Refusal, Space
from tests.core.driving import TOLERANCE

pytestmark = pytest.mark.parametrize("environment", ["embedded"], indirect=True)

INF, NAN = float("inf"), float("nan")
DECISION, COLUMNS = ["a", "b", "a", "b"], {"col": [1, 2, 1, 2]}
CUT = {"kind": "bins", "edges": [0.1]}
LOWS = np.array([1, 5, 1, 5])

# Each call, and the plain one that it means.
MEANINGS = [
    (("add", "y", list(np.float32([0.1, 0.2, 0.1, 0.1])), CUT), ("y", [0.1, 0.2, 0.1, 0.1], CUT)),
    (("add", "y", [1, pd.NA, None, 2]), ("y", [1, None, None, 2])),
    (
        ("add", "y", list(zip(LOWS, LOWS + 1, strict=True)), TOLERANCE),
        ("y", [[1, 2], [5, 6]] * 2, TOLERANCE),
    ),
    (("add", "y", LOWS, CUT | {"edges": range(2)}), ("y", [1, 5, 1, 5], CUT | {"edges": [0, 1]})),
    *(
        (("add_objects", ["n"], ["b"], values), (["n"], ["b"], {"x": {"col": [1]}}))
        for values in ({"x": [1]}, pd.DataFrame({"col": [1]}), pl.DataFrame({"col": [1]}))
    ),
    (("label_objects", {np.int64(1): np.int8(3), 2.0: NAN}), ({"1": "3", "2": None},)),
    (("label_objects", pd.Series([3, None], [1, 2], "Int64")), ({"1": "3", "2": None},)),
]
MISTAKES = [
    (("add", "y", [np.float32(INF)] * 4, CUT), "inf is not finite"),
    (("add", "y", [np.array([1, INF])] * 4, TOLERANCE), "not finite"),
    (("add", "y", [np.datetime64("2020-01-01", "ns")] * 4), "is not a number, text"),
    (("add", "y", [UUID(int=1)] * 4), "is not a number, text"),
    (("add", "y", [2**64] * 4), "too large for a 64-bit integer"),
    (("add", "y", pd.Series(pd.to_datetime(["2020-01-01"] * 4))), "has the type timestamp"),
    (("add", "y", "abcd"), "column 'y' cannot be read as a column"),
    (("add", "y", iter(LOWS)), "column 'y' cannot be read as a column"),
    (("add", "y", LOWS, CUT | {"count": NAN}), r"^bins.count: .* \(got nan\)$"),
    (("add", "y", LOWS, CUT | {"edges": [INF]}), r"^bins.edges.0: [a-zA-Z ]* \(got inf\)$"),
    (("add", "y", LOWS, {"count": 2}), "^kind: Field required$"),
    (("add", "y", LOWS, {"kind": "bin"}), r"^kind: Input should be one of .* \(got 'bin'\)$"),
    (("add_objects", ["n"], ["a"], None), "needs values for exactly"),
    (("remove_objects", "12"), "objects cannot be read as a column"),
    (("remove", ["x"]), "name: Input should be a valid string"),
    (("label_objects", {1: INF}), "inf is not finite"),
    (("label_objects", {1: date(2020, 1, 1)}), "is not a number, text"),
    (("label_objects", {None: "a"}), "an id cannot be null"),
    (("label_objects", pd.Series(["a", "b"], [1, 1])), "given twice"),
    (("label_objects", ["a"]), "labels must map"),
]


def engine():
    space = Space(DECISION, beta=0.1)
    space.add("x", COLUMNS)
    return space


@pytest.fixture(autouse=True)
def _created(client, space):
    client.create(space, DECISION, beta=0.1)
    client.add(space, "x", COLUMNS)


@pytest.mark.parametrize(("call", "meaning"), MEANINGS)
def test_both_take(client, space, call, meaning):
    (method, *arguments), alone, plain = call, engine(), engine()
    getattr(plain, method)(*meaning)
    getattr(alone, method)(*arguments)
    getattr(client, method)(space, *arguments)
    assert client.snapshot(space).to_arrow() == alone.to_arrow() == plain.to_arrow()


@pytest.mark.parametrize(("call", "cause"), MISTAKES)
def test_both_refuse(client, space, call, cause):
    method, *arguments = call
    with pytest.raises(Refusal, match=cause) as alone:
        getattr(engine(), method)(*arguments)
    with pytest.raises(Refusal, match=cause) as served:
        getattr(client, method)(space, *arguments)
    assert served.value.code == alone.value.code


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"models": "consensus"}, "a model is optimistic, pessimistic or"),
        ({"models": None}, "models: Input should be a valid list"),
        ({"beta": NAN}, "got nan"),
        ({"decision": [np.float32(INF)]}, "inf is not finite"),
        ({"decision": [[1, 2]]}, "not lists"),
    ],
)
def test_both_refuse_to_create(client, given, cause):
    for create in (Space, lambda **given: client.create("new", **given)):
        with pytest.raises(Refusal, match=cause):
            create(**{"decision": DECISION, "beta": 0.1, **given})


def test_a_guard_that_is_nan_does_not_vanish(client, space):
    with pytest.raises(Refusal, match="'expected_version' holds a number that is not finite"):
        client.remove(space, "x", expected_version=NAN)


def test_send_all_sends_although_nobody_reads_its_outcomes(client, space):
    command = {"type": "remove_structure", "space": space, "name": "x"}
    client.send_all([command])
    assert client.summary(space)["structures"] == []
    with pytest.raises(BadInput, match="A command is a dict"):
        client.send_all(command)


def test_where_to_follow_from(client, space):
    starts = np.int64(2), client.snapshot(space), client.snapshot(space, at=2)
    client.remove(space, "x")
    for start in starts:
        assert [each["version"] for each in client.events(space, start).drain()] == [3]
        assert [each.version for each in client.follow(space, start).drain()] == [3]
    for subscribe in (client.events, client.follow):
        with pytest.raises(BadInput, match="not of 'other'"):
            subscribe("other", starts[1])
        with pytest.raises(BadInput, match="negative"):
            subscribe(space, -1)


def test_a_version_is_a_whole_number(client, space):
    for read in (client.snapshot, client.space, client.follow, lambda s, v: client.diff(s, 1, v)):
        with pytest.raises(BadInput, match=r"2\.5 is not a version, a date or a time"):
            read(space, 2.5)
