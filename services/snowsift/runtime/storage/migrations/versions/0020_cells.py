"""A table's models fill cells."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "filled_tables",
        *_columns(INTEGER, "id", "curated_version"),
        *_columns(TEXT, "corpus", "name", "basis"),
        *_columns(sa.Boolean(), "by_case"),
        sa.PrimaryKeyConstraint("id", name="pk_filled_tables"),
        sa.UniqueConstraint("name", name="uq_filled_tables_name"),
    )
    op.create_table(
        "filled_rows",
        *_columns(INTEGER, "id", "table_id", "cause", "case_row_id"),
        *_columns(TEXT, "case_id", "document_id", "stamp", "model", "contents"),
        *_columns(sa.Boolean(), "is_published"),
        *_columns(sa.JSON(), "revisions"),
        *_columns(sa.LargeBinary(), "own", "shown"),
        sa.PrimaryKeyConstraint("id", name="pk_filled_rows"),
        sa.UniqueConstraint(
            "table_id", "case_id", "document_id", name="uq_filled_rows_table_id_case_id_document_id"
        ),
        sa.ForeignKeyConstraint(
            ["table_id"], ["filled_tables.id"], name="fk_filled_rows_table_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "filled_cells",
        *_columns(INTEGER, "row_id", "table_id", "state", "certainty"),
        *_columns(TEXT, "heading", "search_text"),
        sa.PrimaryKeyConstraint("row_id", "heading", name="pk_filled_cells"),
        sa.ForeignKeyConstraint(
            ["row_id"], ["filled_rows.id"], name="fk_filled_cells_row_id", ondelete="CASCADE"
        ),
    )
    for table, *columns in (
        ("filled_tables", "corpus"),
        ("filled_rows", "table_id", "cause"),
        ("filled_rows", "case_row_id"),
        ("filled_cells", "table_id", "certainty", "row_id", "heading", "state"),
        ("filled_cells", "table_id", "heading", "state"),
    ):
        op.create_index("_".join(["ix", table, *columns]), table, columns)


def _columns(kind: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]
