"""Adds the columns of a Parquet file to a space as one structure, in Arrow form and in chunks.

    python examples/send_arrow.py SPACE NAME FILE --relation '{"kind":"bins","count":5}'

The file's rows must be in the order of the space's objects.
"""

import json
import os
from argparse import ArgumentParser
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from confluent_kafka import KafkaError, KafkaException, Message, Producer

CHUNK_BYTES = 900_000


def arrow_command(fields: dict[str, Any], table: pa.Table) -> bytes:
    """Each column is named by a JSON Pointer to its place, and the other fields are metadata."""
    escaped = [name.replace("~", "~0").replace("/", "~1") for name in table.column_names]
    table = table.rename_columns([f"/columns/{name}" for name in escaped])
    table = table.replace_schema_metadata({"roughstream.command": json.dumps(fields)})
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def send_in_chunks(producer: Producer, space: str, payload: bytes) -> None:
    upload, starts = uuid4().hex, range(0, len(payload), CHUNK_BYTES)
    for index, start in enumerate(starts):
        producer.produce(
            "roughstream.commands",
            key=space,
            value=payload[start : start + CHUNK_BYTES],
            headers={"rs-upload": upload, "rs-index": str(index), "rs-count": str(len(starts))},
            on_delivery=require_delivery,
        )
    producer.flush()


def require_delivery(error: KafkaError | None, message: Message) -> None:
    if error:
        raise KafkaException(error)


def main() -> None:
    parser = ArgumentParser(description="Add a Parquet file's columns to a space as a structure.")
    for name in ("space", "name", "file"):
        parser.add_argument(name)
    parser.add_argument("--relation", type=json.loads)
    arguments = parser.parse_args()
    fields = {
        "type": "add_structure",
        "space": arguments.space,
        "name": arguments.name,
        "relation": arguments.relation,
    }
    payload = arrow_command(fields, pq.read_table(arguments.file))
    settings = {"bootstrap.servers": os.environ["ROUGHSTREAM_KAFKA"], "enable.idempotence": True}
    send_in_chunks(Producer(settings), arguments.space, payload)


if __name__ == "__main__":
    main()
