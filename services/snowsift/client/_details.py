"""This module holds the client's calls that set the details of documents and of cases."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from snowsift.client._base import Base, corpus_name, new_id, runs
from snowsift.documents.tabular import updates
from snowsift.documents.tabular.updates import LoadReport
from snowsift.v1 import corpus_pb2 as pb


class Details(Base):
    def update_document(
        self,
        corpus: str,
        document_id: str,
        *,
        case: str | None = None,
        document_type: str | None = None,
        date: str | None = None,
        metadata: Mapping[str, str] | None = None,
        revert: bool = False,
        etag: str = "",
    ) -> bool:
        """Corrects a document's details. The correction stands through whatever its sender sends later.

        A detail that is not given stays as it is, and an empty value clears one.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            case: The case.
            document_type: The type.
            date: The date, as YYYY-MM-DD, YYYY-MM or YYYY.
            metadata: The keys of the metadata to set.
            revert: Whether first to drop all earlier corrections, so that the sender's details hold again.
            etag: The etag that the document had when it was read. Without one, nothing is checked.

        Returns:
            Whether anything changed.

        Raises:
            NotFound: There is no such corpus or document.
            Aborted: The document has been changed or deleted since `etag` was read.
        """
        update = pb.DocumentUpdate(
            document_id=document_id,
            case_id=case,
            type=document_type,
            date=date,
            metadata=metadata,
            revert=revert,
            etag=etag,
        )
        return bool(self._update(corpus, [update]).updated_count)

    def update_case(
        self,
        corpus: str,
        case_id: str,
        *,
        date: str | None = None,
        fields: Mapping[str, str] | None = None,
        etag: str = "",
    ) -> bool:
        """Sets a case's own date and its fields. What is not given stays as it is.

        Args:
            corpus: The corpus's id.
            case_id: The case's id, or an alias.
            date: The date, as YYYY-MM-DD, YYYY-MM or YYYY. An empty one gives it its first document's again.
            fields: The fields to set. An empty value removes one.
            etag: The etag that the case had when it was read. Without one, nothing is checked.

        Returns:
            Whether anything changed.

        Raises:
            NotFound: There is no such corpus or case.
            Aborted: The case has been changed since `etag` was read.
        """
        update = pb.CaseUpdate(case_id=case_id, date=date, fields=fields, etag=etag)
        return bool(self._update(corpus, [update]).updated_count)

    def load_document_details(
        self,
        corpus: str,
        path: str | Path,
        *,
        columns: Mapping[str, str] | None = None,
        date_format: str = "",
    ) -> LoadReport:
        """Corrects documents from a table with a column `document`, and any of case, type, date and others.

        An empty cell leaves a detail as it is, and a cell that says `(clear)` clears it.

        Args:
            corpus: The corpus's id.
            path: The table, as CSV, TSV, Excel or JSON Lines.
            columns: The headings for `id`, `case`, `type` and `date`, if not the usual ones. `-` is none.
            date_format: How the dates are written, such as `%d/%m/%Y`.

        Returns:
            The numbers of rows `updated` and `unchanged`, and the `failures`, such as unknown ids.

        Raises:
            InvalidArgument: The table cannot be read, or contradicts itself. Nothing was changed.
            NotFound: There is no such corpus.
        """
        rows = updates.of_documents(Path(path), columns or {}, date_format)
        return self._load(corpus, rows, lambda update: update.document_id)

    def load_case_details(
        self,
        corpus: str,
        path: str | Path,
        *,
        columns: Mapping[str, str] | None = None,
        date_format: str = "",
    ) -> LoadReport:
        """Gives cases their dates and fields from a table with a column `case`. Other columns are fields.

        An empty cell leaves a value as it is, and a cell that says `(clear)` clears it.

        Args:
            corpus: The corpus's id.
            path: The table, as CSV, TSV, Excel or JSON Lines.
            columns: The headings for `case` and `date`, if not the usual ones.
            date_format: How the dates are written, such as `%d/%m/%Y`.

        Returns:
            The numbers of rows `updated` and `unchanged`, and the `failures`, such as unknown ids.

        Raises:
            InvalidArgument: The table cannot be read, or contradicts itself. Nothing was changed.
            NotFound: There is no such corpus.
        """
        rows = updates.of_cases(Path(path), columns or {}, date_format)
        return self._load(corpus, rows, lambda update: update.case_id)

    def _load(self, corpus: str, rows: Sequence[tuple[str, Any]], id_of: Callable[[Any], str]) -> LoadReport:
        report = LoadReport()
        for start, some in runs([update for _, update in rows]):
            response = self._update(corpus, some, keep_going=True)
            report.updated += response.updated_count
            report.unchanged += response.unchanged_count
            for failure in response.failures:
                where, update = rows[start + failure.index]
                given = id_of(update)[:200]
                report.failures.append(
                    f"{where}, {given}: {failure.cause}" if given else f"{where} has no id."
                )
        return report

    def _update(self, corpus: str, some: Sequence[Any], keep_going: bool = False) -> pb.BatchUpdateResponse:
        request: dict[str, Any] = {"parent": corpus_name(corpus), "updates": some, "keep_going": keep_going}
        request["request_id"] = new_id()
        if isinstance(some[0], pb.CaseUpdate):
            operation = self._call(self._corpus.BatchUpdateCases, pb.BatchUpdateCasesRequest(**request))
        else:
            operation = self._call(
                self._corpus.BatchUpdateDocuments, pb.BatchUpdateDocumentsRequest(**request)
            )
        return self.wait(operation, pb.BatchUpdateResponse)
