"""The labelled objects that structures are grown on, and where their columns may be cut."""

from typing import NamedTuple

import numpy as np

from stream_app.core.ensemble.keys import FineKeys
from stream_app.core.inputs.cells import Categories, Cells, Intervals, Numbers
from stream_app.core.kernels.bits import Flags, Integers, Positions
from stream_app.core.kernels.threads import in_parallel
from stream_app.core.objects.population import Population
from stream_app.core.relations.equivalence.cutting import equal_frequency_edges
from stream_app.core.state import State

KEYS = 256
_MOST_OBJECTS, _MOST_LISTED, _FEW_NUMBERS = 1 << 16, 200, 64


class Sample(NamedTuple):
    """`keys` goes by column and row. The last three go by column, and then by key.

    A structure knows nothing of an object with a `void` key, and can cut at an `askable` one.
    """

    positions: Positions
    labels: Integers
    classes: int
    keyings: dict[str, FineKeys]
    keys: Integers
    edges: Integers
    void: Flags
    askable: Flags


def sample_of(state: State, rng: np.random.Generator) -> Sample:
    """Of the columns that the space's structures use. One that cannot be cut is left out."""
    population, positions = state.population, _positions(state.population, rng)
    gap_is_value: dict[str, bool] = {}
    for each in state.structures.values():
        counts_gaps = each.description["relation"].get("missing") == "value"
        gap_is_value |= {name: gap_is_value.get(name, True) & counts_gaps for name in each.columns}

    def keyed(name: str) -> tuple[str, FineKeys, Integers]:
        keying = _keying(state.columns[name].cells(positions))
        return name, keying, keying.of(state.columns[name], positions).astype(np.uint8)

    keyings, keys, masks = {}, [], []
    for name, keying, own in in_parallel(keyed, list(gap_is_value), len(positions)):
        void, askable = np.zeros((2, KEYS), np.bool_)
        void[keying.gap_key : None if keying.edges else keying.other] = True
        askable[: keying.gap_key], askable[keying.other + 1 :] = (
            bool(keying.edges),
            not keying.edges,
        )
        if gap_is_value[name]:
            void[keying.gap_key], askable[keying.gap_key] = False, True
        if askable[own].any() and np.ptp(own[~void[own]]):
            keyings[name] = keying
            keys.append(own)
            masks.append((void, askable))
    void, askable = np.array(masks, np.bool_).reshape(-1, 2, KEYS).swapaxes(0, 1).copy()
    edges = np.array([len(each.edges) for each in keyings.values()], np.int64)
    labels, classes = population.labels[positions].astype(np.int64) - 1, len(population.classes)
    return Sample(positions, labels, classes, keyings, np.array(keys), edges, void, askable)


def _positions(population: Population, rng: np.random.Generator) -> Positions:
    """Where not all fit, a rare class gets more than its share, or no structure would meet it."""
    positions, sizes = np.flatnonzero(population.labels), population.sizes
    if len(positions) <= _MOST_OBJECTS:
        return positions
    wanted = _MOST_OBJECTS * np.maximum(sizes / len(positions), 1 / (8 * len(population.classes)))
    chances = (wanted / np.maximum(sizes, 1))[population.labels[positions]]
    return positions.compress(rng.random(len(positions)) < chances)


def _keying(cells: Cells) -> FineKeys:
    """A column that mixes numbers and text is cut by whichever is commoner."""
    if isinstance(cells, Intervals):
        low, high = cells.ends.T
        cells = Numbers(low, low != high)
    if not isinstance(cells, Categories):
        return FineKeys(_edges(cells.known()), ())
    uses = np.bincount(cells.codes, minlength=len(cells.values))
    is_number = np.array([type(value) in (int, float) for value in cells.values])
    is_text = np.array([type(value) in (str, bool) for value in cells.values])
    if uses[is_number].sum() > uses[is_text].sum():
        numbers = np.array([cells.values[code] for code in np.flatnonzero(is_number).tolist()])
        return FineKeys(_edges(numbers.repeat(uses[is_number])), ())
    # By value among equals, since codes depend on the way in which the column arrived.
    repeated = np.flatnonzero(is_text & (uses > 1)).tolist()
    ranked = sorted((-uses[code], repr(cells.values[code]), code) for code in repeated)
    return FineKeys((), (cells.values[code] for *_, code in ranked[:_MOST_LISTED]))


def _edges(numbers: Integers) -> list[int | float]:
    """By frequency, and also among the distinct values, which reaches into a thin tail."""
    numbers = numbers[np.isfinite(numbers)]
    if len(distinct := np.unique(numbers)) <= _FEW_NUMBERS:
        return (distinct[:-1] + 0).tolist()  # type: ignore[no-any-return]
    return equal_frequency_edges(Numbers(numbers), 48) + equal_frequency_edges(
        Numbers(distinct), 16
    )
