"""This package reads C-CDA, and any other document of HL7's Clinical Document Architecture."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from snowsift.documents import decoding, refusals
from snowsift.documents.containers.messages import SentDocument
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers.ccda import body, header
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size

# XML forbids these, but they come along when notes are pasted from Word.
_LINE_CONTROLS = re.compile("[\v\f]|&#(?:x0*[bcBC]|0*1[12]);")
_CONTROLS = re.compile(
    "[\0-\x08\x0e-\x1f]|&#(?:x0*(?:[0-8efEF]|1[0-9a-fA-F])|0*(?:[0-8]|1[4-9]|2[0-9]|3[01]));"
)


def read(path: Path, encoding: str) -> ParsedDocument:
    try:
        return body.parse(_parse(path, encoding))
    except RecursionError:
        raise refusals.damaged("CDA document") from None


def split(path: Path, encoding: str) -> Iterator[SentDocument]:
    root = _parse(path, encoding)
    yield header.sent(root, _canonical(root))


def _parse(path: Path, encoding: str) -> Element:
    check_file_size(path.stat().st_size, MAX_MARKUP_BYTES)
    data = path.read_bytes()
    text = decoding.decode(data, decoding.declared(data[:200]) or encoding)
    text = _CONTROLS.sub(" ", _LINE_CONTROLS.sub("\n", text)).strip()
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        huge_tree=True,  # An embedded scan is one text of many megabytes.
    )
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        # The parser's own message quotes the document.
        raise UnreadableFile(
            f"The XML is damaged or cut short at line {error.lineno}. Export it again.", reason="FILE_DAMAGED"
        ) from None
    declarations = root.getroottree().docinfo.internalDTD
    if (declarations is not None and declarations.entities()) or next(
        root.iter(etree.Entity), None
    ) is not None:
        raise UnreadableFile(
            "The XML has entities of its own, which are never expanded. Export it without a DOCTYPE.",
            reason="FILE_UNSUPPORTED",
        )
    if body.tag(root) != "ClinicalDocument":
        raise UnreadableFile("The XML is no CDA document.", reason="FILE_UNSUPPORTED")
    return root


def _canonical(root: Element) -> bytes:
    """Returns the document in UTF-8, with its attributes sorted and without indentation around its text."""
    waiting = [root]
    while waiting:
        element = waiting.pop()
        if body.tag(element) not in ("text", "title", "originalText", "name"):
            element.text = element.text if (element.text or "").strip() else None
            for child in element:
                child.tail = child.tail if (child.tail or "").strip() else None
            waiting += element
    try:
        data = etree.tostring(root, method="c14n")
    except etree.C14NError:  # It refuses a namespace that is no absolute URI.
        data = etree.tostring(root, encoding="utf-8", xml_declaration=False)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + data
