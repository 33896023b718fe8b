"""A real compaction, which kills its own process just after a chosen step."""

import signal
from contextlib import suppress

from stream_app import Client
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.pruning import KafkaPruner
from stream_app.errors import Unavailable
from stream_app.service.compaction import running

# Each is a function, and which of its calls. The first four deletions only try the rights.
_STEPS = {
    "the first order": (KafkaPruner, "order", 1),
    "the whole sets": (running, "_publish_whole_sets", 1),
    "one base": (KafkaPruner, "append_base", 1),
    "every audit": (running, "_first_needed", 1),
    "one partition's new base": (running, "_rebase", 1),
    "one topic's deletion": (KafkaLog, "delete_before", 5),
    "one partition's deletions": (KafkaLog, "delete_before", 8),
}
STEPS = list(_STEPS)


def compact_and_die(deployment, step):
    owner, name, last = _STEPS[step]
    original, calls = getattr(owner, name), []

    def counted(*arguments):
        calls.append(original(*arguments))
        if len(calls) == last:
            signal.raise_signal(signal.SIGKILL)
        return calls[-1]

    setattr(owner, name, counted)
    with Client(deployment) as client:
        while True:
            with suppress(Unavailable):
                client.compact(0)
                return
