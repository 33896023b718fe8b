"""NACA: the approximations computed afresh from the definitions, for the audit.

This is the product's one deliberate second implementation. It shares no code with the
incremental path, so that a fault in either shows as a difference between them.

    ledger       what the commands said: objects, labels, structures
    objects      ids, and the positions that they take
    table        the stored columns, and the names that they get
    columns      one column's cells by position
    cells        raw values as codes
    partitions   granules under equivalence and bins
    tolerance    granules under paper 2's relation, by comparing all pairs
    votes        one structure's lower and upper votes, and the measures
    approximate  the models
    learned      a learned model's own structures, and its leads
"""

from stream_app.naca.approximate import Result, approximate, pending_comparisons
from stream_app.naca.ledger import Ledger
from stream_app.naca.tolerance import COMPARISONS_PER_SECOND

__all__ = ["COMPARISONS_PER_SECOND", "Ledger", "Result", "approximate", "pending_comparisons"]
