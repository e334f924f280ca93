"""These tables hold concepts, the questions that were handed out, the log of answers, and exclusions."""

from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.rpc.requests import Authorship
from snowsift.runtime.storage.database import Table


class Concept(Table):
    """Every write to a concept's log locks the concept's row, which numbers the answers without gaps."""

    __tablename__ = "concepts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    corpus: Mapped[str] = mapped_column(index=True)
    definition: Mapped[str]
    definition_version: Mapped[int]
    seeds: Mapped[list[Any]]
    searched_seeds: Mapped[list[Any]]
    """The hits of these seeds have been handed out."""
    recipe: Mapped[str]
    prior: Mapped[float | None]
    budget: Mapped[int]
    aim: Mapped[str]
    double_share: Mapped[float | None]
    ran_out: Mapped[bool]
    """This is true if the recipe had nothing to ask when it was last called on."""
    last_answer: Mapped[int]
    version: Mapped[int]
    """The version rises with every change to the concept or its answers."""
    creator: Mapped[str]
    create_time: Mapped[float]


class Definition(Table):
    """Every wording of a concept is kept, since each answer names the one that it was given under."""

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
    """The last answer had this number when the batch was picked."""


class Question(Table):
    __tablename__ = "questions"

    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id", ondelete="CASCADE"), primary_key=True)
    rank: Mapped[int] = mapped_column(primary_key=True)
    sentence_id: Mapped[str] = mapped_column(index=True)
    revision_key: Mapped[str]
    index: Mapped[int]


class Claim(Table):
    """A Claim records that a question was handed to a reviewer."""

    __tablename__ = "claims"

    concept_id: Mapped[int] = mapped_column(ForeignKey("concepts.id", ondelete="CASCADE"), primary_key=True)
    reviewer: Mapped[str] = mapped_column(primary_key=True)
    sentence_id: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[float]
    """The reviewer last asked for questions at this time."""


class Answer(Table):
    """An Answer is a row of the log. Only the deletion of a document changes or removes one."""

    __tablename__ = "answers"
    __table_args__ = (UniqueConstraint("concept_id", "request_id"), Index(None, "subject"))

    concept_id: Mapped[int] = mapped_column(ForeignKey("concepts.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    subject_kind: Mapped[str]
    """The kind is `sentence`, whose subject is its id, or `term`, whose subject is its text."""
    subject: Mapped[str]
    revision_key: Mapped[str | None]
    index: Mapped[int | None]
    """`revision_key` and `index` name the occurrence that was shown."""
    document_id: Mapped[str | None]
    anchor: Mapped[str | None]
    """`document_id` and `anchor` name the place in any revision.

    Both are None if nobody is known to have seen it.
    """
    repeat: Mapped[int | None]
    headed: Mapped[bool] = mapped_column(default=False, server_default=false())
    """This is true if the place stood under a heading. An earlier release knew of none."""
    kind: Mapped[str | None]
    """The kind is what `text.places.kind_of` says of the sentence."""
    place_only: Mapped[bool] = mapped_column(server_default=false())
    """This is true if the answer holds for its place alone, and not for every copy of the sentence."""
    verdict: Mapped[str | None]
    """The verdict is `yes`, `no` or `unsure`, and None on a row that undoes another."""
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


class WeakExample(Table):
    """A WeakExample is the passage that stands for a row of the yes/no column that started a concept."""

    __tablename__ = "weak_examples"

    concept_id: Mapped[int] = mapped_column(ForeignKey("concepts.id", ondelete="CASCADE"), primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    sentence_id: Mapped[str]
    index: Mapped[int]
    positive: Mapped[bool]


class Exclusion(Authorship, Table):
    """An Exclusion marks text as boilerplate for every concept of a corpus. It holds only a hash of it."""

    __tablename__ = "exclusions"
    __table_args__ = (UniqueConstraint("corpus", "copy_key"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str]
    copy_key: Mapped[int]
