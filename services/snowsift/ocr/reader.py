"""Reads the pages of a file in order, recognizing several at once."""

import logging
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import NamedTuple

from snowsift.documents import formats, media
from snowsift.documents.readers import plain_text
from snowsift.documents.readers.plain_text import TextDocument
from snowsift.errors import Cancelled, InvalidArgument, SnowsiftError, UnreadableFile
from snowsift.ocr.document import PagedFile, PageError, Scan
from snowsift.ocr.scan.tesseract import Tesseract
from snowsift.v1.ocr_pb2 import Page

logger = logging.getLogger(__name__)


class FileInfo(NamedTuple):
    media_type: str
    page_count: int


class ReadPage(NamedTuple):
    page: Page
    page_count: int


class Reader:
    """A process has one, so that `workers` caps the pages in Tesseract across all its calls."""

    def __init__(self, language: str = "eng", workers: int = 2, page_timeout: float = 120) -> None:
        self.language = language
        self._workers = workers
        self._page_timeout = page_timeout
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="tesseract")

    def inspect(self, path: Path, file_name: str) -> FileInfo:
        """What the file is. Raises UnreadableFile with the cause."""
        media_type = formats.detect(path, file_name)
        with closing(_open(path, media_type)) as document:
            return FileInfo(media_type, document.page_count)

    def read(
        self, path: Path, file_name: str, first: int = 1, last: int | None = None, stop: Event | None = None
    ) -> Generator[ReadPage]:
        """The pages from `first` to `last`, or to the end. Setting `stop` or closing this ends the work."""
        stop = stop or Event()
        with closing(_open(path, formats.detect(path, file_name))) as document:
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
                    _check(stop)
                    pending.append(self._start(document, number, stop))
                    # Reading a little ahead keeps the workers busy behind a slow page, in bounded memory.
                    while pending and (
                        pending[0].done() or len(pending) >= 2 * self._workers or number == last
                    ):
                        page = pending.popleft().result()
                        _check(stop)
                        yield ReadPage(page, count)
            finally:
                if pending:
                    stop.set()
                for future in pending:
                    future.cancel()

    @cached_property
    def _engine(self) -> Tesseract:
        """Looked for at the first scan, so that text is read without it. A failure is not cached."""
        return Tesseract(self.language)

    def _start(self, document: PagedFile, number: int, stop: Event) -> Future[Page]:
        try:
            content = document.load(number)
        except Exception as error:
            content = _failed(error)
        if isinstance(content, Scan):
            return self._pool.submit(self._recognize, content, number, self._engine, stop)
        content.number = number
        done: Future[Page] = Future()
        done.set_result(content)
        return done

    def _recognize(self, scan: Scan, number: int, engine: Tesseract, stop: Event) -> Page:
        from snowsift.ocr.recognition import recognize

        try:
            _check(stop)
            page = recognize(scan, engine, self._page_timeout, stop)
        except (SnowsiftError, OSError):
            # A full disk or a shutdown is no fault of the page, and the same call can succeed later.
            raise
        except Exception as error:
            page = _failed(error)
        page.number = number
        return page


def _open(path: Path, media_type: str) -> PagedFile:
    # PDFium, Pillow and lxml are imported on first use, which keeps every command quick to start.
    document: PagedFile
    if media_type == formats.TEXT:
        document = TextDocument(plain_text.read(path))
    elif media_type in media.TEXTUAL:
        from snowsift.documents.readers import docx, html, rtf

        flow = {media.DOCX: docx.read, media.HTML: html.read, media.RTF: rtf.read}[media_type](path)
        document = TextDocument(flow.text(), flow.pictured)
    elif media_type == formats.PDF:
        from snowsift.ocr.pdf.pdf_document import PdfDocument

        document = PdfDocument(path)
    else:
        from snowsift.ocr.scan.images import ImageDocument

        document = ImageDocument(path, media_type)
    try:
        formats.check_page_count(document.page_count)
    except UnreadableFile:
        document.close()
        raise
    return document


def _check(stop: Event) -> None:
    if stop.is_set():
        raise Cancelled("The reading was cancelled.")


def _failed(error: Exception) -> Page:
    if isinstance(error, PageError):
        return Page(error=str(error))
    # Only the type, since a library's message may quote the page.
    logger.warning("A page could not be read: %s", type(error).__name__)
    return Page(error=f"The page could not be read ({type(error).__name__}).")
