"""Reads a table as a spreadsheet or a program saves it: XLSX, CSV with any usual separator, or JSON Lines."""

import csv
import datetime
import functools
import gzip
import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from snowsift.common.errors import InvalidArgument

Cells = Sequence[str]
Columns = Mapping[str, Sequence[str]]
"""Each known column's spellings, in lower case and without spaces, hyphens and underscores."""

Line = tuple[int, Cells | None]
"""Its number, and its cells or None where a quote is out of place."""

MAX_TABLE_BYTES = 256 * 1024**2
"""Once unpacked. A table is held in memory."""

_LONGEST_CELL = 1 << 24
_TEXT_MARK = re.compile(r"'(?=\s*[=+@-])")


@dataclass(frozen=True)
class Row:
    where: str
    values: dict[str, str]
    """By column. Empty cells are left out."""


class NoHeader(InvalidArgument):
    """No line of the file has the columns that are needed."""


def read(
    path: Path,
    columns: Columns,
    is_header: Callable[[set[str]], bool],
    needs: str,
    *,
    name: str = "",
    only_known: bool = False,
    plain_quotes: bool = False,
) -> list[Row]:
    """The rows of every sheet, under the first line that satisfies `is_header`. `needs` says what does.

    The file may be gzipped. `name` is the user's name for it, where the path has another. With
    `plain_quotes`, quote marks among tabs are text unless they all enclose cells, as a spreadsheet's do.
    """
    name = name or path.name
    known = {spelling: column for column, spellings in reversed([*columns.items()]) for spelling in spellings}

    @functools.cache
    def column(heading: str) -> str:
        return known.get(re.sub(r"[\s_-]", "", heading.casefold()), "" if only_known else heading)

    def table(sheet: str, lines: Sequence[Line]) -> list[Row] | None:
        for at, (_, cells) in enumerate(lines):
            headings = list(map(column, cells or ()))
            if is_header(set(headings) - {""}):
                if twice := [each for each in headings if each and headings.count(each) > 1]:
                    raise InvalidArgument(f"{sheet} has more than one column for {twice[0]!r}.")
                below = (line for line in lines[at + 1 :] if list(map(column, line[1] or ())) != headings)
                return [_row(f"{sheet} line {number}", headings, cells) for number, cells in below]
        return None

    for sheets in _readings(path, name, plain_quotes):
        found = [rows for sheet, lines in sheets.items() if (rows := table(sheet, lines)) is not None]
        if found:
            return [row for rows in found for row in rows if row.values]
    raise NoHeader(f"{name} needs {needs}.")


def file_id(cell: str) -> str:
    """A path as an import spells it in a document's id."""
    return unicodedata.normalize("NFC", cell).replace("\\", "/").removeprefix("./")


def _row(where: str, headings: Cells, cells: Cells | None) -> Row:
    if cells is None:
        raise InvalidArgument(
            f"{where} opens a quote that does not end with its cell. Save the table as CSV or XLSX."
        )
    if any(cells[len(headings) :]):
        raise InvalidArgument(
            f"{where} has more cells than the header. Quote a cell that holds the separator."
        )
    return Row(
        where, {heading: cell for heading, cell in zip(headings, cells, strict=False) if heading and cell}
    )


def _readings(path: Path, name: str, plain_quotes: bool) -> Iterator[Mapping[str, Sequence[Line]]]:
    """Each way to read the file, such as by each separator, as its sheets by name."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    try:
        data = _unpacked(path, name)
        if suffix in (".xlsx", ".xlsm") or data.startswith(b"PK\x03\x04"):
            yield _sheets(name, data)
            return
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise InvalidArgument(f'{name} is an old Excel file. Save it as "CSV UTF-8" or as XLSX.')
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
        if suffix in (".jsonl", ".ndjson", ".json"):
            yield {name: _json_lines(name, text)}
            return
        csv.field_size_limit(_LONGEST_CELL)
        for separator in ",;\t|":
            lines = list(_separated(text, separator))
            if plain_quotes and separator == "\t" and any(_is_misquoted(cells) for _, cells in lines):
                lines = list(_separated(text, separator, quote=None))
            yield {name: lines}
    except UnicodeError:
        raise InvalidArgument(f'{name} is not UTF-8 text. Save it as "CSV UTF-8" or as XLSX.') from None
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, KeyError, SyntaxError):
        raise InvalidArgument(f"{name} is damaged, or is not the kind of table that its name says.") from None
    except OSError as error:
        raise InvalidArgument(f"{path}: {error.strerror}.") from None


def _unpacked(path: Path, name: str) -> bytes:
    with path.open("rb") as file:
        packed = file.peek(2).startswith(b"\x1f\x8b")
        data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_TABLE_BYTES + 1)
    _check_size(name, len(data))
    return data


def _check_size(name: str, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InvalidArgument(
            f"{name} holds more than the limit of {MAX_TABLE_BYTES // 1024**2} MiB. Split the table.",
            reason="FILE_TOO_LARGE",
        )


def _sheets(name: str, data: bytes) -> dict[str, list[Line]]:
    import openpyxl

    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if not any(member.filename.startswith("xl/") for member in members):
        raise InvalidArgument(f"{name} is a zip archive but no XLSX. Unpack it, or save it as CSV or XLSX.")
    _check_size(name, sum(member.file_size for member in members))
    sheets = openpyxl.load_workbook(io.BytesIO(data), data_only=True).worksheets
    return {
        name + f", sheet {sheet.title}," * (len(sheets) > 1): [
            (number, list(map(_cell, row))) for number, row in enumerate(sheet.values, 1)
        ]
        for sheet in sheets
    }


def _is_misquoted(cells: Cells | None) -> bool:
    return cells is None or any("\t" in cell for cell in cells)


def _separated(text: str, separator: str, quote: str | None = '"') -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    start = 1
    with suppress(csv.Error):
        for row in reader:
            # Programs often write tabs with no quoting, and then a quotation would swallow rows.
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in row):
                break
            # Our own CSV puts an apostrophe before what a spreadsheet would run.
            yield start, [_cell(cell[bool(_TEXT_MARK.match(cell)) :]) for cell in row]
            start = reader.line_num + 1
        else:
            return
    yield start, None


def _json_lines(name: str, text: str) -> list[Line]:
    """A header of every key, and a line for each object."""
    records = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records[number] = dict(json.loads(line).items()) if line.strip() else {}
        except (ValueError, AttributeError):
            raise InvalidArgument(f"{name} line {number} is not a whole JSON object.") from None
    keys = list({key: None for record in records.values() for key in record})
    return [
        (0, keys),
        *((number, [_cell(each.get(key)) for key in keys]) for number, each in records.items()),
    ]


def _cell(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    # Encoding refuses the half of a surrogate pair that JSON can spell.
    return "" if value is None else str(value).strip().encode().decode()
