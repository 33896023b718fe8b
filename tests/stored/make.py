"""Writes a fixture: `python -m tests.stored.make FOLDER`, with a release of that folder's format.

Add a folder when the stored format is raised. A released folder is never written again.
"""

import gzip
import sys
import tempfile
from base64 import b64encode
from pathlib import Path

import orjson

from scripts.servers import Cluster, Worker
from stream_app.backends.sqlite.database import FILE_NAME
from stream_app.cli import main as roughstream
from stream_app.contract import parts
from stream_app.contract.codec import encode
from stream_app.service.history.trail import Trail
from tests.operations.operating import Stranger, connected, creation, eventually
from tests.stored.histories import FOLDERS, aged


def payloads(history):
    space = history.__name__
    numbered = [each | {"space": space, "id": f"id-{n}"} for n, each in enumerate(history())]
    duplicate, rejected = numbered[1], numbered[1] | {"id": None, "columns": {"flag": [1]}}
    return [encode(each, shortest_for_arrow=0) for each in [*numbered, duplicate, rejected]]


def age(client):
    """Returns the space at each version that is left."""
    client.create("deleted", [1], 0, id="first")
    client.delete("deleted")
    before, after = ([each | {"space": "aged"} for each in part] for part in aged())
    client.send_all(each | {"id": f"id-{n}"} for n, each in enumerate(before))
    client.compact(0)
    client.send_all(each | {"id": f"later-{n}"} for n, each in enumerate(after))
    eventually(lambda: Trail(client._backend.log, "aged").checkpoints())
    return [client.snapshot("aged", at).to_dict() for at in client.versions("aged")]


def make_aged(folder):
    with tempfile.TemporaryDirectory() as data:
        with connected({"ROUGHSTREAM_DATA": data}) as client:
            states = age(client)
            client.export_log("aged", folder / "aged.jsonl")
        write(folder / f"{FILE_NAME}.gz", Path(data, FILE_NAME).read_bytes())
    write(folder / "expected.json.gz", orjson.dumps([states[0], states[-2], states[-1]]))
    with Cluster() as servers:
        environment = servers.environment | {"ROUGHSTREAM_PARTITIONS": "2"}
        with Worker(environment) as worker, connected(environment) as client:
            age(client)
            worker.stop()
            write(folder / "kafka.jsonl.gz", b"".join(records_of(client._backend.log)))


def make_embedded(folder):
    with tempfile.TemporaryDirectory() as data:
        with connected({"ROUGHSTREAM_DATA": data}) as client:
            expected = {}
            for history in FOLDERS[folder.name]:
                space = history.__name__
                list(client.send_all(payloads(history)))
                assert client.audit(space, every_version=True)["passed"]
                versions = range(1, client.export_log(space, folder / f"{space}.jsonl") + 1)
                expected[space] = [client.snapshot(space, at).to_dict() for at in versions]
        write(folder / f"{FILE_NAME}.gz", Path(data, FILE_NAME).read_bytes())
    write(folder / "expected.json.gz", orjson.dumps(expected))


def make_cluster(folder):
    small_parts = sys.executable, "-m", "tests.stored.make"
    with Cluster() as servers:
        environment = servers.environment | {"ROUGHSTREAM_PARTITIONS": "2"}
        with Worker(environment, small_parts), connected(environment) as client:
            for history in FOLDERS[folder.name]:
                stranger = Stranger(client, history.__name__)
                for number, payload in enumerate(payloads(history)):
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
            write(folder / "kafka.jsonl.gz", b"".join(records_of(client._backend.log)))


def in_two(payload):
    middle, upload = len(payload) // 2, str(hash(payload) % 10**9)
    for index, piece in enumerate([payload[:middle], payload[middle:]]):
        yield piece, {"rs-upload": upload, "rs-index": str(index), "rs-count": "2"}


def records_of(log):
    for name, topic in log.topics._asdict().items():
        for partition in range(log.partitions):
            for record in log.fetch(topic, partition, log.start(topic, partition), 0).records:
                line = {"topic": name, "partition": partition, "offset": record.offset}
                line["key"] = record.key and record.key.decode()
                line["headers"] = {name: text.decode() for name, text in record.headers.items()}
                line["value"] = b64encode(record.value).decode()
                yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def write(path, content):
    path.write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    # Real parts would make the fixture megabytes long.
    parts.MESSAGE_BYTES = 2000
    if sys.argv[1:2] == ["worker"]:
        roughstream()
    else:
        folder = Path(__file__).with_name(sys.argv[1])
        folder.mkdir()
        for make in [make_aged] if folder.name.endswith("-aged") else [make_embedded, make_cluster]:
            make(folder)
