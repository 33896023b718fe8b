"""The list of commands, and how they end."""

import sys
from collections.abc import Sequence
from typing import Annotated, Any, cast

import typer

from stream_app.cli import (
    analyses,
    connecting,
    corrections,
    demo,
    erasing,
    loading,
    logs,
    models,
    operating,
    reading,
    sending,
)
from stream_app.cli.help import SectionedCommand, SectionedGroup
from stream_app.cli.parameters import Command
from stream_app.cli.terminal import exit_status, report_error, say, writing
from stream_app.errors import BadInput, RoughstreamError, quoted

_COMMANDS: dict[str, tuple[Command, ...]] = {
    "Start": (
        demo.demo,
        loading.load,
        loading.add,
        corrections.upsert,
        corrections.combine,
        sending.send,
    ),
    "Read": (
        reading.spaces,
        reading.show,
        reading.watch,
        reading.diff,
        reading.history,
        reading.export,
    ),
    "Decide": (models.learn, models.put_model, models.remove_model, connecting.publish),
    "Analyse": (
        analyses.evaluate,
        analyses.classify,
        analyses.explain,
        analyses.what_if,
        analyses.reduce,
        analyses.rules,
    ),
    "Correct": (
        corrections.remove,
        corrections.replace,
        corrections.add_objects,
        corrections.remove_objects,
        corrections.label,
        erasing.delete,
    ),
    "Operate": (
        logs.audit,
        logs.export_log,
        logs.import_log,
        erasing.compact,
        operating.serve,
        operating.worker,
        operating.doctor,
        operating.reject,
    ),
}


class _Command(SectionedCommand):
    def invoke(self, ctx: Any) -> Any:
        for each in self.params:
            if each.name in ctx.params and each.metavar not in ("FILE", "TABLE"):
                ctx.params[each.name] = _decoded(ctx.params[each.name])
        return super().invoke(ctx)


def _decoded(argument: Any) -> Any:
    """Bytes that the locale could not decode are read as UTF-8. Only a path may stay raw."""
    if isinstance(argument, list | tuple):
        return [_decoded(each) for each in argument]
    if not isinstance(argument, str):
        return argument
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise BadInput(f"The argument {quoted(argument)} is not UTF-8 text.") from None


app = typer.Typer(
    cls=SectionedGroup,
    rich_markup_mode=None,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(cls=_Command, rich_help_panel=panel)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"roughstream {version('roughstream')}")
        raise typer.Exit


@app.callback()
def roughstream(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Rough-set approximations, kept current as records and columns stream in.

    Spaces live in the folder ROUGHSTREAM_DATA (default .roughstream), or in a
    cluster if ROUGHSTREAM_KAFKA and ROUGHSTREAM_REDIS are set.
    """


def run(arguments: Sequence[str] | None) -> None:
    try:
        # On Windows, Typer would expand * and ~ in every argument, and not only in paths.
        options = {"standalone_mode": False, "windows_expand_args": False}
        sys.exit(app(arguments, prog_name="roughstream", **options) or 0)
    except typer.TyperException as error:
        with writing(sys.stderr):
            cast(Any, error).show()  # Typer keeps the class of its usage errors private.
        sys.exit(error.exit_code)
    except RoughstreamError as error:
        report_error(error)
        sys.exit(exit_status(error))
