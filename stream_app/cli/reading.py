"""Commands that read the stored sets and events."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

import stream_app
from stream_app.cli.dates import as_of, version_at
from stream_app.cli.parameters import (
    AsJson,
    At,
    Everything,
    Model,
    ObjectId,
    OnlyClass,
    OnlyModel,
    SpaceName,
)
from stream_app.cli.progress import working
from stream_app.cli.terminal import (
    counted,
    left_out,
    print_json,
    print_json_lines,
    say,
    some,
    table,
    text,
)
from stream_app.cli.views import summary as views
from stream_app.cli.views.changes import print_changes, print_decisions, print_outcome
from stream_app.cli.views.history import print_history
from stream_app.client.reading import Reading
from stream_app.contract.decisions import Decisions
from stream_app.errors import BadInput, NotFound, quoted
from stream_app.service.ports import Event


def spaces(as_json: AsJson = False) -> None:
    """List the spaces."""
    with Reading.connect() as client:
        listings = client.spaces()
    if as_json:
        print_json(listings)
    elif not listings:
        settings = client.deployment
        place = f"the prefix {settings.prefix}" if settings.kafka else settings.data.absolute()
        say(f"There are no spaces under {place}. Try roughstream demo, or roughstream load.")
    else:
        rows = [
            (e["space"], e["version"], e.get("objects"), e.get("classes"), e.get("structures"))
            for e in listings
        ]
        table(["Space", ">Version", ">Objects", ">Classes", ">Structures"], rows)
        for entry in listings:
            if "damaged" in entry:
                say(text(f"{entry['space']} is damaged: ", "red"), entry["damaged"])


def show(
    space: SpaceName,
    at: At = None,
    model: OnlyModel = None,
    label: OnlyClass = None,
    structure: Annotated[
        str | None, Option(metavar="NAME", help="Describe this structure, class by class.")
    ] = None,
    members: Annotated[bool, Option("--members", help="List the ids in each set.")] = False,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Show a space's regions and measures."""
    if as_json and (model, label, structure) != (None, None, None):
        raise BadInput("--json prints the whole space. Leave out --model, --class and --structure.")
    with Reading.connect() as client:
        snapshot = client.snapshot(space, at) if as_json or members or at is not None else None
        summary = snapshot.summary if snapshot else client.summary(space)
    if snapshot and as_json:
        print_json(snapshot.to_dict())
        return
    models = _only("model", model, summary["models"]) or list(summary["models"])
    asked = _only("class", label, summary["classes"])
    classes = asked or views.classes_to_show(summary, models[0], everything)
    _only("structure", structure, summary["descriptions"])

    if "at" in summary:
        say(as_of(summary["at"], summary["version"]))
    views.print_title(summary)
    views.print_particulars(summary)
    if not summary["structures"]:
        say("It has no approximations until a structure is added.")
        return
    if structure is None:
        views.print_models(summary, models, classes)
    else:
        views.print_structure(summary, structure, classes)
    if not asked:
        left_out(len(summary["classes"]), len(classes), "classes, by objects accepted")
    if structure is None:
        if snapshot and members:
            views.print_members(snapshot, models, classes)
        views.print_structures(summary, asked, everything)
        if not members:
            say()
            say("--members lists the ids in each set.", style="dim")


def _only(kind: str, name: str | None, known: Collection[str]) -> list[str]:
    if name is None:
        return []
    from stream_app.core.approximation.sets import one_of

    return [one_of(kind, name, known)]


def watch(
    space: SpaceName,
    after: Annotated[
        str | None,
        Option(metavar="WHEN", help="Start after this version, date or time; 0 is the beginning."),
    ] = None,
    until: Annotated[
        int | None, Option(metavar="VERSION", min=1, help="Stop at this version.")
    ] = None,
    decisions: Annotated[
        bool, Option("--decisions", help="Print every object's decision, and then each change.")
    ] = False,
    model: Model = None,
    everything: Everything = False,
    as_json: Annotated[bool, Option("--json", help="Print each as a JSON line.")] = False,
) -> None:
    """Print each outcome, or each decision, as it is published."""
    if model is not None and not decisions:
        raise BadInput("--model goes with --decisions. An outcome covers every model.")
    with Reading.connect() as client:
        start, version = version_at(client, space, after, as_json), 0
        if decisions:
            shown = _decisions(
                client.decisions_by_version(space, start, model), everything, as_json
            )
        else:
            shown = _outcomes(client.events(space, start), everything, as_json)
        with suppress(NotFound):
            version = client.summary(space)["version"]
        # Decisions begin with those that stand now.
        had = start if start is not None else 0 if decisions else version
        if until is not None and until <= had:
            return
        state = f"now at version {version}" if version else "which does not exist yet"
        say(f"Watching {quoted(space)}, {state}. Ctrl-C stops.", style="dim", stderr=True)
        for reached in shown:
            if until and reached >= until:
                return


def _outcomes(events: Iterable[Event], everything: bool, as_json: bool) -> Iterator[int]:
    """Prints them, and gives each version that is reached."""
    for event in events:
        if as_json:
            print_json(event)
        else:
            say()
            if time := event.get("time"):
                say(time, style="dim")
            print_outcome(event, everything)
        if event["type"] in ("changed", "checkpoint"):
            yield event["version"]


def _decisions(versions: Iterable[Decisions], everything: bool, as_json: bool) -> Iterator[int]:
    for decisions in versions:
        if as_json:
            for lines in decisions.as_json():
                print_json_lines(b"\n".join(filter(None, lines)) + b"\n")
        else:
            print_decisions(decisions, everything)
        yield decisions.version


def diff(
    space: SpaceName,
    start: Annotated[str, Argument(metavar="V1", help="The version, date or time to start from.")],
    end: Annotated[str, Argument(metavar="V2", help="The one to arrive at.")],
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two versions."""
    with Reading.connect() as client:
        first, second = (version_at(client, space, each, as_json) for each in (start, end))
        with working("Reading the events"):
            result = client.diff(space, first, second)
    if as_json:
        print_json(result)
        return
    say(text(space, "bold"), f", from version {first} to {second}")
    for verb, ids in (("Added", result["objects_added"]), ("Removed", result["objects_removed"])):
        if ids:
            listed = some(ids, len(ids), None if everything else 10)
            say(f"{verb} {counted(len(ids), 'object')}: {listed}")
    print_changes(result["changes"], everything)


def history(
    space: SpaceName,
    object: ObjectId,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Begin at this version, date or time.")
    ] = None,
    model: OnlyModel = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """List each change of an object's values, label and decision."""
    if as_json and model is not None:
        raise BadInput("--json prints every model's decisions. Leave out --model.")
    with Reading.connect() as client, working("Replaying") as progress:
        result = client.history(space, object, since, progress)
        known = [] if model is None else list(client.summary(space)["models"])
    if as_json:
        print_json(result)
        return
    known += [name for each in result["changes"] for name in each["decisions"]]
    _only("model", model, dict.fromkeys(known))
    print_history(result, model, everything)


def export(
    space: SpaceName,
    file: Annotated[
        str, Argument(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file to write.")
    ],
    at: At = None,
    model: OnlyModel = None,
    values: Annotated[bool, Option("--values", help="Also write each column's values.")] = False,
) -> None:
    """Write one row per object, with its regions and decision."""
    with stream_app.connect() as client:
        version = version_at(client, space, at)
        with working("Exporting"):
            rows, version = client.export_table(space, file, model, version, values)
    say(f"Wrote {counted(rows, 'object')} at version {version} to {file}.")
