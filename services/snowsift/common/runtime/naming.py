"""The names of corpora and concepts, which can change, and their keys, which never do.

Every table, blob key and finding id holds a key. A key is the resource name that the corpus or concept was
made with, followed by `~2`, `~3` and so on if another had that name before. Callers see only names.
"""

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, Session, mapped_column

from snowsift.common.runtime.database import Table


class ResourceName(Table):
    """A corpus's or a concept's name. The row outlives a deletion, so that its key is never used again."""

    __tablename__ = "resource_names"
    __table_args__ = (UniqueConstraint("parent", "folded"),)

    key: Mapped[str] = mapped_column(primary_key=True)
    parent: Mapped[str]
    """The key up to its last slash: `corpora`, or `corpora/{corpus}/concepts`."""
    name: Mapped[str | None]
    """The last part of the present name. It is None once the resource is deleted."""
    folded: Mapped[str | None]
    """The name in lower case, which keeps apart no two names that differ only by case."""
    is_key: Mapped[bool] = mapped_column(index=True)
    """Whether the name is the last part of the key, so that it needs no translation."""


def register(session: Session, key: str) -> None:
    """Records the name of a new corpus or concept."""


def name_of(session: Session, key: str) -> str:
    """Returns the last part of the present name."""
    return key.rpartition("/")[2]
