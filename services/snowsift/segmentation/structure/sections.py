"""This module finds the heading that each sentence stands under.

Markup and the usual clinical headings always open a section. Any other heading opens one only if it is
written as prominently as the heading before it. A family history is different: what it holds is not about
the patient, so any label ends it that is not about the family.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, pairwise

from snowsift.segmentation import cues
from snowsift.segmentation.model import Sentence
from snowsift.segmentation.structure import headings, lists
from snowsift.segmentation.structure.headings import Label
from snowsift.v1.ocr_pb2 import Paragraph

_SOAP = "SOAP"
_NEVER_A_HEADING = re.compile(
    r"(?:(?:patient )?name|mrn|dob|date|time|page|acc(?:oun)?t|re|to|from|cc|attn|tel|phone|fax|q|a|nb|note"
    r"|the|mrs?|ms|dr|by|dear)\b",
    re.IGNORECASE,
)
_FAMILY_FIELD = re.compile(
    r"(?:[mf]|age|onset|status|comments?|notes?|details|alive|living|deceased|cause|other|adopted|ancestry"
    r"|ethnicity|consanguinity|pertinent|positives?|negatives?|neg|denies|problem|condition|history$)\b",
    re.IGNORECASE,
)
_ABOUT_PATIENT = re.compile(
    r"(?:(?:The|This) patient|Patient|Pt|On exam\w*|Today|I|We|Mrs?|Ms|.{0,60} your?\b.{0,60}\?)(?!\w)"
)
_PRONOUN = re.compile(r"(?:He|She|His|Her)\b")
_ARTICLE_PART = re.compile(r"summary|discussion|conclusions?|results|description|comments?", re.IGNORECASE)


class _Style(IntEnum):
    """These are the ways to write a heading, the least prominent first."""

    RUN_IN = 0
    ALONE = 1
    CAPITALS = 2
    MARKUP = 3


@dataclass(slots=True)
class _Section:
    name: str = ""
    style: _Style = _Style.RUN_IN
    is_clinical: bool = False
    is_numbered: bool = False
    is_run_in: bool = False
    is_family: bool = False
    last: Sentence | None = None
    """This is the latest sentence after the heading."""
    outer: "_Section | None" = None
    """A label in a list item or a table's row holds only for that, and then the outer section goes on."""


def assign(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yields the sentences with their `section`. Each attachment has sections of its own."""
    by_file: defaultdict[int, _Section] = defaultdict(_Section)
    for sentence, following in pairwise(chain(sentences, [None])):
        assert sentence is not None
        section = by_file[sentence.line.embedded_file]
        if section.outer and (sentence.opens_line or sentence.is_item):
            section = section.outer
        if sentence.opens_line and section.name and _has_lapsed(section, sentence):
            section = _Section()
        if opened := _opened(section, sentence, following):
            section = opened
        else:
            section.last = sentence
        by_file[sentence.line.embedded_file], sentence.section = section, section.name
        yield sentence


def _has_lapsed(section: _Section, sentence: Sentence) -> bool:
    """Returns whether a new line or paragraph ends the section, though it has no heading."""
    if not section.is_family and not (section.is_run_in and headings.is_past_history(section.name)):
        is_field = section.style == _Style.RUN_IN and not (section.is_clinical or section.is_numbered)
        return is_field and sentence.opens_paragraph
    text = sentence.text
    if headings.RELATIVE.search(text) or not (section.is_run_in or section.last):
        return False
    if section.is_run_in and sentence.opens_paragraph and _PRONOUN.match(text):
        return True
    is_apart = sentence.opens_paragraph or (section.is_run_in and section.is_family)
    return is_apart and bool(_ABOUT_PATIENT.match(text))


def _opened(section: _Section, sentence: Sentence, following: Sentence | None) -> _Section | None:
    """Returns the section that the sentence opens, if it opens one."""
    label = headings.label_of(sentence.text)
    if sentence.line.kind == Paragraph.KIND_HEADING:
        if not sentence.opens_line:
            return None
        if not (label and label.is_clinical):
            name = " ".join(sentence.text[: headings.MAX_CHARACTERS].partition("\n")[0].split()).rstrip(":. ")
            label = Label(name, name, ":", "", False)
        style = _Style.MARKUP
    elif label and label.name:
        style = _Style.CAPITALS if label.name.isupper() else _Style.RUN_IN if label.value else _Style.ALONE
        if label.name in _SOAP and _continues_soap(section, label, sentence):
            return _Section(label.name, _Style.CAPITALS, is_clinical=True)
        is_heading = _is_clinical_heading if label.is_clinical else _is_other_heading
        if not is_heading(section, label, style, sentence, following):
            return None
    else:
        return None
    if section.name and _is_subheading(section, label, following):
        return None
    is_numbered, is_family = label.name != label.title, headings.is_family(label.title)
    is_item = sentence.is_item and not (is_numbered and (section.is_numbered or not section.name))
    is_local = label.value and (is_item or label.separator == "|" or label.title.lower().startswith("return"))
    outer = (_Section() if section.is_family and is_item else section.outer or section) if is_local else None
    is_family &= label.is_clinical or style == _Style.MARKUP or "history" in label.title.lower()
    return _Section(
        label.name, style, label.is_clinical, is_numbered, bool(label.value), is_family, outer=outer
    )


def _continues_soap(section: _Section, label: Label, sentence: Sentence) -> bool:
    """Returns whether a letter is the next heading of a SOAP note, and not a pulse or a specimen."""
    if label.separator != ":" or len(label.name) > 1 or label.value[:1].isdigit():
        return False
    if label.name == "S":
        return sentence.opens_line and not section.name
    return section.is_family or section.name == _SOAP[_SOAP.index(label.name) - 1]


def _is_clinical_heading(
    section: _Section, label: Label, style: _Style, sentence: Sentence, following: Sentence | None
) -> bool:
    """Returns whether a clinical heading's words are written as a heading, and not as an item or in prose."""
    title, separator = label.title, label.separator
    if separator == ":":
        # These are a letter's copies, and the height of the fundus.
        return title != "cc" and not (title == "FH" and re.match(r"\d+ ?cm", label.value))
    if separator == " ":
        return sentence.opens_line and (section.is_family or label.value[0].isupper())
    if separator == "|":
        return "|" not in label.value and not (section.is_family and headings.RELATIVE.search(label.value))
    if len(title) <= 2:
        # In a list of problems, "PE" and "FH" are diseases.
        detail = label.value or (following.text if following else "")
        return section.is_family or (title == "FH" and bool(headings.RELATIVE.search(detail)))
    if label.name != title:
        return section.is_numbered or section.is_family or not section.is_clinical or "istory" in title
    if sentence.is_item:
        return bool(label.value)
    if separator == ".":
        return cues.is_heading(title)
    return sentence.opens_line or title[0].isupper()


def _is_other_heading(
    section: _Section, label: Label, style: _Style, sentence: Sentence, following: Sentence | None
) -> bool:
    title, is_numbered = label.title or label.name, label.name != label.title
    if not title[0].isalpha() or _NEVER_A_HEADING.match(title):
        return False
    if sentence.line.kind == Paragraph.KIND_TABLE_ROW or cues.has_verb(title) or cues.is_answer(title):
        return False
    if (cues.is_unfinished(title.lower()) and not title.isupper()) or title.lower().endswith((" for", " of")):
        return False
    if label.separator == ":" and not section.is_family and lists.is_lead_in(f"{title}:"):
        # What "Pertinent negatives:" governs is in its own sentence, and must not reach the next.
        return False
    if is_numbered:
        if _is_next_number(section, label) and sentence.opens_line and label.separator in ("", ":"):
            return True
        in_list = (
            section.is_clinical and not section.is_numbered and not _ARTICLE_PART.fullmatch(section.name)
        )
        if in_list or label.name.startswith("Q.") or (label.name.startswith("A.") and label.separator):
            return False
        return section.style != _Style.MARKUP and _heads_prose(label, sentence, following)
    if sentence.is_item:
        return False
    if label.separator == ":":
        if section.is_family:
            return True
        if len(title) < 3:
            return False
        is_sibling = style >= section.style and (style != _Style.RUN_IN or bool(section.name))
        return is_sibling and title[0].isupper() and (sentence.opens_line or style == _Style.CAPITALS)
    if label.separator in ("-", "\u2013") and section.is_family:
        return sentence.opens_line and section.is_run_in
    if label.separator or not (sentence.opens_line and following and following.opens_line):
        return False
    if section.is_family:
        return not any(map(str.isdigit, title)) and _ends_family(section, title, sentence, following)
    if style == _Style.CAPITALS:
        has_words = max(map(len, title.split())) > 4 and not any(map(str.isdigit, title))
        is_apart = sentence.opens_paragraph or not section.is_clinical or cues.is_prose(following.text)
        return has_words and is_apart and section.style != _Style.MARKUP and not _is_capital_line(following)
    return section.style == style and sentence.opens_paragraph and _heads_prose(label, sentence, following)


def _is_next_number(section: _Section, label: Label) -> bool:
    """Returns whether the label's number comes after that of a clinical heading."""
    first, second = (name.partition(" ")[0].rstrip(".)") for name in (section.name, label.name))
    return section.is_clinical and first.isdecimal() and second == str(int(first) + 1)


def _ends_family(section: _Section, title: str, sentence: Sentence, following: Sentence) -> bool:
    """Returns whether a short line in a family history is a heading, and not one more disease in a list."""
    if not (cues.is_heading(title) or (sentence.opens_paragraph and title.count(" ") < 4)):
        return False
    last = section.last
    if last is None:
        return section.is_run_in
    is_like_last = cues.is_heading(last.text) and last.text.isupper() == title.isupper()
    if is_like_last and last.opens_paragraph >= sentence.opens_paragraph:
        return not cues.is_heading(following.text)
    return True


def _heads_prose(label: Label, sentence: Sentence, following: Sentence | None) -> bool:
    """Returns whether the label is written as a title, and has running text after it."""
    is_short = label.name != label.title and sentence.opens_paragraph and label.title.count(" ") < 3
    if not cues.is_heading(label.title or label.name) and not (is_short and label.title[:1].isupper()):
        return False
    if label.name.isupper() and not label.separator and sentence.opens_line:
        return following is not None and not _is_capital_line(following)
    text = label.value or (following.text if following else "")
    return cues.is_prose(text) and (len(text) > 60 or not (following and following.is_item))


def _is_capital_line(sentence: Sentence) -> bool:
    """Returns whether the sentence may be one more item of a list in capitals."""
    return len(sentence.text) < 40 and sentence.text.isupper() and not sentence.text.endswith(".")


def _is_subheading(section: _Section, label: Label, following: Sentence | None) -> bool:
    title = label.title
    if not section.is_family:
        is_part = headings.BODY_SYSTEM.match(title) or headings.DISEASE.search(title)
        is_new = label.is_clinical and not title.lower().startswith(("vital", "mental"))
        return bool(is_part) and not is_new and headings.lists_systems(section.name)
    if _FAMILY_FIELD.match(title) and not (label.is_clinical and " " in title):
        return True
    if headings.RELATIVE.search(title):
        return not (label.is_clinical and headings.is_family(title))
    if label.is_clinical:
        return False
    detail = label.value or (following.text if following else "")
    if headings.DISEASE.search(title):
        return not cues.is_prose(detail) or bool(headings.RELATIVE.search(detail))
    return bool(headings.RELATIVE.search(" ".join(detail[:60].split()[:2])))
