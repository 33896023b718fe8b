"""A space at one version."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from stream_app.cli.terminal import Cell, counted, heading, left_out, say, some, table, text
from stream_app.core.approximation.measures import ClassMeasures, Measures
from stream_app.core.description import Description
from stream_app.service.read.summary import Summary

if TYPE_CHECKING:
    from stream_app.service.read.snapshot import Snapshot

_CLASSES_SHOWN, _STRUCTURES_SHOWN, _CLASSES_AS_COLUMNS, _LONGEST_IN_HEADER = 12, 40, 3, 10
_REGION_HEADERS = ">Accept", ">Defer", ">Conflict", ">Reject", ">Roughness"


def best(names: Iterable[str], score: Callable[[str], float], limit: int | None) -> list[str]:
    """All in their own order if they fit, or else those with the highest scores."""
    names = list(names)
    if limit is None or len(names) <= limit:
        return names
    return sorted(names, key=score, reverse=True)[:limit]


def fit_as_columns(classes: Sequence[str]) -> bool:
    return len(classes) <= _CLASSES_AS_COLUMNS and all(
        len(label) <= _LONGEST_IN_HEADER for label in classes
    )


def print_title(summary: Summary) -> None:
    say(text(summary["space"], "bold"), f", version {summary['version']}")
    sizes = (
        counted(summary["objects"], "object"),
        counted(len(summary["classes"]), "class"),
        counted(len(summary["structures"]), "structure"),
    )
    say(f"{', '.join(sizes)}; beta {summary['beta']:g}, min_support {summary['min_support']}")


def print_particulars(summary: Summary) -> None:
    allowed = summary["allowed_classes"]
    facts = {
        "time": summary["time"],
        "id column": summary["id_column"],
        "decision column": summary["decision_column"],
        "allowed classes": allowed and some(allowed, len(allowed), _CLASSES_SHOWN),
    }
    if known := [f"{name}: {fact}" for name, fact in facts.items() if fact]:
        say("; ".join(known), style="dim")


def spelled_betas(betas: float | Mapping[str, float]) -> str:
    if not isinstance(betas, Mapping):
        return f"{betas:g}"
    named = [f"{beta:g} for {label}" for label, beta in betas.items()]
    return some(named, len(named), _CLASSES_AS_COLUMNS)


def print_definitions(summary: Summary, models: Sequence[str]) -> None:
    """Of those that have settings of their own."""
    for model in models:
        settings = dict(summary["definitions"][model])
        facts = [kind] if (kind := settings.pop("kind")) != model else []
        if "structures" in settings:
            columns = counted(len(settings["columns"]), "column")
            facts.append(f"{counted(settings['structures'], 'structure')} of its own on {columns}")
        if "learning" in settings:
            facts.append(f"promises beta {spelled_betas(settings['learning']['beta'])}")
        else:
            names = "beta", "lower_beta", "upper_beta", "min_support"
            facts += [f"{n} {spelled_betas(settings[n])}" for n in names if n in settings]
        if facts:
            say(f"{model}: {'; '.join(facts)}", style="dim", hanging=True)


def classes_to_show(summary: Summary, model: str, everything: bool) -> list[str]:
    measures = summary["models"][model]["classes"]
    limit = None if everything else _CLASSES_SHOWN
    return best(summary["classes"], lambda label: measures[label]["accept"] or 0, limit)


def print_models(summary: Summary, models: Sequence[str], classes: Sequence[str]) -> None:
    rows: list[Sequence[Cell]] = []
    for model in models:
        measures = summary["models"][model]
        rows.append([text(model, "cyan"), *[""] * len(_REGION_HEADERS), measures["dependence"]])
        rows += [[f"  {label}", *_regions(measures["classes"][label])] for label in classes]
    say()
    table(["Model, class", *_REGION_HEADERS, ">Dependence"], rows)
    print_definitions(summary, models)


def print_members(snapshot: "Snapshot", models: Sequence[str], classes: Sequence[str]) -> None:
    for model in models:
        heading(f"Members under {model}")
        for label in classes:
            for side in ("lower", "upper"):
                ids = snapshot.region(label, side, model)
                listed = ", ".join(ids) or text("none", "dim")
                say(text(f"{side} set of {label}: ", "cyan"), listed, hanging=True)


def print_structures(summary: Summary, classes: Sequence[str] | None, everything: bool) -> None:
    """A few classes get a column of roughness each, and more share one for its range."""
    measures, classes = summary["structure_measures"], classes or summary["classes"]
    limit = None if everything else _STRUCTURES_SHOWN
    names = best(measures, lambda name: measures[name]["dependence"] or 0, limit)
    apart = fit_as_columns(classes)
    rows = [
        [
            name,
            relation_of(summary["descriptions"][name]),
            measures[name]["dependence"],
            *_roughness(measures[name], classes, apart),
        ]
        for name in names
    ]
    heading("Each structure alone", "(roughness by class)" if apart else "")
    roughness = [f">{label}" for label in classes] if apart else [">Roughness"]
    table(["Structure", "Relation", ">Dependence", *roughness], rows)
    left_out(len(measures), len(names), "structures, by dependence")


def print_structure(summary: Summary, name: str, classes: Sequence[str]) -> None:
    description, measures = summary["descriptions"][name], summary["structure_measures"][name]
    heading(f"Structure {name}")
    stored = description.get("stored_as", {})
    columns = (f"{n} (kept as {stored[n]})" if n in stored else n for n in description["columns"])
    say(f"{'Follows' if description.get('follows') else 'Columns'}: {', '.join(columns)}")
    say(f"Relation: {relation_of(description)}")
    for setting, value in description["relation"].items():
        if setting == "edges":
            for column, edges in value.items():
                say(f"Edges of {column}: {', '.join(map(str, edges)) or 'none'}")
        elif setting != "kind":
            say(f"{setting}: {value}")
    say("Dependence: ", measures["dependence"])
    say()
    rows = [[label, *_regions(measures["classes"][label])] for label in classes]
    table(["Class", *_REGION_HEADERS], rows)


def bin_counts(description: Description) -> list[int]:
    return [len(edges) + 1 for edges in description["relation"].get("edges", {}).values()]


def relation_of(description: Description) -> str:
    columns, bins = len(description["columns"]), bin_counts(description)
    kind: str = description["relation"]["kind"]
    if columns > 1:
        return f"{kind}, {columns:,} columns"
    return counted(bins[0], "bin") if bins else kind


def _regions(of: ClassMeasures) -> list[Cell]:
    return [of["accept"], of["defer"], of["conflict"], of["reject"], of["roughness"]]


def _roughness(measures: Measures, classes: Sequence[str], apart: bool) -> Sequence[Cell]:
    values = [measures["classes"][label]["roughness"] or 0.0 for label in classes]
    if apart:
        return values
    low, high = f"{min(values, default=1):.3f}", f"{max(values, default=1):.3f}"
    return [low if low == high else f"{low} to {high}"]
