"""Each occurrence of a sentence records the heading that it stands under."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("occurrences", sa.Column("section", TEXT, nullable=False, server_default=""))
