"""Records answers, and shows the past ones, their history and the disagreements."""

from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from snowsift.client import Client, Verdict
from snowsift.common.errors import NotFound
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.snowball_pb2 import Origin
from snowsift.web.fields import LARGEST
from snowsift.web.urls import CONCEPT
from snowsift.web.visit import PAGE_SIZE, Visiting

router = APIRouter(prefix=CONCEPT)
Number = Annotated[int, Field(ge=0, le=LARGEST)]
Checked = Annotated[str, Field(max_length=4000)]


class Sent(BaseModel):
    """An entry of a browser's outbox. One may outlast an upgrade there, so a new field needs a default."""

    id: Annotated[str, Field(min_length=1, max_length=128)]
    reviewer: Checked
    verdict: Verdict | Literal["undo"]
    sentence: Checked = ""
    term: Checked = ""
    document: Checked = ""
    revision: Number = 0
    index: Number = 0
    origin: Literal["seed", "batch", "search", "audit", "finding", "import"] = "search"
    note: Checked = ""
    negated: bool = False
    settles: bool = False


@router.post("/-/answers", status_code=204)
def record(visit: Visiting, sent: Sent) -> None:
    if sent.reviewer != visit.reviewer:
        raise HTTPException(401, "This browser now goes by another name. Reload the page.")
    try:
        _record(visit.client, visit.concept, sent)
    except NotFound as error:
        if error.field == "sentence_id":
            raise
        kept = "Its answers are kept in this browser, until Snowsift is started on the store that has it."
        raise HTTPException(412, f"There is no concept {visit.concept} here. {kept}") from None


def _record(client: Client, concept: str, sent: Sent) -> None:
    if sent.verdict == "undo":
        client.undo(concept, sentence_id=sent.sentence, term=sent.term, request_id=sent.id)
    elif sent.term:
        client.answer_term(
            concept, sent.term, sent.verdict, negated=sent.negated, note=sent.note, request_id=sent.id
        )
    else:
        shown = Occurrence(
            sentence_id=sent.sentence, document_id=sent.document, revision=sent.revision, index=sent.index
        )
        origin = Origin.Value(f"ORIGIN_{sent.origin.upper()}")
        client.answer(
            concept,
            shown,
            sent.verdict,
            note=sent.note,
            origin=origin,
            settles=sent.settles,
            request_id=sent.id,
        )


@router.get("/answers")
def past(visit: Visiting, whose: Literal["mine", "all"] = "mine", token: str = "") -> Response:
    listed = visit.client.answers_page(
        visit.concept,
        reviewer=visit.reviewer if whose == "mine" else "",
        standing_only=True,
        newest_first=True,
        size=PAGE_SIZE,
        token=token,
    )
    return visit.show("answers.html", listed=listed, whose=whose, token=token)


@router.get("/sentences/{sentence}")
def history(visit: Visiting, sentence: str) -> Response:
    rows = visit.client.answers_page(visit.concept, sentence_id=sentence, newest_first=True, size=500).answers
    if not rows:
        raise NotFound("Nobody has answered on this sentence.")
    return visit.show("history.html", rows=rows)


@router.get("/agreement")
def agreement(visit: Visiting, show: Literal["open", "all"] = "open") -> Response:
    progress = visit.client.review_progress(visit.concept)
    listed = list(islice(visit.client.disagreements(visit.concept, show_settled=show == "all"), 500))
    return visit.show("agreement.html", concept=progress.concept, progress=progress, listed=listed, show=show)
