"""Tells what a file is from its first bytes, and refuses what cannot be read."""

import re
from pathlib import Path, PurePath

import webencodings

from snowsift.documents import decoding, media, refusals, zip_files
from snowsift.documents.media import DOCX, HTML, JPEG, PDF, PNG, RTF, TEXT, TIFF
from snowsift.documents.refusals import damaged, empty, truncated
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_PAGES, check_file_size

__all__ = ["DOCX", "HTML", "JPEG", "PDF", "PNG", "RTF", "TEXT", "TIFF", "damaged", "empty", "truncated"]

MEDIA_TYPES = (*media.SIGNATURES, *media.TEXTUAL)

_PROMISED = {
    ".pdf": "a PDF",
    **dict.fromkeys((".tif", ".tiff"), "a TIFF"),
    ".png": "a PNG",
    **dict.fromkeys((".jpg", ".jpeg"), "a JPEG"),
    **dict.fromkeys((".docx", ".docm"), "a DOCX"),
    ".zip": "a ZIP archive",
    ".xlsx": "a workbook",
}
_CONTROLS = bytes([*range(1, 9), *range(14, 26)])
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_HTML_START = re.compile(
    r"(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]", re.DOTALL
)

_EXPORT = "Save it as PDF, DOCX or plain text."
_UNPACK = "Unpack it and import the folder."
_CONVERT = "Convert it to PDF, TIFF, PNG or JPEG."
_OLD_OFFICE = "an office document of an old or other format"

# What it is, the way out, its suffixes, and how it begins. Several of these decode as text, and reading
# them so would turn their markup into sentences.
_UNSUPPORTED: tuple[tuple[str, str, str, tuple[bytes, ...]], ...] = (
    (_OLD_OFFICE, _EXPORT, ".doc .odt .ppt .pptx .msg .pages", (zip_files.OLE_START,)),
    ("a workbook of an old or other format", "Save it as XLSX or CSV.", ".xls .xlsb .ods", ()),
    (
        "an archive other than ZIP",
        _UNPACK,
        ".gz .tgz .tar .7z .rar .bz2 .xz",
        (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!\x1a"),
    ),
    ("a web archive", "Save it as HTML or PDF.", ".mht .mhtml", ()),
    ("an XML document", _EXPORT, ".xml .svg", (b"<?xml",)),
    ("an e-mail message", _EXPORT, ".eml .mbox", ()),
    ("an image of another format", _CONVERT, ".gif .bmp .webp .heic .heif .jp2 .dcm", (b"GIF87a", b"GIF89a")),
)


def detect(path: Path, file_name: str) -> str:
    """The media type. Content outranks the name, so a PNG that was saved as `.jpg` is read."""
    size = path.stat().st_size
    check_file_size(size)
    if size == 0:
        raise empty()
    with path.open("rb") as file:
        head = file.read(4096)
    suffix = PurePath(file_name).suffix.lower()
    if media_type := media.by_signature(head):
        return media_type
    # Mail gateways put a few lines before the header, and PDF viewers accept that.
    if suffix == ".pdf" and b"%PDF-" in head[:1024]:
        return PDF
    if head.startswith(zip_files.ZIP_STARTS):
        return _zipped(path, suffix)
    if head.startswith(zip_files.OLE_START):
        zip_files.check_not_encrypted(path, "Office file")
    if media_type := _marked_up(head, suffix):
        return media_type

    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    by_content = [(kind, fix) for kind, fix, _, starts in _UNSUPPORTED if start.startswith(starts)]
    if suffix in _PROMISED or suffix == ".rtf":
        raise refusals.misnamed(
            _PROMISED.get(suffix, "an RTF document"), by_content[0][0] if by_content else ""
        )
    if media.is_table(file_name):
        raise _holds_many("a table")
    by_name = [(kind, fix) for kind, fix, suffixes, _ in _UNSUPPORTED if suffix in suffixes.split()]
    if matches := by_name or by_content:
        raise unsupported(*matches[0])
    # Text files come under any name. Only bytes that text does not hold rule one out; NUL is not
    # among them, so that UTF-16 gets the message about encodings.
    controls = len(head) - len(head.translate(None, _CONTROLS))
    if suffix != ".txt" and not head.startswith(decoding.MARKS) and controls > len(head) / 50:
        raise unsupported("of an unknown format", _EXPORT)
    return HTML if suffix in _HTML_SUFFIXES else TEXT


def _zipped(path: Path, suffix: str) -> str:
    with path.open("rb") as file:
        kind = zip_files.kind_of(zip_files.opened(file, "DOCX" if suffix == ".docx" else "file"))
    if kind == zip_files.ZipKind.DOCX:
        return DOCX
    if suffix in _PROMISED and suffix not in (".zip", ".xlsx"):
        raise refusals.misnamed(_PROMISED[suffix], kind.value)
    raise unsupported(_OLD_OFFICE, _EXPORT) if kind == zip_files.ZipKind.OFFICE else _holds_many(kind.value)


def _marked_up(head: bytes, suffix: str) -> str:
    start = webencodings.decode(head, "ascii")[0].lstrip().lower()
    if start.startswith("{\\rtf"):
        return RTF
    if _HTML_START.match(start) or (suffix in _HTML_SUFFIXES and start.startswith("<")):
        # This is how a download looks that met a page for signing in.
        if suffix in _PROMISED:
            raise refusals.misnamed(_PROMISED[suffix], "a web page")
        return HTML
    return ""


def text_size(path: Path, media_type: str) -> int:
    """Estimates the bytes of text in a text file, a DOCX, a web page or an RTF file, without reading it."""
    if media_type != DOCX:
        return path.stat().st_size // (1 if media_type == TEXT else 2)
    with path.open("rb") as file:
        return sum(member.file_size for member in zip_files.opened(file, "DOCX").infolist()) // 4


def check_page_count(count: int) -> None:
    if count == 0:
        raise empty()
    if count > MAX_PAGES:
        raise refusals.too_many_pages()


def unsupported(kind: str, fix: str) -> UnreadableFile:
    return UnreadableFile(
        f"The file is {kind}; only PDF, TIFF, PNG, JPEG, DOCX, HTML, RTF and plain text are read. {fix}",
        reason="FILE_UNSUPPORTED",
    )


def _holds_many(kind: str) -> UnreadableFile:
    return UnreadableFile(
        f"The file is {kind}, which holds many documents, and this call takes one. Send each by itself, "
        "or give the file to `snowsift ingest`, `text` or `predict`, to the Documents page, "
        "or to the client's `import_all` or `predict_all`.",
        reason="FILE_HOLDS_MANY",
    )
