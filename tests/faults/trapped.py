"""The real worker with its steps wrapped.

A file "STEP.ACTION" in the folder $TRAPS is a trap. The first worker to reach that step takes it
by renaming it, and then dies, stops or fails there.
"""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from functools import wraps
from pathlib import Path

from aiokafka import AIOKafkaClient, AIOKafkaProducer, errors
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import EndTxnRequest
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread

from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.owner import Owner
from stream_app.backends.kafka.publisher import Publisher
from stream_app.backends.kafka.worker import Worker, run_worker
from stream_app.core.space import Space
from stream_app.errors import Unavailable
from stream_app.service.cache.store import Store
from stream_app.service.history import recovery
from stream_app.service.ports import Page
from stream_app.service.write.processor import Processor

wrappers, late_commits, late_runs = [], {}, {}


def armed(step):
    return next(Path(os.environ["TRAPS"]).glob(f"{step}.*"), None)


def sprung(step):
    """The action, if there was a trap at this step and it fell to this worker."""
    with suppress(FileNotFoundError):
        if trap := armed(step):
            trap.rename(trap.parent / f"sprung-{os.getpid()}")
            return trap.suffix[1:]
    return None


def reach(step):
    action = sprung(step)
    if action == "raise":
        raise RuntimeError(f"trapped at {step}")
    if action:
        signal.raise_signal({"kill": signal.SIGKILL, "pause": signal.SIGSTOP}[action])


def around(owner, name):
    """In a worker, the decorated function replaces the original, which is its first argument."""
    return lambda wrapper: wrappers.append((owner, name, wrapper))


def install(owner, name, wrapper):
    original = getattr(owner, name)
    setattr(owner, name, wraps(original)(lambda *a, **k: wrapper(original, *a, **k)))


@around(Publisher, "__init__")
def _fence(original, *arguments):
    reach("assigned")
    original(*arguments)
    reach("fenced")


@around(KafkaLog, "mark")
def _read_mark(original, log, partition, for_owner=False):
    mark = original(log, partition, for_owner)
    if for_owner:
        reach("mark read")
    return mark


@around(recovery._Recovery, "take")
def _rebuild(original, *arguments):
    original(*arguments)
    reach("rebuilding")


@around(KafkaLog, "arrivals")
def _fetch(original, log, partition, offset, *until):
    """A partition's new leader may briefly show less of it than the old one did."""
    looking_back = sys._getframe(2).f_code.co_name == "commands"
    if looking_back and sprung("old command"):
        return Page([], offset)
    return original(log, partition, offset, *until)


@around(AIOKafkaConsumerThread, "_fetch_records")
def _poll(original, *arguments, **options):
    reach("polled")
    return original(*arguments, **options)


@around(GroupCoordinator, "ensure_coordinator_known")
def _join(original, coordinator):
    if not coordinator.member_id:
        reach("joining")
    return original(coordinator)


@around(Worker, "assign")
def _assign(original, worker, partitions):
    if not sprung("assignment"):
        original(worker, partitions)


@around(Worker, "deliver")
def _deliver(original, worker, run):
    reach("delivered")
    action, overtaken = sprung("delivery"), late_runs.pop(run[0].partition, None)
    if action == "late":
        late_runs[run[0].partition] = run
    for _ in range({"never": 0, "late": 0, "twice": 2, None: 1}[action]):
        original(worker, run)
    if overtaken:
        original(worker, overtaken)


@around(Processor, "process")
def _decide(original, *arguments):
    reach("fetched")
    batch = original(*arguments)
    reach("decided")
    return batch


@around(Publisher, "publish")
def _publish(original, publisher, batch, mark):
    end = original(publisher, batch, mark)
    reach("committed")
    if mark.uploads.open:
        reach("chunk noted")
    return end


@around(Owner, "_obey")
def _obey(original, owner, order):
    original(owner, order)
    if order.value != b"null":
        reach("rebased")


@around(Store, "save")
def _save(original, *arguments):
    original(*arguments)
    reach("cached")


@around(AIOKafkaProducer, "send")
async def _send(original, producer, topic, value, *arguments, **options):
    """A trap waits for the broker to have the message, so that there is something to undo."""
    receipt = await original(producer, topic, value, *arguments, **options)
    steps = [topic.rpartition(".")[2] + " sent"]
    if b'"part":1,' in value and b'"parts":1}' not in value:
        steps.append("part sent")
    for step in filter(armed, steps):
        await receipt
        reach(step)
    owner = producer._txn_manager.transactional_id
    if steps[0] == "events sent" and owner in late_commits:
        # The network delivers an old request to commit in the middle of a later transaction.
        await receipt
        await producer.client.send(*late_commits.pop(owner))
        raise errors.KafkaConnectionError
    return receipt


@around(AIOKafkaClient, "send")
async def _request(original, client, node, request, **options):
    """What a network and a broker can do to a producer's requests."""
    step = {EndTxnRequest: "commit", ProduceRequest: "produce"}.get(type(request))
    action = sprung(step) if step else None
    if action == "refused":
        raise errors.MessageSizeTooLargeError
    if action == "out of sequence":
        raise errors.OutOfOrderSequenceNumber
    if action == "crashes":
        raise KeyError(step)
    if action == "late":
        late_commits[request._transactional_id] = node, request
    if action in ("lost", "late"):
        raise errors.KafkaConnectionError
    response = await original(client, node, request, **options)
    if action == "answer lost":
        raise errors.KafkaConnectionError
    if action == "error 13":
        response.error_code = 13
    if action == "unanswered":
        await asyncio.sleep(3600)
    return response


def take_the_transaction_out():
    @around(AIOKafkaProducer, "__init__")
    def _plain(original, producer, **options):
        original(producer, **options | {"transactional_id": None})

    AIOKafkaProducer.begin_transaction = AIOKafkaProducer.commit_transaction = (
        AIOKafkaProducer.flush
    )


def work(health):
    if os.environ.get("WITHOUT_TRANSACTIONS"):
        take_the_transaction_out()
    for wrapper in wrappers:
        install(*wrapper)
    # As a supervisor would, if a busy machine makes a server miss the short timeout at the start.
    while True:
        with suppress(Unavailable):
            return run_worker(Deployment.from_environment(), health)


# Load the compiled kernels before the fork.
Space([0, 1], beta=0.1, models=["optimistic", "consensus:0.8"]).add("column", [0, 1])
