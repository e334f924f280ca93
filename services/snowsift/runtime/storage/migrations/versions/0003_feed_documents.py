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
    later = sa.text(
        "SELECT corpus, cursor, change FROM feed_entries WHERE (corpus, cursor) > (:corpus, :cursor) "
        "ORDER BY corpus, cursor LIMIT 5000"
    )
    naming = sa.text("UPDATE feed_entries SET document_id = :id WHERE corpus = :corpus AND cursor = :cursor")
    last = {"corpus": "", "cursor": 0}
    while rows := connection.execute(later, last).all():
        named = [
            {"corpus": corpus, "cursor": cursor, "id": FindingChange.FromString(change).document_id}
            for corpus, cursor, change in rows
        ]
        connection.execute(naming, named)
        last = named[-1]
    op.create_index("ix_feed_entries_corpus_document_id", "feed_entries", ["corpus", "document_id"])
