"""How well the models decide."""

from collections.abc import Mapping
from typing import Any

from stream_app.cli.terminal import (
    Cell,
    counted,
    heading,
    left_out,
    percent,
    say,
    some,
    table,
    text,
)
from stream_app.cli.views.summary import best, spelled_betas
from stream_app.core.analysis.results import Evaluation, ModelEvaluation, Scores, Trial
from stream_app.errors import quoted

_CLASSES_SHOWN, _COLUMNS_SHOWN = 12, 8
_SCORES = ">Decided", ">Coverage", ">Right", ">Accuracy", ">Baseline"


def print_evaluation(report: Evaluation, everything: bool = False) -> None:
    """Only the model in question gets details and advice, unless `everything` is asked for."""
    labelled, models = counted(report["labelled"], "labelled object"), report["models"]
    say(text("Evaluation", "bold"), f" of {labelled}, each decided without its own label")
    table(["Model", *_SCORES], [(text(n, "cyan"), *_scores(each)) for n, each in models.items()])
    if report["largest_class"] is not None:
        guess, baseline = quoted(report["largest_class"]), percent(report["baseline"])
        always = f"Always guessing {guess} scores {baseline}."
        say(f"Baseline: guessing one class for the decided objects. {always}", style="dim")
    for model in models if everything else [report["model"]]:
        if report["labelled"]:
            _print_classes(model, models[model], everything)
            _print_particulars(models[model], everything)
        if advice := models[model]["advice"]:
            say()
            say(text(f"{model}: ", "yellow"), advice, hanging=True)
    if report["trials"]:
        _print_trials(report["model"], report["trials"])


def print_worth(worth: Mapping[str, float], everything: bool) -> None:
    ranked = [
        f"{name} ({share:.0%})" for name, share in worth.items() if everything or share >= 0.005
    ]
    if ranked:
        listed = some(ranked, len(ranked), None if everything else _COLUMNS_SHOWN)
        say(f"Columns by worth: {listed}.", hanging=True)


def _scores(result: Scores) -> list[Cell]:
    shares = percent(result["accuracy"]), percent(result["baseline"])
    return [result["decided"], percent(result["coverage"]), result["right"], *shares]


def _print_classes(model: str, result: ModelEvaluation, everything: bool) -> None:
    classes, limit = result["classes"], None if everything else _CLASSES_SHOWN
    shown = {n: classes[n] for n in best(classes, lambda name: classes[name]["objects"], limit)}
    heading("By class", f"under {model}")
    rows = [
        (
            label,
            each["objects"],
            *map(percent, (each["precision"], each["recall"], each["wrong_reject_rate"])),
        )
        for label, each in shown.items()
    ]
    table(["Class", ">Objects", ">Precision", ">Recall", ">Wrongly rejected"], rows)
    left_out(len(classes), len(shown), "classes, by size", "evaluate --all shows them all")
    if reasons := [f"{why} ({count:,})" for why, count in result["abstentions"].items() if count]:
        say(f"Undecided: {', '.join(reasons)}.")


def _print_particulars(result: ModelEvaluation, everything: bool) -> None:
    if result["promised"] is not None:
        promise = "share of a class's decisions is wrong, and of its members rejected"
        say(
            f"Promise: beta {spelled_betas(result['promised'])}. At most that {promise}.",
            hanging=True,
        )
    print_worth(result["worth"] or {}, everything)
    if (record := result["track_record"])["labels"]:
        decided = f"it had decided {record['decided']:,}, {record['right']:,} of them rightly"
        rejected = f"had rejected the true class of {record['rejected']:,}"
        later = counted(record["labels"], "object")
        say(f"Of {later} whose label came later, {decided}, and {rejected}.", hanging=True)


def _print_trials(model: str, trials: list[Trial]) -> None:
    heading("Trials", f"of other settings for {model}; nothing was written")
    rows = []
    for each in trials:
        classes = each["classes"].values()
        rejected = sum(one["objects"] * one["wrong_reject_rate"] for one in classes)
        share = rejected / max(1, sum(one["objects"] for one in classes))
        decided, coverage, _, accuracy, _ = _scores(each)
        rows.append(
            [*map(_setting, each["settings"].values()), decided, coverage, accuracy, percent(share)]
        )
    table([*trials[0]["settings"], *_SCORES[:2], ">Accuracy", ">Wrongly rejected"], rows)


def _setting(value: Any) -> str:
    return value if isinstance(value, str) else spelled_betas(value)
