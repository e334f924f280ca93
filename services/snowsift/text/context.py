"""ConText decides whether a mention is negated, historical, hypothetical or about someone else.

The method is that of Harkema, Dowling, Thornblade and Chapman (2009): a trigger phrase applies from its place
onwards, or backwards, until a phrase that opens a new clause stops it. Here the words before a mention and
those after it are read apart, so no word of the mention can be, or be part of, a trigger.
"""

import functools
import itertools
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from snowsift.text import context_triggers
from snowsift.text.context_triggers import Triggers
from snowsift.text.words import words

# In words and punctuation marks. The limits also make the work for a mention constant.
_FORWARD_REACH = 100
_BACKWARD_REACH = 8
_LONGEST_PHRASE = 5

_PUNCTUATION = re.compile(r"[:;()]|[.,!?](?!\w)|\+(?=ve\b)")
_Phrases = dict[str, list[tuple[list[str], str]]]


@dataclass(frozen=True)
class Context:
    negated: bool = False
    historical: bool = False
    hypothetical: bool = False
    other_experiencer: bool = False

    @property
    def affirmed(self) -> bool:
        """Returns whether the mention holds, now, for the patient."""
        return not (self.negated or self.historical or self.hypothetical or self.other_experiencer)


def context(text: str, start: int, end: int) -> Context:
    """Returns what a sentence says of the mention `text[start:end]`."""
    return contexts(text, [(start, end)])[0]


def contexts(text: str, spans: Sequence[tuple[int, int]]) -> list[Context]:
    """Returns what a sentence says of each mention in it."""
    marks = [(mark[0] if mark[0] in ":;()+" else ".", *mark.span()) for mark in _PUNCTUATION.finditer(text)]
    items = sorted([*words(text), *marks, (".", len(text), len(text) + 1)], key=lambda item: item[1])
    keys, starts, ends = zip(*items, strict=True)
    results = []
    for start, end in spans:
        first, last = bisect_right(ends, start), bisect_left(starts, end)
        before = _without_asides(keys[max(0, first - _FORWARD_REACH) : first])
        after = list(keys[last : last + _BACKWARD_REACH + _LONGEST_PHRASE])
        results.append(
            Context(
                negated=_applies(context_triggers.NEGATED, before, after),
                historical=_applies(context_triggers.HISTORICAL, before, after),
                hypothetical=_applies(context_triggers.HYPOTHETICAL, before, after),
                other_experiencer=_applies(context_triggers.OTHER_EXPERIENCER, before, after),
            )
        )
    return results


def _applies(triggers: Triggers, before: list[str], after: list[str]) -> bool:
    open_scope = False
    for _, role in _cues(before, _phrases(triggers, "forward")):
        open_scope = role == "forward"
    position, role = next(_cues(after, _phrases(triggers, "backward")), (0, ""))
    # A comma between them mostly means that the trigger belongs to the next item of a list.
    return open_scope or (role == "backward" and position < _BACKWARD_REACH and "." not in after[:position])


def _without_asides(keys: Sequence[str]) -> list[str]:
    """Drops what stands in closed brackets, which says nothing about the words after them."""
    kept: list[str] = []
    opened = []
    for key in keys:
        if key == "(":
            opened.append(len(kept))
        elif key == ")" and opened:
            del kept[opened.pop() :]
        else:
            kept.append(key)
    return kept


def _cues(keys: list[str], phrases: _Phrases) -> Iterator[tuple[int, str]]:
    """Yields the place and role of each trigger and stop, from the left."""
    free = 0
    for position, key in enumerate(keys):
        if position < free:
            continue
        for phrase, role in phrases.get(key, ()):
            if keys[position : position + len(phrase)] == phrase:
                free = position + len(phrase)
                # The colon of "Denies: fever" belongs to its trigger.
                if role == "forward" and keys[free : free + 1] == [":"]:
                    free += 1
                if role != "pseudo":
                    yield position, role
                break


@functools.cache
def _phrases(triggers: Triggers, direction: str) -> _Phrases:
    """Returns the phrases that matter on one side of a mention, by first word and the longest first."""
    by_first_word = defaultdict(list)
    for role in (direction, "pseudo", "stops"):
        for entry in getattr(triggers, role).split(","):
            for phrase in itertools.product(*(choices.split("|") for choices in entry.split())):
                by_first_word[phrase[0]].append((list(phrase), role))
    return {word: sorted(listed, key=lambda item: -len(item[0])) for word, listed in by_first_word.items()}
