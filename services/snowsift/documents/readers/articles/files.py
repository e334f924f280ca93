"""This module reads a file of articles, in whichever format the content shows."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from snowsift.documents import decoding, formats, refusals
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers.articles import bioc, jats, markup, plain, printed
from snowsift.errors import FailedPrecondition, InvalidArgument, SnowsiftError, UnreadableFile
from snowsift.limits import check_file_size
from snowsift.system.scratch import scratch_folder
from snowsift.v1.ocr_pb2 import Page

MAX_ARTICLE_FILE_BYTES = 128 * 1024**2
"""A file or an archive's member is held in memory, and may unpack to this size."""

ReadPages = Callable[[Path, str], Sequence[Page]]
_FORMATS = (formats.PDF, formats.XML, formats.JSON, formats.TEXT)


class ParsedArticle(NamedTuple):
    label: str
    """The label says where the article lies."""
    own_file: str
    """This is the name of the article's file, or empty if that holds other articles too."""
    result: ParsedDocument | SnowsiftError


def parse(label: str, name: str, size: int, data: bytes, read_pages: ReadPages) -> Iterator[ParsedArticle]:
    """Yields each of a file's articles, or the reason why it cannot be read.

    `read_pages` reads a PDF, and an outage there is raised.
    """
    try:
        check_file_size(size, MAX_ARTICLE_FILE_BYTES)
        readers = _readers(name, data, read_pages)
        if not readers:
            raise UnreadableFile("The file holds no article.", reason="FILE_EMPTY")
    except UnreadableFile as error:
        yield ParsedArticle(label, "", error)
        return
    for number, reader in enumerate(readers, 1):
        result: ParsedDocument | SnowsiftError
        try:
            result = reader()
        except (InvalidArgument, FailedPrecondition) as error:
            result = error
        yield ParsedArticle(*((label, name) if len(readers) == 1 else (f"{label}#{number}", "")), result)


def _readers(name: str, data: bytes, read_pages: ReadPages) -> Sequence[Callable[[], ParsedDocument]]:
    """Returns a function for each article in the file, which reads that article."""
    if not data.strip():
        raise refusals.empty()
    head = data[: formats.HEAD_BYTES]
    named, content, start = formats.by_name(name), formats.by_content(head), formats.opening(head)
    if named is formats.PDF or start.startswith("%pdf-"):
        return [partial(_read_pdf, name, data, read_pages)]
    for other in (named, content):
        if other and other not in _FORMATS:
            raise _unsupported(other.noun)
    if named is formats.XML or re.match("<[?!a-z]", start):
        root = markup.parse(data)
        if markup.tag(root) == "collection":
            return [partial(bioc.read, document) for document in bioc.xml_documents(root)]
        if not (articles := jats.articles(root)) and markup.tag(root) != "pmc-articleset":
            raise _unsupported("XML of another kind")
        return [partial(jats.read, article) for article in articles]
    text = decoding.decode(data)
    if named is formats.JSON or re.match(r"\{|\[\s*[{\]]", start):
        return [partial(bioc.read, document) for document in bioc.json_documents(_json(text))]
    return [partial(plain.read, text)]


def _read_pdf(name: str, data: bytes, read_pages: ReadPages) -> ParsedDocument:
    with scratch_folder() as folder:
        path = folder / "article.pdf"
        path.write_bytes(data)
        return printed.read(read_pages(path, PurePath(name).name))


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        is_placed = isinstance(error, json.JSONDecodeError)
        place = " at line {lineno}, column {colno}".format(**vars(error)) if is_placed else ""
        raise UnreadableFile(
            f"The JSON is damaged or cut short{place}. Download it again.", reason="FILE_DAMAGED"
        ) from None


def _unsupported(noun: str) -> UnreadableFile:
    return UnreadableFile(
        f"The file is {noun}. Give JATS, BioC, PDF or plain text, loose or in one tar archive.",
        reason="FILE_UNSUPPORTED",
    )
