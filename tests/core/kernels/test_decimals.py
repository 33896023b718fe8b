"""The kernel's reading of a float against `repr`."""

from decimal import Decimal

import numpy as np
import pytest

from stream_app.core.kernels.intervals.decimals import shortest_decimals

RANDOM = np.random.default_rng(0)
POWERS = np.array(
    [2.0**power for power in range(-1074, 1024)]
    + [float(f"1e{power}") for power in range(-323, 309)]
)
FLOATS = {
    "any bits": RANDOM.integers(-(2**63), 2**63, 50_000).view(np.float64),
    "powers": np.concatenate([POWERS, np.nextafter(POWERS, 0), np.nextafter(POWERS, np.inf)]),
    "subnormal": np.arange(3000).view(np.float64),
    "short decimals": np.arange(-5000, 5000) / 1000,
    "noisy decimals": np.arange(10_000) / 100 * 1.05,
    "halfway": RANDOM.integers(2**52, 2**53, 20_000) * 2.0 ** RANDOM.integers(-6, 12, 20_000),
    "long integers": RANDOM.integers(10**14, 10**18, 5000).astype(float),
    "extremes": np.array([-0.0, np.finfo(float).max, np.finfo(float).min]),
}


@pytest.mark.parametrize("kind", FLOATS)
def test_a_float_means_what_repr_prints(kind):
    floats = FLOATS[kind][np.isfinite(FLOATS[kind])]
    decimals = shortest_decimals(floats).tolist()
    for value, (digits, exponent) in zip(floats.tolist(), decimals, strict=True):
        assert Decimal(f"{digits}e{exponent}") == Decimal(repr(value))
