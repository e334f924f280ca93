"""Lists where a sentence and its near-copies stand."""

from snowsift.corpus_access import copies, corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.corpus_pb2 import FindDocumentsRequest, Place
from snowsift.internal.v1.places_pb2 import FindPlacesRequest
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import batched
from snowsift.v1 import search_pb2 as pb


def page(runtime: Runtime, corpus: str, request: pb.SearchRequest) -> pb.SearchResponse:
    if request.phrase or request.sections or request.affirmed_only:
        raise InvalidArgument("A search for copies takes no phrase and no filter.", field="copies_of")
    size, (start,) = requests.page_size(request.page_size), requests.page_start(request.page_token, 0)
    rows = _rows(runtime, corpus, requests.checked_text(request.copies_of, "copies_of", 100))
    wanted = FindPlacesRequest(parent=corpus)
    for _, sentence_id, document_id in rows[start : start + size]:
        wanted.queries.add(sentence_id=sentence_id, document_id=document_id)
    found = runtime.peers.store.FindPlaces(wanted).places
    places = [Place(revision_key=place.revision_key, index=place.index) for place in found]
    shown = corpus_client.occurrences_at(runtime.peers, corpus, places)
    return pb.SearchResponse(
        hits=[pb.Hit(occurrence=occurrence) for occurrence in shown if occurrence.text],
        total_size=len(rows),
        next_page_token=requests.page_token(start + size) if start + size < len(rows) else "",
        previous_page_token=requests.page_token(max(0, start - size)) if start else "",
    )


def _rows(runtime: Runtime, corpus: str, sentence_id: str) -> list[tuple[int, str, str]]:
    """Returns a rank, a sentence and a document for each hit. Every wording shows once before any repeats."""
    ids = [
        each.sentence_id for group in copies.find(runtime, corpus, [sentence_id]).values() for each in group
    ]
    holders = {}
    for id_ in sorted(ids, key=lambda other: (other != sentence_id, other)):
        pieces = runtime.peers.store.FindDocuments(FindDocumentsRequest(parent=corpus, sentence_ids=[id_]))
        holders[id_] = {document_id for piece in pieces for document_id in piece.document_ids}
    held_out = {
        stored.document.document_id
        for some in batched(sorted(set[str]().union(*holders.values())))
        for stored in corpus_client.stored_documents(runtime.peers, corpus, some, brief=True)
        if stored.document.held_out
    }
    rows = [
        (rank, id_, document_id)
        for id_, documents in holders.items()
        for rank, document_id in enumerate(sorted(documents - held_out))
    ]
    return sorted(rows, key=lambda row: row[0])
