"""This module reads the groups, control words and text of one RTF document into a flow."""

import re

from snowsift.documents import refusals
from snowsift.documents.readers import objects, word_styles
from snowsift.documents.readers.flow import CHECKBOXES, MAX_DEPTH, Flow, Paragraph
from snowsift.documents.readers.rtf import fonts
from snowsift.documents.readers.rtf.groups import FORMATTING, Binary, Group, RowLayout, formatting
from snowsift.documents.readers.runs import Run, is_prompt, symbol

_SYMBOL_FIELD = re.compile(r'SYMBOL (\d{1,3}) .*?\\f "([^"]+)"')
_CHARACTERS = (
    dict.fromkeys(("emspace", "enspace", "qmspace", "~"), " ")
    | {"tab": "\t"}
    | {"line": "\n", "column": "\n", "_": "-", "emdash": "\u2014", "endash": "\u2013", "bullet": "\u2022"}
    | {"lquote": "\u2018", "rquote": "\u2019", "ldblquote": "\u201c", "rdblquote": "\u201d"}
)
_PARAGRAPH_ENDS = ("par", "sect", "\n", "\r")
_HEADERS = ("header", "headerl", "headerr", "headerf")
_FOOTERS = ("footer", "footerl", "footerr", "footerf")
_APART = frozenset(
    (*_HEADERS, *_FOOTERS, "footnote", "annotation", "shptxt", "dptxbxtext", "fldinst", "ffdeftext")
)
"""The text of these goes into a flow of its own."""
_SILENT = frozenset(
    (
        "fonttbl",
        "stylesheet",
        "pict",
        "objdata",
        "objclass",
        "sp",
        "pn",
        "nesttableprops",
        "listtext",
        "pntext",
    )
)
"""The text of these goes into no flow, but they hold something else that is needed."""
# A group marked with \* may be skipped by a reader that does not know it. These are known.
_STARRED = _APART | _SILENT | {"shpinst", "do", "formfield", "ffl", "moMath", "moMathPara", "shppict", "cs"}
_SKIPPED = frozenset(
    "colortbl info shprslt nonshppict nonesttables listtable listoverridetable revtbl filetbl xe tc "  # noqa: SIM905
    "pntxta pntxtb ftnsep ftnsepc aftnsep aftnsepc".split()
)
_PARAGRAPH_PROPERTIES = {"outlinelevel": "outline", "ls": "list", "intbl": "in_table", "s": "style"}
_TABLE_WORDS = frozenset(("intbl", "itap", "cell", "row", "nestcell", "nestrow"))
_LAYOUT_WORDS = frozenset(("trowd", "trhdr", "clvmrg", "clmrg", "cellx"))
_MAX_TABLE_DEPTH = 20
_MAX_VALUES = 100


class Reader:
    def __init__(self, body: Flow, document_fonts: fonts.Fonts) -> None:
        self.margins: dict[tuple[Paragraph, ...], bool] = {}
        """This maps the text of each header to true, and that of each footer to false."""
        self._fonts = document_fonts
        self._groups = [Group(body)]
        self._styles = word_styles.Styles()
        self._layouts = {body: RowLayout()}
        self._form: dict[str, int] = {}
        self._prompt = ""
        self._to_skip = 0
        self._high_surrogate = ""

    @property
    def depth(self) -> int:
        return len(self._groups) - 1

    def open(self) -> None:
        self._to_skip = 0
        if len(self._groups) > MAX_DEPTH:
            raise refusals.damaged("RTF document")
        self._groups.append(group := self._groups[-1].inner())
        if group.destination == "stylesheet" and group.style is None:
            # A style without a number is the first.
            group.style = {}

    def close(self) -> None:
        self._to_skip = 0
        if len(self._groups) == 1:
            return
        closed, group = self._groups.pop(), self._groups[-1]
        if closed.flow is not group.flow:
            self._layouts.pop(closed.flow, None)
            self._place(closed, group)
        elif closed.style and group.style is None and not closed.skipped:
            self._styles.define(closed.style.get("key", "s0")).update(closed.style)
        elif closed.binary and closed.binary is not group.binary and not self._is_hidden(closed):
            if closed.binary.is_file:
                content = closed.binary.content
                group.flow.insert(objects.ole_object(lambda: objects.ole_native(content())))
            # An object's picture is only its preview.
            elif closed.destination == "pict" and not (group.binary and group.binary.is_file):
                group.flow.insert(closed.binary.picture())
        elif closed.destination == "fldrslt" and group.destination != "fldrslt":
            group.flow.field(None)

    def binary(self, data: bytes) -> None:
        group = self._groups[-1]
        if group.binary and not group.skipped and group.destination in ("pict", "objdata"):
            group.binary.raw = data

    def text(self, escaped: memoryview) -> None:
        group = self._groups[-1]
        if group.skipped:
            return
        if group.binary and group.destination in ("pict", "objdata"):
            group.binary.hexadecimal.append(escaped)
            return
        is_name = group.destination == "fonttbl"
        text, self._to_skip = self._fonts.decoded(
            bytes(escaped), None if is_name else group.font, self._to_skip
        )
        self._write(text)

    def control(self, word: str, value: int, has_value: bool) -> None:
        group = self._groups[-1]
        if group.starred:
            group.starred = False
            group.skipped |= word not in _STARRED
        if group.skipped:
            return
        if word == "*":
            group.starred = True
        elif word in _SKIPPED:
            group.skipped = True
        elif word in _APART or word in _SILENT or word in ("object", "fldrslt"):
            self._enter(group, word)
        elif word == "u":
            self._unicode(value)
        elif word == "line" and group.destination not in _SILENT and not self._is_hidden(group):
            group.flow.write("\n")
        elif word in _CHARACTERS:
            self._write("" if self._to_skip else _CHARACTERS[word])
            self._to_skip = max(0, self._to_skip - 1)
        elif word in fonts.WORDS:
            self._fonts.control(word, value, group.font)
        elif group.style is not None:
            self._define(group.style, word, value, has_value)
        elif group.binary and (group.destination == "pict" or word == "objemb"):
            if len(group.binary.values) < _MAX_VALUES:
                group.binary.values[word] = value
        else:
            self._set(group, word, value, has_value)
            if not group.deleted and (group.destination not in _SILENT or word == "nestrow"):
                self._lay_out(group, word, value)

    def _enter(self, group: Group, word: str) -> None:
        if len(self._groups) == 1 or (word == "fldrslt" and not self._prompt):
            return
        if word in _APART:
            group.flow, group.binary, group.direct, group.paragraph = Flow(group.flow.budget), None, {}, {}
            self._layouts[group.flow] = RowLayout()
        elif word in ("pict", "object"):
            group.binary = Binary()
        elif word == "fldrslt":
            group.flow.field(self._prompt.__eq__)
            self._prompt = ""
        group.destination = word

    def _place(self, closed: Group, group: Group) -> None:
        destination = closed.destination
        if destination in _HEADERS or destination in _FOOTERS:
            self.margins.setdefault(closed.flow.margin(), destination in _HEADERS)
        elif destination in ("fldinst", "ffdeftext"):
            text = "\n\n".join(paragraph.text for paragraph in closed.flow.paragraphs())
            if destination == "fldinst":
                group.flow.write_run(self._field(text), self._run(group)._replace(font=""))
            elif is_prompt(text):
                self._prompt = " ".join(text.split())
        elif not self._is_hidden(group) or (destination == "annotation" and not group.deleted):
            group.flow.aside(
                closed.flow.paragraphs() if destination != "footnote" or self._run(group).is_live else ()
            )

    def _field(self, instruction: str) -> str:
        """Returns what a field shows, for the kinds whose result is not stored beside them."""
        chosen, default = self._form.pop("ffres", 25), self._form.pop("ffdefres", 0)
        chosen = default if chosen == 25 else chosen  # The format's way to say "unchanged".
        if instruction.startswith("FORMCHECKBOX"):
            return CHECKBOXES[bool(chosen)]
        if instruction.startswith("FORMDROPDOWN"):
            shown = "".join(instruction.split("\n")[1:][chosen : chosen + 1])
            return "" if chosen == 0 and is_prompt(shown) else shown
        found = _SYMBOL_FIELD.match(instruction)
        return symbol(found[2], int(found[1])) if found else ""

    def _define(self, style: dict[str, object], word: str, value: int, has_value: bool) -> None:
        if word in ("s", "cs"):
            style["key"] = f"s{value}"
        elif word == "sbasedon":
            style["based_on"] = f"s{value}"
        elif word in FORMATTING:
            style |= formatting(word, value, has_value)
        elif word in ("outlinelevel", "ls"):
            style[_PARAGRAPH_PROPERTIES[word]] = value

    def _set(self, group: Group, word: str, value: int, has_value: bool) -> None:
        if word == "f":
            group.font = value
        elif word == "plain":
            group.font, group.deleted, group.direct = None, False, {}
        elif word == "pard":
            group.paragraph = {}
        elif word in FORMATTING:
            group.direct = {**group.direct, **formatting(word, value, has_value)}
        elif word == "cs":
            group.direct = {**group.direct, "style": value}
        elif word in _PARAGRAPH_PROPERTIES:
            group.paragraph = {**group.paragraph, _PARAGRAPH_PROPERTIES[word]: value}
        elif word in ("pnlvlblt", "pnlvlbody") and group.destination == "pn":
            self._groups[-2].paragraph = {**self._groups[-2].paragraph, "list": 1}
        elif word in ("deleted", "mvf"):
            group.deleted = bool(value)
        elif word == "uc":
            group.stand_ins = max(0, value)
        elif word in ("ffres", "ffdefres"):
            self._form[word] = value
        elif word == "ffl":
            group.flow.write("\n")

    def _lay_out(self, group: Group, word: str, value: int) -> None:
        flow = group.flow
        if word in _PARAGRAPH_ENDS and group.direct.get("vanish"):
            flow.write_run(" ", Run(is_live=False))
        elif word in _PARAGRAPH_ENDS:
            flow.end_paragraph()
            if not group.paragraph.get("in_table") and not flow.in_row:
                flow.end_table()
        elif word == "page":
            flow.break_page()
        elif word == "pagebb" and value:
            flow.start_page()
        elif word in _LAYOUT_WORDS:
            self._layouts[flow].control(word, value)
        elif word in _TABLE_WORDS:
            self._lay_out_table(flow, word, value)

    def _lay_out_table(self, flow: Flow, word: str, value: int) -> None:
        depth = {"itap": min(value, _MAX_TABLE_DEPTH), "nestcell": 2, "row": 0, "nestrow": 0}.get(word, 1)
        while flow.row_depth < depth:
            flow.start_row()
        while flow.row_depth > 1 and word in ("cell", "row"):
            flow.end_row()
        if word == "cell":
            self._layouts[flow].end_cell(flow)
        elif word == "row":
            self._layouts[flow].end_row(flow)
        elif word == "nestcell":
            flow.end_cell()
        elif word == "nestrow" and flow.row_depth > 1:
            flow.end_row()

    def _unicode(self, value: int) -> None:
        code = value & 0xFFFF
        self._to_skip = self._groups[-1].stand_ins
        if 0xD800 <= code < 0xDC00:
            self._high_surrogate = chr(code)
        else:
            pair, self._high_surrogate = self._high_surrogate + chr(code), ""
            self._write(pair.encode("utf-16", "surrogatepass").decode("utf-16", "ignore"))

    def _write(self, text: str) -> None:
        group = self._groups[-1]
        if not text or group.deleted:
            return
        if group.destination not in _SILENT:
            run = self._run(group)
            if run.is_live:
                group.flow.kind = word_styles.kind(self._style(group.paragraph), group.paragraph)
            # A field's instruction is no text, whatever its font, and some programs hide it.
            group.flow.write_run(text, Run() if group.destination == "fldinst" else run)
        elif group.destination == "fonttbl":
            self._fonts.add_to_name(group.font, text)
        elif group.destination in ("listtext", "pntext"):
            group.flow.add_to_marker(text, self._fonts.name(group.font))
        elif group.style is not None:
            group.style["name"] = (group.style.get("name", "") + text)[:100].rstrip(";")
        elif group.binary and group.destination == "objclass":
            group.binary.program = text

    def _style(self, properties: word_styles.Properties) -> word_styles.Properties:
        return self._styles[f"s{properties['style']}" if "style" in properties else ""]

    def _run(self, group: Group) -> Run:
        character = self._style(group.direct)
        run = word_styles.run(self._style(group.paragraph), character, group.direct)
        is_live = run.is_live and not group.deleted and character.get("name") != "Placeholder Text"
        return Run(is_live, self._fonts.name(group.font), run.script, run.offset)

    def _is_hidden(self, group: Group) -> bool:
        return group.deleted or bool(group.direct.get("vanish"))
