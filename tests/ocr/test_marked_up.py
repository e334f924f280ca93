"""DOCX, HTML and RTF give the paragraphs that a reader of them sees."""

import pytest

from snowsift.documents import formats
from snowsift.documents.readers import html, rtf
from snowsift.ocr.reader import Reader
from tests.office import docx, paragraph, run

LETTER = [
    [
        "History",
        "Müller\u2019s count was 4 x 10⁹/L, and ≥ 5 mg were not given.",
        "See the nurse\u2019s note.",
        "Sodium | 139",
        "☒ Consent\nsigned",
    ],
    ["He left."],
]
DOCX = docx(
    paragraph("His", "tory")
    + paragraph(
        "Müller\u2019s count was 4 x 10",
        run("9", '<w:vertAlign w:val="superscript"/>'),
        "/L,",
        '<w:r><w:footnoteReference w:id="2"/><w:tab/></w:r>',
        "and ",
        '<w:r><w:sym w:font="Symbol" w:char="F0B3"/><w:instrText>REF x</w:instrText></w:r>',
        " 5 mg were ",
        "<w:del><w:r><w:delText>duly </w:delText></w:r></w:del>",
        f"<w:ins>{run('not ')}</w:ins>",
        "given.",
    )
    + f"<w:tbl><w:tr><w:tc>{paragraph('Sodium')}</w:tc><w:tc>{paragraph('139')}</w:tc></w:tr></w:tbl>"
    + paragraph(
        '<w:r><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:r>',
        " Consent",
        "<w:r><w:br/></w:r>",
        "signed",
    )
    + paragraph('<w:r><w:br w:type="page"/><w:lastRenderedPageBreak/></w:r>', "He left."),
    footnotes='<w:footnote w:id="2">' + paragraph("See the nurse\u2019s note.") + "</w:footnote>",
)
HTML = """<!DOCTYPE html><html><head><meta charset="%s"><title>Portal</title><style>p {}</style></head>
<body><h1>History</h1><script>var text = "<p>";</script>
<p>Müller\u2019s count was 4&nbsp;x 10<sup>9</sup>/L, and
&ge; 5 mg were <del>duly </del><b>n</b>ot given.<!-- draft -->
<p>See the nurse&rsquo;s note.
<table><tr><td>Sodium<td>139</table>
<div><input type="checkbox" checked>Consent<br>signed</div>
<p style="page-break-before: always">He left.</p></body></html>
"""
RTF = rb"""{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset2 Symbol;}}
{\info{\author Nobody}}{\*\generator Writer;}History\par
M\'fcller\rquote s count was 4\~x 10{\super 9}/L,{\footnote See the nurse\u8217?s note.}\tab and {\f1\'b3} 5 m
g were {\deleted duly }not given.\par
\trowd\intbl Sodium\cell 139\cell\row\pard
{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\ffres1}}}{\fldrslt}} Consent\line signed\page He left.\par}
"""


def pages(folder, name, data):
    (folder / "file").write_bytes(data)
    return [page for page, _ in Reader().read(folder / "file", name)]


@pytest.fixture
def read(tmp_path):
    return lambda name, data: [
        ["\n".join(line.text for line in each.lines) for each in page.paragraphs]
        for page in pages(tmp_path, name, data)
    ]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.docx", DOCX),
        ("no-ending", DOCX),
        ("a.html", (HTML % "utf-8").encode()),
        ("windows.htm", (HTML % "iso-8859-1").replace("\n", "\r\n").encode("cp1252")),
        ("notepad.html", (HTML % "iso-8859-1").encode("utf-16")),
        ("page.doc", (HTML % "utf-8").encode("utf-8-sig")),
        ("a.rtf", RTF),
        ("windows.doc", RTF.replace(b"\n", b"\r\n") + b"\0"),
        ("notepad.rtf", RTF.decode().replace(r"\'fc", "ü").encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_letter_reads_the_same_in_every_form(read, name, data):
    assert read(name, data) == LETTER


def test_a_docx_gives_its_margins_boxes_and_comments_once(read):
    box = f"<w:txbxContent>{paragraph('In a box.')}</w:txbxContent>"
    drawn = f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    body = paragraph("One ", f"<w:r>{drawn}</mc:AlternateContent></w:r>", "sentence.")
    data = docx(
        f'<w:sdt><w:sdtContent>{body}</w:sdtContent></w:sdt><w:altChunk r:id="aFChunk"/>',
        header=paragraph("Clinic"),
        footer=paragraph("Private"),
        comments=f'<w:comment w:id="0">{paragraph("A remark.")}</w:comment>',
        aFChunk=("chunk.html", b"<p>From a <i>generator</i>.</p>"),
    )
    assert read("a.docx", data) == [
        ["Clinic", "One sentence.", "In a box.", "From a generator.", "A remark.", "Private"]
    ]


def test_rtf_follows_each_font_s_code_page_and_skips_binary_data(read):
    data = (
        rb"{\rtf1\ansi{\fonttbl{\f1\fcharset204 A;}{\f2\fcharset128 B;}}{\header Clinic}"
        rb"{\f1\'c4\'e0} {\f2\'95\'61} \uc2\u-10179??\u-8704??{\pict\bin2 }}} \{x\}}"
    )
    assert read("a.rtf", data) == [["Clinic", "Да 病 😀 {x}"]]


def test_html_keeps_preformatted_lines_and_what_a_form_holds(read):
    data = (
        b"<pre>PLAN:\nrest\n\nwalk</pre><p>Side: <select><option>left<option selected>right</select>"
        b"<input type=hidden value=token> <input value='since May'></p>"
    )
    assert read("a.html", data) == [["PLAN:\nrest", "walk", "Side: right since May"]]


def texts(blocks):
    return [block.text for block in blocks]


@pytest.mark.parametrize(
    ("data", "encoding", "expected"),
    [
        (rb"{\rtf1 One.\par}" + b"\r\nocf_blob\0\xff\x03", "", ["One."]),
        (rb"{\rtf1 One.}END}", "", ["One."]),
        (rb"{\rtf1\ansicpg1251 \'c4\'e0}ocf_blob{\rtf1 caf\'e9}ocf_blob", "", ["Да", "café"]),
        (rb"{\rtf1 One.}\par {\b Two.}\par}ocf_blob", "", ["One.", "Two."]),
        ("{\\rtf1\\ansicpg1252 5 µg, 37 °C, caf\\'e9}".encode(), "", ["5 µg, 37 °C, café"]),
        ("{\\rtf1 5 µg, 37 °C}".encode("cp1252"), "", ["5 µg, 37 °C"]),
        (rb"{\rtf1\ansi\deff0{\fonttbl{\f0\fcharset0 A;}}\'c4\'e0}", "windows-1251", ["Да"]),
        (rb"{\rtf1\ansicpg1252 caf\'e9}", "windows-1251", ["café"]),
        (rb"{\rtf1 caf\'e9}", "utf-8", ["café"]),
    ],
    ids=lambda _: "",
)
def test_rtf_is_read_as_databases_keep_it(data, encoding, expected):
    (page,) = rtf.parse(data, encoding).pages
    assert (texts(page.blocks), page.unread_cause) == (expected, "")


def test_prose_after_the_end_of_rtf_is_reported():
    (page,) = rtf.parse(rb"{\rtf1 One.}The second film was read on the next day.").pages
    assert texts(page.blocks) == ["One."] and "after the end" in page.unread_cause


def test_html_in_utf16(tmp_path):
    (path := tmp_path / "a.html").write_bytes('\r\n<meta charset="unicode"><p>5 µg ≥ 2</p>'.encode("utf-16"))
    assert texts(formats.parse(path, formats.detect(path, path.name)).blocks) == ["5 µg ≥ 2"]
    assert texts(html.parse('<meta charset="utf-16">5 µg').blocks) == ["5 µg"]
