"""More sentences are near-copies, so the keys are worked out again. What was excluded stays so."""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from snowsift.learning.selection.copy_keys import copy_key

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    _renew_exclusions(op.get_bind())
    _renew_sentences(op.get_bind())


def _renew_exclusions(connection: sa.Connection) -> None:
    """Gives each exclusion the new keys of its sentences. Where two now have one key, the older stays."""
    covered = sa.text(
        "SELECT e.id, e.corpus, e.creator, e.create_time, s.text FROM exclusions e "
        "JOIN corpora c ON c.name = e.corpus "
        "JOIN sentences s ON s.corpus_id = c.id AND s.copy_key = e.copy_key ORDER BY e.id, s.id"
    )
    renewed, parts = {}, defaultdict[str, int](int)
    for row in connection.execute(covered).mappings():
        if (own := (row["corpus"], copy_key(row["text"]))) not in renewed:
            id_ = f"{row['id']}-{parts[row['id']]}" if parts[row["id"]] else row["id"]
            renewed[own] = {**row, "id": id_, "key": own[1]}
            parts[row["id"]] += 1
    connection.execute(sa.text("DELETE FROM exclusions"))
    insert = sa.text(
        "INSERT INTO exclusions (id, corpus, copy_key, creator, create_time) "
        "VALUES (:id, :corpus, :key, :creator, :create_time)"
    )
    for values in renewed.values():
        connection.execute(insert, values)


def _renew_sentences(connection: sa.Connection) -> None:
    following = sa.text(
        "SELECT corpus_id, id, text, copy_key FROM sentences WHERE (corpus_id, id) > (:corpus, :id) "
        "ORDER BY corpus_id, id LIMIT 5000"
    )
    update = sa.text("UPDATE sentences SET copy_key = :key WHERE corpus_id = :corpus AND id = :id")
    last = {"corpus": -1, "id": ""}
    while rows := connection.execute(following, last).all():
        changed = [
            {"corpus": corpus, "id": id_, "key": key}
            for corpus, id_, text, before in rows
            if (key := copy_key(text)) != before
        ]
        if changed:
            connection.execute(update, changed)
        last = {"corpus": rows[-1].corpus_id, "id": rows[-1].id}
