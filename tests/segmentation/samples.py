"""This module builds pages for the segmentation tests, and segments them."""

from snowsift.segmentation.segmenter import SegmentedDocument, split_text
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Line, Page, Paragraph
from snowsift.v1.segmentation_pb2 import LabelledParagraph

NOTICE = "Sign up for our patient portal today, with the code {}."
FINDINGS = [
    "The wound was clean and dry.",
    "She denies any chest pain.",
    "No consent was documented.",
    "His fever broke in the night.",
    "The nurse did not record the dose.",
    "Lungs are clear on both sides.",
    "He walks with a cane.",
    "The drain came out on the third day.",
    "She lives alone on a farm.",
    "Blood cultures grew nothing.",
    "The family was told at noon.",
    "He will come back in a week.",
]


def labelled():
    return [
        LabelledParagraph(text=text, informative=informative)
        for number, finding in enumerate(FINDINGS)
        for text, informative in ((finding, True), (NOTICE.format(number), False))
    ]


def plain(text):
    return [
        Page(
            number=number,
            paragraphs=[
                Paragraph(lines=[Line(text=t) for t in block.split("\n")]) for block in page.split("\n\n")
            ],
        )
        for number, page in enumerate(text.split("\f"), 1)
    ]


def boxed(text, top, left=0.1, letter=0.0):
    """Each line is 0.02 below the last. A word takes 0.05 of the width, or else `letter` for each letter."""
    lines = []
    for row, line in enumerate(text.split("\n")):
        x, y, boxes = left, top + 0.02 * row, []
        for word in line.split():
            width = letter * len(word) or 0.04
            boxes.append(Box(left=x, top=y, right=x + width, bottom=y + 0.015))
            x += width + 0.01
        lines.append(Line(text=line, word_boxes=boxes))
    return Paragraph(lines=lines)


def paged(*pages):
    return [Page(number=number, paragraphs=blocks) for number, blocks in enumerate(pages, 1)]


def sentences(pages, keep_all=False):
    return [" ".join(sentence.text.split()) for sentence in SegmentedDocument(pages, keep_all).sentences()]


def marked_up(*blocks):
    """Returns a page on which "# ", "* " and "| " start a heading, a list item and a table's row."""
    kinds = {"# ": Paragraph.KIND_HEADING, "* ": Paragraph.KIND_LIST_ITEM, "| ": Paragraph.KIND_TABLE_ROW}
    return paged(
        [
            Paragraph(lines=[Line(text=text[2:] if text[:2] in kinds else text)], kind=kinds.get(text[:2]))
            for text in blocks
        ]
    )


def read(text):
    """Returns a text's sentences and their sections, which are the same in a file and in a request."""
    windows = text.replace("\n", " \r\n")
    in_file, *as_sent = (
        [(" ".join(each.text.split()), each.section) for each in found]
        for found in (SegmentedDocument(plain(text)).sentences(), split_text(text), split_text(windows))
    )
    assert as_sent == [in_file, in_file], f"{in_file} != {as_sent}"
    return in_file


def assert_split(marked):
    """Checks that a text is split at each "¦" in it, and nowhere else."""
    found = [sentence for sentence, _ in read(marked.replace("¦", ""))]
    assert found == [" ".join(part.split()) for part in marked.split("¦")], found


def dropped(pages):
    return [(p.text, p.drop_reason) for p in SegmentedDocument(pages).paragraphs() if p.drop_reason]
