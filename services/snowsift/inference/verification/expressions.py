"""This module reads combinations of concepts, such as `falls and not (stroke or seizure)`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc import requests

MOST_CONCEPTS, MOST_OVERLAPPING = 6, 4
_MOST_TOKENS = 100
_WORDS = ("and", "or", "not")
_Test = Callable[[Mapping[str, bool]], bool]


@dataclass(frozen=True)
class Expression:
    text: str
    concept_ids: Sequence[str]
    test: _Test

    def holds(self, truths: Sequence[bool]) -> bool:
        return self.test(dict(zip(self.concept_ids, truths, strict=True)))


def parse(text: str) -> Expression:
    """Returns the expression. A concept that is called `and`, `or` or `not` stands alone, or in quotes."""
    tokens = re.findall(r'"[^"]+"|[()]|[^\s()]+', requests.checked_text(text, "expressions", 2000))
    if len(tokens) == 1 and tokens[0].lower() in _WORDS:
        tokens = [f'"{tokens[0]}"']
    if len(tokens) > _MOST_TOKENS:
        raise InvalidArgument(
            f"An expression can have {_MOST_TOKENS} words and brackets.", field="expressions"
        )
    parser = _Parser(tokens)
    test = parser.either()
    parser.expect("", "`and` or `or`")
    if len(parser.concept_ids) > MOST_CONCEPTS:
        raise InvalidArgument(f"An expression can combine {MOST_CONCEPTS} concepts.", field="expressions")
    return Expression(" ".join(tokens).replace("( ", "(").replace(" )", ")"), list(parser.concept_ids), test)


def overlaps(expressions: Sequence[Expression]) -> Iterator[Expression]:
    """Yields every way in which the expressions can hold or fail together."""
    if not 2 <= len(expressions) <= MOST_OVERLAPPING:
        raise InvalidArgument(f"Overlaps need 2 to {MOST_OVERLAPPING} things to count.", field="overlaps")
    parts = [f"({each.text})" if " " in each.text else each.text for each in expressions]
    for signs in product(("", "not "), repeat=len(parts)):
        yield parse(" and ".join(sign + part for sign, part in zip(signs, parts, strict=True)))


class _Parser:
    def __init__(self, tokens: Sequence[str]) -> None:
        self._left = ["", *reversed(tokens)]
        self.concept_ids: dict[str, None] = {}

    def either(self) -> _Test:
        parts = [self._both()]
        while self._takes("or"):
            parts.append(self._both())
        return lambda truths: any(part(truths) for part in parts)

    def expect(self, token: str, wanted: str) -> None:
        if not self._takes(token):
            raise self._refusal(wanted)

    def _both(self) -> _Test:
        parts = [self._one()]
        while self._takes("and"):
            parts.append(self._one())
        return lambda truths: all(part(truths) for part in parts)

    def _one(self) -> _Test:
        if self._takes("not"):
            denied = self._one()
            return lambda truths: not denied(truths)
        if self._takes("("):
            inner = self.either()
            self.expect(")", "`and`, `or` or a closing bracket")
            return inner
        if self._left[-1].lower() in ("", ")", *_WORDS):
            raise self._refusal("a concept")
        concept_id = self._left.pop().strip('"')
        self.concept_ids[concept_id] = None
        return lambda truths: truths[concept_id]

    def _takes(self, token: str) -> bool:
        if matches := self._left[-1].lower() == token:
            self._left.pop()
        return matches

    def _refusal(self, wanted: str) -> InvalidArgument:
        where = f"before {self._left[-1][:70]!r}" if self._left[-1] else "at its end"
        return InvalidArgument(
            f'The expression needs {wanted} {where}. Write it as in "a and not (b or c)".',
            field="expressions",
        )
