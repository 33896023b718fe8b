"""Plain help in sections. Typer's Rich help is slow to start, and gives each flag a `<bool>`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

# A section's title, what to type, and what it does.
Entry = tuple[str | None, str, str]


class SectionedCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        names = [each.metavar or "" for each in self.params if isinstance(each, TyperArgument)]
        return [*names, "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_sections(formatter, _parameters(self, ctx))


class SectionedGroup(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        commands = [
            (vars(command)["rich_help_panel"], name, (command.help or "").partition("\n")[0])
            for name, command in self.commands.items()
        ]
        _write_sections(formatter, [*commands, *_parameters(self, ctx)])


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
