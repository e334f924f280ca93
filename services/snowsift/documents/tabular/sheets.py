"""This module streams the lines of a table that is saved as XLSX, as separated text or as JSON."""

import csv
import datetime
import gzip
import io
import json
import re
import tempfile
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from snowsift.documents import decoding, formats, refusals, zip_files
from snowsift.errors import UnreadableFile
from snowsift.limits import (
    MAX_MARKUP_BYTES,
    MAX_TEXT_BYTES,
    MAX_WORKBOOK_TEXT_BYTES,
    check_file_size,
    most_unpacked,
)
from snowsift.text.cleaning import flat

Cells = Sequence[str]


@dataclass(frozen=True)
class RowFault:
    cause: str
    """The cause follows the line's name in a message."""


Line = tuple[int, Cells | RowFault]
"""A line has its number, and its cells or the reason why there are none."""


@dataclass(frozen=True)
class Sheet:
    name: str
    lines: Callable[[], Iterator[Line]]
    """This yields the lines from the first. Only one pass over a file can be under way at a time."""
    separated: bool = False
    """This is true if a separator in a cell that lacks quotes would shift the cells after it."""
    line_ends: int = 0
    """This counts the line ends in the sheet's text, if it has one."""
    unended: bool = False
    """This is true if the text stops without a line end."""


_LONGEST_ROW = 1 << 24
_MOST_CELLS = 100_000_000
_MOST_COLUMNS = 16_384
_MOST_KEYS = 2000
_MOST_CONTAINERS = 4_000_000
_TEXT_MARK = re.compile(r"'(?=\s*[=+@-])")
_XLSX_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")
_MISQUOTED = RowFault("opens a quote that does not end with its cell. Save the table as CSV or XLSX.")
_TOO_WIDE = RowFault(f"has more than the limit of {_MOST_COLUMNS:,} cells.")
_UNENDED = RowFault("opens a quote that does not end before the file does. The file may be truncated.")


@contextmanager
def candidate_parses(
    path: Path, name: str, limit: int, encoding: str = "", advice: str = "", plain_quotes: bool = False
) -> Iterator[list[list[Sheet]]]:
    """Gives each way to read the file, such as by each separator, as its sheets. The file may be gzipped.

    `encoding` is for text that is not UTF-8, and `advice` is added to the message where it is needed.
    """
    promised = formats.by_name(name)
    with path.open("rb") as packed, ExitStack() as stack:
        file = _unpacked(packed, limit)
        head = file.read(formats.HEAD_BYTES)
        if not head:
            raise refusals.empty()
        content = formats.by_content(head)
        if content is formats.ZIP:
            with closing(_workbook(file, limit)) as book:
                several = len(book.worksheets) > 1
                named = ((name + f", sheet {each.title}," * several, each) for each in book.worksheets)
                yield [[Sheet(title, partial(_worksheet, each)) for title, each in named]]
            return
        if content is formats.OFFICE:
            zip_files.check_not_encrypted(path, "workbook")
            raise UnreadableFile(
                'It is an old Excel file. Save it as "CSV UTF-8" or as XLSX.', reason="FILE_UNSUPPORTED"
            )
        if promised is formats.XLSX:
            raise refusals.misnamed(formats.XLSX.noun)
        if content and content.opening:
            raise refusals.misnamed("a table", content.noun)
        is_json = promised is formats.JSON
        advice = ("Save it as UTF-8" if is_json else 'Save it as "CSV UTF-8" or as XLSX') + f"{advice}."
        file.seek(0)
        # Decoded once and up front, so that a wrong encoding takes in no row.
        decoded = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
        last, ends = "", 0
        for piece in decoding.pieces(iter(partial(file.read, 1 << 20), b""), encoding, advice):
            decoded.write(piece)
            last, ends = piece[-1:] or last, ends + piece.count("\n")
        text = partial(_text_lines, decoded)
        first = next((line for line in text() if line.strip()), "")
        if not first:
            raise refusals.empty()
        if is_json:
            records = partial(_json_array if first.lstrip().startswith("[") else _json_lines, text)
            yield [[Sheet(name, partial(_keyed, records, _keys(records())), line_ends=ends)]]
        else:
            read = partial(_separated_or_plain if plain_quotes else _separated, text)
            yield [
                [Sheet(name, partial(read, separator), True, ends, last not in "\r\n")]
                for separator in ",;\t|"
            ]


def _unpacked(packed: IO[bytes], limit: int) -> IO[bytes]:
    check_file_size(size := packed.seek(0, io.SEEK_END), limit)
    packed.seek(0)
    file = packed
    if formats.by_content(packed.read(2)) is formats.GZIP:
        packed.seek(0)
        file = cast(IO[bytes], gzip.GzipFile(fileobj=packed))
        try:
            unpacked = file.seek(min(limit, most_unpacked(size)) + 1)
        except EOFError:
            raise refusals.truncated("table") from None
        except (gzip.BadGzipFile, zlib.error):
            raise refusals.damaged("table") from None
        _check_unpacked(unpacked, size, limit)
    file.seek(0)
    return file


def _check_unpacked(unpacked: int, packed: int, limit: int) -> None:
    check_file_size(unpacked, limit)
    if unpacked > most_unpacked(packed):
        raise refusals.expands_too_far()


def _workbook(file: IO[bytes], limit: int) -> Any:
    # openpyxl is slow to import.
    from snowsift.documents.tabular import workbooks

    if isinstance(file, gzip.GzipFile):
        file = io.BytesIO(file.read(MAX_MARKUP_BYTES))
    archive = zip_files.opened(file, "workbook")
    members = archive.infolist()
    if (content := formats.of_zip(archive.namelist())) is not formats.XLSX:
        raise refusals.misnamed("a table", content.noun)
    _check_unpacked(sum(each.file_size for each in members), file.seek(0, io.SEEK_END), limit)
    for member in members:
        zip_files.check_member(member)
        if "sharedStrings" in member.filename:
            check_file_size(member.file_size, MAX_WORKBOOK_TEXT_BYTES)
        # Only the sheets are read as streams.
        elif not re.search("worksheets/[^/]+$|media/|pivotCache/|calcChain", member.filename):
            check_file_size(member.file_size, MAX_TEXT_BYTES)
    with _as_damage(), warnings.catch_warnings(action="ignore"):
        return workbooks.load(file)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (*zip_files.FAULTS, LookupError, SyntaxError, ValueError, TypeError, AttributeError, OSError):
        raise refusals.damaged("workbook") from None


def _worksheet(sheet: Any) -> Iterator[Line]:
    # Programs state wrong dimensions, and rows beyond those would be lost.
    sheet.reset_dimensions()
    cells = 0
    with _as_damage():
        for number, row in enumerate(sheet.values, 1):
            cells += max(len(row), 20)
            if cells > _MOST_CELLS:
                raise _too_large(f"A sheet has more than the limit of {_MOST_CELLS:,} cells.")
            texts = ("" if value is None else _cell(value) for value in row)
            yield number, [text and _XLSX_ESCAPE.sub(_unescaped, text).strip() for text in texts]


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))


def _text_lines(file: IO[str]) -> Iterator[str]:
    file.seek(0)
    while line := file.readline(_LONGEST_ROW + 1):
        if len(line) > _LONGEST_ROW:
            raise _too_large(f"A row has more than the limit of {_LONGEST_ROW:,} characters.")
        # Old Windows programs end a file with Ctrl-Z.
        yield line.rstrip("\x1a\0")


def _too_large(cause: str) -> UnreadableFile:
    return UnreadableFile(f"{cause} Split the table.", reason="FILE_TOO_LARGE")


def _separated_or_plain(text: Callable[[], Iterator[str]], separator: str) -> Iterator[Line]:
    """Reads quote marks among tabs as text, unless they all enclose cells, as a spreadsheet's do."""
    misquoted = separator == "\t" and any(
        isinstance(cells, RowFault) or any("\t" in cell for cell in cells)
        for _, cells in _separated(text, separator)
    )
    return _separated(text, separator, quote=None if misquoted else '"')


def _separated(text: Callable[[], Iterator[str]], separator: str, quote: str | None = '"') -> Iterator[Line]:
    """Yields the rows. After a stray quote it goes on at the next line, so no row is swallowed."""
    csv.field_size_limit(2 * _LONGEST_ROW)
    fresh, again, taken = text(), deque[str](), list[str]()
    number, reread, ended = 1, 0, False

    def lines() -> Iterator[str]:
        nonlocal ended
        size = 0
        while (line := again.popleft() if again else next(fresh, None)) is not None:
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size > _LONGEST_ROW:
                return
            yield line
        ended = True

    new_reader = partial(csv.reader, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    reader = new_reader(lines())
    while True:
        try:
            row = next(reader, None)
            if row is None:
                return
            # Programs often write tabs with no quoting, and then a quotation would swallow rows.
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in row):
                raise csv.Error
            # Our own CSV puts an apostrophe before what a spreadsheet would run.
            cells = (cell[bool(_TEXT_MARK.match(cell)) :].strip() for cell in row)
            yield number, _TOO_WIDE if len(row) > _MOST_COLUMNS else list(cells)
            number += len(taken)
        except csv.Error:
            yield number, _UNENDED if ended else _MISQUOTED
            reread += len(taken)
            if reread > 1_000_000 + 10 * number:
                raise UnreadableFile(
                    f"From line {number} on, its quotes do not pair. Export it again.", reason="FILE_DAMAGED"
                ) from None
            again.extendleft(reversed(taken[1:]))
            number, ended, reader = number + 1, False, new_reader(lines())
        taken.clear()


def _json_lines(text: Callable[[], Iterator[str]]) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(text(), 1):
        try:
            yield number, json.loads(line, strict=False) if line.strip() else {}
        except (ValueError, RecursionError):
            yield number, None


def _json_array(text: Callable[[], Iterator[str]]) -> Iterator[tuple[int, object]]:
    whole, containers = io.StringIO(), 0
    for line in text():
        # An object takes up to two hundred bytes, however short it is.
        if (containers := containers + line.count("{") + line.count("[")) > _MOST_CONTAINERS:
            raise _too_large(f"A JSON array may have up to {_MOST_CONTAINERS:,} objects and lists.")
        if whole.write(line) and whole.tell() > MAX_TEXT_BYTES:
            raise _too_large(f"A JSON array may have up to {MAX_TEXT_BYTES >> 20} MiB, and JSON Lines more.")
    try:
        records = json.loads(whole.getvalue(), strict=False)
    except (ValueError, RecursionError) as error:
        if not whole.getvalue().rstrip().endswith("]"):
            raise refusals.truncated("JSON") from None
        raise UnreadableFile(
            f"The JSON is damaged at line {getattr(error, 'lineno', 1)}. Mend it there, or export it again.",
            reason="FILE_DAMAGED",
        ) from None
    if not records:
        raise refusals.empty()
    return enumerate(records, 1)


def _keys(records: Iterable[tuple[int, object]]) -> list[str]:
    keys: dict[str, None] = {}
    for _, record in records:
        keys.update(dict.fromkeys(record if isinstance(record, dict) else ()))
        if len(keys) > _MOST_KEYS:
            raise _too_large(f"Its objects have more than the limit of {_MOST_KEYS:,} different keys.")
    if not keys:
        raise UnreadableFile(
            "It is neither JSON Lines, with a whole object on each line, nor a JSON array of objects.",
            reason="FILE_UNSUPPORTED",
        )
    return list(keys)


def _keyed(records: Callable[[], Iterator[tuple[int, object]]], keys: Sequence[str]) -> Iterator[Line]:
    """Yields a header of every key, and a line for each object."""
    yield 0, [key.strip().encode(errors="replace").decode() for key in keys]
    for number, record in records():
        if not isinstance(record, dict):
            yield number, RowFault("is not a whole JSON object.")
            continue
        try:
            # Encoding refuses the half of a surrogate pair that JSON can spell.
            yield number, [_cell(record.get(key)).encode().decode() for key in keys]
        except UnicodeError:
            yield number, RowFault("is not UTF-8 text: it has half of a surrogate pair.")
        except RecursionError:
            yield number, RowFault("is nested too deeply.")


def _cell(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return flat(value).strip()
