"""Progress on standard error: a bar in a terminal, and a line now and then anywhere else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from stream_app.cli.terminal import console, say
from stream_app.service.ports import Progress

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def working(stage: str, estimates: bool = False) -> Iterator[Progress]:
    """Print nothing to standard output inside this, since the bar would overwrite it.

    With `estimates`, a stage that reports before it starts names its cost, so that line stays.
    """
    if not console(stderr=True).is_terminal:
        yield _Lines(estimates)
        return
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(stage, total=None)

    def report(stage: str, done: int, total: int) -> None:
        if estimates and not done:
            bar.console.print(stage)
        # An update cannot make the total unknown again.
        bar.tasks[0].total = total or None
        bar.update(task, description=stage, completed=done)

    with bar:
        yield report


class _Lines:
    def __init__(self, estimates: bool) -> None:
        self._estimates, self._last = estimates, time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._estimates and not done:
            say(stage, stderr=True)
        elif total and time.monotonic() - self._last >= _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            say(f"{stage}: {done / total:.0%}", stderr=True)
