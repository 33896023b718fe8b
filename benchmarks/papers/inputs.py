"""The papers' data sets, read as `roughstream load` reads them, and tables of results."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from stream_app import Space
from stream_app.tables.options import ColumnOptions
from stream_app.tables.planning import Plan, PlannedStructure, plan_space
from stream_app.tables.reading import read_table

PAPER_1_DATA = [
    "sonar",
    "spectf",
    "ionosphere",
    "libras",
    "dermatology",
    "wdbc",
    "diabetic",
    "segmentation",
]


def parser_for(description: str | None, names: Sequence[str]) -> argparse.ArgumentParser:
    def folder(given: str) -> Path:
        if absent := [f"{name}.csv" for name in names if not Path(given, f"{name}.csv").is_file()]:
            raise argparse.ArgumentTypeError(f"{given} lacks {', '.join(absent)}")
        return Path(given)

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=folder, help="CSV files with the decision in a column 'class'")
    return parser


def plan_of(folder: Path, name: str, **options: Any) -> Plan:
    return plan_space(read_table(folder / f"{name}.csv"), "class", ColumnOptions(**options))


def extended(space: Space, structures: Iterable[PlannedStructure]) -> Space:
    for structure in structures:
        space.add(structure.name, structure.columns, structure.relation)
    return space


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, each row as soon as it is known."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
