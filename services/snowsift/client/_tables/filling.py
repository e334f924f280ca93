"""This module holds the client's calls that fill a curated table's cells, and list them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from snowsift.client._base import Version, many
from snowsift.client._tables.training import CuratedTables
from snowsift.documents.containers.sources import Source, opening
from snowsift.errors import Aborted, InvalidArgument
from snowsift.limits import check_file_size
from snowsift.runtime.rpc.uploading import CHUNK_BYTES
from snowsift.v1 import filling_pb2 as pb
from snowsift.v1.filling_pb2_grpc import FillingServiceStub
from snowsift.v1.table_pb2 import Table
from snowsift.v1.training_pb2 import GetModelRequest

_AT_ONCE, _AHEAD = 4, 256


class Filling(CuratedTables):
    @cached_property
    def _filling(self) -> FillingServiceStub:
        return FillingServiceStub(self._connection.channel.grpc)

    def fill_files(
        self,
        table: str,
        files: Sequence[Source | str | Path],
        *,
        case: str = "",
        version: Version = None,
        keep_all: bool = False,
    ) -> pb.FillFilesResponse:
        """Fills the row of one file, or of one case's files. It stores nothing.

        Args:
            table: The table, as `CORPUS/NAME`.
            files: Paths, or what `unpack` gives. Only a table whose keys name cases takes several.
            case: The files' case. By default it is the one in a source's details.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.
            keep_all: Whether to keep headers, footers, page numbers and scraps.

        Returns:
            The `row`, the `table`'s columns, and in `refusals` why each file was refused, if it was.

        Raises:
            NotFound: There is no such table or model.
        """
        paths = [files] if isinstance(files, str | Path) else files
        sources = [
            each if isinstance(each, Source) else Source(Path(each), Path(each).name) for each in paths
        ]
        if not sources:
            raise InvalidArgument("A row needs at least one file.")
        first = pb.FillFilesRequest(
            name=self._model(self.table_name(table), version), case_id=case, keep_all=keep_all
        )
        return self._connection.attempt(lambda: self._filling.FillFiles(_pieces(first, sources)))

    def fill_all(
        self, table: str, sources: Sequence[Source], *, version: Version = None, keep_all: bool = False
    ) -> Iterator[tuple[list[Source], pb.FillFilesResponse]]:
        """Fills a row for each document, or for each case, with one version. It reads a few at a time.

        Args:
            table: The table, as `CORPUS/NAME`.
            sources: The documents, as `unpack` gives them.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.
            keep_all: Whether to keep headers, footers, page numbers and scraps.

        Yields:
            Each row's sources, with what `fill_files` gives for them.

        Raises:
            NotFound: There is no such table or model.
        """
        stored = self.table(table)
        model = self._call(self._training.GetModel, GetModelRequest(name=self._model(stored.name, version)))
        groups = defaultdict[str | int, list[Source]](list)
        for at, source in enumerate(sources):
            case_id = source.details.case_id.strip() if stored.key_kind == Table.KEY_KIND_CASE else ""
            groups[case_id or at].append(source)
        fill = partial(self.fill_files, stored.name, version=model.version, keep_all=keep_all)
        pool, rows = ThreadPoolExecutor(_AT_ONCE), list(groups.values())
        try:
            for some in (rows[start : start + _AHEAD] for start in range(0, len(rows), _AHEAD)):
                yield from zip(some, pool.map(fill, some), strict=True)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def filled_rows(
        self, table: str, *, version: Version = None, ignore_curated: bool = False
    ) -> Iterator[pb.FilledRow]:
        """Lists a row for every document or case of a table's corpus. It waits until they are filled.

        Args:
            table: The table, as `CORPUS/NAME`.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.
            ignore_curated: Whether to give the model's own view, without the table's rows and corrections.

        Yields:
            Each row, by id, with a cell for each learned column.

        Raises:
            NotFound: There is no such table or model.
            Aborted: Another version came into use between two pages.
        """
        name, token, model = self.table_name(table), "", ""
        while True:
            page = self.filled_rows_page(
                name, version=version, ignore_curated=ignore_curated, size=200, token=token, wait=True
            )
            if model not in ("", page.table.model):
                raise Aborted("Another version came into use while the rows were listed. Try again.")
            yield from page.rows
            if not (token := page.next_page_token):
                return
            model = page.table.model

    def filled_rows_page(
        self,
        table: str,
        *,
        version: Version = None,
        ignore_curated: bool = False,
        document_id: str = "",
        case: str = "",
        size: int = 0,
        token: str = "",
        wait: bool = False,
    ) -> pb.ListFilledRowsResponse:
        """Returns one page of what `filled_rows` lists, with the `table`'s columns.

        Args:
            table: The table, as `CORPUS/NAME`.
            version: As for `filled_rows`.
            ignore_curated: As for `filled_rows`.
            document_id: The document whose row, or whose case's row, to give.
            case: The case whose row, or whose documents' rows, to give.
            size: The most rows on the page: 100 by default, and at most 500.
            token: The `next_page_token` of the page before.
            wait: Whether to wait until every row is filled. Otherwise `operation` is set meanwhile.

        Raises:
            NotFound: There is no such table or model.
        """
        request = pb.ListFilledRowsRequest(
            parent=self._model(self.table_name(table), version),
            ignore_curated=ignore_curated,
            document_id=document_id,
            case_id=case,
            page_size=size,
            page_token=token,
            only_current=wait,
        )
        return self._call(self._filling.ListFilledRows, request)

    def filled_cells_page(
        self,
        table: str,
        *,
        columns: Sequence[str] = (),
        states: Sequence[pb.FilledCell.State.ValueType] = (),
        document_id: str = "",
        case: str = "",
        size: int = 0,
        token: str = "",
        wait: bool = False,
    ) -> pb.ListFilledCellsResponse:
        """Returns a page of cells, the least certain first, with their `tallies` by column and state.

        Each of the page's `rows` holds one cell.

        Args:
            table: The table, as `CORPUS/NAME`.
            columns: The headings of the columns to list. By default all are listed.
            states: The states to list, such as `FilledCell.STATE_TO_CHECK`. By default all are listed.
            document_id: As for `filled_rows_page`.
            case: As for `filled_rows_page`.
            size: The most cells on the page: 100 by default, and at most 500.
            token: The `next_page_token` of the page before.
            wait: Whether to wait until every row is filled. Otherwise `operation` is set meanwhile.

        Raises:
            NotFound: There is no such table, model or column.
        """
        request = pb.ListFilledCellsRequest(
            parent=self.table_name(table),
            columns=many(columns),
            states=states,
            document_id=document_id,
            case_id=case,
            page_size=size,
            page_token=token,
            only_current=wait,
        )
        return self._call(self._filling.ListFilledCells, request)

    def export_table(
        self,
        table: str,
        kind: Literal["csv", "xlsx"] = "csv",
        *,
        version: Version = None,
        only_sure: bool = False,
    ) -> bytes:
        """Returns a table in its own layout, corrected and filled in, with rows for what it lacked.

        Args:
            table: The table, as `CORPUS/NAME`.
            kind: The kind of file. An XLSX file has the confidences and passages in a second sheet.
            version: As for `filled_rows`.
            only_sure: Whether to leave blank the cells that are to check.

        Raises:
            NotFound: There is no such table or model.
            FailedPrecondition: The model is damaged.
        """
        request = pb.ExportTableRequest(
            name=self._model(self.table_name(table), version), xlsx=kind == "xlsx", only_sure=only_sure
        )
        return self._download(self._filling.ExportTable, request)


def _pieces(first: pb.FillFilesRequest, sources: Sequence[Source]) -> Iterator[pb.FillFilesRequest]:
    for source in sources:
        details = source.details
        yield pb.FillFilesRequest(
            name=first.name,
            keep_all=first.keep_all,
            case_id=first.case_id or details.case_id,
            document_id=source.document_id or " ",
            file_name=os.fsencode(source.name).decode(errors="replace"),
            date=details.date,
            encoding=source.encoding,
        )
        try:
            with source.file() as path, opening(), path.open("rb") as file:
                check_file_size(path.stat().st_size)
                while chunk := file.read(CHUNK_BYTES):
                    yield pb.FillFilesRequest(chunk=chunk)
        except InvalidArgument as error:
            yield pb.FillFilesRequest(unread=os.fsencode(error.message).decode(errors="replace"))
