"""The same sets in Pathway. It prints its figures as JSON.

Cells are rows of one long table, which is several times as quick as a join for each column. A
granule's votes are fields of one integer, so one sum counts them all. They are joined to the cells
apart from the counts, so that a count which flips no vote reaches no other object.
"""

import json
import operator
import sys
from functools import reduce
from queue import SimpleQueue
from typing import Any

import pathway as pw  # type: ignore[import-not-found]

from benchmarks.records.stream import BETA, CLASSES, COLUMNS, Record, Stream, fingerprint

_FIELD_BITS = 5


class Feed(pw.io.python.ConnectorSubject):  # type: ignore[misc]
    def __init__(self, stream: Stream) -> None:
        super().__init__(session_type="upsert")
        self._stream, self.settled = stream, SimpleQueue[int]()
        self.figures: dict[str, Any] = {}
        self._turn = 0

    def run(self) -> None:
        stream = self._stream
        for start in range(0, len(stream.ids), 50_000):
            part = slice(start, start + 50_000)
            columns = stream.ids[part], stream.labels[part].tolist(), stream.table.T[part].tolist()
            self._upsert(
                [
                    {"object": id, "label": label, "values": dict(zip(COLUMNS, row, strict=True))}
                    for id, label, row in zip(*columns, strict=True)
                ]
            )
        self.figures = stream.measure(self._upsert)

    def _upsert(self, records: list[Record]) -> None:
        self._turn += 1
        for each in records:
            granules = tuple(value << 5 | n for n, value in enumerate(each["values"].values()))
            self.next(object=each["object"], label=each["label"], granule=granules)
        # Its votes change every time, and so tell when the others' have settled.
        self.next(object="", label=self._turn % 2, granule=(-1,))
        self.commit()
        self.settled.get()


class Objects(pw.Schema):  # type: ignore[misc]
    object: str = pw.column_definition(primary_key=True)
    label: int
    granule: list[int]


def vote_counts(objects: Any) -> Any:
    cells = objects.flatten(objects.granule)
    members = {f"n{k}": pw.reducers.sum(pw.cast(int, cells.label == k)) for k in range(CLASSES)}
    granules = cells.groupby(cells.granule).reduce(
        cells.granule, size=pw.reducers.count(), **members
    )
    fields = [
        pw.if_else(granules[f"n{k}"] >= (1 - BETA) * granules.size, 1 << _FIELD_BITS * k, 0)
        + pw.if_else(granules[f"n{k}"] > BETA * granules.size, 1 << _FIELD_BITS * (CLASSES + k), 0)
        for k in range(CLASSES)
    ]
    voted = granules.select(granules.granule, votes=reduce(operator.add, fields))
    joined = cells.join(voted, cells.granule == voted.granule).select(cells.object, voted.votes)
    return joined.groupby(joined.object).reduce(joined.object, votes=pw.reducers.sum(joined.votes))


def main() -> None:
    feed, held = Feed(Stream(int(sys.argv[1]), int(sys.argv[2]))), {}
    counts = vote_counts(pw.io.python.read(feed, schema=Objects, autocommit_duration_ms=None))

    def on_change(key: object, row: Record, time: int, is_addition: bool) -> None:
        if is_addition:
            held[row["object"]] = row["votes"]

    pw.io.subscribe(counts, on_change, on_time_end=feed.settled.put)
    pw.run(monitoring_level=pw.MonitoringLevel.NONE)
    del held[""]
    # The optimistic model's lower and upper sets need this many votes, then the pessimistic one's.
    sets = (
        [
            id
            for id, votes in held.items()
            if votes >> _FIELD_BITS * (side * CLASSES + k) & 31 >= least
        ]
        for side, least in ((0, 1), (1, len(COLUMNS)), (0, len(COLUMNS)), (1, 1))
        for k in range(CLASSES)
    )
    print(json.dumps(feed.figures | {"sets": fingerprint(sets)}))


if __name__ == "__main__":
    main()
