"""`snowsift simulate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.output import Bars, Format, print_rows, say
from snowsift.cli.session import Formatted, settings

_FIGURES = ("pr_auc", "f1_max", "f1", "found")


def simulate(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Holds sentences.jsonl.gz and concepts.json.")
    ],
    recipe: str = "default",
    budget: Annotated[int, typer.Option(min=1, help="Answers for each concept.")] = 300,
    dev: Annotated[bool, typer.Option("--dev", help="Score the development split, for tuning.")] = False,
    concepts: Annotated[
        list[str] | None, typer.Option("--concept", help="Only this one. Repeat it for more.")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(min=1, help="How many networks the paper recipe tries.")
    ] = None,
    random_seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    form: Formatted = Format.TABLE,
) -> None:
    """Measure a recipe on labelled sentences, with the labels answering the review."""
    from snowsift import app, simulation

    with Bars() as bars:
        result = simulation.simulate(
            folder,
            encoder=app.encoder(settings()),
            cache=settings().cache,
            recipe=recipe,
            budget=budget,
            dev=dev,
            concepts=concepts or (),
            trials=trials,
            random_seed=random_seed,
            progress=bars.show,
        )
    for name, cause in result["skipped"].items():
        say(f"{name} is left out: {cause}.", "yellow")
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        rows = [
            {"concept": name, **figures}
            for name, figures in [*result["concepts"].items(), ("mean", result["mean"])]
        ]
        print_rows(rows, form, ("concept", *_FIGURES))
