import pytest


def quick_only(chosen, cases):
    """Every case as a parameter. Those that are not chosen run with the slow tests."""
    assert set(chosen) <= set(cases)
    return [pytest.param(each, marks=() if each in chosen else pytest.mark.slow) for each in cases]
