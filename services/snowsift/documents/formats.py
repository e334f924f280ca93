"""This module has the one table of file formats, which says how each is recognised and what reads it."""

import importlib
import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path, PurePath
from types import ModuleType
from typing import IO

import webencodings

from snowsift.documents import decoding, refusals, sniffing, zip_files
from snowsift.documents.model import ParsedDocument
from snowsift.errors import UnreadableFile
from snowsift.limits import check_file_size

HEAD_BYTES = 4096


class Kind(Enum):
    PAGED = auto()
    """The ocr service reads such a file page by page, and can draw its pages."""
    TEXT = auto()
    """A module of `documents.readers` parses such a file whole."""
    CONTAINER = auto()
    """Such a file holds many documents, which `documents.containers` unpacks."""
    UNSUPPORTED = auto()


@dataclass(frozen=True)
class Format:
    noun: str
    """Messages call a file of the format by this noun."""
    kind: Kind
    suffixes: str = ""
    signature: bytes = b""
    """This pattern matches the first bytes of a binary format."""
    opening: str = ""
    """This pattern matches how a text format begins, in lower case and without leading white space."""
    media_type: str = ""
    reader: str = ""
    """This names the module of `documents.readers` that has its `read(path, encoding)`."""
    is_strict: bool = False
    """A file that has one of the suffixes of a strict format, but not its content, is refused as misnamed."""
    advice: str = "Save it as PDF, DOCX or plain text."
    """The advice is the way out for a format that is not read."""
    is_message: bool = False
    """Such a file names the id, patient and status of each of its documents. Its reader also has `split`."""


_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_WEB_PAGE = r"(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]"
_UNPACK = "Unpack it and import the folder."
_message = partial(Format, kind=Kind.TEXT, is_message=True)

# Of two rows that match, the first counts. Several unsupported formats decode as text, and reading them
# as text would turn their markup into sentences.
FORMATS = (
    PDF := Format("a PDF", Kind.PAGED, ".pdf", b"%PDF-", media_type="application/pdf", is_strict=True),
    TIFF := Format(
        "a TIFF", Kind.PAGED, ".tif .tiff", rb"II[*+]\0|MM\0[*+]", media_type="image/tiff", is_strict=True
    ),
    PNG := Format("a PNG", Kind.PAGED, ".png", b"\x89PNG\r\n\x1a\n", media_type="image/png", is_strict=True),
    JPEG := Format(
        "a JPEG", Kind.PAGED, ".jpg .jpeg", b"\xff\xd8\xff", media_type="image/jpeg", is_strict=True
    ),
    TEXT := Format("plain text", Kind.TEXT, ".txt", media_type="text/plain", reader="plain_text"),
    DOCX := Format("a DOCX", Kind.TEXT, ".docx .docm", media_type=_WORD, reader="docx", is_strict=True),
    HTML := Format("a web page", Kind.TEXT, ".html .htm .xhtml", b"", _WEB_PAGE, "text/html", "html"),
    RTF := Format("an RTF document", Kind.TEXT, ".rtf", b"", r"\{\\rtf", "application/rtf", "rtf", True),
    HL7 := _message(
        "an HL7 v2 message",
        suffixes=".hl7",
        opening=sniffing.HL7,
        media_type="x-application/hl7-v2+er7",
        reader="hl7v2",
        is_strict=True,
    ),
    FHIR := _message("FHIR JSON", media_type="application/fhir+json", reader="fhir"),
    CDA := _message(
        "a C-CDA document", opening=sniffing.CDA, media_type="application/cda+xml", reader="ccda"
    ),
    EML := _message(
        "an e-mail message",
        suffixes=".eml",
        opening=sniffing.MAIL,
        media_type="message/rfc822",
        reader="mail",
    ),
    MSG := _message(
        "an Outlook message",
        suffixes=".msg",
        media_type="application/vnd.ms-outlook",
        reader="mail",
        is_strict=True,
    ),
    NOTE_ROWS := Format(
        "a note's rows", Kind.TEXT, ".rows", b"Snowsift note rows 1\n", "", "text/x-note-rows", "note_rows"
    ),
    ZIP := Format("a ZIP archive", Kind.CONTAINER, ".zip", b"PK(?:\3\4|\5\6|\7\10)", is_strict=True),
    XLSX := Format("a workbook", Kind.CONTAINER, ".xlsx .xlsm", is_strict=True),
    XLS := Format("a workbook", Kind.CONTAINER, ".xls"),
    CSV := Format("a table", Kind.CONTAINER, ".csv .tsv"),
    JSON := Format("a table", Kind.CONTAINER, ".json .jsonl .ndjson"),
    OFFICE := Format(
        "an office document of an old or other format",
        Kind.UNSUPPORTED,
        ".doc .odt .ppt .pptx .pages",
        b"\xd0\xcf\x11\xe0",
    ),
    Format(
        "a workbook of an old or other format",
        Kind.UNSUPPORTED,
        ".xlsb .ods",
        advice="Save it as XLSX or CSV.",
    ),
    TAR := Format("a tar archive", Kind.UNSUPPORTED, ".tar .tgz", rb".{257}ustar(?:\0|  \0)", advice=_UNPACK),
    GZIP := Format("a gzip archive", Kind.UNSUPPORTED, ".gz", b"\x1f\x8b", advice=_UNPACK),
    BZIP2 := Format("a bzip2 archive", Kind.UNSUPPORTED, ".bz2", rb"BZh\d", advice=_UNPACK),
    XZ := Format("an xz archive", Kind.UNSUPPORTED, ".xz", b"\xfd7zXZ", advice=_UNPACK),
    Format("a 7z or RAR archive", Kind.UNSUPPORTED, ".7z .rar", b"7z\xbc\xaf|Rar!\x1a", advice=_UNPACK),
    _MHTML := Format("a web archive", Kind.UNSUPPORTED, ".mht .mhtml", advice="Save it as HTML or PDF."),
    Format("FHIR XML", Kind.UNSUPPORTED, opening=sniffing.FHIR_XML, advice="Export it as FHIR JSON."),
    XML := Format("an XML document", Kind.UNSUPPORTED, ".xml .nxml .svg", opening=r"<\?xml"),
    _MAILBOX := Format(
        "a mailbox", Kind.UNSUPPORTED, ".mbox .pst", b"!BDN", advice="Save each message as EML."
    ),
    Format(
        "an image of another format",
        Kind.UNSUPPORTED,
        ".gif .bmp .webp .heic .heif .jp2 .dcm",
        b"GIF8[79]a|.{128}DICM",
        advice="Convert it to PDF, TIFF, PNG or JPEG.",
    ),
)
BY_MEDIA_TYPE = {row.media_type: row for row in FORMATS if row.media_type}
TABLES = (XLSX, XLS, CSV, JSON)
_BY_SUFFIX = {suffix: row for row in FORMATS for suffix in row.suffixes.split()}
CONTAINER_NAME = "({})$".format(
    "|".join(
        re.escape(suffix) + r"(\.gz)?" * (row in TABLES)
        for suffix, row in _BY_SUFFIX.items()
        if row.kind == Kind.CONTAINER
    )
)
"""This pattern finds the ending of an archive's or a table's name. The web page's script uses it too."""
_UNKNOWN = Format("of an unknown format", Kind.UNSUPPORTED)
_MESSAGES = (OFFICE, *(row for row in FORMATS if row.is_message))
_PROLOG_BYTES = 1 << 20


def by_name(file_name: str) -> Format | None:
    """Returns the format that a file's name promises. A table may be gzipped."""
    name = file_name.lower()
    inner = _BY_SUFFIX.get(PurePath(name.removesuffix(".gz")).suffix)
    return inner if inner in TABLES else _BY_SUFFIX.get(PurePath(name).suffix)


def by_content(head: bytes) -> Format | None:
    """Returns the format that a file's first bytes show. `of_file` and `of_zip` look further."""
    start = opening(head)
    rows = (
        row
        for row in FORMATS
        if (row.signature and re.match(row.signature, head, re.DOTALL))
        or (row.opening and re.match(row.opening, start, re.DOTALL))
    )
    return next(rows, None)


def opening(head: bytes) -> str:
    """Returns how a text begins, whatever its encoding, in the form that `Format.opening` matches."""
    return str(webencodings.decode(head, "ascii")[0].lstrip().lower())


def of_file(file: IO[bytes], file_name: str = "") -> Format | None:
    """Returns the format that a file's content shows, also where its first bytes leave that open.

    An e-mail without the headers that programs add looks like a letter, so there the name decides.
    """
    file.seek(0)
    head = file.read(HEAD_BYTES)
    content, start, named = by_content(head), opening(head), by_name(file_name)
    if content is OFFICE:
        streams = sniffing.ole_streams(file)
        if "__properties_version1.0" in streams or (named is MSG and not streams):
            return MSG
        return XLS if streams & {"workbook", "book"} else OFFICE
    if content in (None, XML) and start.startswith("<"):
        # Licences and change logs in comments can stand before the root element.
        return by_content(head + file.read(_PROLOG_BYTES))
    if content is None and start.startswith(("{", "[")) and sniffing.is_fhir(file):
        return FHIR
    if content is None and named is EML and re.match(sniffing.HEADER_FIELD, start):
        return EML
    return named if content is EML and named in (_MHTML, _MAILBOX) else content


def may_be_message(head: bytes) -> bool:
    """Returns False if a file's first bytes rule a message out, which spares `of_file` the whole file."""
    return bool(by_content(head) in _MESSAGES or re.match(r"[<{\[]|" + sniffing.HEADER_FIELD, opening(head)))


def of_zip(member_names: list[str]) -> Format:
    """Returns the format of a ZIP file that has these members."""
    if "[Content_Types].xml" not in member_names:
        return OFFICE if "mimetype" in member_names else ZIP
    folders = {name.replace("\\", "/").partition("/")[0] for name in member_names}
    return DOCX if "word" in folders else XLSX if "xl" in folders else OFFICE


def is_container(file_name: str) -> bool:
    """Returns whether a file is named as an archive or a table."""
    return bool(re.search(CONTAINER_NAME, file_name.lower()))


def detect(path: Path, file_name: str) -> Format:
    """Returns the format of a file that is one document, or raises UnreadableFile with the cause.

    The content outranks the name, so a PNG that was saved as `.jpg` is read.
    """
    check_file_size(path.stat().st_size)
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        if not head:
            raise refusals.empty()
        content, named = of_file(file, file_name), by_name(file_name)
        if content is OFFICE:
            zip_files.check_not_encrypted(path, "Office file")
        if content is ZIP:
            content = of_zip(zip_files.opened(file, "DOCX" if named is DOCX else "file").namelist())
            named = named if _strict(named) and named not in (ZIP, XLSX) else None
        file.seek(max(0, path.stat().st_size - HEAD_BYTES))
        tail = file.read()
    if content and content.kind == Kind.PAGED:
        return content
    # Mail gateways put a few lines before the header, and PDF viewers accept that.
    if (named is PDF and b"%PDF-" in head[:1024]) or (named is None and head.lstrip().startswith(b"%PDF-")):
        return PDF
    # A download that met a page for signing in is a web page under another format's name.
    is_sign_in_page = content is HTML and named is not RTF and _strict(named)
    if content and content.kind == Kind.TEXT and not is_sign_in_page:
        return content
    if named and (named.is_strict or named is EML):
        raise refusals.misnamed(named.noun, content.noun if content else "")
    if named is HTML and opening(head).startswith("<"):
        return HTML
    if refused := next((row for row in (named, content) if row and row.kind != Kind.TEXT), None):
        raise _refusal(refused)
    if sniffing.is_binary(head, is_named_text=named is TEXT):
        raise _refusal(_UNKNOWN)
    if data := sniffing.structured_data(opening(head), tail):
        raise _refusal(Format(data.noun, Kind.UNSUPPORTED, advice=data.advice))
    return named or TEXT


def parse(path: Path, file_format: Format, encoding: str = "") -> ParsedDocument:
    """Reads a file of `Kind.TEXT`. The `encoding` counts only where the file declares none."""
    document: ParsedDocument = (
        _module("messages").read(path, file_format, encoding)
        if file_format.is_message
        else reader(file_format).read(path, encoding)
    )
    return document


def reader(file_format: Format) -> ModuleType:
    return _module(file_format.reader)


def _module(name: str) -> ModuleType:
    # A reader is imported on first use, which keeps every command quick to start.
    return importlib.import_module(f"snowsift.documents.readers.{name}")


def usual_name(file_format: Format) -> str:
    """Returns a name for a file of the format that has none of its own."""
    return "message" + file_format.suffixes.partition(" ")[0]


def depends_on_encoding(file: IO[bytes]) -> bool:
    """Returns whether naming an encoding can change a file's text. It reads the file from its start."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    content = by_content(head)
    is_declared = head.startswith(decoding.MARKS) or (
        opening(head).startswith("<") and decoding.declared(head)
    )
    if content is RTF and not is_declared:
        return not re.search(rb"\\(?:ansicpg|mac|pca?)(?![a-z])", head)
    if is_declared or (content and content.signature):
        return False
    file.seek(0)
    # UTF-16 and ISO-2022 spell other characters with the bytes of ASCII.
    chunks = iter(lambda: file.read(1 << 20), b"")
    return any(not chunk.isascii() or b"\0" in chunk.rstrip(b"\0") or b"\x1b" in chunk for chunk in chunks)


def text_size(path: Path, file_format: Format) -> int:
    """Estimates the bytes of text in a file of `Kind.TEXT`, without reading it."""
    if file_format is not DOCX:
        return path.stat().st_size // (1 if file_format is TEXT else 2)
    with path.open("rb") as file:
        return sum(member.file_size for member in zip_files.opened(file, "DOCX").infolist()) // 4


def _strict(named: Format | None) -> bool:
    return named is not None and named.is_strict


def _refusal(row: Format) -> UnreadableFile:
    if row.kind == Kind.CONTAINER:
        return refusals.holds_many(row.noun)
    formats = (known for known in BY_MEDIA_TYPE.values() if known is not NOTE_ROWS)
    *nouns, last = (re.sub("^an? ", "", known.noun) for known in formats)
    return UnreadableFile(
        f"The file is {row.noun}; the formats that are read are {', '.join(nouns)} and {last}. {row.advice}",
        reason="FILE_UNSUPPORTED",
    )
