"""These routes record answers, and show the past ones, their history and the disagreements."""

from functools import partial
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from snowsift.client import Client, Verdict
from snowsift.errors import NotFound
from snowsift.runtime.access import users
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.snowball_pb2 import Answer, ListAnswersResponse, Origin
from snowsift.web.context import PAGE_SIZE, Context
from snowsift.web.disputes import Disputes, in_order
from snowsift.web.fields import LARGEST, InQuery, filtered
from snowsift.web.urls import CONCEPT

router = APIRouter(prefix=CONCEPT)
Number = Annotated[int, Field(ge=0, le=LARGEST)]
ShortText = Annotated[str, Field(max_length=4000)]


class OutboxEntry(BaseModel):
    """An OutboxEntry waited in a browser, perhaps through an upgrade, so a new field needs a default."""

    id: Annotated[str, Field(min_length=1, max_length=128)]
    reviewer: ShortText
    verdict: Verdict | Literal["undo"]
    sentence: ShortText = ""
    term: ShortText = ""
    document: ShortText = ""
    revision: Number = 0
    index: Number = 0
    origin: Literal["seed", "batch", "search", "audit", "finding", "import", "recheck"] = "search"
    note: ShortText = ""
    negated: bool = False
    settles: bool = False
    etag: ShortText = ""
    definition: Number = 0
    """This is the version of the definition that was shown."""
    unanswered: bool = False
    """This is true if the sentence was shown without an answer of this reviewer's."""


@router.post("/-/answers")
def record(context: Context, entry: OutboxEntry) -> Response:
    if users.key(entry.reviewer) != users.key(context.reviewer):
        raise HTTPException(401, "Someone else is now signed in to this browser. Reload the page.")
    try:
        answer = _record(context.client, context.concept, entry)
    except NotFound as error:
        if error.field == "sentence_id":
            raise
        kept = "Its answers are kept in this browser, until Snowsift is started on the store that has it."
        raise HTTPException(412, f"There is no concept {context.concept} here. {kept}") from None
    return JSONResponse({"etag": answer.etag}) if entry.etag else Response(status_code=204)


def _record(client: Client, concept: str, entry: OutboxEntry) -> Answer:
    shown = Occurrence(
        sentence_id=entry.sentence, document_id=entry.document, revision=entry.revision, index=entry.index
    )
    if entry.verdict == "undo":
        return client.undo(concept, shown=shown, term=entry.term, request_id=entry.id)
    origin = Origin.Value(f"ORIGIN_{entry.origin.upper()}")
    if entry.term:
        return client.answer_term(
            concept,
            entry.term,
            entry.verdict,
            negated=entry.negated,
            note=entry.note or None,
            origin=origin if entry.origin == "recheck" else Origin.ORIGIN_UNSPECIFIED,
            definition_version=entry.definition,
            request_id=entry.id,
        )
    return client.answer(
        concept,
        shown,
        entry.verdict,
        note=entry.note or None,
        origin=origin,
        settles=entry.settles,
        etag=entry.etag,
        definition_version=entry.definition,
        expect_unanswered=entry.unanswered,
        request_id=entry.id,
    )


@router.get("/answers")
def past(
    context: Context,
    whose: Literal["", "mine", "all"] = "",
    text: str = "",
    verdict: Verdict | Literal[""] = "",
    origin: Literal["", "review", "search", "audit", "finding", "import", "recheck"] = "",
    reviewer: str = "",
    document: str = "",
    case: str = "",
    token: str = "",
) -> Response:
    whose = whose or ("mine" if context.may(f"{context.concept}/review") else "all")
    given = {"text": text, "verdict": verdict, "origin": origin, "document": document, "case": case}
    given["reviewer"] = reviewer if whose == "all" else ""
    origins = {"": [], "review": ["seed", "batch"]}.get(origin, [origin])
    page = partial(
        context.client.answers_page,
        context.concept,
        reviewer=context.reviewer if whose == "mine" else reviewer.strip(),
        text=text,
        verdict=verdict or None,
        origins=[Origin.Value(f"ORIGIN_{each.upper()}") for each in origins],
        document_id=document.strip(),
        case_id=case.strip(),
        standing_only=True,
        newest_first=True,
        size=PAGE_SIZE,
        token=token,
    )
    listed, refusal = filtered(page, ListAnswersResponse)
    return context.show(
        "answers.html", listed=listed, refusal=refusal, whose=whose, given=given, disputes=Disputes(context)
    )


@router.get("/sentences/{sentence}")
def history(
    context: Context, sentence: str, document: str = "", revision: InQuery = 0, index: InQuery = 0
) -> Response:
    """Shows the answers that hold at one place of the sentence: by default, where it was first answered."""
    wanted = Occurrence(sentence_id=sentence, document_id=document, revision=revision, index=index)
    if not document and (first := context.client.answers_page(context.concept, shown=wanted, size=1).answers):
        wanted = first[0].occurrence
    rows = context.client.answers_page(context.concept, shown=wanted, newest_first=True, size=500).answers
    if not rows:
        raise NotFound("Nobody has answered on this sentence.")
    there = [row for row in rows if row.occurrence.document_id == wanted.document_id] or rows[-1:]
    return context.show("history.html", rows=rows, shown=there[0].occurrence)


@router.get("/agreement")
def agreement(context: Context, show: Literal["open", "all"] = "open") -> Response:
    progress = context.client.review_progress(context.concept)
    listed = list(islice(context.client.disagreements(context.concept, show_settled=show == "all"), 500))
    ids = sorted({each.question.occurrence.sentence_id for each in listed})
    standing = context.client.answers(context.concept, sentence_ids=ids, standing_only=True) if ids else ()
    coverage = {answer.name: answer.coverage for answer in standing if not answer.place_only}
    return context.show(
        "agreement.html",
        concept=progress.concept,
        progress=progress,
        listed=listed,
        covers=[
            next((coverage[a.name] for a in in_order(each) if a.name in coverage), None) for each in listed
        ],
        show=show,
    )
