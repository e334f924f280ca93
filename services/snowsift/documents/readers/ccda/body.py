"""This module reads a CDA document's body. Narrative is turned into HTML, as a viewer's style sheet does."""

import re
import zlib
from collections.abc import Iterator
from html import escape

from lxml import etree
from lxml.etree import _Element as Element

from snowsift.documents import refusals
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers import html
from snowsift.documents.readers.contents import LINK, Contents, attachment, from_base64, text_of
from snowsift.errors import UnreadableFile
from snowsift.limits import most_unpacked

_NO_MEDIA = "The narrative shows a picture or a file that is not in the document."
_TAGS = {"paragraph": "p", "list": "ul", "item": "li", "caption": "p"} | {
    name: name
    for name in ("table", "thead", "tbody", "tfoot", "tr", "td", "th", "sub", "sup", "p", "li", "div")
}
_STRUCK = re.compile(r"strike|struck|line-?through|\bx?deleted\b", re.IGNORECASE)
_LINE_END = re.compile(r"\n\s*")
_NEW_ITEM = re.compile(r"(?:[-*\u2022]|\d{1,2}[.)])\s|[A-Z][\w /()-]{0,40}:")
_WINDOWS = {"DF": (-15, 47), "GZ": (47,), "ZL": (47, -15)}
"""These are zlib's `wbits` for each compression. Senders mix up deflate with and without its header."""


def tag(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def find(parent: Element, path: str) -> list[Element]:
    """Returns the elements at a path such as `code/translation`, in whatever namespace."""
    return parent.findall("/".join(f"{{*}}{step}" for step in path.split("/")))


def attribute(parent: Element, path: str, name: str) -> str:
    return next((" ".join(each.get(name, "").split()) for each in find(parent, path)), "")


def words(parent: Element, path: str) -> str:
    return next((" ".join("".join(each.itertext()).split()) for each in find(parent, path)), "")


def parse(root: Element) -> ParsedDocument:
    body = _Body(root)
    for data in find(root, "component/nonXMLBody/text"):
        body.embed(data)
    for section in find(root, "component/structuredBody/component/section"):
        body.section(section, "")
    return body.contents.document()


class _Body:
    def __init__(self, root: Element) -> None:
        self.contents = Contents()
        media = root.iter("{*}observationMedia", "{*}regionOfInterest")
        self._media_ids = {each.get("ID") for each in media}
        self._footnotes: list[str] = []

    def section(self, section: Element, parent: str) -> None:
        own = words(section, "title") or attribute(section, "code", "displayName")
        title = self.contents.open_section(own, parent)
        for narrative in find(section, "text"):
            markup = "".join(self._inner(narrative, in_cell=False)) + self._due_footnotes()
            self.contents.add_document(html.parse(f"<div>{markup}</div>"))
        shown = _letters(words(section, "text"))
        texts: dict[str, None] = {}
        for entry in find(section, "entry"):
            for data in entry.iter("{*}text", "{*}value"):
                owner = data.getparent()
                if owner is not None and tag(owner) == "observationMedia":
                    self.embed(data, is_shown=True)
                elif data.get("representation") == "B64" and _own_text(data).strip():
                    self.embed(data, shown)
                elif not shown:
                    texts[_own_text(data).strip()] = None
        for text in texts:
            self.contents.add_text(text)
        for each in find(section, "component/section"):
            self.section(each, title)

    def embed(self, data: Element, narrative: str = "", is_shown: bool = False) -> None:
        """Adds encapsulated data, unless it is a note whose text the narrative has too."""
        text, content_type = _own_text(data), data.get("mediaType", "text/plain")
        inline = [each for each in data if tag(each) not in ("reference", "thumbnail", "description")]
        if data.get("representation") == "B64" and text.strip():
            content_type += f"; charset={data.get('charset')}" if data.get("charset") else ""
            file = attachment(content_type, lambda: _unpacked(from_base64(text), data.get("compression", "")))
            if is_shown and content_type.startswith("image/"):
                self.contents.add_picture(file)
            elif not (narrative and (own := _letters(text_of(file))) and own in narrative):
                self.contents.add_file(file)
        elif text.strip() or inline:
            if inline:
                text = escape(data.text or "") + "".join(
                    etree.tostring(x, encoding="unicode") for x in inline
                )
                content_type = "text/html"
            # The byte order mark outranks any charset that the text itself declares.
            self.contents.add_file(attachment(content_type, lambda: text.strip().encode("utf-8-sig")))
        elif find(data, "reference"):
            self.contents.mark_unread(LINK)

    def _inner(self, element: Element, in_cell: bool) -> Iterator[str]:
        keeps_lines = not in_cell and not find(element, "br")
        yield _text(element.text, keeps_lines)
        for child in element:
            yield from self._outer(child, in_cell)
            after = child.getnext()
            # What has an ID is a fact of its own, and no run of letters within a word.
            if not child.tail and after is not None and (child.get("ID") or after.get("ID")):
                yield " " * (tag(child) == tag(after) == "content")
            yield _text(child.tail, keeps_lines)

    def _outer(self, element: Element, in_cell: bool) -> Iterator[str]:
        name = tag(element)
        if element.get("revised") == "delete" or _STRUCK.search(element.get("styleCode", "")):
            yield f"<{name}></{name}>" if name in ("td", "th") else ""
        elif name == "br":
            yield "<br>"
        elif name == "footnote":
            self._footnotes.append("".join(self._inner(element, in_cell=False)))
        elif name == "renderMultiMedia":
            if not self._media_ids.issuperset(element.get("referencedObject", "").split()):
                self.contents.mark_unread(_NO_MEDIA)
            self._footnotes += ("".join(self._inner(each, False)) for each in find(element, "caption"))
        elif name in _TAGS:
            parent = element.getparent()
            is_table_caption = name == "caption" and parent is not None and tag(parent) == "table"
            if name == "caption" and parent is not None and tag(parent) in ("paragraph", "item"):
                # Such a caption is the label of what follows it, as in "Fever: none".
                label = "".join(self._inner(element, in_cell)).strip()
                has_more = (element.tail or "").strip() or element.getnext() is not None
                yield f"{label}: " if has_more and label[-1:] not in ":.?" else f"{label} "
                yield "<br>" * (tag(parent) == "item" and element.getnext() is not None)
                return
            own = "caption" if is_table_caption else _TAGS[name]
            own = "ol" if element.get("listType") == "ordered" else own
            spans = (key for key in ("colspan", "rowspan") if element.get(key, "").isdecimal())
            yield "<" + " ".join([own, *(f'{key}="{element.get(key)}"' for key in spans)]) + ">"
            yield from self._inner(element, in_cell or name in ("td", "th"))
            yield f"</{own}>"
            if name in ("paragraph", "list", "table") and not in_cell:
                yield self._due_footnotes()
        else:
            yield from self._inner(element, in_cell)

    def _due_footnotes(self) -> str:
        """Returns the footnotes that have waited for a block's end, so that they cut no sentence."""
        due, self._footnotes = self._footnotes, []
        return "".join(f"<div>{each}</div>" for each in due)


def _letters(text: str) -> str:
    """Returns a text in a form to compare. Spaces are left out, as tags can stand for them."""
    return re.sub(r"\W", "", text)


def _own_text(data: Element) -> str:
    return "".join(filter(None, [data.text, *(child.tail for child in data)]))


def _text(text: str | None, keeps_lines: bool) -> str:
    """Returns text as HTML. The standard ignores line ends, but senders paste whole notes with theirs."""
    text = escape(text or "", quote=False)
    first, last = len(text) - len(text.lstrip()), len(text)

    def line_end(found: re.Match[str]) -> str:
        if not keeps_lines or found.end() == last or found.start() <= first:
            return " "
        if found[0].count("\n") > 1:
            return "<br><br>"
        # An indented line that goes on with a sentence was wrapped by whatever laid the XML out.
        return "<br>" if found[0] == "\n" or _NEW_ITEM.match(text, found.end()) else " "

    return _LINE_END.sub(line_end, text)


def _unpacked(data: bytes, compression: str) -> bytes:
    if not compression:
        return data
    if compression not in _WINDOWS:
        raise UnreadableFile(
            "The attachment's compression is not deflate, gzip or zlib.", reason="FILE_UNSUPPORTED"
        )
    for window in _WINDOWS[compression]:
        unpacker = zlib.decompressobj(window)
        try:
            unpacked = unpacker.decompress(data, most_unpacked(len(data)))
        except zlib.error:
            continue
        if unpacker.eof:
            return unpacked
        if len(unpacked) == most_unpacked(len(data)):
            raise refusals.expands_too_far()
    raise refusals.damaged("attachment")
