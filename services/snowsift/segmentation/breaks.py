"""This module decides whether a sentence continues over the end of a line or of a paragraph."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from snowsift.segmentation import cues
from snowsift.segmentation.model import Line
from snowsift.segmentation.structure import headings

_USUAL_WIDTH = 60
_WIDEST_WRAP = 160
"""This is in characters. A longer line was never wrapped, so its author meant it to end there."""
_FIRST_WORDS = ("The ", "This ", "These ", "There ", "It ", "He ", "She ", "We ", "They ", "In ", "On ")
_SALUTATION_STARTS = ("Dear ", "To whom", "To Whom", "Sincerely", "Yours ", "Respectfully", "Very truly")
_SALUTATION_ENDS = ("regards,", "thanks,", "thank you,", "sincerely,", "wishes,")


def continuations(lines: Sequence[Line]) -> Iterator[bool]:
    """Yields, for each kept line, whether a sentence may continue into it from the kept line before."""
    before: Line | None = None
    interrupted = False
    for (_, dropped, _), group in groupby(
        lines, key=lambda line: (line.paragraph, bool(line.drop_reason), line.footnote)
    ):
        if dropped:
            interrupted = True
            continue
        paragraph = list(group)
        first = paragraph[0]
        yield (
            before is not None
            and before.footnote == first.footnote
            and not (first.footnote and cues.opens_note(first.text))
            and spans_gap(before.text, first.text, interrupted or changes_column(before, first))
        )
        if len(paragraph) > 1:
            width = _wrap_width(paragraph)
            for above, below in pairwise(paragraph):
                opens_note = below.footnote and cues.opens_note(below.text)
                is_next_note = opens_note and not cues.is_unfinished(above.text)
                yield not is_next_note and _spans_line_end(above.text, below.text, width)
        before, interrupted = paragraph[-1], False


def spans_gap(above: str, below: str, forced: bool = False) -> bool:
    """Returns whether a sentence clearly continues in the next paragraph.

    A gap that was `forced` by a new page or column is no sign of an end, so less evidence is needed.
    """
    if cues.ends_sentence(above) or above.endswith((":", ";")):
        return False
    # Brackets around a number are also how contracts repeat it: "thirty (30) days".
    if cues.is_list_item(below) and not (below[0] == "(" and below[1].isdigit() and below[2].isdigit()):
        return False
    if cues.starts_in_lower_case(below) and not cues.has_label(below):
        if cues.ends_in_hyphen(above) or cues.is_unfinished(above) or above.endswith(","):
            return not _is_salutation(above)
        if cues.is_heading(above) or (cues.has_label(above) and len(above) < 40):
            return False
        # Two short fragments are items of a list.
        return cues.is_prose(above) or (len(below) > 30 or cues.ends_sentence(below))
    if cues.has_label(below) or (cues.is_heading(below) and len(below) < 50):
        return False
    if cues.is_unfinished(above) or cues.ends_in_hyphen(above):
        return above.count(" ") > 1 and not above.endswith(("; and", "; or"))
    if above.endswith(","):
        return cues.is_prose(above) and not _is_salutation(above) and len(above) > 40
    if above.isupper() and below.isupper():
        return forced and min(len(above), len(below)) > 60
    return (
        forced
        and len(above) > 40
        and above[-1].isalnum()
        and cues.is_prose(above[-120:])
        and not _opens_sentence(below)
    )


def _spans_line_end(above: str, below: str, width: int) -> bool:
    if cues.ends_in_hyphen(above):
        return True
    if _is_salutation(above) or _is_salutation(below):
        return False
    full = len(above) <= _WIDEST_WRAP and len(above) + 1 + len(below[:40].partition(" ")[0]) >= 0.75 * width
    if cues.is_list_item(below):
        # In the middle of wrapped prose, "(a)" or "2." just happens to start the line.
        marked = not (below[0].isalnum() or below[0] == "(")
        is_wrapped = full or cues.is_unfinished(above)
        return is_wrapped and not (_is_closed(above) or marked or cues.is_list_item(above))
    if cues.is_unfinished(above):
        return True
    if headings.is_clinical_line(below) and not (full and cues.starts_in_lower_case(below)):
        return False
    if not full and above[-1].isalpha() and headings.is_clinical(above):
        return False
    if cues.has_label(below):
        return full and not _is_closed(above) and not cues.has_label(above) and cues.is_prose(above)
    if cues.starts_in_lower_case(below):
        if full or above.endswith((",", ":")):
            return True
        fragments = not cues.is_prose(above) and not cues.is_prose(below) and not cues.ends_sentence(below)
        return not (fragments or (above.isupper() and cues.is_heading(above)))
    if above.endswith(","):
        return True
    if above.endswith(":"):
        # A label alone on its line belongs with the value below it, unless it heads a section.
        return not above.isupper() and not cues.is_prose(below)
    if above.isupper() and not below.isupper() and cues.is_heading(above):
        return False
    if cues.is_heading(above) and _opens_sentence(below):
        return False
    return full


def _is_closed(text: str) -> bool:
    return cues.ends_sentence(text) or text.endswith((":", ";", "; and", "; or"))


def _opens_sentence(text: str) -> bool:
    """Returns whether the line starts with a word that has a capital only at the start of a sentence."""
    return text.startswith(_FIRST_WORDS)


def _is_salutation(text: str) -> bool:
    if len(text) >= 60 or not text.endswith(","):
        return False
    return text.startswith(_SALUTATION_STARTS) or text.lower().endswith(_SALUTATION_ENDS)


def changes_column(before: Line, after: Line) -> bool:
    """Returns whether the text moves to a new page, or up to a new column."""
    if before.page != after.page:
        return True
    return before.box is not None and after.box is not None and after.box.bottom < before.box.top


def _wrap_width(paragraph: list[Line]) -> int:
    """Returns the length of a full line. Short lines are full only in a narrow column of running text."""
    longest = min(max(len(line.text) for line in paragraph), 110)
    if longest >= _USUAL_WIDTH:
        return longest
    carried = sum(cues.starts_in_lower_case(line.text) for line in paragraph[1:])
    running = carried >= len(paragraph) / 4 and (
        any(cues.ends_sentence(line.text) or cues.is_unfinished(line.text) for line in paragraph)
    )
    return longest if running else _USUAL_WIDTH
