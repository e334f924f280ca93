"""This module opens the formats that have pages of their own."""

from pathlib import Path

from snowsift.documents import formats, refusals
from snowsift.limits import MAX_PAGES
from snowsift.ocr.document import PagedFile


def open_paged(path: Path, file_format: formats.Format) -> PagedFile:
    """Opens a PDF or an image, or raises UnreadableFile with the cause."""
    # PDFium and Pillow are imported on first use, which keeps every command quick to start.
    document: PagedFile
    if file_format is formats.PDF:
        from snowsift.ocr.pdf.pdf_document import PdfDocument

        document = PdfDocument(path)
    else:
        from snowsift.ocr.scan.images import ImageDocument

        document = ImageDocument(path, file_format.media_type)
    if document.page_count > MAX_PAGES or not (document.page_count or document.attachments):
        error = refusals.too_many_pages() if document.page_count else refusals.empty()
        document.close()
        raise error
    return document
