"""Any bytes, and any damage to a sound file, give documents or a clear refusal, in every reader.

The examples are the same in every run. Set SNOWSIFT_TEST_EXAMPLES to try more of them.
"""

import gzip
import io
import json
import os
import re
import zipfile
from functools import cache

import pikepdf
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PIL import Image

from snowsift.documents.containers.note_rows import NoteRows, Row
from snowsift.documents.containers.unpacking import unpack
from snowsift.documents.tabular import manifest
from snowsift.errors import InvalidArgument
from snowsift.ocr import recognition
from snowsift.ocr.reader import Reader
from snowsift.segmentation.segmenter import SegmentedDocument
from snowsift.v1.ocr_pb2 import Page
from tests import fhir, hl7v2, outlook
from tests.office import docx, old_workbook, paragraph, run, separated, workbook, zipped
from tests.pages import write_text_pdf

SECRET = "Zyxwv"
"""It stands for a patient's words, which no refusal may quote."""
NOTE = f"The {SECRET} chart has no entry. Café 10 mg b.i.d. was given."
ROWS = [["id", "case", "date", "text"], ["1", "A", "2020-01-05", NOTE], ["2", "B", "5 May 2021", f"{NOTE}\n"]]
SPLIT = [["NOTE_ID", "LINE", "NOTE_CSN_ID", "NOTE_TEXT"], [1, 2, 7, f"r>{NOTE}"], [1, 1, 7, "Seen<b"]]
LISTING = [["file", "case", "date", "ward"], ["a.txt", "A", "2020-01-05", "3"], ["b/c.pdf", "B", "", "Süd"]]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) | {"more": {"a": [1, 2.5, None]}} for row in ROWS[1:]]
TEXT = f"FAX 01/02/2020 P.1\n\nPLAN:\n1. {NOTE} well-\nknown¹\n\n1 A note.\fPage 2\r\n\r\nPulse: 72\n"
HTML = (
    f'<html><head><meta charset="utf-8"></head><body><p style="page-break-after:always">{NOTE}<sup>9</sup>'
    '<br><table><tr><td>a<td><input type="checkbox" checked><table><tr><th>&amp;&#x41;</table></table>'
    "<pre>a\nb</pre><select><option selected>x</select><!-- c --><script>1</script></body></html>"
)
RTF = (
    rb"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fcharset0 Arial;}{\f1 Symbol;}}{\header Top}\uc1 "
    rb"The Zyxwv caf\'e9\u8805?{\f1 m}{\super 9}{\footnote Note.}\par\intbl a\cell b\cell\row\page"
    rb'{\field{\*\fldinst SYMBOL 179 \\f "Symbol"}}{\field{\*\fldinst FORMDROPDOWN{\*\formfield\ffres1'
    rb"{\*\ffl x}{\*\ffl y}}}}{\pict\picwgoal9000\pichgoal9000\bin2 ab}{\deleted gone}\u-10179?\u-8704?}"
)
BODY = (
    paragraph(NOTE, run("9", '<w:vertAlign w:val="superscript"/>'), '<w:footnoteReference w:id="1"/>')
    + f"<w:tbl><w:tr><w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('b')}</w:tc></w:tr></w:tbl>"
    + paragraph('<w:sym w:font="Symbol" w:char="F0B3"/><w:br w:type="page"/><w:extent cx="1" cy="2"/>')
    + paragraph('<w:ddList><w:result w:val="1"/><w:listEntry w:val="x"/><w:listEntry w:val="y"/></w:ddList>')
    + f'<w:txbxContent>{paragraph("Box")}</w:txbxContent><w:altChunk r:id="aFChunk"/>'
)
WEB_ARCHIVE = (
    'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html; '
    'charset="utf-8"\nContent-Transfer-Encoding: quoted-printable\n\n<p>Caf=C3=A9</p>\n--b--\n'
)
CDA = (
    '<ClinicalDocument xmlns="urn:hl7-org:v3"><id root="1.2" extension="3"/><effectiveTime value="20200105"/>'
    f"<component><structuredBody><component><section><title>Plan</title><text>{NOTE}<footnote>a</footnote>"
    "</text></section></component></structuredBody></component></ClinicalDocument>"
)
HL7 = hl7v2.message(
    "ORU^R01",
    hl7v2.obr(reported="202603011200+0100"),
    hl7v2.obx(rf"{NOTE}\.br\\XE9\~<b>a</b>", "FT", "1&IMP"),
    "ADD|more",
    hl7v2.obx("<^5", "SN", "1^PSA", f6="ng"),
    hl7v2.obx("^TEXT^^Base64^U2Vlbi4=", "ED"),
)
TOKENS = [
    *(bytes([byte]) for byte in b"\0\xff\f\r\n\"'{}[]<>\\,;\t-/&"),
    *b"0 -1 99999999999 1e999 nan \\ud800 \\u0000 &#0; ../".split(),
    *b"\xef\xbb\xbf \xed\xa0\x80 \xc2\xb2 \xd9\xa3".split(b" "),
    b"\xff\xff\xff\x7f",
    b"9" * 5000,
    b"[" * 3000,
]
EDITS = st.lists(
    st.tuples(
        st.sampled_from(["overwrite", "overwrite", "insert", "remove", "repeat", "number", "cut"]),
        st.randoms(use_true_random=True).map(lambda random: random.random()),
        st.sampled_from(TOKENS) | st.binary(min_size=1, max_size=8),
    ),
    min_size=1,
    max_size=4,
)
examples = settings(
    max_examples=int(os.environ.get("SNOWSIFT_TEST_EXAMPLES", 25)),
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


def picture(kind, mode, **options):
    image, data = Image.linear_gradient("L").resize((40, 30)).convert(mode), io.BytesIO()
    more = {"save_all": True, "append_images": [image]} if kind == "TIFF" else {}
    exif = Image.Exif()
    exif[274] = 6
    image.save(data, kind, dpi=(204, 98), exif=exif, **more, **options)
    return data.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any-bytes")


def text_pdf(folder):
    data = io.BytesIO()
    with pikepdf.open(write_text_pdf(folder / "sample.pdf", [f"{NOTE}\n\nPulse: 72", "Page 2"])) as pdf:
        del pdf.trailer["/Info"], pdf.trailer["/ID"]
        pdf.save(
            data, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.all, static_id=True
        )
    return data.getvalue()


def scanned_pdf(_):
    data = io.BytesIO()
    Image.linear_gradient("L").resize((40, 30)).save(data, "PDF", creationDate=None, modDate=None)
    return data.getvalue()


SAMPLES = {
    "a.txt": lambda _: TEXT.encode(),
    "utf16.txt": lambda _: TEXT.encode("utf-16"),
    "a.html": lambda _: HTML.encode(),
    "a.rtf": lambda _: RTF,
    "a.docx": lambda _: docx(
        BODY,
        header=paragraph("Top"),
        footnotes=f'<w:footnote w:id="1">{paragraph("Note.")}</w:footnote>',
        aFChunk=("chunk.mht", WEB_ARCHIVE),
    ),
    "text.pdf": text_pdf,
    "scan.pdf": scanned_pdf,
    "a.png": lambda _: picture("PNG", "RGBA"),
    "a.jpg": lambda _: picture("JPEG", "RGB"),
    "a.tif": lambda _: picture("TIFF", "L"),
    "fax.tif": lambda _: picture("TIFF", "1", compression="group4"),
    "a.zip": lambda _: zipped({"é/a.txt": NOTE, "b.csv": separated(ROWS), "c.zip": zipped({"d.rtf": RTF})}),
    "a.csv": lambda _: separated(ROWS).encode(),
    "a.tsv": lambda _: separated(ROWS, "\t").encode(),
    "a.csv.gz": lambda _: gzip.compress(separated(ROWS).encode(), mtime=0),
    "a.xlsx": lambda _: workbook([*ROWS, [3, 1.5, None, NOTE]]),
    "a.xls": lambda _: old_workbook([*ROWS, [3, 1.5, None, NOTE]]),
    "page.xls": lambda _: f"<table><tr><th colspan=2>text<tr><td rowspan=2>{NOTE}<br></table>".encode(),
    "split.tsv": lambda _: separated(SPLIT, "\t").encode(),
    "a.rows": lambda _: NoteRows({1: Row(RTF[:150].decode()), 2: Row(RTF[150:].decode())}).packed(),
    "a.jsonl": lambda _: "\n".join(map(json.dumps, RECORDS)).encode(),
    "a.json": lambda _: json.dumps(RECORDS, indent=1).encode(),
    "fhir.json": lambda _: fhir.lines(
        fhir.bundle(fhir.note(fhir.attached(NOTE)), fhir.report(conclusion=NOTE))
    ).encode(),
    "a.xml": lambda _: CDA.encode(),
    "a.eml": lambda _: f"Subject: =?utf-8?q?{SECRET}?=\nDate: 4 Mar 2021 23:30 -0800\n{WEB_ARCHIVE}".encode(),
    "a.msg": lambda _: outlook.msg({outlook.BODY: NOTE}, [{outlook.DATA: RTF, outlook.FILE_NAME: "a.rtf"}]),
    "a.hl7": lambda _: f"BHS|^~\\&\r{HL7}{hl7v2.note('T08', NOTE, charset='8859/1')}BTS|2\r".encode(),
    "manifest.csv": lambda _: separated(LISTING).encode(),
    "manifest.xlsx": lambda _: workbook(LISTING),
}
PACKAGES = [name for name in SAMPLES if name.endswith((".docx", ".xlsx", ".zip"))]


@cache
def sample(name, folder):
    data = SAMPLES[name](folder)
    if name not in PACKAGES:
        return data
    # Without the time of day, so that the examples are the same in every run.
    return zipped({zipfile.ZipInfo(member): content for member, content in members_of(data).items()})


def members_of(package):
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return {
        name: re.sub(rb"\d{4}-\d\d-\d\dT[\d:]+Z", b"2020-01-01T00:00:00Z", data)
        for name, data in members.items()
    }


def edited(data, edits):
    for kind, share, token in edits:
        at = int(share * len(data))
        before, after = data[:at], data[at:]
        data = (
            before
            + {
                "overwrite": token + after[len(token) :],
                "insert": token + after,
                "remove": after[1 + token[0] % 32 :],
                "repeat": after[: 1 + token[0] % 64] + after,
                "number": re.sub(rb"\d+", token.replace(b"\\", b"\\\\"), after, count=1),
                "cut": b"",
            }[kind]
        )
    return data


@pytest.fixture(scope="module")
def reader():
    """Tesseract would take a second for each example, so pictures are decoded and then count as blank."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recognition, "recognize", lambda *_: Page(source=Page.SOURCE_OCR))
        yield Reader()


def outcomes(reader, path, data):
    """Returns each document's sentences or its refusal, and checks that either is fit to be shown."""
    path.write_bytes(data)
    if path.stem == "manifest":
        return [checked(lambda: [entry.file for entry in manifest.read(path)])]
    return [checked(lambda source=source: sentences(reader, source)) for source in unpack(path)]


def sentences(reader, source):
    assert source.document_id.encode() and source.details.IsInitialized()
    with source.file() as file:
        pages = [page for page, _ in reader.read(file, file.name)]
    assert [page.number for page in pages] == list(range(1, len(pages) + 1)) != []
    # The reader names an error's type only where it did not expect that error.
    assert not [page.error for page in pages if page.error.endswith(").")]
    document = SegmentedDocument(pages)
    found = list(document.sentences())
    assert all(each.text == document.text[each.start : each.end] and "\0" not in each.text for each in found)
    return [each.text for each in found]


def checked(read):
    try:
        return read()
    except InvalidArgument as refusal:
        assert refusal.message.encode() and len(refusal.message.split()) > 3
        return refusal


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_read(reader, folder, name):
    found = outcomes(reader, folder / name, sample(name, folder))
    assert found and all(isinstance(each, list) for each in found)
    if name.startswith("manifest"):
        assert found == [["a.txt", "b/c.pdf"]]
    elif not name.endswith(("scan.pdf", ".png", ".jpg", ".tif")):
        assert all(SECRET in " ".join(each) for each in found)


@pytest.mark.parametrize("name", SAMPLES)
@examples
@given(
    start=st.sampled_from([0, 4, 16, 64]), data=st.binary(max_size=200) | st.text(max_size=80).map(str.encode)
)
def test_any_bytes_give_documents_or_a_refusal(reader, folder, name, start, data):
    assert outcomes(reader, folder / name, sample(name, folder)[:start] + data)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SAMPLES)
@examples
@given(edits=EDITS)
def test_a_damaged_file_gives_documents_or_a_refusal(reader, folder, name, edits):
    check_refusals(outcomes(reader, folder / name, edited(sample(name, folder), edits)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PACKAGES)
@examples
@given(edits=EDITS, which=st.integers(0, 1000))
def test_a_damaged_part_of_a_package_gives_documents_or_a_refusal(reader, folder, name, edits, which):
    members = members_of(sample(name, folder))
    member = list(members)[which % len(members)]
    check_refusals(
        outcomes(reader, folder / name, zipped(members | {member: edited(members[member], edits)}))
    )


def check_refusals(found):
    assert found
    assert not [each.message for each in found if isinstance(each, Exception) and SECRET in each.message]
