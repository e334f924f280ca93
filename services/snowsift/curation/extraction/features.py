"""This module describes a mention by its surroundings, and a value by its mentions."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from math import log1p
from typing import NamedTuple

import numpy as np

from snowsift.curation.finders.text import Mention, Text
from snowsift.curation.weak.sparse_linear import CandidateFeatures, with_pairs
from snowsift.learning.arrays import Array

_FAR = 40


class Candidate(NamedTuple):
    """A Candidate is a value that a record mentions."""

    best: Mention
    odds: Array
    """These are the log odds of its mentions, the highest first."""
    start: int
    """This is where it is first mentioned."""


def describe(text: Text, mention: Mention) -> CandidateFeatures:
    start, end, words, shapes = mention.start, mention.end, text.words, text.shapes
    sentence = text.sentence_of(start)
    first, last = text.breaks[sentence : sentence + 2].tolist()
    before, after = words[max(0, start - 12) : start], words[end : end + 12]
    label = [word for word in before[-6:] if word.isalpha()]
    return CandidateFeatures(
        {
            "tags": mention.tags,
            "previous": [" ".join(before[-count:]) for count in (1, 2, 3)] + label[-1:],
            "next": [" ".join(after[:count]) for count in (1, 2, 3)],
            "shapes": [f"< {shapes[max(0, start - count) : start]}" for count in (1, 2)]
            + [f"> {shapes[end : end + count]}" for count in (1, 2)],
            "just before": with_pairs(before[-5:]),
            "just after": with_pairs(after[:5]),
            "before": with_pairs(before),
            "after": with_pairs(after),
            "sentence": dict.fromkeys(
                words[max(first, start - _FAR) : start] + words[end : min(last, end + _FAR)]
            ),
            "section": re.findall(r"[^\W\d]+", text.sections[sentence][:80].lower()),
            "place": [
                f"token {start.bit_length()}",
                f"from the end {(len(words) - end).bit_length()}",
                f"document {min(text.places[sentence].document, 3)}",
                f"last document {text.places[sentence].document == text.places[-1].document}",
            ],
        }
    )


def candidates(mentions: Sequence[Mention], odds: Array, count: int) -> list[Candidate]:
    """Returns the `count` values whose mentions are likeliest, the best first."""
    by_key = defaultdict(list)
    for at in np.argsort(-odds, kind="stable").tolist():
        by_key[mentions[at].key].append(at)
    return [
        Candidate(mentions[own[0]], odds[own], min(mentions[at].start for at in own))
        for own in islice(by_key.values(), count)
    ]


def compare(values: Sequence[Candidate]) -> Array:
    """Returns a row of numbers for each value, which set it against the record's other values."""
    best = np.array([value.odds[0] for value in values])
    columns = ([value.start for value in values], [value.best.size or 0 for value in values])
    starts, sizes, lengths = map(np.array, (*columns, [len(value.best.key) for value in values]))
    ranks, weights, rows = np.arange(len(values)), np.exp(np.minimum(best, 0)), []
    for rank, value in enumerate(values):
        nested = np.array([is_nested(value.best, other.best) for other in values]) & (ranks != rank)
        rivals = [
            *(
                (ranks < rank) & ~nested,
                nested & (lengths > lengths[rank]),
                nested & (lengths < lengths[rank]),
            ),
            *(sizes > sizes[rank], sizes < sizes[rank], starts > starts[rank], starts < starts[rank]),
        ]
        rows.append(
            [
                max(best[rank], -8) / 2,
                max(np.logaddexp.reduce(value.odds), -8) / 2,
                value.odds[1:].max(initial=-6) / 4,
                log1p(len(value.odds)) / 2,
                min(4, max(-4, best[rank] - best[ranks != rank].max(initial=-9))) / 2,
                rank == 0,
                nested[:rank].any(),
                *np.log1p(3 * np.array(rivals) @ weights),
            ]
        )
    return np.array(rows, float).reshape(len(values), 14)


def is_nested(one: Mention, other: Mention) -> bool:
    """Returns whether one name is a part of the other."""
    return one.size is None and (one.key in other.key or other.key in one.key)
