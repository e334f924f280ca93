"""Makes shards, encoding only the sentences whose vectors the corpus does not already hold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain

import numpy as np
import sqlalchemy as sa

from snowsift.corpus import catalog, sentences
from snowsift.corpus.orm import Corpus, Document, Revision, Sentence
from snowsift.corpus.vectors import encoders
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.embedder import Vector, is_static
from snowsift.corpus_access.shards import document_folder, shard_key
from snowsift.runtime.storage.database import batched
from snowsift.system import memory
from snowsift.text.identity import sentence_id
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.embedding_pb2 import Encoder

# A transformer encodes this many sentences while a shard is read, and one more for so many of its rows.
WORTH_READING, ROWS_PER_ENCODING = 3, 5000
_HELD = (
    sa.select(Document.sender_id, Revision.key, Revision.occurrence_count, Sentence.id, Sentence.text)
    .select_from(Sentence)
    .join(Revision, Revision.key == Sentence.first_revision_key)
    .join(Document, Document.id == Revision.document_id)
    .where(
        Sentence.corpus_id == sa.select(Corpus.id).filter_by(name=sa.bindparam("corpus")).scalar_subquery()
    )
    .where(Sentence.id.in_(sa.bindparam("ids", expanding=True)))
)


def write_shards(
    runtime: Runtime,
    corpus: str,
    document_id: str,
    revision_key: str,
    occurrences: Callable[[], Iterable[Occurrence]],
    wanted: Sequence[Encoder],
) -> list[str]:
    """Stores a shard of a revision's sentences for each encoder, and returns their keys."""
    keys = [shard_key(corpus, document_id, revision_key, encoder) for encoder in wanted]
    for key, encoder in zip(keys, wanted, strict=True):
        known = partial(_known_vectors, runtime, corpus, encoder)
        with runtime.shards.new_shard((each.text for each in occurrences()), encoder, known) as file:
            runtime.blobs.put(key, file)
    return keys


def rebuild_shards(runtime: Runtime, corpus_name: str, document_id: str) -> None:
    """Leaves the document with a sound shard of its current revision for each encoder, and no other."""
    # Listed first, so that the shard of a revision which arrives meanwhile is not taken for an old one.
    present = runtime.blobs.keys(f"{document_folder(corpus_name, document_id)}/shards")
    with runtime.database.read() as session:
        corpus = catalog.get_corpus(session, corpus_name)
        document, revision = catalog.find_document(session, corpus, document_id)
        if document is None or revision is None:
            return
        committed = set(session.scalars(sa.select(Revision.key).filter_by(document_id=document.id)))
    key_of = partial(shard_key, corpus_name, document_id, revision.key)
    with memory.exclusive(revision.occurrence_count * memory.BYTES_PER_SENTENCE):
        missing = [
            each for each in encoders.in_use(runtime, corpus) if runtime.shards.read(key_of(each)) is None
        ]

    def occurrences() -> Iterable[Occurrence]:
        return chain.from_iterable(sentences.read_revision(runtime.database, corpus, revision))

    written = (
        write_shards(runtime, corpus_name, document_id, revision.key, occurrences, missing) if missing else []
    )
    if written and not runtime.database.scalar(sa.select(Revision.id).filter_by(key=revision.key)):
        runtime.blobs.delete(written)
    kept = set(map(key_of, catalog.encoders_of(corpus)))
    runtime.blobs.delete(
        old for old in present if old not in kept and any(revision_key in old for revision_key in committed)
    )


def _known_vectors(
    runtime: Runtime, corpus: str, encoder: Encoder, texts: Sequence[str]
) -> dict[str, Vector]:
    if is_static(encoder):
        return {}
    held: dict[tuple[str, str, int], dict[str, str]] = defaultdict(dict)
    with runtime.database.read() as session:
        for some in batched(sorted(map(sentence_id, texts))):
            for document_id, revision_key, rows, id_, text in session.execute(
                _HELD, {"corpus": corpus, "ids": some}
            ):
                held[document_id, revision_key, rows][id_] = text
    known: dict[str, Vector] = {}
    for (document_id, revision_key, rows), wanted in held.items():
        if len(wanted) >= WORTH_READING + rows // ROWS_PER_ENCODING:
            with memory.exclusive(rows * memory.BYTES_PER_SENTENCE):
                known |= _stored_vectors(
                    runtime, shard_key(corpus, document_id, revision_key, encoder), wanted
                )
    return known


def _stored_vectors(runtime: Runtime, key: str, texts: dict[str, str]) -> dict[str, Vector]:
    """Returns the vectors that a shard has for these texts, which are given by their ids."""
    if (shard := runtime.shards.read(key)) is None:
        return {}
    rows = {texts[id_]: row for row, id_ in enumerate(shard.sentence_ids()) if id_ in texts}
    return dict(zip(rows, shard.take(np.array(list(rows.values()), np.intp)).vectors(), strict=True))
