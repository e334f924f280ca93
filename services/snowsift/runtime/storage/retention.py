"""This module removes old rows. Each table's owner says which of them may go."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute

from snowsift.runtime.storage.database import BATCH, Database

SECONDS = 3600
DAY_SECONDS = 24 * 3600


class Policy(NamedTuple):
    days: int
    """Zero keeps everything."""
    remove: Callable[[Database, float], None]
    """This function removes what is older than a time."""


def apply(database: Database, policies: Sequence[Policy]) -> None:
    """Removes whole days in UTC, so that the feed's etags change once a day at most."""
    today = time.time() // DAY_SECONDS
    for days, remove in policies:
        if 0 < days < today:
            remove(database, (today - days) * DAY_SECONDS)


def remove_rows(
    database: Database, id_: InstrumentedAttribute[Any], *conditions: sa.ColumnElement[bool]
) -> None:
    """Deletes rows in the order of an indexed column of text, a few at a time, so that other writes go on."""
    query, last = sa.select(id_).where(*conditions).order_by(id_).limit(BATCH), ""
    while ids := database.scalars(query.where(id_ >= last)):
        removal = sa.delete(id_.class_).where(id_.in_(ids), *conditions)
        database.execute(removal.execution_options(synchronize_session=False))
        last = ids[-1]
