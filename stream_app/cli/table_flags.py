"""The flags that say how a table is read, made from the fields of its options."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any, cast

from typer import Option

from stream_app.cli.parameters import Command
from stream_app.tables.options import ColumnOptions, ReadOptions

TableOptions = dict[str, Any]
NotAnAttribute = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="The table's decision column, to leave it out, if the space does not remember it.",
    ),
]
_PANELS = {ColumnOptions: "Columns", ReadOptions: "Reading the file"}
_METAVARS = {
    **dict.fromkeys(("id", "only", "ignore", "keep", "text"), "COL"),
    **dict.fromkeys(("group", "interval", "edges"), "SPEC"),
    **dict.fromkeys(("bins", "skip_rows", "skip_footer"), "N"),
    **dict.fromkeys(("sheet", "encoding"), "NAME"),
    **dict.fromkeys(("delimiter", "decimal", "missing"), "MARK"),
    **dict.fromkeys(("relative_error", "similarity", "min_agree"), "SHARE"),
    **dict.fromkeys(("max_oppose", "max_unknown"), "SHARE"),
    "letter_case": "HOW",
}


def table_flags(*kinds: type, also: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each field of these options, and of the column options in `also`.

    It receives those that were given as `options`.
    """
    flags = [
        _flag(each, _PANELS[ColumnOptions]) for each in fields(ColumnOptions) if each.name in also
    ]
    flags += [_flag(field, _PANELS[kind]) for kind in kinds for field in fields(kind)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collecting(**given: Any) -> None:
            options = {flag.name: given.pop(flag.name) for flag in flags}
            command(**given, options={n: each for n, each in options.items() if each is not None})

        own = inspect.signature(command).parameters
        parameters = [*(each for name, each in own.items() if name != "options"), *flags]
        vars(collecting)["__signature__"] = inspect.Signature(parameters)
        collecting.__annotations__ = {each.name: each.annotation for each in parameters}
        return collecting

    return decorate


def without_decision(options: TableOptions, decision: str | None) -> TableOptions:
    ignored = [*(options.get("ignore", ())), *([] if decision is None else [decision])]
    return options | {"ignore": ignored}


def _flag(field: Field[Any], panel: str) -> inspect.Parameter:
    name, repeatable = field.name.replace("_", "-"), field.default == ()
    option = Option(
        f"--{name}/--no-{name}" if field.type == bool | None else f"--{name}",
        help=field.metadata["help"] + (f" Default: {field.default}." if field.default else ""),
        metavar=_METAVARS.get(field.name),
        rich_help_panel=panel,
    )
    kind = list[str] | None if repeatable else cast(Any, field.type) | None
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind, option],
    )
