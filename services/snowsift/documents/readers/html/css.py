"""This module finds the CSS that bears on an element's meaning, in its `style` and in simple rules.

A selector may have names, classes and ids, and say what they descend from. Other rules are passed over.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

_PROPERTIES = re.compile(
    r"display|visibility|mso-(?:hide|list|text-raise|outline-level)|text-decoration(?:-line)?|font(?:-family)?"
    r"|vertical-align|position|top|bottom|white-space|(?:page-)?break-(?:before|after)|width|height",
    re.IGNORECASE,
)
_SYNONYMS = {"text-decoration-line": "text-decoration", "font": "font-family"} | {
    f"page-break-{side}": f"break-{side}" for side in ("before", "after")
}
_COMPOUND = re.compile(r"(?:\*|[\w-]+)?(?:[.#][\w-]+)*")
_PART = re.compile(r"[.#]?[\w-]+")
_DATA = re.compile(r"data:[^)]{200,}")
_LENGTH = re.compile(r"(-?\d{0,6}\.?\d{1,6})\s*(px|pt|in|cm|mm|em|rem|ex|%|)")
_POINTS = {
    "px": 0.75,
    "": 0.75,
    "pt": 1,
    "in": 72,
    "cm": 28.35,
    "mm": 2.835,
    "em": 12,
    "rem": 12,
    "ex": 6,
    "%": 0.12,
}
_MAX_CHARACTERS = 2_000_000
_MAX_RULES_A_KEY = 200
_MAX_ANCESTORS = 40

Keys = frozenset[str]
"""These are an element's name, its classes after a full stop, and its id after a #, in lower case."""
_Declarations = dict[str, tuple[bool, str]]
"""This maps a property to whether it is important, and its value."""


class _Rule(NamedTuple):
    rank: tuple[int, ...]
    own: Keys
    ancestors: list[tuple[bool, Keys]]
    """These go outwards, each with whether it must be the very parent of the one before."""
    declarations: _Declarations


class Stylesheet:
    def __init__(self) -> None:
        self.rule_count = 0
        self._rules: dict[str, list[_Rule]] = {}
        self._characters = 0
        self._inline = lru_cache(1024)(_declarations)

    def add(self, css: str, media: str = "") -> None:
        import tinycss2

        css = _DATA.sub("", css)
        self._characters += len(css)
        if self._characters <= _MAX_CHARACTERS:
            self._add_rules(tinycss2.parse_stylesheet(css, True, True), media)

    def style(self, keys: Keys, ancestors: Sequence[Keys], inline: str) -> Mapping[str, str]:
        """Returns an element's own properties, in lower case. Its parent is the last ancestor."""
        if not (self._rules or inline):
            return {}
        rules = [
            rule
            for key in keys
            for rule in self._rules.get(key, ())
            if rule.own <= keys and _descends(rule.ancestors, ancestors[-_MAX_ANCESTORS:])
        ]
        layers = [rule.declarations for rule in sorted(rules, key=lambda rule: rule.rank)]
        if inline and _PROPERTIES.search(inline):
            layers.append(self._inline(_DATA.sub("", inline)[:_MAX_CHARACTERS]))
        found: _Declarations = {}
        for layer in layers:
            found |= {name: value for name, value in layer.items() if value[0] >= found.get(name, value)[0]}
        return {name: value for name, (_, value) in found.items()}

    def _add_rules(self, rules: Iterable[Any], media: str) -> None:
        import tinycss2

        kinds = {each.strip().removeprefix("only ") for each in media.lower().split(",")}
        on_screen = bool(kinds & {"", "all", "screen"})
        if not on_screen and "print" not in kinds:
            return
        for rule in rules:
            if rule.type == "at-rule" and rule.lower_at_keyword == "media" and rule.content and not media:
                self._add_rules(
                    tinycss2.parse_rule_list(rule.content, True, True), _text(rule.prelude) or "all"
                )
            elif rule.type == "qualified-rule":
                declarations = _declarations(rule.content)
                if not on_screen:
                    # What shows either on the screen or on paper is read.
                    declarations = {
                        name: value
                        for name, value in declarations.items()
                        if name.startswith("break")
                        or (name in ("display", "visibility") and value[1] not in ("none", "hidden"))
                    }
                for selector in _text(rule.prelude).split(",") if declarations else ():
                    self._add_rule(selector, declarations)

    def _add_rule(self, selector: str, declarations: _Declarations) -> None:
        steps = re.findall(r"(>?)\s*([^\s>]+)", selector.strip()[:1000])
        if not steps or not all(_COMPOUND.fullmatch(compound) for _, compound in steps):
            return
        keys = [frozenset(_PART.findall(compound)) for _, compound in steps]
        parts = [part for each in keys for part in each]
        rank = (*(sum(part[0] == sign for part in parts) for sign in "#."), len(parts), self.rule_count)
        ancestors = [(bool(sign), each) for (sign, _), each in zip(steps[:0:-1], keys[-2::-1], strict=True)]
        # An id or a class sorts before a name, and fewer elements have it.
        rules = self._rules.setdefault(min(keys[-1], default=""), [])
        if len(rules) < _MAX_RULES_A_KEY:
            rules.append(_Rule(rank, keys[-1], ancestors, declarations))
            self.rule_count += 1


@lru_cache(1024)
@lru_cache(1024)
def keys_of(tag: str, classes: str, own_id: str) -> Keys:
    if not (classes or own_id):
        return frozenset((tag, ""))
    return frozenset((tag, "", *(f".{name}" for name in classes.lower().split()), f"#{own_id.lower()}"))


def points(length: str) -> float:
    """Returns a length in points, or zero. A relative one is taken from type of 12 points."""
    found = _LENGTH.match(length.strip())
    return float(found[1]) * _POINTS[found[2]] if found else 0


def first_font(families: str) -> str:
    """Returns the first family of a `font-family`, a `face`, or a `font` with its size before them."""
    first = families.partition(",")[0][-100:]
    return re.sub(r"^.*\d(?:px|pt|em|%)\S*\s", "", first).strip("\"' ")


def _descends(wanted: list[tuple[bool, Keys]], ancestors: Sequence[Keys]) -> bool:
    outwards = reversed(ancestors)
    return all(
        keys <= next(outwards, frozenset()) if is_parent else any(keys <= each for each in outwards)
        for is_parent, keys in wanted
    )


def _declarations(content: Any) -> _Declarations:
    import tinycss2

    found: _Declarations = {}
    for each in tinycss2.parse_declaration_list(content, True, True):
        if each.type == "declaration" and _PROPERTIES.fullmatch(each.name):
            found[_SYNONYMS.get(each.lower_name, each.lower_name)] = each.important, _text(each.value)
    return found


def _text(tokens: Any) -> str:
    import tinycss2

    try:
        return str(tinycss2.serialize(tokens)).strip().lower()
    except (RecursionError, TypeError):
        return ""
