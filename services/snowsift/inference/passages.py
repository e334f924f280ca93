"""Chooses the passages to show for a document or a case. A bare heading gives way to what it heads."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from snowsift.text.outline import section_key
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence

SPARE_CANDIDATES = 3
"""This many more candidates are looked at than are shown, since some may be headings."""
_HEADING_WORDS, _HEADING_CHARACTERS, _PROSE_WORDS = 14, 100, 6
_NUMBER = re.compile(
    r"(?:(?i:section|article|count|part|clause) )?"
    r"(?:\d[\d.]*|[IVX]+\b\.?|[A-Za-z][.)]|\(\w{1,4}\)):? ?[-\u2013]? *"
)
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|shall|will|may|did|does)\b", re.IGNORECASE)
_ONE_WORD = re.compile(r"([A-Z][A-Za-z]{4,30})\.?")
_SMALL_WORDS = frozenset({"from", "with", "upon", "into", "under", "after", "without", "against", "between"})


class Candidate(NamedTuple):
    """A Candidate is a sentence that may be shown. Its occurrences have only an index until filled."""

    revision_key: str
    finding: pb.Finding
    following: Sequence[pb.Finding] = ()
    """These are the best of the next sentences, which can stand in for it if it is a heading."""


Fill = Callable[[Sequence[tuple[str, pb.Finding]]], None]
"""A Fill gives each finding, paired with its revision's key, its text and place."""


def rank(finding: pb.Finding) -> tuple[int, float]:
    """Sorts the best first. A copy of a confirmed sentence is a finding whatever its score."""
    return finding.status, -finding.score


def choose(rows: Sequence[Sequence[Candidate]], fill: Fill, most: int = 1) -> list[list[pb.Finding]]:
    """Returns each row's best passages, from its candidates in order of rank."""
    fill([(each.revision_key, each.finding) for row in rows for each in row[:most]])
    headed = [row for row in rows if any(_may_head(each.finding.occurrence) for each in row[:most])]
    fill(
        [(each.revision_key, each.finding) for row in headed for each in row[most:]]
        + [(each.revision_key, later) for row in headed for each in row for later in each.following]
    )
    return [_chosen(row)[:most] for row in rows]


def is_heading(occurrence: Occurrence) -> bool:
    """Tells whether a sentence is only a title, such as "12.3 Governing Law." or "(Failure to Document)"."""
    if _is_own_section(occurrence):
        return True
    text = " ".join(occurrence.text[: 2 * _HEADING_CHARACTERS].split())
    number = _NUMBER.match(text)
    title = text[number.end() if number else 0 :].strip("().: ")
    if number and not title:
        return True
    words = re.findall(r"[^\W\d_][\w'\u2019-]*", title)
    if not 0 < len(words) <= _HEADING_WORDS or len(text) > _HEADING_CHARACTERS:
        return False
    # A label with its value, a measurement and a clause all say something.
    if re.search(r"[:\d|?]", title) or _VERB.search(title) or not words[0][0].isupper():
        return False
    if not all(word[0].isupper() or len(word) < 4 or word in _SMALL_WORDS for word in words):
        return False
    is_marked = bool(number) or text.startswith("(") or text.endswith(":")
    return is_marked or (
        len(words) > 1 and words[-1][0].isupper() and not (title.isupper() and text[-1] == ".")
    )


def _may_head(occurrence: Occurrence) -> bool:
    return is_heading(occurrence) or bool(_ONE_WORD.fullmatch(occurrence.text))


def _is_own_section(occurrence: Occurrence) -> bool:
    text, section = (section_key(each).rstrip(".: ") for each in (occurrence.text, occurrence.section))
    return bool(section) and text == section


def _chosen(candidates: Sequence[Candidate]) -> list[pb.Finding]:
    # One without text was not needed, or its document has been deleted since.
    filled = [each for each in candidates if each.finding.occurrence.text]
    by_id = {each.finding.finding_id: each.finding for each in filled}
    ranked = []
    for candidate in filled:
        is_weak = candidate.finding.status == pb.STATUS_NOTHING_FOUND
        if _may_head(candidate.finding.occurrence) and (stand_in := _stand_in(candidate)):
            ranked.append((is_weak, 1, stand_in))
            if same := by_id.get(stand_in.finding_id):
                same.occurrence.section = stand_in.occurrence.section
        else:
            ranked.append((is_weak, 2 if is_heading(candidate.finding.occurrence) else 0, candidate.finding))
    by_place = {
        (each.revision_key, each.finding.occurrence.index): each.finding.occurrence for each in filled
    }
    for (key, index), sentence in by_place.items():
        title = by_place.get((key, index - 1))
        if title and is_heading(title) and title.section == sentence.section and not is_heading(sentence):
            sentence.section = _title(title)
    distinct: dict[str, pb.Finding] = {}
    for *_, finding in sorted(ranked, key=lambda each: each[:2]):
        distinct.setdefault(finding.finding_id, finding)
    return list(distinct.values())


def _title(heading: Occurrence) -> str:
    return heading.section if _is_own_section(heading) else " ".join(heading.text.split()).rstrip(".: ")


def _stand_in(heading: Candidate) -> pb.Finding | None:
    """Returns the sentence to show for a heading, with that heading as its section."""
    title = heading.finding.occurrence
    is_section = _is_own_section(title)
    for finding in heading.following:
        sentence = finding.occurrence
        if not sentence.text or is_heading(sentence):
            continue
        # A line in capitals may be a diagnosis in a list, and then it heads no running text.
        heads_it = sentence.section == title.section and len(sentence.text.split()) >= _PROSE_WORDS
        # One word alone is a heading only if the text takes it up.
        heads_it &= is_heading(title) or title.text.rstrip(".").lower() in sentence.text.lower()
        if is_section or heads_it:
            sentence.section = _title(title)
            if heading.finding.status != pb.STATUS_NOTHING_FOUND:
                finding.status = min(finding.status, pb.STATUS_FLAGGED)
            return finding
    return None
