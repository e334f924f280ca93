"""Tells from the words around a name whether it is what was studied, or only in whom, or beside what."""

from collections.abc import Iterator, Sequence

import numpy as np

from snowsift.curation.weak import sparse_linear
from snowsift.curation.weak.sparse_linear import CandidateFeatures, SparseClassifier, with_pairs
from snowsift.gwas.text import Mention, mask_numbers
from snowsift.gwas.traits.candidates import Candidates
from snowsift.learning.arrays import Array

_MOST_MENTIONS = 40


def train(articles: Sequence[Candidates], truth: Sequence[bool]) -> tuple[SparseClassifier, Array]:
    """Returns a classifier, and each name's log odds from classifiers that did not learn from its article."""
    documents = np.repeat(np.arange(len(articles)), [len(article.names) for article in articles])
    descriptions = (description for article in articles for description in describe(article))
    return sparse_linear.cross_fitted(
        descriptions, np.array(truth)[:, None], np.ones(len(truth)), documents, 1
    )


def describe(candidates: Candidates) -> Iterator[CandidateFeatures]:
    for name in candidates.names:
        mentions = candidates.mentions.get(name, [])
        early = [mention for mention in mentions if mention.sentence in candidates.logits]
        in_title = [mention for mention in early if mention.sentence is candidates.title]
        in_abstract = [mention for mention in early if mention.sentence is not candidates.title]
        later = mentions[len(early) :]
        yield CandidateFeatures(
            {
                "title": _around(in_title, 4),
                "abstract": _around(in_abstract, 4),
                "body": _around(later[:: 1 + len(later) // _MOST_MENTIONS], 3),
                "name": name,
                "ending": name[-1:],
            }
        )


def _around(mentions: Sequence[Mention], count: int) -> list[str]:
    terms = set[str]()
    for mention in mentions:
        terms.update(f"< {term}" for term in with_pairs([*mask_numbers(mention.before(count)), "_"]))
        terms.update(f"> {term}" for term in with_pairs(["_", *mask_numbers(mention.after(count))]))
    return sorted(terms)
