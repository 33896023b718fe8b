"""The multi-threshold tolerance relation on intervals, as exact counting.

With similarity threshold λ > 0, give the cell [l, h] a size span [λ(h - l), h - l] and a
position span [l + λh, h + λl]. Two cells agree exactly when both pairs of spans overlap,
points included. So every cell is a rectangle, and agreement is intersection:

1. `rectangles` gives each group of interchangeable cells its corners, as exact integer ranks;
2. `counting` counts the intersections over the distinct rows, within the `thresholds`.
"""

from stream_app.core.relations.tolerance.cost import estimate_seconds
from stream_app.core.relations.tolerance.counting import count_tolerated
from stream_app.core.relations.tolerance.thresholds import Thresholds

__all__ = ["Thresholds", "count_tolerated", "estimate_seconds"]
