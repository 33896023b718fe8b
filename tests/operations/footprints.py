"""Holds the estimate of a command's memory against its real peak, for the shapes that need most.

`python -m tests.operations.footprints [CASE …]` runs each case's last command in a new process.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa

from stream_app import Space, connect
from stream_app.contract.codec import encode
from stream_app.service.write import executing

ALL_MODELS = ["consensus:0.8", "optimistic", "pessimistic"]
TOLERANCE = {"kind": "tolerance", "similarity": 0.5, "min_agree": 1}
TOLERANCE |= {"max_oppose": 0, "max_unknown": 0}


def create(count, classes, **fields):
    decision = np.arange(count) % classes
    defaults = {"beta": 0.1, "encoding": "roaring"}
    return {"type": "create_space", "decision": decision} | defaults | fields


def add(name, values, **fields):
    columns = values if isinstance(values, dict) else {name: values}
    return {"type": "add_structure", "name": name, "columns": columns} | fields


def label(value):
    return {"type": "label_objects", "labels": {"1": value}}


def names(count):
    return pa.array(np.arange(count) + 10**11).cast(pa.string())


def many_uuids_in_classes_of_their_own():
    yield {"type": "create_space", "decision": [0, 1], "beta": 0.1, "min_support": 2} | {
        "models": ALL_MODELS
    }
    yield add("a", [0, 1])
    own, ids = list(range(2, 4402)), [str(uuid4()) for _ in range(4400)]
    yield {"type": "add_objects", "objects": ids, "decision": own, "structures": {"a": {"a": own}}}


def a_label_among_many_classes_and_granules():
    yield create(50_000, 10_000)
    yield from (add(f"c{number}", np.arange(50_000)) for number in range(6))
    yield label(5)


def a_new_class_under_all_models():
    yield create(200_000, 1000, models=ALL_MODELS, min_support=2)
    yield add("a", np.arange(200_000))
    yield label("new")


def a_column_under_consensus():
    yield create(5_000_000, 100, models=["consensus:0.8"])
    yield add("a", np.arange(5_000_000) % 100)


def many_named_objects():
    yield create(5_000_000, 2, objects=names(5_000_000))


def a_column_of_distinct_text():
    yield create(5_000_000, 2)
    yield add("a", names(5_000_000))


def a_group_of_distinct_numbers():
    yield create(1_000_000, 2)
    yield add("a", {f"c{n}": np.arange(1_000_000) * 1e9 + n for n in range(20)})


def an_object_among_distinct_texts():
    yield create(1_000_000, 2)
    yield from (add(f"c{number}", names(1_000_000)) for number in range(8))
    values = {f"c{number}": {f"c{number}": ["x"]} for number in range(8)}
    yield {"type": "add_objects", "objects": ["new"], "decision": [1], "structures": values}


def a_label_under_tolerance():
    yield create(200_000, 100)
    yield add("a", np.arange(200_000) % 7, relation=TOLERANCE)
    yield label(5)


def tolerance_with_many_classes():
    yield create(500_000, 100)
    yield add("a", np.arange(500_000) % 7, relation=TOLERANCE)


CASES = {
    case.__name__: case
    for case in (
        many_uuids_in_classes_of_their_own,
        a_label_among_many_classes_and_granules,
        a_new_class_under_all_models,
        a_column_under_consensus,
        many_named_objects,
        a_column_of_distinct_text,
        a_group_of_distinct_numbers,
        an_object_among_distinct_texts,
        a_label_under_tolerance,
        tolerance_with_many_classes,
    )
}


def memory(field):
    return int(Path("/proc/self/status").read_text().partition(field)[2].split()[0]) << 10


def run_last(folder):
    """Print the outcome, the estimate and the growth of the peak."""
    estimates, require = [], executing.require_memory
    executing.require_memory = lambda size, limits: estimates.append(size) or require(size, limits)
    Space([0, 1], beta=0.1, models=ALL_MODELS).add("a", [0, 1])
    with connect(data=folder) as client:
        before = memory("VmRSS:")
        outcome = client.send(Path(folder, "last").read_bytes())
    print(outcome.get("code", outcome["type"]), estimates[-1], memory("VmHWM:") - before)


def measure(case):
    *earlier, last = (encode(command | {"space": "s"}) for command in CASES[case]())
    with tempfile.TemporaryDirectory() as folder:
        with connect(data=folder) as client:
            assert {each["type"] for each in client.send_each(earlier)} <= {"changed"}
        Path(folder, "last").write_bytes(last)
        command = [sys.executable, "-m", "tests.operations.footprints", "--last", folder]
        root = Path(__file__).parents[2]
        outcome, estimate, peak = subprocess.check_output(command, cwd=root, text=True).split()
    return outcome, int(estimate), int(peak)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--last"]:
        run_last(sys.argv[2])
    else:
        for name in sys.argv[1:] or CASES:
            outcome, estimate, peak = measure(name)
            print(f"{name:42} {outcome:15} {estimate / 1e6:6,.0f} MB for {peak / 1e6:6,.0f} MB")
