"""The first screen, and a corpus's own."""

from fastapi import APIRouter, Response

from snowsift.web.fields import Text
from snowsift.web.urls import CORPUS
from snowsift.web.visit import Visiting

router = APIRouter()


@router.get("/")
def home(visit: Visiting) -> Response:
    listed = [(each, list(visit.client.concepts(each.name))) for each in visit.client.corpora()]
    is_admin = any(role == "admin" for _, role in visit.visitor.roles)
    return visit.show("home.html", corpora=listed, makes_corpora=is_admin)


@router.post("/corpora")
def create(visit: Visiting, name: Text = "") -> Response:
    corpus = visit.client.create_corpus("-".join(name.split()), exist_ok=False)
    return visit.go(f"{corpus}/documents")


@router.get(CORPUS)
def overview(visit: Visiting) -> Response:
    held = visit.client.corpus(visit.corpus)
    return visit.show("corpus.html", held=held, concepts=list(visit.client.concepts(visit.corpus)))
