"""Folds the events of a space that lists ids up to a version, and prints each set as a JSON line.

python examples/fold_events.py SPACE VERSION
"""

import json
import os
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from uuid import uuid4

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition

BEGIN = ("create_space", "restore_space")


def events_of(consumer: Consumer, space: str) -> Iterator[dict[str, Any]]:
    while True:
        message = consumer.poll(1)
        if message is None:
            continue
        if message.error():
            raise KafkaException(message.error())
        if message.key() == space.encode():
            event = json.loads(message.value() or b"")
            if event["type"] in ("changed", "checkpoint"):
                yield event


def fold(events: Iterator[dict[str, Any]], version: int) -> dict[tuple[str, str, str], set[str]]:
    sets: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    is_whole = False
    for event in events:
        if event["encoding"] != "ids":
            raise SystemExit("This space's events hold Roaring bitmaps; see FoldRoaring.java.")
        # After a compaction the first events are only changes, so wait for the whole sets.
        if event["part"] == 1 and (
            event["type"] == "checkpoint" or event["cause"]["type"] in BEGIN
        ):
            sets.clear()
            is_whole = True
        if event["version"] > version:
            raise SystemExit(f"The events no longer give the whole sets of version {version}.")
        # Each part can be applied as it comes, and the last one completes the version.
        for change in event["changes"]:
            members = sets[change["model"], change["class"], change["set"]]
            members.update(change["added"])
            members.difference_update(change["removed"])
        if is_whole and event["version"] == version and event["part"] == event["parts"]:
            break
    return sets


def from_the_start(consumer: Consumer, partitions: list[TopicPartition]) -> None:
    consumer.assign([TopicPartition(p.topic, p.partition, OFFSET_BEGINNING) for p in partitions])


def main() -> None:
    parser = ArgumentParser(description="Print a space's sets at a version.")
    parser.add_argument("space")
    parser.add_argument("version", type=int)
    arguments = parser.parse_args()
    settings = {
        "bootstrap.servers": os.environ["ROUGHSTREAM_KAFKA"],
        "isolation.level": "read_committed",
        # The sets are kept in memory, so each run starts from the first event.
        "group.id": f"fold-events-{uuid4()}",
        "enable.auto.commit": False,
        # If a compaction overtakes this consumer, it must fail and not skip ahead.
        "auto.offset.reset": "error",
    }
    with closing(Consumer(settings)) as consumer:
        topic = os.environ.get("ROUGHSTREAM_PREFIX", "roughstream") + ".events"
        consumer.subscribe([topic], on_assign=from_the_start)
        sets = fold(events_of(consumer, arguments.space), arguments.version)
    for (model, label, side), members in sets.items():
        print(json.dumps({"model": model, "class": label, "set": side, "members": sorted(members)}))


if __name__ == "__main__":
    main()
