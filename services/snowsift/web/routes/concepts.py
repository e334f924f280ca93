"""Makes a concept, and changes it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from snowsift.v1.snowball_pb2 import Aim, Concept
from snowsift.web.context import Visiting
from snowsift.web.fields import InForm, Percent, Text
from snowsift.web.urls import CONCEPT, CORPUS

router = APIRouter()
Aimed = Annotated[Literal["sentences", "documents", "cases"], Form()]


@router.get(f"{CORPUS}/new-concept")
def blank(visit: Visiting) -> Response:
    held = visit.client.corpus(visit.corpus)
    return visit.show("concept.html", held=held, given=Concept(budget=300, recipe="default"))


@router.post(f"{CORPUS}/new-concept")
def create(
    visit: Visiting,
    name: Text = "",
    definition: Text = "",
    seeds: Text = "",
    budget: InForm = 0,
    double_share: Percent = 0,
    aim: Aimed = "sentences",
    recipe: Text = "",
) -> Response:
    made = visit.client.create_concept(
        visit.corpus,
        "-".join(name.split()),
        "\n".join(definition.splitlines()),
        _lines(seeds),
        budget=budget,
        double_share=double_share / 100,
        aim=aim,
        recipe=recipe,
    )
    return visit.go(f"{made.name}/review")


@router.post(f"{CORPUS}/-/seeds")
def suggest(visit: Visiting, seeds: Text = "", definition: Text = "") -> Response:
    found = visit.client.suggest_seeds(visit.corpus, _lines(seeds), definition=definition)
    return visit.show("_seeds.html", found=found)


@router.get(f"{CONCEPT}/settings")
def settings(visit: Visiting) -> Response:
    concept = visit.client.concept(visit.concept)
    return visit.show("concept.html", held=visit.client.corpus(visit.corpus), concept=concept, given=concept)


@router.post(f"{CONCEPT}/settings")
def change(
    visit: Visiting,
    definition: Text = "",
    seeds: Text = "",
    budget: InForm = 0,
    double_share: Percent = 0,
    aim: Aimed = "sentences",
    recipe: Text = "",
    etag: Text = "",
) -> Response:
    changes = Concept(
        definition="\n".join(definition.splitlines()),
        seeds=_lines(seeds),
        budget=budget,
        double_share=double_share / 100,
        aim=Aim.Value(f"AIM_{aim.upper()}"),
        recipe=recipe,
        etag=etag,
    )
    visit.client.update_concept(visit.concept, changes)
    return visit.go(f"{visit.concept}/review")


@router.post(f"{CONCEPT}/budget")
def raise_budget(visit: Visiting, budget: InForm, etag: Text = "") -> Response:
    """Raises the budget to this number. A budget that is already higher stays."""
    concept = visit.client.concept(visit.concept)
    changes = Concept(budget=max(budget, concept.budget), etag=etag or concept.etag)
    visit.client.update_concept(visit.concept, changes)
    return visit.go(f"{visit.concept}/review")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
