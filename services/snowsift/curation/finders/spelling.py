"""This module learns how a table spells the names that a text gives."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from snowsift.curation.finders.text import letters_of

Casing: TypeAlias = Literal["as_written", "tidy", "title", "sentence", "lower", "upper"]
Order: TypeAlias = Literal["as_written", "surname_first", "surname_last"]

_CASINGS: dict[Casing, Callable[[str], str]] = {
    "tidy": lambda name: name.title() if name.isupper() and len(name) > 4 else name,
    "as_written": str,
    "title": str.title,
    "sentence": lambda name: " ".join(own if _is_acronym(own, name) else own.lower() for own in name.split()),
    "lower": str.lower,
    "upper": str.upper,
}
_ORDERS: tuple[Order, ...] = ("as_written", "surname_first", "surname_last")
_MARKS = ',."\u201c\u201d'
_MIDDLE_INITIAL = re.compile(r"(?<= )[A-Z]\.?(?: |$)")


def is_same_word(one: str, other: str) -> bool:
    """Returns whether two words have the same letters, or one is short for the other."""
    short, long = sorted(map(letters_of, (one, other)), key=len)
    left = iter(long)
    return len(short) > 1 and short[0] == long[0] and all(letter in left for letter in short)


def _entry(word: str) -> str:
    return word.casefold().replace(".", "")


def _is_acronym(word: str, name: str) -> bool:
    return word.isupper() and (len(name) < 6 or not name.isupper())


@dataclass(frozen=True)
class Spelling:
    order: Order = "as_written"
    has_initials: bool = True
    casing: Casing = "tidy"
    dropped: str = ""
    """The table leaves out these marks."""
    words: dict[str, str] = field(default_factory=dict)
    """These are words that several different names share, such as "Inc.", by their form in the text."""

    @classmethod
    def learn(cls, pairs: Sequence[tuple[str, str]]) -> "Spelling":
        """Takes pairs of a name as a text writes it, and as the table does.

        Example:
            >>> pairs = [(f"{name}, INCORPORATED".upper(), f"{name} Inc.") for name in ("Acme", "Birch")]
            >>> Spelling.learn(pairs).write("CEDAR, INCORPORATED")
            'Cedar Inc.'
        """

        def best(options: Sequence[Spelling], form: Callable[[str], str]) -> Spelling:
            return max(options, key=lambda own: sum(form(own.write(a)) == form(b) for a, b in pairs))

        spelling = best([cls(order, kept) for order in _ORDERS for kept in (True, False)], letters_of)
        kept = [[mark in b for a, b in pairs if mark in spelling.write(a)] for mark in _MARKS]
        dropped = "".join(mark for mark, own in zip(_MARKS, kept, strict=True) if 2 * sum(own) < len(own))
        options = [replace(spelling, dropped=dropped, casing=casing) for casing in _CASINGS]
        spelling = best(options, lambda name: re.sub(r"\W", "", name)[:12])
        names: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for in_text, value in pairs:
            given, wanted = spelling.write(in_text).split(), value.split()
            for word, written in zip(given, wanted, strict=True) if len(given) == len(wanted) else ():
                if is_same_word(word, written):
                    names[_entry(word)]["" if word == written else written].add(letters_of(value))
        words = {}
        for entry, own in names.items():
            written = max(own, key=lambda option: len(own[option]) * (1 if option else 0.5))
            if written and len(own[written]) >= (3 if _entry(written) == entry else 2):
                words[entry] = written
        return replace(spelling, words=words)

    def write(self, name: str) -> str:
        name = _CASINGS[self.casing](name if self.has_initials else _MIDDLE_INITIAL.sub("", name).strip())
        if self.order == "surname_first" and "," not in name:
            name = ", ".join(reversed(name.rsplit(" ", 1)))
        elif self.order == "surname_last":
            name = " ".join(reversed(name.split(",", 1)))
        name = name.translate({ord(mark): " " if mark == "," else "" for mark in self.dropped})
        name = " ".join(self.words.get(_entry(word), word) for word in name.split())
        return name[:1].upper() + name[1:] if self.casing == "sentence" else name
