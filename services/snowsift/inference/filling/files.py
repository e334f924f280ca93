"""This module fills the row of files that are not in the corpus, and stores nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby

from snowsift import names
from snowsift.corpus_access import corpus_client, reading, records
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, Internal, InvalidArgument
from snowsift.inference import summaries
from snowsift.inference.fillers import Fillers, Reading
from snowsift.limits import check_file_size
from snowsift.runtime.rpc.uploading import CHUNK_BYTES
from snowsift.system.scratch import scratch_folder
from snowsift.system.spool import Spool, SpooledField
from snowsift.v1 import filling_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.ocr_pb2 import Page, ReadFileRequest


@dataclass
class _File:
    header: pb.FillFilesRequest
    text: reading.SegmentedFile | None = None
    unread: str = ""


def fill(runtime: Runtime, fillers: Fillers, requests: Iterator[pb.FillFilesRequest]) -> pb.FillFilesResponse:
    first = next(requests)
    filler = fillers.get(first.name)
    if filler.table.problem:
        raise FailedPrecondition(filler.table.problem)
    case_id, files, texts = first.case_id.strip(), list[_File](), dict[str, SpooledField[Occurrence]]()
    for pieces in _by_file(chain([first], requests)):
        header = next(pieces)
        if files and not (filler.by_case and case_id and header.case_id.strip() == case_id):
            raise InvalidArgument("Several files fill one row only as one case, of a table of cases.")
        if header.document_id in texts:
            header.unread = "Its id is that of another file."
        files.append(file := _read(runtime, names.corpus_of(first.name), header, pieces))
        if file.text:
            texts[header.document_id] = file.text.sentences
    row = pb.FilledRow(key=filler.key(case_id, first.document_id), case_id=case_id, model=filler.table.model)
    if filler.by_case and case_id:
        row.unread = summaries.unread_in_case(
            sorted((each.header.document_id, each.unread) for each in files), ""
        )
    else:
        row.document_id, row.unread = first.document_id, files[0].unread
    in_order = sorted(records.order(each.header.date, each.header.document_id) for each in files if each.text)
    documents = [(id_, list(map(corpus_client.sentence_of, texts[id_]))) for *_, id_ in in_order]
    row.cells.extend(filler.fill([Reading(documents, row.unread)])[0])
    add_passages(row, texts)
    refusals = ["" if each.text else each.unread for each in files]
    return pb.FillFilesResponse(table=filler.table, row=row, refusals=refusals)


def add_passages(
    row: pb.FilledRow, texts: Mapping[str, Sequence[Occurrence] | SpooledField[Occurrence]]
) -> None:
    """Gives each value its whole passage, from the sentences of each document's id."""
    for cell in row.cells:
        for value in cell.alternatives:
            value.ClearField("passage")
        for value in cell.values:
            if id_ := value.passage.document_id:
                value.passage.CopyFrom(texts[id_][value.passage.index])
                value.passage.document_id = id_


def _by_file(requests: Iterator[pb.FillFilesRequest]) -> Iterator[Iterator[pb.FillFilesRequest]]:
    started = 0

    def number(request: pb.FillFilesRequest) -> int:
        nonlocal started
        return (started := started + bool(request.document_id))

    return (pieces for _, pieces in groupby(requests, number))


def _read(
    runtime: Runtime, corpus: str, header: pb.FillFilesRequest, rest: Iterator[pb.FillFilesRequest]
) -> _File:
    """Reads a file once it has all arrived, since the next one follows in the same stream."""
    pages, name = Spool(Page), header.file_name or header.document_id
    with scratch_folder() as folder, (folder / "file").open("w+b") as file:

        def chunks() -> Iterator[ReadFileRequest]:
            yield ReadFileRequest(file_name=name, encoding=header.encoding)
            # gRPC reads this on its own thread, even after the call has ended and the file is closed.
            with suppress(ValueError):
                while chunk := file.read(CHUNK_BYTES):
                    yield ReadFileRequest(chunk=chunk)

        try:
            names.checked_document_id(header.document_id)
            for piece in chain([header], rest):
                if piece.unread:
                    return _File(header, unread=piece.unread)
                check_file_size(file.tell() + len(piece.chunk))
                file.write(piece.chunk)
            file.seek(0)
            for response in runtime.peers.ocr.ReadFile(chunks()):
                pages.append(response.page)
            text = reading.SegmentedFile.of(runtime.peers.segmentation, pages, header.keep_all, corpus)
        except (InvalidArgument, FailedPrecondition, Internal) as error:
            return _File(header, unread=error.message)
    return _File(header, text, reading.unread("", text.problems))
