from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pypdfium2 as pdfium
import pytest

from snowsift.ocr.reader import Reader
from snowsift.v1.ocr_pb2 import Page
from tests.pages import add_text, write_scanned_pdf, write_text_pdf

SCANNED = "The wound was clean and dry on the third day after surgery."
LEFT = [
    "the left column starts with this line",
    "and carries on with a second line",
    "until it comes to its third line",
]
RIGHT = [line.replace("left", "right") + " too" for line in LEFT]


def read(path: Path) -> list[Page]:
    return [page for page, _ in Reader().read(path, path.name)]


def lines(page: Page) -> list[list[str]]:
    return [[line.text for line in paragraph.lines] for paragraph in page.paragraphs]


def draw(path: Path, items: list[tuple[str, float, float]], onto: Path | None = None) -> Path:
    with pdfium.PdfDocument(onto) if onto else pdfium.PdfDocument.new() as pdf:
        page = pdf[0] if onto else pdf.new_page(612, 792)
        for item in items:
            add_text(page, *item)
        page.gen_content()
        pdf.save(path)
    return path


def test_a_text_layer_gives_paragraphs_lines_and_boxes(tmp_path: Path) -> None:
    text = "There is no docu-\nmentation of consent.\n\nShe went home."
    page, blank = read(write_text_pdf(tmp_path / "a.pdf", [text, ""]))
    assert lines(page) == [["There is no docu-", "mentation of consent."], ["She went home."]]
    assert page.source == Page.SOURCE_TEXT_LAYER
    boxes = page.paragraphs[0].lines[0].word_boxes
    assert len(boxes) == 4
    assert boxes[0].left == pytest.approx(72 / 612, abs=0.002)
    assert boxes[0].top < 108 / 792 < boxes[0].bottom
    assert boxes[0].right < boxes[1].left
    assert (lines(blank), blank.error, blank.poor) == ([], "", False)


def test_columns_are_read_down_whatever_the_order_of_drawing(tmp_path: Path) -> None:
    items = [("The end of the page runs across both of the columns that stand above it.", 72, 300)]
    for index, (left, right) in enumerate(zip(LEFT, RIGHT, strict=True)):
        items += [(right, 320, 150 + 14 * index), (left, 72, 150 + 14 * index)]
    items.append(("A title that stands over the middle of the page", 200, 110))
    [page] = read(draw(tmp_path / "a.pdf", items))
    assert lines(page) == [[items[-1][0]], LEFT, RIGHT, [items[0][0]]]


def test_a_form_is_read_across(tmp_path: Path) -> None:
    rows = [("Ward:", "Four"), ("Allergies:", "None known"), ("Diet:", "Soft")]
    items = [(row[side], 72 + 200 * side, 150 + 14 * n) for side in (0, 1) for n, row in enumerate(rows)]
    assert lines(read(draw(tmp_path / "a.pdf", items))[0]) == [[" ".join(row) for row in rows]]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_text_layer_is_read_upright(tmp_path: Path, angle: int) -> None:
    source = write_text_pdf(tmp_path / "a.pdf", ["First line here\nsecond line"])
    with pdfium.PdfDocument(source) as pdf:
        page = pdf[0]
        size = (612, 792) if angle == 180 else (792, 612)
        turn = pdfium.PdfMatrix().translate(-306, -396).rotate(angle).translate(size[0] / 2, size[1] / 2)
        for item in page.get_objects():
            item.transform(turn)
        page.set_mediabox(0, 0, *size)
        page.gen_content()
        pdf.save(tmp_path / "turned.pdf")
    [turned] = read(tmp_path / "turned.pdf")
    assert lines(turned) == [["First line here", "second line"]]
    assert turned.rotation == 360 - angle
    assert turned.paragraphs[0].box.left == pytest.approx(72 / 612, abs=0.002)


def test_a_mixed_file_is_read_page_by_page(tmp_path: Path) -> None:
    with (
        pdfium.PdfDocument(write_scanned_pdf(tmp_path / "scan.pdf", [SCANNED])) as pdf,
        pdfium.PdfDocument(write_text_pdf(tmp_path / "text.pdf", ["Typed words."])) as typed,
    ):
        pdf.import_pages(typed)
        pdf.save(tmp_path / "mixed.pdf")
    assert [(page.source, lines(page)) for page in read(tmp_path / "mixed.pdf")] == [
        (Page.SOURCE_OCR, [[SCANNED]]),
        (Page.SOURCE_TEXT_LAYER, [["Typed words."]]),
    ]


@pytest.mark.parametrize(
    "items",
    [
        [("RECEIVED 03/04/2021 10:15 FAX 555-010-0199 P.001", 72, 30)],
        [("Wkh zrxqg zdv fohdq dqg gub rq wkh wklug gdb zlwk qr vljq", 72, 300 + 14 * n) for n in range(10)],
    ],
    ids=["stamp", "garbage"],
)
def test_a_scan_under_a_useless_layer_is_recognized(
    tmp_path: Path, items: list[tuple[str, float, float]]
) -> None:
    [page] = read(draw(tmp_path / "a.pdf", items, onto=write_scanned_pdf(tmp_path / "scan.pdf", [SCANNED])))
    assert page.source == Page.SOURCE_OCR
    assert [SCANNED] in lines(page)


def test_many_threads_may_read_at_once(tmp_path: Path) -> None:
    path = write_text_pdf(tmp_path / "a.pdf", [f"This is page {n}." for n in range(20)])
    with ThreadPoolExecutor(6) as pool:
        for pages in pool.map(read, [path] * 12):
            assert [lines(page) for page in pages] == [[[f"This is page {n}."]] for n in range(20)]
