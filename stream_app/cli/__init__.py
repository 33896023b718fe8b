"""The command line. It translates arguments into calls on the client, and prints the results.

Each command imports what only it needs, so that `--help` and `show` start quickly.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Always ends in `SystemExit`."""
    _stand_in_for_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make many objects and no garbage. Collecting among them, as they are made and again
    # at exit, would take a third of a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        from stream_app.cli.app import run

        run(arguments)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _stand_in_for_closed_streams() -> None:
    """Python makes a stream that the shell closed `None`, which libraries do not expect."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            nowhere = os.open(os.devnull, os.O_RDWR)
            setattr(sys, name, os.fdopen(nowhere, mode, errors="backslashreplace"))
