"""This module parses the cells of the Catalog's tables, however a spreadsheet has spelt them.

A parser's ValueError has the end of a sentence about the cell, such as "is not a whole number".
"""

import re
from collections.abc import Mapping
from decimal import Decimal

from snowsift.gwas.catalog import ANCESTRIES, NOT_REPORTED, Term

_MISSING = {"", "nr", "na", "n/a", "#n/a", "nan", "null", "\\n", "none", "-", "not reported"}
_UNCURATED = "not yet curated"
_STAGES = {"initial": "initial", "discovery": "initial", "replication": "replication"}
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s])\d{3}(?:\1\d{3})*(?=(?:(?!\1)[.,]0+)?$)")
_DECIMAL = re.compile(r"\d{1,15}(?:[.,]\d{1,20})?(?:e\+?\d{1,2})?", re.I)
_PMID_PREFIX = re.compile(r"^(?:pmid:?|\S*pubmed[\w.]*/)\s*", re.I)
_SEPARATOR = re.compile(r"[,;|\n]")
_AFTER_BRACKET = re.compile(r"(?<=[()])")
# This matches the rest of a name that has a comma: "China, Hong Kong SAR" or "Korea, Republic of".
_COUNTRY_TAIL = re.compile(r".* (?:of|of the|SAR)|Province of China", re.I)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def text(cell: str) -> str:
    """Returns the cell with plain spaces, and without the NULs that pad fixed-width exports."""
    return " ".join(cell.replace("\0", "").split())


def whole_number(cell: str) -> int:
    """Parses a count or an id. Neither has a fraction, so three digits after a separator are thousands."""
    if re.fullmatch(r"\d{1,3}\.000", cell):
        raise ValueError("could mean units or thousands. Write it in digits alone")
    if grouped := _GROUPED.match(cell):
        return int(re.sub(r"\D", "", grouped[0]))
    if not _DECIMAL.fullmatch(cell) or (number := Decimal(cell.replace(",", "."))) != int(number):
        raise ValueError("is not a whole number")
    # A spreadsheet writes E+07 for a number that it rounded. Programs write E7, and leave out only zeros.
    if "+" in cell and int(number.as_tuple().exponent) > 0:
        raise ValueError("was rounded by a spreadsheet. Format the column as a number, and save it again")
    return int(number)


def is_unpublished(pmid_cell: str) -> bool:
    """Returns whether the cell has what the Catalog writes for a study that has no article yet."""
    return pmid_cell.casefold() in ("na", _UNCURATED)


def pmid(cell: str) -> str:
    if cell.casefold() == _UNCURATED:
        raise ValueError("marks an unpublished study, which has no article to learn from. Delete the row")
    if is_missing(cell):
        raise ValueError("is no PubMed id. Fill it in, or delete the row")
    if cell.upper().startswith("PMC"):
        raise ValueError("is a PMC id. Give the PubMed id")
    return str(whole_number(_PMID_PREFIX.sub("", cell).rstrip("/")))


def individuals(cell: str) -> int | None:
    return None if is_missing(cell) else whole_number(cell)


def trait(cell: str) -> str:
    """Returns the trait, or an empty string if the row says that none is reported."""
    if not cell:
        raise ValueError(f"is not a trait. Fill it in, or write {NOT_REPORTED}")
    return "" if is_missing(cell) else text(cell)


def stage(cell: str) -> str:
    if not is_missing(cell) and cell.casefold() not in _STAGES:
        raise ValueError('is neither "initial" nor "replication"')
    return _STAGES.get(cell.casefold(), "")


def listed(cell: str) -> list[str]:
    """Returns the items of a list. A comma between brackets separates nothing."""
    items: list[list[str]] = [[]]
    for stretch in _AFTER_BRACKET.split(cell):
        first, *others = [stretch] if stretch.endswith(")") else _SEPARATOR.split(stretch)
        items[-1].append(first)
        items += ([other] for other in others)
    return [item for parts in items if (item := text("".join(parts)))]


def terms(uri_cell: str, label_cell: str, known: Mapping[str, str]) -> list[Term]:
    """Pairs the URIs with their labels.

    Commas separate the labels, but also occur inside some. Labels that are `known` from other rows settle
    which is which.
    """
    uris, left = listed(uri_cell), label_cell
    labels: dict[str, str] = {}
    rest = list(uris)
    while len(rest) > 1 and left.count(", ") != len(rest) - 1:
        if left.startswith(f"{known.get(rest[0])}, "):
            left = left[len(known[rest.pop(0)]) + 2 :]
        elif left.endswith(f", {known.get(rest[-1])}"):
            left = left[: -len(known[rest.pop()]) - 2]
        else:
            break
    else:
        labels = dict(zip(rest, left.split(", ", len(rest) - 1), strict=False))
    return [Term(uri, labels.get(uri) or known.get(uri, "")) for uri in uris]


def ancestries(cell: str) -> tuple[str, ...]:
    names = (NOT_REPORTED if is_missing(item) else _ANCESTRY.get(_key(item), item) for item in listed(cell))
    return tuple(dict.fromkeys(names)) or (NOT_REPORTED,)


def countries(cell: str) -> tuple[str, ...]:
    names: list[str] = []
    for item in listed(cell):
        if names and _COUNTRY_TAIL.fullmatch(item) and (not item.endswith("SAR") or names[-1] == "China"):
            names[-1] += f", {item}"
        elif not is_missing(item):
            names.append(item)
    return tuple(dict.fromkeys(names))


def _key(ancestry: str) -> str:
    return re.sub(r"\(.*\)|\bancestry$|[\W_]", "", ancestry.casefold().replace("/", " or "))


_ANCESTRY = {_key(name): name for name in ANCESTRIES}
