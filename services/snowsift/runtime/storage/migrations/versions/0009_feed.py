"""The feed keeps the labels that it publishes under, and the gaps that restores leave."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("feeds", sa.Column("promotion_position", INTEGER, nullable=False, server_default="0"))
    op.execute(
        "UPDATE feeds SET promotion_position = "
        "(SELECT coalesce(max(position), 0) FROM standing_models WHERE standing_models.corpus = feeds.corpus)"
    )
    op.drop_column("standing_models", "position")
    op.add_column(
        "published_findings", sa.Column("unscored", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("ix_published_findings_concept_unscored", "published_findings", ["concept", "unscored"])
    op.create_table(
        "feed_gaps",
        sa.Column("last_cursor", INTEGER, nullable=False, autoincrement=False),
        sa.PrimaryKeyConstraint("last_cursor", name="pk_feed_gaps"),
    )
    op.create_table(
        "feed_labels",
        sa.Column("concept", TEXT, nullable=False),
        sa.Column("stamp", TEXT, nullable=False),
        sa.Column("version", TEXT, nullable=False),
        sa.Column("labels", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("concept", name="pk_feed_labels"),
    )
    op.create_table(
        "stale_documents",
        sa.Column("concept", TEXT, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("stamp", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("concept", "document_id", name="pk_stale_documents"),
    )
    # Nothing says which answers a document was published under, so each is checked once.
    op.execute(
        "INSERT INTO stale_documents (concept, document_id, stamp) "
        "SELECT concept, document_id, '' FROM published_findings"
    )
