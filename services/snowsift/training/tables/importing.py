"""This module stores the rows of a table's file, and says what they changed."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain

import sqlalchemy as sa
from google.protobuf.any_pb2 import Any
from sqlalchemy.orm import Session

from snowsift import limits, names
from snowsift.corpus_access import keys
from snowsift.corpus_access.context import Runtime
from snowsift.documents.tabular import cells, curated, headings
from snowsift.documents.tabular.curated import Grid
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.runtime.jobs.ledger import Step, packed
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import batched
from snowsift.system import scratch
from snowsift.text.plurals import count
from snowsift.training.tables import catalog, examples, matching
from snowsift.training.tables.matching import Targets
from snowsift.training.tables.orm import Contradiction, Correction, CuratedRow, CuratedTable
from snowsift.v1 import table_pb2 as pb

KIND = "import table"
_SAMPLED_KEYS = 2000


def start(runtime: Runtime, pieces: Iterator[pb.ImportTableRequest]) -> Job:
    request = next(pieces)
    corpus = names.corpus_of(names.table(request.name))
    grids = _received(request, pieces)
    with matching.lock(runtime, corpus):
        with runtime.database.read() as session:
            if job := runtime.jobs.find(session, corpus, KIND, request.request_id):
                return job
            stored = catalog.find(session, request.name)
        targets = Targets.of_corpus(runtime, corpus)
        for each in grids:
            each.respell(stored.headings if stored else ())
        grid, key = _choose(grids, request.key_column, stored.key_column if stored else "", targets)
        written = [_key(cell, where) for cell, where in zip(grid.column(key), grid.places, strict=True)]
        with runtime.database.write() as session:
            table = catalog.get_or_create(session, request.name, key)
            catalog.check_etag(table, request.etag)
            is_by_case = _are_cases(session, table, request, written, targets)
            update = _Update(session, table, grid, key, written, request.replace)
            matching.match_all(session, table, update.rows, targets, is_by_case)
            described, response = {row.subject for row in update.rows} - {""}, update.response
            for subject, documents in targets.by_subject(table.is_by_case).items():
                response.unmatched_document_count += 0 if subject in described else len(documents)
            unread = (
                f"{each.name} was not read, since it has other headings."
                for each in grids
                if each is not grid
            )
            response.notes.extend([*grid.notes, *unread][:50])
            step = Step("training.recognize_columns", "train")
            job = runtime.jobs.start(session, KIND, table.name, step, request_id=request.request_id)
            job.response = packed(response)
            return job


def recognize(runtime: Runtime, run: Run) -> None:
    found = examples.Examples(runtime, run)
    found.recognize_columns()
    response = pb.ImportTableResponse.FromString(Any.FromString(run.job.response or b"").value)
    if unreached := sum(subject.is_unreached for subject in found.subjects.values()):
        response.notes.append(f"Rows that are blank throughout, and count as not abstracted: {unreached:,}.")
    with run.commit() as commit:
        response.table.CopyFrom(catalog.message(commit.session, catalog.get(commit.session, run.job.target)))
        commit.finish_job(response)


class _Update:
    """An _Update applies a file to the stored rows. A cell that stays keeps its contradictions."""

    def __init__(
        self,
        session: Session,
        table: CuratedTable,
        grid: Grid,
        key: str,
        written: Sequence[str],
        replace: bool,
    ) -> None:
        self._session, self._table, self.response = session, table, pb.ImportTableResponse()
        stored = session.scalars(
            sa.select(CuratedRow).filter_by(table_id=table.id).order_by(CuratedRow.number)
        ).all()
        self._rekey(stored, grid, key, written, replace)
        lacking = [each for each in table.headings if each not in (*grid.headings, table.key_column)]
        self._kept_columns = () if replace else lacking
        self._changed: dict[str, list[CuratedRow]] = defaultdict(list)
        """This has the rows whose stored cell has changed, by heading."""
        self._subjects: set[str] = set()
        in_file, waiting = set(written), defaultdict[str, deque[CuratedRow]](deque)
        # A spreadsheet may have changed how a key is written.
        respelt = {keys.fold(each): each for each in in_file - {row.key for row in stored}}
        for row in stored:
            waiting[row.key if row.key in in_file else respelt.get(row.folded, row.key)].append(row)
        self.rows = []
        for own, line in zip(written, grid.rows, strict=True):
            given = {
                heading: cell for heading, cell in zip(grid.headings, line, strict=True) if heading != key
            }
            self.rows.append(self._apply(waiting[own].popleft() if waiting[own] else None, own, given))
        left = [(own, row) for own, rows in waiting.items() for row in rows]
        dropped = {row for own, row in left if replace or own in in_file}
        self.response.dropped_count, self.response.kept_count = len(dropped), len(left) - len(dropped)
        if self.response.kept_count:
            self.rows = list(dict.fromkeys(row for row in (*stored, *self.rows) if row not in dropped))
        for number, row in enumerate(self.rows, 1):
            row.number = number
        for row in dropped:
            session.delete(row)
        curated.check_size(len(self.rows), len(grid.headings) + len(self._kept_columns))
        catalog.note_changes(session, table, [*self._subjects, *(row.subject for row in dropped)])
        table.edition += bool(dropped or self.response.added_count or self.response.changed_count)
        self._set_headings(grid.headings, key, lacking)
        self._follow_changed_cells()

    def _rekey(
        self, stored: Sequence[CuratedRow], grid: Grid, key: str, written: Sequence[str], replace: bool
    ) -> None:
        """Refuses another column of keys, unless the stored rows have it too, or it has the same keys."""
        old = self._table.key_column
        if key == old or not stored:
            return
        if key in self._table.headings:
            for row in stored:
                new = _key(row.cells.get(key, ""), f"Stored row {row.number}")
                row.cells = {name: cell for name, cell in row.cells.items() if name != key} | {old: row.key}
                row.key, row.folded = new, keys.fold(new)
            self._table.key_column = key
            catalog.note_new_columns(self._session, self._table)
        elif not replace and {row.folded for row in stored}.isdisjoint(map(keys.fold, written)):
            raise FailedPrecondition(
                f"The stored rows have their keys in {old!r}, and {grid.name} has others in {key!r}. "
                "To drop the stored rows, add --replace.",
                reason="KEY_CHANGED",
            )

    def _apply(self, row: CuratedRow | None, key: str, given: dict[str, str]) -> CuratedRow:
        if row is None:
            row = CuratedRow(table_id=self._table.id, key=key, folded=keys.fold(key), cells=given, number=0)
            row.matches, row.subject = {}, ""
            self._session.add(row)
            self.response.added_count += 1
            return row
        given |= {name: row.cells[name] for name in self._kept_columns if name in row.cells}
        if (row.key, row.cells) == (key, given):
            self.response.unchanged_count += 1
            return row
        for name in (name for name, cell in row.cells.items() if given.get(name) != cell):
            self._changed[name].append(row)
        row.key, row.cells = key, given
        self._subjects.add(row.subject)
        self.response.changed_count += 1
        return row

    def _set_headings(self, given: list[str], key: str, lacking: list[str]) -> None:
        table, notes = self._table, self.response.notes
        earlier = [key if each == table.key_column else each for each in table.headings]
        if len(earlier) > 1 and (new := [each for each in given if each not in earlier]):
            notes.append(f"New columns: {', '.join(new)}.")
        if lacking:
            fate = "kept. To drop them, add --replace" if self._kept_columns else "dropped"
            notes.append(f"The file lacks the columns {', '.join(lacking)}, which were {fate}.")
        now = list(dict.fromkeys([*earlier, *given])) if self._kept_columns else given
        if (now, key) != (table.headings, table.key_column):
            table.headings, table.key_column = now, key
            catalog.note_new_columns(self._session, table)

    def _follow_changed_cells(self) -> None:
        """Drops their contradictions, and tells of those that a correction hides."""
        for name, rows in self._changed.items():
            for some in batched([row.id for row in rows]):
                outdated = (
                    sa.delete(Contradiction).filter_by(column=name).where(Contradiction.row_id.in_(some))
                )
                self._session.execute(outdated)
        query = sa.select(Correction.subject, Correction.column).filter_by(
            table_id=self._table.id, undone=False
        )
        changed = {(row.subject, name) for name, rows in self._changed.items() for row in rows}
        if hidden := changed.intersection(map(tuple, self._session.execute(query))):
            self.response.notes.append(f"Corrections still outweigh {count(len(hidden), 'changed cell')}.")


def _received(request: pb.ImportTableRequest, pieces: Iterator[pb.ImportTableRequest]) -> list[Grid]:
    limits.check_file_size(request.size_bytes, limits.MAX_CURATED_BYTES)
    with scratch.scratch_folder() as folder:
        with (folder / "table").open("wb") as file:
            for piece in chain([request], pieces):
                file.write(piece.chunk)
                if file.tell() > request.size_bytes:
                    break
            if file.tell() != request.size_bytes:
                raise InvalidArgument("The upload does not have the size that it states.", field="size_bytes")
        return curated.read(folder / "table", request.file_name[:200] or "The table", request.key_column)


def _choose(grids: Sequence[Grid], asked: str, stored: str, targets: Targets) -> tuple[Grid, str]:
    """Returns the sheet whose keys fit the corpus best, and the heading of those keys."""

    def fit(grid: Grid, heading: str) -> int:
        written = grid.column(heading)
        return targets.match_count(written[:: 1 + len(written) // _SAMPLED_KEYS])

    keyed = [(grid, key) for grid in grids if (key := grid.heading_like(asked or stored))]
    if asked and not keyed:
        message = f"{grids[0].name} has no column {asked[:80]!r}.{headings.listing(grids[0].headings)}"
        raise InvalidArgument(message, reason="COLUMN_MISSING", field="key_column")
    choices = keyed or [(grid, grid.headings[0]) for grid in grids]
    grid, key = max(choices, key=lambda choice: (fit(*choice), len(choice[0].rows)))
    if any(map(str.isdigit, key)) and targets.match_count([key]):
        raise InvalidArgument(
            f"{grid.name} begins with a row. Put a line of headings above it.", reason="NO_HEADER"
        )
    if not asked and not fit(grid, key):
        fits = {heading: fit(each, heading) for each in grids for heading in each.headings}
        if fits[better := max(fits, key=fits.__getitem__)]:
            raise InvalidArgument(
                f"No key in the column {key!r} names a document or a case of the corpus, but some in "
                f"{better!r} do. Name the column of the keys with --key.",
                reason="KEY_UNMATCHED",
                field="key_column",
            )
    return grid, key


def _key(cell: str, where: str) -> str:
    if len(cell) > names.MAX_DOCUMENT_ID:
        raise InvalidArgument(
            f"{where} has a key of more than {names.MAX_DOCUMENT_ID} characters.", reason="BAD_CELL"
        )
    try:
        return cells.identifier(cell, "key")
    except InvalidArgument:
        raise InvalidArgument(
            f"{where} has a key that a spreadsheet has rounded. Export the table again, with that "
            "column as text.",
            reason="BAD_CELL",
        ) from None


def _are_cases(
    session: Session,
    table: CuratedTable,
    request: pb.ImportTableRequest,
    written: Sequence[str],
    targets: Targets,
) -> bool | None:
    """Returns whether the keys name cases, or None if that stays as it is."""
    if request.key_kind:
        wanted: bool | None = request.key_kind == pb.Table.KEY_KIND_CASE
    elif matching.is_settled(session, table) and any(targets.index(table.is_by_case).match(written).values()):
        wanted = None
    else:
        wanted = targets.are_cases(written)
    is_held = matching.has_corrections if request.key_kind or request.replace else matching.is_settled
    if wanted not in (None, table.is_by_case) and is_held(session, table):
        raise FailedPrecondition(
            f"The table {names.last(table.name)} describes {'cases' if table.is_by_case else 'documents'}, "
            "and this file does not. Import it under another name.",
            reason="KEY_CHANGED",
        )
    return wanted
