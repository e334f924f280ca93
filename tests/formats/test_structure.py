"""Every reader gives blocks with their kind and the heading above them."""

import re
import shutil
import textwrap
from pathlib import Path

import pytest

from snowsift.documents import formats
from snowsift.ocr.reader import Reader
from snowsift.v1.ocr_pb2 import Paragraph
from tests.office import docx, paragraph, zipped
from tests.support import Command

STYLES = '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
FILES = {
    "a.docx": docx(
        paragraph("Seen today.")
        + paragraph('<w:pPr><w:pStyle w:val="berschrift1"/></w:pPr>', "Plan")
        + paragraph('<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>', "Rest")
        + f"<w:tbl><w:tr><w:tc>{paragraph('Sodium')}</w:tc><w:tc>{paragraph('139')}</w:tc></w:tr></w:tbl>"
        + paragraph("He left."),
        styles=STYLES,
    ),
    "a.html": b"Seen today.<h2><b>Plan</b></h2><ul><li><p>Rest</ul>"
    b"<table><tr><td>Sodium<td>139</table>He left.",
    "a.rtf": rb"{\rtf1 Seen today.\par\pard\outlinelevel0 Plan\par\pard\ls1 Rest\par"
    rb"\pard\intbl Sodium\cell 139\cell\row\pard He left.\par}",
}


@pytest.mark.parametrize("name", FILES)
def test_headings_lists_and_rows_keep_their_kind(tmp_path, name):
    (path := tmp_path / name).write_bytes(FILES[name])
    blocks = formats.parse(path, formats.detect(path, name)).blocks
    assert [(block.kind, block.heading, block.text) for block in blocks] == [
        ("paragraph", "", "Seen today."),
        ("heading", "Plan", "Plan"),
        ("list item", "Plan", "Rest"),
        ("table row", "Plan", "Sodium | 139"),
        ("paragraph", "Plan", "He left."),
    ]
    ((page, _),) = Reader().read(path, name)
    kinds = [Paragraph.Kind.Name(each.kind).removeprefix("KIND_") for each in page.paragraphs]
    assert kinds == ["UNSPECIFIED", "HEADING", "LIST_ITEM", "TABLE_ROW", "UNSPECIFIED"]


def test_no_two_formats_claim_one_suffix_or_one_media_type():
    suffixes = [suffix for row in formats.FORMATS for suffix in row.suffixes.split()]
    assert len(suffixes) == len(set(suffixes))
    read = [row for row in formats.FORMATS if row.kind in (formats.Kind.PAGED, formats.Kind.TEXT)]
    assert read == list(formats.BY_MEDIA_TYPE.values())


def test_the_manuals_format_takes_one_file_and_one_row(tmp_path):
    root = Path(__file__).parents[2]
    reader, row = re.findall(
        r"```python\n(.*?)```", (root / "docs/develop/extending.md").read_text(), re.DOTALL
    )[:2]
    package = shutil.copytree(root / "services/snowsift", tmp_path / "snowsift")
    imports = "from .plain_text import *\nfrom .flow import Budget, Flow\n"
    (package / "documents/readers/memo.py").write_text(imports + textwrap.dedent(reader))
    table = package / "documents/formats.py"
    table.write_text(table.read_text().replace("FORMATS = (", f"FORMATS = ({row.strip()},"))
    (tmp_path / "all.zip").write_bytes(zipped({"a.memo": "# Plan\nHe will rest at home."}))
    lines = Command(tmp_path / "home", PYTHONPATH=str(tmp_path)).rows("text", "all.zip")
    assert [line["text"] for line in lines] == ["Plan", "He will rest at home."]
