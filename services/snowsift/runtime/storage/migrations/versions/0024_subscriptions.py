"""A corpus can have subscriptions, and its feed and its receipts can be trimmed."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    texts = "id name corpus url authorization secret old_secret holder last_error creator"
    times = "old_secret_end lease_end check_time retry_time create_time"
    op.create_table(
        "subscriptions",
        *(sa.Column(name, TEXT, nullable=False) for name in texts.split()),
        *(sa.Column(name, sa.Double(), nullable=False) for name in times.split()),
        *(sa.Column(name, sa.Double()) for name in ("delivery_time", "last_error_time")),
        *(
            sa.Column(name, INTEGER, nullable=False)
            for name in ("payload", "version", "cursor", "failure_count")
        ),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("include_passages", "paused")),
        sa.PrimaryKeyConstraint("id", name="pk_subscriptions"),
        sa.UniqueConstraint("name", name="uq_subscriptions_name"),
    )
    op.create_table(
        "sent_items",
        *(sa.Column(name, TEXT, nullable=False) for name in ("subscription_id", "subject", "item", "digest")),
        sa.PrimaryKeyConstraint("subscription_id", "subject", "item", name="pk_sent_items"),
        sa.ForeignKeyConstraint(
            ["subscription_id"],
            ["subscriptions.id"],
            name="fk_sent_items_subscription_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_sent_items_subscription_id_item", "sent_items", ["subscription_id", "item"])
    op.add_column("feeds", sa.Column("trimmed_to", INTEGER, nullable=False, server_default="0"))
    op.create_index("ix_receipts_job_id", "receipts", ["job_id"])
