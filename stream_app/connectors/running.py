"""What every connector does about signals, outages, health and its log."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager

from prometheus_client import Counter

from stream_app.backends.kafka.health import serving_health
from stream_app.backends.kafka.log_lines import log_as_json
from stream_app.backends.kafka.transactions import Unconfirmed
from stream_app.errors import Gone, Rebuilding, Unavailable

logger = logging.getLogger(__name__)

RESTARTS = Counter("roughstream_connector_restarts", "Times that it started again after an error.")

_STUCK_SECONDS = 900
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0

# Does the work from what is stored, and yields twice a second or after each batch.
Steps = Callable[[], Generator[None, None, None]]


class _Stop(BaseException):
    """Raised in the main thread by a signal, as a transaction is safe to leave at any point."""


def run(steps: Steps, health: str | None) -> None:
    """Until SIGTERM or SIGINT. It waits out any outage, but at its start one may be a typo."""
    log_as_json()
    life = _Life()
    with ExitStack() as stack:
        if health is not None:
            checks = {"/live": life.is_live, "/ready": life.ready.is_set}
            stack.enter_context(serving_health(health, checks))
        stack.enter_context(_stopped_by_signals())
        life.repeat(steps)
    logger.info("stopped")


class _Life:
    def __init__(self) -> None:
        self.ready, self._beat = threading.Event(), time.monotonic()

    def is_live(self) -> bool:
        return time.monotonic() - self._beat < _STUCK_SECONDS

    def repeat(self, steps: Steps) -> None:
        pause, has_started = _SHORTEST_PAUSE, False
        while True:
            began = self._beat = time.monotonic()
            try:
                with closing(steps()) as running:
                    for _ in running:
                        self._beat, has_started = time.monotonic(), True
                        self.ready.set()
            except (Unavailable, Unconfirmed, Gone) as error:
                if not has_started and not isinstance(error, Rebuilding | Gone):
                    raise Unavailable(str(error)) from None
                logger.warning("will start again: %s", error)
            self.ready.clear()
            RESTARTS.inc()
            pause = _SHORTEST_PAUSE if self._beat - began > _LONGEST_PAUSE else 2 * pause
            time.sleep(pause := min(pause, _LONGEST_PAUSE))


@contextmanager
def _stopped_by_signals() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _Stop

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    try:
        yield
    except _Stop:
        return
