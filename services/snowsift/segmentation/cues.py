"""This module tests how a line looks. Each test reads a bounded part, so long lines cost no more."""

import re

WIDEST_WRAP = 160
"""This is in characters. A longer line was never wrapped, so its author meant it to end there."""

CLOSERS = "\"')]\u201d\u2019\xbb"
SUPERSCRIPTS = "\xb9\xb2\xb3\u2070\u2074-\u2079"
_OPENERS = "\"'([\u201c\u2018\xab"

BULLETS = "\u2022\u25cf\u25cb\u25aa\u25a0\u25e6\u2023\u27a2\u25ba\ue000-\uf8ff"
CHECK_BOX = (
    r"[\u2610-\u2612\u25a1\u25c9\u2713-\u2718]|[\u25cb\u25cf\u25a0](?= ?(?:Yes|No)\b(?! [a-z]))"
    r"|\[[ xX\u2713]?\]|\( \)|\(X\)|_+[xX]_+"
)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LIST_ITEM = re.compile(
    rf"[{BULLETS}\xb7]|{CHECK_BOX}"
    r"|[-*\u2013\u2014+\xa2\xab\xb0o] "
    r"|(?:\(?(?:\d{1,2}|[a-zA-Z]|[ivx]{2,5}|[IVX]{2,5})\)"
    r"|(?:\d{1,2}|[a-zA-Z]|[ivx]{2,5}|[IVX]{2,5})\.)(?: |$)"
    r"|\d{1,2}(?:\.\d{1,2})+\.? [A-Z]"
)
_LABEL = re.compile(r"(?:[A-Z][\w/&'#.()-]*(?: [\w/&'#()-]+){0,4}|cc) ?:(?!\d|//)")
_TITLE = re.compile(r"\b(?:Drs?|Mrs?|Ms|Prof|vs?|e\.g|i\.e)\.$")
_NOTE = re.compile(
    rf"(?:(?P<sign>[*\u2020\u2021]{{1,3}}|[{SUPERSCRIPTS}]{{1,3}}) ?(?=\S)"
    r"|\[(?P<bracketed>\d{1,3})\] |(?P<number>\d{1,3})(?:[.)]? |\.?(?=[A-Z][a-z]|https?:|www\.)))"
)
_CITING_END = re.compile(rf"[a-z)]{{2}}\.[\"\u201d]?(?:\d{{1,3}}|[*\u2020\u2021{SUPERSCRIPTS}]{{1,3}})$")
# No sentence or heading ends on one of these words.
_NEVER_LAST = word_set(
    "a an the and or nor but of to in on at by for from with without into upon under between than "
    "that which whose whether because so if as is are was were be been has have had shall will would may "
    "must should could its their his our your any such each this including per and/or"
)
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|had|does|did|will|shall|should|denies|denied|reports|states|shows?|showed"
    r"|reveals?|revealed|remains?|appears?|includes?|consists?|measures|presents|complains|follows|died)\b",
    re.IGNORECASE,
)
_CONNECTIVE = re.compile(r"(?:of|and|or|nor|than|which|whose|that|but|because|into|with|within|from|by) ")
_AWAITS_MORE = re.compile(r"(?:\b(?:[Nn]ot|very|[Ss]?[Hh]e|[Tt]hey|[Ww]e|The|(?<![-:?] )[Dd]enie[sd])|,)$")
_OPEN_NEGATION = re.compile(
    r"\b(?:(?:and|but|also|s?he|patient|pt) denie[sd]"
    r"|(?:is|are|was|were|ha[sd]|have|with|and|(?:show|reveal|report|demonstrate)(?:s|e?d)?) no"
    r"|(?:no|denies|without) (?:acute|focal|known|new|significant|active|further|obvious|recent|definite))$",
    re.IGNORECASE,
)
_CLAUSE = re.compile(
    r"(?:pt|patient|s?he|they|we|it|the|this|there|no|denies|reports|states|c/o|will|plan|continue)\b",
    re.IGNORECASE,
)
ANSWER = (
    r"(?:yes|no|none|nil|never|denie[sd]|neg(?:ative)?|pos(?:itive)?|absent|present|identified|unknown|n/a"
    r"|(?:un|non-?)?(?:involved|remarkable|contributory|reactive)|(?:ab)?normal|indeterminate|equivocal|nkd?a"
    r"|(?:none|not\.?) (?:identified|seen|present|detected|found|noted|known|specified|applicable|assessed"
    r"|reported|done|given|submitted|evaluated|involved|examined|available)|cannot be (?:assessed|determined)"
    r"|(?:well|moderately|poorly)[ -]differentiated)"
)
"""This matches a word that says nothing without the question or the label before it."""
_ANSWER = re.compile(
    rf"(?:[-:\u2013{BULLETS}] *)?(?:{ANSWER}|[yn])(?:\.?$| ?[,;(]| [-\u2013] )", re.IGNORECASE
)


def ends_sentence(text: str) -> bool:
    tail = text[-12:]
    if tail.rstrip(CLOSERS).endswith((".", "!", "?", "\u2026", "\u3002")):
        return not _TITLE.search(tail)
    # A footnote's mark follows the full stop.
    return "." in tail and bool(_CITING_END.search(tail))


def is_unfinished(text: str) -> bool:
    """Returns whether the line stops where no sentence can, such as on "the", "of" or "Dr."."""
    tail = text[-12:]
    return bool(_TITLE.search(tail)) if tail.endswith(".") else tail.rpartition(" ")[2] in _NEVER_LAST


def runs_on(above: str, below: str) -> bool:
    """Returns whether the words on the two sides of a break can only be one phrase."""
    if is_unfinished(above) or ends_in_hyphen(above) or starts_with_connective(below):
        return True
    return bool(_AWAITS_MORE.search(above, max(len(above) - 9, 0))) or ends_in_negation(above)


def ends_in_negation(text: str) -> bool:
    """Returns whether the line stops before saying what it denies, as on "and denies" or "no acute"."""
    return text[-1:].isalpha() and bool(_OPEN_NEGATION.search(text, max(len(text) - 20, 0)))


def starts_with_connective(text: str) -> bool:
    return bool(_CONNECTIVE.match(text))


def opens_clause(text: str) -> bool:
    """Returns whether the first word, in any case, is one with which notes start their sentences."""
    return bool(_CLAUSE.match(text))


def ends_in_hyphen(text: str) -> bool:
    return len(text) > 1 and text[-1] in "-\u2010" and text[-2].isalnum()


def starts_in_lower_case(text: str) -> bool:
    """Returns whether the first word is in lower case.

    Names such as "pH" and "p53" do not count, since they keep their small letter at the start of a sentence.
    """
    word = text[:30].lstrip(_OPENERS).partition(" ")[0].partition("-")[0]
    return word[:1].islower() and word != "o" and word.islower() and not any(map(str.isdigit, word))


def is_list_item(text: str) -> bool:
    return bool(_LIST_ITEM.match(text))


def opens_note(text: str) -> str:
    """Returns the footnote mark that the line starts with, such as "12" or "*", or an empty string."""
    match = _NOTE.match(text[:12])
    return match[match.lastgroup or 0] if match else ""


def has_label(text: str) -> bool:
    """Returns whether the line starts with a label, as "Date of birth:" does in a form."""
    return bool(_LABEL.match(text[:80]))


def is_heading(text: str) -> bool:
    """Returns whether the line is short, is in capitals or title case, and can end a heading.

    A heading ends on neither punctuation nor a small word.
    """
    if len(text) > 80 or text[-1] in ",;" or is_unfinished(text) or ends_sentence(text):
        return False
    words = [word for word in text.split() if word[0].isalpha()]
    long = [word for word in words if len(word) > 4]
    return bool(words) and all(word[0].isupper() for word in (words[0], *long, words[-1]))


def is_prose(text: str) -> bool:
    """Returns whether the line reads like part of a sentence: it has several words, most in lower case."""
    initials = [word[0] for word in text[:300].split() if word[0].isalpha()]
    return len(initials) >= 4 and sum(map(str.islower, initials)) > len(initials) / 2


def has_verb(text: str) -> bool:
    """Returns whether the line has one of the commonest verbs, which a label or a name never has."""
    return bool(_VERB.search(text, 0, 200))


def is_answer(text: str) -> bool:
    """Returns whether the line is an answer such as "No." or "Present (focal)"."""
    return bool(_ANSWER.match(text[:60]))
