"""This module holds the client's calls that import, correct and rename curated tables."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from google.longrunning.operations_pb2 import Operation

from snowsift.client._base import Base, Version, many, new_id
from snowsift.errors import InvalidArgument, os_errors_as
from snowsift.limits import MAX_CURATED_BYTES, check_file_size
from snowsift.v1 import table_pb2 as pb

ColumnKind = Literal["yes_no", "category", "date", "number", "name", "none", "auto"]
"""A ColumnKind says what a column holds. "none" is not learned, and "auto" is whatever was recognised."""
Blank = Literal["none", "not_abstracted", "auto"]
"""A Blank says what a blank cell means."""
Match = Literal["auto", "documents", "cases"]
"""A Match says what a table's keys name."""
_KEY_KINDS = {
    "auto": pb.Table.KEY_KIND_UNSPECIFIED,
    "documents": pb.Table.KEY_KIND_DOCUMENT_ID,
    "cases": pb.Table.KEY_KIND_CASE,
}


class CuratedTables(Base):
    """A table is named as a concept is. `train`, `promote` and the other calls on models take one too."""

    def start_table_import(
        self,
        table: str,
        path: str | Path,
        *,
        key: str = "",
        match: Match = "auto",
        replace: bool = False,
        etag: str = "",
    ) -> Operation:
        """Stores a table's rows as `import_table` does, and returns before its columns are recognised.

        Returns:
            An operation, whose result `wait(operation, ImportTableResponse)` returns.
        """
        with os_errors_as(InvalidArgument, str(path)), Path(path).open("rb") as file:
            data = file.read(MAX_CURATED_BYTES + 1)
        check_file_size(len(data), MAX_CURATED_BYTES)
        piece = partial(
            pb.ImportTableRequest,
            name=self.table_name(table),
            file_name=os.fsencode(Path(path).name).decode(errors="replace"),
            size_bytes=len(data),
            key_column=key,
            key_kind=_KEY_KINDS[match],
            replace=replace,
            etag=etag,
            request_id=new_id(),
        )
        return self._upload(self._tables.ImportTable, piece, data)

    def import_table(
        self,
        table: str,
        path: str | Path,
        *,
        key: str = "",
        match: Match = "auto",
        replace: bool = False,
        etag: str = "",
    ) -> pb.ImportTableResponse:
        """Makes a table from a file, or updates its rows. Corrections and changes to columns are kept.

        Args:
            table: The table, as `CORPUS/NAME`.
            path: The CSV, TSV or XLSX file.
            key: The heading of the keys. By default it is the table's own, or else the first.
            match: What the keys name. By default it is whichever they fit.
            replace: Whether to drop the stored rows and columns that the file lacks.
            etag: The table's etag as it was read.

        Returns:
            The `table` with its columns as they were recognised, and what changed.

        Raises:
            AlreadyExists: A concept has that name.
            FailedPrecondition: The file's keys are of another kind than the stored ones.
            NotFound: There is no such corpus.

        Example:
            >>> with open("fees.csv", "w") as file:
            ...     print("file,fee\\nletter,120\\nreceipt,80", file=file)
            >>> client.import_table("claims/fees", "fees.csv").added_count
            2
            >>> [problem.key for problem in client.row_problems("claims/fees")]
            ['receipt']
            >>> client.delete_table("claims/fees", force=True)
        """
        operation = self.start_table_import(table, path, key=key, match=match, replace=replace, etag=etag)
        return self.wait(operation, pb.ImportTableResponse)

    def table(self, table: str) -> pb.Table:
        """Returns a table with its columns and its counts of rows.

        Raises:
            NotFound: There is no such table.
        """
        return self._call(self._tables.GetTable, pb.GetTableRequest(name=self.table_name(table)))

    def update_column(
        self,
        table: str,
        column: str,
        *,
        kind: ColumnKind | None = None,
        separator: str | None = None,
        blank: Blank | None = None,
        etag: str = "",
    ) -> pb.Table:
        """Changes how a column is read, and how the next version learns it.

        Args:
            table: The table, as `CORPUS/NAME` or by an id that only one corpus has.
            column: The column's heading.
            kind: What the column holds.
            separator: What stands between the values of a cell. An empty one means one value in a cell.
            blank: What a blank cell means.
            etag: The table's etag as it was read.

        Raises:
            Aborted: The `etag` is no longer current.
            NotFound: There is no such table.
        """
        request = pb.UpdateTableColumnRequest(parent=self.table_name(table), etag=etag)
        given = {"kind": kind, "separator": separator, "blank": blank}
        request.update_mask.paths.extend(name for name in given if given[name] is not None)
        request.column.name, request.column.separator = column, separator or ""
        if kind and kind != "auto":
            request.column.kind = pb.TableColumn.Kind.Value(f"KIND_{kind.upper()}")
        if blank and blank != "auto":
            request.column.blank = pb.TableColumn.Blank.Value(f"BLANK_{blank.upper()}")
        return self._call(self._tables.UpdateTableColumn, request)

    def row_problems(self, table: str) -> Iterator[pb.RowProblem]:
        """Lists a table's rows that match nothing, match several, or share their document or case."""
        request = pb.ListRowProblemsRequest(parent=self.table_name(table))
        return self._pages(self._tables.ListRowProblems, request, "problems")

    def unmatched_documents(self, table: str) -> Iterator[pb.ListUnmatchedDocumentsResponse.Document]:
        """Lists the documents that no row of a table describes."""
        request = pb.ListUnmatchedDocumentsRequest(parent=self.table_name(table), page_size=500)
        return self._pages(self._tables.ListUnmatchedDocuments, request, "documents")

    def contradictions(self, table: str, version: Version = None) -> Iterator[pb.Contradiction]:
        """Lists the table's own cells that the documents contradict, and that have no correction.

        Args:
            table: The table, as `CORPUS/NAME` or by an id that only one corpus has.
            version: The version whose training found them. By default it is the model in use.

        Yields:
            Each cell with both values and the passage, the surest first.

        Raises:
            NotFound: There is no such table or model.
        """
        request = pb.ListContradictionsRequest(parent=self._model(self.table_name(table), version))
        return self._pages(self._tables.ListContradictions, request, "contradictions")

    def correct(
        self,
        table: str,
        column: str,
        values: Sequence[str],
        *,
        document_id: str = "",
        case_id: str = "",
        replaces: str = "",
    ) -> pb.Correction:
        """Gives a cell its values, which outweigh the table's and the model's, and train the next version.

        Args:
            table: The table, as `CORPUS/NAME` or by an id that only one corpus has.
            column: The column's heading.
            values: The values. Without any, the cell has none.
            document_id: The document, in a table whose keys name documents, or if it has no case.
            case_id: The case, in a table whose keys name cases.
            replaces: The name of the cell's correction as it was read, if it had one.

        Returns:
            The correction, with each category spelt as the rows spell it. `new_values` has those of no row.

        Raises:
            Aborted: Another correction stands now.
            NotFound: There is no such table, document or case.
        """
        correction = pb.Correction(
            document_id=document_id, case_id=case_id, column=column, values=many(values)
        )
        request = pb.CreateCorrectionRequest(
            parent=self.table_name(table), correction=correction, replaces=replaces
        )
        return self._call(self._tables.CreateCorrection, request)

    def undo_correction(self, name: str) -> pb.Correction:
        """Takes back the correction with this name, so that the one before it stands again.

        Raises:
            Aborted: A later correction of the cell stands.
            NotFound: There is no such correction.
        """
        return self._call(self._tables.UndoCorrection, pb.UndoCorrectionRequest(name=name))

    def corrections(self, table: str) -> Iterator[pb.Correction]:
        """Lists a table's corrections, newest first, with those that were replaced or undone."""
        request = pb.ListCorrectionsRequest(parent=self.table_name(table), page_size=500)
        return self._pages(self._tables.ListCorrections, request, "corrections")

    def rename_table(self, table: str, new_name: str, *, etag: str = "") -> pb.Table:
        """Renames a table. Its rows, corrections and models stay as they are.

        Raises:
            AlreadyExists: Another table or a concept of the corpus has that name.
            Aborted: The `etag` is no longer current.
            NotFound: There is no such table.
        """
        request = pb.RenameTableRequest(name=self.table(table).permanent_name, new_id=new_name, etag=etag)
        return self._call(self._tables.RenameTable, request)
