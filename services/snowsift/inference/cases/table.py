"""Brings a table of cases up to date. A reader does a little work itself, and leaves more to a job."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, NotFound, Unavailable
from snowsift.inference import corpus_scoring, feed, labels, passages, publishing
from snowsift.inference.cases import columns, rows, waiting
from snowsift.inference.cases.filled import ROWS_AT_ONCE, FilledRows
from snowsift.inference.cases.orm import (
    WAITING,
    CaseColumn,
    CaseResult,
    CaseRow,
    CaseTableState,
    StoredTable,
)
from snowsift.inference.extractors import Extractors
from snowsift.inference.fillers import Filler
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.jobs.ledger import Step, new_id
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import Reader, insert_missing
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.snowball_pb2 import ListConceptsRequest
from snowsift.v1.snowball_pb2_grpc import SnowballServiceStub

KIND, TASK = "tabulate", "inference.tabulate"
CATCHING_UP = "CATCHING_UP"
READER_SECONDS = 2.0
TASK_SECONDS = 30
READER_RESULTS = 1000
"""Once more results wait than this, a job works on them, whether or not anyone is reading."""
_FOLLOWED = "case table followed"


@dataclass(frozen=True)
class View:
    """A View says which columns a table has, and how far it is up to date."""

    corpus: str
    columns: dict[str, CaseColumn | None]
    """The columns are by concept. A concept without a model has None."""
    operation: str
    pending_count: int
    tables: Sequence[tuple[StoredTable, Filler]] = ()
    """These are the curated tables that have a model."""

    @property
    def scored(self) -> list[CaseColumn]:
        return list(filter(None, self.columns.values()))

    def message(self) -> pb.CaseTableInfo:
        info = pb.CaseTableInfo(operation=self.operation, pending_count=self.pending_count)
        info.tables.extend(filler.table for _, filler in self.tables)
        for concept, column in self.columns.items():
            info.columns.add(
                concept=concept, model=column and column.model, problem=column and column.problem
            )
        return info

    def require_current(self) -> None:
        if self.operation:
            raise FailedPrecondition(
                f"The table of cases is catching up. Wait for {self.operation}.",
                reason=CATCHING_UP,
                operation=self.operation,
            )


class CaseTable:
    def __init__(self, runtime: Runtime, extractors: Extractors, verdicts: columns.Verdicts) -> None:
        self._runtime, self._database, self._verdicts = runtime, runtime.database, verdicts
        self._columns = columns.Columns(runtime, extractors, verdicts)
        self.filled = FilledRows(runtime)

    def view(self, corpus: str, promoted: Sequence[str] | None = None) -> View:
        """Brings all of a corpus's columns up to date, as far as that is quick.

        With `promoted`, the view has only those concepts, and the tables that have a promoted model.
        """
        lacking, pending_count, position = self._look(corpus)
        found: dict[str, CaseColumn | None] = {}
        for concept in self._concepts(corpus) if promoted is None else promoted:
            try:
                found[concept] = self._columns.follow(concept)
            except NotFound:
                found[concept] = None
        followed = filter(None, map(self.filled.follow, self.filled.curated_tables(corpus)))
        tables = [(stored, filler) for stored, filler in followed if promoted is None or filler.is_promoted]
        wanted = list(filter(None, found.values()))
        operation = self._catch_up(corpus, wanted, lacking, position, [stored.name for stored, _ in tables])
        return View(corpus, found, operation, pending_count, tables)

    def view_of_table(self, name: str, *, with_cells: bool) -> View:
        """Brings one curated table's rows up to date, or only their keys, as far as that is quick."""
        corpus = names.corpus_of(name)
        lacking, pending_count, position = self._look(corpus)
        if not (followed := self.filled.follow(name)):
            raise NotFound(f"The table {names.last(name)} has no model.")
        operation = self._catch_up(corpus, [], lacking, position, [name] * with_cells)
        return View(corpus, {}, operation, pending_count, [followed])

    def publish_rows(self, corpus: str) -> Iterator[None]:
        """Brings the rows of promoted models up to the corrections. It yields after each stored step."""
        followed = filter(None, map(self.filled.follow, self.filled.tables(corpus)))
        if promoted := [stored.name for stored, filler in followed if filler.is_promoted]:
            self._note_lacking(corpus, self._look(corpus)[0])
            while self._step(corpus, [], promoted) is not None:
                yield

    def follow_promotion(self, name: str) -> None:
        """Follows a change to a curated table's versions. A job fills the rows under a promoted one."""
        corpus = names.corpus_of(name)
        if self.filled.drop_deleted(name):
            self._look(corpus)
            self.filled.follow(name)
            with self._database.write() as session:
                self._start(session, corpus, 0)

    def current(self, concept: str) -> CaseColumn:
        """Returns a concept's column, with every row and result up to date.

        Where that takes a while, it fails with the reason CATCHING_UP, and names the operation to wait for.
        """
        corpus = names.corpus_of(concept)
        lacking, _, position = self._look(corpus)
        column = self._columns.follow(concept)
        View(corpus, {}, self._catch_up(corpus, [column], lacking, position), 0).require_current()
        if column.problem:
            raise FailedPrecondition(column.problem)
        return column

    def passages(self, column: CaseColumn, row_id: int, most: int) -> list[pb.Finding]:
        """Returns a case's best passages, even if it is not flagged."""
        fill = partial(corpus_scoring.fill, self._runtime, column.corpus)
        return passages.choose([self._columns.candidates(column, row_id, most)], fill, most)[0]

    def verdicts(self, concept: str) -> dict[rows.Key, bool]:
        """Returns the yes or no of each case whose verdict stands after all operations that are done."""
        with self._database.read() as session:
            query = self._verdicts(session, concept).add_columns(CaseRow.case_id, CaseRow.document_id)
            return {(case, document): is_yes for _, is_yes, case, document in session.execute(query)}

    def is_kept(self, corpus: str) -> bool:
        return self._database.get(CaseTableState, corpus) is not None

    def follow(self, corpus: str, changes: Sequence[Change], deleted: labels.Deleted | None) -> None:
        """Takes changes in. A table that nobody has asked for yet will get them from its first filling."""
        if not self.is_kept(corpus):
            return
        about_cases = [change for change in changes if change.kind in corpus_client.CASE_CHANGES]
        others = (Change.KIND_PROMOTED, *corpus_client.CASE_CHANGES)
        document_ids = sorted({change.subject for change in changes if change.kind not in others})
        case_ids = [id_ for change in about_cases for id_ in (change.subject, change.other_case)]
        update = rows.read_changed(self._runtime, corpus, document_ids, case_ids)
        with self._database.write() as session:
            writer = feed.Writer(session, corpus)
            if not (state := session.get(CaseTableState, corpus)):
                return
            rows.apply(writer, state, update, waiting.BY_FOLLOWER)
            if deleted:
                columns.forget(session, corpus, deleted)
                causes = set(map(rows.pending_cause, deleted.document_ids))
                kept = {case: cause for case, cause in state.refused.items() if cause not in causes}
                rows.set_lacking(session, state, kept)
            ended = (Change.KIND_CASE_DELETED, Change.KIND_CASE_MERGED)
            if gone := {change.subject for change in about_cases if change.kind in ended}:
                kept = {case: cause for case, cause in state.refused.items() if case not in gone}
                rows.set_lacking(session, state, kept)
            state.position = max(state.position, changes[-1].position)
            self._database.announce(session, _FOLLOWED)
            if _count_waiting(session, _working(session, corpus), READER_RESULTS) == READER_RESULTS:
                self._start(session, corpus, 0)
        for name in self.filled.tables(corpus) if document_ids or case_ids else ():
            # A case's documents are not all known until the first filling has ended.
            while (after := self._state(corpus).filled_to) is not None:
                self._fill(corpus, after)
            while self.filled.work(name, waiting.BY_FOLLOWER):
                pass

    def run(self, run: Run) -> None:
        """Works on a table for a while, and then hands on to another task, so that other jobs get a turn."""
        corpus, end = run.job.corpus, time.monotonic() + TASK_SECONDS
        working = _working(self._database, corpus)
        done = run.job.done_count
        total = done + _count_waiting(self._database, working)
        total += waiting.count(self._database, self.filled.tables(corpus))
        while time.monotonic() < end:
            if (count := self._step(corpus, working, self.filled.tables(corpus))) is None:
                if not self._has_followed(corpus, run.arguments["position"]):
                    raise Unavailable("The table of cases is waiting for the latest changes.")
                run.finish_job()
                return
            done += count
            run.show(done, max(done, total), "cells")
        with run.commit() as commit:
            commit.then(Step(TASK, "score", run.arguments, new_id()))

    def _look(self, corpus: str) -> tuple[dict[str, str], int, int]:
        """Returns why cases lack documents, how many are pending, and the position that is to be reached."""
        peers = self._runtime.peers
        running = sa.select(Job.id).filter_by(corpus=corpus, state=JobState.RUNNING, kind="import")
        pending = rows.pending_documents(peers, corpus) if self._database.scalar(running.limit(1)) else []
        lacking = {each.details.case_id: rows.pending_cause(each.document_id) for each in pending}
        lacking.pop("", None)
        lacking |= rows.refused_files(peers, corpus)
        # This fails with NOT_FOUND where there is no such corpus.
        position = corpus_client.log_position(peers, corpus)
        if not self.is_kept(corpus):
            with self._database.write() as session:
                feed.Writer(session, corpus)
                first = {"corpus": corpus, "position": 0, "filled_to": "", "refused": lacking}
                insert_missing(session, CaseTableState, [first])
        return lacking, len(pending), position

    def _concepts(self, corpus: str) -> list[str]:
        snowball = SnowballServiceStub(self._runtime.peers.channels["snowball"].grpc)
        request, concepts = ListConceptsRequest(parent=corpus), list[str]()
        while True:
            listed = snowball.ListConcepts(request)
            concepts += (concept.name for concept in listed.concepts)
            if not listed.next_page_token:
                return concepts
            request.page_token = listed.next_page_token

    def _note_lacking(self, corpus: str, lacking: dict[str, str]) -> None:
        with self._database.read() as session:
            missing = rows.without_row(session, corpus, lacking)
        if missing or self._state(corpus).refused != lacking:
            update = rows.read_changed(self._runtime, corpus, [], missing)
            with self._database.write() as session:
                feed.Writer(session, corpus)
                rows.set_lacking(session, session.get_one(CaseTableState, corpus), lacking, update)

    def _catch_up(
        self,
        corpus: str,
        wanted: Sequence[CaseColumn],
        lacking: dict[str, str],
        position: int,
        tables: Sequence[str] = (),
    ) -> str:
        """Returns the name of the operation that does what is left, if anything is."""
        self._note_lacking(corpus, lacking)
        working = [column.id for column in wanted]
        is_left_to_job = self._database.scalar(sa.select(Job.id).filter_by(key=f"{KIND} {corpus}")) and (
            self._state(corpus).filled_to is not None
            or _count_waiting(self._database, working, READER_RESULTS) == READER_RESULTS
            or waiting.count(self._database, tables, ROWS_AT_ONCE) == ROWS_AT_ONCE
        )
        is_current = False
        if not is_left_to_job:
            has_followed = self._state(corpus).filled_to is not None or self._has_followed(corpus, position)
            end = time.monotonic() + READER_SECONDS
            while not is_current and time.monotonic() < end:
                is_current = self._step(corpus, working, tables) is None
            is_current = is_current and has_followed and self._state(corpus).position >= position
        self._columns.follow_verdicts(wanted)
        with self._database.read() as session:
            query = sa.select(CaseColumn.id, CaseColumn.problem).filter_by(corpus=corpus)
            problems = dict(session.execute(query).all())
        for column in wanted:
            column.problem = problems.get(column.id, "")
        if is_current:
            return ""
        with self._database.write() as session:
            return self._start(session, corpus, position).name

    def _step(self, corpus: str, working: list[int], tables: Sequence[str]) -> int | None:
        """Does a little work, and returns the number of results, or None if no work is left.

        A column whose model fails gets the cause as its problem, and is taken out of `working`.
        """
        if (after := self._state(corpus).filled_to) is not None:
            self._fill(corpus, after)
            return 0
        if count := next(filter(None, map(self.filled.work, tables)), 0):
            return count
        if not _count_waiting(self._database, working, 1):
            return None
        for column_id in list(working):
            try:
                if count := self._columns.work(column_id):
                    return count
            except Exception as failure:
                problem = f"The model cannot score the cases. {publishing.lasting(failure)}"
                self._database.execute(sa.update(CaseColumn).filter_by(id=column_id).values(problem=problem))
                working.remove(column_id)
        return None

    def _fill(self, corpus: str, after: str) -> None:
        update = rows.read_after(self._runtime.peers, corpus, after)
        listed = update.listed
        with self._database.write() as session:
            writer = feed.Writer(session, corpus)
            if (state := session.get(CaseTableState, corpus)) and state.filled_to == after:
                rows.apply(writer, state, update, pb.FindingChange.CAUSE_PROMOTION)
                state.filled_to = listed.documents[-1].document.document_id if listed.more else None
                # The filling sees all changes before its start, and the follower all after it.
                state.position = state.position if after else max(state.position, listed.position)

    def _state(self, corpus: str) -> CaseTableState:
        if state := self._database.get(CaseTableState, corpus):
            return state
        raise NotFound(f"There is no corpus {names.last(corpus)}.")

    def _has_followed(self, corpus: str, position: int) -> bool:
        """Waits a little for the follower to pass a position."""
        end = time.monotonic() + READER_SECONDS
        return bool(
            self._database.watch(
                _FOLLOWED,
                lambda: self._state(corpus).position >= position or None,
                lambda: time.monotonic() < end,
            )
        )

    def _start(self, session: Session, corpus: str, position: int) -> Job:
        step = Step(TASK, "score", {"position": position})
        return self._runtime.jobs.start(session, KIND, corpus, step, key=f"{KIND} {corpus}")


def _working(reader: Reader, corpus: str) -> list[int]:
    """Returns the ids of the columns without a problem. Only a reader tries the others again."""
    return list(reader.scalars(sa.select(CaseColumn.id).filter_by(corpus=corpus, problem="")))


def _count_waiting(reader: Reader, column_ids: Sequence[int], most: int | None = None) -> int:
    results = sa.select(CaseResult.row_id).where(
        CaseResult.column_id.in_(column_ids), CaseResult.shown == WAITING
    )
    return reader.scalar(sa.select(sa.func.count()).select_from(results.limit(most).subquery())) or 0
