"""Exports and imports models as files."""

from collections.abc import Iterable
from dataclasses import asdict

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.learning.models import model as model_file
from snowsift.runtime.rpc import uploading
from snowsift.runtime.storage import naming
from snowsift.training import promotions, versions
from snowsift.training.orm import ModelVersion
from snowsift.training.tables import catalog, table_file
from snowsift.training.versions import ConceptVersions
from snowsift.v1 import training_pb2 as pb
from snowsift.v1.embedding_pb2 import Encoder


def export_file(runtime: Runtime, name: str) -> bytes:
    model = versions.read(runtime, name)
    data = ConceptVersions(runtime).read(model.name, model.file)
    return data if names.is_table(model.concept) else model_file.with_threshold(data, model.threshold)


def import_file(runtime: Runtime, concept: str, chunks: Iterable[bytes]) -> pb.Model:
    """Adds a file as a version, or mends the one that has it.

    A file that was cut short is no zip, so a broken upload adds nothing.
    """
    corpus, store, table = names.corpus_of(concept, "parent"), ConceptVersions(runtime), None
    model = ModelVersion(corpus=corpus, concept=concept, threshold=0, encoder={}, imported=True)
    if names.is_table(concept):
        corpus_client.log_position(runtime.peers, names.corpus_of(names.table(concept, "parent")))
        table = table_file.read(data := uploading.model_file(chunks))
        model.recipe, model.figures = table.model.recipe, table.layout.stored_figures()
    else:
        runtime.labels(names.concept(concept, "parent"))
        loaded = model_file.Model.from_bytes(data := uploading.model_file(chunks))
        runtime.embedder.require(Encoder(**asdict(loaded.encoder)))
        data = _as_stored(runtime, concept, data, loaded.threshold)
        model.recipe, model.threshold, model.encoder = loaded.recipe, loaded.threshold, asdict(loaded.encoder)
    model.file = ConceptVersions.key(corpus, data)
    with (
        store.storing(corpus, data),
        versions.lock(runtime, concept),
        runtime.database.write() as session,
    ):
        # An upload takes long, and a deletion that has ended meanwhile would not come back for this model.
        for key in (corpus, concept):
            naming.check_live(session, key)
        if table:
            catalog.make_room_for(session, concept, table)
        users = session.scalars(
            sa.select(ModelVersion).filter_by(corpus=corpus, file=model.file).order_by(ModelVersion.id)
        ).all()
        for user in users:
            # The file may have been damaged until now, so that the latest documents lack scores.
            if versions.promoted_version(session, user.concept) == user.version:
                promotions.start_announcement(runtime, session, user, "announce")
        same = [user for user in users if (user.concept, user.threshold) == (concept, model.threshold)]
        if not same:
            store.add(session, model)
        return versions.message(session, same[0] if same else model)


def _as_stored(runtime: Runtime, concept: str, data: bytes, threshold: float) -> bytes:
    """Returns the stored file that this one was exported from with a moved threshold, or else this one."""
    own = ModelVersion.concept == concept
    moved = sa.select(ModelVersion.file).where(
        own, ModelVersion.moved_from.is_not(None), ModelVersion.threshold == threshold
    )
    unmoved = sa.select(ModelVersion).where(own, ModelVersion.moved_from.is_(None))
    for original in runtime.database.scalars(unmoved.where(ModelVersion.file.in_(moved))):
        candidate = model_file.with_threshold(data, original.threshold)
        if ConceptVersions.key(original.corpus, candidate) == original.file:
            return candidate
    return data
