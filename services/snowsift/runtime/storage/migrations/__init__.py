"""This package holds the Alembic migrations. A released one never changes."""
