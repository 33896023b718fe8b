"""Equal content has one digest however it is spelled, and other content has another."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.contract.commands import parse_command
from stream_app.contract.digest import digest
from tests.contract.samples import ADD, COMMANDS, CREATE
from tests.strategies import seeded

CELLS = {
    pa.int8(): st.integers(-128, 127),
    pa.uint32(): st.integers(0, 2**32 - 1),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.float64(): st.floats(allow_infinity=False, allow_nan=False),
    pa.bool_(): st.booleans(),
    pa.string(): st.text("ab", max_size=2),
    pa.dictionary(pa.int8(), pa.string()): st.text("ab", max_size=2),
    pa.list_(pa.float64()): st.lists(st.floats(-9, 9), min_size=2, max_size=2).map(sorted),
}


def of(command):
    found = digest(parse_command(command))
    assert found is not None
    return found


def of_column(column):
    return of(ADD | {"columns": {"c": column}})


@pytest.mark.parametrize("kind", CELLS, ids=str)
@seeded(25)
@given(data=st.data())
def test_json_and_arrow_agree(kind, data):
    cells = data.draw(st.lists(st.none() | CELLS[kind], min_size=1, max_size=5))
    assert of_column(pa.array(cells, kind)[1:]) == of_column(cells[1:])


def test_spelling_makes_no_difference():
    spelled_out = CREATE | {"min_support": 1, "encoding": "ids", "id": "x", "expected_version": 0}
    assert of(dict(reversed(spelled_out.items()))) == of(CREATE)
    assert of(CREATE | {"objects": [1, 2, 3]}) == of(CREATE | {"objects": ["1", "2", "3"]})
    assert of(CREATE | {"objects": pa.array(list("wxyz"))[1:]}) == of(
        CREATE | {"objects": list("xyz")}
    )


def test_other_content_has_another_digest():
    columns = [[], [None], [None] * 2, [0], [1], ["1"], [True], [[1, 1]], [1, None], [None, 1]]
    columns += [["a", "b"], ["b", "a"], ["ab", ""], [255], [-1], [256], [0, 1], [1, 0]]
    others = [CREATE | {"objects": ids} for ids in (["ab", "c", "d"], ["a", "bc", "d"])]
    others += [CREATE, CREATE | {"beta": 0.2}, ADD | {"columns": {"d": [1]}}]
    digests = [*map(of_column, columns), *map(of, COMMANDS + others)]
    assert len(set(digests)) == len(digests)


def test_a_value_that_no_command_may_hold_has_no_digest():
    assert digest(parse_command(ADD | {"columns": {"c": [{}]}})) is None
