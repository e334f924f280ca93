"""These routes ask an audit's questions like a review's, but show no scores and no figures until the end."""

from fastapi import APIRouter, Response

from snowsift.presentation import figures
from snowsift.v1.snowball_pb2 import ORIGIN_AUDIT, Answer
from snowsift.web.cards import HeldIds, cards, last_answered
from snowsift.web.context import Context, RequestContext
from snowsift.web.fields import Checkbox, InForm, InPath
from snowsift.web.urls import CONCEPT

router = APIRouter(prefix=f"{CONCEPT}/models/{{version}}/audits")


@router.post("")
def draw(context: Context, version: InPath, size: InForm = 0, held_out: Checkbox = False) -> Response:
    drawn = context.client.create_audit(context.concept, version, size=size, held_out_only=held_out)
    return context.go(drawn.name)


@router.get("/{number}")
def audit(context: Context, version: InPath, number: InPath) -> Response:
    state = context.client.audit(_name(context, version, number))
    return context.show("audit.html", audit=state, version=version)


@router.post("/{number}/-/questions")
def questions(context: Context, version: InPath, number: InPath, held: HeldIds) -> object:
    batch = context.client.next_audit_batch(_name(context, version, number))
    return {
        "cards": cards(context, batch.questions, held),
        "ending": context.html("_audit_ending.html", audit=batch.audit, version=version, figures=figures),
    }


@router.get("/{number}/-/last")
def last(context: Context, version: InPath, number: InPath) -> object:
    drawn = context.client.audit(_name(context, version, number)).create_time.ToDatetime()

    def given_here(answer: Answer) -> bool:
        return answer.origin == ORIGIN_AUDIT and answer.create_time.ToDatetime() > drawn

    return last_answered(context, given_here)


@router.get("/{number}/-/progress")
def progress(context: Context, version: InPath, number: InPath) -> Response:
    state = context.client.audit(_name(context, version, number))
    return context.show("_audit_progress.html", concept=None, audit=state)


def _name(context: RequestContext, version: int, number: int) -> str:
    return f"{context.concept}/models/{version}/audits/{number}"
