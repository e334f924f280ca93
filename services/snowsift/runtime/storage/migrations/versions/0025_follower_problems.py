"""A follower's cursor keeps why it cannot move on, for the operations that wait for it."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("change_cursors", sa.Column("problem", TEXT))
