import zipfile

import pytest

from snowsift import limits
from snowsift.documents.containers import notes
from tests.office import docx, paragraph, relisted, zipped


def test_every_kind_of_member_is_a_document_and_litter_is_not(unpack):
    members = {
        "17/": "",
        "17/letter.docx": docx(paragraph("In Word.")),
        "17\\Zoe\u0308.rtf": r"{\rtf1 In RTF.}",
        "../../up.txt": "Kept inside.",
        "inner.zip": zipped({"a.html": "<p>Nested.</p>"}),
        "notes.csv": "text\nIn a row.\n",
        "list.csv": "file,case\nup.txt,17\n",
        "__MACOSX/17/._letter.docx": b"\0\5",
        "17/Thumbs.db": b"\0",
    }
    read = unpack("b.zip", zipped(members))
    assert read.texts == {
        "b.zip/17/letter.docx": "In Word.",
        "b.zip/17/Zoë.rtf": "In RTF.",
        "b.zip/up.txt": "Kept inside.",
        "b.zip/inner.zip/a.html": "Nested.",
        "b.zip/notes.csv/1": "In a row.",
    }
    assert not read.faults and any("list.csv lists files" in each for each in read.told)


def test_a_name_from_macos_keeps_its_accents(unpack):
    unflagged = zipped({"Zo??.txt": "Text."}).replace(b"Zo??", "Zoë".encode())
    assert list(unpack("b.zip", unflagged).texts) == ["b.zip/Zoë.txt"]


def test_a_bad_member_loses_no_other(unpack):
    cut = zipped({"a.txt": "Lost."})[:-30]
    names = ("a.txt", "locked.txt", "rotten.txt", "huge.txt", "z.txt", "./z.txt")
    data = zipped(dict.fromkeys(names, "Text.") | {"empty.txt": "", "cut.zip": cut, "words.pdf": "Words."})
    data = relisted(relisted(data, "locked.txt", encrypted=True), "rotten.txt", checksum=1)
    read = unpack("b.zip", relisted(data, "huge.txt", size=limits.MAX_TEXT_BYTES + 1))
    assert read.texts == {"b.zip/a.txt": "Text.", "b.zip/z.txt": "Text."}
    assert read.reasons == {
        "/locked.txt": "FILE_ENCRYPTED",
        "/rotten.txt": "FILE_DAMAGED",
        "/huge.txt": "FILE_TOO_LARGE",
        "/empty.txt": "FILE_EMPTY",
        "/cut.zip": "FILE_TRUNCATED",
        "/words.pdf": "FILE_MISNAMED",
        "/z.txt": "INVALID_ARGUMENT",
    }


def test_an_unknown_packing_says_how_to_go_on(unpack):
    fault = unpack("b.zip", zipped({"a.txt": "Text."}, zipfile.ZIP_BZIP2)).faults["/a.txt"]
    assert "Unpack the archive" in fault.message


@pytest.mark.parametrize("nested", [False, True])
def test_too_much_expansion_is_refused_from_the_list_alone(unpack, nested):
    data = relisted(zipped({"a.tif": "x"}), "a.tif", size=limits.FREE_EXPANSION_BYTES + 1)
    refusal = unpack("b.zip", zipped({"inner.zip": data}) if nested else data).refusal
    assert refusal.reason == "ARCHIVE_TOO_LARGE" and "200 times" in refusal.message


def test_a_member_cannot_unpack_to_more_than_it_states(unpack):
    data = relisted(zipped({"a.txt": "a" * 1_000_000}), "a.txt", size=10)
    assert unpack("b.zip", data).reasons == {"/a.txt": "FILE_DAMAGED"}


def test_the_limits_on_depth_and_on_members(unpack, monkeypatch):
    data = zipped({"a.txt": "Text."})
    for _ in range(limits.MAX_ARCHIVE_DEPTH):
        data = zipped({"a.txt": "Text.", "i.zip": data})
    read = unpack("b.zip", data)
    assert (len(read.texts), read.reasons) == (3, {"/i.zip/i.zip/i.zip": "ARCHIVE_TOO_DEEP"})
    monkeypatch.setattr(limits, "MAX_BUNDLED_DOCUMENTS", 3)
    assert "documents. Split it" in unpack("b.zip", data).refusal.message
    monkeypatch.setattr(notes, "MAX_BUNDLED_DOCUMENTS", 3)
    assert "documents. Split it" in unpack("a.csv", "text\nA.\nB.\nC.\nD.\n").refusal.message
    assert len(unpack("a.csv", 'text\n"A.\n\n"\nB.\n\nC.\n').texts) == 3


def test_a_named_encoding_applies_to_text_that_declares_none(unpack):
    members = {
        "mac.txt": "Café\u2019s".encode("mac-roman"),
        "plain.txt": "Café\u2019s",
        "marked.txt": "Café\u2019s".encode("utf-8-sig"),
        "page.html": '<meta charset="utf-8"><p>Café\u2019s</p>',
        "word.docx": docx(paragraph("Café\u2019s")),
    }
    assert list(unpack("b.zip", zipped(members), encoding="macintosh").texts.values()) == ["Café\u2019s"] * 5
