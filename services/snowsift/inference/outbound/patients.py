"""This module follows merges for the metadata `patient`, which a document has if its case is no patient."""

from collections.abc import Iterator
from contextlib import suppress

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.errors import InvalidArgument, NotFound
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest
from snowsift.runtime.rpc.peers import Peers
from snowsift.v1.corpus_pb2 import Case, GetCaseRequest

KEY = "patient"


def present_id(peers: Peers, corpus: str, patient: str) -> str:
    """Returns the id that a patient's was merged into, or else the same."""
    return _case(peers, corpus, patient).case_id


def documents_of(peers: Peers, corpus: str, patient: str) -> Iterator[str]:
    """Yields the ids of the documents whose metadata names this patient, under any of their ids."""
    case = _case(peers, corpus, patient)
    for id_ in filter(_has_authority, {case.case_id, *(alias.case_id for alias in case.aliases)}):
        request = ListStoredDocumentsRequest(parent=corpus, page_size=1000, brief=True)
        request.criteria.metadata[KEY] = id_
        for page in corpus_client.document_pages(peers, request):
            yield from (stored.document.document_id for stored in page)


def _case(peers: Peers, corpus: str, patient: str) -> Case:
    if _has_authority(patient):
        with suppress(InvalidArgument, NotFound):
            found: Case = peers.corpus.GetCase(GetCaseRequest(name=names.case(corpus, patient)))
            return found
    return Case(case_id=patient)


def _has_authority(patient: str) -> bool:
    """Returns whether an id is surely a patient's. A bare number may as well be that of a merged claim."""
    return "|" in patient
