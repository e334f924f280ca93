"""This module measures what a sentence stands under, and how long it is. Stored models depend on it.

A sentence's *section* is the one that segmentation found. Its *heading* is the last short sentence before
it, which also catches the subheadings and captions that open no section.
"""

from collections.abc import Sequence

import numpy as np

from snowsift.learning.arrays import Array, Floats, Indices
from snowsift.text import context_sections

HEADING_WORDS = 6
FLAGS = ("negated", "hypothetical", "historical", "other_experiencer")
_LONG_SENTENCE = 128


def heading_places(words: Array, before: Array) -> Indices:
    """Returns the place of each sentence's heading, or -1. It needs whole documents, end to end.

    Args:
        words: Each sentence has this many words.
        before: This many sentences stand before each in its own document.

    Example:
        >>> heading_places(np.array([9, 2, 9, 9, 9]), np.array([0, 1, 2, 3, 0])).tolist()
        [-1, -1, 1, 1, -1]
    """
    places = np.arange(len(words))
    short = np.where((words > 0) & (words <= HEADING_WORDS), places, -1)
    last = np.append(-1, np.maximum.accumulate(short))[:-1]
    return np.where(last >= places - before.astype(np.intp), last, -1)


def section_flags(names: Sequence[str]) -> Floats:
    """Returns which of the `FLAGS` each section has, so that "FH" and "Family history" share a feature."""
    marks = [[flag in flags for flag in FLAGS] for flags in map(context_sections.flags, names)]
    return np.array(marks, np.float32).reshape(-1, len(FLAGS))


def relative_length(words: Array) -> Floats:
    """Returns 0 for one word and 1 for 128 or more, on a logarithmic scale."""
    return np.asarray(np.log(words.clip(1, _LONG_SENTENCE)) / np.log(_LONG_SENTENCE), np.float32)


def heading_idf(idf: Floats) -> Floats:
    """Returns an IDF that is never 0, since a heading that all notes share is a single distinct sentence."""
    return np.maximum(idf, 1)
