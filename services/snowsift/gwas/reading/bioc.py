"""BioC, as JSON or XML: a flat list of passages, each with its type."""

import itertools
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from snowsift.errors import UnreadableFile
from snowsift.gwas.article import Article, Section
from snowsift.gwas.reading import ids, markup
from snowsift.gwas.reading.draft import Draft
from snowsift.gwas.reading.markup import Element
from snowsift.gwas.reading.spelling import clean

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
    """Of a collection, a list of collections, or a document on its own."""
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
    """In the shape of the JSON."""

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


def read(document: Any) -> Article:
    try:
        passages = list(map(_passage, document["passages"]))
        pmid = _pmid(document, passages)
    except (AttributeError, KeyError, TypeError):
        raise UnreadableFile("The BioC document's passages are malformed.", reason="FILE_DAMAGED") from None
    draft = Draft()
    _add_text(draft, [passage for passage in passages if not _float(passage)[0]])
    for (kind, _), group in itertools.groupby(passages, _float):
        if kind == "fig":
            draft.figure(passage.text for passage in group)
        elif kind == "table":
            parts = list(group)
            draft.table(
                (part.text for part in parts if "caption" in part.type and "foot" not in part.type),
                (_grid(part) for part in parts if part.type == "table"),
                (part.text for part in parts if "foot" in part.type),
            )
    return draft.article(pmid)


def _passage(passage: Any) -> _Passage:
    infons = passage.get("infons") or {}
    texts = [passage.get("text") or " ".join(each["text"] for each in passage.get("sentences") or ())]
    kind, section = infons.get("type", "").lower(), infons.get("section_type", "").upper()
    return _Passage(kind, section, "".join(texts), infons)


def _pmid(document: Any, passages: Sequence[_Passage]) -> str:
    """A document's id is a PubMed id only in a collection from PubMed. References have ids too."""
    own = [document.get("infons") or {}, *(passage.infons for passage in passages[:1])]
    found = [infons.get(key) for infons in own for key in ("article-id_pmid", "pmid")]
    from_pubmed = str(document.get("source")).lower() in ("pubmed", "pubtator")
    if from_pubmed and not any("article-id_pmc" in infons for infons in own):
        found.append(document.get("id"))
    return ids.first([*found, document.get("pmid")])


def _float(passage: _Passage) -> tuple[str, object]:
    """The figure or table that the passage belongs to."""
    kind = passage.type.partition("_")[0]
    return (kind, passage.infons.get("id")) if kind in ("fig", "table") else ("", None)


def _add_text(draft: Draft, passages: Sequence[_Passage]) -> None:
    """Sections follow from the headings, as in other formats. BioC's own count where there are none."""
    has_headings = any(passage.type.startswith("title_") for passage in passages)
    heading = ""
    for at, (kind, section, text, _) in enumerate(passages):
        if kind == "front" or section == "TITLE" or (kind == "title" and at == 0):
            draft.placed(Section.TITLE, text)
        elif kind.startswith("abstract_title"):
            heading = text
        elif kind.startswith("abstract") or section == "ABSTRACT":
            draft.placed(Section.ABSTRACT, text, heading)
        elif kind == "ref":
            draft.end_body()
        elif "title" in kind:
            draft.heading(text, nested=bool(re.match("title_[2-9]", kind)))
        elif "footnote" in kind:
            draft.placed(Section.OTHER, text)
        elif section == "REF" and not has_headings:
            continue
        elif section and not has_headings:
            draft.placed(_BODY.get(section, Section.OTHER), text)
        else:
            draft.paragraph(text)


def _grid(passage: _Passage) -> list[list[str]]:
    rows = []
    # The passage's text has the cells too, though not their spans.
    with suppress(UnreadableFile):
        rows = markup.grid(markup.parse(str(passage.infons.get("xml")).encode(errors="replace")))
    lines = passage.text.replace("\t \t", "\n").split("\n")
    return rows or [list(map(clean, line.split("\t"))) for line in lines]
