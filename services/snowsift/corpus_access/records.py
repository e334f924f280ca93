"""These functions read what a curated table's row describes, in one way for training and filling."""

from collections.abc import Sequence
from itertools import islice

from snowsift.corpus_access import corpus_client
from snowsift.internal.v1.corpus_pb2 import Place, StoredDocument
from snowsift.learning.models.scorers import Sentence
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import batched
from snowsift.text.identity import normalize
from snowsift.v1.common_pb2 import Occurrence


def order(date: str, document_id: str) -> tuple[bool, str, str]:
    """Returns the key that sorts a case's documents: by date, and those without one last."""
    return not date, date, document_id


def sentence_of(occurrence: Occurrence) -> Sentence:
    return Sentence(normalize(occurrence.text), occurrence.section)


def sentences_of(peers: Peers, corpus: str, documents: Sequence[StoredDocument]) -> list[list[Sentence]]:
    """Returns each document's sentences."""
    counts = [stored.document.occurrence_count if stored.revision_key else 0 for stored in documents]
    places = [
        (stored.revision_key, at) for stored, n in zip(documents, counts, strict=True) for at in range(n)
    ]
    wanted = ([Place(revision_key=key, index=at) for key, at in some] for some in batched(places))
    found = (
        sentence_of(each) for some in wanted for each in corpus_client.occurrences_at(peers, corpus, some)
    )
    return [list(islice(found, count)) for count in counts]
