"""A concept can have weak examples, which a table's yes/no column gave it."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "weak_examples",
        sa.Column("concept_id", INTEGER, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("sentence_id", TEXT, nullable=False),
        sa.Column("index", INTEGER, nullable=False),
        sa.Column("positive", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("concept_id", "document_id", name="pk_weak_examples"),
        sa.ForeignKeyConstraint(
            ["concept_id"], ["concepts.id"], name="fk_weak_examples_concept_id", ondelete="CASCADE"
        ),
    )
