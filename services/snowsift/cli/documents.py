"""This module defines `snowsift text` and `document`."""

import hashlib
import secrets
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.cli import document_list, files
from snowsift.cli.cases import corrections
from snowsift.cli.file_options import FileOptions, with_file_options
from snowsift.cli.output import Bars, Format, print_rows, say, warn
from snowsift.cli.session import Commands, CorpusName, OutputFormat, Server, connect, settings
from snowsift.client import Client, InvalidArgument, NotFound, SnowsiftError, Source
from snowsift.corpus_access import reading
from snowsift.documents.containers.notes import NO_COLUMN
from snowsift.presentation import outcomes
from snowsift.presentation.rows import PLACE, Row, moment, place, word
from snowsift.text.plurals import count
from snowsift.v1.corpus_pb2 import Document, ImportDocumentResponse, ImportProblem

app = Commands(no_args_is_help=True, help="Find, show, correct, retry, hold out and delete documents.")
app.add_typer(document_list.app)
app.add_typer(corrections.app)
_RETRIES_AT_ONCE = 16


@with_file_options(without=("manifest", "pattern"))
def text(
    paths: files.Paths,
    *,
    file_options: FileOptions,
    form: OutputFormat = Format.JSONL,
    server: Server = "",
) -> None:
    """Print the sentences of files as an import would read them. Nothing is stored."""
    failures = files.Failures()
    # Details are not printed, so a date need not be readable.
    unnamed = [
        name for name in ("case_column", "type_column", "date_column") if not getattr(file_options, name)
    ]
    options = replace(file_options.tables, **dict.fromkeys(unnamed, NO_COLUMN))
    sources = files.collect(paths, failures, options=options)

    def rows(client: Client, bars: Bars) -> Iterator[Row]:
        def read(source: Source, path: Path) -> reading.SegmentedFile:
            return client.read_large_file(path, keep_all=file_options.keep_all, encoding=source.encoding)

        for source, result in files.read_each(sources, read, failures, bars):
            if isinstance(result, SnowsiftError):
                continue
            failures.add_pages(source.where, result.problems)
            yield from ({**place(sentence), "document": source.document_id} for sentence in result.sentences)

    with _reader(server) as client, Bars() as bars:
        print_rows(rows(client, bars), form, (*PLACE, "section"))
    failures.exit()


@contextmanager
def _reader(server: str) -> Iterator[Client]:
    """Gives a server's client, or else a client of the two services that reading needs, with no store."""
    if server or settings().server:
        with connect(server) as client:
            yield client
        return
    from snowsift.app import Node

    token = secrets.token_hex(16)
    with tempfile.TemporaryDirectory() as empty:
        alone = settings().model_copy(update={"home": Path(empty), "blob_url": ""})
        node = Node(alone, ["ocr", "segmentation"], "127.0.0.1:0", token)
        node.start()
        try:
            with Client(node.own_address, token=token, tls=False) as client:
                yield client
        finally:
            node.stop()


@app.command("problems")
def list_problems(client: Client, corpus: CorpusName, form: OutputFormat = Format.TABLE) -> None:
    """List the files that were refused, and the imports that were cut off."""
    rows = [
        {
            "source": problem.source,
            "state": word(ImportProblem.State, problem.state),
            "problem": outcomes.describe(problem),
            "id": names.last(problem.name),
            "options": dict(sorted(problem.options.items())),
            "updater": problem.updater,
            "updated": moment(problem.update_time),
        }
        for problem in client.import_problems(corpus)
    ]
    brief = ("source", "state", "problem", "id")
    if not print_rows(rows, form, (*brief, "options", "updater", "updated"), brief):
        say("No file is refused, and no import is cut off.")


@app.command()
def dismiss(
    client: Client,
    corpus: CorpusName,
    problems: Annotated[
        list[str], typer.Argument(metavar="PROBLEM...", help="The source or the id of each problem.")
    ],
) -> None:
    """Take refused files, or imports that were cut off, off the list of problems."""
    failures = files.Failures()
    listed = list(client.import_problems(corpus))
    for given in problems:
        named = [problem for problem in listed if given in (problem.source, names.last(problem.name))]
        if not named:
            failures.add(given, f"There is no such problem. See: snowsift document problems {corpus}")
        for problem in named:
            client.dismiss_import_problem(corpus, names.last(problem.name))
            say(f"Dismissed {problem.source}.")
    failures.exit()


@app.command()
def show(
    client: Client,
    corpus: CorpusName,
    document: Annotated[str, typer.Argument(help="The document's id.")],
    form: OutputFormat = Format.TABLE,
) -> None:
    """Print a stored document's paragraphs, with the reason for each that was dropped."""
    stored = client.document(corpus, document)
    if stored.sender_status:
        status = "; ".join(
            filter(None, [word(Document.Status, stored.sender_status), document_list.links(stored)])
        )
        say(f"Its sender says: {status}.")
    if stored.corrected:
        say(f"Corrected by hand: {', '.join(stored.corrected)}.")
    if stored.state == stored.STATE_WITHDRAWN:
        warn("It is withdrawn, and counts nowhere. Any text below is its last.")
    paragraphs = client.read_document(corpus, document, revision=stored.withdrawn_revision).paragraphs
    rows = (
        {"page": paragraph.page, "dropped": paragraph.drop_reason, "text": paragraph.text}
        for paragraph in paragraphs
    )
    print_rows(rows, form, ("page", "dropped", "text"))


@app.command()
def retry(
    client: Client,
    corpus: CorpusName,
    documents: Annotated[
        list[str] | None, typer.Argument(help="The documents' ids. By default all that failed are read.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Read every document again, as after an upgrade.")
    ] = False,
) -> None:
    """Read stored files again. A document gets a new revision only if it now reads differently."""
    if documents and every:
        raise InvalidArgument("Give either the documents' ids or --all.")
    failures, counts = files.Failures(), Counter[str]()
    wanted = (
        d
        for d in client.documents(corpus)
        if d.state not in (d.STATE_WITHDRAWN, d.STATE_PENDING)
        and (every or d.error or any(page.failed for page in d.page_problems))
    )
    etags = dict.fromkeys(documents, "") if documents else {d.document_id: d.etag for d in wanted}

    def read(document_id: str) -> ImportDocumentResponse | SnowsiftError:
        try:
            return client.retry_document(corpus, document_id, etag=etags[document_id])
        except SnowsiftError as error:
            return error

    with ThreadPoolExecutor(_RETRIES_AT_ONCE) as pool:
        for document_id, result in zip(etags, pool.map(read, etags), strict=True):
            if isinstance(result, SnowsiftError):
                failures.add(document_id, result.message)
                continue
            counts[word(ImportDocumentResponse.Outcome, result.outcome)] += 1
            failures.add_pages(document_id, result.document.page_problems)
            if result.counts:
                say(f"{document_id} is withdrawn for its messages: {outcomes.summary(result.counts)}.")
            elif not every:
                say(f"{document_id}: {word(Document.State, result.document.state)}.")
    if every:
        changed = counts.total() - counts["unchanged"]
        say(f"Read {count(counts.total(), 'document')} again, of which {changed:,} changed.")
    failures.exit()


@app.command()
def hold_out(
    corpus: CorpusName,
    documents: Annotated[
        list[str] | None, typer.Argument(metavar="[ID...]", help="The documents' ids.")
    ] = None,
    share: Annotated[
        float,
        typer.Option(
            min=0, max=1, help="Take this share of the cases, always the same ones.", show_default=False
        ),
    ] = 0,
    release: Annotated[bool, typer.Option("--release", help="Put them back in use.")] = False,
    server: Server = "",
) -> None:
    """Keep documents out of search, review and training, to measure models on. Do it before the review."""
    if bool(documents) == bool(share):
        raise InvalidArgument("Give the documents' ids, or else a --share such as 0.2.")
    with connect(server) as client:
        candidates = () if documents else client.documents(corpus)
        drawn = {d.document_id: d.etag for d in candidates if _random_share(d) < share}
        ids = documents or list(drawn)
        client.hold_out(corpus, ids, release=release, etags=drawn)
        held = sum(document.held_out for document in client.documents(corpus))
    done = "Released" if release else "Held out"
    say(f"{done} {count(len(set(ids)), 'document')}. {corpus} has {held:,} held out.")


def _random_share(document: Document) -> float:
    """Returns a fixed number from 0 to 1. A case's documents quote each other, so they share one."""
    digest = hashlib.sha256((document.details.case_id or document.document_id).encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48


@app.command()
def delete(
    client: Client,
    corpus: CorpusName,
    documents: Annotated[list[str], typer.Argument(help="The documents' ids.")],
    form: OutputFormat = Format.TABLE,
) -> None:
    """Delete documents, and the sentences and answers that no other document holds.

    Prints the models that had learned from each.
    """
    rows, failures, started = [], files.Failures(), {}
    for document_id in dict.fromkeys(documents):
        try:
            started[document_id] = client.start_deletion(corpus, document_id)
        except (InvalidArgument, NotFound) as error:
            failures.add(document_id, error.message)
    for document_id, operation in started.items():
        client.wait(operation, Empty)
        models = list(client.affected_models(corpus, document_id))
        say(f"Deleted {document_id}. {count(len(models), 'model')} had learned from it.")
        rows += [
            {"document": document_id, "model": model.name, "promoted": model.promoted} for model in models
        ]
    print_rows(rows, form, ("document", "model", "promoted"))
    if rows:
        say("Those models keep words of the documents. To delete one: snowsift model delete CONCEPT VERSION")
    failures.exit()
