"""`roughstream worker`: owns the partitions that Faust assigns it, until it is told to stop."""

import asyncio
import gc
import logging
import signal
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from stream_app.backends.deployment import Deployment, variable
from stream_app.backends.kafka import guards, metrics, waiting
from stream_app.backends.kafka.agents import App
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.health import serving_health
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.log_lines import log_as_json
from stream_app.backends.kafka.owner import Owner
from stream_app.backends.kafka.transactions import Fenced
from stream_app.backends.redis import RedisCache
from stream_app.core.space import Space
from stream_app.errors import BadInput, Unavailable
from stream_app.service.cache.store import Store
from stream_app.service.ports import Record, Truncated

logger = logging.getLogger(__name__)

_GUARD_SECONDS = 30
_LAG_SECONDS = 5
_HANDOVER_SECONDS = 3
_REBALANCE_SECONDS = 10
_STOP_SECONDS = 5
_STUCK_SECONDS = 60


def run_worker(deployment: Deployment, health: str | None = None) -> None:
    """Returns after SIGTERM or SIGINT. `health` is an address for /live, /ready and /metrics."""
    if deployment.kafka is None:
        needed = f"{variable('kafka')} and {variable('redis')}"
        raise BadInput(f"A worker needs {needed}. Embedded mode needs no worker.")
    log_as_json()
    with ExitStack() as stack:
        cache = stack.enter_context(closing(RedisCache(deployment)))
        worker = Worker(KafkaLog(stack.enter_context(closing(Connection(deployment)))), cache)
        if health is not None:
            checks = {"/live": worker.is_live, "/ready": worker.is_ready}
            stack.enter_context(serving_health(health, checks))
        asyncio.run(worker.run(Path(stack.enter_context(TemporaryDirectory()))))


class Worker:
    _app: App
    _loop: asyncio.AbstractEventLoop

    def __init__(self, log: KafkaLog, cache: RedisCache) -> None:
        self._log, self._cache = log, cache
        # None while the group is rebalancing.
        self._owners: dict[int, Owner] | None = None
        self._stopping = asyncio.Event()
        self._failure: Exception | None = None
        self._beat = time.monotonic()
        # By partition, the offset of the oldest waiting command and when it was first seen.
        self._oldest_seen: dict[int, tuple[int, float]] = {}
        metrics.HELD.set_function(lambda: sum(each.store.budget.nbytes for each in self._present()))

    def is_live(self) -> bool:
        return time.monotonic() - self._beat < _STUCK_SECONDS

    def is_ready(self) -> bool:
        return self._owners is not None and all(owner.serving for owner in self._present())

    async def run(self, scratch: Path) -> None:
        self._loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            # The loop's own `add_signal_handler` does not exist on Windows.
            signal.signal(number, lambda *_: self._loop.call_soon_threadsafe(self._stopping.set))
        await asyncio.to_thread(self._prepare)
        logger.info("worker started on %s", self._log.topics.commands)
        watching = asyncio.create_task(self._watch())
        while not self._stopping.is_set():
            await self._run_faust(scratch)
        watching.cancel()
        if self._failure:
            raise self._failure
        logger.info("worker stopped")

    def assign(self, partitions: set[int]) -> None:
        if max(partitions, default=0) >= self._log.partitions:
            self._fail(BadInput("The commands have gained partitions. Run roughstream doctor."))
        elif not self._stopping.is_set():
            for owner in self._present():
                owner.revoke()
            budget = (self._log.connection.deployment.memory_mb << 20) // max(1, len(partitions))
            stores = {partition: Store(self._cache, partition, budget) for partition in partitions}
            self._owners = {at: Owner(self._log, each, self._ended) for at, each in stores.items()}
            for owner in self._present():
                owner.start()
            logger.info("assigned partitions %s", sorted(partitions))

    async def revoke(self) -> None:
        """An owner that is busy for longer is left behind: its successor fences it."""
        owners, self._owners = self._present(), None
        for owner in owners:
            owner.revoke()
        metrics.LAG.clear()
        metrics.WAITING.clear()
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while any(owner.is_alive() for owner in owners) and time.monotonic() < deadline:
            await asyncio.sleep(0.005)

    def deliver(self, run: list[Record]) -> None:
        if owner := (self._owners or {}).get(run[0].partition):
            owner.inbox.deliver(run)

    def _present(self) -> list[Owner]:
        return list((self._owners or {}).values())

    def _prepare(self) -> None:
        self._cache.settings()
        _ = self._log.partitions
        self._require_sound_topics()
        # Load the compiled kernels now, rather than in the first command's time.
        Space([0, 1], beta=0.1, models=["optimistic", "consensus:0.8"]).add("column", [0, 1])
        # The libraries' many objects live for ever, and every full collection would walk them.
        gc.freeze()

    def _require_sound_topics(self) -> None:
        if faults := list(guards.faults(self._log)):
            raise BadInput("\n".join(faults[:5]))

    async def _run_faust(self, scratch: Path) -> None:
        """An outage can end Faust, or strand it outside the group. It is stateless, so restarts."""
        self._app = app = App(self._log, self, scratch)
        starting = asyncio.create_task(app.start())
        patience = 3 * self._log.connection.deployment.session_timeout + _REBALANCE_SECONDS
        assigned = time.monotonic()
        while not (self._stopping.is_set() or app.should_stop or app.has_lost_its_group()):
            self._beat = time.monotonic()
            if self._owners is not None:
                assigned = self._beat
            if (starting.done() and starting.exception()) or self._beat - assigned > patience:
                break
            await asyncio.sleep(0.05)
        await self.revoke()
        starting.cancel()
        with suppress(Exception):
            await asyncio.wait_for(app.stop(), _STOP_SECONDS)
        if not self._stopping.is_set():
            logger.error("Faust stopped, and will be started again")
            await asyncio.sleep(1)

    async def _watch(self) -> None:
        guarded = time.monotonic()
        while True:
            await asyncio.sleep(_LAG_SECONDS)
            try:
                await asyncio.to_thread(self._measure_lag)
                if time.monotonic() - guarded > _GUARD_SECONDS:
                    guarded = time.monotonic()
                    await asyncio.to_thread(self._require_sound_topics)
            except (Unavailable, Truncated):
                continue
            except BadInput as error:
                self._fail(error)

    def _measure_lag(self) -> None:
        for owner in self._present():
            partition = owner.store.partition
            metrics.LAG.labels(partition).set(owner.lag())
            seconds = self._watch_oldest(owner)
            metrics.WAITING.labels(partition).set(seconds)

    def _watch_oldest(self, owner: Owner) -> float:
        """Return how long the partition's oldest command has waited."""
        partition, now = owner.store.partition, time.time()
        oldest = waiting.oldest_waiting(self._log, partition, owner.mark.next)
        if oldest is None:
            return 0
        # A producer's clock may be wrong, but the wait is at least as long as it has been seen.
        offset, since = self._oldest_seen.get(partition, (-1, now))
        since = since if offset == oldest.offset else now
        self._oldest_seen[partition] = oldest.offset, since
        seconds = max(oldest.seconds, now - since)
        if seconds > _LAG_SECONDS:
            with suppress(Unavailable):
                report = waiting.OwnerReport(now, oldest.offset, seconds, owner.activity)
                waiting.file_report(self._cache, partition, report)
        # An owner that is stuck in a command would never learn that an operator has rejected it.
        mark = self._log.mark(partition) if since < now and owner.serving else None
        if mark and mark.condemned.keys() - owner.mark.condemned.keys():
            self._ended(Fenced())
        return seconds

    def _ended(self, error: Exception) -> None:
        """Fencing back could start a duel, so the group is asked who the owner is."""
        if isinstance(error, Fenced):
            logger.warning("fenced by another producer; asking the group for a new assignment")
            self._loop.call_soon_threadsafe(self._app.request_rejoin)
        else:
            self._loop.call_soon_threadsafe(self._fail, error)

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._stopping.set()
