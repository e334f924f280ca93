"""This module defines `snowsift filter`."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.reviewing.answer_tables import VERDICTS
from snowsift.cli.session import Commands, CorpusName, OutputFormat, Server, connect
from snowsift.client import Client, InvalidArgument
from snowsift.documents.tabular import columns
from snowsift.presentation.rows import Row, moment
from snowsift.runtime.rpc import calls
from snowsift.text.paragraphs import LINE_NUMBER, RULES, SEEN_CHARACTERS, TRAINED
from snowsift.text.plurals import count
from snowsift.v1.common_pb2 import Box
from snowsift.v1.segmentation_pb2 import LabelledParagraph, ParagraphFilter
from snowsift.v1.snowball_pb2 import VERDICT_NO, VERDICT_UNSURE, VERDICT_YES

app = Commands(no_args_is_help=True, help="Train a corpus's paragraph filter on your own labels.")
_EXPORTED = ("keep", "text", "rule", "document", "page", "box")
_COLUMNS = {
    "keep": ("keep", "informative"),
    "text": ("text", "paragraph"),
    **{name: (name,) for name in ("rule", "document", "box")},
}
_LABELS = VERDICTS | {"keep": VERDICT_YES, "drop": VERDICT_NO}
_EDGES = ("left", "top", "right", "bottom")
_QUALITY = ("filter", "text_kept", "noise_dropped", "precision", "f2")


@app.command()
def export(
    client: Client,
    corpus: CorpusName,
    documents: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID...]", help="The documents' ids. By default a sample is taken."),
    ] = None,
    sample: Annotated[
        int, typer.Option(min=1, help="How many documents to sample, always the same ones.")
    ] = 20,
    pages: Annotated[int, typer.Option(min=1, help="The most pages to take from one document.")] = 5,
    form: OutputFormat = Format.CSV,
) -> None:
    """Print paragraphs to label. Put yes or no in the column `keep`, and give the file to `filter train`."""
    with calls.exporting():
        stored = (
            document.document_id
            for document in client.documents(corpus)
            if document.revision and not document.held_out
        )
        ids = dict.fromkeys(documents or sorted(sorted(stored, key=_shuffle_key)[:sample]))
        rows = [row for document_id in ids for row in _to_label(client, corpus, document_id, pages)]
    if not rows:
        raise InvalidArgument(f"{corpus} has no paragraphs to label. Import some with: snowsift ingest")
    print_rows(rows, form, _EXPORTED)
    say(f"{count(len(rows), 'paragraph')} of {count(len(ids), 'document')}.")


@app.command()
def train(
    corpus: CorpusName,
    file: Annotated[Path, typer.Argument(help="A CSV, XLSX or JSON Lines file with `text` and `keep`.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print how well it would do.")] = False,
    create: Annotated[bool, typer.Option("--create", help="Make the corpus if there is none.")] = False,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Train the filter, with its threshold at the best F2. It applies to later imports."""
    rows = columns.read(file, _COLUMNS, lambda has: {"keep", "text"} <= has, "the columns `text` and `keep`")
    labelled = [paragraph for paragraph in map(_labelled, rows) if paragraph is not None]
    if left := len(rows) - len(labelled):
        say(f"Left out {count(left, 'row')} with no label.")
    with connect(server) as client:
        if create:
            client.create_corpus(corpus)
        trained = client.train_filter(corpus, labelled, validate_only=dry_run)
    _print(trained, form)
    if trained.held_out.f2 < trained.rules.f2:
        warn("The rules alone did better. Label more paragraphs, or do without this filter.")
    say(
        "It was not saved."
        if dry_run
        else f"It applies to what {corpus} imports from now on. Stored documents stay as they are."
    )


@app.command()
def show(client: Client, corpus: CorpusName, form: OutputFormat = Format.TABLE) -> None:
    """Print how well the filter in force did on held-out labels, beside the rules alone."""
    _print(client.paragraph_filter(corpus), form)


@app.command()
def delete(client: Client, corpus: CorpusName) -> None:
    """Go back to the built-in rules alone. Stored documents stay as they are."""
    client.delete_filter(corpus)
    say(f"Deleted the paragraph filter of {corpus}.")


def _shuffle_key(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def _to_label(client: Client, corpus: str, document: str, most_pages: int) -> Iterator[Row]:
    paragraphs = client.read_document(corpus, document).paragraphs
    numbers = {paragraph.page for paragraph in paragraphs}
    # The first page has the letterhead.
    taken = sorted(numbers, key=lambda page: (page > 1, _shuffle_key(f"{document} {page}")))[:most_pages]
    for paragraph in paragraphs:
        if paragraph.page in taken and paragraph.drop_reason != LINE_NUMBER:
            # Four numbers in one cell stay text in a spreadsheet, whatever its decimal sign.
            box = " ".join(f"{min(max(getattr(paragraph.box, edge), 0), 1):.4f}" for edge in _EDGES)
            yield {
                "keep": "",
                "text": " ".join(paragraph.text[:SEEN_CHARACTERS].split()),
                "rule": paragraph.overruled_reason
                or ("" if paragraph.drop_reason == TRAINED else paragraph.drop_reason),
                "document": document,
                "page": paragraph.page,
                "box": box if paragraph.HasField("box") else "",
            }


def _labelled(row: columns.Row) -> LabelledParagraph | None:
    cell, text, rule = (row.values.get(name, "") for name in ("keep", "text", "rule"))
    label = _LABELS.get(cell.casefold()) if cell else VERDICT_UNSURE
    if label is None:
        raise InvalidArgument(f"{row.where}: {cell[:30]!r} is not yes or no, nor 1, 0, true or false.")
    if label == VERDICT_UNSURE:
        return None
    if not text:
        raise InvalidArgument(f"{row.where} has a label and no text.")
    if rule not in ("", *RULES):
        raise InvalidArgument(f"{row.where}: the rule must be empty or one of {', '.join(RULES)}.")
    return LabelledParagraph(
        text=text[:SEEN_CHARACTERS],
        informative=label == VERDICT_YES,
        document_id=row.values.get("document", ""),
        rule_reason=rule,
        box=_box(row) if "box" in row.values else None,
    )


def _box(row: columns.Row) -> Box:
    try:
        left, top, right, bottom = map(float, row.values["box"].split())
        if 0 <= left <= right <= 1 and 0 <= top <= bottom <= 1:
            return Box(left=left, top=top, right=right, bottom=bottom)
    except ValueError:
        pass
    raise InvalidArgument(
        f"{row.where}: a box is its left, top, right and bottom from 0 to 1, such as 0.1 0.04 0.9 0.06."
    )


def _print(trained: ParagraphFilter, form: Format) -> None:
    rows = (
        {
            "filter": name,
            "text_kept": _share(quality.recall, form),
            "noise_dropped": _share(quality.noise_dropped, form),
            "precision": _share(quality.precision, form),
            "f2": f"{quality.f2:.3f}" if form == Format.TABLE else quality.f2,
            "threshold": threshold,
        }
        for name, quality, threshold in (
            ("rules", trained.rules, None),
            ("trained", trained.held_out, trained.threshold),
        )
    )
    print_rows(rows, form, (*_QUALITY, "threshold"))
    say(
        f"Trained by {trained.creator} at {moment(trained.create_time)} on "
        f"{trained.informative_count:,} paragraphs to keep and {trained.uninformative_count:,} to drop."
    )
    if trained.overrules:
        say(f"It may keep what these rules drop: {', '.join(trained.overrules)}.")
    if not trained.held_out_by_document:
        say("The labels come from too few documents to hold whole ones out, so these figures are too high.")


def _share(value: float, form: Format) -> str | float:
    """Returns a percentage for a table, whose two decimals would show a loss of one in 250 as none."""
    return f"{value:.1%}" if form == Format.TABLE else value
