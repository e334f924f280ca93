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

from snowsift.documents import formats
from snowsift.errors import Cancelled, InvalidArgument, SnowsiftError
from snowsift.ocr.document import PagedFile, PageError, PageJob, Scan
from snowsift.ocr.paged_files import open_paged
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
        self._logos: set[bytes] = set()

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
        with closing(open_file(path, formats.detect(path, file_name), encoding, self._logos)) as document:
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
        if not isinstance(content, Page):
            return self._pool.submit(self._recognize, content, number, self._engine, stop)
        content.number = number
        done: Future[Page] = Future()
        done.set_result(content)
        return done

    def _recognize(self, content: Scan | PageJob, number: int, engine: Tesseract, stop: Event) -> Page:
        from snowsift.ocr.recognition import recognize

        def read(scan: Scan) -> Page:
            _raise_if_stopped(stop)
            return recognize(scan, engine, self._page_timeout, stop)

        try:
            page = read(content) if isinstance(content, Scan) else content(read)
        except (SnowsiftError, OSError):
            # A full disk or a shutdown is no fault of the page, and the same call can succeed later.
            raise
        except Exception as error:
            page = _failed_page(error)
        page.number = number
        return page


def open_file(
    path: Path, file_format: formats.Format, encoding: str = "", logos: set[bytes] | None = None
) -> PagedFile:
    if file_format.kind == formats.Kind.PAGED:
        document = open_paged(path, file_format)
        if not document.attachments:
            return document
        document.close()
    return TextDocument(path, file_format, encoding, set() if logos is None else logos)


def _raise_if_stopped(stop: Event) -> None:
    if stop.is_set():
        raise Cancelled("The reading was cancelled.")


def _failed_page(error: Exception) -> Page:
    if isinstance(error, PageError):
        return Page(error=str(error))
    # Only the type, since a library's message may quote the page.
    logger.warning("A page could not be read: %s", type(error).__name__)
    return Page(error=f"The page could not be read ({type(error).__name__}).")
