import struct
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageOps

from snowsift.errors import UnreadableFile
from snowsift.ocr.reader import Reader
from snowsift.ocr.scan import tesseract
from snowsift.v1.ocr_pb2 import Page
from tests.pages import add_text, draw_page, save_scan, write_scanned_pdf, write_text_pdf

SCANNED = "The wound was clean and dry on the third day after surgery."
LEFT = [
    "the left column starts with this line",
    "and carries on with a second line",
    "until it comes to its third line",
]
RIGHT = [line.replace("left", "right") + " too" for line in LEFT]
UPSIDE_DOWN = (
    "Trey YWpne oy Hurpnpour eqs styy Jo piose AleAe aAIasoid nod yey Yse ayy Aoewuseyd",
    "pebueyo souls sey eydsoy Hnep yWeM pue shep peAoiduil AelTep sem ATIWIe UOTFeJUOUINDOP",
    "Jeye sINoY SsUTU sUIOS peyTeys pemoys yseyo Hurusow uetorshyd HuLinp einsseid yusTyed",
)
"""This is how OCR reads a page that lies the wrong way up."""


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
    assert lines(read(draw(tmp_path / "a.pdf", items))[0]) == [[" ".join(row)] for row in rows]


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
        [(line, 72, 300 + 14 * n) for n, line in enumerate(UPSIDE_DOWN * 3)],
    ],
    ids=["stamp", "garbage", "bad OCR"],
)
def test_a_scan_under_a_useless_layer_is_recognized(
    tmp_path: Path, items: list[tuple[str, float, float]]
) -> None:
    [page] = read(draw(tmp_path / "a.pdf", items, onto=write_scanned_pdf(tmp_path / "scan.pdf", [SCANNED])))
    assert page.source == Page.SOURCE_OCR
    assert [SCANNED] in lines(page)


def test_a_scan_with_a_sound_layer_is_not_recognized_again(tmp_path: Path) -> None:
    items = [(SCANNED, 72, 300 + 14 * n) for n in range(10)]
    [page] = read(draw(tmp_path / "a.pdf", items, onto=write_scanned_pdf(tmp_path / "scan.pdf", [SCANNED])))
    assert (page.source, lines(page)) == (Page.SOURCE_TEXT_LAYER, [[SCANNED] * 10])


@pytest.mark.parametrize("compression", ["CCITT", "JBIG2"])
def test_black_and_white_compressions(tmp_path: Path, compression: str) -> None:
    width, height = 1700, 400
    ink = ImageOps.invert(draw_page(SCANNED).crop((0, 0, width, height)))
    ink.convert("1", dither=Image.Dither.NONE).save(
        tiff := BytesIO(), "TIFF", compression="group4", strip_size=10**6
    )
    tags = Image.open(tiff).tag_v2
    data = tiff.getvalue()[tags[273][0] :][: tags[279][0]]
    decoding = f"/CCITTFaxDecode /DecodeParms << /K -1 /Columns {width} /Rows {height} >>"
    if compression == "JBIG2":
        # Two segments: the page's size, and a region that holds the same Group 4 data.
        size = struct.pack(">4I", width, height, 0, 0)
        segments = [(48, size + bytes(3)), (38, size + b"\0\1" + data)]
        data = b"".join(
            struct.pack(">I3BI", n, kind, 0, 1, len(body)) + body for n, (kind, body) in enumerate(segments)
        )
        decoding = "/JBIG2Decode"
    content = "612 0 0 144 0 0 cm /I Do"
    head = f"""%PDF-1.4
1 0 obj << /Type /Catalog /Pages 2 0 R >> endobj
2 0 obj << /Type /Pages /Count 1 /Kids [3 0 R] >> endobj
3 0 obj << /Type /Page /Parent 2 0 R /MediaBox [0 0 612 144] /Contents 4 0 R
/Resources << /XObject << /I 5 0 R >> >> >> endobj
4 0 obj << /Length {len(content)} >> stream\n{content}\nendstream endobj
5 0 obj << /Subtype /Image /Width {width} /Height {height} /ColorSpace /DeviceGray /BitsPerComponent 1
/Filter {decoding} /Length {len(data)} >> stream\n"""
    (tmp_path / "a.pdf").write_bytes(
        head.encode() + data + b"\nendstream endobj\ntrailer << /Root 1 0 R >>\n%%EOF"
    )
    assert lines(read(tmp_path / "a.pdf")[0]) == [[SCANNED]]


def test_a_scan_that_cannot_be_decoded_is_not_taken_for_a_blank_page(tmp_path: Path) -> None:
    path = save_scan(
        tmp_path / "a.pdf", [draw_page(text).crop((0, 0, 1700, 400)) for text in (SCANNED, "", SCANNED)]
    )
    data = bytearray(path.read_bytes())
    start = data.index(b"\xff\xd8\xff")
    data[start : start + 300] = bytes(300)
    path.write_bytes(data)
    damaged, blank, whole = read(path)
    assert "image is damaged" in damaged.error
    assert [(lines(page), page.error) for page in (blank, whole)] == [([], ""), ([[SCANNED]], "")]


def test_a_page_whose_content_is_damaged_is_not_taken_for_a_blank_one(tmp_path: Path) -> None:
    with pikepdf.open(write_text_pdf(tmp_path / "sound.pdf", ["One.", "", "Three."])) as pdf:
        pdf.pages[0].Contents = pdf.make_stream(b"x\x9c" + bytes(30), Filter=pikepdf.Name.FlateDecode)
        pdf.save(tmp_path / "a.pdf", compress_streams=False)
    assert [(lines(page), page.error) for page in read(tmp_path / "a.pdf")] == [
        ([], "The page is damaged."),
        ([], ""),
        ([["Three."]], ""),
    ]


def test_an_image_past_the_limit_loses_only_its_page(tmp_path: Path) -> None:
    with pikepdf.open(save_scan(tmp_path / "scan.pdf", [Image.new("L", (50, 50), 255)] * 2)) as pdf:
        [image] = pdf.pages[0].Resources.XObject.values()
        image.Width = image.Height = 20_000
        pdf.save(tmp_path / "a.pdf")
    huge, blank = read(tmp_path / "a.pdf")
    assert ("150,000,000 pixels" in huge.error, blank.error) == (True, "")


def test_what_a_server_appends_is_no_sign_of_truncation(tmp_path: Path) -> None:
    path = write_text_pdf(tmp_path / "a.pdf", ["One."])
    path.write_bytes(path.read_bytes() + b"<html>The object has moved.</html>")
    assert lines(read(path)[0]) == [["One."]]


def test_a_cover_page_is_not_taken_for_the_document(tmp_path: Path) -> None:
    with pikepdf.open(write_text_pdf(tmp_path / "cover.pdf", ["Please wait."])) as pdf:
        pdf.attachments["chart.txt"] = b"The chart."
        pdf.Root.Collection = {}
        pdf.save(tmp_path / "portfolio.pdf")
        del pdf.Root.Collection
        pdf.Root.AcroForm, pdf.Root.NeedsRendering = {"/XFA": pdf.make_stream(b"<xdp/>")}, True
        pdf.save(tmp_path / "a.pdf")
    assert [lines(page) for page in read(tmp_path / "portfolio.pdf")] == [[["The chart."]]]
    with pytest.raises(UnreadableFile, match="XFA form"):
        read(tmp_path / "a.pdf")


def with_inset(path: Path, picture: Image.Image, sideways: bool = False) -> Path:
    """Writes a typed page with the picture from 200 to 380 points down, 36 from each side."""
    with pdfium.PdfDocument.new() as pdf:
        page = pdf.new_page(612, 792)
        for index, line in enumerate(LEFT + RIGHT):
            add_text(page, line, 72, (120 if line in LEFT else 500) + 14 * index)
        image = pdfium.PdfImage.new(pdf)
        image.set_bitmap(pdfium.PdfBitmap.from_pil(picture))
        image.set_matrix(pdfium.PdfMatrix().scale(540, 180).translate(36, 792 - 380))
        page.insert_obj(image)
        if sideways:
            for item in page.get_objects():
                item.transform(pdfium.PdfMatrix().rotate(90, ccw=True).translate(792, 0))
            page.set_mediabox(0, 0, 792, 612)
        page.gen_content()
        pdf.save(path)
    return path


@pytest.mark.parametrize(("skew", "sideways"), [(0, False), (4, True)])
def test_a_scan_pasted_into_a_typed_page_is_read_in_its_place(
    tmp_path: Path, skew: int, sideways: bool
) -> None:
    picture = draw_page(SCANNED).crop((0, 0, 1500, 500)).rotate(skew, Image.Resampling.BICUBIC, fillcolor=255)
    [page] = read(with_inset(tmp_path / "a.pdf", picture, sideways))
    assert (lines(page), page.poor) == ([LEFT, [SCANNED], RIGHT], False)
    left, top, right, bottom = picture.point(lambda shade: shade < 128).getbbox()
    box = page.paragraphs[1].box
    assert (box.left * 612, box.top * 792, box.right * 612, box.bottom * 792) == pytest.approx(
        (36 + 0.36 * left, 200 + 0.36 * top, 36 + 0.36 * right, 200 + 0.36 * bottom), abs=4
    )


@pytest.mark.parametrize(("shade", "poor"), [(60, False), (255, True)], ids=["photograph", "paper"])
def test_typed_text_beside_a_picture_needs_no_ocr(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, shade: int, poor: bool
) -> None:
    monkeypatch.setattr(tesseract, "find", lambda: None)
    [page] = read(with_inset(tmp_path / "a.pdf", Image.new("L", (300, 100), shade)))
    assert (lines(page), page.poor) == ([LEFT, RIGHT], poor)


def test_many_threads_may_read_at_once(tmp_path: Path) -> None:
    path = write_text_pdf(tmp_path / "a.pdf", [f"This is page {n}." for n in range(20)])
    with ThreadPoolExecutor(6) as pool:
        for pages in pool.map(read, [path] * 12):
            assert [lines(page) for page in pages] == [[[f"This is page {n}."]] for n in range(20)]
