"""This module chooses among a resource's attachments, which are often one document in several formats."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from urllib.parse import unquote_to_bytes

from snowsift.documents.readers import contents
from snowsift.documents.readers.fhir.elements import Json, string

_BEST_FIRST = (".html", ".rtf", ".docx", ".txt", ".pdf", ".xml", ".tif", ".png", ".jpg")
_FORMAT_WORDS = re.compile(r"\b(?:x?html?|rtf|pdf|docx?|txt|text|plain|rich|xml|tiff?|version|format|as)\b")
_POINTER = re.compile(r"\b(?:attach|enclos|scan|pdf\b|see\b)", re.IGNORECASE)
_POINTER_CHARACTERS = 300
_SHARED_PAIRS = 0.8
_WORD = re.compile(r"\w+")


class Attachment:
    def __init__(self, element: Json) -> None:
        self.data, self.url = string(element, "data"), string(element, "url")
        content_type, self._is_base64 = string(element, "contentType"), True
        if not self.data and self.url.startswith("data:"):
            header, _, self.data = self.url.removeprefix("data:").partition(",")
            content_type, self._is_base64 = header or content_type, header.endswith(";base64")
        title = string(element, "title")
        self.title = frozenset(_WORD.findall(_FORMAT_WORDS.sub("", title.lower().replace("_", " "))))
        self.file = contents.attachment(content_type, self._content, title)
        self.suffix = PurePath(self.file.name).suffix

    @cached_property
    def text(self) -> str:
        return contents.text_of(self.file)

    def _content(self) -> bytes:
        return contents.from_base64(self.data) if self._is_base64 else unquote_to_bytes(self.data)


class _Rendition:
    """A rendition is the attachments of one format, such as the scans of a letter's pages."""

    def __init__(self, parts: list[Attachment]) -> None:
        self.parts = parts
        self.has_data = any(part.data for part in parts)
        self.titles = frozenset().union(*(part.title for part in parts))
        suffix = parts[0].suffix
        self.rank = (not self.has_data, _BEST_FIRST.index(suffix) if suffix in _BEST_FIRST else 99)
        self._is_text = self.has_data and suffix in (".txt", ".html", ".rtf")

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        words = [word for part in self.parts for word in _WORD.findall(part.text.lower())]
        return frozenset(pairwise(words if len(words) > 1 else words * 2))

    def stands_for(self, other: "_Rendition") -> bool:
        """Returns whether the other is the same document, so that it need not be read beside this one."""
        if self._is_text and other._is_text:
            return len(self.pairs & other.pairs) >= _SHARED_PAIRS * len(other.pairs)
        if other.has_data and other.parts[0].suffix in (".png", ".jpg"):
            return False  # A photograph beside a note is seldom that note.
        if self.titles and other.titles and not (self.titles <= other.titles or other.titles <= self.titles):
            return False
        if self._is_text:
            # A few words such as "See the attached scan" are a cover, and no rendition.
            text = " ".join(part.text for part in self.parts).strip()
            return bool(text) and not (len(text) < _POINTER_CHARACTERS and _POINTER.search(text))
        return self.rank < other.rank


def chosen(elements: Iterable[Json]) -> list[Attachment]:
    """Returns the attachments to read. Of those that are one document, it has the best format."""
    by_format: defaultdict[str, dict[str, Attachment]] = defaultdict(dict)
    for each in map(Attachment, elements):
        group = each.suffix if each.suffix in _BEST_FIRST else ""
        by_format[group].setdefault(each.data or each.url, each)
    kept: list[_Rendition] = []
    for rendition in sorted((_Rendition([*each.values()]) for each in by_format.values()), key=_rank):
        if not any(each.stands_for(rendition) for each in kept):
            kept = [*(each for each in kept if not rendition.stands_for(each)), rendition]
    return [part for rendition in kept for part in rendition.parts]


def _rank(rendition: _Rendition) -> tuple[bool, int]:
    return rendition.rank
