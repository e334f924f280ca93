from pathlib import Path

import pytest

from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.ocr import messages
from snowsift.ocr.reader import Reader
from snowsift.v1.ocr_pb2 import Page

CLEAN = "Café notes\nsecond line\n\nNew paragraph.\n\fPage two.\n"
EXPECTED = [[["Café notes", "second line"], ["New paragraph."]], [["Page two."]]]


def write(folder: Path, data: bytes) -> Path:
    path = folder / "file"
    path.write_bytes(data)
    return path


def read(folder: Path, data: bytes) -> list[list[list[str]]]:
    pages = [page for page, _ in Reader().read(write(folder, data), "note.txt")]
    assert [page.number for page in pages] == list(range(1, len(pages) + 1))
    assert all(page.source == Page.SOURCE_PLAIN_TEXT and not page.error for page in pages)
    return [[[line.text for line in paragraph.lines] for paragraph in page.paragraphs] for page in pages]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN + "\f\n",
        CLEAN + "\x1a",
        CLEAN + "\0" * 500,
        CLEAN.replace("\n", " \t\n").replace(" ", "\xa0"),
        CLEAN.replace("second line", "sec\xadond\0\x07\x9bline"),
    ],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path: Path, text: str) -> None:
    assert read(tmp_path, text.encode()) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_what_notepad_calls_unicode_is_read(tmp_path: Path, encoding: str) -> None:
    assert read(tmp_path, ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(encoding)) == EXPECTED


def test_a_blank_page_keeps_its_number(tmp_path: Path) -> None:
    assert read(tmp_path, b"One\f\fThree") == [[["One"]], [], [["Three"]]]


def test_ligatures_are_spelt_out(tmp_path: Path) -> None:
    assert read(tmp_path, "con\ufb01rmed".encode()) == [[["confirmed"]]]


@pytest.mark.parametrize(("encoding", "cause"), [("utf-16-le", "UTF-16"), ("shift_jis", "line 2")])
def test_other_encodings_are_named(tmp_path: Path, encoding: str, cause: str) -> None:
    with pytest.raises(UnreadableFile, match=cause) as caught:
        read(tmp_path, "Private words\nthe patient\u2019s chart".encode(encoding))
    assert caught.value.reason == "TEXT_NOT_UTF8"
    assert "Save it as UTF-8" in caught.value.message
    assert caught.value.__cause__ is None


def test_a_range_ends_at_the_last_page(tmp_path: Path) -> None:
    path = write(tmp_path, b"a\fb\fc")
    assert [(page.number, count) for page, count in Reader().read(path, "a.txt", 2, 9)] == [(2, 3), (3, 3)]
    with pytest.raises(InvalidArgument):
        list(Reader().read(path, "a.txt", 4, 5))


@pytest.mark.parametrize(
    ("unit", "times"),
    [
        ("The wound is clean. ", 1_000_000),
        ("\U0001f600", 1_000_000),
        ("a line\n", 450_000),
        ("ab\n\n", 280_000),
    ],
    ids=["one line", "one word", "one paragraph", "many paragraphs"],
)
@pytest.mark.slow
def test_a_huge_page_is_sent_in_parts(tmp_path: Path, unit: str, times: int) -> None:
    [(page, count)] = Reader().read(write(tmp_path, unit.encode() * times), "big.txt")
    parts = list(messages.responses(page, count))
    assert len(parts) > 1
    assert all(part.ByteSize() < 3 * 1024**2 and part.page.number == 1 for part in parts)
    sent = "".join(line.text for part in parts for block in part.page.paragraphs for line in block.lines)
    assert sent.replace(" ", "") == "".join(unit.split()) * times
