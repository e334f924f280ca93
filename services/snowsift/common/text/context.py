"""ConText: whether a mention is negated, historical, hypothetical or about someone else.

The method is that of Harkema, Dowling, Thornblade and Chapman (2009): a trigger phrase applies from its place
to the end or the start of the sentence, unless a phrase that opens a new clause stops it first.
"""

import functools
import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from snowsift.common.text.context_triggers import TRIGGERS, Kind
from snowsift.common.text.words import words

_MARKS = re.compile(r"[:;]")


@dataclass(frozen=True)
class Context:
    negated: bool = False
    historical: bool = False
    hypothetical: bool = False
    other_experiencer: bool = False

    @property
    def affirmed(self) -> bool:
        """It is so, now, for the patient."""
        return not (self.negated or self.historical or self.hypothetical or self.other_experiencer)


class _Cue(NamedTuple):
    start: int
    end: int
    role: str


def contexts(text: str, spans: Sequence[tuple[int, int]]) -> list[Context]:
    """What a sentence says of each mention in it. A trigger that overlaps a mention does not count for it."""
    items = sorted([*words(text), *((m[0], *m.span()) for m in _MARKS.finditer(text))], key=lambda i: i[1])
    cues = {kind: list(_cues(items, kind)) for kind in Kind}
    return [Context(**{kind.value: _applies(cues[kind], *span) for kind in Kind}) for span in spans]


def context(text: str, start: int, end: int) -> Context:
    """What a sentence says of the mention `text[start:end]`."""
    return contexts(text, [(start, end)])[0]


def _applies(cues: list[_Cue], start: int, end: int) -> bool:
    before = bisect_right(cues, start, key=lambda cue: cue.end) - 1
    after = bisect_left(cues, end, key=lambda cue: cue.start)
    return (before >= 0 and cues[before].role == "forward") or (
        after < len(cues) and cues[after].role == "backward"
    )


def _cues(items: list[tuple[str, int, int]], kind: Kind) -> Iterator[_Cue]:
    roles = _roles(kind)
    keys = [item[0] for item in items]
    position = 0
    while position < len(keys):
        for size in range(min(5, len(keys) - position), 0, -1):
            if role := roles.get(tuple(keys[position : position + size])):
                if role != "pseudo":
                    yield _Cue(items[position][1], items[position + size - 1][2], role)
                break
        position += size


@functools.cache
def _roles(kind: Kind) -> dict[tuple[str, ...], str]:
    return {
        phrase: role
        for role, listed in TRIGGERS[kind]._asdict().items()
        for entry in listed.split(",")
        if entry.strip()
        for phrase in itertools.product(*(word.split("|") for word in entry.split()))
    }
