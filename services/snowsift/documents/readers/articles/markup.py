"""This module reads XML's running text and its tables, for JATS and BioC alike."""

import html.entities
import re

from lxml import etree
from lxml.etree import _Element as Element

from snowsift.documents.readers.articles.builder import check_length
from snowsift.documents.readers.articles.spelling import CITATION, clean
from snowsift.errors import UnreadableFile

__all__ = ["Element", "grid", "parse", "tag", "text"]

FLOATS = {"fig", "fig-group", "table-wrap", "table-wrap-group", "boxed-text", "supplementary-material"}
_SILENT = FLOATS | {"fn", "tex-math", "annotation", "disp-formula", "object-id", "alt-text", "ref-list"}
_SPACED = {"break", "br", "p", "list-item", "hr", "label", "title", "term", "def"}
_TAKES_POWER = re.compile(r"(?:(?<![\d,.])10|(?<![^\W\d_])(?:[^\W\d_]|[ckm]m|chi))$")
_WIDEST_SPAN = 100


def parse(data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True)
    try:
        return etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        # The parser's own message quotes the document.
        if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING:
            raise UnreadableFile(
                "The XML is not in the encoding that it declares. Save it as UTF-8.", reason="TEXT_NOT_UTF8"
            ) from None
        raise UnreadableFile(
            f"The XML is damaged or cut short at line {error.lineno}, column {error.offset}. "
            "Download it again.",
            reason="FILE_DAMAGED",
        ) from None


def tag(element: Element) -> str:
    """Returns the tag without its namespace. Entities and processing instructions have none."""
    name: object = element.tag
    return name.rpartition("}")[2] if isinstance(name, str) else ""


def text(element: Element | None, in_cell: bool = False) -> str:
    """Returns the running text, without figures, tables and the marks of citations and footnotes."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        name = tag(child)
        if isinstance(child, etree._Entity):
            # The DTD is never loaded, and what it names is what HTML names.
            parts.append(html.entities.html5.get(f"{child.name};", " "))
        elif name == "xref" and child.get("ref-type") in ("bibr", "fn", "table-fn", "aff"):
            parts.append(CITATION)
        elif name == "sup":
            raised = text(child)
            parts.append(CITATION if _is_mark(raised, "".join(parts[-3:])[-8:], in_cell) else raised)
        elif name in _SPACED:
            parts.append(f" {text(child, in_cell)} ")
        elif name and name not in _SILENT:
            parts.append(text(child, in_cell))
        parts.append(child.tail or "")
    return "".join(parts)


def grid(table: Element) -> list[list[str]]:
    """Returns the rows of an XHTML or a CALS table. A cell that spans others is repeated in each."""
    names = {spec.get("colname"): at for at, spec in enumerate(table.iter("{*}colspec"))}
    rows: list[list[str]] = []
    above: dict[int, tuple[str, int]] = {}
    length = 0
    for number, row in enumerate(table.iter("{*}tr", "{*}row")):
        above = {at: span for at, span in above.items() if span[1] > number}
        cells = {at: content for at, (content, _) in above.items()}
        at = 0
        for cell in row.iterchildren("{*}td", "{*}th", "{*}entry"):
            content = clean(text(cell, in_cell=True))
            named = names.get(cell.get("nameend"), 0) - names.get(cell.get("namest"), 0) + 1 if names else 1
            height = _span(cell.get("rowspan"), 1) + _span(cell.get("morerows"), 0)
            for _ in range(max(1, min(_span(cell.get("colspan"), named), _WIDEST_SPAN))):
                while at in cells:
                    at += 1
                cells[at] = content
                if height > 1:
                    above[at] = (content, number + height)
            check_length(at)
        rows.append([cells.get(at, "") for at in range(max(cells, default=-1) + 1)])
        length += len(rows[-1]) + sum(map(len, rows[-1]))
        check_length(length)
    return rows


def _span(value: str | None, default: int) -> int:
    return int(value[:6]) if value and value.isdecimal() else default


def _is_mark(raised: str, before: str, in_cell: bool) -> bool:
    """Returns whether raised text points to a reference or a footnote, unlike a power or "2nd"."""
    if CITATION in raised:
        return True
    if re.fullmatch(r"\d[\d,\s\u2013-]*", raised):
        return bool(before[-1:].strip()) and not _TAKES_POWER.search(before)
    return in_cell and bool(re.fullmatch(r"[^\d+\u2212-](?:, ?\D)*|[*\u2020\u2021]+", raised.strip()))
