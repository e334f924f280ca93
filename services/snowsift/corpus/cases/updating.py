"""This module sets and clears cases' own dates and fields."""

from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import aliases, changes, uploads
from snowsift.corpus.cases import reading
from snowsift.corpus.management import batches
from snowsift.corpus.orm import CaseDetails, Corpus
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.presentation.case_changes import DATE, own_values
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import Database
from snowsift.v1 import corpus_pb2 as pb

KIND = "update cases"


def start(runtime: Runtime, request: pb.BatchUpdateCasesRequest) -> Job:
    return batches.start(runtime, KIND, "case", request, partial(_updates, runtime.database, request))


def _updates(
    database: Database, request: pb.BatchUpdateCasesRequest, session: Session, corpus: Corpus
) -> batches.Updates:
    """Yields the updates under an alias first, so that a row for the case itself has the last word."""
    ids = [update.case_id.replace("\0", "").strip() for update in request.updates]
    batch = _Batch(database, session, corpus, ids)
    for index in sorted(range(len(ids)), key=lambda at: batch.case_of[ids[at]] == ids[at]):
        yield index, partial(batch.apply, request.updates[index])


class _Batch:
    """A _Batch reads all the cases of a request at once, which is much quicker than one at a time."""

    def __init__(self, database: Database, session: Session, corpus: Corpus, ids: list[str]) -> None:
        self._database, self._session, self._corpus = database, session, corpus
        self.case_of = aliases.resolve_all(session, corpus.id, ids)
        cases = reading.messages(session, corpus, sorted(set(self.case_of.values()) - {""}))
        self._untouched = {case.case_id: case for case in cases}
        rows = sa.select(CaseDetails).where(CaseDetails.corpus_id == corpus.id, CaseDetails.case_id.in_(ids))
        self._rows = {row.case_id: row for row in session.scalars(rows)}

    def apply(self, update: pb.CaseUpdate) -> bool:
        session, corpus, given = self._session, self._corpus, names.checked_case_id(update.case_id)
        case = self._untouched.pop(self.case_of[given], None)
        if case is None or update.etag:
            case = reading.get(session, corpus, given, update.etag)
        values, held = _values(update), own_values(case)
        _check_size({key: value for key, value in (held | values).items() if value and key != DATE})
        before = self._rows[given].entries if given in self._rows else {}
        entries = dict(before)
        for key, value in values.items():
            is_stored = entries.get(key, [""])[0] == value
            # A table that is loaded again must not bring back a value that the merge overruled.
            if is_stored and (value == held.get(key, "") or (value and given != case.case_id)):
                continue
            entries[key] = [value, corpus.position + 1]
            # Only a case with aliases needs to remember that a value was cleared.
            if not value and not case.aliases:
                del entries[key]
        if entries == before:
            return False
        self._store(given, entries)
        changes.record(self._database, session, corpus, Change.KIND_CASE_UPDATED, case.case_id)
        return True

    def _store(self, case_id: str, entries: dict[str, list[object]]) -> None:
        if not entries:
            self._session.flush()
            self._session.delete(self._rows.pop(case_id))
            self._session.flush()
            return
        row = self._rows.setdefault(case_id, CaseDetails(corpus_id=self._corpus.id, case_id=case_id))
        row.entries = entries
        self._session.add(row)


def _values(update: pb.CaseUpdate) -> dict[str, str]:
    values = {key.strip(): value.strip() for key, value in update.fields.items()}
    if any(key.casefold() in ("", "case", DATE) for key in values):
        raise InvalidArgument("A field needs a name, other than case and date.", field="updates.fields")
    uploads.check_details(pb.DocumentDetails(date=update.date.strip()), "updates", ["date"])
    return values | ({DATE: update.date.strip()} if update.HasField("date") else {})


def _check_size(fields: dict[str, str]) -> None:
    if len(fields) > uploads.MAX_METADATA_KEYS:
        message = f"A case can have {uploads.MAX_METADATA_KEYS} fields at most."
        raise InvalidArgument(message, field="updates.fields")
    joined = "".join(key + value for key, value in fields.items())
    requests.checked_text(joined, "updates.fields", uploads.MAX_METADATA_CHARACTERS)
