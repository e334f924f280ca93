"""This module reads one part of a DOCX, such as its body or its footnotes, into a flow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from snowsift.documents import refusals
from snowsift.documents.readers import objects, word_styles
from snowsift.documents.readers.docx import drawings
from snowsift.documents.readers.docx.definitions import (
    OFF,
    TELLING,
    Definitions,
    Target,
    local,
    number,
    set_property,
)
from snowsift.documents.readers.flow import CHECKBOXES, MAX_DEPTH, Budget, Flow, Paragraph
from snowsift.documents.readers.runs import Run, is_prompt, symbol

Asides = dict[tuple[str, str], tuple[Paragraph, ...]]

_NOTES = ("footnote", "endnote", "comment")
_REFERENCES = {f"{kind}Reference": kind for kind in _NOTES}
_REMOVED = ("del", "moveFrom")
_SKIPPED = frozenset(
    (*_REMOVED, "tabs", "rt", *(f"{each}PrChange" for each in ("p", "r", "tc", "tr", "tbl")))
)
_MAY_SKIP = _SKIPPED | {"Fallback", "drawing", "pict", "object"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "cr": "\n", "noBreakHyphen": "-", "den": "/"}
_FORMATTING = ("rPr", "pPr", "numPr")
_MAX_CHOICES = 10_000


@dataclass(slots=True)
class _Story:
    """A story is the state of one flow, which waits while a text box or a note is read."""

    flow: Flow
    key: tuple[str, str] = ("", "")
    paragraph: dict[str, Any] = field(default_factory=dict)
    mark: dict[str, Any] = field(default_factory=dict)
    """This formats the paragraph's end. Where that is deleted or hidden, the next paragraph joins it."""
    direct: dict[str, Any] = field(default_factory=dict)
    cells: list[dict[str, Any]] = field(default_factory=list)
    """This has the arguments of `end_cell` for each open row."""


class Part(Target):
    """A part is read by local names, which both kinds of DOCX, drawings and formulas share.

    Notes are put into `asides`, and taken out where the text refers to them.
    """

    def __init__(
        self, asides: Asides, budget: Budget, definitions: Definitions, files: drawings.Files
    ) -> None:
        self._story = _Story(Flow(budget))
        self.flow = self._story.flow
        self._asides, self._definitions = asides, definitions
        self._drawings = drawings.Drawings(files)
        self._outer: list[_Story] = []
        self._path = [""]
        self._skipping = 0
        self._written = self._written_before_choice = 0
        self._form: dict[str, str] = {}
        self._choices: list[str] = []
        self._controls: list[dict[str, str]] = []

    def start(self, tag: str, qualified: Mapping[str, str]) -> None:
        name, story, parent = tag.rpartition("}")[2], self._story, self._path[-1]
        if len(self._path) + self._skipping > MAX_DEPTH:
            raise refusals.damaged("DOCX")
        if self._skipping or (name in _MAY_SKIP and self._skips(name)):
            if not self._skipping and name in _REMOVED and self._path[-2:] == ["pPr", "rPr"]:
                story.mark["is_deleted"] = True
            self._skipping += 1
            return
        self._path.append(name)
        if name == "r":
            story.direct = {}
        elif name == "p":
            story.paragraph, story.mark = {}, {}
        elif name in ("t", "pPr", "numPr") or (name == "rPr" and not qualified):
            pass
        elif parent in _FORMATTING and name not in ("rPr", "pageBreakBefore"):
            if name in TELLING:
                of_run = story.mark if self._path[-3] == "pPr" else story.direct
                set_property(of_run if parent == "rPr" else story.paragraph, name, local(qualified))
            self._path.pop()
            self._skipping = 1
        elif name in _CHARACTERS:
            self._write(_CHARACTERS[name])
        elif name in drawings.STARTS:
            self._drawings.start(name, qualified)
        elif name == "AlternateContent":
            self._written_before_choice = self._written
        elif name == "lastRenderedPageBreak":
            story.flow.start_page()
        else:
            attributes = local(qualified)
            self._start_text(name, attributes)
            self._start_table(name, attributes)
            self._start_form(name, parent, attributes)

    def _skips(self, name: str) -> bool:
        if name == "Fallback":
            # A fallback repeats its choice for older readers.
            return self._written > self._written_before_choice
        return name in _SKIPPED or not self._run(("vanish",)).is_live

    def _start_text(self, name: str, attributes: Mapping[str, str]) -> None:
        flow = self._story.flow
        if name == "br" and attributes.get("type") == "page":
            flow.break_page()
        elif name == "br":
            flow.write_run("\n", self._run(("vanish",)))
        elif name == "pageBreakBefore" and attributes.get("val", "1") not in OFF:
            flow.start_page()
        elif name == "rPr":
            # DrawingML has attributes where Word has elements.
            raised = number(attributes.get("baseline", ""))
            self._story.direct |= {
                "strike": attributes.get("strike", "noStrike") != "noStrike",
                "script": (raised > 0) - (raised < 0),
            }
        elif name == "sym":
            sign = symbol(attributes.get("font", ""), int(attributes.get("char", "20")[:4], 16))
            flow.write_run(sign, self._run()._replace(font=""))
        elif name == "txbxContent" or name in _NOTES:
            self._outer.append(self._story)
            self._story = _Story(Flow(flow.budget), (name, attributes.get("id", "")))
        elif name in _REFERENCES:
            note = self._asides.pop((_REFERENCES[name], attributes.get("id", "")), ())
            flow.aside(note if name == "commentReference" or self._run().is_live else ())
        elif name in ("altChunk", "chart", "relIds"):
            part = self._asides.pop(("part", attributes.get("id") or attributes.get("dm", "")), ())
            self._written += len(part)
            flow.aside(part, is_own=name == "altChunk")
        elif name == "subDoc":
            flow.insert(objects.LINKED)
        elif name == "textpath":
            shape = Flow(flow.budget)
            shape.write(attributes.get("string", ""))
            flow.aside(shape.paragraphs())

    def _start_table(self, name: str, attributes: Mapping[str, str]) -> None:
        flow, cells, value = self._story.flow, self._story.cells, attributes.get("val", "")
        if name == "tr":
            flow.start_row()
            cells.append({})
        elif not cells:
            return
        elif name == "gridBefore" and number(value):
            flow.end_cell(int(number(value)))
        elif name == "tblHeader":
            cells[-1]["is_heading"] = value not in OFF
        elif name == "gridSpan":
            cells[-1]["width"] = int(number(value))
        elif name == "vMerge":
            cells[-1]["continues"] = value != "restart"

    def _start_form(self, name: str, parent: str, attributes: Mapping[str, str]) -> None:
        flow, value = self._story.flow, attributes.get("val", "1")
        if name == "sdt":
            self._controls.append({})
        elif name in ("showingPlcHdr", "docPart", "checkbox") and self._controls:
            self._controls[-1][name] = value
        elif name == "sdtContent" and self._controls and _shows_prompt(self._controls[-1]):
            # A program that fills a form in may leave the flag set, so the text is compared as well.
            known = self._definitions.prompts.get(self._controls[-1].get("docPart", ""), [])
            prompts = {" ".join(text.split()) for text in known if text.strip()}
            flow.field(lambda text: not prompts or text in prompts or is_prompt(text))
        elif name == "listEntry" and len(self._choices) < _MAX_CHOICES:
            self._choices.append(value)
        elif parent in ("checkBox", "ddList") and name in ("checked", "result", "default"):
            self._form[name] = value
        elif parent == "textInput" and name == "default" and is_prompt(value):
            self._form["prompt"] = prompt = " ".join(value.split())
            flow.field(prompt.__eq__)
        elif name == "fldChar" and attributes.get("fldCharType") == "end" and self._form.pop("prompt", ""):
            flow.field(None)

    def end(self, tag: str) -> None:
        if self._skipping:
            self._skipping -= 1
            return
        name, story = self._path.pop(), self._story
        flow = story.flow
        if name in ("t", "r", "rPr", "pPr"):
            return
        if name in ("p", "altChunk"):
            self._end_paragraph()
        elif name == "tc" and story.cells:
            flow.end_cell(**story.cells[-1])
            story.cells[-1] = {"is_heading": story.cells[-1].get("is_heading", False)}
        elif name == "tr":
            flow.end_row()
            story.cells.pop()
        elif name == "tbl":
            flow.end_table()
        elif name in ("blipFill", "shape", "pict", "object"):
            found = self._drawings.end(name)
            self._written += bool(found)
            flow.insert(found)
        elif name == "sdt" and _shows_prompt(self._controls.pop()):
            flow.field(None)
        elif name in ("checkBox", "ddList"):
            flow.write_run(self._filled_in(name), Run(self._run().is_live))
            self._form, self._choices = {}, []
        elif name == "txbxContent" or name in _NOTES:
            text, self._story = flow.paragraphs(), self._outer.pop()
            if name not in _NOTES:
                self._story.flow.aside(text)
            elif text:
                self._asides[story.key] = text

    def data(self, text: str) -> None:
        if self._path[-1] == "t" and not self._skipping:
            self._written += len(text)
            self._write(text)

    def _write(self, text: str) -> None:
        run = self._run()
        # A program that fills a form in may leave the style of its prompt, so the text counts as well.
        if self._story.direct.get("rStyle") == "PlaceholderText" and is_prompt(text):
            run = run._replace(is_live=False)
        # In a formula, the place of a run makes it an exponent or an index.
        if len(self._path) > 3 and self._path[-3] in ("sup", "sub"):
            run = run._replace(script=1 if self._path[-3] == "sup" else -1)
        self._story.flow.write_run(text, run)

    def _run(self, only: tuple[str, ...] = ()) -> Run:
        """Returns the formatting of the current run, or `only` some properties of it."""
        direct = self._story.direct
        layers = self._paragraph_style(), self._definitions.styles[direct.get("rStyle", "")], direct
        if only:
            return word_styles.run(*({key: each[key] for key in only if key in each} for each in layers))
        return word_styles.run(*layers)

    def _paragraph_style(self) -> word_styles.Properties:
        return self._definitions.styles[self._story.paragraph.get("pStyle", self._definitions.default_style)]

    def _end_paragraph(self) -> None:
        story, style = self._story, self._paragraph_style()
        story.flow.kind = word_styles.kind(style, story.paragraph)
        if story.mark.get("vanish") and not story.mark.get("specVanish"):
            story.flow.write_run(" ", Run(is_live=False))
        elif not story.mark.get("is_deleted"):
            merged = {**style, **story.paragraph}
            if merged.get("list"):
                story.flow.marker = self._definitions.bullet(merged["list"], merged.get("ilvl", "0"))
            story.flow.end_paragraph()
        story.mark = {}

    def _filled_in(self, kind: str) -> str:
        state = self._form.get("checked" if kind == "checkBox" else "result", self._form.get("default", "0"))
        if kind == "checkBox":
            return CHECKBOXES[state not in OFF]
        chosen = "".join(self._choices[int(state) :][:1])
        return "" if state == "0" and is_prompt(chosen) else chosen


def _shows_prompt(control: Mapping[str, str]) -> bool:
    return control.get("showingPlcHdr", "0") not in OFF and "checkbox" not in control
