"""A space as a table kept by id, through `Space`."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from stream_app import Code, Refusal, Space
from tests.core.driving import sets_of

NAMES = ["ann", "bo", "cy"]


@pytest.fixture
def space():
    space = Space(["good", "bad", None], 0.1, NAMES, classes=["good", "bad"])
    space.add("debt", [10, 9000, 20], {"kind": "bins", "edges": [0, 7000]})
    space.add("town", ["Bath", "York", "Bath"])
    return space


def column(space, name):
    values = space.values()
    return dict(zip(values["object"].to_pylist(), values[name].to_pylist(), strict=True))


def test_a_gap_is_no_evidence(space):
    space.upsert([{"object": "dee", "label": "good"}, {"object": "ed"}])
    assert space.region("good", "accept") == ["ann", "cy"]
    assert space.region("good", "defer") == ["dee", "ed"]


def test_only_the_net_effect_is_reported(space):
    there_and_back = [{"object": "cy", "values": {"town": town}} for town in ("York", "Bath")]
    passing = [{"object": "dee", "label": "bad"}, {"object": "dee", "remove": True}]
    change = space.upsert(there_and_back + passing)
    assert (change.sets, change.joined, change.left) == ([], None, None)


def test_a_table_is_upserted_by_its_id_column_or_its_index(space):
    frame = pd.DataFrame({"who": ["dee", "bo"], "debt": [5.5, np.nan], "label": ["good", "good"]})
    space.upsert(frame, id="who")
    assert column(space, "debt") == {"ann": 10, "bo": None, "cy": 20, "dee": 5.5}
    space.upsert(pd.DataFrame({"town": ["Ely"]}, index=["dee"]))
    assert column(space, "town") == {"ann": "Bath", "bo": "York", "cy": "Bath", "dee": "Ely"}
    assert space.classes == ["good"]


def test_a_pandas_index_of_ids_is_followed(space):
    space.add("late", pd.Series({"cy": "no", "ann": "yes"}))
    assert column(space, "late") == {"ann": "yes", "bo": None, "cy": "no"}
    space.add("plain", pd.Series(["x", "y", "z"]))
    assert column(space, "plain") == dict(zip(NAMES, "xyz", strict=True))
    with pytest.raises(Refusal, match="and also 'zed'"):
        space.add("mixed", pd.Series({"cy": 1, "bo": 2, "zed": 3}))


def test_classify_keeps_the_index_of_its_rows(space):
    rows = pd.DataFrame({"debt": [8000, 1], "town": ["York", "Bath"]}, index=[17, 4])
    assert space.classify(rows).select(["object", "class"]).to_pydict() == {
        "object": ["17", "4"],
        "class": ["bad", "good"],
    }


def test_replace_keeps_the_edges_and_moves_the_followers(space):
    space.add("owes", using=["debt"], relation={"kind": "bins", "edges": [15]})
    space.replace("debt", [10, 11, 20])
    assert space.structures["debt"]["relation"]["edges"] == {"debt": [0, 7000]}
    assert space.explain("bo")["votes"][2]["granule"] == "debt <= 15"


@pytest.mark.parametrize(
    ("record", "code", "message"),
    [
        ({"object": "ann", "values": {"dept": 1}}, Code.UNKNOWN_COLUMN, "'debt'.*'town'"),
        ({"object": "ann", "values": {"debt": "lots"}}, Code.BAD_VALUE, "'debt', object 'ann'"),
        ({"object": "ann", "label": "Good"}, Code.BAD_VALUE, "'Good' is not one of"),
        ({"object": "ann", "debt": 1}, Code.INVALID, "record 2: unknown field 'debt'"),
        ({"object": "ann", "remove": True, "label": "bad"}, Code.INVALID, "no label"),
        ({"object": None}, Code.BAD_VALUE, "cannot be null"),
    ],
)
def test_one_bad_record_changes_nothing(space, record, code, message):
    before = sets_of(space), space.values()
    with pytest.raises(Refusal, match=message) as refusal:
        space.upsert([{"object": "dee", "values": {"town": "Ely"}, "label": "bad"}, record])
    assert refusal.value.code == code
    assert (sets_of(space), space.values()) == before


def test_bins_cannot_be_counted_out_of_an_empty_column(space):
    with pytest.raises(Refusal, match="give edges"):
        space.add("later", [None] * 3, {"kind": "bins", "count": 4})


def test_a_pickled_space_goes_on_in_another_process():
    space = Space(["ill", "well", "well"], 0, ["ann", "bo", "cy"])
    space.add("both", {"fever": [1, 0, 0], "cough": [1, 1, 0]})
    space.upsert([{"object": "di", "values": {"fever": 1, "cough": 1}}])
    script = """import pickle, sys
space = pickle.load(sys.stdin.buffer)
space.upsert([{"object": "cy", "values": {"fever": 1, "cough": 1}, "label": None}])
print(space.objects, space.lower("ill"), space.explain("cy")["votes"][0]["counts"])"""
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(space))
    assert printed.decode().strip() == "['ann', 'bo', 'cy', 'di'] ['ann', 'cy', 'di'] {'ill': 1}"
