"""This module defines `snowsift document list`."""

from enum import StrEnum
from itertools import chain
from typing import Annotated

import typer

from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.session import Commands, CorpusName, OutputFormat
from snowsift.client import Client
from snowsift.corpus_access import reading
from snowsift.presentation import outcomes
from snowsift.presentation.rows import Row, details_row, moment, word
from snowsift.v1.corpus_pb2 import Document, DocumentCriteria, ImportProblem

app = Commands()
_BRIEF = ("document", "case", "type", "date", "state", "page_count", "sentence_count", "held_out", "problem")
_SENT = ("sender_status", "links")


class State(StrEnum):
    READ = "read"
    PARTLY_READ = "partly-read"
    UNREADABLE = "unreadable"
    PENDING = "pending"
    WITHDRAWN = "withdrawn"


class Order(StrEnum):
    ID = "id"
    CASE = "case"
    TYPE = "type"
    DATE = "date"
    UPDATE_TIME = "updated"


@app.command("list")
def list_documents(
    client: Client,
    corpus: CorpusName,
    search: Annotated[str, typer.Option(help="Words that the id, case, type or metadata must have.")] = "",
    case: Annotated[str, typer.Option(help="Only this case, by its id or an alias.")] = "",
    kind: Annotated[str, typer.Option("--type", help="Only this type.")] = "",
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first day, month or year.")] = "",
    last: Annotated[str, typer.Option("--until", metavar="DATE", help="The last day, month or year.")] = "",
    states: Annotated[
        list[State] | None,
        typer.Option("--state", case_sensitive=False, help="Only this state. Can be repeated."),
    ] = None,
    sort: Annotated[Order, typer.Option(case_sensitive=False, help="What to sort by.")] = Order.ID,
    reverse: Annotated[bool, typer.Option("--reverse", help="Sort backwards.")] = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List or search a corpus's documents, with what could not be read. Letter case does not matter."""
    criteria = DocumentCriteria(case_id=case, type=kind, first_date=first.strip(), last_date=last.strip())
    documents = client.documents(
        corpus,
        query=search,
        criteria=criteria,
        states=[Document.State.Value(f"STATE_{state.name}") for state in states or ()],
        order_by=sort.name.lower() + " desc" * reverse,
    )
    is_filtered, problems = (
        bool(search or states or criteria.ByteSize()),
        list(client.import_problems(corpus)),
    )
    unopened = [
        problem
        for problem in problems
        if problem.state == problem.STATE_REFUSED and not problem.total_count and not is_filtered
    ]
    rows = chain(map(_row, documents), map(_refused_row, unopened))
    columns = (*_BRIEF, "revision", "metadata", "updated", *_SENT)
    if not print_rows(rows, form, columns, (*_BRIEF, *_SENT)) and is_filtered:
        say("No document matches.")
    for problem in problems:
        if problem not in unopened:
            warn(f"{problem.source}: {outcomes.describe(problem)}")


def _refused_row(problem: ImportProblem) -> Row:
    """Returns a file that was refused whole, as a row among the documents."""
    return {
        **_row(Document(document_id=problem.source, update_time=problem.update_time)),
        "state": outcomes.REFUSED,
        "problem": problem.cause,
    }


def _row(document: Document) -> Row:
    return {
        "document": document.document_id,
        "case": document.details.case_id,
        **details_row(document.details),
        "state": word(Document.State, document.state),
        "page_count": document.page_count,
        "sentence_count": document.occurrence_count,
        "problem": reading.unread_in(document),
        "held_out": document.held_out or None,
        "revision": document.revision,
        "updated": moment(document.update_time),
        "sender_status": word(Document.Status, document.sender_status),
        "links": links(document),
    }


def links(document: Document) -> str:
    return "; ".join(f"{words} {link.document_id}" for words, link in outcomes.links(document))
