"""Seeded labels, and columns that say something about them, so that every add moves some sets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app import Space
from stream_app.core.kernels.bits import unpack

BETA = 0.3


class Inputs:
    def __init__(self, objects: int, classes: int) -> None:
        self.objects, self.classes = objects, classes
        self.random = np.random.default_rng(0)
        self.labels = self.random.integers(classes, size=objects)

    def integers(self, values: int) -> NDArray[np.int64]:
        """Half of the values are nearly pure, and give lower votes. The others are noise."""
        anything = self.random.integers(values, size=self.objects)
        rank = self.random.permutation(self.classes)[self.labels]
        telling = rank + self.classes * (anything % -(-values // (2 * self.classes)))
        chance = self.random.random(self.objects)
        tells = (chance < 0.6) & (telling < values // 2)
        noise = np.where(chance > 0.99, anything, values // 2 + anything // 2)
        return np.where(tells, telling, noise)

    def floats(self) -> NDArray[np.float64]:
        return self.random.normal(self.labels, 1.0)

    def space(self, **options: Any) -> Space:
        return Space(self.labels, BETA, **options)


def flags_of(space: Space) -> NDArray[np.bool_]:
    """By set, class and present object, with the lower and the upper set of each model in turn."""
    flags = unpack(np.concatenate(list(space.approximations.sets.values())))
    return flags[..., space.state.population.selection()]
