"""This module keeps the weak examples that a table's yes/no column gave a concept. They are never answers."""

from collections.abc import Sequence

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.snowball_pb2 import StartConceptRequest
from snowsift.learning import recipes
from snowsift.learning.pool import Pick
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.snowball import concepts
from snowsift.snowball.orm import Concept, WeakExample

_FIELDS = ("sentence_id", "document_id", "index", "positive")


def start_concept(runtime: Runtime, request: StartConceptRequest) -> None:
    recipe = recipes.get(request.concept.recipe or "default")
    if not recipe.learner.takes_weak_examples:
        message = f"The recipe {recipe.name} cannot start from a column. Take default or deep."
        raise InvalidArgument(message, field="concept.recipe")
    with runtime.database.write() as session:
        naming.check_live(session, names.corpus_of(request.concept.name))
        concept = concepts.create(session, request.concept.name, request.concept, request.request_id)
        if request.validate_only:
            session.rollback()
            return
        # The learner picks even the first questions, so no seed's hits come before them.
        concept.searched_seeds = concept.seeds
        rows = [{name: getattr(each, name) for name in _FIELDS} for each in request.examples]
        insert_missing(session, WeakExample, [row | {"concept_id": concept.id} for row in rows])
    # The follower may have passed a deletion while the table's rows were being read.
    deleted = {each.document_id for each in request.examples}
    for some in batched(sorted(deleted)):
        stored = corpus_client.stored_documents(runtime.peers, concept.corpus, some, brief=True)
        deleted -= {each.document.document_id for each in stored}
    forget(runtime, concept.corpus, sorted(deleted))


def of(runtime: Runtime, concept: Concept) -> dict[Pick, bool]:
    query = sa.select(*(getattr(WeakExample, name) for name in _FIELDS)).filter_by(concept_id=concept.id)
    with runtime.database.read() as session:
        return {Pick(id_, document, index): yes for id_, document, index, yes in session.execute(query)}


def forget(runtime: Runtime, corpus: str, document_ids: Sequence[str]) -> None:
    """Removes these documents' examples, even where another document holds the same sentence."""
    ours = WeakExample.concept_id.in_(sa.select(Concept.id).filter_by(corpus=corpus))
    for some in batched(document_ids):
        theirs = ours & WeakExample.document_id.in_(some)
        taught = Concept.id.in_(sa.select(WeakExample.concept_id).where(theirs).correlate(None))
        with runtime.database.write() as session:
            session.execute(sa.update(Concept).where(taught).values(version=Concept.version + 1))
            session.execute(sa.delete(WeakExample).where(theirs))
