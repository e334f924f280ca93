"""This module rejoins the sentences that a false full stop broke.

Some sources put a full stop at the end of every printed line: "The tumor does not invade the. renal vein."
Hasty notes look much the same, since they start sentences in lower case. So the whole document must show the
flaw, unless the words at the stop can only be one phrase.
"""

import re
from collections.abc import Iterable, Iterator

from snowsift.segmentation import cues
from snowsift.segmentation.model import Sentence
from snowsift.segmentation.structure import headings

_FULL_LINE = 40
"""A printed line that a sentence fills has at least so many characters."""
_LEAST_SHARE = 0.01

_ANY_CASE = ("[a-z)],", " the", " THE", " and", " AND", " OF", " WITH", " FROM", " BY", " FOR")
_LOWER_CASE = (" of", " or", " with", " from", " by", " into", " is", " are", " an", " for")
_SURE_STOP = re.compile(
    r"\.(?:(?:{})\s|(?:{})\s+[a-z\d])".format(
        *("|".join(rf"(?<={word}\.)" for word in words) for words in (_ANY_CASE, _LOWER_CASE))
    )
)
_BEFORE_LOWER_CASE = re.compile(r"\.(?<=[a-z]{4}\.)\s+[a-z]")
_MODIFIERS = cues.word_set(
    "lymph greatest maximum maximal representative moderately poorly grossly partially predominantly "
    "approximately measuring measures weighing showing containing consisting involving extending invading "
    "about squamous renal not"
)
_OTHER_LAST_WORDS = cues.word_set("no non multiple metastatic invasive rule infiltrating")
_NOT_LAST_HERE = cues.word_set("a at in on to not per this that so such any each if be as may has have had")
"""These can end a sentence, or be an abbreviation, in text that does not have the flaw."""
_KEY = re.compile(r"[a-z]{1,2}[.):] |[a-z]{1,5} ?(?:--?|=) ")
_MEASURE = re.compile(r"\(?\d[\d.,]* ?(?:[xX\xd7] ?\d|[cm]m\b|g(?:ms?|rams?)?\b|%)")
_PHRASE = re.compile(r"(?:neg|pos)\w* for |not (?:\w+ed|seen|present|applicable)\b")
_LAST_WORD = re.compile(r"(?:([^\W\d_]+)|[,;(&-])\.$")


def mend(text: str, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    evidence = _evidence(text)
    held: Sentence | None = None
    last = ""
    for sentence in sentences:
        if (
            held
            and (evidence or sentence.text[0].islower() or last.endswith("NOT."))
            and held.text[-1] == "."
            and held.may_take(sentence)
            and not (sentence.opens_line and (sentence.line.kind or held.line.kind))
            and _is_false(held.text, last, sentence.text, evidence)
        ):
            held.text = text[held.start : sentence.end]
        else:
            if held:
                yield held
            held = sentence
        last = sentence.text
    if held:
        yield held


def _evidence(text: str) -> int:
    """Returns 2 if the text surely has a stop after every line, 1 if it probably has, and otherwise 0."""
    stops = text.count(". ") + text.count(".\n")
    sure = sum(1 for _ in _SURE_STOP.finditer(text))
    sure = sure if sure >= _LEAST_SHARE * stops else 0
    starts = [stop.start() for stop in _BEFORE_LOWER_CASE.finditer(text)]
    full = sum(at >= _FULL_LINE and text.find(". ", at - _FULL_LINE, at) < 0 for at in starts)
    after_full_lines = full >= max(2, 0.6 * len(starts), 5 * _LEAST_SHARE * stops)
    return min(sure + after_full_lines, 2)


def _is_false(sentence: str, last: str, following: str, evidence: int) -> bool:
    """Returns whether the stop after a sentence is false. `last` is its part since the stop before."""
    ending = _LAST_WORD.search(last[-30:])
    word = (ending[1] or "").lower() if ending else ""
    if _KEY.match(following) or cues.is_list_item(following):
        return False
    is_open = bool(ending) and (not word or cues.is_unfinished(word) or word in _MODIFIERS)
    if cues.starts_in_lower_case(following):
        if evidence == 2 or cues.starts_with_connective(following) or following.startswith("are "):
            return True
        if cues.opens_clause(following) and not (is_open and word in ("", "the", "and", "or")):
            return False
        is_phrase = is_open and word not in _NOT_LAST_HERE
        if is_phrase or _PHRASE.match(f"{word} {following[:20]}"):
            return True
        return evidence == 1 and (is_open or (len(last) >= _FULL_LINE and not sentence[0].islower()))
    if word == "not" and _PHRASE.match(f"not {following[:20].lower()}"):
        return True
    if not evidence or cues.has_label(following) or headings.is_clinical_line(following):
        return False
    if _MEASURE.match(following):
        return is_open or (last[-2].isalpha() and len(last) >= _FULL_LINE) or word == "x"
    if last.isupper() and following[:20].isupper():
        # "NO" is also how OCR reads the stage N0.
        is_open |= word in _OTHER_LAST_WORDS and not re.search(r"[:\d]", last[-20:])
        if cues.starts_with_connective(following.lower()) or following.startswith(("IS ", "ARE ")):
            return True
    return is_open and len(word) != 1 and not (cues.opens_clause(following) and following[1:2].islower())
