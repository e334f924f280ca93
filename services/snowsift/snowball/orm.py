"""Concepts, the questions handed out, and the log of answers."""

from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.storage.database import Table


class Concept(Table):
    """Its row is locked by every write to its log, which numbers the answers without gaps."""

    __tablename__ = "concepts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    corpus: Mapped[str] = mapped_column(index=True)
    definition: Mapped[str]
    definition_version: Mapped[int]
    seeds: Mapped[list[Any]]
    searched_seeds: Mapped[list[Any]]
    """Those whose hits have been handed out."""
    recipe: Mapped[str]
    prior: Mapped[float | None]
    budget: Mapped[int]
    aim: Mapped[str]
    double_share: Mapped[float | None]
    ran_out: Mapped[bool]
    """Whether the recipe had nothing to ask when it was last called on."""
    last_answer: Mapped[int]
    version: Mapped[int]
    """Rises with every change to the concept or its answers."""
    creator: Mapped[str]
    create_time: Mapped[float]


class Definition(Table):
    """Every wording that a concept has had, since each answer names the one it was given under."""

    __tablename__ = "definitions"

    concept_id: Mapped[int] = mapped_column(ForeignKey("concepts.id", ondelete="CASCADE"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str]
    author: Mapped[str]
    time: Mapped[float]


class Batch(Table):
    __tablename__ = "batches"

    id: Mapped[int] = mapped_column(primary_key=True)
    concept_id: Mapped[int] = mapped_column(ForeignKey("concepts.id", ondelete="CASCADE"), index=True)
    origin: Mapped[str]
    unmatched_seeds: Mapped[list[Any]]
    after_answer: Mapped[int]
    """The number of the last answer at the time it was picked."""


class Question(Table):
    __tablename__ = "questions"

    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id", ondelete="CASCADE"), primary_key=True)
    rank: Mapped[int] = mapped_column(primary_key=True)
    sentence_id: Mapped[str] = mapped_column(index=True)
    revision_key: Mapped[str]
    index: Mapped[int]


class Claim(Table):
    """A question that was handed to a reviewer."""

    __tablename__ = "claims"

    concept_id: Mapped[int] = mapped_column(ForeignKey("concepts.id", ondelete="CASCADE"), primary_key=True)
    reviewer: Mapped[str] = mapped_column(primary_key=True)
    sentence_id: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[float]
    """When that reviewer last asked for questions."""


class Answer(Table):
    """A row of the log. Only the deletion of a document changes or removes one."""

    __tablename__ = "answers"
    __table_args__ = (UniqueConstraint("concept_id", "request_id"), Index(None, "subject"))

    concept_id: Mapped[int] = mapped_column(ForeignKey("concepts.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    subject_kind: Mapped[str]
    """`sentence`, whose subject is its id, or `term`, whose subject is its text."""
    subject: Mapped[str]
    revision_key: Mapped[str | None]
    index: Mapped[int | None]
    """With `revision_key`, the occurrence that was shown."""
    document_id: Mapped[str | None]
    anchor: Mapped[str | None]
    """With `document_id`, the place in any revision. Both are None where nobody is known to have seen it."""
    repeat: Mapped[int | None]
    kind: Mapped[str | None]
    """What `common.text.places.kind_of` says of the sentence."""
    place_only: Mapped[bool] = mapped_column(server_default=false())
    """Whether the answer holds for its place alone, and not for every copy of the sentence."""
    verdict: Mapped[str | None]
    """`yes`, `no` or `unsure`. None on a row that undoes another."""
    negated: Mapped[bool]
    settles: Mapped[bool]
    undoes: Mapped[int | None]
    note: Mapped[str]
    origin: Mapped[str]
    reviewer: Mapped[str]
    importer: Mapped[str | None]
    definition_version: Mapped[int]
    request_id: Mapped[str | None]
    time: Mapped[float]
