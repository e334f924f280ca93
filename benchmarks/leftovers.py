"""Finds what a store should no longer hold: files that no row names, and the words of deleted documents."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from snowsift.corpus.orm import Revision
from snowsift.dependencies import Dependencies
from snowsift.inventory.files import lasting_files
from snowsift.inventory.orphans import shard_revision
from snowsift.runtime.storage.database import Table

_MODELS = "/models/"
"""A model's file is known to reveal words of its corpus, so it is not searched."""


def stray_blobs(parts: Dependencies) -> list[str]:
    """Returns the blobs that no row names, partial ones too. No job may be running."""
    with parts.database.snapshot() as connection:
        named = {each.key for each in lasting_files(connection)}
        revisions = set(connection.scalars(sa.select(Revision.key)))
    return [
        key for key, _ in parts.blobs.files("") if key not in named and shard_revision(key) not in revisions
    ]


def faulty_blobs(parts: Dependencies) -> list[str]:
    """Returns the originals and models that a row names, and that are missing or damaged."""
    with parts.database.snapshot() as connection:
        return [each.key for each in lasting_files(connection) if each.fault(parts.blobs)]


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def words_in_files(folder: Path, words: Sequence[str]) -> set[str]:
    def contents() -> Iterator[bytes]:
        for path in files_in(folder):
            if _MODELS not in path.as_posix():
                with suppress(FileNotFoundError):
                    yield path.read_bytes()

    return _found(words, contents())


def words_in_stores(parts: Dependencies, words: Sequence[str]) -> set[str]:
    """Returns those of the words that a row or a blob still holds."""
    with parts.database.snapshot() as connection:
        tables = Table.metadata.sorted_tables
        rows = [repr(tuple(row)).encode() for table in tables for row in connection.execute(table.select())]
    blobs = (parts.blobs.get(key) for key, _ in parts.blobs.files("") if _MODELS not in key)
    return _found(words, rows) | _found(words, blobs)


def _found(words: Sequence[str], contents: Iterable[bytes]) -> set[str]:
    """Looks for each word's end, since an index may leave out a start that it shares with another word."""
    ends = {word[3:].encode(): word for word in words}
    pattern = re.compile(b"|".join(ends))
    return {ends[end] for content in contents for end in pattern.findall(content)} if ends else set()
