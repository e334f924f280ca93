"""This module tells scraps from sentences. A scrap is what OCR made of a speck, a margin or a signature.

A false scrap is a silent loss, so each kind is matched narrowly, and nothing in another script is one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from snowsift.segmentation.model import Sentence

_MAX_CHARACTERS = 200
_MAX_SHORT = 40
_MAX_LINE_NUMBER = 35

_SPECKS = "~|\\\\_^{}\\[\\]\xab\xbb\xa2\xa5\xa7\xa9\xae=;:!'\"`\u2018\u2019\u201c\u201d\u2014*.,()"
_SPECK = re.compile(f"[{_SPECKS}]")
_ALPHANUMERIC = re.compile(r"[^\W_]")
_STROKES = re.compile(r"[a-z\xe0-\xff]|[aeio\xe9][e\xe9]{1,3}|[il]{2,4}|o{2,}|c{3,}|r{3,}|I|Cc|Oo|Ss|Vv|Ww")
"""OCR reads specks and rules as these letters."""
_ODD_SIGN = re.compile(r"[~\\^{}\xab\xbb\xa2\xa5\xa9\xae;`\u2018]")
_MISREAD_NUMBERS = re.compile(r"[A-Za-z0-9]{1,3}(?: [A-Za-z0-9]{1,3}){3,}")
_TWINS = re.compile(r"Ww|wW|oO|Nn|nN|uU")
"""Tesseract reads a column of line numbers as "NY NN DN WwW", with a letter in both its cases."""
_SURE_WORD = re.compile(r"[A-Z](?:[A-Za-z]{3}|[hn][a-z]* )|[a-z][b-df-hj-kmnp-z]")
_DOTTED = re.compile(r"[a-z]\.[a-z]")
_PAGE_COUNT = re.compile(
    r"(?:page ?)?\d{1,3}(?: ?0f ?|of ?| of)\d{1,3}\.?|page ?\d+(?: ?(?:[o0]f|/) ?\d+)?\.?",
    re.IGNORECASE | re.ASCII,
)
_SIGNATURE = re.compile(r"(?:By: ?)?_* ?/[sS]/(?: ?[A-Z][\w.,'-]*){0,6}[ _]*")
_FORM_WORDS = re.compile(
    r"\b(?:signature|signed|sign|here|by|name|print(?:ed)?|title|its|dated?|time|witness|initials?|seal|of|x"
    r"|(?:patient|physician|provider|parent|guardian|authorized|representative)(?:.s)?)\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[|(\[]? ?(\d{1,3})(?: ?[|.)\]])*")
_NUMBERS = re.compile(r"\d{1,2}(?:[\s.|]+\w{1,2}){2,}[ .|]*")
_ENUMERATOR = re.compile(r"\(?(?:[a-zA-EG-LN-Z]|[ivx]{2,4})[.)]+")


def _has_content(text: str) -> bool:
    """Returns whether the text has a letter or a digit, or is a result such as "++"."""
    return bool(_ALPHANUMERIC.search(text)) or (len(text) < 6 and "+" in text)


def is_scrap(text: str) -> bool:
    """Returns whether a line or a sentence is a scrap, wherever it stands."""
    if len(text) > _MAX_CHARACTERS or (len(text) > 18 and _SURE_WORD.match(text) and "__" not in text):
        return False
    if "__" in text and not _ALPHANUMERIC.search(_FORM_WORDS.sub("", text.replace("_", " "))):
        return True
    if "/" in text[:30] and _SIGNATURE.fullmatch(text):
        return True
    if text[0].isdigit() and _NUMBERS.fullmatch(text) and _counts_lines(text.split()):
        return True
    if _MISREAD_NUMBERS.fullmatch(text) and _TWINS.search(text):
        return True
    if len(text) > _MAX_SHORT:
        return False
    words = _SPECK.sub(" ", text).replace(" - ", " ").split()
    if len(words) == 1 and len(words[0]) == 1 and words[0].isascii() and len(_ODD_SIGN.findall(text)) > 1:
        return words[0] not in "+-"
    is_junk = len(words) > 0 and all(map(_STROKES.fullmatch, words)) and not _are_words(text, words)
    return is_junk or bool(_PAGE_COUNT.fullmatch(text))


def _are_words(text: str, words: list[str]) -> bool:
    """Returns whether single letters are an abbreviation, or words of another language, as "il y a" is."""
    return bool(_DOTTED.search(text)) or (len(set(words)) > 2 and not _SPECK.search(text.rstrip(".!")))


def mark(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yields the sentences with `is_scrap` set on those that can be no field's value."""
    numbers: list[Sentence] = []
    for sentence in sentences:
        text = sentence.text
        is_prose = len(text) > _MAX_SHORT and text[-1] == "." and text[-2].islower() and "__" not in text
        if is_prose and not numbers:
            yield sentence
            continue
        is_number = len(text) < 9 and _NUMBER.fullmatch(text)
        if numbers and (not is_number or len(numbers) == _MAX_LINE_NUMBER):
            yield from _marked_numbers(numbers)
            numbers = []
        if is_number:
            numbers.append(sentence)
        else:
            sentence.is_scrap = len(text) > 1 and is_scrap(text)
            yield sentence
    yield from _marked_numbers(numbers)


def _marked_numbers(run: list[Sentence]) -> list[Sentence]:
    """Marks numbers that stand in a row. They are a table's column, unless they count lines."""
    counts = len(run) > 2 and _counts_lines([each.text for each in run])
    for sentence in run:
        sentence.is_scrap, sentence.in_column = counts, len(run) > 1
    return run


def without(sentences: Iterable[Sentence], keep_all: bool) -> Iterator[Sentence]:
    """Yields the sentences that are no scraps. With `keep_all`, only bare punctuation is left out."""
    for sentence in sentences:
        is_plain = len(sentence.text) > 8 and not sentence.is_scrap and sentence.text[0].isalnum()
        if is_plain or (_has_content(sentence.text) and (keep_all or not _is_leftover(sentence))):
            yield sentence


def _is_leftover(sentence: Sentence) -> bool:
    """Returns whether a sentence is a scrap, now that it has proved to be no field's value."""
    text = sentence.text
    if sentence.is_scrap or sentence.in_column or len(text) > 8:
        return sentence.is_scrap
    if number := _NUMBER.fullmatch(text):
        return number[1].isascii() and 0 < int(number[1]) <= _MAX_LINE_NUMBER
    return is_scrap(text) or bool(_ENUMERATOR.fullmatch(text))


def _counts_lines(words: Sequence[str]) -> bool:
    """Returns whether most of the words are numbers that count up, as those down a margin do."""
    numbers = [int(number[1]) for word in words if (number := _NUMBER.fullmatch(word))]
    steps = sum(after == before + 1 <= _MAX_LINE_NUMBER for before, after in pairwise(numbers))
    return steps >= max(2, 0.6 * (len(words) - 1))
