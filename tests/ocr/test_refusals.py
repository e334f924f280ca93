import io
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from snowsift.documents import formats
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_FILE_BYTES, MAX_PAGES, MAX_TEXT_BYTES
from snowsift.ocr.reader import open_file
from tests.pages import draw_page, save_scan, write_text_pdf


def refusal(path: Path) -> UnreadableFile:
    with pytest.raises(UnreadableFile) as caught:
        open_file(path, formats.detect(path, path.name))
    assert path.name not in caught.value.message
    return caught.value


def archive() -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        file.writestr("word/document.xml", "<w/>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "reason", "words"),
    [
        ("a.pdf", b"", "FILE_EMPTY", "empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n\f", "FILE_EMPTY", "empty"),
        ("a.pdf", b"Just some words.", "FILE_MISNAMED", "named as a PDF"),
        ("a.PDF", b"<!DOCTYPE html><p>Sign in", "FILE_MISNAMED", "web page"),
        ("a.docx", archive(), "FILE_MISNAMED", "a ZIP archive"),
        ("a.zip", archive(), "FILE_HOLDS_MANY", "snowsift ingest"),
        ("a.csv", b"id,text\n1,Hello", "FILE_HOLDS_MANY", "table"),
        ("a.bin", bytes(range(256)), "FILE_UNSUPPORTED", "unknown format"),
        ("a.pdf", b"%PDF-1.4\nnothing\n%%EOF", "FILE_DAMAGED", "damaged"),
        ("a.txt", b"a\f" * (MAX_PAGES + 1), "TOO_MANY_PAGES", "50,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_cause_has_its_reason(tmp_path: Path, name: str, data: bytes, reason: str, words: str) -> None:
    (tmp_path / name).write_bytes(data)
    error = refusal(tmp_path / name)
    assert error.reason == reason
    assert words in error.message


@pytest.mark.parametrize("suffix", [".pdf", ".tif", ".png", ".jpg"])
def test_a_cut_off_file_is_truncated(tmp_path: Path, suffix: str) -> None:
    pages = [draw_page("Some words.", dpi=60)] * (3 if suffix in (".pdf", ".tif") else 1)
    path = save_scan(tmp_path / f"scan{suffix}", pages)
    whole = path.read_bytes()
    for share in (0.02, 0.3, 0.5, 0.7, 0.9):
        path.write_bytes(whole[: int(len(whole) * share)])
        assert refusal(path).reason == "FILE_TRUNCATED"


def test_an_encrypted_pdf_says_so(tmp_path: Path) -> None:
    path = write_text_pdf(tmp_path / "locked.pdf", ["Words."])
    key = b"<" + b"ab" * 32 + b">"
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O" + key + b"/U" + key + b">>/Root"
    path.write_bytes(path.read_bytes().replace(b"/Root", lock))
    assert refusal(path).reason == "FILE_ENCRYPTED"


@pytest.mark.parametrize(("name", "limit"), [("big.pdf", MAX_FILE_BYTES), ("big.txt", MAX_TEXT_BYTES)])
def test_too_many_bytes(tmp_path: Path, name: str, limit: int) -> None:
    with (tmp_path / name).open("wb") as file:
        file.truncate(limit + 1)
    assert refusal(tmp_path / name).reason == "FILE_TOO_LARGE"


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels(tmp_path: Path) -> None:
    Image.new("1", (13_000, 12_000)).save(tmp_path / "poster.png")
    assert refusal(tmp_path / "poster.png").reason == "TOO_MANY_PIXELS"


def test_content_outranks_the_name(tmp_path: Path) -> None:
    path = write_text_pdf(tmp_path / "a.pdf", ["One.", "Two."])
    file_format = formats.detect(path, "scan.tif")
    with closing(open_file(path, file_format)) as document:
        assert (file_format.media_type, document.page_count) == ("application/pdf", 2)
