"""This module keeps a field with its value, a question with its answer, and a lead-in with its list."""

import re
from collections.abc import Iterable, Iterator

from snowsift.segmentation import cues
from snowsift.segmentation.model import Sentence
from snowsift.segmentation.structure import headings
from snowsift.segmentation.structure.lists import GovernedList
from snowsift.v1.ocr_pb2 import Paragraph

_MAX_NAME = 100
_MAX_SHORT_ANSWER_WORDS = 6

_BOX = re.compile(cues.CHECK_BOX)
_OPTION = rf"(?:{cues.ANSWER}|[yn]|unsure|don.t know)\b"
_OPTIONS = re.compile(
    rf"(?:(?:{cues.CHECK_BOX}) *{_OPTION}[ ,/]*)+\.?|(?:{_OPTION} *(?:{cues.CHECK_BOX})[ ,/]*)+",
    re.IGNORECASE,
)
_STARTS_AS_ANSWER = re.compile(rf"(?:{cues.ANSWER}|not)\b", re.IGNORECASE)
_ENDS_AS_ANSWER = re.compile(rf"\b{cues.ANSWER}\W*$", re.IGNORECASE)
_REPLY = re.compile(
    r"(?:A|Ans|Answer|Response|Reply) ?[.:]\s|(?:Yes|None|Never|Not)\b"
    r"|(?:The patient|Patient|Pt|He|She) (?:denie[sd] (?:any|this|it)|says|said)\b"
)
_RUN_IN_REPLY = re.compile(r"(?:Yes|No|YES|NO|[YN]) [A-Z]")
"""The next question follows this answer on its line: "Falls? No Dizziness? Yes"."""
_SIGN = re.compile(r"\(?(?:\++|[-\u2212\xb1]|\+/-|[-+]ve)\)?\.?")
_QUANTITY = re.compile(
    r"[<>]? ?\d[\d.,/-]*(?<![.,])(?: ?[%+]| ?[a-z]{1,4}(?:/[a-zA-Z]{1,3})?\.?)?|[A-Z][+-]?"
)
_SHORT_VALUE = re.compile(rf"\W|[yn]\b|{cues.ANSWER}", re.IGNORECASE)
_LABEL = re.compile(r"[^\W\d]\)? ?:")
_SALUTATION = re.compile(r"dear |to whom|ladies|gentlemen", re.IGNORECASE)


def join(text: str, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    held: Sentence | None = None
    open_list: GovernedList | None = None
    for sentence in sentences:
        if held:
            is_listed = open_list and open_list.takes(sentence)
            if (is_listed or _is_value(held, sentence)) and held.may_take(sentence):
                open_list = open_list if is_listed else None
                held.text = text[held.start : sentence.end]
                continue
            yield held
        held = sentence
        is_closed = held.text[-1] == "." and ": " not in held.text
        open_list = None if is_closed else GovernedList.opened_by(held)
    if held:
        yield held


def _is_value(field: Sentence, sentence: Sentence) -> bool:
    """Returns whether the sentence is the value or the answer that the one before it asks for."""
    name, value = field.text, sentence.text
    asks = name.endswith((":", "?", ":.", '?"', "?)", "?\u201d"))
    if not asks and len(value) > _MAX_NAME and value[0].isalpha():
        return False
    if not (asks or sentence.opens_line or (len(value) <= _MAX_NAME and _SHORT_VALUE.match(value))):
        return False
    if sentence.opens_line and sentence.line.kind in (Paragraph.KIND_HEADING, Paragraph.KIND_TABLE_ROW):
        return False
    if _BOX.search(value, 0, 20):
        return (asks and not sentence.opens_line) or _is_box_of(name, value, asks)
    if not asks:
        return _is_value_of_name(field, sentence)
    if cues.is_answer(value) or _SIGN.fullmatch(value):
        return True
    is_question = "?" in name[-2:]
    if is_question and (_RUN_IN_REPLY if value[-1] == "?" else _REPLY).match(value):
        return True
    if (
        sentence.is_item
        or value[-1] in "?:"
        or _LABEL.search(value, 0, 60)
        or headings.is_clinical_line(value)
    ):
        return False
    if is_question:
        is_short = value.count(" ") < (3 if sentence.opens_line else _MAX_SHORT_ANSWER_WORDS)
        return is_short and field.line.kind != Paragraph.KIND_HEADING
    if len(name) > _MAX_NAME or _SALUTATION.match(name) or headings.is_clinical_line(name):
        return False
    if _STARTS_AS_ANSWER.match(value) or value[0].islower():
        return True
    is_clause = cues.has_verb(name) or (name.count(" ") > 6 and value[0].isalpha())
    is_title = value.isupper() and " " in value and not name.isupper()
    return len(value) <= _MAX_NAME and not (cues.is_prose(value) or is_title or is_clause)


def _is_box_of(name: str, value: str, asks: bool) -> bool:
    """Returns whether check boxes belong to the text before them, and have no question of their own."""
    if _OPTIONS.fullmatch(value):
        lines = name.rsplit("\n", 1)
        return len(lines[-1]) <= 2 * _MAX_NAME and (
            not _BOX.search(lines[-1]) or len(_BOX.findall(value)) == 1
        )
    if not _BOX.match(value) or (len(_BOX.findall(value)) > 1 and _OPTIONS.match(value)):
        return False
    label, _, boxes = name.partition(":" if ":" in name else "?")
    if headings.is_clinical(label) and not asks and not boxes:
        return False
    return asks or (not _BOX.search(label) and bool(_BOX.match(boxes.lstrip())))


def _is_value_of_name(field: Sentence, sentence: Sentence) -> bool:
    """Returns whether a bare answer or number follows a name that has no colon and no value."""
    name, value = field.text, sentence.text
    if len(name) > _MAX_NAME or len(value) > _MAX_NAME or field.line.kind == Paragraph.KIND_TABLE_ROW:
        return False
    if cues.is_answer(value) and not value.startswith("NK"):
        label, colon, rest = name.partition(":")
        if colon and not (len(label) < 3 or headings.is_clinical(label)):
            return False
        is_statement = name[-1] == "." and (cues.has_verb(name) or name.count(" ") > 8)
        return not is_statement and not _ENDS_AS_ANSWER.search(rest or name)
    if not sentence.opens_line or not name[-1].isalpha() or name.count(" ") > 3 or "\n" in name:
        return False
    return bool(_SIGN.fullmatch(value) or (_QUANTITY.fullmatch(value) and not field.line.kind))
