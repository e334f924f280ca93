"""Each case's result under a model is stored, and the feed tells of cases."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(kind: sa.types.TypeEngine, *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name in names]


def _reference(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{target}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE"
    )


def upgrade() -> None:
    # Each published document gets its probability and its call when the feed is next read.
    op.execute("DELETE FROM stale_documents")
    op.execute(
        "INSERT INTO stale_documents (concept, document_id, stamp) "
        "SELECT concept, document_id, '' FROM published_findings"
    )
    op.add_column("feeds", sa.Column("case_position", INTEGER, nullable=False, server_default="0"))
    op.add_column("feed_entries", sa.Column("case_id", TEXT))
    op.add_column("feed_entries", sa.Column("other_case_id", TEXT))
    op.create_table(
        "case_tables",
        *_required(TEXT, "corpus"),
        *_required(INTEGER, "position"),
        sa.Column("filled_to", TEXT),
        *_required(sa.JSON(), "refused"),
        sa.PrimaryKeyConstraint("corpus", name="pk_case_tables"),
    )
    op.create_table(
        "case_rows",
        *_required(INTEGER, "id", "document_count", "position"),
        *_required(TEXT, "corpus", "case_id", "document_id", "date", "unread", "contents", "search_text"),
        *_required(sa.JSON(), "fields"),
        sa.PrimaryKeyConstraint("id", name="pk_case_rows"),
        sa.UniqueConstraint(
            "corpus", "case_id", "document_id", name="uq_case_rows_corpus_case_id_document_id"
        ),
    )
    op.create_index("ix_case_rows_corpus", "case_rows", ["corpus"])
    op.create_index("ix_case_rows_contents", "case_rows", ["contents"])
    op.create_table(
        "case_documents",
        *_required(TEXT, "corpus", "document_id", "revision_key", "unread"),
        *_required(INTEGER, "row_id", "position"),
        sa.PrimaryKeyConstraint("corpus", "document_id", name="pk_case_documents"),
        _reference("case_documents", "row_id", "case_rows"),
    )
    op.create_index("ix_case_documents_corpus_position", "case_documents", ["corpus", "position"])
    op.create_index("ix_case_documents_row_id", "case_documents", ["row_id"])
    op.create_table(
        "case_columns",
        *_required(INTEGER, "id"),
        *_required(TEXT, "corpus", "concept", "model", "problem", "labels_version"),
        *_required(sa.LargeBinary(), "labels"),
        sa.PrimaryKeyConstraint("id", name="pk_case_columns"),
        sa.UniqueConstraint("concept", name="uq_case_columns_concept"),
    )
    op.create_index("ix_case_columns_corpus", "case_columns", ["corpus"])
    op.create_table(
        "case_results",
        *_required(INTEGER, "column_id", "row_id", "status", "shown", "finding_count"),
        sa.Column("verdict", sa.Boolean()),
        *_required(sa.Double(), "probability"),
        *_required(sa.Boolean(), "call"),
        *_required(TEXT, "stamp"),
        *_required(sa.LargeBinary(), "passages"),
        sa.PrimaryKeyConstraint("column_id", "row_id", name="pk_case_results"),
        _reference("case_results", "column_id", "case_columns"),
        _reference("case_results", "row_id", "case_rows"),
    )
    op.create_index(
        "ix_case_results_column_id_shown_row_id", "case_results", ["column_id", "shown", "row_id"]
    )
    has_verdict = sa.text("verdict IS NOT NULL")
    op.create_index(
        "ix_case_results_column_id_verdict",
        "case_results",
        ["column_id", "verdict"],
        sqlite_where=has_verdict,
        postgresql_where=has_verdict,
    )
    op.create_index("ix_case_results_row_id", "case_results", ["row_id"])
