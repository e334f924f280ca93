"""Corpora and concepts get a name that can change. The name that each has now becomes its key."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
KEYS = """
    SELECT name FROM corpora UNION SELECT name FROM concepts
    UNION SELECT corpus FROM gwas_models UNION SELECT corpus FROM gwas_entries ORDER BY 1"""


def upgrade() -> None:
    table = op.create_table(
        "resource_names",
        sa.Column("key", TEXT, nullable=False),
        sa.Column("parent", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=True),
        sa.Column("folded", TEXT, nullable=True),
        sa.Column("is_key", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_resource_names"),
        sa.UniqueConstraint("parent", "folded", name="uq_resource_names_parent_folded"),
    )
    op.create_index("ix_resource_names_is_key", "resource_names", ["is_key"])
    rows, taken = [], set()
    for key in op.get_bind().scalars(sa.text(KEYS)):
        parent, _, name = key.rpartition("/")
        # Names that differ only by case were allowed, and those that exist are kept.
        folded = None if (parent, name.lower()) in taken else name.lower()
        taken.add((parent, folded))
        rows.append({"key": key, "parent": parent, "name": name, "folded": folded, "is_key": True})
    op.bulk_insert(table, rows)
