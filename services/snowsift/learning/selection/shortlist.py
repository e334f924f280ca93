"""This module makes a pool of bounded size from a corpus of any size, with the help of a search engine.

A first fit sees a random sample and the answers. The engine then finds the sentences that have the most
weight in that fit's heaviest terms. These join the pool, where they are scored exactly.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from snowsift.learning import calibrating, recipes
from snowsift.learning.features.terms import named_buckets
from snowsift.learning.learners import keywords, linear
from snowsift.learning.pool import Pick, Pool, PoolDocument
from snowsift.learning.review_state import LabelledRows, ReviewState

TERMS, HITS = 200, 2000
COMMON_IDF = 3
"""A word with a lower IDF is in one sentence of seven. Searching for it, even in a pair, takes too long."""
SAMPLE, LARGE_SAMPLE = 2500, 10_000
"""A recipe that picks its questions from a random sample gets the large one, and another for each batch."""
MOST_LABELS, MOST_WEAK = 5000, 2000
"""Past these numbers, the answers and the weak examples are sampled. The yeses go first."""
YES_REACH = 2
"""So many sentences on each side of a yes are candidates too."""
CALIBRATION_SENTENCES = calibrating.MOST_SENTENCES // 2
SENTENCES_A_DOCUMENT = 25
"""Loading a document takes about as long as loading this many sentences."""


class Located(NamedTuple):
    document: str
    position: int
    """The sentence has this index in its document."""
    text: str


class Wanted(NamedTuple):
    """These are the arguments of `excerpts.cut` for one document."""

    centres: frozenset[int] | None
    drawn: frozenset[int]


class Source(Protocol):
    """A Source reads a corpus. It leaves out whatever is held out, replaced or deleted."""

    def ids_after(self, start: str, count: int) -> Sequence[str]:
        """Returns the next sentences' ids. Those are hashes, so any run of them is a random sample."""

    def locate(self, ids: Sequence[str]) -> Mapping[str, Located]: ...

    def search(self, terms: Mapping[str, float], size: int) -> Sequence[str]:
        """Returns the ids of the sentences that have the most weight in these words and pairs."""

    def sample_cases(self, most_documents: int) -> Sequence[str]:
        """Returns the keys of the documents of random cases, case by case."""

    def lengths(self, documents: Sequence[str]) -> Mapping[str, int]: ...

    def excerpts(self, wanted: Mapping[str, Wanted]) -> Iterable[PoolDocument]: ...


def is_large(documents: int, sentences: int, most_sentences: int) -> bool:
    return max(sentences, documents * SENTENCES_A_DOCUMENT) > most_sentences


def pool_for(
    source: Source,
    recipe: str,
    state: ReviewState,
    seeds: Sequence[str],
    *,
    also: Iterable[str] = (),
    with_cases: bool = False,
) -> Pool:
    """Returns the pool in which to pick a review's next questions, or to train.

    Args:
        seeds: These are the texts of the state's seeds.
        also: The pool is to have these sentences too.
        with_cases: The pool is to have whole documents, on which a model can be calibrated.
    """
    is_ranked = recipes.get(recipe).questions in ("active", "terms")
    drawn = _sample(source, state, is_ranked)
    labelled = sorted(state.labels, key=lambda id_: (not state.labels[id_], id_))[:MOST_LABELS]
    weak = [pick for side in (True, False) for pick in _some(state.weak, side, MOST_WEAK // 2)]
    seen = [pick for side in (True, False) for pick in _some(state.seen, side, MOST_LABELS // 2)]
    leads = [
        *(id_ for id_ in labelled if state.labels[id_]),
        *(pick.sentence_id for pick in weak if state.weak[pick]),
    ]
    also = list(also)
    located = source.locate([*drawn, *labelled, *leads, *also])
    centres, sampled = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for at in filter(None, map(located.get, drawn)):
        sampled[at.document].add(at.position)
    for id_ in filter(located.__contains__, [*labelled, *also]):
        at, reach = located[id_], YES_REACH * state.labels.get(id_, False)
        centres[at.document].update(range(at.position - reach, at.position + reach + 1))
    for pick in [*weak, *seen]:
        centres[pick.document].add(pick.index)

    def pool(whole: Collection[str] = (), cases: Collection[str] = ()) -> Pool:
        wanted = {
            key: Wanted(
                None if key in whole else frozenset(centres.get(key, ())), frozenset(sampled.get(key, ()))
            )
            for key in {*centres, *sampled, *whole}
        }
        return Pool.of(source.excerpts(wanted), cases)

    cases: set[str] = set()
    if with_cases:
        cases = _fitting(source, source.sample_cases(calibrating.MOST_DOCUMENTS))
    whole = cases | _fitting(source, sorted(centres.keys() - cases, key=_lot)) if cases else cases
    if is_ranked and len(first := pool()):
        texts = [*seeds, *(located[id_].text for id_ in leads if id_ in located)]
        hits = (
            source.search(terms, HITS + len(labelled))
            if (terms := heaviest_terms(first, state, texts))
            else []
        )
        taken = state.labels.keys() | state.passed
        for at in source.locate(list(islice((id_ for id_ in hits if id_ not in taken), HITS))).values():
            centres[at.document].add(at.position)
    return pool(whole, cases)


def heaviest_terms(pool: Pool, state: ReviewState, texts: Sequence[str]) -> dict[str, float]:
    """Returns those words and pairs of the texts that speak most for the concept, with their weights."""
    answers = LabelledRows(pool, state)
    if not answers.has_lead:
        return {}
    scorer, presence, _ = keywords.fit(linear.select(pool, answers))
    named = {term: bucket for text in texts for term, bucket in named_buckets(text).items()}
    weights = (scorer.term_weights * scorer.idf * keywords.TYPICAL_SHARE + presence)[
        list(named.values())
    ].tolist()
    by_term = dict(zip(named, weights, strict=True))
    # A seed's word that the sample lacks has no weight yet, and is the surest lead for a rare concept.
    by_term |= {
        term: max(weights) or 1
        for term, bucket in named.items()
        if not pool.idf[bucket] and len(answers.positives) < 2
    }
    useful = (
        term for term in by_term if not any(0 < pool.idf[named[word]] < COMMON_IDF for word in term.split())
    )
    heaviest = sorted(useful, key=lambda term: (-by_term[term], term))[:TERMS]
    return {term: by_term[term] for term in heaviest if by_term[term] > 0}


def _sample(source: Source, state: ReviewState, is_ranked: bool) -> list[str]:
    count = SAMPLE if is_ranked else LARGE_SAMPLE
    start = _lot(f"{state.random_seed} {0 if is_ranked else len(state.labels)}")
    ids = list(source.ids_after(start, count))
    return ids if len(ids) == count else list(dict.fromkeys([*ids, *source.ids_after("", count - len(ids))]))


def _some(verdicts: Mapping[Pick, bool], side: bool, most: int) -> list[Pick]:
    own = (pick for pick, verdict in verdicts.items() if verdict == side)
    return sorted(own, key=lambda pick: (pick.sentence_id, pick.document, pick.index))[:most]


def _fitting(source: Source, documents: Sequence[str]) -> set[str]:
    """Returns the first documents, until they have as many sentences as a calibration needs."""
    lengths, kept, total = source.lengths(documents), set(), 0
    for key in documents:
        if total < CALIBRATION_SENTENCES and key in lengths:
            kept.add(key)
            total += lengths[key]
    return kept


def _lot(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
