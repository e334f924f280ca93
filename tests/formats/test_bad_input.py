"""Each cause has its own reason and words, in every format. PDFs and images are in ocr/test_refusals.py."""

import gzip
import json

import pytest

from snowsift import limits
from tests.office import compound_file, docx, paragraph, relisted, workbook, zipped

WORDS = "Private words of the chart. " * 40
WHOLE = {
    "a.docx": docx(paragraph(WORDS)),
    "a.xlsx": workbook([["text"], [WORDS]]),
    "a.zip": zipped({"a.txt": WORDS}),
    "a.rtf": rb"{\rtf1 %s}" % WORDS.encode(),
    "a.html": f"<html><body><p>{WORDS}</p></body></html>".encode(),
    "a.json": json.dumps([{"text": WORDS}]).encode(),
    "a.csv.gz": gzip.compress(f"text\n{WORDS}\n".encode()),
}
LOCKED = compound_file("EncryptedPackage")
SIGN_IN = b"<!DOCTYPE html>\n<html><body><p>Private: sign in</p></body></html>"
BAD = {
    ("FILE_EMPTY", "empty"): [
        *((name, b"") for name in (*WHOLE, "a.csv", "a.jsonl", "a.txt")),
        ("a.docx", docx(paragraph(" "))),
        ("a.xlsx", workbook([])),
        ("a.xlsx", workbook([["text"]])),
        ("a.zip", zipped({})),
        ("a.zip", zipped({"folder/": ""})),
        ("a.rtf", rb"{\rtf1{\fonttbl{\f0 Arial;}}\par}"),
        ("a.html", b"<html><title>Private</title><body></body></html>"),
        ("a.csv", b"\xef\xbb\xbf\r\n"),
        ("a.json", b"[]"),
        ("a.txt", "\r\n".encode("utf-16")),
    ],
    ("FILE_TRUNCATED", "truncated"): [
        *((name, data[: int(len(data) * share)]) for name, data in WHOLE.items() for share in (0.3, 0.95)),
        ("a.xls", b"<table><tr><td>text</td></tr><tr><td>Private words of"),
    ],
    ("FILE_ENCRYPTED", "encrypted"): [
        ("a.docx", LOCKED),
        ("a.xlsx", LOCKED),
        ("a.zip", relisted(WHOLE["a.zip"], "a.txt", encrypted=True)),
    ],
    ("FILE_MISNAMED", "named as"): [
        *((name, WORDS.encode()) for name in ("a.docx", "a.xlsx", "a.zip", "a.rtf")),
        *((name, SIGN_IN) for name in ("a.docx", "a.xlsx", "a.xls", "a.zip", "a.csv", "a.jsonl")),
        ("a.docx", WHOLE["a.xlsx"]),
        ("a.docx", compound_file("WordDocument")),
        ("a.csv", WHOLE["a.zip"]),
        ("a.zip", b"7z\xbc\xaf\x27\x1c"),
    ],
    ("FILE_DAMAGED", "damaged"): [
        ("a.docx", docx("<w:p>")),
        ("a.docx", docx("<w:p>" * 2000 + "</w:p>" * 2000)),
        ("a.docx", relisted(WHOLE["a.docx"], "word/document.xml", checksum=1)),
        ("a.xlsx", relisted(WHOLE["a.xlsx"], "xl/worksheets/sheet1.xml", checksum=1)),
        ("a.xls", compound_file("Workbook")),
        ("a.rtf", b"{\\rtf1" + b"{" * 2000),
        (
            "a.docx",
            zipped({"[Content_Types].xml": "", "word/document.xml": '<!DOCTYPE d [<!ENTITY a "b">]><d/>'}),
        ),
    ],
    ("FILE_UNSUPPORTED", "Save it as"): [
        ("a.doc", compound_file("WordDocument")),
        ("a.xls", b'<?xml version="1.0"?>\n<Workbook><Worksheet>Private</Worksheet></Workbook>'),
        ("a.odt", zipped({"mimetype": "", "content.xml": WORDS})),
    ],
    ("TEXT_NOT_UTF8", "Windows-1252"): [
        (name, "text\nPrivate café".encode() + b"\x92s") for name in ("a.txt", "a.html", "a.csv", "a.jsonl")
    ],
    ("TEXT_NOT_UTF8", "truncated"): [("a.txt", WORDS.encode("utf-16")[:-1])],
    ("TEXT_NOT_UTF8", "UTF-16"): [
        (name, "text\nPrivate é".encode("utf-16-be")) for name in ("a.txt", "a.csv")
    ],
    ("ARCHIVE_TOO_LARGE", "limit"): [
        ("a.docx", relisted(WHOLE["a.docx"], "word/document.xml", size=limits.MAX_MARKUP_BYTES + 1)),
        ("a.xlsx", relisted(WHOLE["a.xlsx"], "xl/worksheets/sheet1.xml", size=limits.FREE_EXPANSION_BYTES)),
    ],
    ("TOO_MANY_PAGES", "50,000"): [("a.rtf", rb"{\rtf1 %s}" % (rb"a\page " * (limits.MAX_PAGES + 1)))],
}


@pytest.mark.parametrize(
    ("reason", "words", "name", "data"),
    [(*cause, *file) for cause, files in BAD.items() for file in files],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_cause_has_its_message(unpack, reason, words, name, data):
    refusal = unpack(name, data).refusal
    assert refusal.reason == reason
    assert words in refusal.message and "Private" not in refusal.message


@pytest.mark.parametrize("name", WHOLE)
def test_the_whole_files_are_read(unpack, name):
    assert list(unpack(name, WHOLE[name]).texts.values()) == [WORDS.strip()]


@pytest.mark.parametrize(
    ("name", "start", "limit"),
    [
        ("a.html", b"<html>", limits.MAX_MARKUP_BYTES),
        ("a.rtf", b"{\\rtf1", limits.MAX_MARKUP_BYTES),
        ("a.csv", b"text\n", limits.MAX_FILE_BYTES),
    ],
)
def test_too_many_bytes(unpack, name, start, limit):
    refusal = unpack(name, start, size=limit + 1).refusal
    assert refusal.reason == "FILE_TOO_LARGE" and f"{limit >> 20:,} MiB" in refusal.message
