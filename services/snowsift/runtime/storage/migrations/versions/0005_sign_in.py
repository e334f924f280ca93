"""Links that sign in once, and the OIDC account behind each name."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("tokens", sa.Column("is_link", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "oidc_accounts",
        *(sa.Column(name, TEXT, nullable=False) for name in ("user", "issuer", "subject")),
        sa.PrimaryKeyConstraint("user", name="pk_oidc_accounts"),
    )
