"""This module defines `snowsift answer`."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from snowsift import names
from snowsift.cli import files
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.reviewing import answer_tables
from snowsift.cli.reviewing.asking import undone_text
from snowsift.cli.search import PageNumber
from snowsift.cli.session import Commands, ConceptName, OutputFormat, Server, connect
from snowsift.client import Client, FailedPrecondition, InvalidArgument, Verdict
from snowsift.documents.tabular import columns
from snowsift.presentation.rows import Row, moment, place, word
from snowsift.runtime.rpc import calls
from snowsift.text.plurals import count
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence

app = Commands(no_args_is_help=True, help="Add, undo, list, export and import answers.")
VerdictArgument = Annotated[Verdict, typer.Argument(help="Your answer: yes, no or unsure.")]
OriginName = Literal["review", "seed", "batch", "search", "audit", "finding", "import", "recheck"]
_BRIEF = ("answer", "verdict", "undoes", "reviewer", "document", "page", "text", "term")
_REST = (
    "start",
    "end",
    "sentence_id",
    "note",
    "origin",
    "definition_version",
    "time",
    "negated",
    "importer",
    "settles",
    "index",
    "anchor",
    "place_only",
    "standing",
)
_EXPORTED = (
    "text",
    "verdict",
    "reviewer",
    "note",
    "document",
    "page",
    "sentence_id",
    "term",
    "negated",
    "origin",
    "time",
    "settles",
    "anchor",
    "place_only",
    "section",
)
_UNPLACED = (
    "It holds for one place alone, and its `document` and `page` or `anchor` name none here, or several."
)


@app.command()
def add(
    name: ConceptName,
    sentence_id: Annotated[
        str, typer.Argument(help="The sentence's id, from `search` or `predict` with --format csv.")
    ],
    verdict: VerdictArgument,
    note: Annotated[
        str | None, typer.Option(help="A note on the answer. Without it, your earlier note is kept.")
    ] = None,
    document: Annotated[
        str, typer.Option(metavar="ID", help="Answer only for the sentence's place in this document.")
    ] = "",
    index: Annotated[
        int | None,
        typer.Option(min=0, max=2**31 - 1, help="The sentence's index, if the document holds it twice."),
    ] = None,
    settles: Annotated[bool, typer.Option("--settles", help="Settle the reviewers' disagreement.")] = False,
    etag: Annotated[
        str,
        typer.Option(help="Refuse if the answers have changed since `answer disagreements` gave this etag."),
    ] = "",
    server: Server = "",
) -> None:
    """Answer on any sentence: add an example from a search, correct a finding, or change an answer."""
    if index is not None and not document:
        raise InvalidArgument("--index needs --document.")
    shown = Occurrence(sentence_id=sentence_id, document_id=document, index=-1 if index is None else index)
    origin = pb.ORIGIN_FINDING if document and not settles else pb.ORIGIN_UNSPECIFIED
    with connect(server) as client:
        if settles and not etag and (read := _disagreement(client, name, shown)):
            shown, etag = read.question.occurrence, read.etag
        try:
            answer = client.answer(name, shown, verdict, note=note, origin=origin, settles=settles, etag=etag)
        except InvalidArgument as error:
            if error.reason != "PLACE_NEEDED":
                raise
            raise InvalidArgument(
                "This answer holds for one place alone, and the sentence stands in several. Say which with "
                "--document, and with --index if that document has several. `snowsift predict --format csv` "
                "and `snowsift answer list --format csv` print both."
            ) from None
    earlier, at = word(pb.Verdict, answer.earlier_verdict), answer.occurrence
    say(f"{f'Changed {earlier} to' if earlier not in ('', verdict) else 'Saved'} {verdict} for: {at.text}")
    if answer.place_only:
        say(f"It holds for this place alone: {at.document_id}, page {at.page}.")
    else:
        say(
            "It holds for every copy of the sentence, and for near-copies. To answer for one place alone, "
            "give --document."
        )


def _disagreement(client: Client, name: str, shown: Occurrence) -> pb.Disagreement | None:
    """Returns the one disagreement that a settlement names, and refuses to overrule another's unseen."""
    matches = [
        dispute
        for dispute in client.disagreements(name, show_settled=True)
        if (at := dispute.question.occurrence).sentence_id == shown.sentence_id
        and (
            not dispute.answers
            or not dispute.answers[0].place_only
            or (shown.document_id in ("", at.document_id) and shown.index in (-1, at.index))
        )
    ]
    if len(matches) != 1:
        return None
    if matches[0].settled and not (last := matches[0].settlement).own:
        raise FailedPrecondition(
            f"{last.reviewer} has already settled this as {word(pb.Verdict, last.verdict)}. "
            f"To overrule that, add --etag {matches[0].etag}"
        )
    return matches[0]


@app.command()
def term(
    client: Client,
    name: ConceptName,
    phrase: Annotated[str, typer.Argument(metavar="TERM", help="A word or a phrase.")],
    verdict: VerdictArgument,
    negated: Annotated[
        bool, typer.Option("--negated", help="Count the term only when it is negated.")
    ] = False,
) -> None:
    """Accept or reject any term for the lexicon of the rules recipe."""
    say(f"Saved {verdict} for: {client.answer_term(name, phrase, verdict, negated=negated).term}")


@app.command()
def undo(client: Client, name: ConceptName) -> None:
    """Take back your last answer."""
    say(undone_text(client.undo(name)))


@app.command("list")
def list_answers(
    client: Client,
    name: ConceptName,
    text: Annotated[str, typer.Option(help="Only those whose sentence, term or note holds this text.")] = "",
    verdict: Annotated[Verdict | None, typer.Option(help="Only those with this verdict.")] = None,
    reviewer: Annotated[str, typer.Option(help="Only this reviewer's.")] = "",
    origin: Annotated[
        OriginName | None, typer.Option(help="Only those given there. `review` is seed and batch.")
    ] = None,
    document: Annotated[str, typer.Option(metavar="ID", help="Only those given in this document.")] = "",
    case: Annotated[str, typer.Option(metavar="ID", help="Only those given in this case.")] = "",
    standing: Annotated[
        bool, typer.Option("--standing", help="Leave out those that were undone or changed.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, help="The most answers to print.")] = None,
    page: PageNumber = 1,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Print the log of answers, with those that were undone or changed, and what each covers."""
    if page > 1 and not limit:
        raise InvalidArgument("--page needs --limit.")
    origins = {None: [], "review": ["seed", "batch"]}.get(origin, [str(origin)])
    listed = client.answers(
        name,
        text=text,
        verdict=verdict,
        reviewer=reviewer,
        origins=[pb.Origin.Value(f"ORIGIN_{each.upper()}") for each in origins],
        document_id=document,
        case_id=case,
        standing_only=standing,
    )
    shown = _visible(islice(listed, limit * (page - 1), limit * page) if limit else listed)
    covered = ("sentences", "places")
    print_rows(map(_row, shown), form, (*_BRIEF, *_REST, "section", *covered), (*_BRIEF, *covered))
    if next(listed, None):
        say(f"For more, raise --limit or add --page {page + 1}.")


@app.command()
def disagreements(
    client: Client,
    name: ConceptName,
    settled: Annotated[
        bool, typer.Option("--settled", help="List the settled ones too, and who settled.")
    ] = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Print the answers on each sentence in dispute. Settle one with `answer add --settles`."""
    rows = (
        {**_row(answer), "etag": dispute.etag}
        for dispute in client.disagreements(name, show_settled=settled)
        for answer in (*dispute.answers, *[dispute.settlement] * (settled and dispute.HasField("settlement")))
    )
    brief = ("sentence_id", "verdict", "reviewer", *["settles"] * settled, "document", "text")
    shown = print_rows(rows, form, (*_BRIEF, *_REST, "etag", "section"), brief)
    if client.concept(name).tally.hidden:
        warn("Your own disagreements are left out until you have given your second answers.")
    elif not shown:
        say("No sentence is in dispute.")


@app.command()
def export(client: Client, name: ConceptName, form: OutputFormat = Format.CSV) -> None:
    """Print the answers and settlements that stand, in a form that `answer import` reads."""
    with calls.exporting():
        rows = list(map(_row, _visible(client.answers(name, standing_only=True, show_hidden=True))))
    say(f"{count(print_rows(rows, form, _EXPORTED), 'answer')}.")


@app.command("import")
def import_answers(
    name: ConceptName,
    file: Annotated[
        Path,
        typer.Argument(help="A CSV, XLSX or JSON Lines file with `verdict`, and `text` or `sentence_id`."),
    ],
    server: Server = "",
) -> None:
    """Import answers that were given elsewhere. Importing again changes nothing."""
    needs = "a column `verdict`, and one of `text`, `sentence_id` and `term`"
    listed = columns.read(
        file,
        answer_tables.COLUMNS,
        lambda has: "verdict" in has and bool(has & {"text", "sentence_id", "term"}),
        needs,
    )
    rows = answer_tables.latest_rows({**row.values, "where": row.where} for row in listed)
    answers, failures = list(map(answer_tables.imported_answer, rows)), files.Failures()
    with connect(server) as client:
        result = client.import_answers(name, answers)
    for at in result.unknown:
        failures.add(
            rows[at]["where"], _UNPLACED if at in result.unplaced else "The corpus holds no such sentence."
        )
    for at in result.without_note:
        warn(f"{rows[at]['where']}: Its note is left out, since the corpus lacks its place.")
    same = len(answers) - result.added_count - failures.count
    blank = sum("verdict" not in row.values and "undoes" not in row.values for row in listed)
    say(
        f"{result.added_count:,} added, {same:,} there already, {failures.count:,} not found, "
        f"{blank:,} without a verdict."
    )
    failures.exit()


def _visible(answers: Iterable[pb.Answer]) -> list[pb.Answer]:
    rows = list(answers)
    if hidden := sum(answer.hidden for answer in rows):
        warn(f"This leaves out {count(hidden, 'answer')} until you have given your second answers.")
    return [answer for answer in rows if not answer.hidden]


def _row(answer: pb.Answer) -> Row:
    return {
        **place(answer.occurrence),
        # A place that nobody saw is not named, or an import would take it for confirmed.
        **(
            {}
            if answer.anchor
            else {"document": "", "section": "", **dict.fromkeys(("page", "start", "end", "index"))}
        ),
        "anchor": answer.anchor,
        "place_only": answer.place_only,
        "standing": answer.standing,
        "answer": int(names.last(answer.name)),
        "verdict": word(pb.Verdict, answer.verdict),
        "undoes": int(names.last(answer.undoes)) if answer.undoes else None,
        "reviewer": answer.reviewer,
        "note": answer.note,
        "origin": word(pb.Origin, answer.origin),
        "definition_version": answer.definition_version,
        "time": moment(answer.create_time),
        "term": answer.term,
        "negated": answer.negated if answer.term else None,
        "importer": answer.importer,
        "settles": answer.settles,
        "sentences": answer.coverage.sentence_count or None,
        "places": answer.coverage.place_count or None,
    }
