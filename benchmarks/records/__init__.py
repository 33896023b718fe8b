"""Records by id, against Pathway and through Kafka. Run `python -m benchmarks.records`.

Pathway cannot be installed beside FastAPI. `PATHWAY_PYTHON` names an interpreter that has it.
"""

import json
import os
import subprocess
import sys
from collections.abc import Collection
from typing import Any

PARTS = ("space", "kafka")


def run(quick: bool = False, parts: Collection[str] = PARTS) -> None:
    """`quick` checks the answers on small inputs, and its figures mean little."""
    sizes = [2000] if quick else [10_000, 1_000_000]
    for objects in sizes if "space" in parts else ():
        for values in (50, 10**8):
            _compare(objects, values)
    if "kafka" in parts:
        from benchmarks.records import kafka

        kafka.measure(sizes, 100 if quick else 5000)


def _compare(objects: int, values: int) -> None:
    print(f"{objects:,} objects, 20 columns of {'distinct' if values > objects else values} values")
    results = {"Roughstream": _figures(sys.executable, "ours", objects, values)}
    # Twenty million granules are left out for Pathway, which is near 10 GB without them.
    if (python := os.environ.get("PATHWAY_PYTHON")) and min(objects, values) <= 100_000:
        results["Pathway"] = _figures(python, "peer", objects, values)
    if len({each["sets"] for each in results.values()}) > 1:
        raise SystemExit("The answers differ.")
    for name, each in results.items():
        print(
            f"  {name:12} one record {each['one'] * 1e3:6.2f} ms, batches {each['rate']:8,.0f} a "
            f"second, the first {each['first']:5.2f} s, {each['bytes'] / 1e6:6,.0f} MB",
            flush=True,
        )


def _figures(python: str, module: str, objects: int, values: int) -> Any:
    command = [python, "-m", f"benchmarks.records.{module}", str(objects), str(values)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
