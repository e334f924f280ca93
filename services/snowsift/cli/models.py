"""`snowsift train` and `snowsift model`."""

from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.output import Format, Row, moment, print_rows, say
from snowsift.cli.session import ConceptName, Formatted, Server, connect
from snowsift.client import InvalidArgument
from snowsift.v1.training_pb2 import Model

app = typer.Typer(no_args_is_help=True, help="List, promote and export a concept's models.")
Version = Annotated[
    int | None,
    typer.Option("--model", metavar="VERSION", min=1, help="By default the promoted one, else the latest."),
]
_BRIEF = ("version", "recipe", "promoted", "threshold", "yes", "no", "unlabeled", "created")
_COLUMNS = (*_BRIEF, "model", "encoder", "trials", "deleted", "creator")
FEW_POSITIVES = 10


def train(
    name: ConceptName,
    recipe: Annotated[
        str, typer.Option(help="The learner: default or paper. By default the concept's.")
    ] = "",
    trials: Annotated[
        int, typer.Option(min=0, max=10**6, help="How many networks the paper recipe tries.")
    ] = 0,
    form: Formatted = Format.TABLE,
    server: Server = "",
) -> None:
    """Train a new model version on the answers so far."""
    with connect(server) as client:
        operation = client.start_training(name, recipe=recipe, trials=trials)
        try:
            model = client.wait(operation, Model)
        except KeyboardInterrupt:
            client.cancel(operation)
            raise
        in_use = client.model(name)
    print_rows([_row(model)], form, _COLUMNS, _BRIEF)
    if model.positive_count < FEW_POSITIVES:
        say("With so few answered yes, expect this model to miss much. More review will help.", "yellow")
    if in_use.version != model.version:
        say(f"Model {in_use.version} stays promoted. To switch: snowsift model promote {name}")
    else:
        say(f"Next: snowsift predict {name}")


@app.command("list")
def list_models(name: ConceptName, form: Formatted = Format.TABLE, server: Server = "") -> None:
    """List a concept's model versions."""
    with connect(server) as client:
        if not print_rows(map(_row, client.models(name)), form, _COLUMNS, _BRIEF):
            say(f"There is no model yet. Train one with: snowsift train {name}")


@app.command()
def promote(
    name: ConceptName,
    version: Annotated[
        int | None, typer.Argument(min=1, help="By default the latest. An earlier one rolls back.")
    ] = None,
    server: Server = "",
) -> None:
    """Make a version the one that is used, and have it score every document that arrives."""
    with connect(server) as client:
        model = client.promote(name, version or "latest")
        client.score_corpus(name, version=model.version)
    say(f"Model {model.version} of {name} is promoted, and has scored the corpus.")


@app.command()
def export(name: ConceptName, file: Path, version: Version = None, server: Server = "") -> None:
    """Write a model's file. It holds no sentences."""
    with connect(server) as client:
        data = client.export_model(name, version)
    try:
        file.write_bytes(data)
    except OSError as error:
        raise InvalidArgument(f"{file}: {error.strerror}.") from None
    say(f"Wrote {file}.")


def _row(model: Model) -> Row:
    return {
        "version": model.version,
        "recipe": model.recipe,
        "promoted": model.promoted,
        "threshold": model.threshold,
        "yes": model.positive_count,
        "no": model.negative_count,
        "unlabeled": model.unlabeled_count,
        "created": moment(model.create_time),
        "model": model.name,
        "encoder": model.encoder.model,
        "trials": model.trial_count,
        "deleted": model.deleted_count,
        "creator": model.creator,
    }
