"""Finds wordings that a review has not met, and counts those that it has met lately."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from snowsift.learning.arrays import Floats, Indices, unit_rows
from snowsift.learning.learners import keywords, linear
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows, ReviewState
from snowsift.snowball import seeding
from snowsift.text import words

NEAR_SENTENCES = 150
SAME_WORDING = 0.5
"""From this cosine between their sets of words on, two sentences have the same wording."""
STILL_FINDING = 2
"""A review with this many new wordings among its recent answers keeps finding them."""

_READ_SENTENCES = 4 * NEAR_SENTENCES
_MOST_YESES = 50
# A phrase is left out if this many noes hold it, or if it has less than this share of the best similarity.
_REJECTIONS, _LEAST_SHARE = 2, 0.4


class Sources(NamedTuple):
    """Sources are how the services, or a benchmark, read a corpus."""

    texts: Callable[[Sequence[str]], Mapping[str, str]]
    hits: Callable[[str], Sequence[str]]
    """This gives the ids of the sentences that a phrase would bring up as a seed."""
    vectors: Callable[[Sequence[str]], Floats]
    """This gives a transformer's unit vectors."""


def suggest(
    pool: Pool, state: ReviewState, seeds: Sequence[str], sources: Sources
) -> Iterator[tuple[str, str]]:
    """Yields phrases, best first, each with the id of a hit that has no answer.

    They come from the open sentences that the learner likes best. A phrase is the better for being near the
    seeds and the yeses in meaning, and for hits that the learner likes, which keeps the vague ones out.
    """
    answers = LabelledRows(pool, state)
    if not len(answers.askable) or not answers.has_lead:
        return
    ranking, _ = keywords.rank(pool, linear.select(pool, answers))

    def texts_of(rows: Indices) -> list[str]:
        ids = [pick.sentence_id for pick in pool.picks(rows)]
        return list(filter(None, map(sources.texts(ids).get, ids)))

    known = list(map(seeding.stems_of, seeds))
    best = texts_of(ranking.best(_READ_SENTENCES, answers.askable))
    unseeded = (text for text in best if not any(map(seeding.stems_of(text).__contains__, known)))
    yes, no = (
        "|".join(map(seeding.stems_of, texts_of(rows))) for rows in (answers.positives, answers.negatives)
    )
    offers = seeding.candidates(
        list(islice(unseeded, NEAR_SENTENCES)),
        seeds,
        lambda stems: stems not in yes and no.count(stems) < _REJECTIONS,
    )
    hits = {offer.phrase: pool.rows(sources.hits(offer.phrase)) for offer in offers}
    open_ = {
        phrase: [row for row in rows if row >= 0 and row in answers.askable] for phrase, rows in hits.items()
    }
    if not (offers := [offer for offer in offers if open_[offer.phrase]]):
        return
    phrases = [offer.phrase for offer in offers]
    leads = np.union1d(answers.positives, pool.rows_at(answers.weak_places[0]))
    vectors = sources.vectors([*phrases, *seeds, *texts_of(leads[:: 1 + len(leads) // _MOST_YESES])])
    similarities = vectors[: len(phrases)] @ unit_rows(vectors[len(phrases) :].sum(axis=0)[None])[0]
    margins = [ranking.margins(hits[phrase][hits[phrase] >= 0]).mean() for phrase in phrases]
    near = dict(zip(phrases, similarities >= _LEAST_SHARE * max(similarities.max(), 0), strict=True))
    for phrase in filter(near.get, seeding.ranked(offers, (similarities + margins).tolist())):
        rows = np.array(open_[phrase])
        yield phrase, pool.picks(rows[[ranking.margins(rows).argmax()]])[0].sentence_id


def new_count(earlier: Sequence[str], recent: Sequence[str]) -> int:
    """Returns how many of the recent texts are worded unlike every text before them.

    Example:
        >>> new_count(["She fell in the hall."], ["He fell in the hall.", "Found lying on the floor."])
        1
    """
    met, count = list(map(_content, earlier if recent else ())), 0
    for own in map(_content, recent):
        count += not any(len(own & other) >= SAME_WORDING * math.sqrt(len(own) * len(other)) for other in met)
        met.append(own)
    return count


def _content(text: str) -> set[str]:
    return {term for term in words.terms(text) if term.isalpha()} - _stop_terms() or {text}


@cache
def _stop_terms() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(words.terms(" ".join(ENGLISH_STOP_WORDS)))
