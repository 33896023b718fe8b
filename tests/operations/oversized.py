"""Sends commands past each limit, with little memory to spare, and prints why each was rejected."""

import resource

import numpy as np
import orjson
import psutil
import pyarrow as pa

import stream_app
from tests.contract.samples import TOLERANCE, stream

SPARE_BYTES = 1 << 30
CREATE = {"type": "create_space", "space": "new", "beta": 0.1, "encoding": "roaring"}
ADD = {"type": "add_structure", "space": "wide", "name": "new", "id": "i"}


def compressed(columns, fields):
    return stream(columns, fields, compression="zstd")


def commands():
    """Each by the limit that it passes. Carried out, most would take several gigabytes."""
    zeros = pa.chunked_array([np.zeros(1 << 20, np.int8)] * 20)
    yield "objects", compressed({"/decision": zeros}, CREATE)
    yield "objects", stream({"/decision": pa.nulls(2**31 - 1)}, CREATE)
    yield "classes", compressed({"/decision": np.arange(10_000_000, dtype=np.int32)}, CREATE)
    yield "classes", orjson.dumps(CREATE | {"decision": list(range(10_001))})
    many = {"/decision": np.arange(5_000_000, dtype=np.int32) % 10_000}
    yield "objects times classes", compressed(many, CREATE)
    wide = dict.fromkeys(map("/columns/{}".format, range(200)), np.zeros(1_000_000))
    yield "command bytes", compressed(wide, ADD)
    repeated = pa.DictionaryArray.from_arrays(zeros[:10_000_000].combine_chunks(), ["x" * 500])
    removal = {"type": "remove_objects", "space": "wide", "id": "i"}
    yield "command bytes", compressed({"/objects": repeated}, removal)
    yield "json command bytes", b" " * (129 << 20)
    yield "json lists and objects", b"[" + b"[]," * 10_000_000 + b"[]]"
    columns = dict.fromkeys(map(str, range(2001)), ())
    yield "columns per structure", orjson.dumps(ADD | {"columns": columns})
    intervals = {"/columns/c": np.arange(200_000.0)}
    tolerance = ADD | {"space": "classes", "relation": TOLERANCE}
    yield "tolerance objects times classes", compressed(intervals, tolerance)


def main():
    payloads = list(commands())
    with stream_app.connect() as client:
        client.create("wide", np.zeros(1_000_000, np.int8), beta=0.1)
        client.create("classes", np.arange(200_000) % 501, beta=0.1)
        cap = psutil.Process().memory_info().vms + SPARE_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for limit, payload in payloads:
            outcome = client.send(payload)
            print(orjson.dumps([limit, outcome.get("code"), outcome.get("message")]).decode())
        print(client.add("wide", "after", np.zeros(1_000_000, np.int8)).version)


if __name__ == "__main__":
    main()
