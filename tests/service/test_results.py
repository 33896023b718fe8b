"""Both back ends give the papers' results, and the oracle's on any history."""

from random import Random
from uuid import uuid4

import pytest
from hypothesis import given

from stream_app import connect
from stream_app.contract.outcomes import OUTCOME
from tests.core.driving import assert_same_table
from tests.core.paper_examples import EXAMPLES, TARGET
from tests.folding import FoldedSets, as_floats
from tests.histories import histories
from tests.oracle import CASE_NAMES, Oracle, read_case
from tests.service.driving import Tampering, renamed, sets_of
from tests.strategies import seeded
from tests.streams import SAMPLED, commands_of


@pytest.mark.parametrize("name", CASE_NAMES)
def test_case(client, space, name):
    commands, expected = read_case(name)
    folded = FoldedSets()
    for version, command in enumerate(renamed(commands, space), 1):
        event = client.send(command)
        assert (event["type"], event["version"]) == ("changed", version)
        folded.apply_event(event)
        if version in expected:
            assert sets_of(client.snapshot(space)) == expected[version]
            assert folded.equals(expected[version])
    for version, sets in expected.items():
        assert sets_of(client.snapshot(space, at=version)) == sets
    assert client.audit(space, every_version=True)["passed"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_of_the_first_paper(client, space, name):
    commands, expected = EXAMPLES[name]
    list(client.send_all(renamed(commands, space)))
    snapshot = client.snapshot(space)
    assert {key: snapshot.region(TARGET, key[1], key[0]) for key in expected} == expected


@pytest.mark.parametrize("encoding", ["ids", "roaring"])
def test_any_history_equals_the_oracle(client, encoding):
    @seeded(8)
    @given(histories(max_commands=12))
    def check(history):
        space, oracle, folded = uuid4().hex, Oracle(), FoldedSets()
        history = renamed([history[0] | {"encoding": encoding}, *history[1:]], space)
        follower = client.follow(space)
        for version, command in enumerate(history, 1):
            oracle.apply(command)
            event = client.send(command)
            assert OUTCOME.validate_python(event).version == version
            assert event["measures"]["models"] == as_floats(oracle.measures())
            assert event.get("renamed", {}) == oracle.renamed
            (change,) = follower.drain()
            folded.apply_event(change.model_dump())
            assert folded.equals(oracle.sets())
            snapshot = client.snapshot(space)
            assert snapshot.objects == oracle.ids
            assert sets_of(snapshot) == oracle.sets()
            assert snapshot.summary["structure_measures"] == as_floats(oracle.structure_measures())
            assert_same_table(client.space(space), oracle)
        assert client.audit(space, every_version=True)["difference"] is None
        assert client.snapshot(space, at=len(history)).to_dict() == snapshot.to_dict()
        assert client.space(space).to_arrow() == snapshot.to_arrow()

    check()


@seeded(25)
@given(history=histories(max_commands=12))
def test_state_is_the_same_from_one_batch_from_the_cache_and_from_the_log(
    tmp_path_factory, history
):
    together, apart = tmp_path_factory.mktemp("together"), tmp_path_factory.mktemp("apart")
    with connect(data=together) as client:
        events = list(client.send_all(history))
        expected = timeless(client.snapshot("s").to_dict())
        assert client.space("s").to_arrow() == client.snapshot("s").to_arrow()
    for command, event in zip(history, events, strict=True):
        with connect(data=apart) as client:
            assert timeless(client.send(command)) == timeless(event)
    with connect(data=apart) as client:
        cached = client.snapshot("s").to_dict()
        assert timeless(cached) == expected
        assert client.audit("s")["difference"] is None
        Tampering(client, "s").lose_cache()
        assert client.snapshot("s").to_dict() == cached


@pytest.mark.parametrize("stream", SAMPLED)
def test_a_long_stream_passes_the_audit(client, space, stream):
    commands = commands_of(stream, space)
    for start in range(0, len(commands), 60):
        outcomes = client.send_all(commands[start : start + 60])
        assert {outcome["type"] for outcome in outcomes} == {"changed"}
        assert client.audit(space)["difference"] is None
    assert client.audit(space, every_version=True)["difference"] is None


@pytest.mark.parametrize("stream", SAMPLED)
def test_a_long_stream_goes_on_from_the_patched_cache(tmp_path, stream):
    commands, chance = commands_of(stream, seed=1), Random(1)
    while commands:
        with connect(data=tmp_path) as client:
            for command in commands[: chance.randint(1, 8)]:
                assert client.send(command)["type"] == "changed"
                commands.pop(0)
    with connect(data=tmp_path) as client:
        assert client.audit("s", every_version=True)["difference"] is None


def timeless(fields):
    return fields | {"time": None}
