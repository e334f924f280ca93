"""This module reads BioC, as JSON or XML. A document is a flat list of passages, each with its type."""

import itertools
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from snowsift.documents.model import ParsedDocument, Section
from snowsift.documents.readers.articles import markup
from snowsift.documents.readers.articles.builder import ArticleBuilder
from snowsift.documents.readers.articles.markup import Element
from snowsift.documents.readers.articles.spelling import clean
from snowsift.errors import UnreadableFile

_BODY = {
    "INTRO": Section.INTRODUCTION,
    "METHODS": Section.METHODS,
    "RESULTS": Section.RESULTS,
    "DISCUSS": Section.DISCUSSION,
    "CONCL": Section.DISCUSSION,
}


class _Passage(NamedTuple):
    type: str
    section: str
    text: str
    infons: Mapping[str, Any]


def json_documents(value: Any) -> list[Any]:
    """Returns the documents of a collection or of a list of collections, or a document on its own."""
    documents: list[Any] = []
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict) and isinstance(each.get("documents"), list):
            source = {"source": each.get("source")}
            documents += [source | one if isinstance(one, dict) else one for one in each["documents"]]
        elif isinstance(each, dict) and "passages" in each:
            documents.append(each)
        else:
            raise UnreadableFile("The JSON is not BioC: it lists no documents.", reason="FILE_UNSUPPORTED")
    return documents


def xml_documents(collection: Element) -> list[Any]:
    """Returns a collection's documents in the shape of the JSON."""

    def part(element: Element) -> dict[str, Any]:
        return {
            "infons": {infon.get("key"): infon.text or "" for infon in element.iterfind("infon")},
            "text": markup.text(element.find("text")),
            "sentences": list(map(part, element.iterfind("sentence"))),
            "passages": list(map(part, element.iterfind("passage"))),
        }

    source = collection.findtext("source")
    return [
        part(each) | {"id": each.findtext("id"), "source": source} for each in collection.iter("document")
    ]


def read(document: Any) -> ParsedDocument:
    try:
        passages = list(map(_passage, document["passages"]))
        details = _details(document, passages)
    except (AttributeError, KeyError, TypeError):
        raise UnreadableFile("The BioC document's passages are malformed.", reason="FILE_DAMAGED") from None
    builder = ArticleBuilder()
    _add_text(builder, [passage for passage in passages if not _float(passage)[0]])
    for (kind, _), group in itertools.groupby(passages, _float):
        if kind == "fig":
            builder.figure(passage.text for passage in group)
        elif kind == "table":
            parts = list(group)
            builder.table(
                (part.text for part in parts if "caption" in part.type and "foot" not in part.type),
                (_grid(part) for part in parts if part.type == "table"),
                (part.text for part in parts if "foot" in part.type),
            )
    return builder.document(details)


def _passage(passage: Any) -> _Passage:
    infons = passage.get("infons") or {}
    texts = [passage.get("text") or " ".join(each["text"] for each in passage.get("sentences") or ())]
    kind, section = infons.get("type", "").lower(), infons.get("section_type", "").upper()
    return _Passage(kind, section, "".join(texts), infons)


def _details(document: Any, passages: Sequence[_Passage]) -> dict[str, str]:
    """Returns the fields and infons of the document and its first passage. Later ones describe references."""
    first = passages[0].infons if passages else {}
    merged = {**document, **first, **(document.get("infons") or {})}
    return {key: str(value) for key, value in merged.items() if isinstance(value, str | int)}


def _float(passage: _Passage) -> tuple[str, object]:
    """Returns the figure or table that the passage belongs to."""
    kind = passage.type.partition("_")[0]
    return (kind, passage.infons.get("id")) if kind in ("fig", "table") else ("", None)


def _add_text(builder: ArticleBuilder, passages: Sequence[_Passage]) -> None:
    """Adds the running text. Its sections follow from the headings, and without any from BioC's own."""
    has_headings = any(passage.type.startswith("title_") for passage in passages)
    heading = ""
    for at, (kind, section, text, _) in enumerate(passages):
        if kind == "front" or section == "TITLE" or (kind == "title" and at == 0):
            builder.placed(Section.TITLE, text)
        elif kind.startswith("abstract_title"):
            heading = text
        elif kind.startswith("abstract") or section == "ABSTRACT":
            builder.placed(Section.ABSTRACT, text, heading)
        elif kind == "ref":
            builder.end_body()
        elif "title" in kind:
            builder.heading(text, nested=bool(re.match("title_[2-9]", kind)))
        elif "footnote" in kind:
            builder.placed(Section.OTHER, text)
        elif section == "REF" and not has_headings:
            continue
        elif section and not has_headings:
            builder.placed(_BODY.get(section, Section.OTHER), text)
        else:
            builder.paragraph(text)


def _grid(passage: _Passage) -> list[list[str]]:
    rows = []
    # The passage's text has the cells too, though not their spans.
    with suppress(UnreadableFile):
        rows = markup.grid(markup.parse(str(passage.infons.get("xml")).encode(errors="replace")))
    lines = passage.text.replace("\t \t", "\n").split("\n")
    return rows or [list(map(clean, line.split("\t"))) for line in lines]
