"""Exact counts of intersecting rectangles, whose sides are weighted sums of an interval's ends.

grouping -> ranking (bounds, sorting, exact) -> sweep for one column, or bitsets for several
"""
