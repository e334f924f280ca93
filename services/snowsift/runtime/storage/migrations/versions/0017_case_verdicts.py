"""Reviewers give verdicts on whole cases."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "case_verdicts",
        *_columns(TEXT, "id", "concept", "case_id", "document_id", "contents", "reviewer"),
        *_columns(INTEGER, "verdict", "definition_version"),
        *_columns(sa.Boolean(), "is_last", "drawn", "opened"),
        *_columns(sa.JSON(), "passages"),
        *_columns(sa.Double(), "create_time"),
        sa.Column("request_id", TEXT),
        sa.Column("undo_id", TEXT),
        sa.PrimaryKeyConstraint("id", name="pk_case_verdicts"),
        sa.UniqueConstraint("concept", "request_id", name="uq_case_verdicts_concept_request_id"),
        sa.Index("ix_case_verdicts_concept_contents", "concept", "contents"),
        sa.Index("ix_case_verdicts_concept_case_id_document_id", "concept", "case_id", "document_id"),
    )
    op.create_table(
        "case_verdict_documents",
        *_columns(TEXT, "verdict_id", "document_id"),
        sa.PrimaryKeyConstraint("verdict_id", "document_id", name="pk_case_verdict_documents"),
        _belongs("case_verdict_documents", "verdict_id", "case_verdicts"),
        sa.Index("ix_case_verdict_documents_document_id", "document_id"),
    )
    op.create_table(
        "case_samples",
        *_columns(INTEGER, "id"),
        *_columns(TEXT, "concept", "model"),
        sa.PrimaryKeyConstraint("id", name="pk_case_samples"),
        sa.UniqueConstraint("concept", name="uq_case_samples_concept"),
    )
    op.create_table(
        "case_frames",
        *_columns(INTEGER, "sample_id", "row_id", "stratum"),
        *_columns(TEXT, "contents"),
        *_columns(sa.Double(), "probability", "random_number", "entry_time"),
        sa.PrimaryKeyConstraint("sample_id", "row_id", name="pk_case_frames"),
        _belongs("case_frames", "sample_id", "case_samples"),
        _belongs("case_frames", "row_id", "case_rows"),
        sa.Index("ix_case_frames_row_id", "row_id"),
    )
    op.create_table(
        "case_claims",
        *_columns(TEXT, "concept", "reviewer"),
        *_columns(INTEGER, "row_id"),
        *_columns(sa.Boolean(), "drawn"),
        *_columns(sa.Double(), "time"),
        sa.PrimaryKeyConstraint("concept", "row_id", name="pk_case_claims"),
        _belongs("case_claims", "row_id", "case_rows"),
        sa.Index("ix_case_claims_row_id", "row_id"),
    )


def _columns(kind: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _belongs(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{parent}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE"
    )
