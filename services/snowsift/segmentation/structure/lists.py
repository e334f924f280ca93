"""This module finds where a list ends whose lead-in governs it, as "Denies:" and "Return if:" do."""

import re

from snowsift.segmentation import cues
from snowsift.segmentation.model import Sentence
from snowsift.segmentation.structure import headings
from snowsift.v1.ocr_pb2 import Paragraph

_MAX_LEAD_IN = 200
_MAX_ITEM = 160
_MAX_UNMARKED_WORDS = 8

_CONDITION = r"if(?! to\b)|unless|when|return|call|seek|watch|monitor"
_IS_CONDITIONAL = re.compile(rf"\b(?:{_CONDITION})\b", re.IGNORECASE)
_GOVERNS = re.compile(
    rf"\b(?:{_CONDITION}|den(?:y|ies|ied)|no(?= \w)|not(?! limited)|never|neg|negatives?|without"
    r"|absen(?:t|ce)|free of|rule[ds]? out|r/o|exclude[ds]?|risks?|history of|h/o)\b|^no ?:",
    re.IGNORECASE,
)
_OPEN_END = re.compile(
    r"\b(?:denies|(?:s?he|patient|pt) denied|if|for|of|without|following|any"
    r"|have|experience|develop|notice)$",
    re.IGNORECASE,
)
_MARK = re.compile(rf"(?P<box>{cues.CHECK_BOX})|(?P<number>\(?\d+[.)])|(?P<letter>\(?[A-Za-z]+[.)])|.")
_OTHER_STATEMENT = re.compile(
    r"(?:reports?|endorses|admits|complains|c/o|positives?|has|denies|states|notes|otherwise|all other"
    r"|pt|patient|he|she|the patient)\b",
    re.IGNORECASE,
)
_ADVICE = re.compile(r"(?:follow|continue|start|take|stop|plan|will)\b", re.IGNORECASE)


def is_lead_in(text: str) -> bool:
    """Returns whether a line or a sentence ends on words that change the meaning of a list below it."""
    # In "- alcohol: denies", the next item is no part of this one.
    if not text.endswith(":") and (not _OPEN_END.search(text[-16:]) or cues.is_list_item(text)):
        return False
    clause = text[-_MAX_LEAD_IN:].rpartition(". ")[2]
    is_relative = len(clause) < 30 and clause.endswith(":") and headings.RELATIVE.search(clause)
    if not (is_relative or _GOVERNS.search(clause)):
        return False
    return bool(_IS_CONDITIONAL.search(clause)) or not headings.is_clinical(clause.rstrip(":"))


class GovernedList:
    """A GovernedList is offered the sentences after its lead-in, and takes them until one is not its own."""

    def __init__(self, lead_in: Sentence, first_mark: str = "") -> None:
        self._last = lead_in
        self._is_conditional = bool(_IS_CONDITIONAL.search(lead_in.text))
        # In "Tobacco: denies", the colon opens a value and no list.
        self._has_colon = ":" in lead_in.text and not lead_in.text.lower().endswith("denies")
        self._first = lead_in if first_mark else None
        self._mark = first_mark
        self._is_spaced = False
        """This is true if each item is a paragraph of its own."""

    @staticmethod
    def opened_by(sentence: Sentence) -> "GovernedList | None":
        if len(sentence.text) > _MAX_LEAD_IN or sentence.line.kind == Paragraph.KIND_TABLE_ROW:
            return None
        if is_lead_in(sentence.text):
            return GovernedList(sentence)
        lead_in, colon, item = sentence.text.partition(": ")
        if colon and cues.is_list_item(item := item.lstrip(", ")) and is_lead_in(f"{lead_in}:"):
            return GovernedList(sentence, _mark_of(item))
        return None

    def takes(self, sentence: Sentence) -> bool:
        text = sentence.text
        is_long = len(text) > _MAX_ITEM and (self._first or sentence.is_item or self._is_conditional)
        if is_long or text.endswith(":") or headings.is_clinical_line(text):
            return False
        if sentence.line.kind in (Paragraph.KIND_HEADING, Paragraph.KIND_TABLE_ROW):
            return False
        mark = (_mark_of(text) or "markup") if sentence.is_item else ""
        if not mark and not sentence.opens_line:
            # An item may have a second sentence.
            return bool(self._mark) and sentence.line is self._last.line and self._last.opens_line
        wording = text.partition(" ")[2] if mark and mark != "markup" else text
        if _OTHER_STATEMENT.match(wording) and not self._is_conditional:
            return False
        if self._first is None:
            if not mark and not (self._has_colon and self._is_unmarked_item(text)):
                return False
            self._first, self._mark, self._is_spaced = sentence, mark, sentence.opens_paragraph
        elif mark != self._mark or not (mark or self._is_like_the_first(sentence, self._first)):
            return False
        else:
            self._is_spaced = sentence.opens_paragraph
        self._last = sentence
        return True

    def _is_unmarked_item(self, text: str) -> bool:
        return not cues.has_label(text) and (self._is_conditional or not cues.has_verb(text))

    def _is_like_the_first(self, sentence: Sentence, first: Sentence) -> bool:
        """Returns whether a line without a bullet is one more item. Only its form can tell."""
        text, last = sentence.text, self._last.text
        if (sentence.opens_paragraph and not self._is_spaced) or not self._is_unmarked_item(text):
            return False
        if "," in last[:-1] or (last.endswith(".") and not text.endswith(".")):
            # The line before held the whole list, or closed it.
            return False
        if _ADVICE.match(text) or (text.isupper() and len(text) > 5 and not first.text.isupper()):
            return False
        most = 2 * _MAX_UNMARKED_WORDS if self._is_conditional else _MAX_UNMARKED_WORDS
        if text.endswith(".") and not last.endswith("."):
            most = 3
        is_other_case = first.text[0].islower() and text[0].isupper() and text[1:2].islower()
        return text.count(" ") < most and not is_other_case and not text.lower().startswith("no ")


def _mark_of(item: str) -> str:
    """Returns the kind of an item's bullet or number, or an empty string if it has none."""
    mark = _MARK.match(item) if cues.is_list_item(item) else None
    return (mark.lastgroup or mark[0]) if mark else ""
