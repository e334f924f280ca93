"""This module stores, finds and removes sentences and their occurrences."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from snowsift import names
from snowsift.corpus.orm import Corpus, Document, Occurrence, Revision, Sentence
from snowsift.internal.v1.corpus_pb2 import ListOutlinesResponse, LocateSentencesResponse, Place
from snowsift.internal.v1.corpus_pb2 import Outline as StoredOutline
from snowsift.learning.selection.copy_keys import copy_key
from snowsift.runtime.storage.database import Database, batched, batched_by_size, insert_missing
from snowsift.text.identity import normalize
from snowsift.text.outline import Outline
from snowsift.v1 import common_pb2 as pb

Rows = list[dict[str, Any]]
_ROWS_AT_ONCE = 5000
_OUTLINE_BYTES = 1 << 20
_OF_SENTENCE = (Occurrence.corpus_id == Sentence.corpus_id) & (Occurrence.sentence_id == Sentence.id)
_IN_USE = Revision.current & ~Document.held_out
_OF_REVISION = (
    sa.select(
        *(
            Document.sender_id,
            Revision.number,
            sa.func.coalesce(Occurrence.text, Sentence.text).label("text"),
        ),
        *(Occurrence.index.label("at"), Occurrence.sentence_id, Occurrence.start, Occurrence.end),
        *(Occurrence.page, Occurrence.regions, Occurrence.section),
    )
    .select_from(Revision)
    .join(Document)
    .join(Occurrence, Occurrence.revision_id == Revision.id)
    .join(Sentence, _OF_SENTENCE)
    .where(Revision.key == sa.bindparam("key"), Document.corpus_id == sa.bindparam("corpus"))
    .order_by(Occurrence.index)
)
_IN_RANGE = _OF_REVISION.where(Occurrence.index.between(sa.bindparam("first"), sa.bindparam("last")))
_AT_INDICES = _OF_REVISION.where(Occurrence.index.in_(sa.bindparam("indices", expanding=True)))


def store(
    session: Session, corpus: Corpus, revision: Revision, occurrences: Iterable[pb.Occurrence]
) -> set[str]:
    """Stores a revision's sentences, and returns their ids."""
    remaining, ids = iter(occurrences), set[str]()
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        distinct, rows = rows_of(corpus, revision.key, batch)
        insert_missing(session, Sentence, distinct)
        insert_missing(session, Occurrence, [row | {"revision_id": revision.id} for row in rows])
        ids.update(item.sentence_id for item in batch)
    return ids


def serialized_outline(occurrences: Iterable[pb.Occurrence]) -> bytes | None:
    """Returns the outline as a revision stores it, or None if no sentence has a heading."""
    sections = [sys.intern(item.section) for item in occurrences]
    return StoredOutline(**Outline.of(sections)._asdict()).SerializeToString() if any(sections) else None


def rows_of(corpus: Corpus, revision_key: str, batch: Sequence[pb.Occurrence]) -> tuple[Rows, Rows]:
    """Returns the rows of the distinct sentences, and those of the occurrences without a `revision_id`."""
    texts = {item.sentence_id: normalize(item.text) for item in batch}
    shared = {"corpus_id": corpus.id, "first_revision_key": revision_key}
    distinct = [
        {"id": id_, "text": text, "copy_key": copy_key(text), **shared} for id_, text in texts.items()
    ]
    rows = [
        {
            "index": item.index,
            "corpus_id": corpus.id,
            "sentence_id": item.sentence_id,
            "start": item.start,
            "end": item.end,
            "page": item.page,
            "section": item.section,
            "regions": pb.Occurrence(regions=item.regions).SerializeToString() if item.regions else b"",
            "text": None if item.text == texts[item.sentence_id] else item.text,
        }
        for item in batch
    ]
    return distinct, rows


def ids_in(session: Session, *revisions: sa.ColumnElement[bool]) -> set[str]:
    """Returns the ids of the sentences in the revisions that meet the conditions."""
    return set(session.scalars(sa.select(Occurrence.sentence_id).join(Revision).where(*revisions)))


def remove_unused(session: Session, corpus: Corpus, ids: Sequence[str]) -> None:
    unused = sa.delete(Sentence).where(Sentence.corpus_id == corpus.id, ~sa.exists().where(_OF_SENTENCE))
    for batch in batched(ids):
        session.execute(unused.where(Sentence.id.in_(batch)).execution_options(synchronize_session=False))


def of_revision(
    session: Session, corpus: Corpus, revision_key: str, indices: Sequence[int]
) -> list[pb.Occurrence]:
    """Returns a revision's sentences at these indices, in order."""
    query, values = _AT_INDICES, {"key": revision_key, "corpus": corpus.id, "indices": indices}
    if isinstance(indices, range):
        query, values = _IN_RANGE, values | {"first": indices.start, "last": indices.stop - 1}
    occurrences = []
    for row in session.connection().execute(query, values).all():
        message = pb.Occurrence(
            document=names.document(corpus.name, row.sender_id),
            document_id=row.sender_id,
            revision=row.number,
            index=row.at,
            sentence_id=row.sentence_id,
            text=row.text,
            start=row.start,
            end=row.end,
            page=row.page,
            section=row.section,
        )
        message.MergeFromString(row.regions)
        occurrences.append(message)
    return occurrences


def read_revision(database: Database, corpus: Corpus, revision: Revision) -> Iterator[list[pb.Occurrence]]:
    """Yields all of a revision's sentences, some at a time, and keeps no transaction open in between.

    The lists are empty from the moment that the revision is deleted.
    """
    for start in range(0, revision.occurrence_count, _ROWS_AT_ONCE):
        with database.read() as session:
            some = of_revision(session, corpus, revision.key, range(start, start + _ROWS_AT_ONCE))
        yield some


def at_places(session: Session, corpus: Corpus, places: Sequence[Place]) -> list[pb.Occurrence]:
    """Returns the occurrence at each place, or an empty one where there is none."""
    wanted = defaultdict(list)
    for place in places:
        wanted[place.revision_key].append(place.index)
    by_place = {
        (key, occurrence.index): occurrence
        for key, indices in wanted.items()
        for occurrence in of_revision(session, corpus, key, indices)
    }
    return [by_place.get((place.revision_key, place.index), pb.Occurrence()) for place in places]


def locate(session: Session, corpus: Corpus, ids: Sequence[str]) -> LocateSentencesResponse:
    """Returns each sentence's text and one of its places.

    That is the earliest place in use, or else the earliest current one, or else the earliest of all.
    """
    response = LocateSentencesResponse()
    rows = session.connection().execute(_locate_query(), {"corpus": corpus.id, "ids": ids})
    for id_, text, key, index, in_use, document_id, case_id in rows.all():
        place = Place(revision_key=key, index=index)
        response.sentences.add(
            sentence_id=id_, text=text, place=place, in_use=in_use, document_id=document_id, case_id=case_id
        )
    return response


def locate_by_section(session: Session, corpus: Corpus, ids: Sequence[str]) -> LocateSentencesResponse:
    """Returns each sentence's earliest place in use under each of its headings, the earliest first."""
    firsts = (
        sa.select(sa.func.min(Occurrence.id).label("id"))
        .join(Revision)
        .join(Document)
        .where(Occurrence.corpus_id == corpus.id, Occurrence.sentence_id.in_(ids), _IN_USE)
        .group_by(Occurrence.sentence_id, Occurrence.section)
        .subquery()
    )
    query = sa.select(Occurrence.sentence_id, Occurrence.section, Revision.key, Occurrence.index)
    query = query.join(firsts, firsts.c.id == Occurrence.id).join(Revision).order_by(Occurrence.id)
    response = LocateSentencesResponse()
    for id_, section, key, index in session.execute(query):
        place = Place(revision_key=key, index=index)
        response.sentences.add(sentence_id=id_, section=section, place=place, in_use=True)
    return response


def outlines(database: Database, corpus: Corpus, keys: Sequence[str]) -> Iterator[ListOutlinesResponse]:
    """Yields the outlines of these revisions, or else of all current ones, some at a time."""
    query = sa.select(Revision.key, Revision.occurrence_count, Revision.outline).join(Document)
    # The sum keeps SQLite from walking all of the corpus's documents in search of a few keys.
    query = query.where(
        (Document.corpus_id + 0 if keys else Document.corpus_id) == corpus.id, Revision.outline.is_not(None)
    )
    with database.read() as session:
        rows = session.execute(query.where(Revision.key.in_(keys) if keys else Revision.current)).all()
    for some in batched_by_size(rows, lambda row: len(row.outline), _OUTLINE_BYTES):
        response = ListOutlinesResponse()
        for key, count, outline in some:
            response.revisions.add(key=key, sentence_count=count).outline.ParseFromString(outline or b"")
        yield response


@cache
def _locate_query() -> sa.Select[str, str, str, int, bool, str, str]:
    """Returns the query for `locate`. It is cached, since building takes longer than running it."""
    # A query for each choice stops at its first row, however many documents repeat the sentence.
    first = sa.select(Occurrence.id).join(Revision).where(_OF_SENTENCE).order_by(Occurrence.id).limit(1)
    choices = [first.join(Document).where(_IN_USE), first.where(Revision.current), first]
    place, revision, document = aliased(Occurrence), aliased(Revision), aliased(Document)
    best = sa.func.coalesce(*(choice.correlate(Sentence).scalar_subquery() for choice in choices))
    chosen = sa.select(Sentence.id, Sentence.text, best.label("place"))
    asked = Sentence.corpus_id == sa.bindparam("corpus"), Sentence.id.in_(sa.bindparam("ids", expanding=True))
    wanted = chosen.where(*asked).subquery()
    in_use = revision.current & ~document.held_out
    return (
        sa.select(
            wanted.c.id,
            wanted.c.text,
            revision.key,
            place.index,
            in_use,
            document.sender_id,
            document.case_id,
        )
        .join(place, place.id == wanted.c.place)
        .join(revision, revision.id == place.revision_id)
        .join(document, document.id == revision.document_id)
    )


def _is_in_use() -> sa.Exists:
    held = sa.select(Occurrence.id).join(Revision).join(Document).where(_OF_SENTENCE, _IN_USE)
    return held.correlate(Sentence).exists()


def in_use_after(
    session: Session, corpus: Corpus, after_id: str, most: int, among: Sequence[str]
) -> dict[str, str]:
    """Returns the texts of the next sentences in order of id, among those that are in use.

    A sentence is in use if the current revision of a document that is not held out has it.
    """
    query = sa.select(Sentence.id, Sentence.text).where(
        Sentence.corpus_id == corpus.id, Sentence.id > after_id
    )
    query = query.where(_is_in_use(), *([Sentence.id.in_(among)] if among else [])).order_by(Sentence.id)
    return dict(session.connection().execute(query.limit(most or _ROWS_AT_ONCE)).all())
