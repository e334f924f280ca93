"""Text can be excluded as boilerplate for all concepts."""

import sqlalchemy as sa
from alembic import op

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
