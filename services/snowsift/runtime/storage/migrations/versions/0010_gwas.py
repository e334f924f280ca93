"""Adds what the deletion of gwas models needs: their highest numbers, and the files to be removed."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "gwas_version_counters",
        sa.Column("model", TEXT, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("last_version", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("model", name="pk_gwas_version_counters"),
    )
    op.create_table(
        "gwas_pending_files",
        sa.Column("file", TEXT, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("file", name="pk_gwas_pending_files"),
    )
    op.execute(
        "INSERT INTO gwas_version_counters (model, corpus, last_version) "
        "SELECT model, corpus, max(version) FROM gwas_models GROUP BY model, corpus"
    )
