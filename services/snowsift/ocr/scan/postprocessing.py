"""This module corrects mistakes that Tesseract makes on clean pages."""

from itertools import pairwise
from statistics import median

from snowsift.ocr.transcripts import in_columns
from snowsift.ocr.words import Block, Row, merge_words

_MIN_CONFIDENCE = 0.75


def correct(blocks: list[Block]) -> list[Block]:
    blocks = _split_at_blank_lines(in_columns(_without_misread_margins(blocks)))
    return [[_restore_pronoun(_without_filler(row)) for row in block] for block in blocks]


def _without_misread_margins(blocks: list[Block]) -> list[Block]:
    """Drops the lines that are a misread column of line numbers.

    Tesseract often takes such a column for one line on its side, and reads "ao FF Ww". Words that really run
    up the margin are read with confidence, and stay.
    """
    lines = [merge_words(row) for block in blocks for row in block if len(row) > 2]
    lines = [line for line in lines if line.right - line.left > line.bottom - line.top]
    if not lines:
        return blocks
    left, right = median(line.left for line in lines), median(line.right for line in lines)
    height = median(line.bottom - line.top for line in lines)

    def misread(row: Row) -> bool:
        box = merge_words(row)
        on_its_side = box.bottom - box.top > 2 * max(box.right - box.left, height)
        return on_its_side and box.confidence < _MIN_CONFIDENCE and (box.right < left or box.left > right)

    kept = ([row for row in block if not misread(row)] for block in blocks)
    return [block for block in kept if block]


def _split_at_blank_lines(blocks: list[Block]) -> list[Block]:
    """Splits paragraphs at their blank lines.

    Tesseract often joins one-line paragraphs, such as a subject and a salutation, into a single one.
    """
    pitches = [[_baseline(below) - _baseline(above) for above, below in pairwise(block)] for block in blocks]
    usual = median([pitch for block in pitches for pitch in block] or [0])
    paragraphs: list[Block] = []
    for block, gaps in zip(blocks, pitches, strict=True):
        # A page may hold both double-spaced text and single-spaced footnotes.
        spacing = median(gaps) if len(gaps) > 2 else usual
        paragraphs.append([block[0]])
        for row, gap in zip(block[1:], gaps, strict=True):
            if gap > 1.6 * spacing:
                paragraphs.append([])
            paragraphs[-1].append(row)
    return paragraphs


def _baseline(row: Row) -> float:
    return median(word.bottom for word in row)


def _without_filler(row: Row) -> Row:
    """Drops the "__" or dash that OCR reads, with little confidence, in the space after a line number."""
    is_numbered = len(row) > 2 and row[0].text.isdecimal()
    if is_numbered and not row[1].text.strip("_—") and row[1].confidence < _MIN_CONFIDENCE:
        return [row[0], *row[2:]]
    return row


def _restore_pronoun(row: Row) -> Row:
    """Turns "|" back into "I", which it is often read for in sans-serif type.

    A table's ruled line is taller, or further from the next word, and stays.
    """
    height = max((word.bottom - word.top for word in row if word.text != "|"), default=0)
    corrected = list(row)
    for index, (word, after) in enumerate(pairwise(row)):
        like_a_letter = word.bottom - word.top <= height and after.left - word.right < height
        if word.text == "|" and after.text[0].islower() and like_a_letter:
            corrected[index] = word._replace(text="I")
    return corrected
