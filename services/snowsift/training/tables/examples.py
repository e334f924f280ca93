"""This module pairs what people have said with the text of the documents, for the table's jobs."""

from collections.abc import Sequence
from dataclasses import asdict
from math import inf
from typing import Any

import sqlalchemy as sa

from snowsift.corpus_access import corpus_client, records
from snowsift.corpus_access.context import Runtime
from snowsift.curation import blanks
from snowsift.curation.columns import recognize
from snowsift.curation.records import Record, Row
from snowsift.internal.v1.corpus_pb2 import StoredDocument
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import etags
from snowsift.runtime.storage.database import batched
from snowsift.training.tables import catalog, matching, subjects
from snowsift.training.tables.matching import Targets
from snowsift.training.tables.orm import CuratedRow

_READ_AT_ONCE = 20
_RECOGNIZED_ROWS = 2000
_RECOGNIZED_SENTENCES = 300_000


class Examples:
    """Examples are the subjects of a job's table that can be learned from, in the order of its rows.

    A case is left out whole if one of its documents is held out, since its row may rest on that one.
    """

    def __init__(self, runtime: Runtime, run: Run) -> None:
        self._runtime, self._run, self._records = runtime, run, dict[str, Record]()
        with matching.lock(runtime, run.job.corpus):
            targets = Targets.of_corpus(runtime, run.job.corpus, brief=False)
            with run.commit() as commit:
                session = commit.session
                self.table = table = catalog.get(session, run.job.target, lock=True)
                rows = session.scalars(sa.select(CuratedRow).filter_by(table_id=table.id)).all()
                matching.match_all(session, table, rows, targets, None)
                self.subjects = subjects.read(session, table)
        self.row_count, grouped = len(rows), targets.by_subject(table.is_by_case)
        self.documents: dict[str, list[StoredDocument]] = {}
        numbers = {id_: each.rows[0].number if each.rows else inf for id_, each in self.subjects.items()}
        for id_ in sorted(self.subjects, key=lambda id_: (numbers[id_], id_)):
            read = [each for each in grouped[id_] if each.revision_key and each.document.occurrence_count]
            if read and not any(each.document.held_out for each in grouped[id_]):
                self.documents[id_] = sorted(read, key=_order)

    @property
    def sentence_count(self) -> int:
        return sum(each.document.occurrence_count for own in self.documents.values() for each in own)

    def records(self, ids: Sequence[str]) -> list[Record]:
        unread = [id_ for id_ in ids if id_ not in self._records]
        for number, some in enumerate(batched(unread, _READ_AT_ONCE)):
            self._run.show(number * _READ_AT_ONCE, len(unread), "rows")
            documents = [each for id_ in some for each in self.documents[id_]]
            texts = iter(corpus_client.sentences_of(self._runtime.peers, self.table.corpus, documents))
            self._records |= {id_: [next(texts) for _ in self.documents[id_]] for id_ in some}
        return [self._records[id_] for id_ in ids]

    def recognize_columns(self) -> None:
        """Recognises the columns from the table's own rows, unless those and their documents are the same."""
        described = [id_ for id_ in self.documents if self.subjects[id_].rows]
        step = 1 + max(len(described) // _RECOGNIZED_ROWS, self.sentence_count // _RECOGNIZED_SENTENCES)
        ids = described[::step]
        rows = self._own_rows(ids)
        basis = etags.of(rows, [each.revision_key for id_ in ids for each in self.documents[id_]])
        headings = [name for name in self.table.columns if any(name in row for row in rows)]
        if headings and basis != self.table.basis:
            self._store(
                basis, {each.name: asdict(each) for each in recognize(headings, rows, self.records(ids))}
            )
        unreached = blanks.unreached(list(self.table.columns.values()), self._own_rows(described))
        first = self.subjects[described[min(unreached)]].rows[0].number if unreached else None
        if first != self.table.unreached_from:
            self._store(self.table.basis, {"": {"unreached_from": first}})
        subjects.mark_unreached(self.table, self.subjects.values())

    def _own_rows(self, ids: Sequence[str]) -> list[Row]:
        columns = self.table.columns.values()
        return [
            {each.name: cell for each in columns if (cell := self.subjects[id_].own_cell(each)) is not None}
            for id_ in ids
        ]

    def _store(self, basis: str, recognized: dict[str, Any]) -> None:
        with self._run.commit() as commit:
            table = catalog.get(commit.session, self.table.name, lock=True)
            before = table.columns, table.unreached_from
            table.basis, table.recognized = basis, table.recognized | recognized
            if (table.columns, table.unreached_from) != before:
                catalog.note_new_columns(commit.session, table)
        self.table = table


def _order(stored: StoredDocument) -> tuple[bool, str, str]:
    return records.order(stored.document.details.date, stored.document.document_id)
