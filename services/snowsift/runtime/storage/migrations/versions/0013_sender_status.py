"""Documents keep what their sender's messages said, and their links. Receipts keep their file's hash."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("documents", sa.Column("versions", sa.JSON(), nullable=True))
    op.add_column("documents", sa.Column("withdrawal", TEXT, nullable=False, server_default=""))
    op.add_column("receipts", sa.Column("sha256", TEXT, nullable=False, server_default=""))
    op.create_table(
        "document_links",
        sa.Column("document_id", INTEGER, nullable=False),
        sa.Column("parent", TEXT, nullable=False),
        sa.Column("corpus_id", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("document_id", "parent", name="pk_document_links"),
        sa.ForeignKeyConstraint(
            ["document_id"], ["documents.id"], name="fk_document_links_document_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_document_links_corpus_id_parent", "document_links", ["corpus_id", "parent"])
