import subprocess
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from stream_app.errors import DamagedLog
from stream_app.naca import Ledger, approximate, pending_comparisons
from stream_app.naca.cells import encode
from tests.core.driving import TOLERANCE

EQUIVALENCE = {"kind": "equivalence"}


def ledger_of(decision):
    return Ledger(None, decision, 0.1, 1, ["optimistic"])


def peak_bytes(work, *arguments):
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_progress_rises_to_the_estimate():
    ledger = ledger_of(["a", "b", None] * 400)
    for name in "st":
        ledger.add_structure(name, {"p": [[0, 1]] * 1200, "q": [2] * 1200}, TOLERANCE)
    estimate, reports = pending_comparisons(ledger), []
    approximate(ledger, reports.append)
    assert len(reports) > 2
    assert reports == sorted(reports)
    assert reports[-1] == estimate == 2 * 1200 * 800 * 2


def test_votes_are_kept_until_the_labels_change():
    ledger = ledger_of(["a", "b"])
    ledger.add_structure("s", {"p": [1, 2]}, TOLERANCE)
    approximate(ledger)
    ledger.add_structure("t", {"p": [1, 2]}, EQUIVALENCE)
    assert pending_comparisons(ledger) == 0
    ledger.label_objects({"1": "b"})
    assert pending_comparisons(ledger) == 4


@pytest.mark.parametrize("form", [list, pa.array])
def test_whole_floats_are_spelled_as_integers(form):
    ledger = Ledger(form([1.0, -0.0, 123456789012.0, 1e15]), [1] * 4, 0, 1, ["optimistic"])
    assert ledger.objects.ids(np.arange(4)).to_pylist() == [
        "1",
        "0",
        "123456789012",
        "1000000000000000",
    ]


@pytest.mark.parametrize(
    ("kind", "least", "most"),
    [
        ("int8", -128, 127),
        ("int64", -300, 70),
        ("int64", -(2**63), 5 - 2**63),
        ("uint64", 2**63, 2**63 + 9),
    ],
)
def test_integers_are_coded_by_their_distance_from_the_least(kind, least, most):
    numbers = list(range(least, most + 1))
    codes, values = encode(pa.array(numbers, kind))
    assert [values[code] for code in codes.tolist()] == numbers


def test_an_id_that_returns_gets_a_new_position():
    ledger = Ledger([7, True, "x"], [1, 1, 1], 0, 1, ["optimistic"])
    ledger.remove_objects(pa.array([7]))
    ledger.add_objects(["7"], [2], {})
    assert ledger.objects.ids(np.arange(4)).to_pylist() == ["7", "true", "x", "7"]
    assert ledger.objects.present.tolist() == [False, True, True, True]


def test_a_log_that_changes_what_does_not_exist_is_damaged():
    ledger = ledger_of(["a", "b"])
    ledger.remove_objects(["2"])
    with pytest.raises(DamagedLog, match="object '2'"):
        ledger.label_objects({"1": "a", "2": "a"})
    with pytest.raises(DamagedLog, match="structure 's'"):
        ledger.remove_structure("s")


def test_a_record_costs_nothing_that_grows_with_the_space():
    objects = 200_000
    ledger = ledger_of(pa.array(np.arange(objects) % 2))
    ledger.add_structure("s", {"p": pa.array(np.arange(objects))}, EQUIVALENCE)
    ledger.upsert_records([{"object": "first"}])
    arrow_before = pa.default_memory_pool().total_bytes_allocated()

    def replay():
        for number in range(1, 20):
            ledger.upsert_records([{"object": number, "values": {"p": "x"}, "label": 0}])
            ledger.upsert([f"new {number}", number + 50], {"p": [0, 1]}, remove=[False, True])

    assert peak_bytes(replay) < objects // 8
    assert pa.default_memory_pool().total_bytes_allocated() == arrow_before


def test_many_classes_and_distinct_values_need_little_more_than_the_sets():
    objects, classes = 40_000, 1_000
    ledger = ledger_of(pa.array(np.arange(objects) % classes))
    ledger.add_structure("s", {"p": pa.array(np.arange(objects))}, EQUIVALENCE)
    votes_and_sets = 4 * classes * objects // 8
    assert peak_bytes(approximate, ledger) < 1.5 * votes_and_sets
    assert approximate(ledger).models["optimistic"]["dependence"] == 1


def test_tolerance_builds_no_table_of_all_pairs():
    objects = 8_000
    ledger = ledger_of([i % 2 for i in range(objects)])
    ledger.add_structure("s", {"p": [[i, i + 9] for i in range(objects)]}, TOLERANCE)
    assert peak_bytes(approximate, ledger) < objects * objects // 8


def test_naca_does_not_pay_for_importing_numba():
    program = "import sys, stream_app.naca; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
