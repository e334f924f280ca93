"""This module holds the patterns in a line's wording that tell whether it is boilerplate."""

import re
from collections.abc import Sequence

from snowsift.segmentation import cues
from snowsift.segmentation.model import Line

MAX_LENGTH = 160
"""A longer line is never boilerplate on its own."""

BARE_NUMBER = re.compile(r"\d{1,4}(?: of \d{1,4})?|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})")
# OCR reads a 1 as l, I or a bar, and a 0 as O.
MARKED_NUMBER = re.compile(
    r"[-\u2013\u2014] ?(?:\d{1,4}|[ivx]{1,5}) ?[-\u2013\u2014]"
    r"|\[?(?:pa[gq]e|pg\.?):? ?(?:[\dl|][\dlo|]{0,3}|i)(?: ?(?:[o0]f|/) ?[\dlio|]{1,4})?\]?"
    r"|\d{1,4} \(pages? \d{1,4}(?: (?:to|-) \d{1,4})?\)",
    re.IGNORECASE,
)
OUTER_NUMBER = re.compile(r"^\d{1,4} | \d{1,4}$")
NUMBERED_PART = re.compile(
    r"\b(?:day|pod|visit|week|cycle|exhibit|schedule|appendix|annex|article|section|chapter|figure|table"
    r"|step|specimen) ?#?\d+",
    re.IGNORECASE,
)
"""This matches a count that may go up with the pages, but is not a page number."""

NUMBER_AND_TITLE = re.compile(r"^\d{1,4} [|\u2022] \D+$|^\D+ [|\u2022] \d{1,4}$")
NAMES_PAGE = re.compile(r"\bpage:? ?\d{1,4} ?(?:of|/) ?\d{1,4}\b|[^a-z ] ?\bpage \d{1,4}$", re.IGNORECASE)
PRINTED = re.compile(r"(?:(?:date )?printed|print date)\b.{0,60}\d[/.-]\w{1,3}[/.-]\d\d", re.IGNORECASE)
IDENTIFIER = re.compile(r"\d{5}|https?://|www\.")
CONTACT = re.compile(
    r"\d{3}(?:\) ?|[ .-])\d{3}[ .-]\d{4}\b|\b(?:Tel|Telephone|Phone|Fax)\b\W{0,3}[\d+]|www\.|\w@\w"
    r"|\b[A-Z]{2},? \d{5}\b|\bP\.? ?O\.? Box\b"
    r"|\d (?:\w+\.? ){1,3}(?i:street|st|avenue|ave|road|rd|drive|boulevard|blvd|lane|way|parkway|plaza)\b"
)
LEGAL_NOTICE = re.compile(
    r"confidential|privileged|intended (?:recipient|only|solely)|rights reserved|copyright|\xa9"
    r"|printed (?:on|by)|re-?disclos",
    re.IGNORECASE,
)
FINDING = re.compile(
    r"^(?:no (?!\d)[a-z]|denies|allerg(?:y|ies) ?:|allergic to"
    r"|(?:diagnos[ie]s|impression|assessment|plan) ?:)"
    r"|\d ?(?:mg|mcg|ml|units)\b",
    re.IGNORECASE,
)
"""This matches what a template may repeat at the top of every day's note, and a reviewer still needs."""

FAX_PAGE = re.compile(r"\b(?:p|pg|page)[.: ]{0,2}\d{1,4}\b|\b0\d{2,3}/\d{3,4}\b", re.IGNORECASE)
_FAX_SIGNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bfax|\bfrom ?:.*\bto ?:|(?:\bno\. ?|#|\bt-)\d{3,4} p\b",
        r"\b\d\d?:\d\d",
        r"\b\d{1,4}[/.-]\w{1,3}[/.-]\d{2,4}\b|\b[a-z]{3}\.? ?\d\d?[.,] ?\d{4}",
        r"\d{3}\)?[ .-]?\d{3}[ .-]?\d{4}\b",
        FAX_PAGE.pattern,
    )
]
_UNIT = re.compile(r"(?:mg|mcg|g|kg|ml|cc|mm|cm|percent|(?:unit|minute|hour|day|week|month|year|time)s?)\b")


def is_fax_banner(text: str) -> bool:
    return sum(bool(sign.search(text)) for sign in _FAX_SIGNS) >= 4 and not cues.is_prose(text)


def interrupts(lines: Sequence[Line], first: int, last: int | None = None, *, surely: bool = False) -> bool:
    """Returns whether the lines from `first` to `last` interrupt a sentence that they are not part of.

    Hasty notes leave out full stops and capitals, so `surely` also requires that the line above ends on a
    word that ends no sentence.
    """
    after = (first if last is None else last) + 1
    above = next((o.text for o in reversed(lines[max(first - 12, 0) : first]) if not o.drop_reason), "")
    below = next((o.text for o in lines[after : after + 12] if not o.drop_reason), "")
    if not cues.is_prose(above[-200:]) or cues.ends_sentence(above) or above.endswith(":"):
        return False
    if _UNIT.match(below) or cues.is_list_item(below) or (surely and not cues.is_unfinished(above)):
        return False
    return cues.starts_in_lower_case(below) or (
        above.endswith((" the", " of", " a")) and cues.is_prose(below)
    )
