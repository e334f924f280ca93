"""Documents remember their last edit and their files. Refused and unfinished imports get a table."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("documents", sa.Column("edit_id", TEXT, nullable=False, server_default=""))
    op.add_column("documents", sa.Column("earlier_files", sa.JSON(), nullable=True))
    op.add_column("revisions", sa.Column("encoding", TEXT, nullable=False, server_default=""))
    op.create_table(
        "import_problems",
        sa.Column("corpus_id", INTEGER, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("problem", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("corpus_id", "key", name="pk_import_problems"),
        sa.ForeignKeyConstraint(
            ["corpus_id"], ["corpora.id"], name="fk_import_problems_corpus_id", ondelete="CASCADE"
        ),
    )
