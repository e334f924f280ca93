import textwrap
from collections.abc import Callable

import pytest

from snowsift.ocr.layout.arrangement import arrange
from snowsift.ocr.scan.postprocessing import correct
from snowsift.ocr.words import Block, Row, Word, to_paragraph
from snowsift.segmentation.segmenter import SegmentedDocument
from snowsift.v1.ocr_pb2 import Page

TESTIMONY = "I saw that the nurse did not record the blood pressure during the night. " * 70
LINES = textwrap.wrap(TESTIMONY, 44)[:100]


def typeset(text: str, left: float, top: float) -> Row:
    row = []
    for word in text.split():
        row.append(Word(word, left, top, left + 5 * len(word), top + 9))
        left = row[-1].right + 4
    return row


def condensed(lines: list[str]) -> list[Row]:
    """Returns four small pages of 25 lines, in rows that cross both columns as those of Tesseract do."""
    rows = [typeset("Deposition of the night nurse", 230, 10)]
    for down in range(2):
        top = 50 + 360 * down
        rows.append(typeset(str(64 + down), 280, top) + typeset(str(66 + down), 560, top))
        for n in range(1, 26):
            rows.append([])
            for across in range(2):
                left, line = 40 + 280 * across, lines[50 * across + 25 * down + n - 1]
                rows[-1] += typeset(str(n), left - 5 * len(str(n)), top + 10 + 13 * n)
                rows[-1] += typeset(line, left + 15, top + 10 + 13 * n)
    return rows


@pytest.mark.parametrize(
    "order",
    [lambda rows: correct([rows]), lambda rows: arrange([word for row in rows for word in row]).body],
    ids=["scan", "text layer"],
)
def test_a_condensed_transcript_is_read_small_page_by_small_page(
    order: Callable[[list[Row]], list[Block]],
) -> None:
    page = Page(number=1, paragraphs=[to_paragraph(block, 612, 792) for block in order(condensed(LINES))])
    text = " ".join(sentence.text for sentence in SegmentedDocument([page]).sentences())
    assert text.removeprefix("Deposition of the night nurse ") == " ".join(LINES)


def test_a_table_with_a_count_in_the_middle_is_still_read_across() -> None:
    rows = condensed(["heart rate normal"] * 100)
    assert [row for block in correct([rows]) for row in block] == rows


@pytest.mark.parametrize(("confidence", "kept"), [(0.3, "14 flow"), (0.95, "14 — flow")])
def test_the_space_after_a_line_number_is_no_dash(confidence: float, kept: str) -> None:
    number, dash, word = typeset("14 — flow", 40, 50)
    [[row]] = correct([[[number, dash._replace(confidence=confidence), word]]])
    assert " ".join(word.text for word in row) == kept
