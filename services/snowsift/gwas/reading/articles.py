"""Reads a file of articles, in whichever format its content shows."""

import json
import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from snowsift.errors import FailedPrecondition, InvalidArgument, SnowsiftError, UnreadableFile
from snowsift.gwas.article import Article
from snowsift.gwas.reading import archives, bioc, ids, jats, markup, plain, printed
from snowsift.limits import check_file_size
from snowsift.system.scratch import scratch_folder
from snowsift.v1.ocr_pb2 import Page

MAX_ARTICLE_FILE_BYTES = 128 * 1024**2
"""Of a file or an archive's member, once unpacked. It is held in memory."""

ReadPages = Callable[[Path, str], Sequence[Page]]
Result = tuple[str, Article | SnowsiftError]

_FAULTS_OF_A_FILE = (InvalidArgument, FailedPrecondition)
_UNSUPPORTED = (
    ("an office document", ".doc .docx .odt .rtf .ppt .pptx", (b"\xd0\xcf\x11\xe0", b"{\\rtf")),
    ("a table", ".csv .tsv .xls .xlsx .ods", ()),
    ("a zip archive", ".zip", (b"pk\x03\x04",)),
    ("a web page", ".html .htm", (b"<!doctype html", b"<html")),
    ("an image", "", (b"\x89png", b"\xff\xd8\xff", b"gif8", b"ii*\0", b"mm\0*")),
    ("an archive inside an archive", "", (b"\x1f\x8b", b"\xfd7zxz", b"bzh9")),
)


def read_articles(
    path: Path, name: str, read_pages: ReadPages, curated: Container[str] = ()
) -> Iterator[Result]:
    """Each article, or the reason why it cannot be read, with a label that says where it lies.

    `name` is the user's name for the file, and `curated` has the PubMed ids of the tables' rows. A failure of
    the ocr service itself is raised.
    """
    try:
        with archives.unpacked(path) as stream:
            data = stream.read(512)
            if not archives.is_tar(data):
                data += stream.read(MAX_ARTICLE_FILE_BYTES)
        if not archives.is_tar(data):
            yield from _read(
                name, re.sub(r"(?i)\.(gz|bz2|xz)$", "", name), len(data), data, read_pages, curated
            )
            return
        empty = True
        for member, size, data in archives.members(path, name, MAX_ARTICLE_FILE_BYTES):
            empty = False
            yield from _read(f"{name}/{member}", member, size, data, read_pages, curated)
        if empty:
            raise UnreadableFile("The archive holds no article.", reason="FILE_EMPTY")
    except UnreadableFile as error:
        yield name, error


def _read(
    label: str, name: str, size: int, data: bytes, read_pages: ReadPages, curated: Container[str]
) -> Iterator[Result]:
    try:
        check_file_size(size, MAX_ARTICLE_FILE_BYTES)
        readers = _readers(name, data, read_pages)
        if not readers:
            raise UnreadableFile("The file holds no article.", reason="FILE_EMPTY")
    except UnreadableFile as error:
        yield label, error
        return
    for number, reader in enumerate(readers, 1):
        result: Article | SnowsiftError
        try:
            result = reader()
            if not result.pmid and len(readers) == 1 and (pmid := ids.in_file_name(name, curated)):
                result = replace(result, pmid=pmid, pmid_from_file_name=True)
        except _FAULTS_OF_A_FILE as error:
            result = error
        yield label if len(readers) == 1 else f"{label}#{number}", result


def _readers(name: str, data: bytes, read_pages: ReadPages) -> Sequence[Callable[[], Article]]:
    """One for each article in the file."""
    suffix = PurePath(name).suffix.lower()
    start = data[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not data.strip():
        raise UnreadableFile("The file is empty.", reason="FILE_EMPTY")
    if start.startswith(b"%pdf-") or suffix == ".pdf":
        return [partial(_read_pdf, name, data, read_pages)]
    found = [kind for kind, suffixes, _ in _UNSUPPORTED if suffix in suffixes.split()]
    if found := found or [kind for kind, _, starts in _UNSUPPORTED if start.startswith(starts)]:
        raise _unsupported(found[0])
    if archives.is_tar(data):
        raise _unsupported("an archive inside an archive")
    if re.match(rb"<[?!a-z]", start) or suffix in (".xml", ".nxml"):
        root = markup.parse(data)
        if markup.tag(root) == "collection":
            return [partial(bioc.read, each) for each in bioc.xml_documents(root)]
        if not (articles := jats.articles(root)) and markup.tag(root) != "pmc-articleset":
            raise _unsupported("XML of another kind")
        return [partial(jats.read, each) for each in articles]
    text = _decoded(data)
    if re.match(rb"\{|\[\s*[{\]]", start) or suffix == ".json":
        return [partial(bioc.read, each) for each in bioc.json_documents(_json(text))]
    return [partial(plain.read, text)]


def _read_pdf(name: str, data: bytes, read_pages: ReadPages) -> Article:
    with scratch_folder() as folder:
        path = folder / "article.pdf"
        path.write_bytes(data)
        return printed.read(read_pages(path, PurePath(name).name))


def _decoded(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    # UTF-16 without a byte order mark is valid UTF-8.
    if "\0" in text:
        raise UnreadableFile("The file is not UTF-8 text. Save it as UTF-8.", reason="TEXT_NOT_UTF8")
    return text


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        place = (
            f" at line {error.lineno}, column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else ""
        )
        raise UnreadableFile(
            f"The JSON is damaged or cut short{place}. Download it again.", reason="FILE_DAMAGED"
        ) from None


def _unsupported(kind: str) -> UnreadableFile:
    return UnreadableFile(
        f"The file is {kind}. Give JATS, BioC, PDF or plain text, loose or in a tar archive.",
        reason="FILE_UNSUPPORTED",
    )
