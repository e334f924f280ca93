"""These routes make a concept, and change it."""

from typing import Annotated, Literal, cast

from fastapi import APIRouter, Depends, Form, Response

from snowsift.errors import InvalidArgument
from snowsift.presentation.rows import word
from snowsift.v1.snowball_pb2 import Aim, Concept
from snowsift.web.context import Context
from snowsift.web.fields import InForm, Percent, Text
from snowsift.web.urls import CONCEPT, CORPUS

router = APIRouter()
AimName = Literal["sentences", "documents", "cases"]


def _form(
    definition: Text = "",
    seeds: Text = "",
    budget: InForm = 0,
    double_share: Percent = 0,
    aim: Annotated[AimName, Form()] = "sentences",
    recipe: Text = "",
    etag: Text = "",
) -> Concept:
    return Concept(
        definition="\n".join(definition.splitlines()),
        seeds=_lines(seeds),
        budget=budget,
        double_share=double_share / 100,
        aim=Aim.Value(f"AIM_{aim.upper()}"),
        recipe=recipe,
        etag=etag,
    )


ConceptForm = Annotated[Concept, Depends(_form)]


@router.get(f"{CORPUS}/new-concept")
def blank(context: Context) -> Response:
    stored = context.client.corpus(context.corpus)
    return context.show("concept.html", stored=stored, given=Concept(budget=300, recipe="default"))


@router.post(f"{CORPUS}/new-concept")
def create(context: Context, given: ConceptForm, name: Text = "") -> Response:
    _check_filled(given, needs_seeds=True)
    made = context.client.create_concept(
        context.corpus,
        "-".join(name.split()),
        given.definition,
        given.seeds,
        budget=given.budget,
        double_share=given.double_share,
        aim=cast(AimName, word(Aim, given.aim)),
        recipe=given.recipe,
    )
    return context.go(f"{made.name}/review")


@router.post(f"{CORPUS}/-/seeds")
def suggest(context: Context, seeds: Text = "", definition: Text = "") -> Response:
    suggested = context.client.suggest_seeds(context.corpus, _lines(seeds), definition=definition)
    return context.show("_seeds.html", suggested=suggested)


@router.get(f"{CONCEPT}/settings")
def settings(context: Context) -> Response:
    concept, stored = context.client.concept(context.concept), context.client.corpus(context.corpus)
    return context.show("concept.html", stored=stored, concept=concept, given=concept)


@router.post(f"{CONCEPT}/settings")
def change(context: Context, changes: ConceptForm) -> Response:
    _check_filled(changes, needs_seeds=bool(context.client.concept(context.concept).seeds))
    context.client.update_concept(context.concept, changes)
    return context.go(f"{context.concept}/review")


@router.post(f"{CONCEPT}/budget")
def raise_budget(context: Context, budget: InForm, etag: Text = "") -> Response:
    """Raises the budget to this number. A budget that is already higher stays."""
    concept = context.client.concept(context.concept)
    changes = Concept(budget=max(budget, concept.budget), etag=etag or concept.etag)
    context.client.update_concept(context.concept, changes)
    return context.go(f"{context.concept}/review")


def _check_filled(given: Concept, *, needs_seeds: bool) -> None:
    """Refuses a field of only spaces, which a browser takes for filled and the service for left alone."""
    if not given.definition.strip():
        raise InvalidArgument("Give a definition, for the reviewers to go by.")
    if needs_seeds and not given.seeds:
        raise InvalidArgument("Give at least one seed phrase, for the review to start from.")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
