"""These routes serve a review's questions, its search, its suggested wordings and its progress."""

import re
from dataclasses import replace

from fastapi import APIRouter, Response

from snowsift.presentation import charts
from snowsift.v1.snowball_pb2 import ORIGIN_BATCH, ORIGIN_RECHECK, ORIGIN_SEARCH, ORIGIN_SEED, ReviewProgress
from snowsift.web.cards import HeldIds, cards, last_answered
from snowsift.web.context import Context, RequestContext
from snowsift.web.fields import Text
from snowsift.web.hits import offered_sections, with_answers
from snowsift.web.urls import CONCEPT

router = APIRouter(prefix=CONCEPT)
HITS = 30


@router.get("")
def start(context: Context) -> Response:
    reviews = context.may(f"{context.concept}/review")
    return context.go(f"{context.concept}/{'review' if reviews else 'findings'}")


@router.get("/review")
def review(context: Context) -> Response:
    return context.show("review.html", headings=offered_sections(context))


@router.post("/review/-/questions")
def questions(context: Context, held: HeldIds) -> object:
    return _questions(context, held, recheck=False)


def _questions(context: RequestContext, held: list[str], *, recheck: bool) -> object:
    sentences = [subject for subject in held if re.fullmatch("[0-9a-f]{32}", subject)]
    batch = context.client.next_batch(context.concept, held=sentences, recheck=recheck)
    return {
        "cards": cards(context, [*batch.questions, *batch.terms], held),
        "ending": context.html("_ending.html", concept=batch.concept, batch=batch),
        "definition": batch.concept.definition,
        "version": batch.concept.definition_version,
    }


@router.get("/review/-/last")
def last(context: Context) -> object:
    return last_answered(context, lambda answer: answer.origin in (ORIGIN_SEED, ORIGIN_BATCH, ORIGIN_SEARCH))


@router.get("/review/-/progress")
def progress(context: Context) -> Response:
    state = context.client.review_progress(context.concept)
    return context.show("_progress.html", concept=state.concept, progress=state, chart=_chart(state))


@router.post("/review/-/search")
def search(context: Context, phrase: Text = "", section: Text = "", token: Text = "") -> Response:
    results = context.client.search_page(context.corpus, phrase, sections=[section], size=HITS, token=token)
    hits = with_answers(context, results.hits)
    return context.show("_hits.html", results=results, hits=hits, phrase=phrase, heading=section.strip())


@router.get("/review/-/wordings")
def wordings(context: Context) -> Response:
    state = context.client.review_progress(context.concept)
    suggested = context.client.suggest_wordings(context.concept)
    return context.show("_wordings.html", concept=state.concept, progress=state, suggested=suggested)


@router.post("/review/-/seeds")
def add_seeds(context: Context, seeds: Text = "") -> Response:
    context.client.add_seeds(context.concept, seeds.splitlines())
    return context.go(f"{context.concept}/review")


@router.get("/review/recheck")
def recheck(context: Context) -> Response:
    return context.show("recheck.html")


@router.post("/review/recheck/-/questions")
def recheck_questions(context: Context, held: HeldIds) -> object:
    return _questions(context, held, recheck=True)


@router.get("/review/recheck/-/last")
def last_rechecked(context: Context) -> object:
    return last_answered(context, lambda answer: answer.origin == ORIGIN_RECHECK)


@router.get("/review/recheck/-/progress")
def recheck_progress(context: Context) -> Response:
    return context.show("_recheck_progress.html")


def _chart(state: ReviewProgress) -> charts.Chart:
    series = charts.Series("found so far", list(enumerate([0, *state.found_counts])))
    chart = charts.lines(
        "Positives found against answers given", "Answers given", "Positives found", [series]
    )
    return replace(chart, x=_in_whole_numbers(chart.x), y=_in_whole_numbers(chart.y))


def _in_whole_numbers(axis: charts.Axis | None) -> charts.Axis | None:
    return axis and replace(axis, ticks=[(at, text) for at, text in axis.ticks if "." not in text])
