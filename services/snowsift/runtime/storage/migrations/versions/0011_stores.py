"""Deletions are purged from SQLite's files, and so are those that an earlier release made."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    purges = op.create_table(
        "purges",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("rewritten", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_purges"),
    )
    op.create_index("ix_jobs_state", "jobs", ["state"])
    connection = op.get_bind()
    if connection.dialect.name == "sqlite" and connection.scalar(sa.text("SELECT 1 FROM jobs LIMIT 1")):
        op.bulk_insert(purges, [{"rewritten": False}])
