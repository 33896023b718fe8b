"""Roaring bitmaps, events in parts, and the mirror that folds them."""

from base64 import b64encode
from contextlib import suppress

import numpy as np
import orjson
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pyroaring import BitMap

from stream_app.contract import MESSAGE_BYTES, parts, roaring
from stream_app.contract.merging import merge
from stream_app.contract.mirror import Mirror
from stream_app.contract.outcomes import OUTCOME, SetsHead
from stream_app.core import steps
from stream_app.core.kernels.bits import pack
from stream_app.core.kernels.roaring import serialize, to_bitmap
from stream_app.core.limits import LIMITS, LONGEST_NAME
from stream_app.core.settings import Settings
from stream_app.errors import DamagedLog
from stream_app.service.history.replay import blaming_the_log
from tests.contract.fuzzing import damaged, json_values
from tests.strategies import seeded

# Six bytes for each character in JSON, which is the most there can be.
WIDE = "\1" * (LONGEST_NAME - 5)


@seeded(40)
@given(
    sizes=st.lists(st.sampled_from([0, 1, 4095, 4096, 4097, 65535, 65536]), max_size=3),
    cut=st.sampled_from([0, 64, 65472]),
    skipped=st.sampled_from([0, 1, 300]),
)
def test_our_bitmaps_are_the_portable_format(sizes, cut, skipped):
    random = np.random.default_rng(cut)
    flags = np.array([random.permutation(65536) < size for size in sizes], bool).ravel()
    flags = flags[: len(flags) - cut]
    positions = np.flatnonzero(flags) + 65536 * skipped
    expected = BitMap(positions.tolist(), optimize=False)
    assert serialize(pack(flags), 1024 * skipped) == expected.serialize()
    assert roaring.decode(roaring.encode_positions(positions).decode()) == expected


BITMAPS = [BitMap(each).serialize() for each in ([], [1, 9, 70_000], range(99), range(0, 9999, 2))]


@seeded(400)
@given(damaged(BITMAPS))
def test_a_damaged_bitmap_is_refused_or_is_a_set(data):
    with suppress(DamagedLog):
        bitmap = roaring.decode(b64encode(data).decode())
        assert list(bitmap) == sorted(set(bitmap))
        assert len(bitmap) == len(list(bitmap))


def history(encoding, objects, decision, head):
    """Each version's parts, with the state after it."""
    step = steps.CreateSpace(Settings(beta=0.1), objects, decision)
    values = np.arange(len(decision)) % 6
    for version in range(1, 5):
        change, state = step.apply(), step.state
        cause = {"type": None, "name": None, "id": None, "partition": 0, "offset": version}
        fields = {"type": "changed", "format": 1, "space": "s", "version": version, "cause": cause}
        fields |= {"encoding": encoding, **head}
        yield (
            parts.split(SetsHead(**fields), change, state.population.count, LIMITS),
            change,
            state,
        )
        if version < 3:
            step = steps.PutStructure(state, WIDE + str(version), {"c": values}, None, {})
            values = decision
        elif version == 3:
            step = steps.remove_objects(state, objects[::2] if objects else ["1"])


LONG_HEAD = {"padding": "x" * (LIMITS.structure_description_bytes + 40_000)}
SHAPES = {
    "short ids": lambda: ("ids", None, np.arange(70_000) % 2, {}),
    "long ids": lambda: ("ids", [WIDE + str(n) for n in range(600)], np.arange(600) % 2, LONG_HEAD),
    "long labels": lambda: ("ids", None, [WIDE + str(n) for n in range(170)], LONG_HEAD),
    "bitmaps": lambda: ("roaring", None, np.arange(1_500_000) % 2, LONG_HEAD),
    "named": lambda: ("roaring", [f"{n:040}" for n in range(30_000)], np.arange(30_000) % 2, {}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_parts_fit_a_message_and_fold_to_the_state(shape):
    mirror, counts = Mirror(), []
    for values, change, state in history(*SHAPES[shape]()):
        events = list(map(orjson.loads, values))
        counts.append(len(events))
        assert max(map(len, values)) <= MESSAGE_BYTES
        numbers = [(each.part, each.parts) for each in map(OUTCOME.validate_python, events)]
        assert numbers == [(part + 1, len(events)) for part in range(len(events))]
        whole = merge(events)
        assert whole["measures"]["models"] == change.models
        assert whole["measures"]["structures"] == change.structures
        mirror.apply(whole)
        assert mirror.present == to_bitmap(state.population.present)
        for model, sides in state.approximations.sets.items():
            for side, rows in zip(("lower", "upper"), sides, strict=True):
                for label, bits in zip(state.population.classes, rows, strict=True):
                    assert mirror.sets[model, label, side] == to_bitmap(bits)
    assert mirror.ids(mirror.present) == state.approximations.objects.tolist()
    assert max(counts) > 1


def mirror_of_two():
    mirror = Mirror()
    joining = [{"ids": ["x", "y"], "positions": [0, 1]}]
    mirror.apply({"version": 1, "objects_added": joining, "changes": [move(added=["x"], size=1)]})
    return mirror


def move(**fields):
    return {"model": "m", "class": "1", "set": "lower", "added": [], "removed": [], **fields}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (move(added=["x"], size=1), "already in"),
        (move(removed=["y"], size=1), "were not in"),
        (move(added=["z"], size=2), "unknown object 'z'"),
        (move(added=["y"], size=3), "2 objects in the m lower set of class '1', not 3"),
    ],
)
def test_the_mirror_refuses_an_event_that_contradicts_it(change, cause):
    with pytest.raises(DamagedLog, match=cause):
        mirror_of_two().apply({"version": 2, "changes": [change]})


@seeded(200)
@given(st.sampled_from(["ids", "positions", "added", "removed", "class", "size"]), json_values)
@example("positions", [-1])
def test_an_altered_event_is_applied_or_blamed_on_the_log(field, value):
    joining = {"ids": ["z"], "positions": [2]} | {field: value}
    change = move(added=["z"], size=2) | {field: value}
    event, mirror = {"version": 2, "objects_added": [joining], "changes": [change]}, mirror_of_two()
    with suppress(DamagedLog), blaming_the_log(event):
        mirror.apply(event)
        assert len(mirror.sets["m", change["class"], "lower"]) == change["size"]
