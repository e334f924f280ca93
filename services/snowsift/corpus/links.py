"""This module finds the documents that a sender's messages tie together: replacements and addenda.

A link names its parent by the sender's id, so it holds before that arrives. It never joins two patients.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, details
from snowsift.corpus.aliases import other_ids, resolve
from snowsift.corpus.orm import Corpus, Document, DocumentLink, Revision
from snowsift.documents.containers.versions import MOST_COMPARED, Version, latest
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.v1 import corpus_pb2 as pb

_Link = pb.Document.Link
_ALIAS = "="
"""A row whose parent begins with this holds another name of its own document."""
_MOST_NAMESAKES = 20
"""An alias that more documents share, such as `Composition/1`, is a sender's stock value."""


def store(session: Session, document: Document, version: Version) -> None:
    own = {"document_id": document.id, "corpus_id": document.corpus_id}
    aliases = (_ALIAS + name for name in version.names - {document.sender_id})
    parents = {*version.replaces, version.addendum_to, *aliases} - {""}
    insert_missing(session, DocumentLink, [own | {"parent": parent} for parent in sorted(parents)])


def under_aliases(session: Session, corpus_id: int, version: Version) -> list[Version]:
    """Returns the version, and then the same under each other id that a merge has given its patient."""
    others = other_ids(session, corpus_id, version.patient) if version.patient else []
    return [version, *(replace(version, patient=id_, patient_address="") for id_ in others)]


def has_origin(session: Session, document: Document, version: Version) -> bool:
    """Returns whether a stored document is of a message's patient and sender."""
    if not (known := catalog.versions_of(document)):
        return bool(version.patient) and details.fits_case(session, document, version.patient)
    if all(map(version.has_same_origin, known)):
        return True
    if any(each.key == version.key and each.has_same_origin(version) for each in known):
        return True
    # Through a merge or a correction, the messages can be of several patients. The document is one's.
    own = [each for each in known if each.patient == details.sent(document).case_id]
    last = latest(own or [each for each in known if each.patient] or known)
    forms = under_aliases(session, document.corpus_id, version)
    if details.has_corrected_case(document) and document.case_id in {each.patient for each in forms} - {""}:
        forms.append(replace(version, patient=last.patient))
    return all(any(map(each.has_same_origin, forms)) for each in known if each.has_same_origin(last))


def may_join_two_people(session: Session, corpus: Corpus, version: Version) -> bool:
    """Returns whether a bare patient's case holds a document that seems to be another person's."""
    namesakes = named(session, corpus, version.names)
    for known in filter(None, map(catalog.versions_of, namesakes)):
        if all(
            each.is_of_same_document(version) and not each.may_be_another_person(version) for each in known
        ):
            return False
    case = resolve(session, corpus.id, version.patient)
    of_case = sa.select(Document).filter_by(corpus_id=corpus.id, case_id=case).limit(MOST_COMPARED)
    others = [*(each for each in namesakes if each.case_id == case), *session.scalars(of_case)]
    return any(version.may_be_another_person(each) for other in others for each in catalog.versions_of(other))


def copy_ids(document_id: str, version: Version) -> list[str]:
    """Returns the ids for keeping both. Every version of one patient's document gets the first."""
    origin = version.patient, version.sender
    marks = (names.storage_key(repr(each))[:8] for each in (origin, (*origin, version.fingerprint)))
    return [f"{document_id[: names.MAX_DOCUMENT_ID - 9]}~{mark}" for mark in marks]


def named(session: Session, corpus: Corpus, ids: Iterable[str]) -> list[Document]:
    """Returns the documents that have one of the ids, then those that have one as an alias."""
    ids = sorted(ids)[:_MOST_NAMESAKES]
    by_id = sa.select(Document).filter_by(corpus_id=corpus.id).where(Document.sender_id.in_(ids))
    rows = DocumentLink.corpus_id == corpus.id, DocumentLink.parent.in_([_ALIAS + each for each in ids])
    by_alias = sa.select(Document).join(DocumentLink).where(*rows).limit(_MOST_NAMESAKES)
    return list(dict.fromkeys([*session.scalars(by_id), *session.scalars(by_alias)]))


def parent(session: Session, corpus: Corpus, parent_id: str, version: Version) -> Document | None:
    """Returns the document that a message names, if the corpus holds it for the same patient and sender."""
    copies = (copy_ids(parent_id, each)[0] for each in under_aliases(session, corpus.id, version))
    found = named(session, corpus, [parent_id, *copies])
    return next((each for each in found if has_origin(session, each, version)), None)


def names_of(document: Document) -> set[str]:
    """Returns the ids by which messages can name a document."""
    return {name for each in catalog.versions_of(document) for name in each.names} or {document.sender_id}


def children(session: Session, corpus: Corpus, parent_ids: Iterable[str]) -> dict[str, list[Document]]:
    """Returns the documents that name each parent. They may be other patients'."""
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
            replaced = [(_Link.KIND_REPLACES, each) for each in version.replaces]
            for kind, parent_id in [*replaced, (_Link.KIND_ADDENDUM_TO, version.addendum_to)]:
                if parent_id:
                    other = parent(session, corpus, parent_id, version)
                    links[kind, other.sender_id if other else parent_id] = other is None
        for own_id, child in ((id_, each) for id_ in sorted(own_ids) for each in named_by.get(id_, ())):
            for version in catalog.versions_of(child):
                if own_id in (*version.replaces, version.addendum_to) and has_origin(
                    session, document, version
                ):
                    kind = _Link.KIND_REPLACED_BY if own_id in version.replaces else _Link.KIND_HAS_ADDENDUM
                    links[kind, child.sender_id] = False
        for (kind, other_id), is_missing in links.items():
            message.links.add(kind=kind, document_id=other_id, missing=is_missing)
        if document.withdrawal:
            last = sa.select(sa.func.max(Revision.number)).filter_by(document_id=document.id)
            message.withdrawn_revision = session.scalar(last) or 0
        found.append(message)
    return found
