"""This package holds the Alembic migrations. A released one never changes."""

from pathlib import Path

FOLDER = Path(__file__).parent


def revisions() -> list[str]:
    """Returns every revision, oldest first. It reads file names, since importing Alembic is slow."""
    return sorted(path.name.partition("_")[0] for path in (FOLDER / "versions").glob("[0-9]*.py"))
