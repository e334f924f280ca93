"""This module reads a note that was exported as numbered rows. It joins them, and then parses the text."""

import base64
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from snowsift.documents import decoding, refusals
from snowsift.documents.containers import note_rows
from snowsift.documents.containers.note_rows import NoteRows, RowLengths
from snowsift.documents.model import ParsedDocument, ParsedPage
from snowsift.documents.readers import html, plain_text, row_joints, rtf
from snowsift.documents.tabular import cell_text
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_TEXT_BYTES, check_file_size

_LISTED_GAPS = 5
_RTF = re.compile(r"\A\s*\{\\rtf|\\(?:par|pard|line|plain|fs\d+|f\d+|cf\d+|b0|fonttbl)(?![a-z])")
_RTF_LINE = re.compile(r"\\(?:par|pard|line)(?![a-z])")
_RTF_BRACE = re.compile(r"\\.|([{}])", re.DOTALL)
_TAG = re.compile(r"(?i)</[a-z]\w*>|<(?:br|p|div|html|body|table|span)\b")


def read(path: Path, encoding: str) -> ParsedDocument:
    check_file_size(path.stat().st_size, MAX_TEXT_BYTES)
    if (data := path.read_bytes()) == note_rows.WITHDRAWAL:
        raise refusals.withdrawn()
    note = note_rows.unpacked(data)
    runs, gaps = _runs(note)
    document, is_cut = _parse(note, runs, has_start=note.first in note.rows)
    if gaps:
        cause = f"The export lacks {', '.join(gaps[:_LISTED_GAPS])} of the note."
    elif is_cut:
        cause = "The export lacks the last rows of the note."
    else:
        return document
    pages = list(document.pages) or [ParsedPage()]
    pages[0].unread_cause = f"{cause} {pages[0].unread_cause}".strip()
    return ParsedDocument(pages)


def _runs(note: NoteRows) -> tuple[list[list[str]], list[str]]:
    """Returns each run of rows that follow one another, and the names of the gaps."""
    runs: list[list[str]] = [[]]
    gaps, expected = [], note.first
    for number, row in sorted(note.rows.items()):
        if number > expected:
            gaps.append(f"row {expected}" if number == expected + 1 else f"rows {expected} to {number - 1}")
            runs.append([])
        runs[-1].append(cell_text.without_end_mark(row.text))
        if not row.is_whole:
            gaps.append(f"the end of row {number}" if row.text else f"row {number}")
            runs.append([])
        expected = number + 1
    return [run for run in runs if any(run)], gaps


def _parse(note: NoteRows, runs: list[list[str]], has_start: bool) -> tuple[ParsedDocument, bool]:
    """Returns the document, and whether its markup stops short."""
    texts = _decoded_blobs(runs) or _joined(note, runs)
    if not texts:
        return ParsedDocument([]), False
    is_partial = len(texts) > 1 or not has_start
    if is_partial and not texts[0].lstrip().startswith("{\\rtf") and any(map(_RTF.search, texts)):
        texts = ["{\\rtf1 ", *texts]
    name, text = cell_text.as_file(texts[0])
    if name == cell_text.RTF:
        whole, is_cut = _whole_rtf(text, texts[1:])
        # The mark says that what is not escaped is UTF-8.
        return rtf.parse(whole.encode("utf-8-sig")), is_cut
    if is_partial:
        name, text = _whole_text(texts)
    if name == cell_text.TEXT:
        return plain_text.parse(text), False
    is_cut = bool(re.search("(?i)<body", text) and not re.search("(?i)</(?:body|html)", text))
    return html.parse(text + "</html>" * is_cut), is_cut and not text.endswith(">")


def _joined(note: NoteRows, runs: Sequence[Sequence[str]]) -> list[str]:
    lengths = RowLengths()
    for number, row in note.rows.items():
        lengths.add(number, row.text)
    rows = [row for run in runs for row in run]
    whole = "".join(rows)
    is_rtf, is_html = bool(_RTF.search(whole)), bool(_TAG.search(whole))
    # A table that mixes several exports has no one width, and then a long note shows its own.
    is_own = note.width is None or (not note.width and len(rows) > 9)
    width = (lengths.width if is_own else note.width) or 0
    cutting = row_joints.cutting(rows, width, note.is_printed, is_rtf, is_html)
    return list(map(cutting.join, runs))


def _decoded_blobs(runs: Sequence[Sequence[str]]) -> list[str]:
    """Returns the texts of rows that a database wrote in hexadecimal or in Base64, if they are such."""
    rows = [row.strip() for run in runs for row in run]
    if max(map(len, rows), default=0) < 24 or any(" " in row or row.isalpha() for row in rows[:1]):
        return []
    for decode in (_from_hexadecimal, _from_base64):
        with suppress(ValueError):
            blobs = [b"".join(map(decode, run)) for run in runs]
            try:
                return [decoding.decode(blob) for blob in blobs]
            except UnreadableFile:
                raise cell_text.binary_refusal() from None
    return []


def _from_hexadecimal(row: str) -> bytes:
    return bytes.fromhex(row.strip().removeprefix("0x").removeprefix("\\x"))


def _from_base64(row: str) -> bytes:
    return base64.b64decode(re.sub("[\r\n]", "", row.strip()), validate=True)


def _whole_text(texts: Sequence[str]) -> tuple[str, str]:
    """Returns the runs as one file, in which a gap ends a paragraph and takes what is left of a tag."""
    if not any(map(_TAG.search, texts)):
        return cell_text.as_file("\n\n".join(texts))
    rest_of_tag = r"""\A[^<>]{0,200}["'/]>|\A[\w/]*>|</?(?:\w{0,4}(?:\s+\w*)?|\w+\s+[\w-]+=[^<>]*)\Z"""
    return cell_text.as_file("<p>".join(re.sub(rest_of_tag, "", text) for text in texts))


def _whole_rtf(start: str, later: Sequence[str]) -> tuple[str, bool]:
    """Returns RTF whose braces pair, and whether any had to be added.

    A run after a gap is read from its first new line on, since it may begin in a picture or a table of fonts.
    """
    rest = [text[line.start() :] for text in later if (line := _RTF_LINE.search(text))]
    lowest, depth = _depths(start)
    if depth <= 0 or lowest < 0:
        return start, False
    parts = [start.rstrip("\\"), "}" * (depth - 1)]
    for text in rest:
        lowest, depth = _depths(text)
        parts += "{" * (1 - lowest), "\\par ", text.rstrip("\\"), "}" * (1 + depth - lowest)
    return "".join(parts) + "}", True


def _depths(text: str) -> tuple[int, int]:
    """Returns the lowest depth of braces that the text reaches, and the depth at its end."""
    lowest = depth = 0
    for token in _RTF_BRACE.finditer(text):
        depth += {"{": 1, "}": -1}.get(token[1], 0)
        lowest = min(lowest, depth)
    return lowest, depth
