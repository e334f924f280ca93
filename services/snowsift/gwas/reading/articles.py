"""This module unpacks a file of articles, reads them, and finds each one's PubMed id."""

import re
import tarfile
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from snowsift.documents import formats
from snowsift.documents.containers import tar
from snowsift.documents.readers.articles import files
from snowsift.documents.readers.articles.files import ReadPages
from snowsift.errors import SnowsiftError, UnreadableFile
from snowsift.gwas.article import Article
from snowsift.gwas.reading import ids


@dataclass(frozen=True)
class ArticleFile:
    """An ArticleFile is a loose file or an archive's member, which is not yet parsed."""

    label: str
    """The label says where the file lies."""
    name: str = ""
    size: int = 0
    data: bytes = b""
    fault: tuple[str, str] | None = None
    """A file that could not be unpacked has the error's message and reason."""


def read_articles(
    path: Path, name: str, read_pages: ReadPages, curated: Container[str] = ()
) -> Iterator[tuple[str, Article | SnowsiftError]]:
    """Yields each article, or the reason why it cannot be read, with a label that says where it lies.

    `name` is the user's name for the file, and `curated` has the PubMed ids of the tables' rows.
    """
    return (each for file in unpack(path, name) for each in read_file(file, read_pages, curated))


def unpack(path: Path, name: str) -> Iterator[ArticleFile]:
    """Yields the members of a tar archive, or else the file itself."""
    try:
        with tar.decompressed(path) as stream:
            data = stream.read(tarfile.BLOCKSIZE)
            is_archive = formats.by_content(data) is formats.TAR
            data += b"" if is_archive else stream.read(files.MAX_ARTICLE_FILE_BYTES)
        if not is_archive:
            yield ArticleFile(name, re.sub(r"(?i)\.(gz|bz2|xz)$", "", name), len(data), data)
            return
        is_empty = True
        for member, size, data in tar.members(path, name, files.MAX_ARTICLE_FILE_BYTES):
            is_empty = False
            yield ArticleFile(f"{name}/{member}", member, size, data)
        if is_empty:
            raise UnreadableFile("The archive holds no article.", reason="FILE_EMPTY")
    except UnreadableFile as error:
        yield ArticleFile(name, fault=(error.message, error.reason))


def read_file(
    file: ArticleFile, read_pages: ReadPages, curated: Container[str]
) -> Iterator[tuple[str, Article | SnowsiftError]]:
    if file.fault:
        yield file.label, UnreadableFile(file.fault[0], reason=file.fault[1])
        return
    for label, own_file, parsed in files.parse(file.label, file.name, file.size, file.data, read_pages):
        if isinstance(parsed, SnowsiftError):
            yield label, parsed
            continue
        stated = ids.in_details(parsed.details)
        guessed = "" if stated else ids.in_file_name(own_file, curated)
        yield label, Article(stated or guessed, tuple(parsed.blocks), bool(guessed))
