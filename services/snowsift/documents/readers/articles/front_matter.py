"""This module finds the title and the abstract among the first paragraphs of plain text."""

import re
from collections.abc import Sequence

from snowsift.documents.model import Section
from snowsift.documents.readers.articles import headings
from snowsift.documents.readers.articles.builder import ArticleBuilder

_LONGEST_ABSTRACT = 5000
_MASTHEAD = re.compile(
    r"(?:pmc?id|pubmed id|doi|https?|published (?:in|online)|copyright|author manuscript)\b|\u00a9"
    r"|(?:(?:original|research|brief|hhs public|nih public|open) )?(?:article|letters?|report|paper|access)$"
    r"|.{0,80}\b(?:19|20)\d\d\b.{0,12}; ?\d+",
    re.I,
)
_ABSTRACT = re.compile(r"(?:abstract|summary)(?:$|\s*[:.-]\s*)|(?-i:(?:Abstract|ABSTRACT) (?=[A-Z]))", re.I)
# A list's item, a count or several sentences. A heading is no block, so the extractors would miss these.
_NO_HEADING = re.compile(r"^[\u2022*-] |[,;]$|\d,\d{3}|^.{60,}[a-z]{3}\. \S")
_RUN_IN = re.compile(r"([A-Z][A-Za-z ,/&]{2,45}?)(?::|\.| -) (?=\S)")
_PART = re.compile(
    r"background|objectives?|aims?|purpose|context|importance|rationale|introduction|design|setting"
    r"|participants|patients|subjects|methods?|outcome|measure|results?|findings|conclusions?|interpretation",
    re.I,
)
_CONCLUDING = re.compile(r"conclusion|interpretation|discussion|significance", re.I)
_AFTERWORD = re.compile(
    r"(?:funding|limitations?|capsule summary"
    r"|.*(?:impact|registration|significance|relevance|implications)):?",
    re.I,
)


def is_heading(text: str) -> bool:
    words = text.count(" ") + 1
    if "\t" in text or words > 25 or _NO_HEADING.search(text):
        return False
    return headings.is_known(text) or not (text.endswith((".", ".)", '."')) or text[0].islower())


def read(paragraphs: Sequence[str], title: str, builder: ArticleBuilder) -> int:
    """Adds the title, the byline and the abstract, and returns where the body starts."""
    at = 0
    if not title:
        at = next((at for at, text in enumerate(paragraphs) if not _MASTHEAD.match(text)), 0)
        first = paragraphs[at] if paragraphs else ""
        opens_section = headings.is_known(first) or _ABSTRACT.match(first)
        if len(first) < 400 and "\t" not in first and not opens_section:
            title, at = first.removeprefix("Title: "), at + 1
    builder.placed(Section.TITLE, title)

    start, marked = _abstract_start(paragraphs, at)
    for text in paragraphs[at:start]:
        builder.placed(Section.OTHER, text)
    rest = list(paragraphs[start:])
    if marked and (label := _ABSTRACT.match(rest[0])):
        rest[0] = rest[0][label.end() :]
        if not rest[0]:
            start, rest = start + 1, rest[1:]
    parts, length = _structured(rest, marked) or _unstructured(rest)
    for heading, text in parts:
        builder.placed(Section.ABSTRACT, text, heading)
    return start + length


def _abstract_start(paragraphs: Sequence[str], at: int) -> tuple[int, bool]:
    """Returns where the abstract would start, and whether a heading says so."""
    unmarked = None
    for index, text in enumerate(paragraphs[at : at + 150], at):
        if _ABSTRACT.match(text) and (unmarked is None or text.lower().startswith("abstract")):
            return index, True
        section = headings.section_of(text)
        if unmarked is None and (section or _is_prose(text) or (is_heading(text) and _PART.match(text))):
            unmarked = index
        if section and section != Section.OTHER:
            break
    return at if unmarked is None else unmarked, False


def _is_prose(text: str) -> bool:
    """Returns whether a text is prose, unlike a list of authors or their addresses."""
    words = text.split()
    return not is_heading(text) and sum(w[0].islower() for w in words) > 1.5 * sum(w.istitle() for w in words)


def _structured(paragraphs: Sequence[str], marked: bool) -> tuple[list[tuple[str, str]], int] | None:
    """Returns an abstract's parts, such as Background and Methods, and how many paragraphs they take."""
    parts: list[tuple[str, str]] = []
    at, concluded = 0, False
    while at < len(paragraphs):
        text = paragraphs[at]
        if (label := _RUN_IN.match(text)) and (_PART.search(label[1]) or _AFTERWORD.fullmatch(label[1])):
            part, step = (label[1], text[label.end() :]), 1
        elif at + 1 < len(paragraphs) and _heads(text, paragraphs[at + 1]):
            part, step = (text, paragraphs[at + 1]), 2
        elif parts and not concluded and not is_heading(text):
            part, step = (parts[-1][0], text), 1
        else:
            break
        if concluded and not (_AFTERWORD.fullmatch(part[0]) or _CONCLUDING.match(part[0])):
            break
        parts.append(part)
        at += step
        concluded = concluded or (len(parts) > 1 and bool(_CONCLUDING.search(part[0])))
    length = sum(len(text) for _, text in parts)
    # A short article has the same headings, but no body after them.
    has_body = sum(map(len, paragraphs[at:])) > 2 * length or any(
        headings.section_of(text) in (Section.INTRODUCTION, Section.METHODS) for text in paragraphs[at:]
    )
    return (parts, at) if concluded and length < _LONGEST_ABSTRACT and (has_body or marked) else None


def _heads(heading: str, text: str) -> bool:
    """Returns whether a heading heads the text. Under "Design", a few words may look like a heading too."""
    terse = _PART.search(heading) and not headings.is_known(heading) and not headings.is_known(text)
    return is_heading(heading) and bool(terse or not is_heading(text))


def _unstructured(paragraphs: Sequence[str]) -> tuple[list[tuple[str, str]], int]:
    """Returns all up to the heading "Introduction", or one paragraph where, as in a letter, there is none."""
    end = next(
        (at for at, text in enumerate(paragraphs) if is_heading(text) or "\t" in text), len(paragraphs)
    )
    introduced = end < len(paragraphs) and headings.section_of(paragraphs[end]) == Section.INTRODUCTION
    if not introduced or sum(map(len, paragraphs[:end])) > _LONGEST_ABSTRACT:
        end = min(end, 1)
    return [("", text) for text in paragraphs[:end]], end
