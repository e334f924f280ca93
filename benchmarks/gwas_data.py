"""The articles and tables that the GWAS benchmarks share, and their folds."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.learning import evaluation
from snowsift.gwas.reading.articles import read_articles
from snowsift.gwas.reading.catalog_reader import read_catalog
from snowsift.gwas.results import Extraction

FOLDS = 5
ARTICLES = "articles.tar.xz"
TABLES = {
    "studies": "studies.tsv.gz",
    "ancestry": "ancestry.tsv.gz",
    "trait_mappings": "trait_mappings.tsv.gz",
    "synonyms": "trait_synonyms.tsv.gz",
}


def read(path: Path) -> list[Article]:
    found = [each for _, each in read_articles(path, path.name, lambda *_: [])]
    for each in found:
        if not isinstance(each, Article):
            raise each
    return found


@cache
def loaded(data: Path) -> tuple[list[Article], Catalog]:
    tables = {role: [(data / "gwas" / name, name)] for role, name in TABLES.items()}
    return read(data / "gwas" / ARTICLES), read_catalog(tables)


def folds(data: Path) -> Iterator[tuple[list[Article], Catalog, list[Article]]]:
    return (evaluation.split(*loaded(data), fold, FOLDS) for fold in range(FOLDS))


def is_for_development(extraction: Extraction) -> bool:
    """Settings are chosen by the scores and the errors on this half alone."""
    return hashlib.sha256(extraction.pmid.encode()).digest()[1] % 2 == 0


def figures(data: Path, extractions: Sequence[Extraction], names: Sequence[str]) -> list[object]:
    scores = evaluation.scores(extractions, loaded(data)[1])
    return [scores.get(name, "") for name in names]
