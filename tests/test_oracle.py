from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, seed, settings

from tests.histories import histories
from tests.oracle import CASE_NAMES, Oracle, equal_frequency_edges, read_case


def after(commands):
    oracle = Oracle()
    for command in commands:
        oracle.apply(command)
    return oracle


def creation(decision, **fields):
    return {"type": "create_space", "decision": decision, "beta": 0, **fields}


def structure(name, cells, **fields):
    return {"type": "add_structure", "name": name, "columns": {name: cells}, **fields}


@pytest.mark.parametrize("name", CASE_NAMES)
def test_cases(name):
    commands, expected = read_case(name)
    assert {version: after(commands[:version]).sets() for version in expected} == expected


def test_measures_of_paper_2_example_1():
    oracle = after(read_case("warts")[0])
    measures = [*oracle.structure_measures().values(), *oracle.measures().values()]
    assert [str(m["classes"]["0"]["roughness"]) for m in measures] == ["1/3", "4/5", "1/5", "9/11"]
    assert [str(m["dependence"]) for m in measures] == ["9/10", "3/5", "19/20", "11/20"]


def test_an_object_in_two_lower_sets_is_a_conflict():
    measures = after(read_case("conflict")[0]).measures()["optimistic"]
    regions = {"accept": 3, "defer": 0, "conflict": 1, "reject": 3, "roughness": 0}
    assert measures == {"dependence": Fraction(6, 7), "classes": {"a": regions, "b": regions}}


def test_only_numbers_are_equal_across_types():
    oracle = after([creation([1] * 6), structure("p", [1, 1.0, "1", True, None, None])])
    granules = [oracle.granule("p", x) for x in "1345"]
    assert granules == [["1", "2"], ["3"], ["4"], []]


@pytest.mark.parametrize(
    ("missing", "sets"),
    [
        ({}, {"lower": ["1"], "upper": ["1", "3", "4"]}),
        ({"missing": "value"}, {"lower": ["1", "3", "4"], "upper": ["1", "3", "4"]}),
    ],
)
def test_a_gap_is_no_evidence_unless_it_is_a_value(missing, sets):
    gappy = structure("p", [1, 2, None, None], relation={"kind": "equivalence", **missing})
    assert after([creation(["a", "b", "a", None]), gappy]).sets()["optimistic"]["a"] == sets


def test_only_the_net_effect_of_an_upsert_counts():
    records = [{"object": x} for x in ("brief", "late")]
    records += [{"object": x, "remove": True} for x in ("brief", 1, "unknown")]
    records += [{"object": 1}, {"object": 2, "values": {"p": 9}}]
    upsert = {"type": "upsert", "records": records}
    oracle = after([creation(["a", "b"]), structure("p", [5, 6]), upsert])
    assert oracle.positions == {"1": 0, "2": 1, "late": 2}
    assert (oracle.labels, oracle.cells("p")) == (
        {"1": None, "2": "b", "late": None},
        [None, 9, None],
    )


def test_a_column_is_shared_until_its_bringers_disagree():
    brought = {"s": [1, 2], "t": [1.0, 2], "u": [True, 2]}
    commands = [structure("p", cells) | {"name": name} for name, cells in brought.items()]
    oracle = after([creation(["a", "b"]), *commands])
    assert [each.stored["p"] for each in oracle.structures.values()] == ["p", "p", "u/p"]
    values = {"s": {"p": [3]}, "t": {"p": [4]}, "u": {"p": [5]}}
    oracle.apply({"type": "add_objects", "objects": [3], "decision": [None], "structures": values})
    assert (oracle.renamed, oracle.cells("t/p")) == ({"t": {"p": "t/p"}}, [1, 2, 4])


@pytest.mark.parametrize(
    ("cells", "count", "edges"),
    [
        ([5, 4, None, 3, 2, 1], 2, [3]),
        ([0, 1, 9, 9, 9, 9, 9], 3, [1]),
        ([7, 7.0], 4, []),
        ([None], 2, []),
    ],
)
def test_equal_frequency_edges(cells, count, edges):
    assert equal_frequency_edges(cells, count) == edges


def test_consensus_counts_only_the_lower_votes_cast():
    oracle = after(
        [
            creation(["a", "b", None], models=["consensus:0.6", "consensus:0.7"]),
            structure("p", [0, 1, 0]),
            structure("q", [0, 1, 0]),
            structure("r", [0, 1, 1]),
            structure("abstains", [0, 0, 0]),
        ]
    )
    assert oracle.sets() == {
        "consensus:0.6": {
            "a": {"lower": ["1", "3"], "upper": ["1", "3"]},
            "b": {"lower": ["2"], "upper": ["2"]},
        },
        "consensus:0.7": {
            "a": {"lower": ["1"], "upper": ["1", "3"]},
            "b": {"lower": ["2"], "upper": ["2", "3"]},
        },
    }


@pytest.mark.slow
def test_generated_histories_reach_every_command_relation_and_size():
    seen, fields = set(), {"records", "remove", "keep_relation", "objects_as_of", "classes"}

    @settings(max_examples=150, database=None, deadline=None, suppress_health_check=HealthCheck)
    @given(histories())
    def collect(commands):
        oracle = Oracle()
        for command in commands:
            oracle.apply(command)
            seen.update("split" for _ in oracle.renamed)
        seen.update(command["type"] for command in commands)
        seen.update(structure.relation["kind"] for structure in oracle.structures.values())
        seen.update(field for command in commands for field in command.keys() & fields)
        seen.update("follower" for each in oracle.structures.values() if each.follows)
        seen.update("shared" for name in oracle.table if len(oracle.bringers(name)) > 1)
        seen.update(each["kind"].partition(":")[0] for each in oracle.definitions.values())
        seen.update(f"over {size}" for size in (64, 128) if oracle.next_position > size)

    expected = {
        *("create_space", "add_structure", "replace_structure", "remove_structure"),
        *("label_objects", "add_objects", "remove_objects", "upsert"),
        *("put_model", "remove_model", "learned"),
        *("follower", "shared", "split", *fields),
        *("equivalence", "bins", "tolerance", "optimistic", "pessimistic", "consensus"),
        *("over 64", "over 128"),
    }
    # A split is rare.
    for number in range(12):
        if seen != expected:
            seed(number)(collect)()
    assert seen == expected
