"""Writes the fixture of the current format: `python -m tests.stored.make`.

Run it once, when FORMAT is raised. A released format's folder is never written again.
"""

import gzip
import sys
import tempfile
from base64 import b64encode
from pathlib import Path

import orjson
import pyarrow as pa

from scripts.servers import Cluster, Worker
from stream_app.backends.sqlite import FILE_NAME
from stream_app.cli import main as roughstream
from stream_app.contract import FORMAT, parts
from stream_app.contract.codec import encode
from tests.contract.samples import TOLERANCE
from tests.operations.operating import Stranger, connected, creation

FOLDER = Path(__file__).with_name(f"format-{FORMAT}")
SPACES = {"named": "ids", "numbered": "roaring"}
OBJECTS = 12


def history(space):
    """All seven commands and each relation. The numbered space's columns travel as Arrow."""
    named = SPACES[space] == "ids"
    column = list if named else pa.array
    ids = [f"x{n}" if named else str(n + 1) for n in range(OBJECTS)]

    def structure(name, cell, **fields):
        columns = {name: column([cell(n) if n != 7 else None for n in range(OBJECTS)])}
        return {"type": "add_structure", "name": name, "columns": columns, **fields}

    decision = column([["low", "high", "high"][n // 4] if n != 5 else None for n in range(OBJECTS)])
    models = ["optimistic", "pessimistic", "consensus:0.6"]
    settings = {"beta": 0.25, "min_support": 2, "models": models, "encoding": SPACES[space]}
    values = {"word": "b", "size": 0.25, "cut": 3, "span": [1.0, 2.0]}
    joining = {name: {name: column([value])} for name, value in values.items()}
    commands = [
        {"type": "create_space", "objects": ids if named else None, "decision": decision}
        | settings,
        structure("flag", lambda n: n % 2 == 0, source={"made": "for the fixture"}),
        structure("word", lambda n: "abc"[n % 3], relation={"kind": "equivalence"}),
        structure("size", lambda n: n / 8, relation={"kind": "bins", "count": 3}),
        structure("cut", lambda n: n, relation={"kind": "bins", "edges": [2.5, 6]}),
        structure("span", lambda n: [n / 4, n / 4 + 1], relation=TOLERANCE),
        structure("word", lambda n: "abc"[n // 5]) | {"type": "replace_structure"},
        {"type": "remove_structure", "name": "flag", "expected_version": 7},
        {"type": "add_objects", "objects": ["new"], "decision": ["mid"], "structures": joining},
        {"type": "label_objects", "labels": {ids[5]: "high", ids[0]: None}},
        {"type": "remove_objects", "objects": column(ids[2:4])},
    ]
    numbered = [each | {"space": space, "id": f"id-{n}"} for n, each in enumerate(commands)]
    duplicate, rejected = numbered[1], numbered[1] | {"id": None, "columns": {"flag": [1]}}
    return [encode(each, shortest_for_arrow=0) for each in [*numbered, duplicate, rejected]]


def make_embedded():
    with tempfile.TemporaryDirectory() as data:
        with connected({"ROUGHSTREAM_DATA": data}) as client:
            expected = {}
            for space in SPACES:
                list(client.send_all(history(space)))
                assert client.audit(space, every_version=True)["passed"]
                versions = range(1, client.export_log(space, FOLDER / f"{space}.jsonl") + 1)
                expected[space] = [client.snapshot(space, at).to_dict() for at in versions]
        write(f"{FILE_NAME}.gz", Path(data, FILE_NAME).read_bytes())
    write("expected.json.gz", orjson.dumps(expected))


def make_cluster():
    small_parts = sys.executable, "-m", "tests.stored.make"
    with Cluster() as servers:
        environment = servers.environment | {"ROUGHSTREAM_PARTITIONS": "2"}
        with Worker(environment, small_parts), connected(environment) as client:
            for space in SPACES:
                stranger = Stranger(client, space)
                for number, payload in enumerate(history(space)):
                    # Some come in chunks, some by way of the wrong partition, and some both.
                    partition = stranger.partition ^ (number % 3 == 0)
                    for value, headers in in_two(payload) if number % 2 else [(payload, {})]:
                        stranger.send(value, headers=headers, partition=partition)
                    stranger.outcomes(1)
            # The marks hold an unfinished upload, whose last chunk has not been answered yet.
            stranger, (first, last) = Stranger(client, "late"), in_two(creation("late"))
            stranger.send(first[0], headers=first[1])
            stranger.send(b"not a command")
            stranger.outcomes(1)
        with connected(environment) as client:
            stranger = Stranger(client, "late")
            stranger.send(last[0], headers=last[1])
            stranger.flush()
            write("kafka.jsonl.gz", b"".join(records_of(client._backend.log)))


def in_two(payload):
    middle, upload = len(payload) // 2, str(hash(payload) % 10**9)
    for index, piece in enumerate([payload[:middle], payload[middle:]]):
        yield piece, {"rs-upload": upload, "rs-index": str(index), "rs-count": "2"}


def records_of(log):
    for name, topic in log.topics._asdict().items():
        for partition in range(log.partitions):
            for record in log._fetch(topic, partition, 0, 0).records:
                line = {"topic": name, "partition": partition, "offset": record.offset}
                line["key"] = record.key.decode()
                line["headers"] = {name: text.decode() for name, text in record.headers.items()}
                line["value"] = b64encode(record.value).decode()
                yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def write(name, content):
    (FOLDER / name).write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    # Real parts would make the fixture megabytes long.
    parts.MESSAGE_BYTES = 2000
    if sys.argv[1:2] == ["worker"]:
        roughstream()
    else:
        FOLDER.mkdir()
        make_embedded()
        make_cluster()
