"""This module judges whether a PDF's text layer can be trusted. No check needs to know the language."""

import re
import unicodedata

_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0e-\x1b\x7f-\x9f\ue000-\uf8ff\ufffd]")
_LATIN_WORD = re.compile("[A-Za-z]{4,}")
_VOWEL = re.compile("[aeiouyAEIOUY]")
_STRAY_SYMBOL = re.compile(r"[^\W\d_][!#$%&*+;<=>?@\\^`{|}~]+\w|\w[!#$%*;<>?\\^`{|}~]+[^\W\d_]")
_RUN_TOGETHER = re.compile("[a-z]{25,}")
_ACCENTED = re.compile("[\xc0-\xff]")
_CAPITAL_INSIDE = re.compile("[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_COMMON_LETTERS = "aeinorst"
"""These make up half or more of the text in most languages with the Latin alphabet.

They are only a third of random letters.
"""


def is_garbled(text: str) -> bool:
    """Returns whether the text looks like that of a font without a character map.

    Such a font gives control codes, or letters and symbols at random.
    """
    tokens = text.split()
    # A lone unmapped character is a bullet or a tick box from a symbol font.
    unmapped = sum(len(_UNMAPPED.findall(token)) for token in tokens if len(token) > 1)
    visible = sum(map(len, tokens))
    if unmapped > visible / 10:
        return True
    latin = _LATIN_WORD.findall(text)
    if len(latin) >= 10 and sum(not _VOWEL.search(word) for word in latin) > len(latin) / 3:
        return True
    if len(tokens) >= 10 and sum(bool(_STRAY_SYMBOL.search(token)) for token in tokens) > len(tokens) / 4:
        return True
    # Dot leaders and ruled lines do not count as symbols.
    symbols = len(re.findall(r"[^\w\s.\-=*|]", text))
    if visible >= 40 and max(symbols, len(_ACCENTED.findall(text))) > visible / 2:
        return True
    return _has_wrong_letters(text) or _has_wrong_spaces(text, tokens)


def is_bad_ocr(text: str) -> bool:
    """Returns whether the text looks like the OCR of a page that was upside down or sideways.

    Such text has capitals inside many words. So does source code.
    """
    words = set(_LATIN_WORD.findall(text))
    return sum(bool(_CAPITAL_INSIDE.search(word)) for word in words) > max(7, len(words) / 8)


def _has_wrong_letters(text: str) -> bool:
    # Each word counts once, and none in capitals, so that a table's units and codes do not decide.
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    letters = "".join(set(re.findall("[a-z]{3,}", plain)))
    return len(letters) >= 150 and sum(map(letters.count, _COMMON_LETTERS)) < 0.4 * len(letters)


def _has_wrong_spaces(text: str, tokens: list[str]) -> bool:
    """Returns whether there is a space after every letter, or none between words.

    Grids and gene sequences are not flagged, since they have few distinct letters.
    """
    apart = "".join(token for token in tokens if len(token) == 1 and "a" <= token <= "z")
    together = "".join(_RUN_TOGETHER.findall(text))
    visible = sum(map(len, tokens))
    return any(len(part) > max(40, visible / 2) and len(set(part)) >= 15 for part in (apart, together))
