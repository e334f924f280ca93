"""Each revision records where its sections begin, and each answer whether its place had a heading."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("revisions", sa.Column("outline", sa.LargeBinary(), nullable=True))
    op.add_column("answers", sa.Column("headed", sa.Boolean(), nullable=False, server_default=sa.false()))
