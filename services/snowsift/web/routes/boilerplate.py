"""These routes show a sentence's near-copies, and exclude text as boilerplate."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from snowsift import names
from snowsift.text.places import depends_on_place
from snowsift.web.context import PAGE_SIZE, Context
from snowsift.web.hits import with_answers
from snowsift.web.urls import CONCEPT, CORPUS

router = APIRouter()
Field = Annotated[str, Body(embed=True, max_length=128)]


@router.get(f"{CORPUS}/copies/{{sentence}}")
@router.get(f"{CONCEPT}/copies/{{sentence}}")
def copies(context: Context, sentence: str, token: str = "") -> Response:
    listed = context.client.copies_page(context.corpus, sentence, size=PAGE_SIZE, token=token)
    firsts = list({hit.occurrence.sentence_id: hit for hit in reversed(listed.hits)}.values())
    answered = with_answers(context, firsts) if context.concept else []
    return context.show("copies.html", listed=listed, answered=answered, depends_on_place=depends_on_place)


@router.get(f"{CORPUS}/boilerplate")
def listing(context: Context, token: str = "") -> Response:
    listed = context.client.exclusions_page(context.corpus, size=PAGE_SIZE, token=token)
    return context.show("boilerplate.html", listed=listed)


@router.post(f"{CORPUS}/boilerplate/-/plan")
def plan(context: Context, sentence: Field) -> Response:
    planned = context.client.exclude(context.corpus, sentence, validate_only=True)
    return context.show("_exclusion.html", planned=planned)


@router.post(f"{CORPUS}/boilerplate")
def exclude(context: Context, sentence: Field, etag: Field, request_id: Field) -> object:
    made = context.client.exclude(context.corpus, sentence, etag=etag, request_id=request_id)
    return {"id": names.last(made.name)}


@router.post(f"{CORPUS}/boilerplate/{{exclusion}}/remove")
def remove(context: Context, exclusion: str) -> Response:
    context.client.delete_exclusion(context.corpus, exclusion)
    return context.go(f"{context.corpus}/boilerplate")
