"""These functions read a corpus's documents, cases, sentences and changes from the corpus service."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

import numpy as np

from snowsift.internal.v1 import corpus_pb2 as store
from snowsift.learning.arrays import Indices
from snowsift.learning.features import featurization
from snowsift.learning.models.scorers import Sentence, Texts
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import batched
from snowsift.text.identity import normalize
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import Case, Document
from snowsift.v1.snowball_pb2 import Question

CASE_CHANGES = (
    store.Change.KIND_CASE_UPDATED,
    store.Change.KIND_CASE_MERGED,
    store.Change.KIND_CASE_UNMERGED,
    store.Change.KIND_CASE_DELETED,
)
"""The subject of these changes is a case's id, and not a document's."""


def stored_documents(
    peers: Peers, corpus: str, ids: Sequence[str] = (), *, brief: bool = False
) -> Iterator[store.StoredDocument]:
    request = store.ListStoredDocumentsRequest(parent=corpus, document_ids=ids, page_size=1000, brief=brief)
    return chain.from_iterable(document_pages(peers, request))


def document_pages(
    peers: Peers, request: store.ListStoredDocumentsRequest
) -> Iterator[Sequence[store.StoredDocument]]:
    """Yields the request's page and all later ones, and moves the request along."""
    while True:
        response = peers.store.ListStoredDocuments(request)
        yield response.documents
        if not response.more:
            return
        last = response.documents[-1].document
        request.after_case, request.after_id = last.details.case_id, last.document_id


def described_documents(peers: Peers, corpus: str, ids: Iterable[str]) -> dict[str, Document]:
    """Returns those of these documents that exist, with all their details."""
    requests = (
        store.ListStoredDocumentsRequest(
            parent=corpus, document_ids=some, page_size=len(some), with_metadata=True
        )
        for some in batched(sorted(set(ids) - {""}), 250)
    )
    listed = (each for request in requests for each in peers.store.ListStoredDocuments(request).documents)
    return {each.document.document_id: each.document for each in listed}


def stored_cases(peers: Peers, corpus: str, ids: Sequence[str] | None = None) -> Iterator[Case]:
    """Yields these cases, or all, by id. An alias, or an id that is no case any more, is left out."""
    for some in [()] if ids is None else batched(sorted(set(ids))):
        request, more = store.ListStoredCasesRequest(parent=corpus, case_ids=some), True
        while more:
            response = peers.store.ListStoredCases(request)
            yield from response.cases
            if more := response.more:
                request.after_id = response.cases[-1].case_id


def occurrences_at(peers: Peers, corpus: str, places: Sequence[store.Place]) -> list[Occurrence]:
    """Returns an occurrence for each place, which is empty where there is no such place."""
    requests = (store.GetOccurrencesRequest(parent=corpus, places=some) for some in batched(places))
    return [item for request in requests for item in peers.store.GetOccurrences(request).occurrences]


def texts_of(peers: Peers, corpus: str, revision_key: str) -> Texts:
    """Returns the function through which a model reads the text of a stored revision."""

    def texts(indices: Indices) -> dict[int, Sentence]:
        places = [store.Place(revision_key=revision_key, index=index) for index in indices.tolist()]
        return {
            sentence.index: Sentence(normalize(sentence.text), sentence.section)
            for sentence in occurrences_at(peers, corpus, places)
            if sentence.text
        }

    return texts


def questions_at(peers: Peers, corpus: str, places: Sequence[store.Place]) -> list[Question]:
    """Returns the sentence at each place, between its neighbours."""
    around = [
        store.Place(revision_key=at.revision_key, index=at.index + step)
        for at in places
        for step in (-1, 0, 1)
    ]
    return [
        Question(occurrence=shown, before=before.text, after=after.text)
        for before, shown, after in batched(occurrences_at(peers, corpus, around), 3)
    ]


def sentences_in_use(peers: Peers, corpus: str) -> Iterator[Mapping[str, str]]:
    """Yields texts by id, some at a time, without those that only held-out or replaced documents have."""
    request = store.ListSentencesRequest(parent=corpus)
    while texts := dict(peers.store.ListSentences(request).sentences):
        yield texts
        request.after_id = max(texts)


def texts_in_use(peers: Peers, corpus: str, ids: Sequence[str]) -> dict[str, str]:
    """Returns those of these sentences that `sentences_in_use` would give."""
    requests = (store.ListSentencesRequest(parent=corpus, sentence_ids=some) for some in batched(ids))
    return dict(
        sorted(pair for request in requests for pair in peers.store.ListSentences(request).sentences.items())
    )


def locate(peers: Peers, corpus: str, ids: Sequence[str]) -> dict[str, store.LocateSentencesResponse.Located]:
    """Returns a place and the text of each of these sentences that some revision still holds."""
    requests = (store.LocateSentencesRequest(parent=corpus, sentence_ids=some) for some in batched(ids))
    return {s.sentence_id: s for request in requests for s in peers.store.LocateSentences(request).sentences}


def stored_outlines(
    peers: Peers, corpus: str, revision_keys: Sequence[str] = ()
) -> Iterator[store.ListOutlinesResponse.Revision]:
    """Yields those of these revisions that have a section. Without keys, every current one is meant."""
    request = store.ListOutlinesRequest(parent=corpus, revision_keys=revision_keys)
    return (revision for piece in peers.store.ListOutlines(request) for revision in piece.revisions)


def changed_sentences(changes: Sequence[store.Change], *kinds: int) -> list[str]:
    """Returns the ids of the sentences that changes of these kinds touched."""
    packed = b"".join(change.sentence_ids for change in changes if change.kind in kinds)
    return sorted(set(featurization.hexadecimal(np.frombuffer(packed, np.uint8))))


def erased_sentences(peers: Peers, corpus: str, changes: Sequence[store.Change]) -> list[str]:
    """Returns the ids of the sentences that these changes deleted, and that no document holds any more."""
    ids = changed_sentences(changes, store.Change.KIND_DELETED)
    return sorted(set(ids) - locate(peers, corpus, ids).keys())


def log_position(peers: Peers, corpus: str) -> int:
    """Returns the position of the corpus's change log. It raises NotFound if there is no such corpus."""
    probe = store.ListStoredDocumentsRequest(parent=corpus, page_size=1, brief=True)
    return int(peers.store.ListStoredDocuments(probe).position)


def sentence_of(occurrence: Occurrence) -> Sentence:
    return Sentence(normalize(occurrence.text), occurrence.section)


def sentences_of(
    peers: Peers, corpus: str, documents: Sequence[store.StoredDocument]
) -> list[list[Sentence]]:
    """Returns each document's sentences."""
    counts = [stored.document.occurrence_count if stored.revision_key else 0 for stored in documents]
    places = [
        (stored.revision_key, at) for stored, n in zip(documents, counts, strict=True) for at in range(n)
    ]
    wanted = ([store.Place(revision_key=key, index=at) for key, at in some] for some in batched(places))
    found = (sentence_of(each) for some in wanted for each in occurrences_at(peers, corpus, some))
    return [list(islice(found, count)) for count in counts]
