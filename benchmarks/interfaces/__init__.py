"""The command line, the client and HTTP in embedded mode. Run `python -m benchmarks.interfaces`."""

from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.interfaces import commands, features

PARTS = ("load", "start-up", "features")


def run(quick: bool = False, parts: Collection[str] = PARTS) -> None:
    """`quick` checks the answers on small inputs, and its figures mean little."""
    objects, turns = (20_000, 1) if quick else (1_000_000, 3)
    jobs: dict[str, Callable[[Path], None]] = {
        "load": lambda folder: commands.load(folder, objects, turns),
        "start-up": lambda folder: commands.start_up(folder, 3 * turns),
        "features": lambda folder: features.compare(folder, objects),
    }
    for part in parts:
        with TemporaryDirectory() as folder:
            jobs[part](Path(folder))
        print(flush=True)
