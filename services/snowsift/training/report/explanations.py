"""These functions show a model's inside in a report: its telling words, and a map of the sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from snowsift.learning.arrays import Array, Floats
from snowsift.learning.features.terms import named_buckets
from snowsift.learning.models.rescoring import RescoringScorer
from snowsift.learning.models.scorers import LinearScorer, Scorer

_PERPLEXITY = 30
_FEWEST_POINTS = 4


def word_weights(scorer: Scorer, texts: Sequence[str], scores: Array) -> dict[str, float]:
    """Returns how far each word or word pair of these sentences speaks for the concept, or against it.

    A linear model has weights, by hash, and the sentences give them names. Any other sees no words, so each
    gets the amount by which its sentences outscore the rest, shrunk where they are few.
    """
    named = [named_buckets(text) for text in texts]
    linear = scorer.linear if isinstance(scorer, RescoringScorer) else scorer
    counts = Counter(pair for buckets in named for pair in buckets.items())
    names = {bucket: name for (name, bucket), _ in reversed(counts.most_common())}
    if isinstance(linear, LinearScorer):
        weights = linear.typical_term_weights()
        return {name: float(weights[bucket]) for bucket, name in names.items()}
    holders = defaultdict(list)
    for buckets, score in zip(named, scores - scores.sum() / max(1, len(scores)), strict=True):
        for bucket in set(buckets.values()):
            holders[bucket].append(float(score))
    return {names[bucket]: sum(own) / len(own) ** 0.5 for bucket, own in holders.items() if len(own) > 1}


def tsne(vectors: Floats) -> Array | None:
    """Maps each vector to two coordinates from 0 to 1 (van der Maaten and Hinton, 2008).

    With too few vectors it returns None.
    """
    from sklearn.manifold import TSNE

    if len(np.unique(vectors, axis=0)) < _FEWEST_POINTS:
        return None
    perplexity = min(_PERPLEXITY, (len(vectors) - 1) / 3)
    points = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(vectors)
    return np.asarray((points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9))
