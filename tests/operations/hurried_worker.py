"""`roughstream` with seconds in place of minutes, and a command that is as heavy as a test likes.

A structure whose source names a file keeps a core busy for as long as that file exists.
"""

from pathlib import Path

from stream_app.backends.kafka import worker
from stream_app.cli import main
from stream_app.core import steps
from stream_app.core.limits import LIMITS
from stream_app.service.cache import budget

_apply = steps.PutStructure.apply


def _apply_slowly(step):
    gate = Path(step.description["source"].get("busy_while", ""))
    if gate.is_file():
        gate.write_text("busy")
        while gate.exists():
            sum(range(10_000))
    return _apply(step)


if __name__ == "__main__":
    object.__setattr__(LIMITS, "upload_idle_seconds", 2)
    budget._IDLE_SECONDS = worker._GUARD_SECONDS = 2
    worker._LAG_SECONDS = 0.5
    steps.PutStructure.apply = _apply_slowly
    main()
