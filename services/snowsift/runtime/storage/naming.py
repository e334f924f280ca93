"""This module maps the names of corpora, concepts and tables, which can change, to keys, which never do.

Every table, blob key and finding id holds a key. A key is the resource name that the resource was
made with, followed by `~2`, `~3` and so on if that key was in use before. Callers see only names.
"""

from itertools import count

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Mapped, Session, mapped_column

from snowsift import names
from snowsift.errors import AlreadyExists, NotFound
from snowsift.runtime.storage.database import Table, insert_missing


class ResourceName(Table):
    """A ResourceName names a corpus, concept or table. It outlives a deletion, so no key is used again."""

    __tablename__ = "resource_names"
    __table_args__ = (sa.UniqueConstraint("parent", "folded"),)

    key: Mapped[str] = mapped_column(primary_key=True)
    parent: Mapped[str]
    """This is `corpora`, or `corpora/{corpus}/concepts` for concepts and tables, which share their ids."""
    name: Mapped[str | None]
    """This is the last part of the present name. It is None once the resource is deleted."""
    folded: Mapped[str | None]
    """This is the name in lower case, so that no two names differ only by case."""
    is_key: Mapped[bool] = mapped_column(index=True)
    """This is true if the name is the last part of the key, and so needs no translation.

    It is never true of a table, whose id is translated where it stands for a concept's.
    """


_TRANSLATED = sa.select(ResourceName.key, ResourceName.name).filter_by(is_key=False)


class NameTable:
    """A NameTable holds the names that differed from their keys at one moment. Most stores have none."""

    def __init__(self, session: Session) -> None:
        self._names: dict[str, str | None] = dict(session.connection().execute(_TRANSLATED).all())
        self._keys = {f"{_parent(key)}/{name}": key for key, name in self._names.items() if name}

    def __bool__(self) -> bool:
        return any(name != names.last(key) for key, name in self._names.items())

    def table_key(self, corpus: str, name: str) -> str | None:
        """Returns the key of the table that has this name, if there is one."""
        return self._keys.get(f"{corpus}/tables/{name}")

    def key(self, parent: str, name: str) -> str:
        """Returns the key behind a name or a permanent id. A free name gives the key that it would get."""
        path = f"{parent}/{name}"
        if "~" in name:
            return path.removesuffix("~1")
        if path in self._keys:
            return self._keys[path]
        keys = (f"{path}~{number}".removesuffix("~1") for number in count(1))
        return next(key for key in keys if key not in self._names)

    def name(self, key: str) -> str:
        """Returns the last part of the present name, or the permanent id of what was deleted."""
        if key in self._names:
            return self._names[key] or names.permanent_id(key)
        return _first_name(key) if self.key(_parent(key), _first_name(key)) == key else names.last(key)


def register(session: Session, key: str) -> None:
    """Records the name of a corpus, a concept or a table, unless the key has one already."""
    name = _first_name(key)
    row = {"key": key, "parent": _scope(key), "name": name, "folded": name.lower()}
    insert_missing(session, ResourceName, [row | {"is_key": _is_key(key, name)}])
    if session.get(ResourceName, key) is None:
        raise _taken(session, key, name)
    check_live(session, key)


def check_live(session: Session, key: str) -> None:
    """Raises NotFound if this corpus or concept has been deleted."""
    if (stored := session.get(ResourceName, key)) and stored.name is None:
        raise NotFound(f"The {names.noun(key)} {names.last(key)} was deleted.")


def rename(session: Session, key: str, name: str) -> None:
    """Gives a corpus or a concept another name. The caller holds the lock on its row."""
    row = session.get_one(ResourceName, key)
    # The constraint does not cover names that a released store had in two cases.
    if session.scalar(sa.select(ResourceName.key).filter_by(parent=row.parent, name=name)) not in (None, key):
        raise _taken(session, key, name)
    try:
        with session.begin_nested():
            row.name, row.folded, row.is_key = name, name.lower(), _is_key(key, name)
    except sa.exc.IntegrityError:
        raise _taken(session, key, name) from None


def release(session: Session, key: str) -> None:
    """Frees the name of a corpus or a concept that is deleted."""
    freed = sa.update(ResourceName).filter_by(key=key)
    session.execute(freed.values(name=None, folded=None, is_key=False))


def forget_concepts(session: Session, corpus: str) -> None:
    """Removes the names of a deleted corpus's concepts and tables. No key under it can be made again."""
    session.execute(sa.delete(ResourceName).filter_by(parent=f"{corpus}/concepts"))


def name_of(session: Session, key: str) -> str:
    """Returns the last part of the present name."""
    row = session.get(ResourceName, key)
    return (row.name or names.permanent_id(key)) if row else _first_name(key)


def is_live(key: InstrumentedAttribute[str]) -> sa.ColumnElement[bool]:
    """Returns the condition that the corpus or concept in this column has not been deleted."""
    return ~sa.exists().where(ResourceName.key == key, ResourceName.name.is_(None))


def is_within(column: InstrumentedAttribute[str], key: str) -> sa.ColumnElement[bool]:
    """Returns the condition that the column holds this key, or the name of something under it."""
    # A range, since LIKE ignores case on SQLite. "0" is the character after the slash.
    return (column == key) | ((column > f"{key}/") & (column < f"{key}0"))


def _taken(session: Session, key: str, name: str) -> AlreadyExists:
    row = session.scalar(sa.select(ResourceName).filter_by(parent=_scope(key), folded=name.lower()))
    key, other = (row.key, row.name) if row else (key, name)
    hint = "" if other == name else " Two names cannot differ only by case."
    return AlreadyExists(f"A {names.noun(key)} named {other} already exists.{hint}")


def _parent(key: str) -> str:
    return key.rpartition("/")[0]


def _first_name(key: str) -> str:
    return names.last(key).partition("~")[0]


def _scope(key: str) -> str:
    return f"{names.corpus_of(key)}/concepts" if names.is_table(key) else _parent(key)


def _is_key(key: str, name: str) -> bool:
    return name == names.last(key) and not names.is_table(key)
