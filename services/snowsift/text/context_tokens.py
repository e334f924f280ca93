"""This module turns a sentence into the words and marks that ConText reads, and matches phrases of them.

White space makes no difference, since an index and a model get a sentence with its white space collapsed.
"""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

from snowsift.text.words import words

Token: TypeAlias = tuple[str, int, int]
"""A Token is a key, a start and an end. The key is a word in lower case, or one of the marks."""

STOP, DASH, BULLET, BAR = ".", "-", "•", "¦"
"""A comma and a full stop have the same key, and so has the end of the sentence."""
EMPTY, TICKED, MINUS, PLUS = "☐", "☒", "⊖", "+"
MARKS = frozenset((STOP, DASH, BULLET, BAR, EMPTY, TICKED, MINUS, PLUS, *":;?()"))

_DASHES = r"\-\u2010-\u2015\u2212"
_NUMBERED = (
    "room|bed|ward|case|record|hospital|patient|serial|lot|batch|item|claim|ref|account|specimen|nhs"
    "|cycle|sample|slide|block|dose|visit|tooth"
)
# Each alternative is a key and a pattern. Of those that match at one place, the first counts.
_PATTERNS = (
    (STOP, r"[.!](?!\w|\.\.)|,(?!\d)"),
    (":", r"(?<!\d):|:(?!\d)|\uff1a|(?<![<>])="),
    (";", ";"),
    (EMPTY, r"[☐□▢◻❏❑]|\[[\s_]*\]|\(\s+\)|\(_+\)"),
    (TICKED, r"[☑☒⊠✓✔✅]|\[\s*[x✓✔√*]\s*\]|_+x_+"),
    ("(x)", r"\(\s*x\s*\)"),
    ("✗", "[✗✘❌]"),
    ("○", "[○◯]"),
    ("●", "[●■◼◉]"),
    (MINUS, rf"[(\[]\s*[{_DASHES}]\s*[)\]]|[⊖∅]"),
    (PLUS, r"[(\[]\s*\+{1,4}\s*[)\]]|⊕"),
    ("negative", rf"[{_DASHES}]ve\b"),
    ("positive", r"\+ve\b"),
    ("-free", rf"(?<=\w)[{_DASHES}]free\b(?!\s+(?:of|from)\b)"),
    ("-negative", rf"(?<=\w)[{_DASHES}]neg(?:ative)?\b(?!\s+for\b)"),
    ("bare+", r"(?<![\w+/])\+(?=[a-z])|(?<!/)\+(?=\s*(?:[,;.]|$))|(?<=[a-z]{2})\+(?=\s)"),
    ("bare-", rf"(?<![\w{_DASHES}/])-(?=[a-z])|(?<=[a-z\s])-(?=\s*(?:[,;.]|$))"),
    ("bare-", r"(?:(?<=[a-z]{2})|(?<=[a-z]\d))-(?=[\s,;.]|$)(?!\s*\d)"),
    ("_", r"_{2,}"),
    (DASH, rf"\.{{3,}}|…+|-{{2,}}>?|\u2014|(?<!\w)[{_DASHES}](?!\s*\d)|[{_DASHES}](?=\s+[^\s\d])"),
    (DASH, rf"[{_DASHES}](?=(?:no|yes|none|nil|never|denie[sd]|absent)\b(?!-))"),
    (BULLET, r"[•◦▪▫‣\u2043·►▸➢➤\uf0a7\uf0b7]|(?<!\S)\*(?=\s)"),
    (BAR, r"\|"),
    ("?", r"(?<=[\w)])\?|\?(?!\w)|\uff1f"),
    ("(", r"\("),
    (")", r"\)"),
)
_MARK = re.compile("|".join(f"({pattern})" for _, pattern in _PATTERNS), re.IGNORECASE)
_SYMBOL = re.compile(r"[^A-Za-z0-9 ]")
_NUMBER_SIGN = re.compile(
    rf"(?i)\bno(?:[.:]\s*(?=[\d#])|\s*(?=#)|\.?(?=\s+of\b))|\b(?:{_NUMBERED})\s+(no[.:]|no(?=\s+\d))"
)
_NO_SIGN = re.compile(r"no(?:[.:]|\s*#|\s+of|\s+\d)")
_FIRST_NUMBER = re.compile(r":\s*\(?[1a][.)]\s")
_ITEM_NUMBER = re.compile(r"(?<![^\s:])\(?(?:\d{1,2}|[a-h])[.)](?=\s)")
_FIRST_DASH = re.compile(rf"(?:^|:)\s*[{_DASHES}]")
_SLASHED_ZERO = re.compile(r"(?<!\w)[Øø](?=\s+[^\W\d])")
_TICKED_CELL = re.compile(r"(?<=:)\s*[\[(]?[xX\u00d7✓✔✗✘√●•■◉*+]{1,3}[\])]?(?=\s*(?:\||$))")
_PLAIN = frozenset((STOP, DASH, *":;?()"))
_DOUBTFUL = frozenset(("(x)", "✗", "○", "●", "bare+", "bare-", "_"))


def tokens(text: str) -> list[Token]:
    """Returns the sentence's words and marks in order, and a last mark for its end."""
    marks = list(_marks(text))
    keys = {key for key, _, _ in marks}
    if keys & _DOUBTFUL:
        meanings = _meanings(text, keys)
        marks = [(meant, start, end) for key, start, end in marks if (meant := meanings.get(key, key))]
    if (DASH in keys or "bare-" in keys) and _FIRST_DASH.search(text):
        marks = [(BULLET if key == DASH else key, start, end) for key, start, end in marks]
    rare = list(_rare_marks(text))
    found = sorted([*rare, *marks, *words(text)], key=itemgetter(1))
    if rare or not keys <= _PLAIN:
        found = list(_without_overlaps(found))
    return [*found, (STOP, len(text), len(text) + 1)]


def _without_overlaps(found: list[Token]) -> Iterator[Token]:
    """Leaves out each token that is part of a mark, such as the letter in "[x]"."""
    free = 0
    for token in found:
        if token[1] >= free:
            yield token
            free = token[2]


def _marks(text: str) -> Iterator[Token]:
    # Trying every alternative at each letter would take several times as long.
    free = 0
    for symbol in _SYMBOL.finditer(text):
        if symbol.start() >= free and (mark := _MARK.match(text, symbol.start())):
            free = mark.end()
            yield _PATTERNS[(mark.lastindex or 0) - 1][0], mark.start(), free


def _meanings(text: str, keys: set[str]) -> dict[str, str]:
    """Returns the key of each sign whose meaning depends on the others. A dot beside a ring is a tick."""
    has_boxes = EMPTY in keys or {"○", "●"} <= keys
    return {
        "(x)": TICKED if has_boxes or re.search(r"(?i)\b(yes|no)\b", text) else "",
        "✗": EMPTY if TICKED in keys and EMPTY not in keys else TICKED,
        "○": EMPTY if "●" in keys and re.search(r"(?i)○\s*(yes|no)\b", text) else BULLET,
        "●": TICKED if EMPTY in keys or re.search(r"(?i)○\s*(yes|no)\b", text) else BULLET,
        "bare+": PLUS,
        "bare-": MINUS if keys & {"bare+", PLUS} else DASH,
        "_": EMPTY if re.search("(?i)_x_", text) else DASH,
    }


def _rare_marks(text: str) -> Iterator[Token]:
    """Yields the marks that only their surroundings show: "no." for a number, an item's number, a tick."""
    if _NO_SIGN.search(text.lower()):
        for match in _NUMBER_SIGN.finditer(text):
            if match[1] or text[max(0, match.start() - 40) : match.start()].rstrip()[-1:] not in (*":?|-",):
                yield "number", match.start(match.lastindex or 0), match.end()
    if ":" in text and (first := _FIRST_NUMBER.search(text)):
        yield from ((BULLET, *match.span()) for match in _ITEM_NUMBER.finditer(text, first.start()))
    if "|" in text:
        yield from ((TICKED, *match.span()) for match in _TICKED_CELL.finditer(text))
    if not text.isascii():
        yield from ((MINUS, *match.span()) for match in _SLASHED_ZERO.finditer(text))


class Phrases:
    """Phrases are lists of keys, each with a role.

    In the lists that it is given, commas separate the phrases, `a|b` stands for either word, and `a|` for a
    word that may be left out.
    """

    def __init__(self, lists: Mapping[str, str]) -> None:
        self._tree: dict[str, Any] = {}
        for role, entries in lists.items():
            for entry in filter(str.strip, entries.split(",")):
                for phrase in itertools.product(*(choices.split("|") for choices in entry.split())):
                    node = self._tree
                    for key in filter(None, phrase):
                        node = node.setdefault(key, {})
                    node.setdefault("", role)

    def may_be_in(self, keys: Sequence[str]) -> bool:
        """Returns whether any key begins a phrase, which is much quicker to tell than `find`."""
        return not self._tree.keys().isdisjoint(keys)

    def at(self, keys: Sequence[str], start: int) -> tuple[int, str]:
        """Returns the end and the role of the longest phrase that starts here. Without one, no role."""
        node, longest = self._tree, (start, "")
        for position in range(start, len(keys)):
            if keys[position] not in node:
                break
            node = node[keys[position]]
            if "" in node:
                longest = position + 1, node[""]
        return longest

    def find(self, keys: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """Yields the start, the end and the role of each phrase, from the left and without overlap."""
        free, tree = 0, self._tree
        for start, key in enumerate(keys):
            if key in tree and start >= free:
                free, role = self.at(keys, start)
                if role:
                    yield start, free, role
