"""This module defines the scan of a PDF's page, which brings along what was written on that page."""

from dataclasses import dataclass

from snowsift.ocr.document import Scan
from snowsift.ocr.layout import ticks
from snowsift.ocr.layout.notes import Kind, Notes


@dataclass(frozen=True)
class PdfScan(Scan):
    notes: Notes
    """Their boxes are in the image's pixels."""
    unread_cause: str

    @classmethod
    def of(cls, scan: Scan, notes: Notes, unread_cause: str) -> "PdfScan":
        """Blanks out struck text, and the printed boxes under check boxes, so that OCR reads neither."""
        for note in notes.items:
            is_box = note.kind == Kind.FIELD and ticks.is_mark(note.text)
            for box in note.boxes if is_box or note.kind == Kind.STRIKE else ():
                rim = scan.dpi / 50 if is_box else 0
                edges = (box.left - rim, box.top - rim, box.right + rim, box.bottom + rim)
                left, top, right, bottom = (
                    round(min(max(edge, 0), side))
                    for edge, side in zip(edges, scan.image.size * 2, strict=True)
                )
                shades = scan.image.crop((left, top, right, bottom)).histogram()
                scan.image.paste(max(range(255, 127, -1), key=shades.__getitem__), (left, top, right, bottom))
        return cls(scan.image, scan.dpi, notes, unread_cause)
