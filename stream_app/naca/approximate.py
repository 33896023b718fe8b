"""The models, each over all the structures at once, as its definition reads."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from stream_app.naca.ledger import Ledger
from stream_app.naca.votes import Approximation, Bits, Measures, floor_of_share, no_measures


@dataclass(frozen=True)
class Result:
    sets: dict[tuple[str, str, str], Bits]  # by model, class and "lower" or "upper"
    models: dict[str, Measures]
    structures: dict[str, Measures]


def pending_comparisons(ledger: Ledger) -> int:
    """The tolerance comparisons that the next `approximate` will make."""
    sharing = (each for each in ledger.models.values() if each["kind"] != "learned")
    decisions = {each.thresholds: each for each in map(ledger.decision_under, [{}, *sharing])}
    pending = product(ledger.table.uses, decisions.values())
    return sum(ledger.pending_comparisons(name, decision) for name, decision in pending)


def approximate(ledger: Ledger, progress: Callable[[int], None] | None = None) -> Result:
    """Every set, as `np.packbits` bytes over positions, and every measure.

    `progress` is given the comparisons made so far in this call, up to `pending_comparisons`.
    """
    done = 0

    def advance(comparisons: int) -> None:
        nonlocal done
        done += comparisons
        if progress is not None:
            progress(done)

    decision = ledger.decision
    alone = {name: ledger.votes(name, decision, advance).measures for name in ledger.table.uses}
    result = Result({}, {}, alone)
    for model, definition in ledger.models.items():
        own = ledger.decision_under(definition)
        if definition["kind"] == "learned":
            sets = ledger.learned_sets(model)
            result.models[model] = sets.measures
        elif alone:
            votes = [ledger.votes(name, own, advance) for name in alone]
            sets = _combine(definition["kind"], votes)
            result.models[model] = sets.measures
        else:
            sets = Approximation(decision, decision.no_sets(), decision.no_sets())
            result.models[model] = no_measures(decision.classes)
        for name, lower, upper in zip(decision.classes, sets.lower, sets.upper, strict=True):
            result.sets[model, name, "lower"] = lower
            result.sets[model, name, "upper"] = upper
    return result


def _combine(model: str, votes: list[Approximation]) -> Approximation:
    decision = votes[0].decision
    lowers, uppers = [vote.lower for vote in votes], [vote.upper for vote in votes]
    if model == "optimistic":
        return Approximation(decision, lower=_in_some(lowers), upper=_in_every(uppers))
    if model == "pessimistic":
        return Approximation(decision, lower=_in_every(lowers), upper=_in_some(uppers))
    return _consensus(Fraction(model.removeprefix("consensus:")), votes)


def _in_some(sets: list[Bits]) -> Bits:
    union = sets[0].copy()
    for other in sets[1:]:
        union |= other
    return union


def _in_every(sets: list[Bits]) -> Bits:
    intersection = sets[0].copy()
    for other in sets[1:]:
        intersection &= other
    return intersection


def _consensus(theta: Fraction, votes: list[Approximation]) -> Approximation:
    """Lower: at least one, and a share theta, of the object's lower votes. Upper: no rival's."""
    decision = votes[0].decision

    def tally(sets: Iterable[Bits]) -> Bits:
        count = np.zeros(len(decision.present), np.min_scalar_type(len(votes)))
        for members in sets:
            if members.any():
                count += np.unpackbits(members, count=len(count))
        return count

    # As beta < 0.5, a structure gives an object a lower vote for one class at most.
    cast = tally(np.bitwise_or.reduce(vote.lower) for vote in votes)
    totals = np.arange(len(votes) + 1)
    needed_of = np.maximum(totals - floor_of_share(1 - theta, totals), 1)
    needed = needed_of.astype(cast.dtype).take(cast)

    lower = decision.no_sets()
    for index in range(len(decision.classes)):
        lower[index] = np.packbits(tally(vote.lower[index] for vote in votes) >= needed)
    # As theta > 0.5, an object is in one lower set at most.
    undecided = decision.everyone & ~np.bitwise_or.reduce(lower)
    return Approximation(decision, lower, lower | undecided)
