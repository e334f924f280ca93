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
ZERO = "∅"
"""This is a count of none, as in "0 seizures" and "0 of 9 nodes"."""
MARKS = frozenset((STOP, DASH, BULLET, BAR, EMPTY, TICKED, MINUS, PLUS, *":;?()"))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_DASHES = r"\-\u2010-\u2015\u2212"
_NUMBERED = (
    "room|bed|ward|case|record|hospital|patient|serial|lot|batch|item|claim|ref|account|specimen|nhs"
    "|cycle|sample|slide|block|dose|visit|tooth"
)
# Each alternative is a key and a pattern. Of those that match at one place, the first counts.
_PATTERNS = (
    (STOP, r"[.!](?!\w|\.\.)|,(?!\d)|(?<=\s)/(?=\s+(?!\s|no?\b))"),
    (":", r"(?<!\d):|:(?!\d)|\uff1a|(?<![<>])="),
    (";", ";"),
    (EMPTY, r"[☐□▢◻❏❑]|\[[\s_]*\]|\(\s+\)|\(_+\)"),
    (TICKED, r"[☑☒⊠✓✔✅]|\[\s*[x✓✔√*]\s*\]|_+x_+"),
    ("(x)", r"\(\s*x\s*\)"),
    ("✗", "[✗✘❌]"),
    ("○", "[○◯]"),
    ("●", "[●■◼◉]"),
    (MINUS, rf"[(\[]\s*(?:[{_DASHES}]|neg)\s*[)\]]|[⊖∅]"),
    (PLUS, r"[(\[]\s*(?:\+{1,4}|pos)\s*[)\]]|⊕"),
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
_SYMBOL = re.compile(r"""[^A-Za-z0-9\s'"%#&<>\]](?:(?<=[.,])(?= |$)()|(?<=[:;)])(?= )())?""")
"""A mark can begin only here. The empty groups match after plain punctuation, which most symbols are."""
_NUMBER_SIGN = re.compile(
    rf"(?i)\bno(?:[.:]\s*(?=[\d#])|\s*(?=#)|\.?(?=\s+of\b))|\b(?:{_NUMBERED})\s+(no[.:]|no(?=\s+\d))"
)
_NO_SIGN = re.compile(r"no(?:[.:]|\s*#|\s+of|\s+\d)")
_ZERO = re.compile(
    r"(?i)(?<![\w.,/<>=+#-])(?:0|zero)(?:\s*(?:/|(?:out\s+)?of\b)\s*\d+)?"
    r"(?=\s+([a-z]+)\b(?!\s*[:=\d])(?:\s+([a-z]+))?)"
)
_COUNTED = re.compile(r"\w{2,}[^isu]s|metastasis|positive|seizure|fall|episode|pain")
_SCALES = word_set(
    """day week hour time cycle pod stage grade level class type group zone category score ecog ps kps rads
    birads rass apgar para gravida to is was are were of"""
)
_MEASURES = word_set(
    """degrees units days weeks months years hours minutes inches ounces ozs lbs sutures stitches ties popoffs
    to at on in and or with for since by after"""
)
"""After a scale's name or before one of these, a zero is a value or a thread's size, and counts nothing."""
_FIRST_NUMBER = re.compile(r":\s*\(?[1a][.)]\s")
_ITEM_NUMBER = re.compile(r"(?<![^\s:])\(?(?:\d{1,2}|[a-h])[.)](?=\s)")
_LISTED_PLUS = re.compile(r"[,;]\s+(\+)\s+[A-Za-z]")
_FIRST_DASH = re.compile(rf"(?:^|:)\s*[{_DASHES}]")
_SLASHED_ZERO = re.compile(r"(?<!\w)[Øø](?=\s+[^\W\d])")
_TICKED_CELL = re.compile(r"(?<=:)\s*[\[(]?[xX\u00d7✓✔✗✘√●•■◉*+]{1,3}[\])]?(?=\s*(?:\||$))")
_INNER_STOP = re.compile(r"\.\s+([A-Za-z]+)")
_NEVER_LAST = word_set("not cannot the of for and or with without by from is are was were be been")
_NEVER_FIRST = frozenset(("of", "for", "or"))
_OF_ANSWERS = word_set(
    """yes no not none never absent present identified negative positive cannot unknown indeterminate denies
    denied pt patient he she has reports"""
)
"""A full stop beside one of these may well part a label, an answer and the next statement."""
_CAPITAL = re.compile(r"[A-Z](?<=[a-z]\s.)[a-z]++(?!:)")
_OPENERS = word_set("The There He She Patient Pt Reports Has Plan Lungs Heart Abdomen")
_COMPLAINTS = word_set(
    """fever fevers chills sweats pain distress rash cough wheeze wheezes edema oedema swelling nausea
    vomiting diarrhea diarrhoea headache dizziness bleeding tenderness murmur murmurs allergies
    complaints symptoms fracture effusion pneumothorax"""
)
"""These nouns never describe a name, as the adjective in "acute Colles fracture" does."""
_START = itemgetter(1)
_PLAIN = frozenset((STOP, DASH, *":;?()"))
_DOUBTFUL = frozenset(("(x)", "✗", "○", "●", "bare+", "bare-", "_"))


def tokens(text: str) -> list[Token]:
    """Returns the sentence's words and marks in order, and a last mark for its end."""
    marks = _marks(_INNER_STOP.sub(_without_false_stop, text))
    keys = {key for key, _, _ in marks}
    if not keys.isdisjoint(_DOUBTFUL):
        meanings = _meanings(text, keys)
        marks = [(meant, start, end) for key, start, end in marks if (meant := meanings.get(key, key))]
    if (DASH in keys or "bare-" in keys) and _FIRST_DASH.search(text):
        marks = [(BULLET if key == DASH else key, start, end) for key, start, end in marks]
    rare = list(_rare_marks(text))
    found = [*rare, *marks, *words(text)]
    found.sort(key=_START)
    if rare or not keys <= _PLAIN:
        found = list(_without_overlaps(found))
    found.append((STOP, len(text), len(text) + 1))
    return found


def _without_false_stop(stop: re.Match[str]) -> str:
    """Blanks a full stop that stands within a phrase, as in "not. identified" and "S. aureus"."""
    before, after = _word_before(stop), stop[1]
    if before.isdigit() or (len(before) == 1 and before.islower()):
        return stop[0]
    is_sure = before.lower() in _NEVER_LAST or after.lower() in _NEVER_FIRST
    is_likely = after.islower() and _OF_ANSWERS.isdisjoint((before.lower(), after))
    return f" {stop[0][1:]}" if is_sure or is_likely else stop[0]


def _word_before(match: re.Match[str]) -> str:
    words = match.string[max(0, match.start() - 20) : match.start()].rsplit(maxsplit=1)
    return words[-1].lstrip("(") if words else ""


def _without_overlaps(found: list[Token]) -> Iterator[Token]:
    """Leaves out each token that is part of a mark, such as the letter in "[x]"."""
    free = 0
    for token in found:
        if token[1] >= free:
            yield token
            free = token[2]


def _marks(text: str) -> list[Token]:
    # Trying every alternative at each letter would take several times as long.
    marks, free = [], 0
    for symbol in _SYMBOL.finditer(text):
        if (start := symbol.start()) < free:
            continue
        if symbol.lastindex:
            marks.append((STOP if symbol.lastindex == 1 else symbol[0], start, start + 1))
        elif mark := _MARK.match(text, start):
            free = mark.end()
            marks.append((_PATTERNS[(mark.lastindex or 0) - 1][0], start, free))
    return marks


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
    if "0" in text or "ero" in text or "ERO" in text:
        yield from ((ZERO, *zero.span()) for zero in _ZERO.finditer(text) if _is_count(zero))
    if ":" in text and (first := _FIRST_NUMBER.search(text)):
        yield from ((BULLET, *match.span()) for match in _ITEM_NUMBER.finditer(text, first.start()))
    if "+" in text:
        yield from ((PLUS, *match.span(1)) for match in _LISTED_PLUS.finditer(text))
    if "|" in text:
        yield from ((TICKED, *match.span()) for match in _TICKED_CELL.finditer(text))
    for capital in _CAPITAL.finditer(text):
        # A line once ended here: "No rash Cough for a week".
        before, word = _word_before(capital), capital[0]
        is_new = word in _OPENERS or (before in _COMPLAINTS and word.lower() not in _OF_ANSWERS)
        if is_new and before.islower() and before not in _NEVER_LAST | {"no", "a", "denies"}:
            yield ";", capital.start() - 1, capital.start()
    if not text.isascii():
        yield from ((MINUS, *match.span()) for match in _SLASHED_ZERO.finditer(text))


def _is_count(zero: re.Match[str]) -> bool:
    before = zero.string[max(0, zero.start() - 40) : zero.start()].lower().replace("-", " ").split()[-2:]
    if before and before[-1].rstrip(":") in _SCALES and before[0] != "there":
        return False
    first, second = (word.lower() for word in zero.groups(""))
    if first in _MEASURES or _COUNTED.fullmatch(first):
        return first not in _MEASURES
    return second not in _MEASURES and bool(_COUNTED.fullmatch(second))


def _rarity(choices: list[str]) -> float:
    """Returns a guess at how rare the commonest of some keys is. Long words mostly are rare."""
    return min(len(key) + key.isalnum() / 2 for key in choices) if "patient" not in choices else 0


class Phrases:
    """Phrases are lists of keys, each with a role.

    In the lists that it is given, commas separate the phrases, `a|b` stands for either word, and `a|` for a
    word that may be left out.
    """

    def __init__(self, lists: Mapping[str, str]) -> None:
        self._tree: dict[str, Any] = {}
        self.telling_keys: set[str] = set()
        """Each phrase has one of these, so it is quick to tell that a sentence has none of the phrases."""
        for role, entries in lists.items():
            for entry in filter(str.strip, entries.split(",")):
                places = [choices.split("|") for choices in entry.split()]
                self.telling_keys.update(max(places, key=_rarity))
                for phrase in itertools.product(*places):
                    node = self._tree
                    for key in filter(None, phrase):
                        node = node.setdefault(key, {})
                    node.setdefault("", role)

    def at(self, keys: Sequence[str], start: int) -> tuple[int, str]:
        """Returns the end and the role of the longest phrase that starts here. Without one, no role."""
        node, longest = self._tree, (start, "")
        while start < len(keys) and keys[start] in node:
            node = node[keys[start]]
            start += 1
            if "" in node:
                longest = start, node[""]
        return longest

    def find(self, keys: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """Yields the start, the end and the role of each phrase, from the left and without overlap."""
        free, tree = 0, self._tree
        for start in itertools.compress(itertools.count(), map(tree.__contains__, keys)):
            if start >= free:
                free, role = self.at(keys, start)
                if role:
                    yield start, free, role
