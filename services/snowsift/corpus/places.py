"""This module finds the place that an answer names, its anchor in other revisions, and near-copies."""

from collections import Counter
from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from snowsift.corpus.orm import Corpus, Document, Occurrence, Revision, Sentence
from snowsift.internal.v1.places_pb2 import Copy, FindCopiesRequest, FindPlacesRequest, FoundPlace
from snowsift.runtime.storage.database import batched
from snowsift.text import places

_BEFORE, _AFTER = aliased(Occurrence), aliased(Occurrence)
_COPIES = (
    sa.select(Occurrence.index, Occurrence.section, _BEFORE.sentence_id, _AFTER.sentence_id)
    .outerjoin(
        _BEFORE, (_BEFORE.revision_id == Occurrence.revision_id) & (_BEFORE.index == Occurrence.index - 1)
    )
    .outerjoin(
        _AFTER, (_AFTER.revision_id == Occurrence.revision_id) & (_AFTER.index == Occurrence.index + 1)
    )
    .where(Occurrence.revision_id == sa.bindparam("revision"), Occurrence.sentence_id == sa.bindparam("id"))
    .order_by(Occurrence.index)
)


def find(session: Session, corpus: Corpus, query: FindPlacesRequest.Query) -> FoundPlace:
    """Returns the place that a query names, which is empty if there is none."""
    text = session.scalar(sa.select(Sentence.text).filter_by(corpus_id=corpus.id, id=query.sentence_id))
    if text is None:
        return FoundPlace()
    kind, matching = places.kind_of(text), _matching(corpus, query)

    def copies(revision_id: int, key: str, document: str) -> Iterator[FoundPlace]:
        rows = session.execute(_COPIES, {"revision": revision_id, "id": query.sentence_id}).all()
        anchors = places.anchors(kind, [(before or "", after or "") for _, _, before, after in rows])
        for repeat, ((index, section, _, _), anchor) in enumerate(zip(rows, anchors, strict=True)):
            qualified = places.is_qualified(section)
            yield FoundPlace(
                revision_key=key,
                index=index,
                document_id=document,
                anchor=places.under(anchor, section),
                repeat=repeat,
                kind="fragment" if qualified and kind == "statement" else kind,
                qualified=qualified,
                headed=bool(section),
            )

    if query.anchor:
        # An anchor may name any copy, and perhaps one that only a replaced revision has.
        distinct = matching.with_only_columns(Revision.id, Revision.key, Document.sender_id).distinct()
        revisions = session.execute(distinct.order_by(Revision.id.desc())).all()
        every_copy = (place for revision in revisions for place in copies(*revision))
        return next((place for place in every_copy if place.anchor == query.anchor), FoundPlace())
    first = matching.order_by(Occurrence.id).limit(2)
    rows = session.execute(first.where(Revision.current)).all() or session.execute(first).all()
    if rows:
        revision_id, key, document, index = rows[0]
        for place in copies(revision_id, key, document):
            if place.index == index:
                place.ambiguous = len(rows) > 1
                return place
    return FoundPlace()


def find_copies(session: Session, corpus: Corpus, request: FindCopiesRequest) -> list[Copy]:
    ours = Sentence.corpus_id == corpus.id
    named = sa.select(Sentence.copy_key).where(ours, Sentence.id.in_(list(request.sentence_ids)))
    keys = sorted({*request.keys, *session.scalars(named)})
    query = sa.select(Sentence.id, Sentence.copy_key, Sentence.text).where(ours, Sentence.copy_key.in_(keys))
    # Sorted here, since the database could otherwise prefer a walk through all ids to the index of keys.
    rows = sorted(session.execute(query), key=lambda row: row.id)
    sizes, copies = Counter(key for _, key, _ in rows), {}
    for id_, key, text in rows:
        kind = places.kind_of(text) if request.counted or sizes[key] > 1 else ""
        copies[id_] = Copy(sentence_id=id_, key=key, kind=kind)
    groups = Occurrence.sentence_id, Occurrence.section
    counts = sa.select(*groups, sa.func.count()).join(Revision).where(Revision.current).group_by(*groups)
    for some in batched(list(copies) if request.counted else ()):
        wanted = Occurrence.corpus_id == corpus.id, Occurrence.sentence_id.in_(some)
        for id_, section, count in session.execute(counts.where(*wanted)):
            copies[id_].place_count += count
            copies[id_].plain_count += 0 if places.is_qualified(section) else count
    return list(copies.values())


def _matching(corpus: Corpus, query: FindPlacesRequest.Query) -> sa.Select[int, str, str, int]:
    given = (
        (Document.sender_id, query.document_id),
        (Revision.number, query.revision),
        (Revision.key, query.revision_key),
        (Occurrence.page, query.page),
    )
    return (
        sa.select(Revision.id, Revision.key, Document.sender_id, Occurrence.index)
        .select_from(Occurrence)
        .join(Revision)
        .join(Document)
        .where(Occurrence.corpus_id == corpus.id, Document.corpus_id == corpus.id)
        .where(Occurrence.sentence_id == query.sentence_id)
        .where(*(column == value for column, value in given if value))
        .where(*([Occurrence.index == query.index] if query.HasField("index") else []))
    )
