"""Plain text, whose title, abstract, headings, captions and references show only in how they read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from snowsift.gwas.article import Article, Section
from snowsift.gwas.reading import front, headings, ids, wrapping
from snowsift.gwas.reading.draft import LABEL, Draft, check_length
from snowsift.gwas.reading.spelling import clean, without_glued_citations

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


def read(text: str, title: str = "") -> Article:
    """`title` is given where the print shows it, and is then no part of the text."""
    check_length(len(text))
    lines = [_DECORATION.sub("", line) for line in text.splitlines()]
    paragraphs = [
        each if "\t" in each else clean(without_glued_citations(each)) for each in wrapping.paragraphs(lines)
    ]
    paragraphs = [each for each in paragraphs if each]
    draft = Draft()
    start = front.read(paragraphs, title, draft)
    for each in _read_body(paragraphs[start:], draft):
        if each.is_table:
            draft.table(each.caption, [each.rows], each.notes)
        else:
            draft.figure(each.caption)
    # Further on, an id is that of a cited article.
    own = [each for each in paragraphs[: start + 2] if len(each) < 300]
    return draft.article(ids.in_text(" ".join(own)))


def _read_body(paragraphs: Sequence[str], draft: Draft) -> list[_Float]:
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
            draft.end_body()
        elif headings.is_known(text) and not text[0].islower():
            current, in_references = None, False
            if section := headings.section_of(text):
                past_body = section == Section.OTHER
            draft.heading(text)
        # Letters print their references under no heading.
        elif _CITED.match(text) or (number == cited + 1 > 1 and not front.is_heading(text)):
            current, cited = None, number
        elif not in_references and headings.section_of(text[:50].partition(":")[0]) == Section.OTHER:
            current = None
            draft.placed(Section.OTHER, text)
        elif current and (past_body or _belongs_to(current, text)):
            (current.notes if current.rows else current.caption).append(text)
        elif not in_references:
            current = None
            if front.is_heading(text):
                draft.heading(text)
            else:
                draft.paragraph(text)
    return floats


def _belongs_to(current: _Float, text: str) -> bool:
    """Amid the body, only a table's footnote does, or the caption under a bare label."""
    return bool(_FOOTNOTE.match(text)) if current.rows else not any(current.caption)
