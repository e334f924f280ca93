"""Corrects mistakes that Tesseract makes on clean pages."""

from itertools import pairwise
from statistics import median

from snowsift.ocr.transcripts import in_columns
from snowsift.ocr.words import Block, Row, hull

_SURE = 0.75


def mend(blocks: list[Block]) -> list[Block]:
    blocks = _part_at_blank_lines(in_columns(_without_misread_margins(blocks)))
    return [[_restore_pronoun(_without_filler(row)) for row in block] for block in blocks]


def _without_misread_margins(blocks: list[Block]) -> list[Block]:
    """Tesseract often takes a column of line numbers for one line on its side, and reads "ao FF Ww".

    Words that really run up the margin are read with confidence, and stay.
    """
    lines = [hull(row) for block in blocks for row in block if len(row) > 2]
    lines = [line for line in lines if line.right - line.left > line.bottom - line.top]
    if not lines:
        return blocks
    left, right = median(line.left for line in lines), median(line.right for line in lines)
    height = median(line.bottom - line.top for line in lines)

    def misread(row: Row) -> bool:
        box = hull(row)
        on_its_side = box.bottom - box.top > 2 * max(box.right - box.left, height)
        return on_its_side and box.confidence < _SURE and (box.right < left or box.left > right)

    kept = ([row for row in block if not misread(row)] for block in blocks)
    return [block for block in kept if block]


def _part_at_blank_lines(blocks: list[Block]) -> list[Block]:
    """Tesseract often takes one-line paragraphs, such as a subject and a salutation, for a single one."""
    pitches = [[_baseline(below) - _baseline(above) for above, below in pairwise(block)] for block in blocks]
    usual = median([pitch for block in pitches for pitch in block] or [0])
    parted: list[Block] = []
    for block, gaps in zip(blocks, pitches, strict=True):
        # A page may hold both double-spaced text and single-spaced footnotes.
        spacing = median(gaps) if len(gaps) > 2 else usual
        parted.append([block[0]])
        for row, gap in zip(block[1:], gaps, strict=True):
            if gap > 1.6 * spacing:
                parted.append([])
            parted[-1].append(row)
    return parted


def _baseline(row: Row) -> float:
    return median(word.bottom for word in row)


def _without_filler(row: Row) -> Row:
    """The wide space after a line number is often read as "__" or a dash, with little confidence."""
    if len(row) > 2 and row[0].text.isdecimal() and not row[1].text.strip("_—") and row[1].confidence < _SURE:
        return [row[0], *row[2:]]
    return row


def _restore_pronoun(row: Row) -> Row:
    """In sans-serif type "I" is read as "|". A table's rule is taller, or further from the next word."""
    height = max((word.bottom - word.top for word in row if word.text != "|"), default=0)
    mended = list(row)
    for index, (word, after) in enumerate(pairwise(row)):
        like_a_letter = word.bottom - word.top <= height and after.left - word.right < height
        if word.text == "|" and after.text[0].islower() and like_a_letter:
            mended[index] = word._replace(text="I")
    return mended
