"""Makes shards, encoding only the sentences whose vectors the corpus does not already hold."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.database import batched
from snowsift.common.runtime.shards import Vector, document_folder, shard_key
from snowsift.corpus import catalog, sentences
from snowsift.corpus.tables import Corpus, Document, Revision, Sentence
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.embedding_pb2 import Encoder

# Reading a shard takes about as long as encoding this many sentences.
WORTH_READING = 3
_HELD = (
    sa.select(Document.sender_id, Revision.key, Sentence.id, Sentence.text)
    .select_from(Sentence)
    .join(Revision, Revision.key == Sentence.first_revision_key)
    .join(Document, Document.id == Revision.document_id)
    .where(
        Sentence.corpus_id == sa.select(Corpus.id).filter_by(name=sa.bindparam("corpus")).scalar_subquery()
    )
    .where(Sentence.id.in_(sa.bindparam("ids", expanding=True)))
)


def write_shard(
    runtime: Runtime, corpus: str, document_id: str, revision_key: str, found: Sequence[Occurrence]
) -> str:
    """Returns the shard's key."""
    encoder = runtime.shards.encoder()
    known = _known_vectors(runtime, corpus, sorted({each.sentence_id for each in found}), encoder)
    shard = runtime.shards.featurize([each.text for each in found], encoder, known)
    key = shard_key(corpus, document_id, revision_key, encoder)
    runtime.blobs.put(key, shard.to_bytes())
    return key


def rebuild_shard(runtime: Runtime, corpus_name: str, document_id: str, encoder: Encoder) -> None:
    """Leaves the document with one sound shard: that of its current revision and this encoder."""
    # Listed first, so that the shard of a revision which arrives meanwhile is not taken for an old one.
    present = runtime.blobs.keys(f"{document_folder(corpus_name, document_id)}/shards")
    with runtime.database.read() as session:
        corpus = catalog.get_corpus(session, corpus_name)
        document, revision = catalog.find_document(session, corpus, document_id)
        if document is None or revision is None:
            return
        committed = set(session.scalars(sa.select(Revision.key).filter_by(document_id=document.id)))
    key = shard_key(corpus_name, document_id, revision.key, encoder)
    if runtime.shards.read(key) is None:
        with runtime.database.read() as session:
            found = list(sentences.of_revision(session, corpus, revision.key))
        key = write_shard(runtime, corpus_name, document_id, revision.key, found)
        with runtime.database.read() as session:
            deleted_meanwhile = session.scalar(sa.select(Revision.id).filter_by(key=revision.key)) is None
        runtime.blobs.delete([key] if deleted_meanwhile else [])
    runtime.blobs.delete(old for old in present if old != key and any(each in old for each in committed))


def _known_vectors(runtime: Runtime, corpus: str, ids: Sequence[str], encoder: Encoder) -> dict[str, Vector]:
    held: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    with runtime.database.read() as session:
        for some in batched(ids):
            for document_id, revision_key, id_, text in session.execute(
                _HELD, {"corpus": corpus, "ids": some}
            ):
                held[document_id, revision_key][id_] = text
    known: dict[str, Vector] = {}
    for source, texts in held.items():
        if len(texts) >= WORTH_READING and (
            shard := runtime.shards.read(shard_key(corpus, *source, encoder))
        ):
            vectors = dict(zip(shard.sentence_ids(), shard.vectors(), strict=True))
            known |= {text: vectors[id_] for id_, text in texts.items()}
    return known
