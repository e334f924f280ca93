"""A corpus has encoders of its own, and a search index that no other installation shares.

Corpora from before keep the transformer, and the names of their indexes.
"""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column(
        "corpora", sa.Column("encoders", sa.JSON(), nullable=False, server_default='["transformer"]')
    )
    op.add_column("corpora", sa.Column("index_salt", TEXT, nullable=False, server_default=""))
