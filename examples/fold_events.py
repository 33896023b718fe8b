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

from confluent_kafka import Consumer, KafkaException


def changed_events(consumer: Consumer, space: str) -> Iterator[dict[str, Any]]:
    while True:
        message = consumer.poll(1)
        if message is None:
            continue
        if message.error():
            raise KafkaException(message.error())
        if message.key() == space.encode():
            event = json.loads(message.value() or b"")
            if event["type"] == "changed":
                yield event


def fold(events: Iterator[dict[str, Any]], version: int) -> dict[tuple[str, str, str], set[str]]:
    sets: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for event in events:
        if event["encoding"] != "ids":
            raise SystemExit("This space's events hold Roaring bitmaps; see FoldRoaring.java.")
        # Each part can be applied as it comes, and the last one completes the version.
        for change in event["changes"]:
            members = sets[change["model"], change["class"], change["set"]]
            members.update(change["added"])
            members.difference_update(change["removed"])
        if event["version"] == version and event["part"] == event["parts"]:
            break
    return sets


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
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
    with closing(Consumer(settings)) as consumer:
        consumer.subscribe(["roughstream.events"])
        sets = fold(changed_events(consumer, arguments.space), arguments.version)
    for (model, label, side), members in sets.items():
        print(json.dumps({"model": model, "class": label, "set": side, "members": sorted(members)}))


if __name__ == "__main__":
    main()
