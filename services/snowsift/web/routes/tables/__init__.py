"""This package serves the screens of a curated table."""
