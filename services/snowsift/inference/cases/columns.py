"""Keeps a column for each concept's model in use, and works out the results that wait.

An answer makes only the results wait whose cases hold its sentence, and their scores are stored already.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.inference import corpus_scoring, feed, labels, publishing, summaries
from snowsift.inference.cases.orm import (
    FOUND,
    WAITING,
    CaseColumn,
    CaseDocument,
    CaseResult,
    CaseRow,
    CaseTableState,
)
from snowsift.inference.cases.rows import waiting_values
from snowsift.inference.corpus_scoring import ScoredDocument
from snowsift.inference.extractors import AnswerOverrides, Extractor, Extractors
from snowsift.inference.passages import Candidate
from snowsift.inference.results import Support, candidates_of, decide
from snowsift.internal.v1.snowball_pb2 import GetLabelsResponse
from snowsift.runtime.storage.database import batched, batched_by_size
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.training_pb2 import GetModelRequest

MOST_PASSAGES = 3
DOCUMENTS_AT_ONCE = 250
Verdicts = Callable[[Session, str], sa.Select[int, bool]]
"""A Verdicts function gives the query for a concept's standing verdicts, as a row's id and yes or no."""


class Columns:
    def __init__(self, runtime: Runtime, extractors: Extractors, verdicts: Verdicts) -> None:
        self._runtime, self._database, self._extractors = runtime, runtime.database, extractors
        self._verdicts = verdicts

    def follow(self, concept: str) -> CaseColumn:
        """Returns a concept's column, where the results wait that a new model or answer has outdated."""
        corpus, peers = names.corpus_of(concept), self._runtime.peers
        own = sa.select(CaseColumn).filter_by(concept=concept)
        while True:
            before = self._database.scalar(own)
            model = peers.training.GetModel(GetModelRequest(name=concept)).name
            is_same = before is not None and before.model == model
            known = before.labels_version if before and is_same else ""
            given = self._runtime.labels(concept, known)
            if before and given.version == known:
                return before
            now, touched = labels.verdicts_only(given, labels.Deleted()), set[str]()
            position = corpus_client.log_position(peers, corpus)
            if is_same:
                stored = self._database.scalar(own.with_only_columns(CaseColumn.labels)) or b""
                touched.update(
                    labels.touched_documents(peers, corpus, GetLabelsResponse.FromString(stored), now)
                )
            with self._database.write() as session:
                feed.Writer(session, corpus)
                if session.get(CaseTableState, corpus) is None:
                    raise NotFound(f"There is no corpus {names.last(corpus)}.")
                column = session.scalar(own)
                # What another thread has stored meanwhile may be older or newer than this.
                if _version(column) != _version(before):
                    continue
                column = column or CaseColumn(corpus=corpus, concept=concept)
                column.model, column.problem, column.labels_version = model, "", now.version
                column.labels = now.SerializeToString()
                session.add(column)
                session.flush()
                if is_same:
                    _outdate_some(session, column, touched, position)
                else:
                    _outdate_all(session, column)
                return column

    def work(self, column_id: int) -> int:
        """Works out some of a column's waiting results, and returns how many."""
        waiting = sa.select(CaseResult.row_id, CaseResult.stamp, CaseRow.document_count, CaseRow.unread)
        waiting = waiting.join(CaseRow).where(CaseResult.column_id == column_id, CaseResult.shown == WAITING)
        with self._database.read() as session:
            listed = session.execute(waiting.limit(DOCUMENTS_AT_ONCE)).all()
            rows = next(batched_by_size(listed, lambda row: row.document_count, DOCUMENTS_AT_ONCE), [])
        # The labels and the documents are read after the stamps, which any later change draws anew.
        if not rows or not (extractor := self._extractor(column_id)):
            return 0
        documents = self._scored(extractor, [row.row_id for row in rows])
        values = []
        for row in rows:
            results = [scored.result for scored in documents[row.row_id]]
            decision = decide(extractor, Support.merged([each.support for each in results]), row.unread)
            best = candidates_of(results, MOST_PASSAGES, is_found=True) if decision.status in FOUND else ()
            worked_out = {**decision._asdict(), "shown": decision.status, "passages": packed(best)}
            values.append({"row": row.row_id, "waiting_stamp": row.stamp, **worked_out})
        update = sa.update(CaseResult).filter_by(
            column_id=column_id, row_id=sa.bindparam("row"), stamp=sa.bindparam("waiting_stamp")
        )
        with self._database.write() as session:
            writer = feed.Writer(session, extractor.corpus)
            if (column := session.get(CaseColumn, column_id)) and column.model == extractor.info.name:
                new = [scored for own in documents.values() for scored in own if scored.is_new]
                for some in batched(new):
                    publishing.store_scores(writer, some)
                session.connection().execute(update, values)
                column.problem = ""
                self._copy_verdicts(session, column)
        return len(rows)

    def follow_verdicts(self, columns: Sequence[CaseColumn]) -> None:
        with self._database.read() as session:
            behind = [column for column in columns if any(self._verdict_changes(session, column))]
        for column in behind:
            with self._database.write() as session:
                feed.Writer(session, column.corpus)
                self._copy_verdicts(session, column)

    def candidates(self, column: CaseColumn, row_id: int, most: int) -> list[Candidate]:
        """Returns the candidates for a case's best passages, whatever its status."""
        extractor = self._extractor(column.id)
        documents = self._scored(extractor, [row_id])[row_id] if extractor else []
        return candidates_of([scored.result for scored in documents], most, is_found=False)

    def _extractor(self, column_id: int) -> Extractor | None:
        with self._database.read() as session:
            query = sa.select(CaseColumn.model, CaseColumn.labels).filter_by(id=column_id)
            if not (column := session.execute(query).first()):
                return None
        extractor = self._extractors.get(column.model, ignore_answers=True)
        answers = AnswerOverrides.of(GetLabelsResponse.FromString(column.labels))
        return replace(extractor, answers=answers, model=cache(extractor.model))

    def _scored(self, extractor: Extractor, row_ids: Sequence[int]) -> dict[int, list[ScoredDocument]]:
        with self._database.read() as session:
            held = sa.select(CaseDocument.document_id, CaseDocument.row_id)
            row_of = dict(session.execute(held.where(CaseDocument.row_id.in_(row_ids))).all())
        documents = defaultdict(list)
        for ids in batched(sorted(row_of)):
            stored = list(
                corpus_client.stored_documents(self._runtime.peers, extractor.corpus, ids, brief=True)
            )
            for scored in corpus_scoring.score_documents(self._runtime, extractor, stored):
                documents[row_of[scored.document_id]].append(scored)
        return documents

    def _copy_verdicts(self, session: Session, column: CaseColumn) -> None:
        for row_id, is_yes in list(self._verdict_changes(session, column)):
            result = session.get_one(CaseResult, (column.id, row_id))
            result.verdict, result.shown = is_yes, result.status
            if is_yes is not None:
                result.shown = summaries.verified_status(is_yes, session.get_one(CaseRow, row_id).unread)

    def _verdict_changes(self, session: Session, column: CaseColumn) -> Iterator[tuple[int, bool | None]]:
        """Yields the rows whose results have another verdict than the one that stands."""
        is_confirmed = sa.exists().where(
            CaseResult.column_id == column.id,
            CaseResult.row_id == CaseRow.id,
            CaseResult.status == pb.STATUS_CONFIRMED,
        )
        given = session.execute(self._verdicts(session, column.concept).add_columns(is_confirmed))
        standing = {id_: is_yes for id_, is_yes, confirmed in given if summaries.decides(is_yes, confirmed)}
        own = sa.select(CaseResult.row_id, CaseResult.verdict).filter_by(column_id=column.id)
        copied = dict(session.execute(own.where(CaseResult.verdict.is_not(None))).all())
        for some in batched(sorted({row_id for row_id, _ in standing.items() ^ copied.items()})):
            ready = own.where(CaseResult.row_id.in_(some), CaseResult.status != WAITING)
            yield from ((row_id, standing.get(row_id)) for row_id in session.scalars(ready).all())


def forget(session: Session, corpus: str, deleted: labels.Deleted) -> None:
    """Removes a deleted document's ids from the columns' labels. No other case's result depends on them."""
    for column in session.scalars(sa.select(CaseColumn).filter_by(corpus=corpus)).all():
        kept = labels.verdicts_only(GetLabelsResponse.FromString(column.labels), deleted)
        column.labels, column.labels_version = kept.SerializeToString(), kept.version or "-"


def packed(candidates: Sequence[Candidate]) -> bytes:
    def fields(finding: pb.Finding) -> list[object]:
        index = finding.occurrence.index
        return [finding.finding_id, index, finding.score, finding.status, finding.copy_of_confirmed]

    listed = [[key, fields(finding), *map(fields, following)] for key, finding, following in candidates]
    return zlib.compress(json.dumps(listed).encode()) if listed else b""


def unpacked(data: bytes) -> list[Candidate]:
    def finding(id_: str, index: int, score: float, status: pb.Status.ValueType, is_copy: bool) -> pb.Finding:
        place = Occurrence(index=index)
        return pb.Finding(
            finding_id=id_, occurrence=place, score=score, status=status, copy_of_confirmed=is_copy
        )

    return [
        Candidate(key, finding(*own), [finding(*each) for each in following])
        for key, own, *following in (json.loads(zlib.decompress(data)) if data else ())
    ]


def _version(column: CaseColumn | None) -> tuple[str, str] | None:
    return (column.model, column.labels_version) if column else None


def _outdate_all(session: Session, column: CaseColumn) -> None:
    session.execute(sa.delete(CaseResult).filter_by(column_id=column.id))
    values = waiting_values() | {"column_id": column.id}
    constants = [sa.literal(value, CaseResult.__table__.c[name].type) for name, value in values.items()]
    rows = sa.select(CaseRow.id, *constants).where(CaseRow.corpus == column.corpus)
    session.execute(sa.insert(CaseResult).from_select(["row_id", *values], rows))


def _outdate_some(session: Session, column: CaseColumn, document_ids: set[str], position: int) -> None:
    conditions: list[sa.ColumnElement[bool]] = [
        CaseDocument.document_id.in_(some) for some in batched(sorted(document_ids))
    ]
    # Documents that came after `position` were not looked through.
    for condition in (*conditions, CaseDocument.position > position):
        rows = sa.select(CaseDocument.row_id).where(CaseDocument.corpus == column.corpus, condition)
        update = sa.update(CaseResult).where(CaseResult.column_id == column.id, CaseResult.row_id.in_(rows))
        session.connection().execute(update.values(waiting_values()))
