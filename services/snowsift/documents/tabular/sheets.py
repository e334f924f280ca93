"""This module opens a table that is saved as a workbook, as separated text or as JSON."""

import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from snowsift.documents import decoding, formats, refusals, zip_files
from snowsift.documents.tabular import json_tables, old_workbooks, separated
from snowsift.documents.tabular.lines import LONGEST_ROW, Line, Sheet, too_large
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size, most_unpacked

_OTHER_WORKBOOK = re.compile(r"mime-version:|<\?xml.*(?:<workbook|progid=.excel)", re.DOTALL)


@contextmanager
def candidate_parses(path: Path, name: str, limit: int, encoding: str = "") -> Iterator[list[list[Sheet]]]:
    """Gives each way to read the file, such as by each separator, as its sheets. The file may be gzipped."""
    promised = formats.by_name(name)
    with path.open("rb") as packed, ExitStack() as stack:
        file = _unpacked(packed, limit)
        head = file.read(formats.HEAD_BYTES)
        if not head:
            raise refusals.empty()
        content, start = formats.by_content(head), formats.opening(head)
        if content in (formats.ZIP, formats.OFFICE) and isinstance(file, gzip.GzipFile):
            file = io.BytesIO(head + file.read(MAX_MARKUP_BYTES))
        if content is formats.ZIP:
            # openpyxl is slow to import.
            from snowsift.documents.tabular import workbooks

            yield [_named(name, stack.enter_context(workbooks.opened(file, limit)))]
        elif content is formats.OFFICE:
            if (found := formats.of_file(file)) is not formats.XLS:
                zip_files.check_not_encrypted(path, "workbook")
                is_damaged = promised is formats.XLS and found is formats.OFFICE
                raise (
                    refusals.damaged("workbook") if is_damaged else refusals.misnamed("a table", content.noun)
                )
            yield [_named(name, old_workbooks.sheets(file))]
        elif promised is formats.XLSX:
            raise refusals.misnamed(formats.XLSX.noun)
        elif promised is formats.XLS and _OTHER_WORKBOOK.match(start):
            raise UnreadableFile(
                "The file is named as XLS, but it is XML or a web archive. Save it as XLSX in Excel.",
                reason="FILE_UNSUPPORTED",
            )
        else:
            is_page = promised is formats.XLS and start.startswith("<")
            if content and content.opening and not is_page:
                raise refusals.misnamed("a table", content.noun)
            file.seek(0)
            decoded = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline=""))
            # Decoded once and up front, so that a wrong encoding takes in no row.
            last, ends, encoding = "", 0, (is_page and decoding.declared(head)) or encoding
            for piece in decoding.pieces(iter(partial(file.read, 1 << 20), b""), encoding):
                decoded.write(piece)
                last, ends = piece[-1:] or last, ends + piece.count("\n")
            if is_page:
                yield [[Sheet(name, partial(old_workbooks.web_page_lines, partial(_blocks, decoded)))]]
            else:
                yield _text_sheets(name, decoded, promised is formats.JSON, ends, last not in "\r\n")


def _named(name: str, sheets: Mapping[str, Callable[[], Iterator[Line]]]) -> list[Sheet]:
    return [Sheet(name + f", sheet {title}," * (len(sheets) > 1), lines) for title, lines in sheets.items()]


def _text_sheets(name: str, file: IO[str], is_json: bool, ends: int, unended: bool) -> list[list[Sheet]]:
    text = partial(_text_lines, file)
    first = next((line for line in text() if line.strip()), "")
    if not first:
        raise refusals.empty()
    if is_json:
        return [[Sheet(name, json_tables.reader(text, first.lstrip().startswith("[")), line_ends=ends)]]
    return [
        [Sheet(name, partial(separated.lines, text, separator), True, ends, unended)]
        for separator in separated.SEPARATORS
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
        check_file_size(unpacked, limit)
        if unpacked > most_unpacked(size):
            raise refusals.expands_too_far()
    file.seek(0)
    return file


def _text_lines(file: IO[str]) -> Iterator[str]:
    file.seek(0)
    while line := file.readline(LONGEST_ROW + 1):
        if len(line) > LONGEST_ROW:
            raise too_large(f"A row has more than the limit of {LONGEST_ROW:,} characters.")
        # Old Windows programs end a file with Ctrl-Z.
        yield line.rstrip("\x1a\0")


def _blocks(file: IO[str]) -> Iterator[str]:
    file.seek(0)
    return iter(partial(file.read, 1 << 16), "")
