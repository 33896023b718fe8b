"""Commands that cannot be undone, and so ask first."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import stream_app
from stream_app.cli.parameters import AsJson, Everything, SpaceName, Yes
from stream_app.cli.progress import working
from stream_app.cli.terminal import (
    UNAVAILABLE,
    command_line,
    counted,
    left_out,
    notes,
    print_json,
    say,
    table,
)
from stream_app.errors import BadInput, NotFound, quoted

if TYPE_CHECKING:
    from stream_app.service.reports import Compaction

_SPACES_SHOWN = 20


def delete(space: SpaceName, yes: Yes = False) -> None:
    """Delete a space, and free its name."""
    with stream_app.connect() as client:
        if not yes:
            listing = next((each for each in client.spaces() if each["space"] == space), None)
            if listing is None:
                raise NotFound(f"there is no space {quoted(space)}")
            sizes = [counted(listing.get(f"{each}s", 0), each) for each in ("object", "structure")]  # type: ignore[arg-type]
            content = "which is damaged" if "damaged" in listing else f"with {' and '.join(sizes)}"
            say(f"This deletes {quoted(space)}, {content}, and all its versions.")
            _require_consent()
        with working("Deleting"):
            client.delete(space)
    say(f"Deleted {quoted(space)}.")
    erase = command_line("compact", "--keep", 0)
    say(f"Its commands stay in the log until a compaction passes them, as in {erase}.", style="dim")


def compact(
    keep: Annotated[
        str, Option(metavar="DURATION", help="How much history stays, such as 30d; 0 is none.")
    ],
    yes: Yes = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Delete the old history of every space."""
    if as_json and not (yes or dry_run):
        raise BadInput("With --json there is nobody to ask. Give --yes, or --dry-run.")
    with stream_app.connect() as client:
        if dry_run or not yes:
            with working("Reading the log"):
                plan = client.compact(keep, dry_run=True)
            _print(plan, "This deletes", everything, as_json)
            if dry_run:
                return
            _require_consent()
        with working("Compacting") as progress:
            done = client.compact(keep, progress=progress)
    _print(done, "Deleted", everything, as_json)
    notes(done["notes"], stderr=as_json)
    if done["held"]:
        notes([*done["held"], "To erase those too, run it again."], stderr=True)
        raise Exit(UNAVAILABLE)


def _print(compaction: "Compaction", verb: str, everything: bool, as_json: bool) -> None:
    if as_json:
        print_json(compaction)
        return
    outcomes, spaces = counted(compaction["events"], "outcome"), compaction["spaces"]
    say(f"{verb} the history before {compaction['before']}: {outcomes}, with their commands.")
    shown = sorted(spaces, key=lambda each: -each["versions"])[
        : None if everything else _SPACES_SHOWN
    ]
    if shown:
        rows = [(each["space"], each["versions"], each["oldest"] or "deleted") for each in shown]
        table(["Space", ">Versions that go", ">Oldest that stays"], rows)
        left_out(len(spaces), len(shown), "spaces")


def _require_consent() -> None:
    say("It cannot be undone. Type yes to go on:", style="bold", stderr=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadInput("Nothing was deleted. Answer yes, or give --yes.")
