"""This module reads the pages of a file in order, and recognizes several at once."""

import logging
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import NamedTuple

from snowsift.documents import formats, refusals
from snowsift.errors import Cancelled, InvalidArgument, SnowsiftError
from snowsift.limits import MAX_PAGES
from snowsift.ocr.document import PagedFile, PageError, Scan
from snowsift.ocr.scan.tesseract import Tesseract
from snowsift.ocr.text_document import TextDocument
from snowsift.v1.ocr_pb2 import Page

logger = logging.getLogger(__name__)


class ReadPage(NamedTuple):
    page: Page
    page_count: int


class Reader:
    """A process has one reader, so that `workers` caps the pages in Tesseract across all its calls."""

    def __init__(self, language: str = "eng", workers: int = 2, page_timeout: float = 120) -> None:
        self.language = language
        self._workers = workers
        self._page_timeout = page_timeout
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="tesseract")

    def read(
        self,
        path: Path,
        file_name: str,
        first: int = 1,
        last: int | None = None,
        stop: Event | None = None,
        encoding: str = "",
    ) -> Generator[ReadPage]:
        """Yields the pages from `first` to `last`, or to the end. Setting `stop` ends the work."""
        stop = stop or Event()
        with closing(_open(path, formats.detect(path, file_name), encoding)) as document:
            count = document.page_count
            last = count if last is None else min(last, count)
            if not 1 <= first <= last:
                raise InvalidArgument(
                    f"The range holds none of the file's {count} pages.",
                    reason="BAD_PAGE_RANGE",
                    field="first_page",
                )
            pending: deque[Future[Page]] = deque()
            try:
                for number in range(first, last + 1):
                    _raise_if_stopped(stop)
                    pending.append(self._start_page(document, number, stop))
                    # Reading a little ahead keeps the workers busy behind a slow page, in bounded memory.
                    while pending and (
                        pending[0].done() or len(pending) >= 2 * self._workers or number == last
                    ):
                        page = pending.popleft().result()
                        _raise_if_stopped(stop)
                        yield ReadPage(page, count)
            finally:
                if pending:
                    stop.set()
                for future in pending:
                    future.cancel()

    @cached_property
    def _engine(self) -> Tesseract:
        """Finds Tesseract at the first scan, so that text is read without it. A failure is not cached."""
        return Tesseract(self.language)

    def _start_page(self, document: PagedFile, number: int, stop: Event) -> Future[Page]:
        try:
            content = document.load(number)
        except Exception as error:
            content = _failed_page(error)
        if isinstance(content, Scan):
            return self._pool.submit(self._recognize, content, number, self._engine, stop)
        content.number = number
        done: Future[Page] = Future()
        done.set_result(content)
        return done

    def _recognize(self, scan: Scan, number: int, engine: Tesseract, stop: Event) -> Page:
        from snowsift.ocr.recognition import recognize

        try:
            _raise_if_stopped(stop)
            page = recognize(scan, engine, self._page_timeout, stop)
        except (SnowsiftError, OSError):
            # A full disk or a shutdown is no fault of the page, and the same call can succeed later.
            raise
        except Exception as error:
            page = _failed_page(error)
        page.number = number
        return page


def count_pages(path: Path, file_format: formats.Format) -> int:
    """Returns a file's page count, or raises UnreadableFile with the cause."""
    with closing(_open(path, file_format)) as document:
        return document.page_count


def _open(path: Path, file_format: formats.Format, encoding: str = "") -> PagedFile:
    # PDFium and Pillow are imported on first use, which keeps every command quick to start.
    document: PagedFile
    if file_format.kind == formats.Kind.TEXT:
        document = TextDocument(formats.parse(path, file_format, encoding))
    elif file_format is formats.PDF:
        from snowsift.ocr.pdf.pdf_document import PdfDocument

        document = PdfDocument(path)
    else:
        from snowsift.ocr.scan.images import ImageDocument

        document = ImageDocument(path, file_format.media_type)
    if not 0 < document.page_count <= MAX_PAGES:
        error = refusals.too_many_pages() if document.page_count else refusals.empty()
        document.close()
        raise error
    return document


def _raise_if_stopped(stop: Event) -> None:
    if stop.is_set():
        raise Cancelled("The reading was cancelled.")


def _failed_page(error: Exception) -> Page:
    if isinstance(error, PageError):
        return Page(error=str(error))
    # Only the type, since a library's message may quote the page.
    logger.warning("A page could not be read: %s", type(error).__name__)
    return Page(error=f"The page could not be read ({type(error).__name__}).")
