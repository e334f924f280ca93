"""Each sentence has a key that its near-copies share, and text can be excluded as boilerplate."""

import sqlalchemy as sa
from alembic import op

from snowsift.learning.selection.copy_keys import copy_key

revision = "0018"
down_revision = "0017"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "exclusions",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("copy_key", INTEGER, nullable=False),
        sa.Column("creator", TEXT, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_exclusions"),
        sa.UniqueConstraint("corpus", "copy_key", name="uq_exclusions_corpus_copy_key"),
    )
    op.add_column("sentences", sa.Column("copy_key", INTEGER, nullable=False, server_default="0"))
    _fill_keys(op.get_bind())
    op.create_index("ix_sentences_corpus_id_copy_key", "sentences", ["corpus_id", "copy_key"])


def _fill_keys(connection: sa.Connection) -> None:
    following = sa.text(
        "SELECT corpus_id, id, text FROM sentences WHERE (corpus_id, id) > (:corpus, :id) "
        "ORDER BY corpus_id, id LIMIT 5000"
    )
    update = sa.text("UPDATE sentences SET copy_key = :key WHERE corpus_id = :corpus AND id = :id")
    last = {"corpus": -1, "id": ""}
    while rows := connection.execute(following, last).all():
        values = [{"corpus": corpus, "id": id_, "key": copy_key(text)} for corpus, id_, text in rows]
        connection.execute(update, values)
        last = {"corpus": rows[-1].corpus_id, "id": rows[-1].id}
