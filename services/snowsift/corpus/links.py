"""This module finds the documents that a sender's messages tie together: replacements and addenda.

A link names its parent by the sender's id, so it holds before that arrives. It never joins two patients.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog
from snowsift.corpus.orm import Corpus, Document, DocumentLink, Revision
from snowsift.documents.containers.versions import Version
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.v1 import corpus_pb2 as pb

_Link = pb.Document.Link


def store(session: Session, document: Document, version: Version) -> None:
    own = {"document_id": document.id, "corpus_id": document.corpus_id}
    parents = {*version.replaces, version.addendum_to, *version.aliases} - {""}
    insert_missing(session, DocumentLink, [own | {"parent": parent} for parent in sorted(parents)])


def has_origin(document: Document, version: Version) -> bool:
    """Returns whether a stored document is of a message's patient and sender."""
    if known := catalog.versions_of(document):
        return all(version.has_same_origin(each) for each in known)
    return document.case_id == version.patient != ""


def copy_id(document_id: str, version: Version) -> str:
    """Returns the id for keeping both. Every version of one patient's document gets the same."""
    mark = names.storage_key(repr((version.patient, version.sender)))[:8]
    return f"{document_id[: names.MAX_DOCUMENT_ID - 9]}~{mark}"


def parent(session: Session, corpus: Corpus, parent_id: str, version: Version) -> Document | None:
    """Returns the document that a message names, if the corpus holds it for the same patient and sender."""
    found = (
        catalog.find_document(session, corpus, id_)[0] for id_ in (parent_id, copy_id(parent_id, version))
    )
    named = children(session, corpus, [parent_id]).get(parent_id, [])
    aliased = (each for each in named if parent_id in names_of(each))
    return next((each for each in chain(found, aliased) if each and has_origin(each, version)), None)


def names_of(document: Document) -> set[str]:
    """Returns the ids by which messages can name a document."""
    return {name for each in catalog.versions_of(document) for name in each.names} or {document.sender_id}


def children(session: Session, corpus: Corpus, parent_ids: Iterable[str]) -> dict[str, list[Document]]:
    """Returns the documents that name each parent, or have that alias. They may be other patients'."""
    query = sa.select(DocumentLink.parent, Document).join(Document).order_by(Document.sender_id)
    found = defaultdict(list)
    for some in batched(sorted(parent_ids)):
        wanted = DocumentLink.corpus_id == corpus.id, DocumentLink.parent.in_(some)
        for parent_id, document in session.execute(query.where(*wanted)):
            found[parent_id].append(document)
    return found


def messages(session: Session, corpus: Corpus, rows: Sequence[catalog.DocumentRow]) -> list[pb.Document]:
    """Returns the documents' messages, with their links."""
    ids = [names_of(document) for document, _ in rows]
    named_by, found = children(session, corpus, set().union(*ids)), []
    for own_ids, (document, revision) in zip(ids, rows, strict=True):
        message = catalog.document_message(corpus, document, revision)
        links: dict[tuple[_Link.Kind.ValueType, str], bool] = {}
        for version in catalog.versions_of(document):
            named = [(_Link.KIND_REPLACES, each) for each in version.replaces]
            for kind, parent_id in [*named, (_Link.KIND_ADDENDUM_TO, version.addendum_to)]:
                if parent_id:
                    other = parent(session, corpus, parent_id, version)
                    links[kind, other.sender_id if other else parent_id] = other is None
        for own_id, child in ((id_, each) for id_ in sorted(own_ids) for each in named_by.get(id_, ())):
            for version in catalog.versions_of(child):
                if own_id in (*version.replaces, version.addendum_to) and has_origin(document, version):
                    kind = _Link.KIND_REPLACED_BY if own_id in version.replaces else _Link.KIND_HAS_ADDENDUM
                    links[kind, child.sender_id] = False
        for (kind, other_id), is_missing in links.items():
            message.links.add(kind=kind, document_id=other_id, missing=is_missing)
        if document.withdrawal:
            last = sa.select(sa.func.max(Revision.number)).filter_by(document_id=document.id)
            message.withdrawn_revision = session.scalar(last) or 0
        found.append(message)
    return found
