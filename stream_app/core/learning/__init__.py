"""Choosing a learned model. What comes of it is one `put_model`, and from then on only counting.

`sample` picks objects and candidate cuts, `growing` makes each structure from its own part of them,
`unseen` lets every object be voted on by the structures that did not see it, and `promises` sets
the thresholds by those votes. `choosing` puts them together.
"""
