"""A table's models fill cells."""

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    pass
