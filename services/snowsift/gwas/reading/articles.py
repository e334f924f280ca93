"""This module reads a file of articles, and finds each one's PubMed id."""

from collections.abc import Container, Iterator
from pathlib import Path

from snowsift.documents.readers.articles.files import ReadPages, parse_articles
from snowsift.errors import SnowsiftError
from snowsift.gwas.article import Article
from snowsift.gwas.reading import ids


def read_articles(
    path: Path, name: str, read_pages: ReadPages, curated: Container[str] = ()
) -> Iterator[tuple[str, Article | SnowsiftError]]:
    """Yields each article, or the reason why it cannot be read, with a label that says where it lies.

    `name` is the user's name for the file, and `curated` has the PubMed ids of the tables' rows.
    """
    for label, own_file, parsed in parse_articles(path, name, read_pages):
        if isinstance(parsed, SnowsiftError):
            yield label, parsed
            continue
        stated = ids.in_details(parsed.details)
        guessed = "" if stated else ids.in_file_name(own_file, curated)
        yield label, Article(stated or guessed, tuple(parsed.blocks), bool(guessed))
