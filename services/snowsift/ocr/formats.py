"""Tells what a file is from its first bytes, and refuses what cannot be read."""

from pathlib import Path, PurePath

from snowsift.common.errors import UnreadableFile
from snowsift.common.limits import MAX_PAGES, check_file_size

PDF = "application/pdf"
TIFF = "image/tiff"
PNG = "image/png"
JPEG = "image/jpeg"
TEXT = "text/plain"
MEDIA_TYPES = (PDF, TIFF, PNG, JPEG, TEXT)

_SIGNATURES = {
    PDF: (b"%PDF-",),
    TIFF: (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    PNG: (b"\x89PNG\r\n\x1a\n",),
    JPEG: (b"\xff\xd8\xff",),
}
_PROMISED = {".pdf": "PDF", ".tif": "TIFF", ".tiff": "TIFF", ".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}

_EXPORT = "Save it as PDF or plain text."
_UNPACK = "Unpack it and import the folder."
_CONVERT = "Convert it to PDF, TIFF, PNG or JPEG."
_SPLIT = "Save each record as a text file of its own."

# What it is, the way out, its suffixes, and how it begins in lower case. Several of these decode as
# text, and reading them so would turn their markup into sentences.
_UNSUPPORTED: tuple[tuple[str, str, str, tuple[bytes, ...]], ...] = (
    ("an office document", _EXPORT, ".doc .docx .odt .ppt .pptx .msg", (b"\xd0\xcf\x11\xe0",)),
    ("a table of records", _SPLIT, ".csv .tsv .xls .xlsx .ods .json .jsonl .ndjson", ()),
    ("an archive", _UNPACK, ".zip .gz .tgz .tar .7z .rar .bz2 .xz", (b"pk\x03\x04", b"\x1f\x8b")),
    ("a web page", _EXPORT, ".html .htm .xhtml .mht", (b"<!doctype html", b"<html")),
    ("an XML document", _EXPORT, ".xml .svg", (b"<?xml",)),
    ("an RTF document", _EXPORT, ".rtf", (b"{\\rtf",)),
    ("an e-mail message", _EXPORT, ".eml .mbox", ()),
    ("an image of another format", _CONVERT, ".gif .bmp .webp .heic .heif .jp2 .dcm", (b"gif87a", b"gif89a")),
)


def detect(path: Path, file_name: str) -> str:
    """The media type. Content outranks the name, so a PNG that was saved as `.jpg` is read."""
    size = path.stat().st_size
    check_file_size(size)
    if size == 0:
        raise empty()
    with path.open("rb") as file:
        head = file.read(1024)
    for media_type, signatures in _SIGNATURES.items():
        if head.startswith(signatures):
            return media_type

    suffix = PurePath(file_name).suffix.lower()
    # Mail gateways put a few lines before the header, and PDF viewers accept that.
    if suffix == ".pdf" and b"%PDF-" in head:
        return PDF
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    by_content = [(kind, fix) for kind, fix, _, starts in _UNSUPPORTED if start.startswith(starts)]
    if suffix in _PROMISED:
        found = f"it is {by_content[0][0]}" if by_content else "its content is something else"
        raise UnreadableFile(
            f"The file is named as a {_PROMISED[suffix]}, but {found}. "
            "Give it its true extension, or export it again.",
            reason="FILE_MISNAMED",
        )
    by_name = [(kind, fix) for kind, fix, suffixes, _ in _UNSUPPORTED if suffix in suffixes.split()]
    if matches := by_name or by_content:
        raise unsupported(*matches[0])
    # Text files come under any name. Only bytes that text does not hold rule one out; NUL is not
    # among them, so that UTF-16 gets the message about encodings.
    if suffix != ".txt" and sum(0 < byte < 9 or 13 < byte < 26 for byte in head) > len(head) / 50:
        raise unsupported("of an unknown format", _EXPORT)
    return TEXT


def check_page_count(count: int) -> None:
    if count == 0:
        raise empty()
    if count > MAX_PAGES:
        raise UnreadableFile(
            f"The file has more than the limit of {MAX_PAGES:,} pages. Split it into smaller files.",
            reason="TOO_MANY_PAGES",
        )


def unsupported(kind: str, fix: str) -> UnreadableFile:
    return UnreadableFile(
        f"The file is {kind}; only PDF, TIFF, PNG, JPEG and plain text are read. {fix}",
        reason="FILE_UNSUPPORTED",
    )


def empty() -> UnreadableFile:
    return UnreadableFile("The file is empty.", reason="FILE_EMPTY")


def truncated(kind: str) -> UnreadableFile:
    return UnreadableFile(
        f"The {kind} is truncated: its end is missing. Copy or download it again.", reason="FILE_TRUNCATED"
    )


def damaged(kind: str) -> UnreadableFile:
    return UnreadableFile(
        f"The {kind} is damaged and cannot be opened. Export or scan it again.", reason="FILE_DAMAGED"
    )
