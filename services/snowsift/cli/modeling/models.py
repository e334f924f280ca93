"""This module defines `snowsift train`, `snowsift report` and `snowsift model`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from snowsift import names
from snowsift.cli.confirmation import Force, confirm_if_in_use
from snowsift.cli.modeling import comparing, table_versions
from snowsift.cli.output import Format, print_rows, say, warn, write_file
from snowsift.cli.session import Commands, ConceptName, OutputFormat, Server, connect
from snowsift.client import Client, is_table_model
from snowsift.errors import InvalidArgument, NotFound, os_errors_as
from snowsift.limits import MAX_MODEL_BYTES
from snowsift.presentation import comparisons, figures
from snowsift.presentation.rows import Row, moment
from snowsift.v1.comparison_pb2 import ThresholdCurve
from snowsift.v1.training_pb2 import Model

app = Commands(
    no_args_is_help=True,
    help="List, compare, promote, roll back, export, import and delete models, and choose a threshold.",
)
Version = Annotated[
    int | None,
    typer.Option(
        "--model",
        metavar="VERSION",
        min=1,
        help="The model's version. By default the promoted one, else the latest.",
    ),
]
_BRIEF = ("version", "recipe", "promoted", "threshold", "yes", "no", "unlabeled", "created")
_ORIGIN = ("creator", "imported", "moved_from", "tuned_on", "definition", "definition_version")
_COLUMNS = (*_BRIEF, "model", "encoder", "trials", "deleted", *_ORIGIN, "etag")
_POINT = ("threshold", "cases", "precision", "recall", "current")
Source = Literal["audit", "evaluation", "estimate"]
Etag = Annotated[
    str, typer.Option(help="Refuse if a promotion has come since `model list --format csv` gave this etag.")
]
FileToWrite = Annotated[Path, typer.Argument(help="The file to write, such as model.zip.")]
ModelFile = Annotated[Path, typer.Argument(help="A model's file, as `export` wrote it.")]
FEW_POSITIVES = 10
Minutes = Annotated[
    float,
    typer.Option(min=0, max=10**6, help="How many minutes the paper recipe may search.", show_default=False),
]


def train(
    client: Client,
    name: ConceptName,
    recipe: Annotated[
        str,
        typer.Option(
            help="The learner: default, deep, paper, rules or supervised. By default the concept's."
        ),
    ] = "",
    trials: Annotated[
        int, typer.Option(min=0, max=10**6, help="How many networks the paper recipe tries.")
    ] = 0,
    minutes: Minutes = 0,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Train a new model version on the answers so far."""
    operation = client.start_training(name, recipe=recipe, trials=trials, seconds=60 * minutes)
    try:
        model = client.wait(operation, Model)
    except KeyboardInterrupt:
        client.cancel(operation)
        raise
    in_use = client.model(name)
    _print_model(model, form)
    yeses = model.positive_count + model.weak_positive_count
    if not names.is_table(model.name) and model.recipe != "rules" and yeses < FEW_POSITIVES:
        warn("With so few answered yes, expect this model to miss much. More review will help.")
    _say_what_is_next(name, model, in_use)


@app.command("list")
def list_models(client: Client, name: ConceptName, form: OutputFormat = Format.TABLE) -> None:
    """List the model versions of a concept or a table."""
    models = list(client.models(name))
    if models and names.is_table(models[0].name):
        table_versions.print_versions(models, form)
        return
    if not print_rows(map(_row, models), form, _COLUMNS, _BRIEF):
        say(f"There is no model yet. Train one with: snowsift train {name}")
    current = ("", client.concept(name).definition if models else "")
    earlier = [str(model.version) for model in models if model.definition not in current]
    if earlier:
        warn(f"Trained on an earlier definition: model {', '.join(earlier)}.")


@app.command()
def promote(
    client: Client,
    name: ConceptName,
    version: Annotated[
        int | None, typer.Argument(min=1, help="The version to promote. By default the latest.")
    ] = None,
    etag: Etag = "",
) -> None:
    """Make a version the one that is used, and have it score every document that arrives."""
    _promote(client, name, client.model(name, version or "latest"), etag)


@app.command()
def rollback(client: Client, name: ConceptName, etag: Etag = "") -> None:
    """Promote the version that was promoted before the present one."""
    _promote(client, name, client.model(name, "previous"), etag)


@app.command()
def delete(
    client: Client,
    name: ConceptName,
    version: Annotated[int, typer.Argument(min=1, help="The version to delete.")],
    force: Force = False,
) -> None:
    """Delete a version for good, with its file, audits and evaluations. It asks first if that is in use."""
    etag = client.model(name, version).etag
    deleted = confirm_if_in_use(partial(client.delete_model, name, version, etag=etag), force)
    say(f"Deleted model {version} of {name}{'' if deleted.sharing else ', with its file'}.")
    for other in deleted.sharing:
        concept = names.last(names.split_model(other.name)[0])
        warn(f"Model {other.version} of {concept} has the same file, and still holds its words.")


@app.command()
def export(client: Client, name: ConceptName, file: FileToWrite, version: Version = None) -> None:
    """Write a model's file. It holds no sentences."""
    write_file(file, client.export_model(name, version))


@app.command("import")
def import_model(
    name: ConceptName,
    file: ModelFile,
    corpus: Annotated[
        str, typer.Option(help="Make the concept or the table in this corpus, and the corpus, if need be.")
    ] = "",
    definition: Annotated[str, typer.Option(help="The definition to give the concept, if it is new.")] = "",
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Add a model's file, as from another site, to a concept or a table as its latest version."""
    data = read_model_file(file)
    with connect(server) as client:
        concept = f"{corpus}/{name}" if corpus else name
        if is_table := is_table_model(data):
            if corpus:
                client.create_corpus(corpus)
        else:
            _ensure_concept(client, corpus, name, definition)
        model, in_use = client.import_model(concept, data), client.model(concept)
    _print_model(model, form)
    check = "Check some of its sure cells" if is_table else "Audit it"
    say(f"A model can do worse on another site's documents. {check} before you rely on it.")
    _say_what_is_next(name, model, in_use)


@app.command()
def curve(
    client: Client,
    name: ConceptName,
    at: Annotated[
        list[float] | None, typer.Option(help="Another threshold to show. It can be repeated.")
    ] = None,
    source: Annotated[
        Source | None,
        typer.Option(help="Where precision and recall come from. By default the best there is."),
    ] = None,
    version: Version = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Show the precision, the recall and the number of cases that other thresholds would give."""
    shown = client.threshold_curve(name, version, source=source or "", thresholds=at or ())
    rows = (_point_row(shown, point, form == Format.TABLE) for point in shown.points)
    print_rows(rows, form, (*_POINT, "source"), _POINT)
    say(f"{comparisons.what_is_counted(shown)} {shown.basis}")
    for caveat in shown.caveats:
        warn(caveat)
    options = f"--model {shown.model.version}" + (f" --tuned-on {shown.tuned_on}" if shown.tuned_on else "")
    say(f"To make a version: snowsift model threshold {name} {options} --score THRESHOLD")


app.command()(comparing.compare)


@app.command()
def threshold(
    name: ConceptName,
    precision: Annotated[
        float | None, typer.Option(help="The least precision, such as 0.9. It needs an audit.")
    ] = None,
    recall: Annotated[float | None, typer.Option(help="The least recall. It needs an audit.")] = None,
    score: Annotated[float | None, typer.Option(help="The threshold itself, from 0 to 1.")] = None,
    tuned_on: Annotated[
        str, typer.Option(metavar="AUDIT", help="The audit on whose curve the score was chosen.")
    ] = "",
    version: Version = None,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Make a new version with the same weights and another threshold. `curve` shows the choices."""
    if [precision, recall, score].count(None) != 2:
        raise InvalidArgument(
            f"Give one of --precision, --recall and --score. To see the choices: snowsift model curve {name}"
        )
    with connect(server) as client:
        moved = client.move_threshold(
            name, version, threshold=score, precision=precision, recall=recall, tuned_on=tuned_on
        )
        in_use = client.model(name)
    print_rows([_row(moved.model)], form, _COLUMNS, _BRIEF)
    if moved.HasField("expected"):
        expected = (
            f"a precision of {moved.expected.precision:.2f} and a recall of {moved.expected.recall:.2f}"
        )
        say(f"In the audit it has {expected}. It was tuned on that audit, so expect somewhat less.")
        say(figures.audit_extent(moved.audit))
        if moved.audit.out_of_date:
            remedy = f"For figures that hold now: snowsift audit {name} --model {moved.model.version}"
            warn(f"That audit is out of date. {moved.audit.out_of_date_cause} {remedy}")
    _say_what_is_next(name, moved.model, in_use)


def report(
    client: Client,
    name: ConceptName,
    file: Annotated[
        Path | None, typer.Argument(help="The file to write. By default NAME-VERSION.html.")
    ] = None,
    version: Version = None,
) -> None:
    """Write a model's report as one HTML file. It quotes the documents."""
    concept, number = names.split_model(client.model(name, version).name)
    page = client.report(concept, int(number))
    write_file(file or Path(f"{names.last(concept)}-{number}.html"), page.encode())


def read_model_file(file: Path) -> bytes:
    with os_errors_as(InvalidArgument, str(file)):
        if file.stat().st_size > MAX_MODEL_BYTES:
            raise InvalidArgument(f"{file} is larger than a model's file may be, which is 1 GiB.")
        return file.read_bytes()


def _ensure_concept(client: Client, corpus: str, name: str, definition: str) -> None:
    try:
        client.concept(f"{corpus}/{name}" if corpus else name)
    except NotFound as error:
        if not corpus:
            raise NotFound(f"{error.message} To make it, add --corpus CORPUS.") from None
        client.create_concept(client.create_corpus(corpus), name, definition or f"What {name} finds.", [])


def _print_model(model: Model, form: Format) -> None:
    if names.is_table(model.name):
        table_versions.print_figures(model, form)
    else:
        print_rows([_row(model)], form, _COLUMNS, _BRIEF)


def _promote(client: Client, name: str, read: Model, etag: str) -> None:
    model = client.promote(name, read.version, etag=etag or read.etag)
    if names.is_table(model.name):
        say(f"Model {model.version} of {name} is promoted, and fills every document that arrives.")
        return
    client.score_corpus(name, version=model.version)
    say(f"Model {model.version} of {name} is promoted, and has scored the corpus.")


def _say_what_is_next(name: str, new: Model, in_use: Model) -> None:
    if in_use.promoted and in_use.version != new.version:
        say(f"Model {in_use.version} stays promoted. To switch: snowsift model promote {name} {new.version}")
    elif names.is_table(new.name):
        say(f"Next: snowsift table fill {name}, or snowsift table contradictions {name}")
    else:
        say(f"Next: snowsift predict {name}, or snowsift verify {name} for a count with an interval")


def _point_row(shown: ThresholdCurve, point: ThresholdCurve.Point, is_for_reading: bool) -> Row:
    row = {
        "threshold": point.threshold,
        "cases": point.case_count,
        "precision": round(point.precision, 4) if point.HasField("precision") else None,
        "recall": round(point.recall, 4) if point.HasField("recall") else None,
        "current": point.current,
        "source": comparisons.SOURCE_WORDS.get(shown.source, ""),
    }
    # A table would cut the threshold to two decimals, and it must be typed back in.
    readable = {"threshold": comparisons.threshold(point.threshold), "current": "yes" * point.current}
    return row | readable if is_for_reading else row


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
        "definition": model.definition,
        "definition_version": model.definition_version or None,
        "etag": model.etag,
    }
