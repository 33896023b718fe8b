"""The compiled writer of id lists says what a JSON library would."""

import numpy as np
import orjson
from hypothesis import given
from hypothesis import strategies as st

from stream_app.contract.id_lists import IdLists
from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.bits import capacity, flip
from stream_app.core.objects.ids import Ids, Members
from tests.strategies import seeded

NAMES = st.text(min_size=1, max_size=20) | st.sampled_from(["\0" * 500, '"\\', "\U0001f600" * 500])


@seeded(100)
@given(st.sampled_from([0, 9, 1001]), st.lists(NAMES, min_size=1, max_size=30), st.randoms())
def test_lists_hold_the_ids_in_order_and_fit(numbered, names, random):
    ids, share = Ids(numbered, text_of(names)), random.choice([0, 0.1, 1])
    chosen = np.random.default_rng(random.getrandbits(16)).random(len(ids)) < share
    bits = np.zeros(capacity(len(ids)) // 64, np.uint64)
    flip(bits, np.flatnonzero(chosen))
    lists = list(IdLists(4000)(Members(ids, bits)))
    assert all(2 < len(text) <= 4000 for text in lists)
    assert [id for text in lists for id in orjson.loads(text)] == Members(ids, bits).tolist()
