"""Commands for a space of three objects, and Arrow streams as any producer might write them."""

import orjson
import pyarrow as pa

TOLERANCE = {
    "kind": "tolerance",
    "similarity": 0.5,
    "min_agree": 0.6,
    "max_oppose": 0.2,
    "max_unknown": 0.4,
}
CREATE = {"type": "create_space", "space": "s", "decision": [1, 2, None], "beta": 0.3}
ADD = {"type": "add_structure", "space": "s", "name": "n"}
FIRST = ADD | {"name": "a", "columns": {"a": [1, 2, 1]}}
UPSERT = {"type": "upsert", "space": "s"}
COMMANDS = [
    CREATE | {"space": "t", "objects": ["x", "y", "z"], "models": ["consensus:0.8"]},
    ADD | {"columns": {"c": ["u", None, "v"], "d": [True, False, None]}, "source": {"k": 1}},
    ADD | {"columns": {"c": [0.5, 1.5, None]}, "relation": {"kind": "bins", "count": 2}},
    ADD | {"columns": {"c": [1, 2, 3]}, "relation": {"kind": "bins", "edges": {"c": [1.5]}}},
    ADD | {"columns": {"c": [[0.0, 1.0], None, [0.5, 2.0]]}, "relation": TOLERANCE},
    FIRST | {"type": "replace_structure", "expected_version": 2},
    {"type": "remove_structure", "space": "s", "name": "a"},
    {"type": "label_objects", "space": "s", "labels": {"3": 1}},
    {"type": "remove_objects", "space": "s", "objects": ["1"]},
    {"type": "put_model", "space": "s", "name": "m", "kind": "optimistic", "beta": {"1": 0.1}},
    {"type": "put_model", "space": "s", "name": "learned", "first": True, "lower_beta": 0.2}
    | {"structures": [{"edges": {"a": [1]}, "values": {"a": [None, "z"]}}]}
    | {"leads": {"1": {"lower": 1, "upper": None}}},
    {"type": "remove_model", "space": "s", "name": "optimistic"},
    UPSERT | {"records": [{"object": 3, "values": {"a": 2}, "label": 1}, {"object": "w"}]},
    UPSERT | {"records": [{"object": 1, "remove": True}, {"object": 1, "values": {"a": "z"}}]},
    UPSERT | {"objects": [2, "w"], "columns": {"a": [None, 5]}, "decision": [1, 3]},
    UPSERT | {"objects": [2, 2], "columns": {"a": [None, 5]}, "remove": [True, False]},
    ADD | {"columns": ["a"], "relation": {"kind": "bins", "edges": [1]}},
    ADD | {"objects": [3, 1], "columns": {"a": [1, 2]}},
    {
        "type": "add_objects",
        "space": "s",
        "objects": ["w"],
        "decision": [2],
        "structures": {"a": {"a": [2]}},
    },
]


def stream(columns, fields=ADD, rows_per_batch=None, **options):
    """`columns` is by pointer. The options are those of `IpcWriteOptions`."""
    metadata = fields and {"roughstream.command": orjson.dumps(fields)}
    table, sink = pa.table(columns, metadata=metadata), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows_per_batch)
    return sink.getvalue().to_pybytes()
