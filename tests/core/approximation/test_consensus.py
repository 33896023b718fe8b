from fractions import Fraction

import numpy as np
import pytest

from stream_app.core.approximation.models import model_named
from stream_app.core.kernels.bits import LOWER, unpack


@pytest.mark.parametrize("theta", ["0.8", "1", "0.66666666666666666", "0.66666666666666667"])
def test_ties_are_exact_up_to_the_largest_tally(theta):
    model, theta = model_named(f"consensus:{theta}"), Fraction(theta)
    totals = [*range(1, 33), *range(65_504, 65_536)]
    pairs = [(max(int(total * theta) - step, 0), total) for total in totals for step in (0, 1)]
    pairs += [(min(votes + 1, total), total) for votes, total in pairs]
    tally = np.array([(votes, total - votes) for votes, total in pairs], np.uint16).T.copy()
    sets = model.settle(tally, ~np.zeros(4, np.uint64))
    expected = [Fraction(votes, total) >= theta for votes, total in pairs]
    assert unpack(sets[LOWER, 0]).tolist() == expected
