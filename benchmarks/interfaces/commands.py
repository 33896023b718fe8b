"""The command line as a user meets it: whole processes, from start to exit."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from pyarrow import csv

from benchmarks.engine.inputs import Inputs, flags_of
from benchmarks.racing import Work, race, require_equal
from stream_app import connect
from stream_app.client.loading import DEFAULT_MODELS

ROUGHSTREAM = str(Path(sys.executable).with_name("roughstream"))
COLUMNS = 30


def _process(folder: Path, *command: str | Path, fresh: bool = False, weigh: bool = False) -> Work:
    """With `weigh`, the work returns the process's peak memory in bytes."""
    if fresh:
        shutil.rmtree(folder / "data", ignore_errors=True)
    environment = {n: v for n, v in os.environ.items() if not n.startswith("ROUGHSTREAM_")}
    environment["ROUGHSTREAM_DATA"] = str(folder / "data")

    def work() -> int:
        with psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment) as child:
            peak = 0
            while weigh and child.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, child.memory_info().rss)
                time.sleep(0.005)
        if child.returncode:
            raise SystemExit(f"{command} failed.")
        return peak

    return work


def load(folder: Path, objects: int, turns: int) -> None:
    print(f"`roughstream load` of {objects:,} rows and {COLUMNS} columns, against a pandas script")
    inputs, table, sets = Inputs(objects, 2), folder / "table.csv", folder / "sets.npy"
    for title, floats in (("digits", 0), ("half digits, half floats", 15), ("floats", COLUMNS)):
        columns = {
            f"c{n}": inputs.floats().round(4) if n < floats else inputs.integers(8)
            for n in range(COLUMNS)
        }
        csv.write_csv(pa.table(columns | {"class": inputs.labels}), table)
        script = sys.executable, Path(__file__).with_name("pandas_script.py"), table, sets
        learning = ROUGHSTREAM, "load", table, "--space", "s", "--decision", "class"
        ours = *learning, "--models", ",".join(DEFAULT_MODELS)
        contenders = {
            "pandas": partial(_process, folder, *script, "c"),
            "pandas, pyarrow engine": partial(_process, folder, *script, "pyarrow"),
            "load, learning": partial(_process, folder, *learning, fresh=True),
            "load": partial(_process, folder, *ours, fresh=True),
            "load --no-evaluate": partial(_process, folder, *ours, "--no-evaluate", fresh=True),
        }
        raced = race(contenders, turns)
        with connect(data=folder / "data") as client:
            require_equal(np.packbits(flags_of(client.space("s")), axis=-1), np.load(sets), "load")
        print(f"  {title}, {table.stat().st_size / 1e6:.0f} MB")
        for name, (_, seconds) in raced.items():
            peak = contenders[name](weigh=True)()
            ratio = seconds / raced["load"].seconds
            print(f"    {name:24} {seconds:5.2f} s  {ratio:4.2f}x our time  {peak / 1e6:5.0f} MB")


def start_up(folder: Path, turns: int) -> None:
    _process(folder, ROUGHSTREAM, "demo", "--pause", "0", fresh=True)()
    contenders = {"import numpy": partial(_process, folder, sys.executable, "-c", "import numpy")}
    for arguments in ("--help", "show demo", "show demo --json"):
        contenders[arguments] = partial(_process, folder, ROUGHSTREAM, *arguments.split())
    raced = race(contenders, turns)
    print("Start-up, in embedded mode")
    for name, (_, seconds) in raced.items():
        print(
            f"  {name:18} {1000 * seconds:4.0f} ms  {seconds / raced['import numpy'].seconds:.1f}x"
        )
