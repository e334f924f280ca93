"""This module finds out what PDFium does not tell about a PDF.

That means opening the file again, which is costly, so callers ask only where there is a reason to.
"""

import re
import zlib
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snowsift.documents import refusals
from snowsift.documents.model import EmbeddedFile
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size
from snowsift.ocr.pdf.pieces import Frame

if TYPE_CHECKING:
    from pikepdf import Pdf

    from snowsift.ocr.pdf.annotations import Annotations

_XFA_DATA = re.compile(rb"<xfa:data\b(?!sets)")
_XFA_VALUE = re.compile(rb">\s*[^<\s0]")


class PdfStructure:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened = ExitStack()

    def is_portfolio(self) -> bool:
        """Returns whether the PDF is a portfolio, whose page is a cover and whose documents are attached."""
        return self._pdf is not None and "/Collection" in self._pdf.Root

    def attachments(self) -> list[EmbeddedFile]:
        """Returns the attached files of a PDF that has some. They can be unpacked until it is closed."""
        import pikepdf

        try:
            files = dict(self._pdf.attachments) if self._pdf else {}
            named: list[tuple[str, Any]] = [(file.filename or key, file) for key, file in files.items()]
        except (pikepdf.PdfError, UnicodeError):
            named = []
        # Distiller attaches its own settings.
        return [
            EmbeddedFile(name, partial(_unpacked, file))
            for name, file in named or [("", None)]
            if not name.endswith(".joboptions")
        ]

    def has_layers(self) -> bool:
        return self._layers is not None

    def has_only_xfa_values(self) -> bool:
        """Returns whether an XFA form was filled in, and none of the PDF's own fields was."""
        import pikepdf

        form = self._pdf.Root.get("/AcroForm") if self._pdf else None
        if not isinstance(form, pikepdf.Dictionary) or self._pdf is None:
            return False
        packets = form.get("/XFA")
        try:
            if any(field.value_as_string not in ("", "Off") for field in self._pdf.acroform.fields):
                return False
            for packet in packets if isinstance(packets, pikepdf.Array) else [packets]:
                data = packet.read_bytes() if isinstance(packet, pikepdf.Stream) else b""
                start = _XFA_DATA.search(data)
                if start and _XFA_VALUE.search(data, start.end(), data.rfind(b"</xfa:data")):
                    return True
        except (pikepdf.PdfError, pikepdf.DataDecodingError, UnicodeError):
            return True
        return False

    def annotations(self, number: int, frame: Frame, page_count: int) -> "Annotations | None":
        """Returns a page's annotations, or None if the file is too damaged to tell which they are."""
        import pikepdf

        from snowsift.ocr.pdf import annotations

        default = self._layers.get("/D") if self._layers is not None else None
        off = default.get("/OFF") if isinstance(default, pikepdf.Dictionary) else None
        hidden = (
            {getattr(each, "objgen", (0, 0)) for each in off} if isinstance(off, pikepdf.Array) else set()
        )
        try:
            if self._pdf is None or len(self._pdf.pages) != page_count:
                return None
            return annotations.read(self._pdf.pages[number - 1], frame, hidden - {(0, 0)})
        except (pikepdf.PdfError, pikepdf.DataDecodingError, UnicodeError):
            return None

    def has_lost_content(self, number: int) -> bool:
        """Returns whether the page's content stream cannot be decoded. PDFium shows such a page as blank."""
        import pikepdf

        if self._pdf is None or number > len(self._pdf.pages):
            return False
        contents = self._pdf.pages[number - 1].get("/Contents")
        try:
            for stream in contents if isinstance(contents, pikepdf.Array) else [contents]:
                if isinstance(stream, pikepdf.Stream) and stream.read_raw_bytes().strip():
                    stream.read_bytes()
        except (pikepdf.PdfError, pikepdf.DataDecodingError):
            return True
        return False

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _layers(self) -> Any:
        import pikepdf

        layers = self._pdf.Root.get("/OCProperties") if self._pdf else None
        return layers if isinstance(layers, pikepdf.Dictionary) else None

    @cached_property
    def _pdf(self) -> "Pdf | None":
        import pikepdf

        try:
            return self._opened.enter_context(pikepdf.open(self._path, inherit_page_attributes=False))
        except (pikepdf.PdfError, pikepdf.PasswordError):
            return None


def _unpacked(file: Any) -> bytes:
    """Returns an attached file. The PDF libraries would unpack it without a limit."""
    import pikepdf

    try:
        stream = file.get_file().obj
        data: bytes = stream.read_raw_bytes()
        filters = stream.get("/Filter", pikepdf.Array())
        for name in filters if isinstance(filters, pikepdf.Array) else [filters]:
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(data, MAX_MARKUP_BYTES + 1)
            check_file_size(len(data), MAX_MARKUP_BYTES)
            if name != "/FlateDecode" or not unpacker.eof:
                raise zlib.error
    except (pikepdf.PdfError, zlib.error, AttributeError, RuntimeError, TypeError):
        raise refusals.damaged("attached file") from None
    return data
