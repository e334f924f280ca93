"""This module keeps the list of a corpus's encoders. Each of its revisions has a shard for each of them."""

from dataclasses import asdict
from typing import Any

from snowsift.corpus import catalog
from snowsift.corpus.orm import Corpus
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.embedder import MISMATCH, encoder_spec
from snowsift.errors import FailedPrecondition, Unavailable
from snowsift.v1.embedding_pb2 import Encoder


def settled(runtime: Runtime, name: str) -> Corpus:
    """Returns a corpus that has an encoder. One that has had none yet gets the site's, for good."""
    with runtime.database.read() as session:
        corpus = catalog.get_corpus(session, name)
    if catalog.encoders_of(corpus):
        return corpus
    encoder = runtime.embedder.find(corpus.encoders[0])
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, name, lock=True)
        if not catalog.encoders_of(corpus):
            corpus.encoders = [_fields(encoder)]
    return corpus


def in_use(runtime: Runtime, corpus: Corpus) -> list[Encoder]:
    """Returns the corpus's own encoder, and those of its others that the site still has."""
    own, *others = catalog.encoders_of(corpus)
    return [own, *(encoder for encoder in others if _is_at_hand(runtime, encoder))]


def add(runtime: Runtime, name: str, encoder: Encoder) -> None:
    """Has the corpus's shards made with this encoder too, from now on."""
    runtime.embedder.require(encoder)
    if not _has(settled(runtime, name), encoder):
        with runtime.database.write() as session:
            corpus = catalog.get_corpus(session, name, lock=True)
            if not _has(corpus, encoder):
                corpus.encoders = [*corpus.encoders, _fields(encoder)]


def make_own(corpus: Corpus, encoder: Encoder, *, drop_others: bool) -> None:
    """Makes an encoder the one that reviews and training use. Call it under the corpus's lock."""
    others = [each for each in corpus.encoders if each["fingerprint"] != encoder.fingerprint]
    corpus.encoders = [_fields(encoder), *([] if drop_others else others)]


def check_unchanged(now: Corpus, before: Corpus) -> None:
    """Has an import wait and start again, if it would lack a shard."""
    if now.encoders != before.encoders:
        raise Unavailable("The corpus's encoders have just changed.")


def _has(corpus: Corpus, encoder: Encoder) -> bool:
    return any(each.fingerprint == encoder.fingerprint for each in catalog.encoders_of(corpus))


def _is_at_hand(runtime: Runtime, encoder: Encoder) -> bool:
    try:
        runtime.embedder.require(encoder)
    except FailedPrecondition as error:
        if error.reason != MISMATCH:
            raise
        return False
    return True


def _fields(encoder: Encoder) -> dict[str, Any]:
    return asdict(encoder_spec(encoder))
