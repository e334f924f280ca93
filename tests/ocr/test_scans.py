import random
import textwrap
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from snowsift.ocr.reader import Reader
from snowsift.ocr.scan import preprocessing
from snowsift.ocr.scan.images import ImageDocument
from snowsift.segmentation.segmenter import SegmentedDocument
from snowsift.v1.ocr_pb2 import Page
from tests.pages import DPI, draw_page, save_scan, write_tiff

TEXT = (
    "The patient was admitted with fever and cough. The nurse did not record the blood pressure "
    "during the night, and the physician was not called until the morning."
)
SHORT = "The wound was clean and dry."


def read(path: Path) -> list[Page]:
    return [page for page, _ in Reader().read(path, path.name)]


def words(page: Page) -> str:
    return " ".join(line.text for paragraph in page.paragraphs for line in paragraph.lines)


def strip(text: str) -> Image.Image:
    """Returns the top of a page, which is quicker to read than all of it."""
    return draw_page(text).crop((0, 0, 1700, 600))


def test_a_page_has_paragraphs_boxes_and_confidence(tmp_path: Path) -> None:
    text = f"Re: the claim of last spring\n\nDear Counsel,\n\n{TEXT}\n\nI have read the chart."
    [page] = read(save_scan(tmp_path / "a.png", [draw_page(text)]))
    assert [" ".join(line.text for line in block.lines) for block in page.paragraphs] == text.split("\n\n")
    assert (page.source, page.poor, page.rotation, page.error) == (Page.SOURCE_OCR, False, 0, "")
    assert page.confidence > 0.9
    line = page.paragraphs[0].lines[0]
    assert len(line.word_boxes) == 6
    assert line.word_boxes[0].left == pytest.approx(1 / 8.5, abs=0.01)
    assert line.word_boxes[0].top == pytest.approx(1.43 / 11, abs=0.01)


def test_every_frame_of_a_tiff_is_read_in_order(tmp_path: Path) -> None:
    pages = read(write_tiff(tmp_path / "a.tif", [TEXT, "", SHORT]))
    assert [(page.number, words(page), page.poor, page.error) for page in pages] == [
        (1, TEXT, False, ""),
        (2, "", False, ""),
        (3, SHORT, False, ""),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("angle", [90, 180, 270, 5, -4, 183])
def test_a_turned_page_is_read_upright(tmp_path: Path, angle: int) -> None:
    turned = strip(TEXT).rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    [page] = read(save_scan(tmp_path / "a.png", [turned]))
    assert words(page) == TEXT
    assert page.rotation == pytest.approx(angle % 360, abs=0.3)
    assert not page.poor


def test_a_fax_with_unequal_resolution(tmp_path: Path) -> None:
    fax = strip(SHORT).resize((1734, 294), Image.Resampling.LANCZOS).convert("1", dither=Image.Dither.NONE)
    fax.save(tmp_path / "fax.tif", compression="group3", dpi=(204, 98))
    assert words(read(tmp_path / "fax.tif")[0]) == SHORT


def test_a_page_at_low_resolution(tmp_path: Path) -> None:
    assert words(read(save_scan(tmp_path / "a.png", [strip(TEXT).reduce(2)], dpi=DPI // 2))[0]) == TEXT


def test_a_photo_is_turned_as_its_exif_says(tmp_path: Path) -> None:
    exif = Image.Exif()
    exif[0x0112] = 6
    strip(SHORT).rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif, quality=90)
    [page] = read(tmp_path / "a.jpg")
    assert (words(page), page.rotation) == (SHORT, 0)


def test_mangled_exif_data_does_not_lose_a_photo(tmp_path: Path) -> None:
    strip(SHORT).save(tmp_path / "a.jpg", exif=b"Exif\0\0not a TIFF header", dpi=(DPI, DPI), quality=90)
    assert words(read(tmp_path / "a.jpg")[0]) == SHORT


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_undone_once(tmp_path: Path, suffix: str, orientation: int) -> None:
    stored, exif = Image.new("L", (48, 32), 255), Image.Exif()
    stored.paste(0, (0, 0, 16, 16))
    exif[0x0112] = orientation
    stored.save(path := tmp_path / f"a.{suffix}", exif=exif)
    stored.info["exif"] = exif.tobytes()
    with closing(ImageDocument(path, Image.MIME[Image.registered_extensions()[path.suffix]])) as document:
        loaded = document.load(1).image
    assert np.array_equal(np.asarray(loaded) > 128, np.asarray(ImageOps.exif_transpose(stored)) > 128)


def test_a_photo_is_read_in_its_shadow_too(tmp_path: Path) -> None:
    light = np.interp(np.arange(1700), [800, 1000], [0.9, 0.4])
    photo = Image.fromarray(((np.asarray(strip(TEXT)) * 0.8 + 40) * light).astype(np.uint8))
    [page] = read(save_scan(tmp_path / "a.jpg", [photo]))
    assert (words(page), page.poor) == (TEXT, False)


@pytest.mark.parametrize("noise", ["speckle", "dither"])
def test_dots_do_not_hide_the_text(tmp_path: Path, noise: str) -> None:
    paper = strip(TEXT).crop((150, 250, 1550, 450))
    if noise == "speckle":
        specks = np.random.default_rng(0).random((200, 1400)) < 0.03
        dotted = Image.fromarray((np.asarray(paper) > 128) & ~specks)
    else:
        dotted = paper.point(lambda shade: shade * 0.88).convert("1")
    dotted.save(tmp_path / "a.tif", compression="group4", dpi=(DPI, DPI))
    [page] = read(tmp_path / "a.tif")
    assert (words(page).replace(",", "").replace(".", ""), page.poor) == (
        TEXT.replace(",", "").replace(".", ""),
        False,
    )


def sentences(path: Path, items: list[tuple[str, int, int]]) -> list[str]:
    page = draw_page("")
    for text, left, top in items:
        ImageDraw.Draw(page).text((left, top), text, 0, ImageFont.load_default(DPI / 6))
    return [sentence.text for sentence in SegmentedDocument(read(save_scan(path, [page]))).sentences()]


def test_two_columns_are_read_down(tmp_path: Path) -> None:
    rows = textwrap.wrap(f"{TEXT} {SHORT} {TEXT}", 36)
    half = (len(rows) + 1) // 2
    items = [(row, 200 + 720 * (n // half), 400 + 48 * (n % half)) for n, row in enumerate(rows)]
    assert " ".join(sentences(tmp_path / "a.png", items)) == f"{TEXT} {SHORT} {TEXT}"


def test_line_numbers_stay_out_of_the_sentences(tmp_path: Path) -> None:
    numbers = [(str(n), 200 if n > 9 else 219, 200 + 70 * n) for n in range(1, 26)]
    rows = [(row, 310, 200 + 70 * n) for n, row in enumerate(textwrap.wrap(TEXT, 50), 8)]
    assert " ".join(sentences(tmp_path / "a.png", numbers + rows)) == TEXT


def test_words_that_run_up_the_margin_are_kept(tmp_path: Path) -> None:
    page = draw_page(f"{TEXT} {TEXT}").crop((0, 0, 1700, 900))
    page.paste(draw_page(SHORT).crop((190, 270, 750, 330)).rotate(90, expand=True), (50, 250))
    assert SHORT in words(read(save_scan(tmp_path / "a.png", [page]))[0])


@pytest.mark.parametrize("name", ["alpha.png", "cmyk.jpg", "deep.png"])
def test_pixel_formats(tmp_path: Path, name: str) -> None:
    grey = strip(SHORT)
    images = {
        "alpha.png": Image.merge("LA", [Image.new("L", grey.size, 0), ImageOps.invert(grey)]),
        "cmyk.jpg": grey.convert("CMYK"),
        "deep.png": Image.fromarray(np.asarray(grey).astype(np.uint16) * 200 + 5000),
    }
    assert words(read(save_scan(tmp_path / name, [images[name]]))[0]) == SHORT


def test_dust_is_blank_but_scribble_is_poor(tmp_path: Path) -> None:
    chance = random.Random(0)
    dusty, scribbled = strip(""), strip("")
    for _ in range(12):
        ImageDraw.Draw(dusty).circle((chance.randrange(1700), chance.randrange(600)), 1, fill=90)
    for top in range(100, 500, 70):
        ImageDraw.Draw(scribbled).line([(x, top + chance.randrange(35)) for x in range(200, 1500, 9)], 0, 3)
    pages = read(save_scan(tmp_path / "a.tif", [dusty, scribbled]))
    assert [(page.poor, page.error) for page in pages] == [(False, ""), (True, "")]
    assert words(pages[0]) == ""


def test_a_black_or_blurred_page_is_poor_and_a_shaded_blank_one_is_not(tmp_path: Path) -> None:
    printed, blank = (Image.new("L", (1700, 2200), 250) for _ in range(2))
    for top in range(200, 750, 55):
        ImageDraw.Draw(printed).text((150, top), "There is no pulse in the chart. " * 3, 0, font_size=32)
    marks = ImageDraw.Draw(blank)
    marks.rectangle((0, 0, 300, 2200), 200)
    for top in (730, 1460):
        marks.line((0, top, 1700, top), 228, 3)
    blurred = printed.filter(ImageFilter.GaussianBlur(7))
    images = [blurred, blurred.rotate(90, expand=True), Image.new("L", (1700, 2200)), blank]
    grain = np.random.default_rng(0).normal(235, 8, (1100, 850)).clip(0, 255).astype(np.uint8)
    assert not preprocessing.is_obscured(Image.fromarray(grain))
    assert [page.poor for page in read(save_scan(tmp_path / "a.tif", images))] == [True, True, True, False]


def test_a_damaged_frame_does_not_lose_the_others(tmp_path: Path) -> None:
    path = save_scan(tmp_path / "a.tif", [strip(SHORT)] * 2)
    with Image.open(path) as image:
        start = image.tag_v2[273][0]
    data = bytearray(path.read_bytes())
    data[start : start + 200] = b"\xff" * 200
    path.write_bytes(data)
    damaged, whole = read(path)
    assert "damaged" in damaged.error
    assert (damaged.number, damaged.source) == (1, Page.SOURCE_UNSPECIFIED)
    assert (words(whole), whole.error) == (SHORT, "")
