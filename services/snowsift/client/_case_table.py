"""This module holds the client's calls that read the table of cases."""

from collections.abc import Iterator

from snowsift.client._base import Base, corpus_name
from snowsift.errors import Aborted
from snowsift.v1 import inference_pb2 as pb


class CaseTable(Base):
    def case_rows(
        self,
        corpus: str,
        criteria: pb.CaseRowCriteria | None = None,
        *,
        order: pb.CaseRowOrder | None = None,
        passages: int = 1,
    ) -> Iterator[pb.CaseRow]:
        """Lists the table of cases, with a cell for each concept. It waits until the table is up to date.

        Args:
            corpus: The corpus's id.
            criteria: The statuses, dates, fields and text that a row must have. It names a concept in full,
                as `concept_name` gives it.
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
            if columns is not None and columns != page.table.columns:
                raise Aborted("The concepts or their models changed while the cases were listed. Try again.")
            yield from page.rows
            if not (token := page.next_page_token):
                return
            columns = page.table.columns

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
            criteria: The statuses, dates, fields and text that a row must have.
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
            criteria: The statuses, dates, fields and text that a row must have.
            wait: Whether to wait until the table is up to date. Otherwise `table.operation` is set while
                it is catching up.

        Raises:
            NotFound: There is no such corpus or concept.
        """
        request = pb.SummarizeCasesRequest(parent=corpus_name(corpus), criteria=criteria, only_current=wait)
        return self._call(self._inference.SummarizeCases, request)
