"""Cases get their own date, fields and aliases. Documents can be corrected, searched and sorted."""

import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
DOCUMENTS = sa.table(
    "documents",
    *map(sa.column, ("id", "sender_id", "case_id", "type", "search_text")),
    sa.column("free_metadata", sa.JSON()),
)


def upgrade() -> None:
    op.add_column("documents", sa.Column("sent_details", sa.JSON(), nullable=True))
    op.add_column("documents", sa.Column("corrections", sa.JSON(), nullable=True))
    op.add_column("documents", sa.Column("search_text", TEXT, nullable=False, server_default=""))
    op.add_column("changes", sa.Column("other_case", TEXT, nullable=False, server_default=""))
    op.add_column(
        "tombstones", sa.Column("with_case", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    _create("case_details", "case_id", entries=sa.JSON())
    _create("case_tombstones", "key")
    _create(
        "case_aliases",
        "alias",
        merged_into=TEXT,
        case_id=TEXT,
        position=INTEGER,
        creator=TEXT,
        create_time=sa.Double(),
    )
    op.create_index("ix_case_aliases_corpus_id_case_id", "case_aliases", ["corpus_id", "case_id"])
    _fill_search_text()
    op.create_index("ix_documents_corpus_id", "documents", ["corpus_id"])
    for column in ("type", "date", "update_time"):
        op.create_index(
            f"ix_documents_corpus_id_{column}_sender_id", "documents", ["corpus_id", column, "sender_id"]
        )


def _create(table: str, key: str, **columns: sa.types.TypeEngine[Any]) -> None:
    kinds: dict[str, Any] = {"corpus_id": INTEGER, key: TEXT, **columns}
    op.create_table(
        table,
        *(sa.Column(name, kind, nullable=False) for name, kind in kinds.items()),
        sa.PrimaryKeyConstraint("corpus_id", key, name=f"pk_{table}"),
        sa.ForeignKeyConstraint(
            ["corpus_id"], ["corpora.id"], name=f"fk_{table}_corpus_id", ondelete="CASCADE"
        ),
    )


def _fill_search_text() -> None:
    connection, last = op.get_bind(), 0
    batch = sa.select(DOCUMENTS).order_by(DOCUMENTS.c.id).limit(1000)
    update = sa.update(DOCUMENTS).where(DOCUMENTS.c.id == sa.bindparam("row"))
    while rows := connection.execute(batch.where(DOCUMENTS.c.id > last)).all():
        texts = {row.id: [row.sender_id, row.case_id, row.type, *row.free_metadata.values()] for row in rows}
        connection.execute(
            update, [{"row": id_, "search_text": _fold(parts)} for id_, parts in texts.items()]
        )
        last = rows[-1].id


def _fold(parts: list[str]) -> str:
    return " ".join(unicodedata.normalize("NFKC", " ".join(parts)).casefold().split())
