"""NACA against the least that any audit does: read the log's commands and decode them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.engine.inputs import BETA, Inputs, flags_of
from benchmarks.racing import race, require_equal
from stream_app import naca
from stream_app.contract import codec
from stream_app.core.approximation.models import PAPER_MODELS
from stream_app.core.kernels.bits import SIDES

STRUCTURES = 20


def compare(objects: int, turns: int) -> None:
    two, many = Inputs(objects, 2), Inputs(objects, 26)
    words = pa.array([f"value {number}" for number in range(8)])
    bins = {"kind": "bins", "edges": {"c": [-0.4, 0.2, 0.8, 1.4]}}
    print(f"NACA on a log in SQLite: {objects:,} objects, {STRUCTURES} structures")
    for title, inputs, column, relation in [
        ("8 values as int64", two, two.integers(8), None),
        ("8 values as int8", two, two.integers(8).astype(np.int8), None),
        ("1,000 values as int64", two, two.integers(1000), None),
        ("16 values, 26 classes", many, many.integers(16), None),
        ("8 values as text", two, words.take(two.integers(8)), None),
        ("floats in 5 bins", two, two.floats(), bins),
        ("8 values in JSON", two, two.integers(8).tolist(), None),
    ]:
        with TemporaryDirectory() as folder, closing(sqlite3.connect(Path(folder, "log"))) as log:
            _write(log, inputs, column, relation or {"kind": "equivalence"})
            contenders = {job.__name__: partial(partial, job, log) for job in (_read, _audit)}
            reading, auditing = race(contenders, turns).values()
        space = inputs.space()
        space.add("c", column, relation)
        sets = [
            [auditing.answer.sets[model, label, side] for label in space.classes]
            for model in PAPER_MODELS
            for side in SIDES
        ]
        require_equal(np.unpackbits(sets, axis=-1, count=objects), flags_of(space), "NACA")
        print(
            f"  {title:<22} read and decode {reading.seconds * 1e3:6.0f} ms; with NACA"
            f" {auditing.seconds * 1e3:6.0f} ms, {auditing.seconds / reading.seconds:4.1f}x as long"
        )


def _write(log: sqlite3.Connection, inputs: Inputs, column: Any, relation: dict[str, Any]) -> None:
    commands: list[dict[str, Any]] = [{"decision": inputs.labels}]
    commands += [{"columns": {"c": column}, "relation": relation}] * STRUCTURES
    with log:
        log.execute("CREATE TABLE log (command BLOB)")
        log.executemany("INSERT INTO log VALUES (?)", ([codec.encode(each)] for each in commands))


def _commands(log: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    return (codec.decode(payload, None) for (payload,) in log.execute("SELECT command FROM log"))


def _read(log: sqlite3.Connection) -> int:
    return sum(map(len, _commands(log)))


def _audit(log: sqlite3.Connection) -> naca.Result:
    commands = _commands(log)
    ledger = naca.Ledger(None, next(commands)["decision"], BETA, 1, PAPER_MODELS)
    for number, command in enumerate(commands):
        ledger.add_structure(str(number), command["columns"], command["relation"])
    return naca.approximate(ledger)
