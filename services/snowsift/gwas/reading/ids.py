"""This module tells PubMed ids from the other numbers that articles and their files carry."""

import re
from collections.abc import Container, Iterable, Mapping
from pathlib import PurePosixPath

_ID = r"([1-9][0-9]{0,8})"
_TAGGED = re.compile(rf"(?<![a-z])(?:pmid|pubmed(?: ?id)?)[\s:_-]{{0,3}}{_ID}(?!\d)", re.I)
# Among other words only a number of today's length counts: a shorter one is a year or a manuscript's.
_IN_NAME = re.compile(rf"^{_ID}(?: \(\d+\))?$|^([1-9][0-9]{{6,7}})[ _-]+[^\W\d]|[ _]([1-3][0-9]{{7}})$")
_YEAR, _MONTH, _DAY = r"(?:199\d|20[0-3]\d)", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = re.compile(f"{_YEAR}{_MONTH}{_DAY}|{_DAY}{_MONTH}{_YEAR}|{_MONTH}{_DAY}{_YEAR}")


def first(values: Iterable[object]) -> str:
    texts = (str(value).strip() for value in values)
    return next((text for text in texts if re.fullmatch(_ID, text)), "")


def in_details(details: Mapping[str, str]) -> str:
    """Returns the id that an article states. Its BioC id counts only in a collection from PubMed."""
    from_pubmed = (
        details.get("source", "").lower() in ("pubmed", "pubtator") and "article-id_pmc" not in details
    )
    stated = first(map(details.get, ["article-id_pmid", "pmid", *(["id"] if from_pubmed else [])]))
    return stated or in_text(details.get("front matter", "")) or in_text(details.get("margins", ""))


def in_text(text: str) -> str:
    match = _TAGGED.search(text)
    return match[1] if match else ""


def in_file_name(name: str, curated: Container[str] = ()) -> str:
    """Returns the id in a file's name. Among other words, one that reads as a date must be `curated`."""
    stem = re.sub(r"(\.[A-Za-z]\w*)+$", "", PurePosixPath(name.replace("\\", "/")).name)
    match = None if "pmc" in stem.lower() else _IN_NAME.search(stem)
    number = first(match.groups()) if match else ""
    is_date = match and not match[1] and _DATE.fullmatch(number) and number not in curated
    return in_text(stem) or ("" if is_date else number)
