"""This module finds, describes, changes, renames and deletes curated tables."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.curation.records import Column
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.database import insert_missing, insert_or_replace
from snowsift.text.plurals import count
from snowsift.training.tables.orm import Correction, CuratedRow, CuratedTable, SubjectVersion
from snowsift.training.tables.table_file import TableFile
from snowsift.v1 import table_pb2 as pb

DELETION = "delete table"
_SETTINGS = ("kind", "separator", "blank")
_ENUMS: dict[str, Any] = {"kind": pb.TableColumn.Kind, "blank": pb.TableColumn.Blank}


def find(session: Session, name: str, *, lock: bool = False) -> CuratedTable | None:
    query = (
        sa.select(CuratedTable).filter_by(name=names.table(name)).where(naming.is_live(CuratedTable.corpus))
    )
    return session.scalar(query.with_for_update(key_share=True) if lock else query)


def get(session: Session, name: str, *, lock: bool = False) -> CuratedTable:
    if table := find(session, name, lock=lock):
        return table
    raise NotFound(f"The corpus {names.last(names.corpus_of(name))} has no table {names.last(name)}.")


def get_or_create(session: Session, name: str, key_column: str) -> CuratedTable:
    naming.check_live(session, corpus := names.corpus_of(name))
    naming.register(session, name)
    row = {"name": name, "corpus": corpus, "key_column": key_column, "headings": [key_column]}
    insert_missing(session, CuratedTable, [row])
    return get(session, name, lock=True)


def make_room_for(session: Session, name: str, file: TableFile) -> None:
    """Makes the table of a model that is imported, or adds the columns that it lacks."""
    is_new, table = not find(session, name), get_or_create(session, name, file.layout.key_column)
    if is_new:
        table.key_kind = pb.Table.KeyKind.Value(f"KEY_KIND_{file.layout.key_kind.upper()}")
    if new := {each.name: asdict(each) for each in file.model.columns if each.name not in table.headings}:
        table.headings, table.recognized = [*table.headings, *new], table.recognized | new
        note_new_columns(session, table)


def column(table: CuratedTable, heading: str, field: str) -> Column:
    if found := table.columns.get(heading):
        return found
    listed = ", ".join(list(table.columns)[:40])
    raise InvalidArgument(
        f"The table has no column {heading[:80]!r} beside its key. It has: {listed}.", field=field
    )


def note_changes(session: Session, table: CuratedTable, subjects: Iterable[str]) -> None:
    """Records that these subjects' rows or corrections have changed. Hold the lock on the table's row."""
    if changed := set(subjects) - {""}:
        table.version += 1
        own = {"table_id": table.id, "version": table.version}
        insert_or_replace(session, SubjectVersion, [own | {"subject": subject} for subject in changed])


def note_new_columns(session: Session, table: CuratedTable) -> None:
    """Records a change to the columns, which can change what any cell means."""
    table.version, table.edition = table.version + 1, table.edition + 1
    session.execute(sa.update(SubjectVersion).filter_by(table_id=table.id).values(version=table.version))


def check_etag(table: CuratedTable, etag: str) -> None:
    etags.check(etag, _etag(table), "The table's rows or columns have changed since you looked at it.")


def message(session: Session, table: CuratedTable) -> pb.Table:
    counts = sa.select(
        sa.func.count(),
        sa.func.count().filter(CuratedRow.match_count == 0),
        sa.func.count().filter(CuratedRow.match_count > 1),
        sa.func.count(sa.func.nullif(CuratedRow.subject, "").distinct()),
    )
    rows, unmatched, ambiguous, subjects = session.execute(
        counts.where(CuratedRow.table_id == table.id)
    ).one()
    cells = sa.select(Correction.subject, Correction.column).filter_by(table_id=table.id, undone=False)
    return requests.message_of(
        pb.Table,
        table,
        columns=[_column_message(table, each) for each in table.columns.values()],
        etag=_etag(table),
        permanent_name=names.permanent_name(table.name),
        row_count=rows,
        unmatched_count=unmatched,
        ambiguous_count=ambiguous,
        duplicate_count=rows - unmatched - ambiguous - subjects,
        correction_count=session.scalar(sa.select(sa.func.count()).select_from(cells.distinct().subquery())),
    )


def update_column(runtime: Runtime, request: pb.UpdateTableColumnRequest) -> pb.Table:
    given = request.column
    fields = list(request.update_mask.paths) or [name for name in _SETTINGS if getattr(given, name)]
    if not fields or set(fields) - set(_SETTINGS):
        raise InvalidArgument("Give a kind, a separator or a blank to change.", field="update_mask")
    settings = {name: _setting(given, name) for name in fields}
    with runtime.database.write() as session:
        table = get(session, request.parent, lock=True)
        if not requests.is_repeat(session, table.name, request.request_id):
            check_etag(table, request.etag)
            chosen = table.chosen.get(column(table, given.name, "column.name").name, {}) | settings
            kept = {name: value for name, value in chosen.items() if value is not None}
            table.chosen = table.chosen | {given.name: kept}
            note_new_columns(session, table)
        return message(session, table)


def rename(runtime: Runtime, request: pb.RenameTableRequest) -> pb.Table:
    name = names.checked_id(request.new_id, "new_id")
    with runtime.database.write() as session:
        table = get(session, request.name, lock=True)
        if not requests.is_repeat(session, table.name, request.request_id):
            check_etag(table, request.etag)
            naming.rename(session, table.name, name)
        return message(session, table)


def delete(runtime: Runtime, request: pb.DeleteTableRequest) -> Job:
    """Removes the table with its rows and corrections at once. The job removes its models and its cells."""
    key = names.table(request.name)
    with runtime.database.write() as session:
        if job := runtime.jobs.find(session, names.corpus_of(key), DELETION, request.request_id):
            return job
        table = get(session, key, lock=True)
        check_etag(table, request.etag)
        if not request.force:
            held = message(session, table)
            raise FailedPrecondition(
                f"The table {names.last(key)} has {count(held.row_count, 'row')} and "
                f"{count(held.correction_count, 'correction')}. Deleting it removes them for good, with "
                "all its models and filled cells.",
                reason="NEEDS_FORCE",
            )
        session.delete(table)
        naming.release(session, key)
        requests.forget_requests(session, key)
        step = Step("training.delete_concept", "ingest")
        return runtime.jobs.start(
            session, DELETION, key, step, request_id=request.request_id, cancellable=False
        )


def _etag(table: CuratedTable) -> str:
    return etags.of(table.name, table.edition)


def _column_message(table: CuratedTable, own: Column) -> pb.TableColumn:
    fields: dict[str, Any] = {name: f"{name}_{getattr(own, name)}".upper() for name in _ENUMS}
    fields |= {name: getattr(own, name) for name in ("name", "separator", "reason")}
    return pb.TableColumn(**fields, chosen_fields=sorted(table.chosen.get(own.name, ())))


def _setting(given: pb.TableColumn, name: str) -> str | None:
    """Returns a setting as a Column holds it, or None to go back to what was recognised."""
    value = getattr(given, name)
    if name == "separator":
        return requests.checked_text(value, "column.separator", 10)
    if value not in _ENUMS[name].values():
        raise InvalidArgument(f"There is no {name} {value}.", field=f"column.{name}")
    return _ENUMS[name].Name(value).partition("_")[2].lower() if value else None
