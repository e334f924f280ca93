"""These tables hold subscriptions, and what each has sent. None holds a document's text."""

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.rpc.requests import Authorship
from snowsift.runtime.storage.database import Table


class Subscription(Authorship, Table):
    __tablename__ = "subscriptions"

    id: Mapped[str] = mapped_column(primary_key=True)
    """Unlike the name, the id is never used again."""
    name: Mapped[str] = mapped_column(unique=True)
    corpus: Mapped[str]
    url: Mapped[str]
    payload: Mapped[int]
    include_passages: Mapped[bool]
    authorization: Mapped[str]
    secret: Mapped[str]
    old_secret: Mapped[str] = mapped_column(default="")
    old_secret_end: Mapped[float] = mapped_column(default=0)
    """Requests are signed with the old secret too until this time."""
    paused: Mapped[bool]
    version: Mapped[int] = mapped_column(default=0)
    """The version rises with each change by a caller. An attempt that began before that does not count."""
    cursor: Mapped[int]
    """The receiver has taken the feed up to here, and the feed keeps all that follows."""
    holder: Mapped[str] = mapped_column(default="")
    lease_end: Mapped[float] = mapped_column(default=0)
    """Until this time, only the holder posts. So replicas keep the order."""
    check_time: Mapped[float] = mapped_column(default=0)
    """The feed was last read to its end at this time."""
    delivery_time: Mapped[float | None]
    failure_count: Mapped[int] = mapped_column(default=0)
    retry_time: Mapped[float] = mapped_column(default=0)
    last_error: Mapped[str] = mapped_column(default="")
    last_error_time: Mapped[float | None]


class SentItem(Table):
    """A SentItem is an Observation that a receiver may hold, or something that one was worked out from.

    The feed does not say which case a deleted or moved document was in. These rows do.
    """

    __tablename__ = "sent_items"
    __table_args__ = (Index(None, "subscription_id", "item"),)

    subscription_id: Mapped[str] = mapped_column(
        ForeignKey("subscriptions.id", ondelete="CASCADE"), primary_key=True
    )
    subject: Mapped[str] = mapped_column(primary_key=True)
    """This is the case, as `records.subject_of` gives it."""
    item: Mapped[str] = mapped_column(primary_key=True)
    """This is `Observation/ID`, a hash of a document's or patient's id, or `lacking` for missing files."""
    digest: Mapped[str]
    """This is a hash of the Observation that the receiver took. It is empty while that is in doubt."""
