"""Tokens, grants, the access log, a job's trace, and the models that learned from deleted documents."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "tokens",
        *_texts("id", "digest", "user", "origin", "creator"),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.Column("expire_time", sa.Double(), nullable=True),
        sa.Column("revoke_time", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
    )
    op.create_table(
        "grants",
        *_texts("member", "corpus", "creator"),
        sa.Column("role", INTEGER, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("member", "corpus", "role", name="pk_grants"),
    )
    op.create_table(
        "access_log",
        *_texts("id", "user", "credential", "action", "method", "corpus", "resource", "documents"),
        *_texts("detail", "outcome", "request_id"),
        sa.Column("time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_access_log"),
    )
    op.create_index("ix_access_log_corpus_id", "access_log", ["corpus", "id"])
    op.create_table(
        "affected_models",
        *_texts("document"),
        sa.Column("model_id", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_affected_models_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("document", "model_id", name="pk_affected_models"),
    )
    op.add_column("jobs", sa.Column("lineage", sa.JSON(), nullable=True))


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, TEXT, nullable=False) for name in names]
