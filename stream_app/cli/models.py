"""Commands that give a space its models."""

from typing import Annotated

from typer import Argument, Option

import stream_app
from stream_app.cli.parameters import AsJson, SpaceName
from stream_app.cli.progress import working
from stream_app.cli.terminal import command_line, print_json, say, text
from stream_app.cli.thresholds import Betas, LowerBetas, UpperBetas, one_setting
from stream_app.cli.views.changes import print_outcome
from stream_app.cli.views.evaluation import print_evaluation

ModelName = Annotated[str, Argument(metavar="MODEL", help="The model's name.")]


def learn(
    space: SpaceName,
    beta: Annotated[
        list[str] | None,
        Option(
            metavar="[CLASS=]B",
            help="The share of mistakes to promise; repeat it for classes. If not given, "
            "the last promise, or else the space's beta.",
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    structures: Annotated[
        int | None, Option(metavar="N", help="How many to grow; 128, or fewer in a large space.")
    ] = None,
    name: Annotated[str, Option("--model", metavar="NAME", help="The model's name.")] = "learned",
    skip_evaluation: Annotated[
        bool, Option("--no-evaluate", help="Do not evaluate the space afterwards.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Learn a model from the labels, in place of the last one."""
    with stream_app.connect() as client, working("Reading the space") as progress:
        promise = one_setting("--beta", beta, client.summary(space)["classes"])
        outcome = client.learn(space, promise, seed, structures, name, progress=progress)
        progress("Evaluating", 0, 0)
        report = None if skip_evaluation else client.space(space).evaluate(name)
    if as_json:
        print_json(
            {"space": space, "version": outcome.version, "model": name, "evaluation": report}
        )
        return
    say(text(f"Version {outcome.version}", "bold"), f": learnt the model {name}")
    if report:
        say()
        print_evaluation(report)
    say(f"For one object's reasons: {command_line('explain', space, 'OBJECT')}", style="dim")


def put_model(
    space: SpaceName,
    name: ModelName,
    kind: Annotated[
        str | None,
        Option("--kind", metavar="KIND", help="optimistic, pessimistic or consensus:T."),
    ] = None,
    beta: Betas = None,
    lower_beta: LowerBetas = None,
    upper_beta: UpperBetas = None,
    min_support: Annotated[
        int | None, Option(metavar="N", help="A granule with fewer labels knows nothing.")
    ] = None,
    first: Annotated[bool, Option("--first", help="Make it the default model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a model, or define one anew.

    Its kind is its name unless --kind is given, and what is left out is as the space has it. With
    nothing but --first, a model keeps its definition.
    """
    with stream_app.connect() as client, working("Changing the space"):
        classes = client.summary(space)["classes"]
        given = {"beta": beta, "lower_beta": lower_beta, "upper_beta": upper_beta}
        betas = {n: one_setting(f"--{n.replace('_', '-')}", b, classes) for n, b in given.items()}
        outcome = client.put_model(space, name, first, kind=kind, min_support=min_support, **betas)
    (print_json if as_json else print_outcome)(outcome.model_dump(exclude_unset=True))


def remove_model(space: SpaceName, name: ModelName, as_json: AsJson = False) -> None:
    """Drop a model, and empty its sets."""
    with stream_app.connect() as client, working("Changing the space"):
        outcome = client.remove_model(space, name)
    (print_json if as_json else print_outcome)(outcome.model_dump(exclude_unset=True))
