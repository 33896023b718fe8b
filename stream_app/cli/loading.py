"""Commands that stream a table's columns into a space."""

import csv
from collections import defaultdict
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import stream_app
from stream_app.cli import terminal
from stream_app.cli.parameters import AsJson, SpaceName, TableFile
from stream_app.cli.progress import working
from stream_app.cli.table_flags import NotAnAttribute, TableOptions, table_flags, without_decision
from stream_app.cli.terminal import command_line, counted, notes, print_json, say, some, text
from stream_app.cli.views.evaluation import print_evaluation
from stream_app.cli.views.summary import bin_counts, print_title
from stream_app.errors import BadInput, Refusal, quoted
from stream_app.tables.options import DEFAULT_BINS, ColumnOptions, ReadOptions

if TYPE_CHECKING:
    from stream_app.client.loading import Loaded
    from stream_app.service.read.summary import Summary

_NAMES_PER_READING = 60


@table_flags(ColumnOptions, ReadOptions)
def load(
    table: TableFile,
    space: Annotated[str, Option(metavar="NAME", help="The new space's name.")],
    decision: Annotated[str, Option(metavar="COL", help="The column of classes.")],
    options: TableOptions,
    beta: Annotated[
        float | None,
        Option(metavar="B", help="The share of exceptions that a vote allows; 0.1 if not given."),
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="If not given: learned, consensus:0.8, optimistic and pessimistic.",
        ),
    ] = None,
    min_support: Annotated[
        int | None, Option(metavar="N", help="A granule with fewer labels knows nothing.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Allow only these labels, now and later."),
    ] = None,
    event_encoding: Annotated[
        Literal["ids", "roaring"] | None,
        Option(metavar="KIND", help="ids or roaring; chosen by size if not given."),
    ] = None,
    skip_evaluation: Annotated[
        bool, Option("--no-evaluate", help="Do not evaluate the space afterwards.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Create a space from a table, with a structure per column, and learn."""
    names, allowed = _split(models), _split(classes) or None
    _check_settings(beta, names, min_support)
    settings = beta, names, min_support, event_encoding
    with stream_app.connect() as client:
        with working("Reading the table") as progress:
            loaded = client.load(space, table, decision, *settings, progress, allowed, **options)
        summary, report = client.summary(space), None
        if others := len(set(summary["structures"]).difference(loaded.structures)):
            loaded.notes.append(
                f"The space also keeps {counted(others, 'earlier structure')}. "
                "To judge these columns and flags alone, give --space a new name."
            )
        if not as_json:
            _print_loaded(loaded, summary, options.get("bins", DEFAULT_BINS))
        if summary["structures"] and not skip_evaluation:
            with working("Evaluating"):
                report = client.space(space).evaluate()
    if as_json:
        print_json({**asdict(loaded), "evaluation": report})
    elif report:
        say()
        print_evaluation(report)


@table_flags(ColumnOptions, ReadOptions)
def add(
    space: SpaceName,
    table: TableFile,
    options: TableOptions,
    decision: NotAnAttribute = None,
    as_json: AsJson = False,
) -> None:
    """Add a table's columns to a space."""
    options = without_decision(options, decision)
    with stream_app.connect() as client, working("Reading the table") as progress:
        before = client.summary(space)
        loaded = client.add_table(space, table, progress, **options)
        after = client.summary(space)
    alone = after["structure_measures"]
    loaded.notes += [
        f"{quoted(name)} decides every object alone. If it is the decision, "
        f"take it back: {command_line('remove', space, name)}"
        for name in loaded.added
        if name in alone and alone[name]["dependence"] == 1 and len(after["classes"]) > 1
    ][:5]
    if loaded.added and any("learning" in each for each in after["definitions"].values()):
        again = command_line("learn", space)
        loaded.notes.append(f"A learned model takes new columns in when it learns again: {again}")
    if as_json:
        print_json(asdict(loaded))
        return
    _print_loaded(loaded, after, options.get("bins", DEFAULT_BINS))
    if loaded.added:
        say()
        rows = [
            (text(model, "cyan"), before["models"][model]["dependence"], measures["dependence"])
            for model, measures in after["models"].items()
        ]
        terminal.table(["Model", ">Dependence before", ">After"], rows)
        difference = command_line("diff", space, before["version"], after["version"])
        say(f"To see what moved: {difference}", style="dim")


def _split(entries: list[str] | None) -> list[str]:
    """Names between commas. A name that holds a comma stands in double quotes."""
    return [
        name.strip() for row in csv.reader(entries or (), skipinitialspace=True) for name in row
    ]


def _check_settings(beta: float | None, models: list[str], min_support: int | None) -> None:
    """By the engine's rules, but before a long table is read, and in terms of the flags."""
    from stream_app.core.inputs.validation import parse
    from stream_app.core.settings import SETTINGS

    any_model = "learned, optimistic, pessimistic or consensus:T with 0.5 < T <= 1, each once"
    for field, value, expected in (
        ("beta", beta, "from 0 to below 0.5"),
        ("models", [name for name in models if name != "learned"] or None, any_model),
        ("min_support", min_support, "a number of objects, 1 or more"),
    ):
        try:
            parse(SETTINGS, {"beta": 0} | ({} if value is None else {field: value}))
        except Refusal:
            flag = field.replace("_", "-")
            raise BadInput(f"--{flag} must be {expected}, not {quoted(value)}.") from None


def _print_loaded(loaded: "Loaded", summary: "Summary", bins: int) -> None:
    print_title(summary)
    readings = defaultdict[str, list[str]](list)
    for name, note in loaded.structures.items():
        described = summary["descriptions"].get(name)
        counts = bin_counts(described) if described else []
        if counts and min(counts) < bins and "equal-frequency" in note:
            single = described and len(described["columns"]) == 1
            note = (
                f"{counted(counts[0], 'bin')} (ties leave no more)" if single else f"up to {note}"
            )
        readings[note].append(name)
    if readings:
        say()
    for how, names in readings.items():
        say(text(f"{how}: ", "cyan"), some(names, len(names), _NAMES_PER_READING), hanging=True)
    remarks = list(loaded.notes)
    if not readings:
        remarks.append("No column became a structure. Add some with roughstream add.")
    if known := len(loaded.structures) - len(loaded.added):
        remarks.append(f"The space already had {known:,} of these, with the same values.")
    if remarks:
        say()
    notes(remarks)
