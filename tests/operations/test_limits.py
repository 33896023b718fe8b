"""Past a limit, a command is rejected before it takes the memory that it asks for."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import pytest

from stream_app import Refusal
from stream_app.backends import deployment
from stream_app.backends.deployment import Deployment
from stream_app.core.limits import LIMITS
from tests.contract.samples import ADD, COMMANDS, CREATE, FIRST, TOLERANCE
from tests.operations import footprints
from tests.operations.operating import connected

JOIN = COMMANDS[-1]
RELABEL = {"type": "label_objects", "space": "s", "labels": {"3": "third"}}
SECOND = ADD | {"columns": {"c": [1, 2, 3]}}


@pytest.mark.slow
def test_under_a_memory_cap(embedded_environment):
    finished = subprocess.run(
        [sys.executable, "-m", "tests.operations.oversized"],
        env=os.environ | embedded_environment,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    *refusals, version = map(orjson.loads, finished.stdout.splitlines())
    for limit, code, message in refusals:
        assert (code, message.partition(":")[0]) == ("limit_exceeded", limit)
    assert (len(refusals), version) == (11, 2)


@pytest.mark.parametrize(
    ("limit", "needed", "command"),
    [
        ("objects", 4, JOIN),
        ("classes", 3, RELABEL),
        ("structures", 2, SECOND),
        ("objects_times_classes", 8, JOIN),
        ("objects_times_classes", 9, RELABEL),
        ("objects_times_structures", 4, JOIN),
        ("objects_times_structures", 6, SECOND),
        ("classes_times_structures", 3, RELABEL),
        ("classes_times_structures", 4, SECOND),
        ("tolerance_objects_times_classes", 6, SECOND | {"relation": TOLERANCE}),
        ("id_lists", 8, JOIN),
    ],
)
def test_a_space_can_grow_to_a_limit_but_not_past_it_and_a_replay_has_none(
    embedded_environment, monkeypatch, limit, needed, command
):
    def send_under(allowed):
        monkeypatch.setattr(deployment, "LIMITS", replace(LIMITS, **{limit: allowed}))
        return client.send(command)

    with connected(embedded_environment) as client:
        list(client.send_all([CREATE, FIRST]))
        assert send_under(needed - 1)["code"] == "limit_exceeded"
        assert send_under(needed)["version"] == 3
        assert send_under(1)["type"] == "rejected"
        audit = client.audit("s", repair=True)
        assert (audit["passed"], audit["version"]) == (True, 3)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("many_uuids_in_classes_of_their_own", "limit_exceeded"),
        ("a_label_among_many_classes_and_granules", "changed"),
    ],
)
@pytest.mark.slow
def test_a_short_command_takes_no_great_memory(case, expected):
    outcome, _, peak = footprints.measure(case)
    assert outcome == expected
    assert peak < 1 << 30


def test_too_long_an_event_undoes_its_command_and_spares_its_batch(
    embedded_environment, monkeypatch
):
    monkeypatch.setattr(deployment, "LIMITS", replace(LIMITS, event_bytes=5000))
    ids = [f"{number:0400}" for number in range(20)]
    many = JOIN | {"objects": ids, "decision": [1] * 20, "structures": {"a": {"a": [9] * 20}}}
    with connected(embedded_environment) as client:
        *_, refused, last = client.send_all([CREATE, FIRST, many | {"id": "many"}, RELABEL])
        assert (refused["cause"]["id"], refused["message"][:12]) == ("many", "event bytes:")
        assert (last["version"], last["measures"]["objects"]) == (3, 3)
        assert client.audit("s", every_version=True)["passed"]


def test_the_memory_limit_names_the_setting_that_raises_it(environment, client, space):
    wide = np.arange(4_000_000) % 100
    with pytest.raises(Refusal, match=r"memory bytes: .*ROUGHSTREAM_COMMAND_MEMORY_MB"):
        client.create(space, wide, beta=0.1, models=[f"consensus:0.{n}" for n in range(61, 69)])
    raised = Deployment.from_environment(environment | {"ROUGHSTREAM_COMMAND_MEMORY_MB": "8192"})
    assert raised.limits.memory_bytes == 8 << 30


def test_spaces_past_the_memory_budget_are_let_go_and_come_back(embedded_environment):
    with connected(embedded_environment | {"ROUGHSTREAM_MEMORY_MB": "1"}) as client:
        for space in "abcdefgh":
            client.create(space, [1, 2] * 100_000, beta=0.1)
            client.add(space, "a", [1, 2] * 100_000)
            assert 0 < client._backend._store.budget.nbytes <= 1 << 20
        assert client.remove_objects("a", ["1"]).version == 3
        assert client.audit("a")["passed"]
