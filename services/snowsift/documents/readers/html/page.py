"""This module turns the elements of a web page into a flow of text, as a browser would show them."""

import binascii
import re
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from urllib.parse import unquote_to_bytes

from snowsift.documents import refusals
from snowsift.documents.model import BlockKind, EmbeddedFile
from snowsift.documents.readers import objects
from snowsift.documents.readers.flow import CHECKBOXES, MAX_DEPTH, Budget, Flow
from snowsift.documents.readers.html import css
from snowsift.documents.readers.runs import Run, is_prompt

_UNSEEN = frozenset("script style title template noscript noframes datalist rt rp xml".split())  # noqa: SIM905
_BLOCKS = frozenset(
    "address article aside blockquote body button caption center dd details dialog div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol p pre section summary "
    "table td text textarea th tr ul".split()
)
_ONLY_TEXT = frozenset(("td", "p", "span", "div", "b", "font"))
"""Most elements are one of these, which add nothing of their own."""
_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6", ".msotitle"))
_LIST_ITEMS = frozenset(("li", ".msolistbullet", ".msolistnumber"))
_WORD_MARKS = frozenset((".msocomanchor", ".msocomoff", ".msoplaceholdertext", ".sdfootnotesym"))
"""Word processors give these classes to the marks of comments and notes, and to a form's prompts."""
_SCRIPTS = {"sup": 1, "super": 1, "sub": -1, "baseline": 0}
_SOURCES = {"img": "src", "image": "href", "embed": "src", "iframe": "src", "frame": "src", "object": "data"}
_DATA_URI = re.compile(r"\s*data:([^,]{0,200}),", re.IGNORECASE)
_DECORATION = re.compile(
    r"logo|icon|\bsig\b|signature|spacer|pixel|banner|header|footer|letterhead|avatar|badge|button|bullet|crest"
    r"|photo|track|\.gif\b|\.svg\b",
    re.IGNORECASE,
)
_DOCUMENT = re.compile(
    r"scan|fax|page|report|result|letter|document|attach|screen|capture|note|form|e[ck]g|\?|\.tif|\d\w*\.(?:png|jp)",
    re.IGNORECASE,
)
"""Where a page gives no size for a picture, its name must tell whether it may be a scan."""
_TICKS = dict.fromkeys(("checked", "ticked", "selected", "check", "tick", "checkmark"), CHECKBOXES[True])
_TICKS |= dict.fromkeys(("unchecked", "unticked", "unselected", "not checked"), CHECKBOXES[False])
_MAX_OPEN = 100_000
"""Careless pages never close their elements, so this is far above the depth that Word reaches."""
_CONTROLS = ("hidden", "password", "submit", "reset", "button", "image", "file")
_TELLING = frozenset(("hidden", "selected", "showingplchdr", "type", "face", "role", "colspan", "rowspan"))
_INLINE = Run(folds_spaces=True)

_Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True, eq=False)
class _Element:
    # The children of an element inherit these.
    unseen: bool = False
    """This is true for what takes no room on the page."""
    invisible: bool = False
    struck: bool = False
    is_marker: bool = False
    kind: BlockKind = BlockKind.PARAGRAPH
    run: Run = _INLINE
    # They do not inherit these.
    is_block: bool = False
    ends_page: bool = False
    spans: tuple[int, int] = (1, 1)


_ROOT = _Element()


class Page:
    """A page takes the parser's events, so that no tree is built."""

    def __init__(self, budget: Budget, stylesheet: css.Stylesheet | None = None) -> None:
        self.flow = Flow(budget)
        self.stylesheet = stylesheet or css.Stylesheet()
        self.has_late_rules = False
        """This is true if rules came after text, to which they may apply."""
        self._takes_rules = stylesheet is None
        self._open = [_ROOT]
        self._keys: list[css.Keys] = []
        self._css: list[str] | None = None
        self._media = ""
        self._has_text = False
        self._has_remarks = False
        self._head_depth = 0
        self._outer: list[Flow] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > _MAX_OPEN or len(self._outer) > MAX_DEPTH:
            raise refusals.damaged("web page")
        # Without any, lxml gives a mapping of its own, which is slow.
        parent, attributes = self._open[-1], attributes or {}
        keys = css.keys_of(tag, attributes.get("class", ""), attributes.get("id", ""))
        if tag == "style" and self._takes_rules and not any("noscript" in each for each in self._keys[-3:]):
            self._css, self._media = [], attributes.get("media", "")
        if tag == "meta" and attributes.get("name", "").lower() == "generator":
            self._has_remarks = attributes.get("content", "").startswith(("LibreOffice", "OpenOffice"))
        style: Mapping[str, str] = {}
        element = parent
        if not parent.unseen:
            style = self.stylesheet.style(keys, self._keys, attributes.get("style", ""))
            telling = tuple(each for each in attributes.items() if each[0] in _TELLING) if attributes else ()
            element = _element(parent, tag, keys, telling, tuple(style.items()))
        self._open.append(element)
        self._keys.append(keys)
        if element.unseen:
            return
        turns = style.get("break-before") in ("always", "page")
        if element.is_block or turns:
            self.flow.end_paragraph()
        if tag == "comment":
            self._outer.append(self.flow)
            self.flow = Flow(self.flow.budget)
        self.flow.kind = element.kind
        if turns:
            self.flow.start_page()
        if tag in _ONLY_TEXT:
            return
        if tag == "tr":
            self.flow.start_row()
        elif tag == "thead":
            self._head_depth = self.flow.row_depth + 1
        elif tag == "br":
            self.flow.write("\n")
        elif tag == "input":
            self.flow.write_run(f" {_filled_in(attributes)} ", _INLINE._replace(is_live=element.run.is_live))
        elif tag == "option":
            self.flow.write_run(" ", _INLINE)
            self.flow.field(lambda text: "disabled" in attributes or is_prompt(text))
        elif tag in _SOURCES and not element.invisible:
            self.flow.write_run(f" {_TICKS.get(attributes.get('alt', '').strip().lower(), '')} ", _INLINE)
            self.flow.insert(_source(tag, attributes, style))
        elif tag == "a" and _DATA_URI.match(attributes.get("href", "")):
            self.flow.insert(_inline_file(attributes["href"], 0, 0))
        if tag == "iframe":
            self._open[-1] = replace(element, unseen=True)

    def end(self, tag: str) -> None:
        element = self._open.pop()
        self._keys.pop()
        if tag == "style" and self._css is not None:
            count = self.stylesheet.rule_count
            self.stylesheet.add("".join(self._css), self._media)
            self.has_late_rules |= self._has_text and self.stylesheet.rule_count > count
            self._css = None
        if element.unseen:
            if tag in _BLOCKS:
                self.flow.write_run(" ", Run(is_live=False))
            return
        if tag == "tr":
            self.flow.end_row()
        elif tag in ("td", "th"):
            is_heading = tag == "th" or self._head_depth == self.flow.row_depth
            self.flow.end_cell(*element.spans, is_heading=is_heading)
        elif element.is_block:
            self.flow.end_paragraph()
        if tag == "table":
            self.flow.end_table()
        elif tag == "thead":
            self._head_depth = 0
        elif tag == "option":
            self.flow.field(None)
        elif tag == "comment":
            remark, self.flow = self.flow.paragraphs(), self._outer.pop()
            self.flow.aside(remark)
        self.flow.kind = self._open[-1].kind
        if element.ends_page:
            self.flow.start_page()

    def data(self, text: str) -> None:
        element = self._open[-1]
        if self._css is not None:
            self._css.append(text)
        elif element.is_marker and not element.unseen:
            self.flow.add_to_marker(text, element.run.font)
        else:
            self._has_text = self._has_text or not (element.unseen or text.isspace())
            self.flow.write_run(text, element.run)

    def comment(self, text: str) -> None:
        """Takes a comment of the markup, which is where LibreOffice puts those of a document's reviewers."""
        if self._has_remarks and self._has_text and "<" not in text:
            remark = Flow(self.flow.budget)
            remark.write(text)
            self.flow.aside(remark.paragraphs())

    def close(self) -> None:
        pass


@lru_cache(1024)
def _element(parent: _Element, tag: str, keys: css.Keys, telling: _Pairs, properties: _Pairs) -> _Element:
    attributes, style = dict(telling), dict(properties)
    display = style.get("display", "none" if "hidden" in attributes else "")
    hides = display == "none" or style.get("mso-hide") in ("all", "screen")
    # A script shows a page that starts hidden as a whole, and a comment shows when the mouse is over it.
    # A form hides a check box to draw a finer one.
    can_hide = tag not in ("html", "body", "comment") and attributes.get("type") not in ("checkbox", "radio")
    can_hide &= ".msocomtxt" not in keys
    is_unchosen = tag == "option" and "selected" not in attributes
    if tag in _UNSEEN or is_unchosen or (hides and can_hide) or keys & _WORD_MARKS:
        return _Element(unseen=True, run=Run(is_live=False))
    visibility = style.get("visibility") if can_hide else None
    invisible = visibility in ("hidden", "collapse") or (parent.invisible and visibility != "visible")
    decoration = style.get("text-decoration", "line-through" if tag in ("s", "strike") else "")
    is_deleted = tag == "del" or attributes.get("showingplchdr") == "t"
    struck = parent.struck or is_deleted or "line-through" in decoration
    family = style.get("font-family", attributes.get("face", "") if tag == "font" else "")
    alignment = style.get("vertical-align", tag)
    offset = css.points(style.get("mso-text-raise", "")) or css.points(alignment)
    offset = 3 if alignment in ("top", "text-top") else offset
    if style.get("position") == "relative" and not offset:
        offset = css.points(style.get("bottom", "")) - css.points(style.get("top", ""))
    is_block = tag in _BLOCKS or display in ("block", "list-item", "table-row")
    # Style sheets set a <sup> on the baseline, and then move it.
    script = 0 if is_block else _SCRIPTS.get(alignment) or _SCRIPTS.get(tag, 0)
    keeps_lines = tag in ("pre", "textarea") or style.get("white-space", "").startswith(
        ("pre", "break-spaces")
    )
    run = Run(
        not (invisible or struck),
        css.first_font(family) if family and family != "inherit" else parent.run.font,
        script or parent.run.script,
        0 if is_block else parent.run.offset + offset,
        parent.run.folds_spaces and not keeps_lines,
    )
    kind, role, listed = parent.kind, attributes.get("role"), style.get("mso-list", "none")
    if keys & _HEADINGS or role == "heading" or style.get("mso-outline-level", "").isdecimal():
        kind = BlockKind.HEADING
    elif keys & _LIST_ITEMS or role == "listitem" or display == "list-item" or "level" in listed:
        kind = BlockKind.LIST_ITEM
    return _Element(
        False,
        invisible,
        struck,
        (parent.is_marker and not is_block) or listed == "ignore",
        kind,
        run,
        is_block,
        style.get("break-after") in ("always", "page"),
        (_span(attributes, "colspan"), _span(attributes, "rowspan")) if tag in ("td", "th") else (1, 1),
    )


def _span(attributes: Mapping[str, str], name: str) -> int:
    value = attributes.get(name, "").strip()[:5]
    return int(value) if value.isdecimal() else 1


def _filled_in(attributes: Mapping[str, str]) -> str:
    kind = attributes.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return CHECKBOXES["checked" in attributes]
    value = attributes.get("value", "")
    return "" if kind in _CONTROLS or value == attributes.get("placeholder") else value


def _source(tag: str, attributes: Mapping[str, str], style: Mapping[str, str]) -> EmbeddedFile | str | None:
    """Returns the file that an element shows, or the cause why that is not read."""
    address = attributes.get(_SOURCES[tag]) or attributes.get("xlink:href", "")
    lengths = (style.get(side) or attributes.get(side, "") for side in ("width", "height"))
    width, height = (0 if "%" in length else css.points(length) / 72 for length in lengths)
    if _DATA_URI.match(address):
        return _inline_file(address, width, height)
    # A mail's reader takes the pictures that have a content id from the mail's own parts.
    if not address.strip() or address.lower().startswith(("cid:", "about:", "javascript:")):
        return None
    hints = " ".join(attributes.get(name, "")[:1000] for name in ("src", "alt", "class", "id", "title"))
    is_decoration = min(width, height) < 5 and _DECORATION.search(hints)
    is_tick = attributes.get("alt", "").strip().lower() in _TICKS
    is_judged = tag != "img" or width or height or "%" in style.get("width", attributes.get("width", ""))
    may_be_scan = objects.is_large(width, height) and (is_judged or _DOCUMENT.search(hints))
    return objects.LINKED if may_be_scan and not (is_decoration or is_tick) else None


def _inline_file(address: str, width: float, height: float) -> EmbeddedFile | None:
    header = address[: address.index(",")].lower()
    if "image/svg" in header or "icon" in header:
        return None
    content = partial(_decoded, address, "base64" in header)
    if "image/" in header:
        return objects.picture(content, width, height)
    return EmbeddedFile("file.html" if "html" in header else "", content)


def _decoded(address: str, is_base64: bool) -> bytes:
    data = unquote_to_bytes(address[address.index(",") + 1 :])
    try:
        return b64decode(data + b"==", b"-_") if is_base64 else data
    except binascii.Error:
        raise refusals.damaged("picture") from None
