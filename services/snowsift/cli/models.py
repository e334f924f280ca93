"""`snowsift train`, `snowsift report` and `snowsift model`."""

from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.output import Format, print_rows, say, write_file
from snowsift.cli.session import ConceptName, Formatted, Server, connect
from snowsift.client import InvalidArgument, NotFound
from snowsift.common import names
from snowsift.common.limits import MAX_MODEL_BYTES
from snowsift.common.rows import Row, moment
from snowsift.v1.training_pb2 import Model

app = typer.Typer(
    no_args_is_help=True, help="List, promote, roll back, export and import models, and move a threshold."
)
Version = Annotated[
    int | None,
    typer.Option("--model", metavar="VERSION", min=1, help="By default the promoted one, else the latest."),
]
_BRIEF = ("version", "recipe", "promoted", "threshold", "yes", "no", "unlabeled", "created")
_COLUMNS = (*_BRIEF, "model", "encoder", "trials", "deleted", "creator", "imported", "moved_from", "tuned_on")
FEW_POSITIVES = 10
Minutes = Annotated[
    float, typer.Option(min=0, max=10**6, help="How long the paper recipe may search.", show_default=False)
]


def train(
    name: ConceptName,
    recipe: Annotated[
        str, typer.Option(help="The learner: default, deep, paper, rules or supervised. Else the concept's.")
    ] = "",
    trials: Annotated[
        int, typer.Option(min=0, max=10**6, help="How many networks the paper recipe tries.")
    ] = 0,
    minutes: Minutes = 0,
    form: Formatted = Format.TABLE,
    server: Server = "",
) -> None:
    """Train a new model version on the answers so far."""
    with connect(server) as client:
        operation = client.start_training(name, recipe=recipe, trials=trials, seconds=60 * minutes)
        try:
            model = client.wait(operation, Model)
        except KeyboardInterrupt:
            client.cancel(operation)
            raise
        in_use = client.model(name)
    print_rows([_row(model)], form, _COLUMNS, _BRIEF)
    if model.recipe != "rules" and model.positive_count < FEW_POSITIVES:
        say("With so few answered yes, expect this model to miss much. More review will help.", "yellow")
    _say_what_is_next(name, model, in_use)


@app.command("list")
def list_models(name: ConceptName, form: Formatted = Format.TABLE, server: Server = "") -> None:
    """List a concept's model versions."""
    with connect(server) as client:
        if not print_rows(map(_row, client.models(name)), form, _COLUMNS, _BRIEF):
            say(f"There is no model yet. Train one with: snowsift train {name}")


@app.command()
def promote(
    name: ConceptName,
    version: Annotated[int | None, typer.Argument(min=1, help="By default the latest.")] = None,
    server: Server = "",
) -> None:
    """Make a version the one that is used, and have it score every document that arrives."""
    with connect(server) as client:
        model = client.promote(name, version or "latest")
        client.score_corpus(name, version=model.version)
    say(f"Model {model.version} of {name} is promoted, and has scored the corpus.")


@app.command()
def rollback(name: ConceptName, server: Server = "") -> None:
    """Promote the version that was promoted before the present one."""
    with connect(server) as client:
        version = client.model(name, "previous").version
    promote(name, version, server)


@app.command()
def export(name: ConceptName, file: Path, version: Version = None, server: Server = "") -> None:
    """Write a model's file. It holds no sentences."""
    with connect(server) as client:
        data = client.export_model(name, version)
    write_file(file, data)


@app.command("import")
def import_model(
    name: ConceptName,
    file: Path,
    corpus: Annotated[
        str, typer.Option(help="Make the concept in this corpus, and the corpus, if need be.")
    ] = "",
    definition: Annotated[str, typer.Option(help="The definition of a concept that is made.")] = "",
    form: Formatted = Format.TABLE,
    server: Server = "",
) -> None:
    """Add a model's file, as from another site, to a concept as its latest version."""
    data = read_model_file(file)
    with connect(server) as client:
        concept = f"{corpus}/{name}" if corpus else name
        try:
            client.concept(concept)
        except NotFound as error:
            if not corpus:
                raise NotFound(f"{error.message} To make it, add --corpus CORPUS.") from None
            client.create_concept(client.create_corpus(corpus), name, definition or f"What {name} finds.", [])
        model, in_use = client.import_model(concept, data), client.model(concept)
    print_rows([_row(model)], form, _COLUMNS, _BRIEF)
    say("A model can do worse on another site's documents. Audit it before you rely on it.")
    _say_what_is_next(name, model, in_use)


@app.command()
def threshold(
    name: ConceptName,
    precision: Annotated[
        float | None, typer.Option(help="The least precision, such as 0.9. It needs an audit.")
    ] = None,
    recall: Annotated[float | None, typer.Option(help="The least recall. It needs an audit.")] = None,
    score: Annotated[float | None, typer.Option(help="The threshold itself.")] = None,
    version: Version = None,
    form: Formatted = Format.TABLE,
    server: Server = "",
) -> None:
    """Make a new version with the same weights and another threshold."""
    if [precision, recall, score].count(None) != 2:
        raise InvalidArgument("Give one of --precision, --recall and --score.")
    with connect(server) as client:
        moved = client.move_threshold(name, version, threshold=score, precision=precision, recall=recall)
        in_use = client.model(name)
    print_rows([_row(moved.model)], form, _COLUMNS, _BRIEF)
    if moved.HasField("expected"):
        figures = f"a precision of {moved.expected.precision:.2f} and a recall of {moved.expected.recall:.2f}"
        say(f"In the audit it has {figures}. It was tuned on that audit, so expect somewhat less.")
    _say_what_is_next(name, moved.model, in_use)


def report(
    name: ConceptName,
    file: Annotated[Path | None, typer.Argument(help="By default NAME-VERSION.html.")] = None,
    version: Version = None,
    server: Server = "",
) -> None:
    """Write a model's report as one HTML file. It quotes the documents."""
    with connect(server) as client:
        concept, number = names.split_model(client.model(name, version).name)
        page = client.report(concept, int(number))
    write_file(file or Path(f"{names.last(concept)}-{number}.html"), page.encode())


def read_model_file(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_MODEL_BYTES:
            raise InvalidArgument(f"{file} is larger than a model's file may be, which is 1 GiB.")
        return file.read_bytes()
    except OSError as error:
        raise InvalidArgument(f"{file}: {error.strerror}.") from None


def _say_what_is_next(name: str, new: Model, in_use: Model) -> None:
    if in_use.promoted and in_use.version != new.version:
        say(f"Model {in_use.version} stays promoted. To switch: snowsift model promote {name} {new.version}")
    else:
        say(f"Next: snowsift predict {name}")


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
        "imported": model.imported,
        "moved_from": model.moved_from or None,
        "tuned_on": model.tuned_on,
    }
