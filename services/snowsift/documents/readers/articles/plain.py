"""This module reads an article in plain text, where only the wording shows the headings and other parts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from snowsift.documents.model import ParsedDocument, Section
from snowsift.documents.readers.articles import front_matter, headings, wrapping
from snowsift.documents.readers.articles.builder import LABEL, ArticleBuilder, check_length
from snowsift.documents.readers.articles.spelling import clean, without_glued_citations

_DECORATION = re.compile(r"^#{1,6} +|^[=_*-]{3,}$")
_NUMBERED = re.compile(r"\[?(\d{1,3})\b")
_CITED = re.compile(
    r"\[?\d{1,3}[.\])]? ?(?:[a-z]{2,3} ){0,2}[A-Z][\w'-]+,? (?:[A-Z]\.?[ -]?){1,3}(?:[,.&]|et al).{0,600}"
    r"(?:\((?:19|20)\d\d\)|(?:19|20)\d\d[;.])"
)
_FOOTNOTE = re.compile(
    r"[*\u2020\u2021\u00a7#]|(?:Abbreviations?|Notes?)[:.]|[a-h] ?[A-Z]|[A-Z]{1,6}(?:,|:| ?=) "
)


@dataclass
class _Float:
    is_table: bool
    caption: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read(text: str, title: str = "") -> ParsedDocument:
    """Reads an article. Where the print shows the `title`, it is given apart from the text."""
    check_length(len(text))
    lines = [_DECORATION.sub("", line) for line in text.splitlines()]
    paragraphs = [
        each if "\t" in each else clean(without_glued_citations(each)) for each in wrapping.paragraphs(lines)
    ]
    paragraphs = [each for each in paragraphs if each]
    builder = ArticleBuilder()
    start = front_matter.read(paragraphs, title, builder)
    for each in _read_body(paragraphs[start:], builder):
        if each.is_table:
            builder.table(each.caption, [each.rows], each.notes)
        else:
            builder.figure(each.caption)
    # Further on, an id is that of a cited article.
    own = [each for each in paragraphs[: start + 2] if len(each) < 300]
    return builder.document({"front matter": " ".join(own)})


def _read_body(paragraphs: Sequence[str], builder: ArticleBuilder) -> list[_Float]:
    floats: list[_Float] = []
    current: _Float | None = None
    in_references = past_body = False
    cited = -1
    for text in paragraphs:
        number = int(numbered[1]) if (numbered := _NUMBERED.match(text)) else -1
        if "\t" in text:
            if not (current and current.is_table):
                if in_references and max(line.strip().count("\t") for line in text.split("\n")) < 2:
                    continue
                floats.append(current := _Float(is_table=True))
            current.rows += [list(map(clean, line.split("\t"))) for line in text.split("\n")]
        elif label := LABEL.match(text):
            floats.append(current := _Float(bool(label[1]), [text[label.end() :]]))
        elif headings.is_references(text):
            current, in_references, past_body = None, True, True
            builder.end_body()
        elif headings.is_known(text) and not text[0].islower():
            current, in_references = None, False
            if section := headings.section_of(text):
                past_body = section == Section.OTHER
            builder.heading(text)
        # Letters print their references under no heading.
        elif _CITED.match(text) or (number == cited + 1 > 1 and not front_matter.is_heading(text)):
            current, cited = None, number
        elif not in_references and headings.section_of(text[:50].partition(":")[0]) == Section.OTHER:
            current = None
            builder.placed(Section.OTHER, text)
        elif current and (past_body or _belongs_to(current, text)):
            (current.notes if current.rows else current.caption).append(text)
        elif not in_references:
            current = None
            if front_matter.is_heading(text):
                builder.heading(text)
            else:
                builder.paragraph(text)
    return floats


def _belongs_to(current: _Float, text: str) -> bool:
    """Returns whether a text amid the body is a table's footnote, or the caption under a bare label."""
    return bool(_FOOTNOTE.match(text)) if current.rows else not any(current.caption)
