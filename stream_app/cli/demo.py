"""Streams a real data set, attribute by attribute."""

import threading
from contextlib import nullcontext
from importlib.resources import as_file, files
from itertools import count
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from rich.text import Text
from typer import Exit, Option

import stream_app
from stream_app.cli.logs import print_audit
from stream_app.cli.parameters import Port
from stream_app.cli.progress import working
from stream_app.cli.terminal import FAILED, command_line, heading, report_error, say, text
from stream_app.cli.views.changes import plus_minus
from stream_app.cli.views.evaluation import print_evaluation
from stream_app.errors import RoughstreamError, quoted

if TYPE_CHECKING:
    from stream_app.client.client import Client
    from stream_app.contract.outcomes import Changed
    from stream_app.tables.planning import Plan

_CLASSES = "benign", "malignant"
_PAUSE_FOR_THE_PAGE = 1.5


def demo(
    web: Annotated[bool, Option("--web", help="Watch it in a browser.")] = False,
    port: Port = 0,
    pause: Annotated[
        float | None, Option(metavar="SECONDS", min=0, max=3600, help="Wait before each attribute.")
    ] = None,
) -> None:
    """Stream a real data set, attribute by attribute."""
    say(
        text("Breast Cancer Wisconsin (Diagnostic)", "bold"), ", by Wolberg, Street and Mangasarian"
    )
    with stream_app.connect() as client:
        with working("Creating the space"):
            space, plan = _create(client)
        say(f"Space {quoted(space)} has {len(plan.decision or ())} tumours, benign or malignant.")
        if web:
            _serve(client, space, plan, port, _PAUSE_FOR_THE_PAGE if pause is None else pause)
            return
        _stream(client, space, plan, pause or 0, threading.Event())
        if not _conclude(client, space):
            raise Exit(FAILED)


def _create(client: "Client") -> tuple[str, "Plan"]:
    """Each run gets a new space, so that none is overwritten."""
    from stream_app.client.loading import DEFAULT_BETA, DEFAULT_MODELS, plan_load

    with as_file(files("stream_app.demo") / "wdbc.csv") as path:
        plan = plan_load(path, "diagnosis", DEFAULT_BETA, None, {})
    taken = {entry["space"] for entry in client.spaces()}
    names = ("demo" if run == 1 else f"demo-{run}" for run in count(1))
    space = next(name for name in names if name not in taken)
    client.create(space, plan.decision, DEFAULT_BETA, models=DEFAULT_MODELS, encoding="ids")
    return space, plan


def _stream(
    client: "Client", space: str, plan: "Plan", pause: float, stop: threading.Event
) -> None:
    model = next(iter(client.summary(space)["models"]))
    say(f"{len(plan.structures)} measurements arrive one by one, each cut into five bins.")
    say(f"Each row shows how the lower sets of {model} change, and their sizes:")
    say("the tumours that the model takes to be benign, or malignant.")
    say()
    say(_row("Version", "Attribute", *map(text, _CLASSES), "Decided"), style="bold")
    sizes = dict.fromkeys(_CLASSES, 0)
    for structure in plan.structures:
        if stop.wait(pause):
            return
        first = structure is plan.structures[0]
        with working("Compiling, on the first run only") if first else nullcontext():
            event = client.add(space, structure.name, structure.columns, structure.relation)
        assert event.type == "changed"
        cells = (_lower_set(event, model, label, sizes) for label in _CLASSES)
        decided = f"{event.measures.models[model]['dependence']:.1%}"
        say(_row(str(event.version), structure.name, *cells, decided))


def _conclude(client: "Client", space: str) -> bool:
    """Whether the audit passed."""
    say()
    with working("Learning") as progress:
        version = client.learn(space, progress=progress).version
        report = client.space(space).evaluate()
    say(f"Version {version} learns a model whose structures combine the measurements.")
    say()
    print_evaluation(report)
    say()
    with working("Auditing") as progress:
        audit = client.audit(space, every_version=True, progress=progress)
    print_audit(audit)
    heading("Next")
    for words in (("show", space), ("explain", space, 20), ("rules", space), ("load", "--help")):
        say(f"  {command_line(*words)}")
    return audit["passed"]


def _lower_set(event: "Changed", model: str, label: str, sizes: dict[str, int]) -> Text:
    moved = Text()
    for change in event.changes:
        if (change.model, change.label, change.set) == (model, label, "lower"):
            moved, sizes[label] = plus_minus(len(change.added), len(change.removed)), change.size
    return Text.assemble(moved, f"{sizes[label]:>5}")


def _row(version: str, attribute: str, *cells: Text | str) -> Text:
    row = text(f"{version:>7}  {attribute:<24}")
    for cell, width in zip(map(text, cells), (16, 16, 10), strict=True):
        cell.align("right", width)
        row += cell
    return row


def _serve(client: "Client", space: str, plan: "Plan", port: int, pause: float) -> None:
    import webbrowser

    from stream_app import web

    stop = threading.Event()

    def stream() -> None:
        try:
            _stream(client, space, plan, pause, stop)
            if not stop.is_set():
                _conclude(client, space)
                say()
                say("The page is served until Ctrl-C.")
        except RoughstreamError as error:
            report_error(error)

    streaming = threading.Thread(target=stream, daemon=True)

    def start(url: str) -> None:
        page = f"{url}#/spaces/{quote(space, safe='')}"
        say("Watch it at ", text(page, "bold"))
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
        streaming.start()

    web.serve(client, "127.0.0.1", port, None, start)
    stop.set()
    if streaming.is_alive():
        streaming.join()
