"""This module resolves the styles of DOCX and RTF, which share Word's model of formatting."""

import re
from collections.abc import Mapping
from typing import Any

from snowsift.documents.model import BlockKind
from snowsift.documents.readers.runs import Run

Properties = Mapping[str, Any]
"""The keys are name, based_on, strike, dstrike, vanish, font, script, offset, outline and list."""

_MAX_STYLES = 10_000
_MAX_ANCESTORS = 30
# Word names its own styles in English, whatever the language of their ids.
_HEADING = re.compile(r"heading ?[1-9]|title", re.IGNORECASE)
_LIST = re.compile(r"list ?(?:bullet|number)? ?\d?", re.IGNORECASE)
_BODY_LEVEL = 9
_RUN_KEYS = frozenset(("strike", "dstrike", "vanish", "font", "script", "offset"))
_PLAIN = Run()


class Styles:
    def __init__(self) -> None:
        self._own: dict[str, dict[str, Any]] = {}
        self._resolved: dict[str, Properties] = {}

    def define(self, key: str) -> dict[str, Any]:
        """Returns the properties of a new style, for the caller to fill in."""
        self._resolved = {}
        properties: dict[str, Any] = {}
        if len(self._own) < _MAX_STYLES:
            self._own[key] = properties
        return properties

    def __getitem__(self, key: str) -> Properties:
        """Returns a style's properties with those that it inherits. An undefined style has only its name."""
        if (found := self._resolved.get(key)) is not None:
            return found
        merged: dict[str, Any] = {}
        own = self._own.get(key, {"name": key})
        for _ in range(_MAX_ANCESTORS):
            merged = _implied(own.get("name", "")) | own | merged
            if not (own := self._own.get(own.get("based_on", "\0"), {})):
                break
        if len(self._resolved) < _MAX_STYLES:
            self._resolved[key] = merged
        return merged


def run(paragraph: Properties, character: Properties, direct: Properties) -> Run:
    """Returns the formatting of text that has these two styles and this formatting of its own."""
    merged = {**paragraph, **character, **direct}
    if _RUN_KEYS.isdisjoint(merged):
        return _PLAIN
    # Where both styles strike out or hide, they cancel each other.
    is_out = merged.get("dstrike") or any(
        direct.get(key, paragraph.get(key, False) != character.get(key, False))
        for key in ("strike", "vanish")
        if key in merged
    )
    return Run(not is_out, merged.get("font", ""), merged.get("script", 0), merged.get("offset", 0))


def kind(paragraph: Properties, direct: Properties) -> BlockKind:
    if 0 <= direct.get("outline", paragraph.get("outline", _BODY_LEVEL)) < _BODY_LEVEL:
        return BlockKind.HEADING
    return BlockKind.LIST_ITEM if direct.get("list", paragraph.get("list")) else BlockKind.PARAGRAPH


def _implied(name: str) -> dict[str, Any]:
    name = name.strip()
    return {"outline": 0} if _HEADING.fullmatch(name) else {"list": "style"} if _LIST.fullmatch(name) else {}
