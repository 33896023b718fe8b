"""The figures of docs/experiments.md."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.uncertainty import ORDER, Uncertainty
from benchmarks.papers.updating import Timing

AXES = {
    "size": "Objects used (%)",
    "ratio": "Candidate structures added (%)",
    "beta": "beta",
}
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#999999"


def plot_timings(experiment: str, timings: Mapping[str, list[Timing]], folder: Path) -> None:
    figure = Figure((10, 4.8), layout="constrained")
    panels = figure.subplots(2, len(timings) // 2, sharex=True).flat
    for panel, (name, series) in zip(panels, timings.items(), strict=True):
        settings = [timing.trial.setting for timing in series]
        naca, iaua = 1000 * np.array([(timing.naca, timing.iaua) for timing in series]).T
        panel.plot(settings, naca, "s-", color=ORANGE, markersize=4, label="NACA: from scratch")
        panel.plot(settings, iaua, "o-", color=BLUE, markersize=4, label="IAUA: Space.add")
        panel.set(title=name, ylim=(0, 1.1 * max(*naca, *iaua)))
    figure.supxlabel(AXES[experiment])
    figure.supylabel("Milliseconds")
    _save(figure, folder / f"paper-1-{experiment}.png")


def plot_uncertainty(results: Mapping[str, Uncertainty], folder: Path) -> None:
    figure = Figure((10, 4), layout="constrained")
    panels, places = figure.subplots(1, 2, sharey=True), np.arange(len(results))
    titles = "Roughness of one class", "Dependence"
    # By measure, model and data set.
    values = np.array(list(results.values())).transpose(1, 2, 0)
    for panel, title, by_model in zip(panels, titles, values, strict=True):
        for number, colour in enumerate((BLUE, GREY, ORANGE)):
            offset = 0.28 * (number - 1)
            bars = panel.barh(places + offset, by_model[number], 0.28, color=colour)
            bars.set_label(ORDER[number])
            panel.bar_label(bars, fmt="%.3f", padding=2, fontsize=8)
        panel.set(title=title, xlim=(0, 1.1))
    panels[0].set_yticks(places, list(results))
    panels[0].invert_yaxis()
    _save(figure, folder / "paper-2-measures.png")


def _save(figure: Figure, path: Path) -> None:
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    figure.savefig(path, dpi=100, metadata={"Software": None})
