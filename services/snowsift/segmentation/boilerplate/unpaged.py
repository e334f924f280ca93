"""This module marks the page numbers, banners and footers in text that has lost its page breaks."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from snowsift.segmentation import cues
from snowsift.segmentation.boilerplate import patterns
from snowsift.segmentation.model import Line
from snowsift.text.paragraphs import FAX_BANNER, FOOTER, PAGE_NUMBER

_PAGE_LENGTHS = range(400, 12_000)


def mark(lines: Sequence[Line], sizes: Counter[int]) -> None:
    lone = [
        i
        for i, line in enumerate(lines)
        if sizes[line.paragraph] == 1 and len(line.text) <= patterns.MAX_LENGTH
    ]
    _mark_numbers(lines, lone)
    _mark_recurring(lines, lone)
    for index in {0, *lone}:
        text = lines[index].text
        if len(text) > patterns.MAX_LENGTH:
            continue
        # Within the text, only a page count tells a banner from an entry in a log of faxes.
        if (not index or patterns.FAX_PAGE.search(text)) and patterns.is_fax_banner(text):
            lines[index].drop_reason = FAX_BANNER


def _mark_numbers(lines: Sequence[Line], lone: list[int]) -> None:
    offsets = list(accumulate((len(line.text) for line in lines), initial=0))
    numbers = {i: int(lines[i].text) for i in lone if lines[i].text.isdecimal() and len(lines[i].text) <= 3}
    places: defaultdict[int, list[int]] = defaultdict(list)
    for index, number in numbers.items():
        places[number].append(offsets[index])

    def in_sequence(index: int) -> bool:
        """Returns whether the number before or after this one lies about a page away."""
        here, lower, higher = offsets[index], places[numbers[index] - 1], places[numbers[index] + 1]
        back, ahead = bisect_left(lower, here), bisect_left(higher, here)
        return (back > 0 and here - lower[back - 1] in _PAGE_LENGTHS) or (
            ahead < len(higher) and higher[ahead] - here in _PAGE_LENGTHS
        )

    for index in lone:
        line = lines[index]
        # Numbers in a row are cells of a table.
        single = index in numbers and index - 1 not in numbers and index + 1 not in numbers
        if patterns.MARKED_NUMBER.fullmatch(line.text) or (
            single and (in_sequence(index) or patterns.interrupts(lines, index))
        ):
            line.drop_reason = line.drop_reason or PAGE_NUMBER


def _mark_recurring(lines: Sequence[Line], lone: list[int]) -> None:
    repeated: defaultdict[str, list[int]] = defaultdict(list)
    for index in lone:
        text = lines[index].text
        if (
            len(text) >= 8
            and not lines[index].drop_reason
            and not patterns.FINDING.search(text)
            and not (cues.is_prose(text) and text.endswith("."))
        ):
            wording = text if patterns.NUMBERED_PART.search(text) else patterns.OUTER_NUMBER.sub("", text)
            repeated[wording].append(index)
    for indexes in repeated.values():
        if len(indexes) < 3:
            continue
        beside = sum(any(o.drop_reason == PAGE_NUMBER for o in lines[max(i - 1, 0) : i + 2]) for i in indexes)
        cutting = sum(patterns.interrupts(lines, index) for index in indexes)
        if beside >= max(3, len(indexes) / 2) or (
            cutting >= max(2, len(indexes) / 10)
            and not cues.is_prose(lines[indexes[0]].text)
            and any(patterns.interrupts(lines, index, surely=True) for index in indexes)
        ):
            for index in indexes:
                lines[index].drop_reason = FOOTER
