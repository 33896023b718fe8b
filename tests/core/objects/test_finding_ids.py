"""Ids are found wherever their bytes lie, and whatever they share with others."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.bits import capacity, pack
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.objects.ids import Ids
from tests.strategies import seeded

SHORT = st.text("aé\0", min_size=1, max_size=10)
IDS = st.lists(SHORT | SHORT.map("the same {} at both ends".format), unique=True, max_size=30)


@seeded(200)
@given(IDS, IDS, st.integers(0, 5))
def test_find_equals_a_dictionary(known, others, skipped):
    ids = Ids(0, text_of(known)[skipped:])
    present = pack(np.arange(capacity(30)) < len(ids))
    wanted = list(dict.fromkeys(others + known[::-2]))
    positions = {id: position for position, id in enumerate(known[skipped:])}
    found = ids.find(text_of(wanted), present)
    assert found.tolist() == [positions.get(id, ABSENT) for id in wanted]
