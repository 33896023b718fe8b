"""Run both papers' experiments, print their tables and draw their plots."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.papers import uncertainty, updating
from benchmarks.papers.inputs import PAPER_1_DATA, parser_for, print_table
from benchmarks.papers.plots import plot_timings, plot_uncertainty


def paper_1(data: Path, plots: Path) -> None:
    results: dict[str, dict[str, list[updating.Timing]]] = {}

    def rows() -> Iterator[list[str]]:
        for name in PAPER_1_DATA:
            results[name] = found = updating.run(data, name)
            whole = found["size"][-1]
            size, ratio, beta = ([t.naca / t.iaua for t in series] for series in found.values())
            yield [
                name,
                f"{whole.trial.objects:,}",
                str(whole.trial.total),
                f"{1000 * whole.iaua:.1f}",
                f"{size[0]:.1f} → {size[-1]:.1f}",
                f"{ratio[0]:.1f} → {ratio[-1]:.1f}",
                f"{min(beta):.1f} to {max(beta):.1f}",
            ]

    header = ["Data set", "Objects", "Structures", "IAUA, ms", "Size", "Update ratio", "Beta"]
    print_table(f"Paper 1: NACA's time over IAUA's, best of {updating.TURNS}", header, rows())
    for experiment in updating.EXPERIMENTS:
        plot_timings(experiment, {name: each[experiment] for name, each in results.items()}, plots)


def paper_2(data: Path, plots: Path) -> None:
    results = {name: uncertainty.run(data, name) for name in uncertainty.TARGETS}
    rows = (
        [name, uncertainty.TARGETS[name], *(" / ".join(f"{x:.3f}" for x in xs) for xs in found)]
        for name, found in results.items()
    )
    header = ["Data set", "Class", "Roughness", "Dependence"]
    print_table(f"Paper 2: {' / '.join(uncertainty.ORDER)}", header, rows)
    plot_uncertainty(results, plots)


def main() -> None:
    parser = parser_for(__doc__, [*PAPER_1_DATA, *uncertainty.TARGETS])
    default = Path(__file__).parents[2] / "docs" / "images"
    parser.add_argument("--plots", type=Path, default=default, help="default: docs/images")
    arguments = parser.parse_args()
    arguments.plots.mkdir(parents=True, exist_ok=True)
    paper_1(arguments.data, arguments.plots)
    paper_2(arguments.data, arguments.plots)


if __name__ == "__main__":
    main()
