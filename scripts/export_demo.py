"""Writes wdbc.csv from scikit-learn's bundled copy: `python -m scripts.export_demo`."""

import csv
from pathlib import Path

from sklearn.datasets import load_breast_cancer


def export(path: Path) -> None:
    wdbc = load_breast_cancer()
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*(name.replace(" ", "_") for name in wdbc.feature_names), "diagnosis"])
        for row, target in zip(wdbc.data.tolist(), wdbc.target, strict=True):
            writer.writerow([*row, wdbc.target_names[target]])


if __name__ == "__main__":
    export(Path(__file__).parents[1] / "stream_app" / "demo" / "wdbc.csv")
