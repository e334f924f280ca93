"""The files within a document are read as further pages, and one that cannot be read loses nothing else."""

import base64
import io
import struct
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from xlwt.CompoundDoc import XlsDoc

from snowsift.corpus_access import reading
from snowsift.documents import formats, refusals
from snowsift.documents.model import Block, BlockKind, EmbeddedFile, ParsedDocument, ParsedPage, Section
from snowsift.errors import FailedPrecondition, UnreadableFile
from snowsift.ocr import embedded, recognition
from snowsift.ocr.reader import Reader
from snowsift.ocr.scan import tesseract
from snowsift.v1.ocr_pb2 import Page, Paragraph
from tests import pages
from tests.office import compound_file, docx, paragraph, workbook, zipped

LINES = ("Blood culture grew no organisms.", "Repeat the sample in two days.")
SEEN = "Seen in the picture."


def saved(image, kind="PNG"):
    image.save(data := io.BytesIO(), kind)
    return data.getvalue()


def screenshot(lines=LINES, size=14, ink="black", ground="white"):
    image = Image.new("RGB", (size * 18, size * 3 * len(lines) // 2), ground)
    ImageDraw.Draw(image).text((1, 1), "\n".join(lines), ink, ImageFont.load_default(size))
    return image


@cache
def scan():
    return saved(pages.draw_page(" ".join(LINES * 4)))


def logo():
    image = Image.new("RGB", (520, 120), "white")
    draw = ImageDraw.Draw(image)
    draw.ellipse((10, 10, 110, 110), "teal")
    draw.text((130, 20), "Harbour View\nCancer Center", "teal", ImageFont.load_default(38))
    return image


def signature():
    image, turns = Image.new("L", (360, 90), 255), np.linspace(0, 50, 600)
    points = zip(
        20 + 6 * turns + 14 * np.cos(turns), 45 + 30 * np.sin(turns) * np.sin(turns / 7), strict=True
    )
    ImageDraw.Draw(image).line(list(points), 0, 2)
    return image


def photograph():
    shades = np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8)
    return Image.fromarray(shades).resize((1400, 1050), Image.Resampling.BICUBIC)


def wmf(record, content):
    header = struct.pack("<3HIHIH", 1, 9, 0x300, 0, 0, 0, 0)
    return header + struct.pack("<IH", 3 + len(content) // 2, record) + content + struct.pack("<IH", 3, 0)


def emf(dib):
    header = struct.pack("<II32x4s44x", 1, 88, b" EMF")
    return header + struct.pack("<II40x4I16x", 81, 80 + len(dib), 80, 40, 120, len(dib) - 40) + dib


def in_rtf(data, kind=r"\pngblip"):
    picture = rf"{{\pict{{\*\blipuid 0a1b}}{kind}\picwgoal6000\pichgoal3000 {data.hex(chr(10), 64)}}}"
    return (
        rf"{{\rtf1 Before.{{\*\shppict{picture}}}{{\nonshppict{{\pict\wmetafile8 00}}}}\par After.}}".encode()
    )


def in_docx(data, markup="", name="media/image1.png"):
    markup = (
        markup or '<w:extent cx="4000000" cy="900000"/><w:blipFill><w:blip r:embed="image"/></w:blipFill>'
    )
    return docx(paragraph("Before.", f"<w:r>{markup}</w:r>") + paragraph("After."), image=(name, data))


def in_html(data, tag='<img src="data:image/png;base64,%s">'):
    return f"<html><p>Before.{tag % base64.encodebytes(data).decode()}<p>After.</html>".encode()


@pytest.fixture
def read(tmp_path):
    def read(data, first=1, last=None):
        (tmp_path / "file").write_bytes(data)
        return [page for page, _ in Reader().read(tmp_path / "file", "", first, last)]

    return read


@pytest.fixture
def quick_ocr(monkeypatch):
    """Stands in for Tesseract, and lists the images that it is given."""

    def recognize(scan, *_):
        images.append(scan.image)
        found = Paragraph(lines=[{"text": SEEN}], confidence=1)
        return Page(source=Page.SOURCE_OCR, paragraphs=[found], confidence=1)

    images = []
    monkeypatch.setattr(recognition, "recognize", recognize)
    return images


def text(found):
    return [" ".join(line.text for each in page.paragraphs for line in each.lines) for page in found]


@pytest.mark.parametrize("colours", [("black", "white"), ("silver", "#202020")], ids=["light", "dark"])
def test_a_screenshot_is_read_in_its_place(read, colours):
    found = read(in_docx(saved(screenshot(LINES, 14, *colours))))
    assert (text(found), reading.problems(found)) == ([f"Before. {' '.join(LINES)} After."], [])


@pytest.mark.parametrize("draw", [logo, signature, photograph])
def test_a_picture_without_text_adds_nothing(read, draw):
    found = read(in_html(saved(draw(), "JPEG")))
    assert (text(found), reading.problems(found)) == (["Before. After."], [])


@pytest.mark.parametrize(
    ("words", "is_read"),
    [
        ("CHEST FILM\nLEFT BASAL PNEUMONIA", True),
        ("Sodium 128", True),
        ("Sent to Bay Hospital with sepsis", True),
        ("Bay Hospital\nHere for your family", False),
        ("Mary Ann Roe", False),
        ("Prof. A. Roe", False),
    ],
)
def test_a_few_words_are_read_unless_they_are_a_name(read, monkeypatch, words, is_read):
    found = Paragraph(lines=[{"text": line} for line in words.split("\n")], confidence=1)
    monkeypatch.setattr(recognition, "recognize", lambda *_: Page(paragraphs=[found]))
    assert (words.replace("\n", " ") in text(read(in_html(saved(screenshot()))))[0]) == is_read


VML = '<w:pict><w:shape style="width:300pt;height:60pt"><w:imagedata r:id="image"/></w:shape></w:pict>'
BLIP = '<w:blipFill><w:blip r:embed="image"/></w:blipFill>'
PASTED = {
    "vml": lambda image: in_docx(saved(image, "GIF"), VML),
    "choice": lambda image: in_docx(
        saved(image),
        f"<mc:AlternateContent><mc:Choice>{BLIP}</mc:Choice><mc:Fallback>{VML}</mc:Fallback></mc:AlternateContent>",
    ),
    "box": lambda image: in_docx(saved(image, "BMP"), f"<w:txbxContent><w:p>{BLIP}</w:p></w:txbxContent>"),
    "emf": lambda image: in_docx(emf(saved(image, "DIB")), name="media/image1.emf"),
    "paint": lambda image: in_docx(saved(image), f'<w:object>{VML}<w:OLEObject ProgID="PBrush"/></w:object>'),
    "png": lambda image: in_rtf(saved(image)),
    "jpeg": lambda image: in_rtf(saved(image, "JPEG"), r"\jpegblip"),
    "dib": lambda image: in_rtf(saved(image, "DIB"), r"\dibitmap0"),
    "wmf": lambda image: in_rtf(wmf(0x0F43, bytes(22) + saved(image, "DIB")), r"\wmetafile8"),
    "bin": lambda image: (
        rb"{\rtf1 Before.{\pict\pngblip\bin%d %s}\par After.}" % (len(saved(image)), saved(image))
    ),
    "shape": lambda image: (
        rb"{\rtf1 Before.{\shp{\*\shpinst{\sp{\sn pib}{\sv{\pict\pngblip %s}}}}}\par After.}"
        % saved(image).hex().encode()
    ),
    "html": lambda image: in_html(saved(image, "WEBP")),
}


@pytest.mark.parametrize("form", PASTED)
def test_a_picture_is_read_once_in_every_form(read, quick_ocr, form):
    found = read(PASTED[form](screenshot()))
    assert (text(found), reading.problems(found), len(quick_ocr)) == ([f"Before. {SEEN} After."], [], 1)


def test_what_is_cropped_hidden_or_a_letterhead_is_not_read(read, quick_ocr):
    data = saved(screenshot())
    read(in_docx(data, BLIP.replace("</", '<w:srcRect b="50000"/></')))
    read(in_docx(data))
    assert quick_ocr[1].height - quick_ocr[0].height == screenshot().height // 2
    for hidden in (
        in_docx(data, f"<w:rPr><w:vanish/></w:rPr><w:drawing>{BLIP}</w:drawing>"),
        in_html(data, '<img hidden src="data:image/png;base64,%s">'),
        rb"{\rtf1{\header{\pict\pngblip %s}}Before.\par After.}" % data.hex().encode(),
    ):
        assert text(read(hidden)) == ["Before. After."]


def test_a_pasted_scan_is_a_page_of_its_own(read, quick_ocr):
    found = read(in_rtf(scan()))
    assert text(found) == ["Before.", SEEN, "After."]
    assert [bool(page.embedded_file) for page in found] == [False, True, False]
    assert text(read(docx(paragraph(f"<w:r>{BLIP}</w:r>"), image=("media/a.png", scan())))) == [SEEN]
    with pytest.raises(UnreadableFile, match="pictures and no text"):
        read(docx(paragraph(f"<w:r>{BLIP}</w:r>"), image=("media/a.jpg", saved(photograph(), "JPEG"))))


def test_a_missing_tesseract_is_no_fault_of_the_page(read, monkeypatch):
    monkeypatch.setattr(tesseract, "find", lambda: None)
    with pytest.raises(FailedPrecondition, match="Tesseract"):
        read(in_html(scan()))


def sized(*parts):
    return b"".join(struct.pack("<I", len(part)) + part for part in parts)


def wrapped(pdf):
    """An OLE file as Acrobat writes it. xlwt's has one stream, whose name is just as long."""
    XlsDoc().save(file := io.BytesIO(), pdf)
    return file.getvalue().replace("Workbook".encode("utf-16-le"), "CONTENTS".encode("utf-16-le"))


def rtf_object(native):
    data = struct.pack("<II", 0x501, 2) + sized(b"Package\0", b"", b"", native)
    return (
        rb"{\rtf1 Before.{\object\objemb{\*\objclass Package}{\*\objdata %s}{\result{\pict\wmetafile8 00}}}"
        rb"\par After.}" % data.hex().encode()
    )


OBJECT = (
    '<w:object><w:shape><w:imagedata r:id="gone"/></w:shape>'
    '<w:OLEObject ProgID="Word" r:id="image"/></w:object>'
)


def test_objects_and_unmerged_documents_are_read(read, tmp_path):
    inner, pdf = (
        docx(paragraph("Within.")),
        pages.write_text_pdf(tmp_path / "a.pdf", ["Within."]).read_bytes(),
    )
    for data in (
        in_docx(inner, OBJECT, "embeddings/a.docx"),
        docx(
            paragraph("Before.") + '<w:altChunk r:id="aFChunk"/>' + paragraph("After."),
            aFChunk=("c.dat", inner),
        ),
        in_docx(wrapped(pdf), OBJECT, "embeddings/a.bin"),
        rtf_object(wrapped(pdf)),
        rtf_object(b"\2\0a.pdf\0C:\\a.pdf\0\0\0\3\0" + sized(b"C:\\t\\a.pdf\0", pdf)),
        in_html(pdf, '<embed src="data:application/pdf;base64,%s">'),
    ):
        found = read(data)
        assert (text(found), reading.problems(found)) == (["Before.", "Within.", "After."], [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (in_rtf(b"\x89PNG\r\n\x1a\nabc"), "truncated"),
        (in_rtf(b"words"), "damaged"),
        (in_rtf(wmf(0x0521, struct.pack("<H", 90) + bytes(94)), r"\wmetafile8"), "drawing"),
        (in_docx(compound_file("WordDocument"), OBJECT, "embeddings/a.bin"), "Save it as"),
        (in_docx(b"", '<w:blipFill><w:blip r:link="far"/></w:blipFill>'), "never fetched"),
        (in_html(b"", '<img src="page1.png" width=600 height=800%s>'), "never fetched"),
        (in_html(b"", '<iframe src="report.pdf"%s></iframe>'), "never fetched"),
        (
            in_html(
                b"", '<img src="logo2.png"><img src="us.png"><img src="a1.png" width=120><img src="cid:1"%s>'
            ),
            "",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_reported_and_loses_nothing_else(read, data, cause):
    found = read(data)
    assert text(found) == ["Before. After."]
    assert [(cause in each.cause, each.failed) for each in reading.problems(found)] == [(True, False)] * bool(
        cause
    )


@pytest.fixture
def message(read, monkeypatch):
    """Reads a message of one page, whatever its format, with files given by name and content."""

    def message(words, files, unread_cause="", **page_range):
        def content(data):
            if isinstance(data, Exception):
                raise data
            return data

        blocks = [Block(Section.OTHER, BlockKind.PARAGRAPH, "", words)] * bool(words)
        attached = [EmbeddedFile(name, lambda data=data: content(data)) for name, data in files.items()]
        parsed = ParsedDocument([ParsedPage(blocks, attached, unread_cause)])
        monkeypatch.setattr(
            formats, "parse", lambda path, *more: parsed if path.name == "file" else parse(path, *more)
        )
        return read(b"message", **page_range)

    parse = formats.parse
    return message


def test_attachments_follow_in_order_and_can_be_read_by_range(message, tmp_path):
    files = {
        "a.pdf": pages.write_text_pdf(tmp_path / "a.pdf", ["One.", "Two."]).read_bytes(),
        "b.docx": compound_file("EncryptedPackage"),
        "c.zip": zipped({"d.rtf": rb"{\rtf1 Three.}", "__MACOSX/._d.rtf": b"\0\5"}),
        "e.txt": b"\r\n",
        "g.xlsx": workbook([["Item", "Yes", "No"], ["Rash", None, "X"]]),
        "h.csv": b"Urea;7,1;H\r\n",
        "f.txt": ValueError("Private"),
    }
    found = message("", files)
    assert text(found) == ["One.", "Two.", "Three.", "Item | Yes | No Rash | No: X", "Urea | 7,1 | H"]
    assert [each.page for each in reading.problems(found)] == [2, 5]
    assert "encrypted" in found[1].unread_cause and "Private" not in found[4].unread_cause
    assert message("", files, first=2, last=2) == found[1:2]


def test_a_message_with_nothing_readable_is_refused_with_the_cause(message):
    with pytest.raises(UnreadableFile, match="Only a link") as refusal:
        message("", {}, "Only a link.")
    assert refusal.value.reason == "TEXT_NOT_INCLUDED"
    with pytest.raises(UnreadableFile, match="damaged") as refusal:
        message("", {"a.pdf": refusals.damaged("attachment")})
    assert refusal.value.reason == "FILE_DAMAGED"
    with pytest.raises(OSError, match="No space"):
        message("Hello.", {"a.pdf": OSError(28, "No space")})


def test_files_within_files_end_at_a_limit(message, monkeypatch):
    data = b"Deepest."
    for _ in range(embedded.MAX_DEPTH):
        data = zipped({"inner": data, "a.txt": "Kept."})
    found = message("Hello.", {"a.zip": data})
    assert (
        text(found) == ["Hello."] + ["Kept."] * (embedded.MAX_DEPTH - 1) and "limit" in found[0].unread_cause
    )
    monkeypatch.setattr(embedded, "most_unpacked", lambda _: 100)
    found = message("Hello.", {"a.txt": b"Kept.", "b.txt": b"Word. " * 20})
    assert text(found) == ["Hello.", "Kept."] and "limit" in found[1].unread_cause
