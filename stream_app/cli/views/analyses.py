"""The answers to questions about a space."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from stream_app.cli.terminal import (
    Cell,
    counted,
    heading,
    left_out,
    percent,
    say,
    some,
    table,
    text,
)
from stream_app.cli.views.changes import plus_minus
from stream_app.cli.views.summary import best, fit_as_columns
from stream_app.core.analysis.results import Candidate, Grounds, Reduct, StructureVote
from stream_app.errors import quoted

if TYPE_CHECKING:
    import pyarrow as pa

    from stream_app.client.reading import TracedExplanation

_VALUES_SHOWN, _ROWS_SHOWN, _NAMES_IN_A_CELL, _DECISIONS_SHOWN = 8, 40, 4, 1000


def decisions_of(rows: "pa.Table") -> list[dict[str, Any]]:
    """The rows of `classify`, each with its votes by class."""
    return [
        {
            **{field: row.pop(field) for field in ("object", "class", "reason")},
            "votes": {column.removeprefix("votes/"): votes for column, votes in row.items()},
        }
        for row in rows.to_pylist()
    ]


def print_decisions(rows: "pa.Table", everything: bool) -> None:
    shown = decisions_of(rows if everything else rows[:_DECISIONS_SHOWN])
    cells = [
        (
            row["object"],
            text(f"({row['reason']})", "dim") if row["class"] is None else row["class"],
            _tally(row["votes"], everything),
        )
        for row in shown
    ]
    table(["Object", "Class", "Lower votes"], cells)
    left_out(len(rows), len(shown), "rows", "--all, --json and --output have them all")


def print_explanation(why: "TracedExplanation", everything: bool) -> None:
    label = "unlabelled" if why["label"] is None else f"labelled {quoted(why['label'])}"
    place = f" in {quoted(why['space'])} at version {why['version']}, {label}"
    say(text(f"Object {quoted(why['object'])}", "bold"), place)
    if not (why["votes"] or why["grounds"]):
        say("The space has no structures yet, so the object is in no region.")
        return
    for model, regions in why["regions"].items():
        decision = why["decisions"][model]
        say()
        verdict = "is undecided" if decision is None else f"decides {quoted(decision)}"
        say(text(model, "cyan"), f" {verdict}")
        say(f"  {why['reasons'][model]}", hanging=True)
        for region in ("accept", "conflict", "defer", "reject"):
            if labels := [label for label, found in regions.items() if found == region]:
                say(f"  {region:<12}{_names(labels, everything)}")
        if moved := why["last_moved"].get(model):
            name = "" if moved["name"] is None else f" {quoted(moved['name'])}"
            say(f"  last moved  at version {moved['version']}, by {moved['type']}{name}")
        if model in why["grounds"]:
            _print_grounds(why["grounds"][model], everything)
    if why["votes"]:
        _print_votes(why["votes"], list(next(iter(why["regions"].values()))), everything)


def _print_grounds(grounds: Grounds, everything: bool) -> None:
    conditions = grounds["conditions"]
    if rows := [(f"  {c['condition']}", c["votes"], percent(c["share"])) for c in conditions]:
        say()
        table(["  Condition", ">Votes carried", ">Share of that class"], rows)
    values = list(grounds["values"].items())[: None if everything else _VALUES_SHOWN]
    say()
    cells = [
        (
            f"  {name}",
            _value(value),
            percent(grounds["worth"].get(name)),
        )
        for name, value in values
    ]
    table(["  Column", "Value", ">Worth to the model"], cells)
    left_out(len(grounds["values"]), len(values), "columns, by worth")


def _print_votes(votes: Sequence[StructureVote], classes: Sequence[str], everything: bool) -> None:
    by_name = {vote["structure"]: vote for vote in votes}
    limit = None if everything else _ROWS_SHOWN
    shown = [by_name[n] for n in best(by_name, lambda n: by_name[n]["lower"] is not None, limit)]
    lower = Counter(vote["lower"] for vote in votes if vote["lower"] is not None)
    heading("Lower votes of the space's structures:", _tally(lower, everything) or "none")
    if fit_as_columns(classes):
        counts = [f">{label}" for label in classes]
        cells: list[list[Cell]] = [
            [vote["counts"].get(label, 0) for label in classes] for vote in shown
        ]
    else:
        counts = [">Labels", "By class" if everything else "Commonest"]
        cells = [_overview(vote["counts"], everything) for vote in shown]
    rows = [(_granule(vote), *row, _vote(vote)) for vote, row in zip(shown, cells, strict=True)]
    table(["Granule", *counts, "Vote"], rows)
    left_out(len(votes), len(shown), "structures, those with a lower vote first")
    if any(vote["alone"] for vote in shown):
        say("(alone) marks a vote that rests on nothing but the object's own label.", style="dim")


def _overview(counts: Mapping[str, int], everything: bool) -> list[Cell]:
    shown = dict(Counter(counts).most_common(None if everything else 1))
    return [sum(counts.values()), _tally(shown, everything)]


def _granule(vote: StructureVote) -> str:
    name, granule = vote["structure"], vote["granule"]
    return granule if name in granule else f"{name}: {granule}"


def _vote(vote: StructureVote) -> Cell:
    if not vote["supported"]:
        return text("too few labels" if vote["counts"] else "no evidence", "dim")
    if vote["lower"] is not None:
        return text(f"lower {vote['lower']}{' (alone)' * vote['alone']}", "green")
    if set(vote["upper"]) == {label for label, count in vote["counts"].items() if count}:
        return text("upper for each", "dim")
    return text(f"upper {_names(vote['upper'], False)}" if vote["upper"] else "none", "dim")


def print_ranking(ranking: Sequence[Candidate], model: str, everything: bool) -> None:
    shown = ranking if everything else ranking[:_ROWS_SHOWN]
    say(text("Candidates", "bold"), f" under {model}, each tried alone; nothing was written")
    rows = [
        (
            each["name"],
            f"{each['gain']:+,.1f}",
            f"{each['right']:+,}",
            f"{each['wrong']:+,}",
            plus_minus(each["lower_added"], each["lower_removed"]),
            plus_minus(each["upper_added"], each["upper_removed"]),
            each["dependence"],
        )
        for each in shown
    ]
    table(["Structure", ">Gain", ">Right", ">Wrong", ">Lower", ">Upper", ">Dependence"], rows)
    left_out(len(ranking), len(shown), "candidates")
    say(
        "Gain is the change in right decisions beyond chance, as evaluate counts them.", style="dim"
    )


def print_reduct(reduct: Reduct, everything: bool) -> None:
    kept, dropped, structures = reduct["kept"], reduct["dropped"], reduct["structures"]
    if not reduct["lower_objects"]:
        say(f"The lower sets of {reduct['model']} are empty, so there is nothing to keep.")
        return
    say(
        text(f"Keep {len(kept):,} of {counted(len(structures), 'structure')}", "bold"),
        f" for the same lower sets under {reduct['model']}.",
    )
    say("None of these can be dropped, but this need not be the smallest such subset.")
    say()
    names = sorted(kept, key=lambda name: -(structures[name]["moved_in_reduct"] or 0))
    names += sorted(dropped, key=lambda name: -structures[name]["moved"])
    shown = {name: structures[name] for name in (names if everything else names[:_ROWS_SHOWN])}
    rows = [
        (
            name,
            text("drop", "dim") if each["moved_in_reduct"] is None else text("keep", "green"),
            each["significance"],
            each["moved"],
            each["moved_in_reduct"],
        )
        for name, each in shown.items()
    ]
    table(["Structure", "Verdict", ">Significance", ">Moves in all", ">Moves in kept"], rows)
    left_out(len(names), len(shown), "structures")
    say("Moves: objects that enter or leave a lower set without that structure.", style="dim")


def print_rules(rules: "pa.Table") -> None:
    rows = [
        (rule["condition"], rule["class"], rule["support"], percent(rule["confidence"]))
        for rule in rules.to_pylist()
    ]
    if rows:
        table(["If", "Then", ">Support", ">Confidence"], rows)
    else:
        say("No rules: no such granule gives a lower vote.")


def _names(names: Sequence[str], everything: bool) -> str:
    return some(names, len(names), None if everything else _NAMES_IN_A_CELL)


def _tally(counts: Mapping[str, int], everything: bool) -> str:
    largest_first = Counter(counts).most_common()
    return _names([f"{label} ({count:,})" for label, count in largest_first if count], everything)


def _value(value: object) -> str:
    shown = "missing" if value is None else str(value)
    return shown.removesuffix(".0") if isinstance(value, float) else shown
