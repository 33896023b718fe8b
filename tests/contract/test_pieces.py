"""A set's ids, as JSON lists within a size."""

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.contract.pieces import id_lists
from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.bits import capacity, flip
from stream_app.core.objects.ids import Ids, Members
from tests.strategies import seeded

NAMES = st.text(min_size=1, max_size=20) | st.sampled_from(["\0" * 500, '"\\', "\U0001f600" * 500])


@seeded(100)
@given(st.sampled_from([0, 9, 1001]), st.lists(NAMES, max_size=30), st.randoms())
def test_lists_hold_the_ids_in_order_and_fit(numbered, names, random):
    ids, share = Ids(numbered, text_of(names)), random.choice([0, 0.1, 1])
    chosen = np.random.default_rng(random.getrandbits(16)).random(len(ids)) < share
    bits = np.zeros(capacity(len(ids)) // 64, np.uint64)
    flip(bits, np.flatnonzero(chosen))
    lists = list(id_lists(Members(ids, bits), 4000))
    assert all(2 < len(text) <= 4000 for text in lists)
    assert [id for text in lists for id in orjson.loads(text)] == Members(ids, bits).tolist()


@pytest.mark.parametrize("names", [[], ["last"]])
@pytest.mark.parametrize("step", [31, 100_000])
def test_a_set_of_millions_is_listed_whole(names, step):
    ids = Ids(2_500_000, text_of(names))
    positions = np.append(np.arange(0, len(ids) - 1, step), len(ids) - 1)
    bits = np.zeros(capacity(len(ids)) // 64, np.uint64)
    flip(bits, positions)
    listed = [id for text in id_lists(Members(ids, bits), 250_000) for id in orjson.loads(text)]
    assert listed == [ids.at(position) for position in positions.tolist()]
