"""This module gives the pages of a file that is parsed whole, in the same form as those of a scan."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from snowsift.documents import formats
from snowsift.documents.model import EmbeddedFile
from snowsift.ocr.document import PagedFile, PageError, PageJob, Recognizer, Scan
from snowsift.ocr.embedded import NOT_READ, Layout, PagePlan, StoredFile, summary
from snowsift.ocr.paged_files import open_paged
from snowsift.system.scratch import scratch_folder
from snowsift.v1.ocr_pb2 import Page

if TYPE_CHECKING:
    from PIL.Image import Image

_ILLEGIBLE = "A picture has lines that could not be made out, such as handwriting."
_MAX_LOGOS = 10_000
_MAX_PLAIN_BYTES = 1024**2


class TextDocument:
    """A text document's pages wait on disk, with the files that were unpacked from it.

    `logos` has the hashes of pictures in which no text was found, so that a letterhead is read only once.
    """

    attachments: Sequence[EmbeddedFile] = ()

    def __init__(self, path: Path, file_format: formats.Format, encoding: str, logos: set[bytes]) -> None:
        with ExitStack() as stack:
            folder = cache(lambda: stack.enter_context(scratch_folder()))
            self._layout = Layout(path, file_format, encoding, folder)
            self._files = stack.pop_all()
        self._logos = logos
        self._open: tuple[StoredFile, PagedFile] | None = None
        self.page_count = len(self._layout.plans)
        self.scan_count = sum(bool(plan.file) for plan in self._layout.plans)
        """So many pages come from PDFs and images."""

    def load(self, number: int) -> Page | PageJob:
        plan = self._layout.plans[number - 1]
        content = self._opened(plan.file).load(plan.number) if plan.file else self._layout.texts[plan.number]
        if isinstance(content, Scan):
            return partial(_read_scan, plan, content)
        assert isinstance(content, Page)
        if any(file.digest not in self._logos for _, file in plan.insets):
            return partial(self._read_insets, plan, content)
        return _marked(content, plan)

    def plain_pages(self) -> list[Page]:
        """Returns all the pages if they fit in one message and none has a picture, and otherwise none."""
        plans, texts = self._layout.plans, self._layout.texts
        if texts.size > _MAX_PLAIN_BYTES or any(plan.file or plan.insets for plan in plans):
            return []
        pages = [_marked(texts[plan.number], plan) for plan in plans]
        for number, page in enumerate(pages, 1):
            page.number = number
        return pages

    def draw(self, number: int, side: int) -> "Image":
        plan = self._layout.plans[number - 1] if number <= self.page_count else None
        if not plan or not plan.file:
            raise PageError("The page has no picture.")
        return self._opened(plan.file).draw(plan.number, side)

    def close(self) -> None:
        with self._files:
            self._close_file()

    def _opened(self, file: StoredFile) -> PagedFile:
        if not self._open or self._open[0] is not file:
            self._close_file()
            self._open = file, open_paged(file.path, file.format)
        return self._open[1]

    def _close_file(self) -> None:
        if self._open:
            (_, document), self._open = self._open, None
            document.close()

    def _read_insets(self, plan: PagePlan, page: Page, recognize: Recognizer) -> Page:
        from snowsift.ocr.pictures import read_inset
        from snowsift.ocr.scan.images import ImageDocument

        causes = []
        for position, file in reversed(plan.insets):
            if file.digest in self._logos:
                continue
            try:
                with closing(ImageDocument(file.path, file.format.media_type)) as picture:
                    found = read_inset(picture.load(1), recognize)
            except PageError as error:
                causes.append(f"{NOT_READ} {error}")
                continue
            for paragraph in reversed(found.paragraphs):
                page.paragraphs.insert(position, paragraph)
            if found.poor:
                causes.append(_ILLEGIBLE)
            elif not found.paragraphs and len(self._logos) < _MAX_LOGOS:
                self._logos.add(file.digest)
        return _marked(page, plan, *causes)


def _read_scan(plan: PagePlan, scan: Scan, recognize: Recognizer) -> Page:
    from snowsift.ocr.pictures import read_page

    return _marked(
        read_page(scan, recognize) if plan.file and plan.file.is_picture else recognize(scan), plan
    )


def _marked(page: Page, plan: PagePlan, *causes: str) -> Page:
    page.embedded_file = plan.file_number
    page.unread_cause = summary([*filter(None, [page.unread_cause]), *plan.causes, *causes])
    return page
