"""`snowsift ingest`."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import Annotated

import typer
from google.longrunning.operations_pb2 import Operation

from snowsift.cli import files
from snowsift.cli.output import Bars, say
from snowsift.cli.session import CorpusName, KeepAll, Server, connect
from snowsift.client import Client, Source, TableOptions
from snowsift.common.errors import InvalidArgument
from snowsift.common.rows import count, word
from snowsift.v1.common_pb2 import OperationMetadata
from snowsift.v1.corpus_pb2 import ImportDocumentResponse

# Enough to keep the workers busy, and few enough that little is left running after Ctrl-C.
IN_FLIGHT = 16
# Short notes are done in batches a second apart, so as many may be in flight as ended this recently.
RECENT_SECONDS = 3
_BAR = "Importing"


def ingest(
    corpus: CorpusName,
    paths: files.Paths,
    manifest: files.Manifest = None,
    pattern: files.Pattern = "",
    date_format: files.DateFormat = "",
    text_column: files.TextColumn = "",
    id_column: files.IdColumn = "",
    case_column: files.CaseColumn = "",
    type_column: files.TypeColumn = "",
    date_column: files.DateColumn = "",
    encoding: files.Encoding = "",
    prefix: Annotated[
        str, typer.Option(help="Put before every id, such as '2026-03/', to keep batches apart.")
    ] = "",
    keep_all: KeepAll = False,
    hold_out: Annotated[
        bool, typer.Option("--hold-out", help="Keep them out of search, review and training.")
    ] = False,
    server: Server = "",
) -> None:
    """Import PDFs, scans, DOCX, HTML, RTF, text, ZIP archives and tables of notes. Run it again to resume."""
    failures, bars = files.Failures(), Bars()
    options = TableOptions(
        text_column, id_column, case_column, type_column, date_column, date_format, encoding
    )
    sources = files.collect(paths, failures, manifest, pattern, options)
    for source in sources:
        source.document_id = prefix + source.document_id
    if sources:
        with connect(server, bars) as client:
            import_files(client, corpus, sources, failures, bars, keep_all, hold_out)
    failures.exit()


def import_files(
    client: Client,
    corpus: str,
    sources: Sequence[Source],
    failures: files.Failures,
    bars: Bars,
    keep_all: bool = False,
    held_out: bool = False,
) -> None:
    name = client.create_corpus(corpus)
    waiting, running = deque(sources), deque[tuple[Source, Operation]]()
    outcomes: Counter[str] = Counter()
    note, ended = "documents", deque[float]()
    while waiting or running:
        while ended and ended[0] < time.monotonic() - RECENT_SECONDS:
            ended.popleft()
        bars.show(_BAR, len(sources) - len(waiting) - len(running), len(sources), note)
        if waiting and len(running) < max(IN_FLIGHT, len(ended)):
            source = waiting.popleft()
            try:
                running.append(
                    (source, client.start_source(name, source, keep_all=keep_all, held_out=held_out))
                )
            except InvalidArgument as error:
                failures.add(source.where, error.message)
            continue
        source, operation = running.popleft()
        operation = operation if operation.done else client.poll(operation, 0.5)
        if not operation.done:
            running.append((source, operation))
            state = OperationMetadata.FromString(operation.metadata.value)
            bars.explain(state)
            if state.done_count < state.total_count:
                note = f"documents; page {state.done_count} of {state.total_count} in {source.name}"
        elif operation.HasField("error"):
            failures.add(source.where, operation.error.message)
        else:
            outcomes[_reported(source, operation, failures)] += 1
            note = "documents"
            ended.append(time.monotonic())
    bars.hide(_BAR)
    outcomes["not read in full"] = failures.count
    held = next(each for each in client.corpora() if each.name == name)
    done = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.items() if number)
    size = f"{count(held.document_count, 'document')} and {count(held.occurrence_count, 'sentence')}"
    say(f"{done}. The corpus {corpus} holds {size}.")


def _reported(source: Source, operation: Operation, failures: files.Failures) -> str:
    response = ImportDocumentResponse.FromString(operation.response.value)
    document = response.document
    failures.add_pages(source.where, document.page_problems)
    if response.outcome == ImportDocumentResponse.OUTCOME_REPLACED:
        say(f"{source.where}: It replaced {document.document_id}, as revision {document.revision}.")
    if document.revision and not document.occurrence_count and not document.page_problems:
        say(f"{source.where}: No sentence was found in it.", "yellow")
    return word(ImportDocumentResponse.Outcome, response.outcome)
