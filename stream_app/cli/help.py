"""Plain help in sections. Typer's Rich help is slow to start, and gives each flag a `<bool>`."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from typer import Exit
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from stream_app.cli.terminal import writing

# A section's title, what to type, and what it does.
Entry = tuple[str | None, str, str]


class SectionedCommand(TyperCommand):
    def get_help_option(self, ctx: Any) -> TyperOption | None:
        return _printing_like_other_output(super().get_help_option(ctx))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        names = [each.metavar or "" for each in self.params if isinstance(each, TyperArgument)]
        return [*names, "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_sections(formatter, _parameters(self, ctx))


class SectionedGroup(TyperGroup):
    def get_help_option(self, ctx: Any) -> TyperOption | None:
        return _printing_like_other_output(super().get_help_option(ctx))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        commands = [
            (vars(command)["rich_help_panel"], name, (command.help or "").partition("\n")[0])
            for name, command in self.commands.items()
        ]
        _write_sections(formatter, [*commands, *_parameters(self, ctx)])


def _printing_like_other_output(option: TyperOption | None) -> TyperOption | None:
    if option:
        option.callback = _print_help
    return option


def _print_help(ctx: Any, _option: Any, wanted: bool) -> None:
    if wanted:
        with writing(sys.stdout):
            sys.stdout.write(f"{ctx.get_help()}\n")
        raise Exit


def _parameters(command: TyperCommand | TyperGroup, ctx: Any) -> Iterable[Entry]:
    for parameter in command.get_params(ctx):
        if isinstance(parameter, TyperArgument):
            yield "Arguments", parameter.metavar or "", parameter.help or ""
        elif record := parameter.get_help_record(ctx):
            yield vars(parameter)["rich_help_panel"], *record


def _write_sections(formatter: Any, entries: Iterable[Entry]) -> None:
    sections = defaultdict[str, list[tuple[str, str]]](list)
    for title, usage, description in entries:
        sections[title or "Options"].append((usage, description))
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl(rows)
