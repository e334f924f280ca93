"""Curated tables have rows and corrections, and their models have figures and contradictions."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("models", sa.Column("figures", sa.JSON(), nullable=False, server_default="[]"))
    op.create_table(
        "curated_tables",
        *_columns(INTEGER, "id", "key_kind", "edition", "version"),
        *_columns(TEXT, "name", "corpus", "key_column", "basis", "creator"),
        *_columns(sa.JSON(), "headings", "recognized", "chosen"),
        *_columns(sa.Double(), "create_time"),
        sa.PrimaryKeyConstraint("id", name="pk_curated_tables"),
        sa.UniqueConstraint("name", name="uq_curated_tables_name"),
        sa.Index("ix_curated_tables_corpus", "corpus"),
    )
    op.create_table(
        "curated_rows",
        *_columns(INTEGER, "id", "table_id", "number", "match_count"),
        *_columns(TEXT, "key", "folded", "subject"),
        *_columns(sa.JSON(), "cells", "matches"),
        sa.PrimaryKeyConstraint("id", name="pk_curated_rows"),
        _belongs("curated_rows", "table_id", "curated_tables"),
        sa.Index("ix_curated_rows_table_id_number", "table_id", "number"),
        sa.Index("ix_curated_rows_table_id_folded", "table_id", "folded"),
        sa.Index("ix_curated_rows_table_id_subject", "table_id", "subject"),
    )
    op.create_table(
        "curated_corrections",
        *_columns(TEXT, "id", "given_id", "subject", "column", "creator"),
        *_columns(INTEGER, "table_id"),
        *_columns(sa.JSON(), "values"),
        *_columns(sa.Boolean(), "undone"),
        *_columns(sa.Double(), "create_time"),
        sa.Column("request_id", TEXT),
        sa.PrimaryKeyConstraint("id", name="pk_curated_corrections"),
        _belongs("curated_corrections", "table_id", "curated_tables"),
        sa.UniqueConstraint("table_id", "request_id", name="uq_curated_corrections_table_id_request_id"),
        sa.Index("ix_curated_corrections_table_id_subject", "table_id", "subject"),
        sa.Index("ix_curated_corrections_table_id_given_id", "table_id", "given_id"),
    )
    op.create_table(
        "curated_subjects",
        *_columns(INTEGER, "table_id", "version"),
        *_columns(TEXT, "subject"),
        sa.PrimaryKeyConstraint("table_id", "subject", name="pk_curated_subjects"),
        _belongs("curated_subjects", "table_id", "curated_tables"),
        sa.Index("ix_curated_subjects_table_id_version", "table_id", "version"),
    )
    op.create_table(
        "contradictions",
        *_columns(INTEGER, "model_id", "rank", "row_id", "index"),
        *_columns(TEXT, "column", "document_id", "revision_key"),
        *_columns(sa.JSON(), "values"),
        *_columns(sa.Double(), "confidence"),
        sa.PrimaryKeyConstraint("model_id", "rank", name="pk_contradictions"),
        _belongs("contradictions", "model_id", "models"),
        _belongs("contradictions", "row_id", "curated_rows"),
        sa.Index("ix_contradictions_row_id", "row_id"),
        sa.Index("ix_contradictions_document_id", "document_id"),
    )


def _columns(kind: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _belongs(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{parent}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE"
    )
