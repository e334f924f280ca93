"""These tables hold all of a job's state. A broker only ever holds task ids."""

from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.rpc.requests import Authorship
from snowsift.runtime.storage.database import Table


class JobState(StrEnum):
    RUNNING = "running"
    CLEANING = "cleaning"
    """Only tidying is left, after a failure or a step that cannot be undone. It cannot be cancelled."""
    SETTLING = "settling"
    """The job's work is done, and the change log's followers have yet to pass `position`."""
    PURGING = "purging"
    """The job is a deletion whose rows have yet to be erased from the database's files."""
    DONE = "done"


class TaskState(StrEnum):
    WAITING = "waiting"
    """The task waits for its children, or for another job."""
    DUE = "due"
    """The task is sent when its lease ends."""
    SENT = "sent"
    RUNNING = "running"
    DONE = "done"


class Job(Authorship, Table):
    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("corpus", "kind", "request_id"),
        Index(None, "corpus", "state"),
        Index(None, "corpus", "id"),
        Index(None, "target"),
        Index(None, "state"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str]
    kind: Mapped[str]
    target: Mapped[str]
    request_id: Mapped[str | None]
    key: Mapped[str | None] = mapped_column(unique=True)
    """While the job runs, no other with this key starts."""
    state: Mapped[str]
    position: Mapped[int | None]
    clean_up: Mapped[dict[str, Any] | None]
    response: Mapped[bytes | None]
    """The response is a serialized `google.protobuf.Any`."""
    error: Mapped[bytes | None]
    """The error is a serialized `google.rpc.Status`."""
    done_count: Mapped[int] = mapped_column(default=0)
    total_count: Mapped[int] = mapped_column(default=0)
    unit: Mapped[str] = mapped_column(default="")
    status_message: Mapped[str] = mapped_column(default="")
    lineage: Mapped[dict[str, Any] | None]
    """The lineage holds the headers that tie its tasks to the first request, in logs and traces."""
    end_time: Mapped[float | None]

    @property
    def name(self) -> str:
        return f"{self.corpus}/operations/{self.id}"


class Task(Table):
    """A Task is a step of a job. The rows go when the job ends."""

    __tablename__ = "tasks"
    __table_args__ = (UniqueConstraint("job_id", "key"), Index(None, "state", "queue", "id"))

    id: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    key: Mapped[str]
    kind: Mapped[str]
    queue: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    state: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    lease_end: Mapped[float]
    holder: Mapped[str | None]
    """The holder is drawn anew for each run, so that a run which has lost its lease cannot commit."""
    parent_id: Mapped[str | None] = mapped_column(index=True)
    """The parent is the task that waits for this one."""
    awaited_job_id: Mapped[str | None] = mapped_column(index=True)
    result: Mapped[bytes | None] = mapped_column(deferred=True)
