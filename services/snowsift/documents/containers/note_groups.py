"""This module gathers the rows of each note from a table, in which they can have any order."""

import marshal
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from snowsift.documents import refusals
from snowsift.documents.containers.note_rows import NoteRows, Row, RowLengths, compare_versions
from snowsift.errors import InvalidArgument
from snowsift.limits import MAX_BUNDLED_DOCUMENTS, MAX_LINES, MAX_TEXT_BYTES
from snowsift.system.spool import ByteSpool
from snowsift.v1.corpus_pb2 import DocumentDetails

MOST_ROWS = 20_000_000


class Part(NamedTuple):
    """A part is one row of a note, as the table has it."""

    where: str
    number: int
    text: str
    version: dict[str, str]
    case: str
    packed_details: bytes
    is_printed: bool
    fault: str
    is_withdrawn: bool
    is_extra: bool
    """This is true if the table's line also holds a row of another note, which was added just before."""


class Group(NamedTuple):
    """A group is a note with the rows of its latest version, or with the fault that keeps them apart."""

    where: str
    id: str
    details: DocumentDetails
    content: bytes = b""
    fault: str = ""
    is_withdrawn: bool = False


class NoteGroups:
    """The rows wait on disk. Memory holds each note's id, and two numbers for each row."""

    def __init__(self) -> None:
        self._parts = ByteSpool()
        self._last: dict[str, int] = {}
        self._earlier = array("q")
        """This has the index of the same note's row before each row, or -1."""
        self._cut: set[int] = set()
        self._lost: dict[str, set[int | None]] = defaultdict(set)
        self._latest: range = range(0)
        self._lengths, self._first = RowLengths(), 1
        self.revised_count = 0
        """So many of the notes that were yielded had earlier versions."""

    def add(self, note_id: str, part: Part) -> None:
        index = len(self._earlier)
        self._earlier.append(self._last.get(note_id, -1))
        self._last[note_id] = index
        self._parts.append(marshal.dumps(tuple(part)))
        self._lengths.add(part.number, part.text)
        self._first = min(self._first, part.number)
        self._latest = range(self._latest.start if part.is_extra else index, index + 1)
        if len(self._last) > MAX_BUNDLED_DOCUMENTS:
            raise refusals.too_many_documents()
        if index >= MOST_ROWS:
            raise refusals.too_many("rows", MOST_ROWS)

    def add_lost(self, note_id: str, number: int | None) -> None:
        """Notes that a row cannot be read. If it was a note's last, no gap would show that."""
        self._lost[note_id].add(number)
        self._latest = range(0)

    def cut_latest(self) -> None:
        """Notes that a broken line follows the latest row, and may be the rest of its text."""
        self._cut.update(self._latest)

    def __iter__(self) -> Iterator[Group]:
        width = self._lengths.width
        for note_id, last in self._last.items():
            parts: list[tuple[int, Part]] = []
            try:
                parts += self._parts_of(last)
                parts.reverse()
                # A table with two columns of text need not fill both for each order.
                if not parts[0][1].is_extra or any(part.text.strip() for _, part in parts):
                    yield self._group(note_id, parts, width)
            except InvalidArgument as error:
                # Each patient's case then counts as not fully read.
                for case, part in {part.case: part for _, part in reversed(parts)}.items():
                    yield Group(part.where, note_id, DocumentDetails(case_id=case), fault=error.message)

    def _parts_of(self, index: int) -> Iterator[tuple[int, Part]]:
        size = count = 0
        while index >= 0:
            data = self._parts[index]
            yield index, Part(*marshal.loads(data))
            size, count, index = size + len(data), count + 1, self._earlier[index]
            if size > MAX_TEXT_BYTES or count > MAX_LINES:
                raise InvalidArgument(
                    f"The note's rows are larger than the limit of {MAX_TEXT_BYTES >> 20} MiB."
                )

    def _group(self, note_id: str, parts: Sequence[tuple[int, Part]], width: int | None) -> Group:
        cases = {part.case for _, part in parts} - {""}
        if len(cases) > 1:
            raise InvalidArgument(
                "Rows of different cases have this note's id. Name a column of unique ids (--id-column)."
            )
        current = _latest_version(parts)
        self.revised_count += len(current) < len(parts)
        first = current[0][1]
        if any(part.is_withdrawn for _, part in current):
            return Group(first.where, note_id, DocumentDetails(case_id="".join(cases)), is_withdrawn=True)
        note = NoteRows({}, "".join(cases), first.version, self._first, width, first.is_printed)
        details = DocumentDetails(case_id=note.case)
        # A cell of an earlier row wins, and later rows fill in what it lacks.
        for index, part in sorted(current, key=lambda each: (each[1].number, each[0]), reverse=True):
            if not note.add(part.number, Row(part.text, index not in self._cut)):
                raise InvalidArgument(
                    f"The note has different texts as its row {part.number}, one of them at {part.where}. "
                    "Export one version of each note, or name a column of unique ids (--id-column)."
                )
            details.MergeFromString(part.packed_details)
        for number in self._lost.get(note_id, ()):
            note.rows.setdefault(max(note.rows) + 1 if number is None else number, Row("", is_whole=False))
        if not any(row.text.strip() for row in note.rows.values()):
            raise InvalidArgument("The note's rows have no text.")
        fault = next((part.fault for _, part in current if part.fault), "")
        return Group(first.where, note_id, details, note.packed(), fault)


def _latest_version(parts: Sequence[tuple[int, Part]]) -> list[tuple[int, Part]]:
    latest: dict[str, str] = {}
    for _, part in parts:
        order = compare_versions(part.version, latest)
        if order is None:
            raise InvalidArgument("The note has several versions, in no clear order. Export only the latest.")
        latest = part.version if order > 0 else latest | part.version if order == 0 else latest
    return [(index, part) for index, part in parts if compare_versions(part.version, latest) == 0]
