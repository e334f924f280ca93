"""This module spells every format as PubMed Central's BioC does: in ASCII, and without citations."""

import functools
import re
import unicodedata

CITATION = "\ue000"
"""This stands where markup had a citation, until the brackets and commas around it are gone too."""

_SIGNS = {
    "\u2010\u2011\u2012\u2013\u2212": "-",
    "\u2014\u2015": " - ",
    "\u2018\u2019\u2032\u02bc": "'",
    "\u201c\u201d\u2033": '"',
    "\u00d7": "x",
    "\u2264\u2a7d": "<=",
    "\u2265\u2a7e": ">=",
    "\u00b1": "+-",
    "\u223c\u2248": "~",
    "\u00b7": ".",
    "\u00f8": "o",
    "\u00df": "ss",
}
_ASCII = {sign: spelled for signs, spelled in _SIGNS.items() for sign in signs}
_UNUSUAL = re.compile(r"[^\t\n\r -~]")
_CITATIONS = re.compile(rf"{CITATION}(?:[\s,;-]*{CITATION})*")
_AUTHOR_YEAR = r"[A-Z][\w'-]+(?: et al\.?| (?:and|&) [A-Z][\w'-]+),? (?:19|20)\d\d[a-z]?"
_BRACKETED = re.compile(
    rf"\[[1-9]\d{{0,2}}(?:(?:, |-|,(?!\d{{3}}))\d{{1,3}})*\]|\({_AUTHOR_YEAR}(?:; {_AUTHOR_YEAR})*\)"
    rf"|[(\[][ ,;{CITATION}-]*[)\]]"
)
_RAISED = "\u2070\u00b9\u00b2\u00b3\u2074-\u2079"
_RAISED_CITATION = re.compile(
    rf"(?:(?<=[^\W\d_]{{4}})|(?<=[.,;)]))[{_RAISED}]+(?:[,\u207b\u2013-][{_RAISED}]+)*"
)
_GLUED_CITATION = re.compile(
    r"(?:(?<=[a-z]{5})(?<!stage)(?<!phase)(?<!build)(?<!group)(?<!cohort)(?<!model)|(?<=[a-z]{3}[.,)]))"
    r"[1-9]\d?(?:[,\u2013-]\d\d?)*(?=[.,;]?$|[.,;] |(?<=[,\u2013-]\d) | [A-Z][a-z])"
)


def clean(text: str) -> str:
    if not text.isascii():
        text = _RAISED_CITATION.sub(CITATION, text)
    if not (text.isascii() and text.isprintable()):
        text = _UNUSUAL.sub(lambda found: _folded(found[0]), text)
    text = " ".join(text.split())
    if "[" in text or "(" in text:
        text = _BRACKETED.sub(CITATION, text)
    if CITATION in text:
        text = _CITATIONS.sub(CITATION, text).replace(f" {CITATION}", CITATION)
        text = re.sub(rf"{CITATION}(?=\w)", " ", text).replace(CITATION, "").strip()
    return text


def without_glued_citations(text: str) -> str:
    """Removes the numbers of "in Europeans12,13.", which were raised before the text lost its markup."""
    return _GLUED_CITATION.sub("", text)


@functools.lru_cache(4096)
def _folded(character: str) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character) in ("Cc", "Cf", "Cs") or "\u0300" <= character <= "\u036f":
        return ""
    if character in _ASCII:
        return _ASCII[character]
    if (parts := unicodedata.normalize("NFKD", character)) != character:
        return unicodedata.normalize("NFC", "".join(map(_folded, parts)))
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, "")):
        name = greek[2].replace("LAMDA", "LAMBDA")
        return name.lower() if greek[1] == "SMALL" else name.title()
    return character
