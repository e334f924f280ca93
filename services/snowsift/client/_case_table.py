"""This module holds the client's calls that read the table of cases."""

from collections.abc import Iterator
from urllib.parse import urlencode

from snowsift import names
from snowsift.client._access import Access
from snowsift.client._base import corpus_name
from snowsift.client._verification import Verification
from snowsift.errors import Aborted
from snowsift.presentation.case_workbook import CaseExport, has_own_estimates
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.verification_pb2 import ExpressionCount

_COUNTS_AT_ONCE = 50
_USUAL_PAGE = "http://127.0.0.1:8051"
_CHANGED = "The concepts, the tables or their models changed while the cases were listed. Try again."


class CaseTable(Verification, Access):
    def case_rows(
        self,
        corpus: str,
        criteria: pb.CaseRowCriteria | None = None,
        *,
        order: pb.CaseRowOrder | None = None,
        passages: int = 1,
    ) -> Iterator[pb.CaseRow]:
        """Lists the table of cases, with a cell for each concept and learned column, once it is up to date.

        Args:
            corpus: The corpus's id.
            criteria: The statuses, values, dates, fields and text that a row must have. It names a concept in
                full, as `concept_name` gives it.
            order: What to sort by. By default it is the case's id.
            passages: How many passages to give in each confirmed or flagged cell: up to 3.

        Yields:
            A row for each case, and for each document that has none.

        Raises:
            NotFound: There is no such corpus or concept.
            Aborted: A concept or a model came or went between two pages.

        Example:
            >>> rows = client.case_rows("claims")
            >>> [row.case_id for row in rows if row.case_id and any(cell.passages for cell in row.cells)]
            ['jones', 'smith']
        """
        token, columns = "", None
        while True:
            page = self.case_rows_page(
                corpus, criteria, order=order, passages=passages, size=500, token=token, wait=True
            )
            if columns is not None and columns != _columns(page.table):
                raise Aborted(_CHANGED)
            yield from page.rows
            if not (token := page.next_page_token):
                return
            columns = _columns(page.table)

    def case_rows_page(
        self,
        corpus: str,
        criteria: pb.CaseRowCriteria | None = None,
        *,
        order: pb.CaseRowOrder | None = None,
        passages: int = 1,
        size: int = 0,
        token: str = "",
        wait: bool = False,
    ) -> pb.ListCaseRowsResponse:
        """Returns one page of what `case_rows` lists, with the columns and the `total_size` of the list.

        Args:
            corpus: The corpus's id.
            criteria: The statuses, values, dates, fields and text that a row must have.
            order: What to sort by. By default it is the case's id.
            passages: How many passages to give in each confirmed or flagged cell: up to 3.
            size: The most rows on the page: 100 by default, and at most 500.
            token: The `next_page_token` or the `previous_page_token` of another page.
            wait: Whether to wait until the table is up to date. Otherwise `table.operation` is set while
                it is catching up.

        Raises:
            NotFound: There is no such corpus or concept.
        """
        request = pb.ListCaseRowsRequest(
            parent=corpus_name(corpus),
            criteria=criteria,
            order=order,
            passage_count=passages,
            page_size=size,
            page_token=token,
            only_current=wait,
        )
        return self._call(self._inference.ListCaseRows, request)

    def summarize_cases(
        self, corpus: str, criteria: pb.CaseRowCriteria | None = None, *, wait: bool = True
    ) -> pb.SummarizeCasesResponse:
        """Counts the table's cases by status and by year, and those that two concepts share.

        These are the calls as they stand. `count_cases` gives estimates with intervals.

        Args:
            corpus: The corpus's id.
            criteria: The statuses, values, dates, fields and text that a row must have.
            wait: Whether to wait until the table is up to date. Otherwise `table.operation` is set while
                it is catching up.

        Raises:
            NotFound: There is no such corpus or concept.
        """
        request = pb.SummarizeCasesRequest(parent=corpus_name(corpus), criteria=criteria, only_current=wait)
        return self._call(self._inference.SummarizeCases, request)

    def case_table(
        self,
        corpus: str,
        criteria: pb.CaseRowCriteria | None = None,
        *,
        order: pb.CaseRowOrder | None = None,
        passages: int = 1,
    ) -> tuple[pb.SummarizeCasesResponse, list[pb.CaseRow]]:
        """Returns what `summarize_cases` and `case_rows` give, with the same columns.

        In a corpus with a curated table, it always gives at least one passage.

        Raises:
            NotFound: There is no such corpus or concept.
            Aborted: A concept or a model came or went meanwhile.
        """
        before = self.case_rows_page(corpus, passages=0, size=1, wait=True).table
        passages = passages or int(bool(before.tables))
        rows = list(self.case_rows(corpus, criteria, order=order, passages=passages))
        summary = self.summarize_cases(corpus, criteria)
        if _columns(summary.table) != _columns(before):
            raise Aborted(_CHANGED)
        return summary, rows

    def estimate_cases(
        self, corpus: str, table: pb.CaseTableInfo, criteria: pb.CaseRowCriteria | None = None
    ) -> list[ExpressionCount]:
        """Returns what `count_cases` gives by year for each of a table's concepts that has a model."""
        working = [column for column in table.columns if column.model and not column.problem]
        ids = [f'"{names.last(column.concept)}"' for column in working]
        runs = (ids[start : start + _COUNTS_AT_ONCE] for start in range(0, len(ids), _COUNTS_AT_ONCE))
        return [
            each for some in runs for each in self.count_cases(corpus, some, criteria=criteria, by="year")
        ]

    def case_workbook(
        self,
        corpus: str,
        criteria: pb.CaseRowCriteria | None = None,
        *,
        order: pb.CaseRowOrder | None = None,
        page_url: str = "",
    ) -> bytes:
        """Returns an XLSX file with the counts and their intervals, the cases, and their passages.

        Args:
            corpus: The corpus's id.
            criteria: The statuses, values, dates, fields and text that a row must have.
            order: What to sort by. By default it is the case's id.
            page_url: The web page's URL, for the passages' links. By default it is what `page_url()`
                returns, or else where `snowsift serve` puts the page.

        Raises:
            NotFound: There is no such corpus or concept.
            InvalidArgument: There are more rows than a sheet can hold.
            Aborted: A concept or a model came or went meanwhile.
        """
        summary, rows = self.case_table(corpus, criteria, order=order, passages=3)
        url = page_url or self.page_url() or _USUAL_PAGE
        page = f"{url if '://' in url else 'http://' + url}".rstrip("/") + f"/{corpus_name(corpus)}/document"

        def link(place: Occurrence) -> str:
            query = {"id": place.document_id, "revision": place.revision, "sentence": place.index}
            return f"{page}?{urlencode(query)}"

        criteria = criteria or pb.CaseRowCriteria()
        estimated = criteria if has_own_estimates(criteria, summary) else None
        estimates = self.estimate_cases(corpus, summary.table, estimated)
        return CaseExport(corpus, criteria, summary, estimates, rows).workbook(link)


def _columns(table: pb.CaseTableInfo) -> pb.CaseTableInfo:
    return pb.CaseTableInfo(columns=table.columns, tables=table.tables)
