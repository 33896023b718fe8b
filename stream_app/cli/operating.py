"""Commands that run or examine a service."""

import re
from typing import Annotated

from typer import Argument, Exit, Option

import stream_app
from stream_app.backends.deployment import Deployment
from stream_app.cli.parameters import AsJson, Health, Port
from stream_app.cli.terminal import UNAVAILABLE, print_json, say, text
from stream_app.errors import BadInput, quoted


def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    token: Annotated[
        str | None,
        Option(metavar="SECRET", envvar="ROUGHSTREAM_TOKEN", help="Requests must carry this."),
    ] = None,
) -> None:
    """Serve the HTTP API and the web page."""
    from stream_app import web

    with stream_app.connect() as client:
        web.serve(client, host, port, token, lambda url: say(f"Serving {url} until Ctrl-C."))


def worker(health: Health = None) -> None:
    """Process a cluster's commands, creating its topics if needed."""
    from stream_app.backends.kafka.worker import run_worker

    run_worker(Deployment.from_environment(), health)


def reject(
    place: Annotated[
        str, Argument(metavar="PARTITION:OFFSET", help="Where it waits, as doctor names it.")
    ],
) -> None:
    """Have a command that waits in a cluster rejected, not carried out."""
    from stream_app.backends.kafka.cancelling import cancel

    if not (numbers := re.fullmatch(r"([0-9]{1,9}):([0-9]{1,18})", place)):
        raise BadInput(f"{quoted(place)} is not a partition and an offset, such as 3:1207.")
    record = cancel(Deployment.from_environment(), int(numbers[1]), int(numbers[2]))
    space = quoted((record.key or b"").decode(errors="replace"))
    say(f"The command at {place}, for {space}, will be rejected as cancelled.")


def doctor(as_json: AsJson = False) -> None:
    """Check the settings, the servers and the stored data."""
    from stream_app.backends.doctor import examine

    findings = []
    for finding in examine(Deployment.from_environment()):
        findings.append(finding)
        if not as_json:
            verdict = text("ok    ", "green") if finding.ok else text("FAIL  ", "bold red")
            say(verdict, text(finding.subject, "bold"), f": {finding.detail}")
    if as_json:
        print_json([finding._asdict() for finding in findings])
    if not all(finding.ok for finding in findings):
        raise Exit(UNAVAILABLE)
