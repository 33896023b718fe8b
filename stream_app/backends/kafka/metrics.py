"""What a worker reports to Prometheus."""

import time

from prometheus_client import Counter, Gauge, Histogram

from stream_app.backends.kafka.health import LATENCY_BUCKETS
from stream_app.service.ports import Record
from stream_app.service.write.batch import Batch

OUTCOMES = Counter("roughstream_outcomes", "Outcomes published.", ["type"])
FORWARDED = Counter("roughstream_forwarded", "Messages passed on to their space's home.")
REBUILDS = Counter("roughstream_rebuilds", "Partitions whose cache was rebuilt from nothing.")
RETRIES = Counter("roughstream_retries", "Times that a partition paused after an error.")
LAG = Gauge("roughstream_lag_offsets", "Command offsets yet to be answered.", ["partition"])
WAITING = Gauge(
    "roughstream_oldest_waiting_seconds", "How long the oldest command has waited.", ["partition"]
)
HELD = Gauge("roughstream_held_bytes", "The estimated size of the spaces in memory.")
for _kind in ("changed", "duplicate", "rejected"):
    # A rate misses the first step of a series that does not start at zero.
    OUTCOMES.labels(_kind)
LATENCY = Histogram(
    "roughstream_latency_seconds",
    "From the timestamp of a batch's oldest command to the batch's commit.",
    buckets=LATENCY_BUCKETS,
)


def observe(batch: Batch, records: list[Record]) -> None:
    for outcome, count in batch.outcomes.items():
        OUTCOMES.labels(outcome).inc(count)
    FORWARDED.inc(len(batch.forwards))
    if records and records[0].sent > 0:
        LATENCY.observe(max(0.0, time.time() - records[0].sent))
