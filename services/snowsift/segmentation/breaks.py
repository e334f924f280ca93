"""This module decides whether a sentence continues over the end of a line or of a paragraph."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from snowsift.segmentation import cues
from snowsift.segmentation.model import Line
from snowsift.segmentation.structure import headings, lists, scraps

_USUAL_WIDTH = 60
_NARROWEST_COLUMN = 30
_LONGEST_ITEM = 70
_FIRST_WORDS = ("The ", "This ", "These ", "There ", "It ", "He ", "She ", "We ", "They ", "In ", "On ")
_SALUTATION_STARTS = ("Dear ", "To whom", "To Whom", "Sincerely", "Yours ", "Respectfully", "Very truly")
_SALUTATION_ENDS = ("regards,", "thanks,", "thank you,", "sincerely,", "wishes,")


def continuations(lines: Sequence[Line]) -> Iterator[bool]:
    """Yields, for each kept line, whether a sentence may continue into it from the kept line before."""
    before: Line | None = None
    interrupted = is_item = False
    for (_, dropped, _), group in groupby(
        lines, key=lambda line: (line.paragraph, bool(line.drop_reason), line.footnote)
    ):
        if dropped:
            interrupted = True
            continue
        paragraph = list(group)
        first = paragraph[0]
        continues = before is not None and _spans_paragraphs(before, first, interrupted, is_item)
        yield continues
        if len(paragraph) > 1:
            yield from _line_ends(paragraph)
        before, interrupted = paragraph[-1], False
        is_item = len(paragraph) == 1 and not continues and cues.starts_in_lower_case(first.text)


def _spans_paragraphs(before: Line, after: Line, interrupted: bool, is_item: bool) -> bool:
    """Returns whether a sentence goes on. `is_item` says that `before` began in lower case on its own."""
    if before.kind or after.kind or before.embedded_file != after.embedded_file:
        return False
    if before.footnote != after.footnote or (after.footnote and cues.opens_note(after.text)):
        return False
    above, below, forced = before.text, after.text, interrupted or changes_column(before, after)
    if not spans_gap(above, below, forced):
        return False
    if cues.runs_on(above, below) or not cues.starts_in_lower_case(below):
        return True
    if is_item:
        return len(above) >= _LONGEST_ITEM
    return forced or len(above) >= 45 or len(below) >= 45 or _has_stop(below)


def _line_ends(paragraph: list[Line]) -> Iterator[bool]:
    """Yields whether a sentence may continue over each line end within a paragraph."""
    texts = [line.text for line in paragraph]
    in_lower_case = list(map(cues.starts_in_lower_case, texts))
    width, is_wrapped = _wrap_width(texts, in_lower_case), any(in_lower_case[1:])
    full = [False, *(_is_full(above, below, width) for above, below in pairwise(texts))]
    items = _lower_case_items(
        texts, in_lower_case, full if width >= _NARROWEST_COLUMN else [False] * len(full)
    )
    for index, (above, line) in enumerate(zip(texts, paragraph[1:], strict=False), 1):
        below = line.text
        is_next_note = line.footnote and cues.opens_note(below) and not cues.is_unfinished(above)
        if index in items or is_next_note or _is_long_scrap(above) or _is_long_scrap(below):
            yield False
            continue
        # The longest line of a list is as full as a line of prose.
        is_last_word = below[0].isupper() and (
            line.follows_spaces
            or index - 1 in items
            or (not is_wrapped and above[-1].islower() and not _has_stop(below))
        )
        yield _spans_line_end(above, below, full[index] and not is_last_word)


def _lower_case_items(texts: list[str], in_lower_case: list[bool], full: list[bool]) -> set[int]:
    """Returns the indexes of the lines that start in lower case and yet open an item of their own.

    Each run of such lines is judged with the line above it. Wrapped prose fills its lines, breaks some of
    them within a phrase, and comes to a full stop.
    """
    items: set[int] = set()
    heads = [index for index, is_lower in enumerate(in_lower_case) if not index or not is_lower]
    for head, end in pairwise([*heads, len(texts)]):
        if all(full[head + 1 : end]):
            continue
        ends = [at for at in range(head + 1, end) if not texts[at - 1].endswith(":")]
        open_ends = [at for at in ends if not cues.runs_on(texts[at - 1], texts[at])]
        short = [at for at in open_ends if not full[at] and len(texts[at - 1]) <= cues.WIDEST_WRAP]
        if not short:
            continue
        if not any(map(_has_stop, texts[head:end])):
            items.update(at for at in open_ends if len(texts[at - 1]) < _LONGEST_ITEM)
        elif len(open_ends) == len(ends) and (in_lower_case[head] or len(ends) > 1):
            items.update(() if _opens_sentence(texts[head]) else short)
    return items


def _is_long_scrap(text: str) -> bool:
    return not text[0].isalpha() and len(text) > 8 and scraps.is_scrap(text)


def _has_stop(text: str) -> bool:
    return cues.ends_sentence(text) or ". " in text[: cues.WIDEST_WRAP] or text.endswith((";", ":"))


def _is_full(above: str, below: str, width: int) -> bool:
    return (
        len(above) <= cues.WIDEST_WRAP and len(above) + 1 + len(below[:40].partition(" ")[0]) >= 0.75 * width
    )


def spans_gap(above: str, below: str, forced: bool = False) -> bool:
    """Returns whether a sentence clearly continues in the next paragraph.

    A gap that was `forced` by a new page or column is no sign of an end, so less evidence is needed.
    """
    if above.endswith((":", ";")) or cues.ends_sentence(above):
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
        return above.count(" ") > 1 and not above.endswith(("; and", "; or")) and not scraps.is_scrap(above)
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


def _spans_line_end(above: str, below: str, full: bool) -> bool:
    if cues.ends_in_hyphen(above):
        # After a short line, it is the minus of "nitrites-".
        return full or not (below[0].isupper() and below[:20].partition(" ")[0].endswith(("+", "-")))
    if _is_salutation(above) or _is_salutation(below):
        return False
    if cues.is_list_item(below):
        # In the middle of wrapped prose, "(a)" or "2." just happens to start the line.
        marked = not (below[0].isalnum() or below[0] == "(")
        is_wrapped = full or cues.is_unfinished(above)
        return is_wrapped and not (_is_closed(above) or marked or cues.is_list_item(above))
    if cues.is_unfinished(above):
        return True
    if above[-1] == ":" and lists.is_lead_in(above) and not (full and cues.is_prose(below)):
        return False
    if not (full and below[0].islower()) and headings.is_clinical_line(below):
        return False
    if not full and above[-1].isalpha() and headings.is_clinical(above) and not cues.runs_on(above, below):
        return False
    if cues.has_label(below):
        return full and not _is_closed(above) and not cues.has_label(above) and cues.is_prose(above)
    if cues.ends_in_negation(above) and not cues.opens_clause(below):
        return True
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


def _wrap_width(texts: list[str], in_lower_case: list[bool]) -> int:
    """Returns the length of a full line. Short lines are full only in a narrow column of running text."""
    longest = min(max(map(len, texts)), 110)
    if longest >= _USUAL_WIDTH:
        return longest
    if sum(in_lower_case[1:]) < len(texts) / 4:
        return _USUAL_WIDTH
    if any(cues.runs_on(above, below) for above, below in pairwise([*texts, ""])):
        return longest
    is_even = len(texts) > 2 and min(map(len, texts[:-1])) >= 0.75 * longest
    is_running = (is_even or any(map(cues.ends_sentence, texts))) and not in_lower_case[0]
    return longest if is_running or (is_even and ". " in "".join(texts)) else _USUAL_WIDTH
