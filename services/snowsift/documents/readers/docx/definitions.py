"""This module reads the parts of a DOCX that its text refers to: relations, styles, lists and prompts."""

import posixpath
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from snowsift.documents import refusals
from snowsift.documents.readers.runs import as_shown
from snowsift.documents.readers.word_styles import Styles

OFF = ("0", "false", "off")
_MAX_RELATIONS = 1_000_000
_MAX_DEFINITIONS = 100_000
_SCRIPTS = {"superscript": 1, "subscript": -1}


class Target:
    """A target takes a parser's events, so that no tree is built."""

    def doctype(self, *_: object) -> None:
        # Word writes none, and it is where entities that expand without bound would be defined.
        raise refusals.damaged("DOCX")

    def close(self) -> None:
        pass


class Relations(Target):
    def __init__(self, folder: str) -> None:
        self.parts: dict[str, tuple[str, str]] = {}
        self._folder = folder

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self.parts) > _MAX_RELATIONS:
            raise refusals.damaged("DOCX")
        if "Target" in attributes and attributes.get("TargetMode") != "External":
            part = posixpath.normpath(posixpath.join("/", self._folder, unquote(attributes["Target"])))
            self.parts[attributes.get("Id", "")] = (attributes.get("Type", "").rpartition("/")[2], part[1:])


class Definitions(Target):
    """The definitions are read from the styles, the numbering and the glossary, in any order."""

    def __init__(self) -> None:
        self.styles = Styles()
        self.default_style = ""
        self.prompts: dict[str, list[str]] = {}
        """This has the paragraphs of each prompt, by its name."""
        self._lists: dict[str, str] = {}
        self._bullets: dict[tuple[str, str], dict[str, Any]] = {}
        self._path = [""]
        self._id = ""
        self._properties: dict[str, Any] = {}
        self._prompt = [""]

    def bullet(self, list_id: str, level: str) -> str:
        """Returns the bullet of a list's items, which may be a check box. A number gives none."""
        found = self._bullets.get((self._lists.get(list_id, ""), level), {})
        text = found.get("text", "")
        return as_shown(text, found.get("font", "")) if len(text) == 1 else ""

    def start(self, tag: str, qualified: Mapping[str, str]) -> None:
        name, attributes, parent = tag.rpartition("}")[2], local(qualified), self._path[-1]
        value = attributes.get("val", "")
        self._path.append(name)
        if len(self._path) + len(self._lists) + len(self._bullets) + len(self.prompts) > _MAX_DEFINITIONS:
            raise refusals.damaged("DOCX")
        if name == "style" and "styleId" in attributes:
            self._properties = self.styles.define(attributes["styleId"])
            if attributes.get("type") == "paragraph" and attributes.get("default", "0") not in OFF:
                self.default_style = attributes["styleId"]
        elif name in ("abstractNum", "num"):
            self._id = attributes.get("abstractNumId") or attributes.get("numId", "")
        elif name == "abstractNumId":
            self._lists[self._id] = value
        elif name == "lvl" and parent == "abstractNum":
            self._properties = self._bullets[self._id, attributes.get("ilvl", "0")] = {}
        elif name == "name" and parent == "docPartPr":
            self._prompt = self.prompts[value] = [""]
        elif name == "p" and len(self._prompt) < 100:
            self._prompt.append("")
        elif name in ("name", "basedOn", "lvlText"):
            self._properties[{"basedOn": "based_on", "lvlText": "text"}.get(name, name)] = value
        elif parent in ("rPr", "pPr", "numPr") and not self._path[-3].endswith("Change"):
            set_property(self._properties, name, attributes)

    def end(self, tag: str) -> None:
        if self._path.pop() in ("style", "lvl"):
            self._properties = {}

    def data(self, text: str) -> None:
        if self._path[-1] == "t":
            self._prompt[-1] = (self._prompt[-1] + text)[:10_000]


TELLING = frozenset(
    "strike dstrike vanish specVanish vertAlign position rFonts outlineLvl numId ilvl rStyle pStyle".split()  # noqa: SIM905
)
"""These are the elements that `set_property` notes."""


def local(qualified: Mapping[str, str]) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in qualified.items()}


def number(text: str) -> float:
    """Returns the number that an attribute begins with, or zero."""
    try:
        return max(-1e12, min(1e12, float(text.rstrip("%fptincmx"))))
    except ValueError:
        return 0


def set_property(properties: dict[str, Any], name: str, attributes: Mapping[str, str]) -> None:
    """Notes one element of a run's or a paragraph's formatting, if it bears on the meaning."""
    value = attributes.get("val", "1")
    if name in ("strike", "dstrike", "vanish", "specVanish"):
        properties[name] = value not in OFF
    elif name == "vertAlign":
        properties["script"] = _SCRIPTS.get(value, 0)
    elif name == "position":
        properties["offset"] = number(value) / (1 if value.endswith("pt") else 2)
    elif name == "rFonts" and ("ascii" in attributes or "asciiTheme" in attributes):
        properties["font"] = "" if "asciiTheme" in attributes else attributes["ascii"]
    elif name == "outlineLvl":
        properties["outline"] = number(value)
    elif name == "numId":
        properties["list"] = "" if value == "0" else value
    elif name in ("ilvl", "rStyle", "pStyle"):
        properties[name] = value
