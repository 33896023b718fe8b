"""Commands that ask questions of a space, and change nothing."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import stream_app
from stream_app.cli.dates import as_of, version_at
from stream_app.cli.parameters import (
    AsJson,
    At,
    Everything,
    IdColumn,
    Model,
    ObjectId,
    OnlyClass,
    Output,
    SpaceName,
    TableFile,
)
from stream_app.cli.progress import working
from stream_app.cli.table_flags import NotAnAttribute, TableOptions, table_flags, without_decision
from stream_app.cli.terminal import counted, heading, notes, print_json, say
from stream_app.cli.thresholds import Betas, LowerBetas, UpperBetas, numbers_in, sweep_of
from stream_app.cli.views import analyses as views
from stream_app.cli.views.changes import print_changes
from stream_app.cli.views.evaluation import print_evaluation
from stream_app.client.reading import Reading
from stream_app.errors import quoted
from stream_app.tables.options import ColumnOptions, ReadOptions

if TYPE_CHECKING:
    from stream_app.core.change import Change

_RULES_SHOWN = 20


def evaluate(
    space: SpaceName,
    at: At = None,
    model: Model = None,
    kind: Annotated[
        list[str] | None, Option("--kind", metavar="A,B", help="Try these kinds of model.")
    ] = None,
    beta: Betas = None,
    lower_beta: LowerBetas = None,
    upper_beta: UpperBetas = None,
    min_support: Annotated[
        list[str] | None, Option(metavar="N,M", help="A granule with fewer labels knows nothing.")
    ] = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Judge each model on objects whose label is hidden.

    Settings are tried on the model without changing it. Give several between commas, as in
    --beta 0.05,0.1,0.2, to try each combination. For a learned model, beta is the promise.
    """
    supports = [n for each in min_support or () for n in numbers_in("--min-support", each, int)]
    with Reading.connect() as client:
        version = version_at(client, space, at, as_json)
        with working("Evaluating"):
            copy = client.space(space, version)
            report = copy.evaluate(
                model,
                kind=[name.strip() for each in kind or () for name in each.split(",")] or None,
                beta=sweep_of("--beta", beta, copy.classes),
                lower_beta=sweep_of("--lower-beta", lower_beta, copy.classes),
                upper_beta=sweep_of("--upper-beta", upper_beta, copy.classes),
                min_support=supports or None,
            )
    if as_json:
        print_json(report)
    else:
        print_evaluation(report, everything)


@table_flags(ReadOptions)
def classify(
    space: SpaceName,
    table: TableFile,
    options: TableOptions,
    id: IdColumn = None,
    model: Model = None,
    at: At = None,
    output: Output = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Decide a table's rows without adding them."""
    from stream_app.tables.writing import write_table

    with stream_app.connect() as client:
        version = version_at(client, space, at, as_json)
        with working("Classifying"):
            result = client.classify_table(space, table, id, model, version, **options)
            if output is not None:
                write_table(result.rows, output)
    notes(result.notes, stderr=as_json)
    rows = result.rows
    if as_json:
        print_json(views.decisions_of(rows))
        return
    if output is None:
        views.print_decisions(rows, everything)
    decided = len(rows) - rows["class"].null_count
    written = "" if output is None else f" Wrote {output}."
    say(f"{result.model} decided {decided:,} of {counted(len(rows), 'row')}.{written}")


def explain(
    space: SpaceName,
    object: ObjectId,
    at: At = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Show the votes that put an object where it is."""
    with Reading.connect() as client, working("Explaining"):
        explanation = client.explain(space, object, at)
    if as_json:
        print_json(explanation)
        return
    if "at" in explanation:
        say(as_of(explanation["at"], explanation["version"]))
    views.print_explanation(explanation, everything)


@table_flags(ColumnOptions, ReadOptions)
def what_if(
    space: SpaceName,
    table: TableFile,
    options: TableOptions,
    decision: NotAnAttribute = None,
    model: Model = None,
    at: At = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Rank a table's columns by what adding each would change."""
    with stream_app.connect() as client:
        version = version_at(client, space, at, as_json)
        with working("Trying each candidate"):
            trial = client.what_if_table(
                space, table, model, version, **without_decision(options, decision)
            )
    notes(trial.notes, stderr=as_json)
    if as_json:
        candidates = [
            {**each, "changes": _changes(trial.change(each["name"]), list)}
            for each in trial.ranking
        ]
        print_json({"model": trial.model, "candidates": candidates})
        return
    views.print_ranking(trial.ranking, trial.model, everything)
    for each in trial.ranking if everything else trial.ranking[:1]:
        heading(f"If {quoted(each['name'])} were added")
        print_changes(_changes(trial.change(each["name"])), everything)


def _changes(
    change: "Change", spell: Callable[[Any], Any] = lambda ids: ids
) -> list[dict[str, Any]]:
    """Ids stay bits until they are spelled out, which a large change seldom needs."""
    return [moved.entry(spell(moved.added), spell(moved.removed)) for moved in change.sets]


def reduce(
    space: SpaceName,
    model: Model = None,
    at: At = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Find fewer structures that give the same lower sets."""
    with Reading.connect() as client:
        version = version_at(client, space, at, as_json)
        with working("Reducing"):
            reduct = client.space(space, version).reduce(model)
    if as_json:
        print_json(reduct)
    else:
        views.print_reduct(reduct, everything)


def rules(
    space: SpaceName,
    label: OnlyClass = None,
    min_support: Annotated[
        int, Option(metavar="N", min=0, help="Only rules that cover this many labelled objects.")
    ] = 1,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Only this many of the strongest.")
    ] = None,
    at: At = None,
    output: Output = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """List the granules that give lower votes, as rules."""
    from stream_app.tables.writing import write_table

    glance = limit is None and output is None and not (everything or as_json)
    with Reading.connect() as client:
        version = version_at(client, space, at, as_json)
        with working("Finding rules"):
            copy = client.space(space, version)
            found = copy.rules(min_support, label, _RULES_SHOWN + 1 if glance else limit)
            if output is not None:
                write_table(found, output)
    if as_json:
        print_json(found.to_pylist())
    elif output is not None:
        say(f"Wrote {counted(len(found), 'rule')} to {output}.")
    elif glance and len(found) > _RULES_SHOWN:
        views.print_rules(found[:_RULES_SHOWN])
        say(f"The {_RULES_SHOWN} strongest; --all, --json and --output have them all.", style="dim")
    else:
        views.print_rules(found)
