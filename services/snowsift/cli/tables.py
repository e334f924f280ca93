"""Reads a table as a spreadsheet or a program saves it: XLSX, CSV with any usual separator, or JSON Lines."""

import csv
import datetime
import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snowsift.common.errors import InvalidArgument

Cells = Sequence[str]
Columns = Mapping[str, Sequence[str]]
"""Each known column's spellings, in lower case and without spaces, hyphens and underscores."""

Line = tuple[int, Cells | None]
"""Its number, and its cells or None where a quote is out of place."""

_LONGEST_CELL = 1 << 24
_TEXT_MARK = re.compile(r"'(?=\s*[=+@-])")


@dataclass(frozen=True)
class Row:
    where: str
    values: dict[str, str]
    """By column. Empty cells are left out."""


def read(path: Path, columns: Columns, is_header: Callable[[set[str]], bool], needs: str) -> list[Row]:
    """The rows of every sheet, under the first line that satisfies `is_header`. `needs` says what does."""

    def column(heading: str) -> str:
        key = re.sub("[ _-]", "", heading.casefold())
        return next((name for name, spellings in columns.items() if key in spellings), heading)

    def table(name: str, lines: Sequence[Line]) -> list[Row] | None:
        for at, (_, cells) in enumerate(lines):
            headings = list(map(column, cells or ()))
            if is_header(set(headings) - {""}):
                if twice := [each for each in headings if each and headings.count(each) > 1]:
                    raise InvalidArgument(f"{name} has more than one column for {twice[0]!r}.")
                below = (line for line in lines[at + 1 :] if list(map(column, line[1] or ())) != headings)
                return [_row(f"{name} line {number}", headings, cells) for number, cells in below]
        return None

    for sheets in _readings(path):
        found = [rows for name, lines in sheets.items() if (rows := table(name, lines)) is not None]
        if found:
            return [row for rows in found for row in rows if row.values]
    raise InvalidArgument(f"{path.name} needs {needs}.")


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


def _readings(path: Path) -> Iterator[Mapping[str, Sequence[Line]]]:
    """Each way to read the file, such as by each separator, as its sheets by name."""
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            import openpyxl

            sheets = openpyxl.load_workbook(path, data_only=True).worksheets
            yield {
                path.name + f", sheet {sheet.title}," * (len(sheets) > 1): [
                    (number, list(map(_cell, row))) for number, row in enumerate(sheet.values, 1)
                ]
                for sheet in sheets
            }
            return
        text = path.read_text("utf-8-sig")
        if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            yield {path.name: _json_lines(path, text)}
            return
        csv.field_size_limit(_LONGEST_CELL)
        for separator in ",;\t|":
            yield {path.name: list(_separated(text, separator))}
    except UnicodeError:
        raise InvalidArgument(f'{path.name} is not UTF-8 text. Save it as "CSV UTF-8" or as XLSX.') from None
    except (zipfile.BadZipFile, KeyError):
        raise InvalidArgument(
            f"{path.name} is damaged, or is not the kind of table that its name says."
        ) from None
    except OSError as error:
        raise InvalidArgument(f"{path}: {error.strerror}.") from None


def _separated(text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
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


def _json_lines(path: Path, text: str) -> list[Line]:
    """A header of every key, and a line for each object."""
    records = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records[number] = dict(json.loads(line).items()) if line.strip() else {}
        except (ValueError, AttributeError):
            raise InvalidArgument(f"{path.name} line {number} is not a whole JSON object.") from None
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
