"""This module measures and samples the documents that a review may use, without listing them."""

from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus.orm import Corpus, Document, Revision

T = TypeVar("T")
_GOLDEN, _MODULUS = 2_654_435_761, 2**32
"""Multiples of this number spread evenly below the modulus, so a row's id serves as its lot."""


def size(session: Session, corpus: Corpus, most_documents: int) -> tuple[int, int]:
    """Returns the numbers of documents and of sentences, counted no further than that many documents."""
    some = _in_use(corpus, Revision.occurrence_count).limit(most_documents).subquery()
    documents, sentences = session.execute(sa.select(sa.func.count(), sa.func.sum(some.c[0]))).one()
    return documents, int(sentences or 0)


def cases(session: Session, corpus: Corpus, most_documents: int) -> list[str]:
    """Returns the ids of the documents of random cases. A document without a case is a case of its own."""
    first = sa.func.min(Document.id).over(partition_by=Document.case_id)
    lot = sa.case((Document.case_id == "", Document.id), else_=first) * _GOLDEN % _MODULUS
    query = _in_use(corpus, Document.sender_id).order_by(lot, Document.id)
    return list(session.scalars(query.limit(most_documents)))


def _in_use(corpus: Corpus, column: sa.SQLColumnExpression[T]) -> sa.Select[T]:
    query = sa.select(column).select_from(Document).join(Revision)
    return query.where(Document.corpus_id == corpus.id, Revision.current, ~Document.held_out)
