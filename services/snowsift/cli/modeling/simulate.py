"""This module defines `snowsift simulate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.modeling.models import Minutes
from snowsift.cli.output import Bars, Format, print_rows, warn
from snowsift.cli.reviewing.concepts import AIM, Aim
from snowsift.cli.session import OutputFormat, settings


def simulate(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder with sentences.jsonl.gz and concepts.json.")
    ],
    recipe: Annotated[
        str, typer.Option(help="The recipe: default, deep, paper, rules or supervised.")
    ] = "default",
    budget: Annotated[int, typer.Option(min=1, help="How many answers to give for each concept.")] = 300,
    dev: Annotated[bool, typer.Option("--dev", help="Score the development split, for tuning.")] = False,
    concepts: Annotated[
        list[str] | None, typer.Option("--concept", help="Measure only this concept. Repeat it for more.")
    ] = None,
    trials: Annotated[int, typer.Option(min=0, help="How many networks the paper recipe tries.")] = 0,
    minutes: Minutes = 0,
    aim: Annotated[Aim, AIM] = "sentences",
    random_seed: Annotated[int, typer.Option(min=0, help="The seed of the random choices.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Measure a recipe on labelled sentences, with the labels answering the review."""
    from snowsift import dependencies, simulation

    deep_encoder = settings().deep_encoder or settings().encoder
    plan = simulation.Plan(
        recipe, budget, aim, None, trials, 60 * minutes, random_seed, deep_encoder, settings().pool_sentences
    )
    with Bars() as bars:
        result = simulation.simulate(
            folder,
            plan,
            encoder=dependencies.encoders(settings()).get(plan.vectors),
            cache=settings().simulation_cache,
            dev=dev,
            concepts=concepts or (),
            progress=bars.show,
        )
    for name, cause in result["skipped"].items():
        warn(f"{name} is left out: {cause}.")
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        rows = [
            {"concept": name, **figures}
            for name, figures in [*result["concepts"].items(), ("mean", result["mean"])]
        ]
        print_rows(rows, form, ("concept", *simulation.MEANS))
