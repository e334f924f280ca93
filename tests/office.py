"""Small files in the forms that offices keep."""

import csv
import datetime
import io
import struct
import zipfile

import openpyxl
import xlwt

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def relisted(archive, name, *, encrypted=False, size=None, checksum=None):
    """The archive with other claims on one member in its list."""
    data = bytearray(archive)
    entry = data.rindex(name.encode()) - 46
    data[entry + 8] |= encrypted
    for offset, value in ((16, checksum), (24, size)):
        if value is not None:
            struct.pack_into("<I", data, entry + offset, value)
    return bytes(data)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs):
    return f"<w:p>{''.join(each if each.startswith('<') else run(each) for each in runs)}</w:p>"


def docx(body, **parts):
    """`parts` are by the kind of their relation, which is also their id: markup, or a name and bytes."""
    files = {
        kind: part if isinstance(part, tuple) else (f"{kind}.xml", f"<w:x {NAMESPACES}>{part}</w:x>")
        for kind, part in parts.items()
    }
    related = "".join(
        f'<R Id="{kind}" Type="t/{kind}" Target="{name}"/>' for kind, (name, _) in files.items()
    )
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "word/_rels/document.xml.rels": f"<Relationships>{related}</Relationships>",
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            **{f"word/{name}": content for name, content in files.values()},
        }
    )


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for line, row in enumerate(rows, 1):
            sheet.append([cell[0] if isinstance(cell, tuple) else cell for cell in row])
            for at, cell in enumerate(row, 1):
                if isinstance(cell, tuple):
                    sheet.cell(line, at).number_format = cell[1]
    book.save(data)
    return data.getvalue()


def old_workbook(*sheets):
    """An XLS file. A cell is a value, or a value with its number format."""
    book, data = xlwt.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.add_sheet(f"Sheet{number}")
        for line, row in enumerate(rows):
            for at, cell in enumerate(row):
                usual = "m/d/yy" if isinstance(cell, datetime.date) else "General"
                value, shown = cell if isinstance(cell, tuple) else (cell, usual)
                sheet.write(line, at, value, xlwt.easyxf(num_format_str=shown))
    book.save(data)
    return data.getvalue()


def separated(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def compound_file(stream):
    """An OLE file with one empty stream. Office keeps an encrypted file in "EncryptedPackage"."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE

    def entry(name, kind, child):
        spelt = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", spelt, len(spelt), kind, 1, free, free, child, end, 0)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    table = struct.pack("<2I", 0xFFFFFFFD, end)
    entries = entry("Root Entry", 5, 1) + entry(stream, 2, free)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + entries.ljust(512, b"\0")
