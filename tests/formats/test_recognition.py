"""Content decides what a file is. Data of an unknown kind is never taken for prose, nor prose for data."""

import base64
import json
import random

import pytest

from snowsift.documents import formats
from snowsift.errors import UnreadableFile
from tests.hl7v2 import note
from tests.office import compound_file

NOISE = random.Random(1).randbytes(3000)
LONG = {"content": [{"attachment": {"data": "A" * 200_000}}], "resourceType": "DocumentReference"}


@pytest.fixture
def detect(tmp_path):
    def detect(data, name="a.txt"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return formats.detect(tmp_path / name, name)

    return detect


@pytest.mark.parametrize(
    ("data", "name", "found"),
    [
        (json.dumps(LONG), "a.json", formats.FHIR),
        (json.dumps([LONG], indent=2).encode("utf-16"), "a.txt", formats.FHIR),
        (f'<?xml version="1.0"?><!--{" " * 9000}--><h:ClinicalDocument xmlns:h="x"/>', "a.xml", formats.CDA),
        ("From: a@example.org\nMessage-ID: <1@example.org>\n\nHello", "a.txt", formats.EML),
        ("From: a@example.org\nSubject: Fall\n\nHello", "a.eml", formats.EML),
        (compound_file("__properties_version1.0"), "a.doc", formats.MSG),
        (compound_file("__properties_version1.0")[:600], "cut.msg", formats.MSG),
    ],
    ids=lambda value: getattr(value, "noun", ""),
)
def test_a_message_is_found_under_any_name(detect, data, name, found):
    assert detect(data, name) is found


def test_a_table_that_mentions_fhir_stays_a_table(unpack):
    rows = [
        {"resourceType": "DocumentReference", "text": "Seen."},
        {"text": "Left.", "raw": LONG | {"content": []}},
    ]
    for row in rows:
        assert list(unpack("a.jsonl", json.dumps(row)).texts.values()) == [row["text"]]


@pytest.mark.parametrize("name", ["a.txt", "a.dat"])
@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("ISA*00*          *00*          *ZZ*A~GS*HC*A~", "X12"),
        (bytes(128) + b"DICM" + b"Private " * 50, "image"),
        ('{"patient": "Private", "visits": [1, 2]}', "JSON"),
        ('["Private", "words"]', "JSON"),
        ("<export>\n<note>Private</note>\n</export>\n", "XML"),
        ("<note id='1'>Private</note>", "XML"),
        ('<Patient xmlns="http://hl7.org/fhir"><id value="Private"/></Patient>', "FHIR XML"),
        ('<?xml version="1.0"?>\n<Bundle xmlns="http://hl7.org/fhir"/>', "FHIR XML"),
        (base64.encodebytes(NOISE), "Base64"),
        (NOISE, "unknown format"),
        (b"\x80\x04\x95\x07\x01\0\0\0" + b"Private " * 90, "unknown format"),
        ("##fileformat=VCFv4.2\n#CHROM\tPOS\n", "another program"),
        ("Exported on Monday\n" + note("T02", "Private"), "MSH"),
        ("PID|1||7||Private^Ada\rOBX|1|TX|||Seen", "MSH"),
        ("NOTE_ID|PAT_ID|NOTE_TEXT\n1|7|Private\n", "a table"),
        ("From a@example.org Mon Mar  2 10:00:00 2026\nSubject: Private\n\nHello", "mailbox"),
    ],
    ids=lambda value: value if len(value) < 16 else "",
)
def test_other_data_is_refused_under_any_name(detect, name, data, words):
    with pytest.raises(UnreadableFile, match=f"The file is [^;]*{words}") as refusal:
        detect(data, name)
    assert refusal.value.reason == "FILE_UNSUPPORTED" and "Private" not in refusal.value.message


@pytest.mark.parametrize(
    "text",
    [
        "From: Dr Oke\nTo: Ward 3\nDate: 2 March 2026\nSubject: Mrs Quill\n\nShe fell.",
        "Received: from theatre at 10:00; stable.",
        "[**2101-3-2**] Admitted with a cough.",
        "[1] Cough, [2] fever",
        "[2026]",
        "{Name} was seen today.",
        "<Draft> Seen today. BP <90 and HR >120",
        "<URGENT>Call back</URGENT> about the potassium.",
        "MSH: raised. MSH-2 and MSH-6 are retained.",
        "MSH------\nNormal.",
        "Free text, dictated\nShe is well, and walks.",
        "ISA 12 was the ward.",
        "Жалоб нет, состояние хорошее.".encode("utf-16-le"),
    ],
)
def test_prose_stays_text(detect, text):
    assert detect(text) is formats.TEXT
