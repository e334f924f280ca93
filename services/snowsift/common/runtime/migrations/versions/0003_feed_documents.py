"""Each entry of the feed names its document, so that a deletion finds it."""

import sqlalchemy as sa
from alembic import op

from snowsift.v1.inference_pb2 import FindingChange

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("feed_entries", sa.Column("document_id", TEXT, nullable=False, server_default=""))
    connection = op.get_bind()
    unnamed = sa.text("SELECT corpus, cursor, change FROM feed_entries WHERE document_id = '' LIMIT 5000")
    naming = sa.text("UPDATE feed_entries SET document_id = :id WHERE corpus = :corpus AND cursor = :cursor")
    op.create_index("ix_feed_entries_corpus_document_id", "feed_entries", ["corpus", "document_id"])
    while rows := connection.execute(unnamed).all():
        connection.execute(
            naming,
            [
                {"corpus": corpus, "cursor": cursor, "id": FindingChange.FromString(change).document_id}
                for corpus, cursor, change in rows
            ],
        )
