"""A space's sets at one version."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stream_app.core.approximation.sets import Approximations, SetsView
from stream_app.core.kernels.bits import SIDES
from stream_app.service.read.summary import Summary

if TYPE_CHECKING:
    import pandas
    import polars


@dataclass(repr=False)
class Snapshot(SetsView):
    """No later version lies before `offset`."""

    summary: Summary
    sets: Approximations
    offset: int

    @property
    def approximations(self) -> Approximations:
        return self.sets

    @property
    def version(self) -> int:
        return self.summary["version"]

    def to_pandas(self) -> "pandas.DataFrame":
        frame: pandas.DataFrame = self.to_arrow().to_pandas()
        return frame

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.to_arrow())

    def to_dict(self) -> dict[str, Any]:
        """The summary, with the ids of each class's lower and upper set beside its measures."""
        models = {
            model: {
                "dependence": measures["dependence"],
                "classes": {
                    label: {**{side: self.region(label, side, model) for side in SIDES}, **sizes}
                    for label, sizes in measures["classes"].items()
                },
            }
            for model, measures in self.summary["models"].items()
        }
        return {**self.summary, "models": models}

    def __repr__(self) -> str:
        summary = self.summary
        return (
            f"<Snapshot of {summary['space']!r} at version {self.version}: "
            f"{summary['objects']:,} objects, {len(summary['structures']):,} structures>"
        )
