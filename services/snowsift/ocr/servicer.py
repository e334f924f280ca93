"""This module serves the RPCs of the ocr service."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, starmap
from math import ceil
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import grpc

from snowsift.documents import decoding, formats
from snowsift.internal.v1 import ocr_pb2 as internal_pb2
from snowsift.internal.v1 import ocr_pb2_grpc as internal_pb2_grpc
from snowsift.limits import MAX_FILE_BYTES, MAX_PAGES, check_file_size
from snowsift.ocr import messages
from snowsift.ocr.embedded import may_hold_scans
from snowsift.ocr.reader import Reader, open_file
from snowsift.ocr.scan import tesseract
from snowsift.ocr.text_document import TextDocument
from snowsift.system.priority import giving_way
from snowsift.system.scratch import scratch_folder
from snowsift.v1 import ocr_pb2, ocr_pb2_grpc
from snowsift.v1.corpus_pb2 import PageImage

if TYPE_CHECKING:
    from snowsift.runtime.storage.blobs import Blobs

_MAX_RANGES = 64
"""A file that holds a scan is parsed anew for each range of pages, so it has no more than this many."""
_SMALL_BYTES = 256 * 1024
"""The reply of InspectFile holds the pages of a file up to this size, so that it is parsed only once."""
_MAX_BATCH_BYTES = 2 * 1024**2


class OcrServicer(ocr_pb2_grpc.OcrServiceServicer):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def GetOcrInfo(
        self, request: ocr_pb2.GetOcrInfoRequest, context: grpc.ServicerContext
    ) -> ocr_pb2.OcrInfo:
        return ocr_pb2.OcrInfo(
            tesseract_version=tesseract.version(),
            language=self._reader.language,
            media_types=formats.BY_MEDIA_TYPE,
            max_file_bytes=MAX_FILE_BYTES,
            max_pages=MAX_PAGES,
        )

    def ReadFile(
        self, request_iterator: Iterator[ocr_pb2.ReadFileRequest], context: grpc.ServicerContext
    ) -> Iterator[ocr_pb2.ReadFileResponse]:
        with scratch_folder() as folder:
            path, file_name, encoding = folder / "upload", "", ""
            with path.open("wb") as file:
                for request in request_iterator:
                    file_name, encoding = file_name or request.file_name, encoding or request.encoding
                    decoding.checked_encoding(request.encoding)
                    check_file_size(file.tell() + len(request.chunk))
                    file.write(request.chunk)
            yield from _stream(self._reader, path, file_name, encoding, context)


class StoredFileServicer(internal_pb2_grpc.StoredFileServiceServicer):
    """This servicer reads and draws files from the blob store. Only other services call it."""

    def __init__(self, reader: Reader, blobs: "Blobs") -> None:
        self._reader = reader
        self._blobs = blobs

    def InspectFile(
        self, request: internal_pb2.InspectFileRequest, context: grpc.ServicerContext
    ) -> internal_pb2.InspectFileResponse:
        with self._blobs.local_path(request.blob, request.sha256) as path:
            return _inspect(path, request.file_name, request.encoding)

    def InspectSmallFiles(
        self, request: internal_pb2.InspectSmallFilesRequest, context: grpc.ServicerContext
    ) -> internal_pb2.InspectSmallFilesResponse:
        response, size = internal_pb2.InspectSmallFilesResponse(), 0
        with scratch_folder() as folder, (path := folder / "upload").open("wb", buffering=0) as copy:
            for file in giving_way(request.files):
                copy.seek(0)
                copy.truncate(written := copy.write(file.content))
                found = response.files.add()
                # A file's own import reports what is wrong with it.
                with suppress(Exception):
                    if size < _MAX_BATCH_BYTES and written == len(file.content):
                        found.CopyFrom(_inspect(path, file.name, file.encoding))
                size += found.ByteSize()
        return response

    def ReadPages(
        self, request: internal_pb2.ReadPagesRequest, context: grpc.ServicerContext
    ) -> Iterator[ocr_pb2.ReadFileResponse]:
        first, last = request.first_page or 1, request.last_page or None
        with self._blobs.local_path(request.blob, request.sha256) as path:
            yield from _stream(self._reader, path, request.file_name, request.encoding, context, first, last)

    def DrawPage(self, request: internal_pb2.DrawPageRequest, context: grpc.ServicerContext) -> PageImage:
        from snowsift.ocr.drawing import draw

        with self._blobs.local_path(request.blob, request.sha256) as path:
            return draw(
                path, request.media_type, request.encoding, request.page, request.rotation, request.max_side
            )


def _inspect(path: Path, file_name: str, encoding: str) -> internal_pb2.InspectFileResponse:
    file_format = formats.detect(path, file_name)
    response = internal_pb2.InspectFileResponse(media_type=file_format.media_type)
    is_small = path.stat().st_size <= _SMALL_BYTES
    if is_small or may_hold_scans(path, file_format):
        with closing(open_file(path, file_format, encoding)) as document:
            if not isinstance(document, TextDocument):
                response.page_count = document.page_count
            elif document.scan_count > 1:
                response.page_count = document.page_count
                response.min_range = ceil(document.page_count / _MAX_RANGES)
            elif is_small:
                response.pages.extend(document.plain_pages())
    return response


def _stream(
    reader: Reader,
    path: Path,
    file_name: str,
    encoding: str,
    context: grpc.ServicerContext,
    first: int = 1,
    last: int | None = None,
) -> Iterator[ocr_pb2.ReadFileResponse]:
    stop = Event()
    # gRPC calls this when the client cancels, disconnects or runs out of time.
    if context.add_callback(stop.set) is False:
        return
    with closing(reader.read(path, file_name, first, last, stop, encoding)) as pages:
        yield from chain.from_iterable(starmap(messages.responses, pages))
