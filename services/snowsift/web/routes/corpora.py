"""The first screen, a corpus's own, and those that rename and delete a corpus or a concept."""

from fastapi import APIRouter, Response

from snowsift import names
from snowsift.errors import InvalidArgument
from snowsift.web.context import Visiting
from snowsift.web.fields import Text
from snowsift.web.urls import CONCEPT, CORPUS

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


@router.get(f"{CORPUS}/settings")
def manage_corpus(visit: Visiting) -> Response:
    corpus, effects = visit.client.corpus(visit.corpus), visit.client.corpus_deletion_effects(visit.corpus)
    return visit.show("manage.html", kind="corpus", resource=corpus, effects=effects)


@router.post(f"{CORPUS}/rename")
def rename_corpus(visit: Visiting, etag: Text, name: Text = "") -> Response:
    return visit.go(visit.client.rename_corpus(visit.corpus, "-".join(name.split()), etag=etag).name)


@router.post(f"{CORPUS}/delete")
def delete_corpus(visit: Visiting, etag: Text, name: Text = "") -> Response:
    _check_typed(name, visit.corpus)
    visit.client.delete_corpus(visit.corpus, force=True, etag=etag)
    return visit.go("/")


@router.get(f"{CONCEPT}/manage")
def manage_concept(visit: Visiting) -> Response:
    concept, effects = (
        visit.client.concept(visit.concept),
        visit.client.concept_deletion_effects(visit.concept),
    )
    return visit.show("manage.html", kind="concept", concept=concept, resource=concept, effects=effects)


@router.post(f"{CONCEPT}/rename")
def rename_concept(visit: Visiting, etag: Text, name: Text = "") -> Response:
    visit.client.rename_concept(visit.concept, "-".join(name.split()), etag=etag)
    return visit.go(visit.corpus)


@router.post(f"{CONCEPT}/delete")
def delete_concept(visit: Visiting, etag: Text, name: Text = "") -> Response:
    _check_typed(name, visit.concept)
    visit.client.delete_concept(visit.concept, force=True, etag=etag)
    return visit.go(visit.corpus)


def _check_typed(typed: str, resource: str) -> None:
    if typed.strip() != names.last(resource):
        raise InvalidArgument(f"Nothing was deleted. Type {names.last(resource)} to confirm.")
