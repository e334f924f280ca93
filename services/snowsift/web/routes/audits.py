"""An audit, asked like a review but with no sign of the scores or of the figures so far."""

from fastapi import APIRouter, Response

from snowsift.presentation import figures
from snowsift.v1.snowball_pb2 import ORIGIN_AUDIT, Answer
from snowsift.web.cards import Held, cards, last_answered
from snowsift.web.context import Visit, Visiting
from snowsift.web.fields import InForm, InPath, Ticked
from snowsift.web.urls import CONCEPT

router = APIRouter(prefix=f"{CONCEPT}/models/{{version}}/audits")


@router.post("")
def draw(visit: Visiting, version: InPath, size: InForm = 0, held_out: Ticked = False) -> Response:
    return visit.go(visit.client.create_audit(visit.concept, version, size=size, held_out_only=held_out).name)


@router.get("/{number}")
def audit(visit: Visiting, version: InPath, number: InPath) -> Response:
    return visit.show("audit.html", audit=visit.client.audit(_name(visit, version, number)), version=version)


@router.post("/{number}/-/questions")
def questions(visit: Visiting, version: InPath, number: InPath, held: Held) -> object:
    batch = visit.client.next_audit_batch(_name(visit, version, number))
    return {
        "cards": cards(visit, batch.questions, held),
        "ending": visit.html("_audit_ending.html", audit=batch.audit, version=version, figures=figures),
    }


@router.get("/{number}/-/last")
def last(visit: Visiting, version: InPath, number: InPath) -> object:
    drawn = visit.client.audit(_name(visit, version, number)).create_time.ToDatetime()

    def given_here(answer: Answer) -> bool:
        return answer.origin == ORIGIN_AUDIT and answer.create_time.ToDatetime() > drawn

    return {"cards": last_answered(visit, given_here)}


@router.get("/{number}/-/progress")
def progress(visit: Visiting, version: InPath, number: InPath) -> Response:
    state = visit.client.audit(_name(visit, version, number))
    return visit.show("_audit_progress.html", concept=None, audit=state)


def _name(visit: Visit, version: int, number: int) -> str:
    return f"{visit.concept}/models/{version}/audits/{number}"
