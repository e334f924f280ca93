"""This module cross-validates by publication, and scores strictly against the curated rows."""

import hashlib
import re
from collections.abc import Sequence
from statistics import fmean, harmonic_mean
from typing import TypeAlias

from snowsift.errors import FailedPrecondition
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.learning import learner
from snowsift.gwas.results import Extraction
from snowsift.gwas.samples import committees, countries, sizes
from snowsift.gwas.traits import names

CLOSE = 0.1
_Sets: TypeAlias = Sequence[tuple[frozenset[object], frozenset[object]]]
"""Each pair holds what was extracted from an article, and what was curated."""


def fold_of(pmid: str, folds: int) -> int:
    return hashlib.sha256(pmid.encode()).digest()[0] % folds


def split(
    articles: Sequence[Article], catalog: Catalog, fold: int, folds: int
) -> tuple[list[Article], Catalog, list[Article]]:
    """Returns the articles and the rows to learn from, and the fold's own articles."""
    held = [article for article in articles if fold_of(article.pmid, folds) == fold]
    pmids = {article.pmid for article in held}
    return [article for article in articles if article.pmid not in pmids], catalog.without(pmids), held


def held_out(
    articles: Sequence[Article], catalog: Catalog, recipe: str, fold: int, folds: int
) -> list[Extraction]:
    others, rows, held = split(articles, catalog, fold, folds)
    try:
        return list(map(learner.train(others, rows, recipe).extract, held)) if held else []
    except FailedPrecondition as error:
        if error.reason != "TOO_FEW_ARTICLES":
            raise
        raise FailedPrecondition(
            f"A fold holds out {len(held)} of the {len(articles)} articles, which leaves too few to learn "
            "from. Add articles, or use more folds.",
            reason=error.reason,
        ) from None


def scores(extractions: Sequence[Extraction], catalog: Catalog) -> dict[str, float]:
    curated = [result for result in extractions if catalog.studies_of(result.pmid)]
    complete = [result for result in extractions if committees.has_complete_samples(result.pmid, catalog)]
    return {
        **_trait_scores(curated, catalog),
        **_sample_scores(complete, catalog),
        **_size_scores(complete, catalog),
        **_country_scores(complete, catalog),
        **_study_scores(curated, catalog),
    }


def _spelling(name: str) -> list[str]:
    """Returns a name's words.

    Only case, punctuation, plurals and a closing "levels" or "measurement" are forgiven.
    """
    words = re.sub(r"['\u2019]s\b|[\W_]", " ", name.lower()).split()
    return list(names.key_of(tuple(re.sub("(?<=...)s$", "", word) for word in words)))


def _trait_scores(extractions: Sequence[Extraction], catalog: Catalog) -> dict[str, float]:
    ranks = []
    for extraction in extractions:
        studies = catalog.studies_of(extraction.pmid)
        right = [_spelling(name) for study in studies for name in names.all_names(study, catalog)]
        ranks.append([_spelling(trait.name) in right for trait in extraction.traits])
    figures = {f"p_at_{k}": fmean(any(own[:k]) for own in ranks) for k in (1, 2, 5) if ranks}
    return {"trait_articles": len(ranks), **figures}


def _sample_scores(extractions: Sequence[Extraction], catalog: Catalog) -> dict[str, float]:
    pairs = []
    for extraction in extractions:
        given = frozenset((own.stage, own.ancestry) for own in extraction.samples)
        pairs.append((given, committees.curated(extraction.pmid, catalog)))
    diverse = [pair for pair in pairs if any(ancestry != "European" for _, ancestry in pair[1])]
    figures = {"sample_articles": len(pairs), **_micro("micro", pairs), **_macro(pairs)}
    return figures | ({"macro_f1_not_only_european": _macro(diverse)["macro_f1"]} if diverse else {})


def _size_scores(extractions: Sequence[Extraction], catalog: Catalog) -> dict[str, float]:
    """Scores the curated samples that have a size.

    Where there are several studies, any one's size is right.
    """
    gaps = []
    for extraction in extractions:
        given = {
            (own.stage, own.ancestry): own.individuals.value for own in extraction.samples if own.individuals
        }
        for sample, right in sizes.curated(extraction.pmid, catalog).items():
            gaps.append(min(abs(given[sample] / size - 1) for size in right) if sample in given else None)
    known = [gap for gap in gaps if gap is not None]
    if not known:
        return {}
    return {
        "individuals_samples": len(gaps),
        "individuals_given": len(known) / len(gaps),
        "individuals_exact": fmean(gap == 0 for gap in known),
        "individuals_within_10_percent": fmean(gap <= CLOSE for gap in known),
    }


def _country_scores(extractions: Sequence[Extraction], catalog: Catalog) -> dict[str, float]:
    """Scores the curated samples that have a country."""
    pairs = []
    for extraction in extractions:
        given = {(own.stage, own.ancestry): own.countries for own in extraction.samples}
        for sample, right in countries.curated(extraction.pmid, catalog).items():
            pairs.append((frozenset(country.value for country in given.get(sample, ())), frozenset(right)))
    return _micro("country", pairs) if any(given for given, _ in pairs) else {}


def _study_scores(extractions: Sequence[Extraction], catalog: Catalog) -> dict[str, float]:
    judged = [(result.pmid, result.several_studies) for result in extractions if result.several_studies]
    flagged = frozenset(pmid for pmid, several in judged if several.value)
    right = frozenset(result.pmid for result in extractions if len(catalog.studies_of(result.pmid)) > 1)
    return _micro("several_studies", [(flagged, right)]) if judged and right else {}


def _micro(name: str, pairs: _Sets) -> dict[str, float]:
    hits = sum(len(given & right) for given, right in pairs)
    counts = [sum(map(len, side)) for side in zip(*pairs, strict=True)]
    return _named(name, *(hits / max(1, count) for count in counts)) if pairs else {}


def _macro(pairs: _Sets) -> dict[str, float]:
    """Returns F1 of the mean precision and the mean recall over articles, as in the paper."""
    shares = [[len(given & right) / max(1, len(side)) for side in (given, right)] for given, right in pairs]
    return _named("macro", *map(fmean, zip(*shares, strict=True))) if pairs else {}


def _named(name: str, precision: float, recall: float) -> dict[str, float]:
    f1 = harmonic_mean([precision, recall])
    return {f"{name}_precision": precision, f"{name}_recall": recall, f"{name}_f1": f1}
