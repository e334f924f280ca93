"""Models leave and arrive as files."""

import time
from collections.abc import Iterable
from dataclasses import asdict

import sqlalchemy as sa

from snowsift.common import names
from snowsift.common.learning import model as model_file
from snowsift.common.runtime import calls, shards, uploading
from snowsift.common.runtime.context import Runtime
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest
from snowsift.training import versions
from snowsift.training.tables import Model
from snowsift.v1 import training_pb2 as pb


def export_file(runtime: Runtime, name: str) -> bytes:
    with runtime.database.read() as session:
        model = versions.get(session, name)
    return model_file.with_threshold(runtime.blobs.get(model.file), model.threshold)


def import_file(runtime: Runtime, concept: str, chunks: Iterable[bytes]) -> pb.Model:
    """A file that was cut short is no zip, so a broken upload adds nothing."""
    runtime.peers.labels.GetLabels(GetLabelsRequest(name=names.concept(concept, "parent")))
    data = uploading.model_file(chunks)
    loaded = model_file.Model.from_bytes(data)
    shards.same_encoder(runtime.shards.encoder(), loaded.encoder.model, loaded.encoder.fingerprint)
    corpus = names.corpus_of(concept)
    model = Model(
        corpus=corpus,
        concept=concept,
        file=versions.file_key(corpus, data),
        recipe=loaded.recipe,
        threshold=loaded.threshold,
        encoder=asdict(loaded.encoder),
        imported=True,
        creator=calls.current().user,
        create_time=time.time(),
    )
    runtime.blobs.put(model.file, data)
    with versions.numbering(runtime, concept), runtime.database.write() as session:
        same = (
            sa.select(Model).filter_by(concept=concept, file=model.file, moved_from=None).order_by(Model.id)
        )
        return versions.message(session, session.scalar(same) or versions.add(session, model))
