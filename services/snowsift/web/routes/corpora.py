"""These routes show the first screen and a corpus's own, and rename or delete a corpus or a concept."""

from fastapi import APIRouter, Response

from snowsift import names
from snowsift.errors import InvalidArgument
from snowsift.web.context import Context
from snowsift.web.fields import Text
from snowsift.web.urls import CONCEPT, CORPUS

router = APIRouter()


@router.get("/")
def home(context: Context) -> Response:
    client = context.client
    listed = [
        (each, list(client.concepts(each.name)), list(client.tables(each.name))) for each in client.corpora()
    ]
    # The admin of one corpus can make only that one.
    unmade = {where for where, role in context.visitor.roles if role == "admin"}
    unmade -= {names.last(each.name) for each, _, _ in listed}
    name = "" if "-" in unmade else min(unmade, default="")
    return context.show("home.html", corpora=listed, makes_corpora=bool(unmade), usual_name=name)


@router.post("/corpora")
def create(context: Context, name: Text = "") -> Response:
    corpus = context.client.create_corpus("-".join(name.split()), exist_ok=False)
    return context.go(f"{corpus}/documents")


@router.get(CORPUS)
def overview(context: Context) -> Response:
    held = context.client.corpus(context.corpus)
    concepts, tables = context.client.concepts(context.corpus), context.client.tables(context.corpus)
    return context.show("corpus.html", held=held, concepts=list(concepts), tables=list(tables))


@router.get(f"{CORPUS}/settings")
def manage_corpus(context: Context) -> Response:
    corpus = context.client.corpus(context.corpus)
    effects = context.client.corpus_deletion_effects(context.corpus)
    return context.show("manage.html", kind="corpus", resource=corpus, effects=effects)


@router.post(f"{CORPUS}/rename")
def rename_corpus(context: Context, etag: Text, name: Text = "") -> Response:
    return context.go(context.client.rename_corpus(context.corpus, "-".join(name.split()), etag=etag).name)


@router.post(f"{CORPUS}/delete")
def delete_corpus(context: Context, etag: Text, effects: Text, name: Text = "") -> Response:
    check_typed(name, context.corpus)
    context.client.delete_corpus(context.corpus, force=True, etag=etag, effects=effects)
    return context.go("/")


@router.get(f"{CONCEPT}/manage")
def manage_concept(context: Context) -> Response:
    concept = context.client.concept(context.concept)
    effects = context.client.concept_deletion_effects(context.concept)
    return context.show("manage.html", kind="concept", concept=concept, resource=concept, effects=effects)


@router.post(f"{CONCEPT}/rename")
def rename_concept(context: Context, etag: Text, name: Text = "") -> Response:
    context.client.rename_concept(context.concept, "-".join(name.split()), etag=etag)
    return context.go(context.corpus)


@router.post(f"{CONCEPT}/delete")
def delete_concept(context: Context, etag: Text, effects: Text, name: Text = "") -> Response:
    check_typed(name, context.concept)
    context.client.delete_concept(context.concept, force=True, etag=etag, effects=effects)
    return context.go(context.corpus)


def check_typed(typed: str, resource: str) -> None:
    if typed.strip() != names.last(resource):
        raise InvalidArgument(f"Nothing was deleted. Type {names.last(resource)} to confirm.")
