"""What entered and left the sets."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from rich.text import Text

from stream_app.cli.terminal import counted, heading, left_out, notes, say, some, table, text
from stream_app.client.renaming import renamings
from stream_app.contract.decisions import Decisions
from stream_app.contract.merging import size
from stream_app.errors import quoted
from stream_app.service.ports import Event

# A list of ids, or a Roaring bitmap in base64.
Objects = Sequence[str] | str

_SETS_SHOWN, _IDS_SHOWN = 24, 3
_NAMING_DEEDS = {
    "add_structure": "added structure",
    "replace_structure": "replaced structure",
    "remove_structure": "removed structure",
    "put_model": "put model",
    "remove_model": "removed model",
}


def plus_minus(added: int, removed: int) -> Text:
    parts = (added, "+", "green"), (removed, "-", "red")
    signed = [text(f"{sign}{amount:,}", colour) for amount, sign, colour in parts if amount]
    return Text(" ").join(signed)


def print_changes(changes: Sequence[Mapping[str, Any]], everything: bool = False) -> None:
    if not changes:
        say("No set changed.")
        return
    models = list(dict.fromkeys(change["model"] for change in changes))
    changes = sorted(changes, key=lambda c: (models.index(c["model"]), c["class"], c["set"]))
    shown = changes if everything else changes[:_SETS_SHOWN]
    limit = None if everything else _IDS_SHOWN
    rows = [
        (
            change["model"],
            change["class"],
            change["set"],
            change["size"],
            _movers(change["added"], "+", "green", limit),
            _movers(change["removed"], "-", "red", limit),
        )
        for change in shown
    ]
    table(["Model", "Class", "Set", ">Size", "Entered", "Left"], rows)
    left_out(len(changes), len(shown), "changed sets", "--json has them all")


def print_decisions(decisions: Decisions, everything: bool = False) -> None:
    if not decisions:
        return
    when = f", {decisions.time}" if decisions.time else ""
    heading(f"Version {decisions.version}", f"by {decisions.model}{when}")
    rows = [
        (
            each["object"],
            text("removed", "red") if each.get("removed") else each["decision"],
            each["previous"],
            some(each["possible"], len(each["possible"]), None if everything else 5) or None,
        )
        for each in islice(decisions, None if everything else _SETS_SHOWN)
    ]
    table(["Object", "Decision", "Previous", "Possible"], rows)
    left_out(len(decisions), len(rows), "objects", "--json has them all")


def print_outcome(outcome: Event, everything: bool = False) -> None:
    cause = outcome["cause"]
    match outcome["type"]:
        case "rejected":
            say(text("Rejected", "bold red"), f" ({outcome['code']}): {outcome['message']}")
        case "duplicate":
            original = f"command {quoted(cause['id'])} made version {outcome['version']}"
            say(text("Duplicate", "bold yellow"), f": {original}")
        case "checkpoint":
            objects = _objects(outcome.get("objects_added", ()))
            say(
                text("Checkpoint", "bold"),
                f" of version {outcome['version']}: all sets of {objects}",
            )
        case _:
            say(text(f"Version {outcome['version']}", "bold"), f": {_deed(outcome)}")
            notes(renamings(outcome))
            if cause["type"] not in ("create_space", "delete_space"):
                print_changes(outcome["changes"], everything)


def _deed(event: Event) -> str:
    kind = event["cause"]["type"]
    if kind in _NAMING_DEEDS:
        return f"{_NAMING_DEEDS[kind]} {quoted(event['cause']['name'])}"
    if kind == "delete_space":
        return "deleted the space"
    if kind == "label_objects":
        return "labelled objects"
    if kind == "upsert":
        moves = [
            f"{verb} {_objects(event[field], _IDS_SHOWN)}"
            for verb, field in (("added", "objects_added"), ("removed", "objects_removed"))
            if event.get(field)
        ]
        return "upserted records" + (f", which {' and '.join(moves)}" if moves else "")
    objects = _objects(
        event.get("objects_removed" if kind == "remove_objects" else "objects_added", ())
    )
    if kind.endswith("_space"):
        return f"{kind.removesuffix('_space')}d the space with {objects}"
    return f"{'added' if kind == 'add_objects' else 'removed'} {objects}"


def _objects(listed: Sequence[Event], most_named: int = 0) -> str:
    count = sum(size(each["positions"]) for each in listed)
    ids = [id for each in listed for id in each["ids"] or ()] if count <= most_named else []
    return counted(count, "object") + (f" ({', '.join(ids)})" if ids else "")


def _movers(objects: Objects, sign: str, colour: str, limit: int | None) -> Text:
    count = size(objects)
    if not count:
        return Text()
    amount = text(f"{sign}{count:,}", colour)
    if isinstance(objects, str) or (limit is not None and count > limit):
        return amount
    return Text.assemble(amount, text(f" ({', '.join(objects)})"))
