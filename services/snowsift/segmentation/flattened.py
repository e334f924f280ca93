"""This module finds the line breaks that an export turned into runs of spaces."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from snowsift.segmentation import cues
from snowsift.segmentation.model import Line, Span
from snowsift.segmentation.structure import headings, lists

_REACH = 200
_LONGEST_ITEM = 80

_PIECE = re.compile(r"[^ ]++(?: [^ ]++)*+")
_PLAIN_GAP = re.compile(r"  (?<![.:, ]  )")
_MARK = re.compile(
    rf"(?:^|[ ,])(?:\(?\w{{1,4}}\)|[-*o+\xb7{cues.BULLETS}]|{cues.CHECK_BOX})$|^[\d.]+$|\d\.\d+\.\d+$"
)
"""A wide space after an item's number or bullet only indents its text."""
_SUBJECT = re.compile(r"(?:The|This|He|She|They|We|I|It|Patient|Pt)\b")
_COUNT = re.compile(r"\d{1,2} (?:days?|weeks?|months?|episodes?) [a-z]")


def split(lines: Sequence[Line]) -> list[Line]:
    """Returns the lines, with each flattened line replaced by the lines that it was made of."""
    if not any(line.spaced_text for line in lines):
        return list(lines)
    result: list[Line] = []
    for index, line in enumerate(lines):
        if len(found := spans(lines, index)) < 2:
            result.append(line)
            continue
        for start, end in found:
            text = " ".join(line.spaced_text[start:end].split())
            result.append(replace(line, text=text, spaced_text="", follows_spaces=start > 0))
    return result


def spans(lines: Sequence[Line], index: int) -> list[Span]:
    """Returns the spans of the former lines in a line's `spaced_text`, or none if it was always one line."""
    line = lines[index]
    if not _PLAIN_GAP.search(line.spaced_text) or line.drop_reason or line.kind or _is_aligned(lines, index):
        return []
    text = line.spaced_text
    cuts = _cuts(text)
    edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True)) if cuts else []


def _is_aligned(lines: Sequence[Line], index: int) -> bool:
    """Returns whether the line is one of several with wide spaces, as in a table or in justified text."""
    line = lines[index]
    neighbours = (*lines[max(index - 1, 0) : index], *lines[index + 1 : index + 2])
    return len(line.text) <= cues.WIDEST_WRAP and any(
        other.spaced_text and other.paragraph == line.paragraph for other in neighbours
    )


def _cuts(text: str) -> list[Span]:
    """Returns the runs of spaces that were line breaks.

    Typists put two spaces after a full stop or a colon, so those prove nothing. Spaces within a phrase show
    that the text is justified or hastily typed, and then only a heading ends a line.
    """
    plain: list[Span] = []
    after_stops: list[Span] = []
    at_headings: list[Span] = []
    in_phrases = lists_opened = 0
    is_slip = False
    for (start, gap_start), (gap_end, end) in pairwise(piece.span() for piece in _PIECE.finditer(text)):
        gap = gap_start, gap_end
        left = text[max(start, gap_start - _REACH) : gap_start]
        right = text[gap_end : min(end, gap_end + _REACH)]
        if left[-1] == "." or cues.ends_sentence(left):
            if len(left[-5:].rpartition(" ")[2]) > 3 and not right[0].islower():
                after_stops.append(gap)
        elif left[-1] == ":":
            if lists.is_lead_in(left) or right[-1] == ":" or cues.is_list_item(right):
                after_stops.append(gap)
                lists_opened += 1
        elif _MARK.search(left[-12:]):
            continue
        elif _is_in_phrase(left, right):
            in_phrases += 1
        elif right[0].isalpha() or cues.is_list_item(right) or _COUNT.match(right):
            plain.append(gap)
            if _is_heading(left, right) or _is_heading(right, left):
                at_headings.append(gap)
            is_slip = not _parts_phrases(left, right)
    if plain and 4 * in_phrases <= len(plain) and (len(plain) > 1 or lists_opened or not is_slip):
        return sorted(plain + after_stops)
    return at_headings


def _is_in_phrase(left: str, right: str) -> bool:
    last, first = left.rpartition(" ")[2].rpartition(".,")[2] or left, right.partition(" ")[0]
    if first.islower() and not headings.is_clinical(left):
        is_unit = last[-1].isdigit() and not cues.opens_clause(right) and (len(first) < 5 or "/" in first)
        is_long = max(len(left), len(right)) > _LONGEST_ITEM and not cues.opens_clause(right)
        if is_unit or is_long or (left == last and right == first):
            return True
    if len(left) > _LONGEST_ITEM and last[0].isalpha() and not last.islower() and first.istitle():
        return cues.is_prose(left) and not cues.opens_clause(right) and not headings.is_clinical_line(right)
    if cues.runs_on(left.lower() if len(last) > 1 else left, right):
        return True
    if last.isupper() and first.isupper():
        return headings.is_clinical(f"{last} {right.partition(':')[0]}") and not headings.is_clinical(first)
    return cues.is_unfinished(first) and first not in ("will", "has", "for", "on")


def _is_heading(piece: str, neighbour: str) -> bool:
    if not headings.is_clinical_line(piece):
        return False
    return ":" in piece or (piece.isupper() and not neighbour.isupper()) or piece.endswith("istory")


def _parts_phrases(left: str, right: str) -> bool:
    """Returns whether a line's only wide space is a line break, and not a slip within a sentence."""
    if right[0].isupper() and left[-1].islower() and (cues.opens_clause(right) or not _SUBJECT.match(left)):
        return True
    has_stop = cues.ends_sentence(right) or ". " in right
    return " " in left and not has_stop and not cues.is_heading(f"{left} {right}")
