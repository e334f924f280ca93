"""This module writes a curated table in its own layout, corrected and filled in."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from snowsift.corpus_access import records
from snowsift.internal.v1.table_pb2 import ListCuratedRowsRequest, ListWrittenRowsRequest
from snowsift.presentation import filled
from snowsift.presentation.rows import delimited
from snowsift.presentation.workbooks import workbook
from snowsift.runtime.rpc.peers import Peers
from snowsift.v1.filling_pb2 import ExportTableRequest, FilledCell, FilledRow
from snowsift.v1.table_pb2 import GetTableRequest, Table


def table_file(peers: Peers, name: str, rows: Sequence[FilledRow], request: ExportTableRequest) -> bytes:
    table = peers.tables.GetTable(GetTableRequest(name=name))
    layout = chain([list(table.headings)], _layout(peers, table, rows, request.only_sure))
    if not request.xlsx:
        return delimited(layout, ",").encode()
    header = filled.unique([table.key_column, "column", "value", *filled.PARTS, "cause"])
    cells = ((row.key, cell) for row in rows for cell in row.cells if cell.state != FilledCell.STATE_CURATED)
    details = (
        [key, each.column, filled.texts(each.values), *filled.parts(each), each.cause] for key, each in cells
    )
    return workbook([filled.sheet("Table", layout), filled.sheet("Cells", chain([header], details))])


def _layout(peers: Peers, table: Table, rows: Sequence[FilledRow], only_sure: bool) -> Iterator[list[str]]:
    # A mark such as ";" is written with a space after it, and one such as "/" without.
    joints = {each.name: each.separator + " " * (each.separator in (";", ",")) for each in table.columns}
    taken = (FilledCell.STATE_SURE,) if only_sure else (FilledCell.STATE_SURE, FilledCell.STATE_TO_CHECK)
    corrections = {
        row.subject: {heading: list(cell.values) for heading, cell in row.cells.items() if cell.correction}
        for piece in peers.curated_rows.ListCuratedRows(ListCuratedRowsRequest(name=table.name))
        for row in piece.rows
    }

    def completed(written: Mapping[str, str], subject: str, row: FilledRow | None) -> list[str]:
        blanks = [cell for cell in (row.cells if row else ()) if not written.get(cell.column, "").strip()]
        values = {cell.column: filled.texts(cell.values) for cell in blanks if cell.state in taken}
        values |= corrections.get(subject, {})
        return [
            (joints.get(heading) or "; ").join(values[heading])
            if heading in values
            else written.get(heading, "")
            for heading in table.headings
        ]

    is_by_case, described, uses = table.key_kind == Table.KEY_KIND_CASE, set(), Counter[str]()
    by_subject = {records.subject_of(is_by_case, row.case_id, row.document_id): row for row in rows}
    for piece in peers.curated_rows.ListWrittenRows(ListWrittenRowsRequest(name=table.name)):
        for own in piece.rows:
            described.add(own.subject)
            uses[own.cells[table.key_column]] += 1
            yield completed(own.cells, own.subject, by_subject.get(own.subject))
    others = {subject: row for subject, row in by_subject.items() if subject not in described}
    uses.update(row.key for row in others.values())
    for subject, row in others.items():
        # Files in different folders can have the same name.
        key = row.key if uses[row.key] == 1 else row.document_id or row.key
        yield completed({table.key_column: key}, subject, row)
