"""The media types of the documents that are read."""

PDF = "application/pdf"
TIFF = "image/tiff"
PNG = "image/png"
JPEG = "image/jpeg"
TEXT = "text/plain"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
HTML = "text/html"
RTF = "application/rtf"

SIGNATURES = {
    PDF: (b"%PDF-",),
    TIFF: (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    PNG: (b"\x89PNG\r\n\x1a\n",),
    JPEG: (b"\xff\xd8\xff",),
}

TEXTUAL = (TEXT, DOCX, HTML, RTF)
"""These are read whole and at once, and their pages have no picture."""

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".json")


def by_signature(head: bytes) -> str:
    """The type of a PDF or an image that begins so, or else nothing."""
    return next((media_type for media_type, starts in SIGNATURES.items() if head.startswith(starts)), "")


def is_table(file_name: str) -> bool:
    return file_name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES)
