"""The command line. It translates arguments into calls on the client, and prints the results.

Each command imports what only it needs, so that `--help` and `show` start quickly.
"""

import io
import sys
from collections.abc import Sequence

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Always ends in `SystemExit`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from stream_app.cli.app import run

        run(arguments)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
