"""Records through `Space`. It prints its figures as JSON."""

import json
import sys

from benchmarks.records.stream import BETA, CLASSES, COLUMNS, Stream, fingerprint
from stream_app import Space

if __name__ == "__main__":
    stream = Stream(int(sys.argv[1]), int(sys.argv[2]))
    space = Space(stream.labels, BETA, stream.ids)
    for name, column in zip(COLUMNS, stream.table, strict=True):
        space.add(name, column)
    figures = stream.measure(space.upsert)
    sets = (
        space.region(label, side, model)
        for model in space.models
        for side in ("lower", "upper")
        for label in range(CLASSES)
    )
    print(json.dumps(figures | {"sets": fingerprint(sets)}))
