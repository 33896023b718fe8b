"""Commands that go through a space's whole log."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import stream_app
from stream_app.cli.parameters import AsJson, SpaceName
from stream_app.cli.progress import working
from stream_app.cli.terminal import FAILED, command_line, counted, notes, print_json, say, text
from stream_app.client.reading import Reading
from stream_app.errors import quoted
from stream_app.service.cache.incidents import describe

if TYPE_CHECKING:
    from stream_app.service.reports import Audit

LogFile = Annotated[str, Argument(metavar="FILE", help="The log, as JSON Lines.")]


def audit(
    space: SpaceName,
    every_version: Annotated[
        bool, Option("--every-version", help="Check each version, not only the latest.")
    ] = False,
    repair: Annotated[bool, Option("--repair", help="Rebuild the cache first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Recompute a space from its log, and compare."""
    with Reading.connect() as client, working("Auditing", estimates=True) as progress:
        result = client.audit(space, every_version, repair, progress)
    if as_json:
        print_json(result)
    else:
        print_audit(result, repair)
    if not result["passed"]:
        raise Exit(FAILED)


def print_audit(result: "Audit", repaired: bool = False) -> None:
    if repaired:
        say("Rebuilt the cache from the log.")
    space, difference = result["space"], result["difference"]
    reported = difference["message"] if difference else ""
    causes = (describe(incident) for incident in result["rebuilds"])
    notes(f"The cache was rebuilt because {cause}." for cause in causes if cause not in reported)
    if difference is None:
        scope = "every version up to" if result["every_version"] else "version"
        say(
            text("Audit passed", "bold green"),
            f" for {quoted(space)} at {scope} {result['version']} ({result['seconds']:.2f} s).",
        )
        say("The cache and the events equal a fresh computation from the definitions.")
        if result["checkpoints"] or result["oldest"] > 1:
            checked = counted(result["checkpoints"], "checkpoint")
            say(f"It began at version {result['oldest']}, and checked {checked} on the way.")
        return
    say(text("Audit failed", "bold red"), f" for {quoted(space)}: {difference['message']}")
    if any(describe(incident) in reported for incident in result["rebuilds"]):
        say("Find out what else writes to the cache. The next audit starts afresh.")
    elif difference["source"] == "cache" and not repaired:
        say(f"To rebuild the cache: {command_line('audit', space, '--repair')}")


def export_log(space: SpaceName, file: LogFile) -> None:
    """Write every version to a file, as a backup or to move."""
    with Reading.connect() as client, working("Exporting") as progress:
        versions = client.export_log(space, file, progress)
    say(f"Wrote {counted(versions, 'version')} of {quoted(space)} to {file}.")


def import_log(
    file: LogFile,
    space: Annotated[
        str | None, Option(metavar="NAME", help="Another name than the one in the file.")
    ] = None,
) -> None:
    """Restore a space from a file that export-log wrote."""
    with stream_app.connect() as client, working("Importing") as progress:
        name, version = client.import_log(file, space, progress)
    say(f"Imported {quoted(name)} up to version {version}.")
