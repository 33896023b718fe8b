"""`roughstream reject`: an operator has a waiting command rejected, whatever its owner is doing."""

from contextlib import closing, suppress

from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.kafka.publisher import Publisher
from stream_app.backends.kafka.transactions import Fenced, Unconfirmed
from stream_app.errors import BadInput, Code, NotFound, Unavailable
from stream_app.service.ports import Record, Rejection
from stream_app.service.write.batch import Batch

_CANCELLED = Rejection(Code.CANCELLED, "an operator rejected this command while it waited")
_TRIES = 3


def cancel(deployment: Deployment, partition: int, offset: int) -> Record:
    """Fence the owner, so that it cannot answer the command meanwhile, and say so in the mark."""
    if deployment.kafka is None:
        raise BadInput("No command waits in embedded mode. Ctrl-C stops one that is running.")
    with closing(Connection(deployment)) as connection:
        log = KafkaLog(connection)
        record = _command_at(log, partition, offset)
        _mark_before(log, record, for_owner=False)
        for _ in range(_TRIES):
            with suppress(Fenced, Unconfirmed), closing(Publisher(log, partition)) as publisher:
                mark = _mark_before(log, record, for_owner=True)
                publisher.publish(Batch(mark.uploads), mark.condemning(offset, _CANCELLED))
                return record
    raise Unavailable(f"could not take partition {partition} from its owner; try again")


def _command_at(log: KafkaLog, partition: int, offset: int) -> Record:
    if partition >= log.partitions:
        raise NotFound(f"there is no partition {partition}; they are 0 to {log.partitions - 1}")
    records = log.commands(partition, offset).records
    if not records or records[0].offset != offset:
        raise NotFound(f"there is no committed command at {partition}:{offset}")
    key = records[0].key
    if key and (home := log.home(key)) != partition:
        passed_on = f"is only passed on to partition {home}; reject it there"
        raise BadInput(f"The command at {partition}:{offset} {passed_on}.")
    return records[0]


def _mark_before(log: KafkaLog, record: Record, for_owner: bool) -> Mark:
    mark = log.mark(record.partition, for_owner) or Mark(log.partitions)
    if mark.next > record.offset:
        raise BadInput(f"The command at {record.partition}:{record.offset} no longer waits.")
    return mark
