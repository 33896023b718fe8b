"""Arguments and flags that several commands share."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

Command = Callable[..., None]

SpaceName = Annotated[str, Argument(metavar="SPACE", help="The space's name.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Everything = Annotated[bool, Option("--all", help="Cut no list short.")]
At = Annotated[str | None, Option(metavar="WHEN", help="Use this earlier version, date or time.")]
ObjectId = Annotated[str, Argument(metavar="OBJECT", help="The object's id.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Model = Annotated[
    str | None, Option(metavar="NAME", help="The model, if not the space's first one.")
]
OnlyModel = Annotated[str | None, Option(metavar="NAME", help="Only this model.")]
OnlyClass = Annotated[str | None, Option("--class", metavar="NAME", help="Only this class.")]
Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="FILE", help="Write a .csv, .tsv, .xlsx or .parquet file."),
]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="The port; 0 takes a free one.")]
Health = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Serve liveness, readiness and metrics here.")
]
TableFile = Annotated[
    str, Argument(metavar="TABLE", help="A CSV, TSV, Excel, Parquet or ARFF file.")
]
IdColumn = Annotated[
    str | None,
    Option(metavar="COL", help="The column of ids, if not the one that the space remembers."),
]
