"""Corrects two mistakes that Tesseract makes on clean letters."""

from itertools import pairwise
from statistics import median

from snowsift.ocr.words import Block, Row


def mend(blocks: list[Block]) -> list[Block]:
    return [[_restore_pronoun(row) for row in block] for block in _part_at_blank_lines(blocks)]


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


def _restore_pronoun(row: Row) -> Row:
    """In sans-serif type "I" is read as "|". A table's rule is taller, or further from the next word."""
    height = max((word.bottom - word.top for word in row if word.text != "|"), default=0)
    mended = list(row)
    for index, (word, after) in enumerate(pairwise(row)):
        like_a_letter = word.bottom - word.top <= height and after.left - word.right < height
        if word.text == "|" and after.text[0].islower() and like_a_letter:
            mended[index] = word._replace(text="I")
    return mended
