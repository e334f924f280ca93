"""Trains a recipe's extractors on the articles that have curated rows."""

from collections.abc import Callable, Sequence

from snowsift.errors import FailedPrecondition
from snowsift.gwas import recipes
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import FEWEST_ARTICLES, Catalog
from snowsift.gwas.learning.model import ArticleModel
from snowsift.gwas.learning.studies import Studies
from snowsift.gwas.samples import committees
from snowsift.gwas.samples.ranking import RankedSamples
from snowsift.gwas.samples.voting import EveryAncestry, VotedSamples
from snowsift.gwas.text import TokenizedArticle
from snowsift.gwas.traits.names import other_terms
from snowsift.gwas.traits.ranking import RankedTraits
from snowsift.gwas.traits.voting import VotedTraits

_STEPS = 3


def curated_texts(articles: Sequence[Article], catalog: Catalog) -> list[TokenizedArticle]:
    """Tokenizes the articles that have rows, in order of id, so that the files' order changes nothing."""
    texts = (TokenizedArticle(article) for article in articles if catalog.studies_of(article.pmid))
    usable = sorted((text for text in texts if text.sentences), key=lambda text: text.pmid)
    if len(usable) < FEWEST_ARTICLES:
        raise FailedPrecondition(
            f"Learning needs {FEWEST_ARTICLES} articles with a row in the studies table, and has "
            f"{len(usable)}. Add articles, or check that their PubMed ids are those of the table.",
            reason="TOO_FEW_ARTICLES",
        )
    return usable


def train(
    articles: Sequence[Article],
    catalog: Catalog,
    recipe: str,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ArticleModel:
    plan, texts = recipes.get(recipe), curated_texts(articles, catalog)
    progress(1, _STEPS)
    traits = RankedTraits.train(texts, catalog) if plan.ranks else VotedTraits.train(texts, catalog, plan)
    progress(2, _STEPS)
    samples = _samples(texts, catalog, plan)
    studies = Studies.train(texts, catalog) if plan.ranks else None
    model = ArticleModel(recipe, traits, samples, studies, other_terms(catalog))
    progress(3, _STEPS)
    return model


def _samples(
    texts: Sequence[TokenizedArticle], catalog: Catalog, plan: recipes.GwasRecipe
) -> RankedSamples | VotedSamples | EveryAncestry | None:
    if plan.every_ancestry:
        return EveryAncestry("every ancestry")
    if not any(committees.has_complete_samples(text.pmid, catalog) for text in texts):
        return None
    if plan.ranks:
        return RankedSamples.train(texts, catalog)
    return VotedSamples.train(committees.Committees.of(texts, catalog), plan.estimator)
