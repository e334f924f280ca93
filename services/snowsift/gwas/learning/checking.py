"""Lists the curated values that an article's text does not support, for the curator to recheck."""

from collections.abc import Iterator

from snowsift.gwas.article import Article
from snowsift.gwas.catalog import ANCESTRIES, NOT_REPORTED, Catalog, CuratedSample, Study
from snowsift.gwas.reading.catalog_reader import ANCESTRY, COUNTRIES, INDIVIDUALS, STAGE, TRAIT
from snowsift.gwas.samples import populations, sizes
from snowsift.gwas.samples.cues import REPLICATION, Cues
from snowsift.gwas.text import TokenizedArticle, TokenizedSentence
from snowsift.gwas.traits import abbreviations, names
from snowsift.v1.gwas_pb2 import CheckCuratedRowsResponse

Doubt = CheckCuratedRowsResponse.Doubt

_CATCH_ALLS = ("Other", "Other admixed ancestry")
_NO_TRAIT = "No sentence holds the words of this trait, of its term or of a synonym."
_NO_CATEGORY = "This is none of the Catalog's broad categories, so no mention matches it in training."


def doubts(article: Article, catalog: Catalog) -> list[Doubt]:
    text = TokenizedArticle(article)
    sentences, cues = [*text.sentences, *abbreviations.spelt_out(text.sentences)], Cues(text)
    doubted = [
        _doubt(study, TRAIT, study.trait, _NO_TRAIT)
        for study in catalog.studies_of(article.pmid)
        if not _is_named(study, catalog, sentences)
    ]
    numbers = {*sizes.totals(cues), *(item.value for own in cues.counts_in.values() for item in own)}
    for row in catalog.samples_of(article.pmid):
        doubted += [_doubt(row, *item) for item in _of_sample(row, cues, numbers)]
    return doubted


def _doubt(row: Study | CuratedSample, column: str, value: str, cause: str) -> Doubt:
    return Doubt(where=row.where, accession=row.accession, column=column, value=value, cause=cause)


def _is_named(study: Study, catalog: Catalog, sentences: list[TokenizedSentence]) -> bool:
    options = {frozenset(names.key(name)) - names.FILLERS for name in names.all_names(study, catalog)}
    return any(
        own and own <= words for words in (set(sentence.words) for sentence in sentences) for own in options
    )


def _of_sample(row: CuratedSample, cues: Cues, numbers: set[int]) -> Iterator[tuple[str, str, str]]:
    """Yields the column, the value and the cause of each doubt about a sample's row."""
    stages = {stage for own in cues.stages_in.values() for _, stage in own}
    if row.stage == "replication" and REPLICATION not in stages:
        yield STAGE, row.stage, "The text has no word for a replication."
    named = {group.population.ancestry for group in cues.groups}
    for ancestry in row.ancestries:
        broad = ancestry.removesuffix(" unspecified")
        if ancestry not in (*ANCESTRIES, NOT_REPORTED):
            yield ANCESTRY, ancestry, _NO_CATEGORY
        elif ancestry not in (*_CATCH_ALLS, NOT_REPORTED) and not any(broad in item for item in named):
            yield ANCESTRY, ancestry, "The text names no people or country of this ancestry."
    if row.individuals and not any(row.individuals - item in numbers for item in (0, *numbers)):
        yield INDIVIDUALS, str(row.individuals), "No count in the text, or sum of them, is this one."
    known = {item.country for item in populations.dictionary().values()}
    for country in row.countries:
        if country in known - {group.population.country for group in cues.groups}:
            yield COUNTRIES, country, "The text names neither this country nor its people."
