"""This module finds numbers with their units, and ranges, ratios, sums and dimensions of them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from snowsift.curation.finders.text import FILLER, Curated, Mention, Text, count_found
from snowsift.curation.finders.units import Unit, relatives, unit_of

_ORDINAL = r"(?:(?:st|nd|rd|th)\b)?"
_NUMBER = re.compile(
    r"(?=[-\0\d.<>\u2264\u2265\u2212lgmLGM])"
    r"(?P<bound>(?:[<>\u2264\u2265]=?|(?i:(?:less|greater|more) than)) ?)?"
    r"(?P<minus>(?<![\w)%-])(?<![\d%] )[-\u2212])?\0{0,80}(?<!\d)(?P<digits>"
    r"(?P<grouped>[1-9]\d{0,2}(?:(?:,\d{3}){1,4}(?:\.\d{1,9})?|(?:\.\d{3}){1,4},\d{1,9}))"
    rf"|\d{{1,15}}(?:[.,\u00b7]\d{{1,9}})?|(?<![\w.])\.\d{{1,9}})(?!\d){_ORDINAL}"
    rf"(?: ?\(\0{{0,80}}(?P=digits){_ORDINAL}\))?"
    r"(?=(?P<unit>'(?= ?\d)|\)?[ -]{0,3}(?:%|[^\W\d_]{1,20}(?:/[^\W\d_]{1,9})?))?)"
)
_JOINER = re.compile(r"(?: ?(?:%|[a-z]{1,9}))?? ?(to|out of|of(?: the)?|by|[-\u2013\u2014/+=x\u00d7(:]) ?")
_LARGER_UNIT = re.compile(r"[ -]?(?:[a-z]{1,9}\.?|')[ ,-]{0,2}(?:and )?")
_UNIT_IN_LABEL = re.compile(r"\((?:in )?(%|\w+)\)[:= \n]*$")
_JOINERS = {"to": "-", "\u2013": "-", "\u2014": "-", "by": "x", "\u00d7": "x"}
_BOUNDS = {"l": "<", "\u2264": "<=", "g": ">", "m": ">", "\u2265": ">="}
_LONGEST_CHAIN, _LONGEST_UNIT = 4, 20
_NO_UNIT = unit_of("")
_SAMPLE, _ENOUGH_TO_TELL = 80, 30
_BODY_TEMPERATURES = {"C": (32, 43), "F": (90, 110)}
_Digits = Annotated[int, Field(ge=0, le=30)]


class Number(NamedTuple):
    amount: float
    digits: str
    unit: Unit
    """This is the next word, or a unit that stands apart, as in "2 x 3 cm" and "Size (cm): 2"."""
    joiner: str
    """The joiner ties the number to the one before it. It is "&" in "7 lb 4 oz"."""
    bound: str
    start: int
    end: int
    """`start` and `end` count tokens, and include a listed unit."""
    in_words: bool


def _scan(text: Text) -> Iterator[list[Number]]:
    """Yields each chain of joined numbers, such as "55-60%". A lone number is a chain of one."""
    chain: list[Number] = []
    string, last_end = text.in_digits, 0
    for match in _NUMBER.finditer(string):
        gap = string[last_end : match.start()]
        digits, unit, bound = match["digits"], unit_of(match["unit"] or ""), (match["bound"] or "").strip()
        plain = digits.replace(re.sub(r"\d", "", digits)[0], "") if match["grouped"] else digits
        amount = float(re.sub("[,\u00b7]", ".", plain)) * (-1 if match["minus"] else 1)
        is_near = chain and len(gap) < 20
        joiner, unit = _joiner(chain[-1].unit, gap.lower(), amount, unit) if is_near else ("", unit)
        if chain and not joiner:
            yield _sharing_units(chain)
            chain = []
        span = text.span(match.start(), match.end("unit") if unit.family else match.end())
        if not unit.family and (label := _UNIT_IN_LABEL.search(gap[-_LONGEST_UNIT:])):
            unit = unit_of(label[1])
        bound = _BOUNDS.get(bound[:1].lower(), bound)
        chain.append(Number(amount, digits, unit, joiner, bound, *span, FILLER in match[0]))
        last_end = match.end()
    if chain:
        yield _sharing_units(chain)


def _joiner(before: Unit, gap: str, amount: float, unit: Unit) -> tuple[str, Unit]:
    """Returns what joins two numbers, or else "", and the unit of the second."""
    if before.family and _LARGER_UNIT.fullmatch(gap):
        own = unit_of("inch") if before.name == "foot" and not unit.family else unit
        if own.family == before.family and max(1, amount) < before.size / own.size <= 60 and own.name != "mm":
            return "&", own
    joined = _JOINER.fullmatch(gap)
    return ("/" if "of" in joined[1] else _JOINERS.get(joined[1], joined[1])) if joined else "", unit


def _sharing_units(chain: list[Number]) -> list[Number]:
    for at in reversed(range(len(chain) - 1)):
        if not chain[at].unit.family and chain[at + 1].joiner in "-x":
            chain[at] = chain[at]._replace(unit=chain[at + 1].unit)
    return chain


def _shape(numbers: Sequence[Number]) -> str:
    return numbers[0].bound + "#" + "".join(f"{number.joiner}#" for number in numbers[1:])


class Quantity(NamedTuple):
    numbers: Sequence[Number]
    unit: Unit
    template: str
    """The template is the cell with "#" for each number."""


@lru_cache(maxsize=1 << 14)
def read(value: str) -> Quantity | None:
    """Returns the quantity that a whole cell holds."""
    text = Text.of(value if len(value) < 80 else "")
    chains = list(_scan(text))
    if len(chains) != 1 or len(chains[0]) > _LONGEST_CHAIN:
        return None
    template = _NUMBER.sub(lambda match: f"{match['bound'] or ''}#", text.in_digits).strip()
    before, after = template.partition("#")[0], template.rpartition("#")[2]
    if template.count("#") != len(chains[0]) or len(after) > _LONGEST_UNIT or len(after.split()) > 2:
        return None
    is_plain = chains[0][0].bound or not re.search(r"\w", before)
    return Quantity(chains[0], unit_of(" ".join(after.split()[:1])), template) if is_plain else None


def key(value: str) -> str | None:
    """Returns what the spellings of a quantity share."""
    if not (own := read(value)):
        return None
    return f"{_shape(own.numbers)} {[number.amount for number in own.numbers]} {own.unit.name}"


def _readings(chain: Sequence[Number], at: int) -> Iterator[tuple[str, list[float], int, str]]:
    """Yields each shape that the numbers from `at` on give, with its amounts, its last number and a tag."""
    first, amounts = chain[at], [number.amount for number in chain[at : at + _LONGEST_CHAIN]]
    for count in range(1, len(amounts) + 1):
        shape = _shape(chain[at : at + count])
        for own in dict.fromkeys([shape, shape.removeprefix(first.bound)]):
            yield own, amounts[:count], at + count - 1, "as written"
    joiners = "".join(number.joiner for number in chain[at + 1 : at + 3])
    if joiners[:1] == "-":
        yield "#", [(amounts[0] + amounts[1]) / 2], at + 1, "middle"
    if joiners[:1] == "&":
        yield "#", [amounts[0] * first.unit.size / chain[at + 1].unit.size + amounts[1]], at + 1, "two units"
    if joiners[:1] == "+":
        parts, total = amounts[:2], amounts[0] + amounts[1]
        yield "#(#+#", [total, *parts], at + 1, "sum"
        if joiners != "+=":
            yield "#+#=#", [*parts, total], at + 1, "sum"
            yield "#", [total], at + 1, "sum"


@dataclass(frozen=True)
class NumberFinder:
    templates: dict[str, Annotated[dict[str, tuple[str, str]], Field(min_length=1)]]
    """For each shape and unit, these are the table's templates for one and for any other amount."""
    conversions: dict[str, str]
    """These give the table's unit for a unit of the text. The table may leave it unwritten."""
    fewest_decimals: _Digits = 0
    most_decimals: _Digits = 4
    width: _Digits = 0
    """Zeros pad a whole number to this width."""
    point: str = "."
    thousands: str = ""
    is_signed: bool = False
    text_unit: str = ""
    """A number without a unit is taken to have this one, which the texts mostly use, if not the table's."""
    degrees: Literal["", "C", "F"] = ""
    """The table holds body temperatures on this scale, and a text may give them on the other."""

    @classmethod
    def learn(cls, cells: Curated, texts: Sequence[Text]) -> "NumberFinder":
        curated = [own for values in cells for value in values if (own := read(value))]
        numbers = [number for own in curated for number in own.numbers]
        large = [number.digits for number in numbers if abs(number.amount) >= 1000]
        marks = Counter(re.sub(r"\d", "", number.digits)[-1:] for number in numbers if number.amount % 1)
        point = "," if marks[","] > marks["."] else "."
        thousands = next(iter({",", "."} - {point}))
        decimals = sorted(len(number.digits.partition(point)[2]) for number in numbers) or [0]
        conversions, text_unit = _conversions(cells, texts)
        finder = cls(
            _templates(curated),
            conversions,
            fewest_decimals=decimals[len(decimals) // 10],
            most_decimals=max(4, decimals[-1]),
            width=min((len(own.digits) for own in numbers if re.fullmatch(r"0\d+", own.digits)), default=0),
            point=point,
            thousands=thousands if 2 * sum(thousands in digits for digits in large) > len(large) else "",
            is_signed=any(number.amount < 0 for number in numbers),
            degrees=_degrees([number.amount for number in numbers]),
        )
        if 10 * sum(len(number.digits) < finder.width for number in numbers) > len(numbers):
            finder = replace(finder, width=0)
        filled = [at for at, values in enumerate(cells) if values][:_SAMPLE]
        some = [cells[at] for at in filled], [texts[at] for at in filled]
        rounding = replace(finder, most_decimals=decimals[-1])
        # "1.5 years" fits a column of "2 years", but 1.5 fits no long column of bare whole numbers.
        is_bare = len(numbers) >= _ENOUGH_TO_TELL and all(own.unit == _NO_UNIT for own in curated)
        if is_bare or count_found(rounding, *some) - count_found(finder, *some) > 1 + len(filled) / 20:
            finder = rounding
        if conversions.get(text_unit, text_unit) == text_unit:
            return finder
        return max(replace(finder, text_unit=text_unit), finder, key=lambda own: count_found(own, *some))

    def mentions(self, text: Text) -> list[Mention]:
        found = []
        for chain in text.found(_scan):
            largest = max(number.amount * number.unit.size for number in chain)
            for at, first in enumerate(chain):
                for shape, amounts, last, how in _readings(chain, at):
                    unit = chain[last].unit
                    if shape not in self.templates or not (own := self._convert(shape, amounts, unit)):
                        continue
                    following = chain[last + 1].joiner if last + 1 < len(chain) else ""
                    tags = (
                        f"{first.bound}{first.joiner} {shape} {following} {how}",
                        f"unit {unit.family and unit.name}",
                        f"family {unit.family}",
                        f"words {first.in_words} decimals {not first.digits.isdigit()}",
                        f"largest {len(chain) > 1 and first.amount * first.unit.size == largest}",
                        f"magnitude {round(math.log2(abs(own[1]) + 0.1))}",
                    )
                    found.append(Mention(first.start, chain[last].end, own[0], own[0], tags, own[1]))
        return found

    def key(self, value: str) -> str:
        own = read(value)
        if not own or (shape := _shape(own.numbers)) not in self.templates:
            return value
        written = self._write(shape, [number.amount for number in own.numbers], own.unit)
        return written[0] if written else value

    def _convert(self, shape: str, amounts: Sequence[float], unit: Unit) -> tuple[str, float] | None:
        """Writes a text's amounts, whose unit or scale may go without saying."""
        if self.degrees and _degrees(amounts) not in ("", self.degrees):
            amounts = [
                round((own - 32) / 1.8 if self.degrees == "C" else own * 1.8 + 32, 1) for own in amounts
            ]
        return self._write(
            shape, amounts, unit_of(self.text_unit) if self.text_unit and not unit.family else unit
        )

    def _write(self, shape: str, amounts: Sequence[float], unit: Unit) -> tuple[str, float] | None:
        """Returns the cell and its size, or None if the unit measures something else than the table does."""
        templates = self.templates[shape]
        usual = next(iter(templates))
        name = self.conversions.get(unit.name, unit.name if unit.name in templates else usual)
        target = unit_of(name)
        forms = templates.get(name, templates[usual])
        if unit.name in self.conversions and "&" not in shape:
            amounts = [amount * unit.size / target.size for amount in amounts]
        elif (
            unit.family
            and unit.name not in self.conversions
            and self.conversions
            and (len(unit.name) > 1 or unit.name == "%")
        ):
            return None
        if name == "year" and unit.name == "month" and not self.most_decimals:
            amounts = [math.floor(amount) for amount in amounts]
        if name not in templates and usual and unit_of(usual) != target:
            return None
        first, *pieces = forms[amounts[-1] != 1].split("#")
        written = "".join(
            self._digits(amount) + piece for amount, piece in zip(amounts, pieces, strict=False)
        )
        return first + written, amounts[0] * (target.size if usual else 1)

    def _digits(self, amount: float) -> str:
        # The factor rounds a half upwards.
        amount = (amount if self.is_signed else abs(amount)) * (1 + 1e-14)
        whole, _, decimals = f"{amount:,.{min(self.most_decimals, 9)}f}".partition(".")
        decimals = decimals.rstrip("0").ljust(self.fewest_decimals, "0")
        return whole.replace(",", self.thousands).zfill(self.width) + (decimals and self.point + decimals)


def _degrees(amounts: Sequence[float]) -> Literal["", "C", "F"]:
    """Returns the scale on which nearly all the amounts are body temperatures."""
    celsius, fahrenheit = (
        sum(low <= amount <= high for amount in amounts) > 0.9 * len(amounts)
        for low, high in _BODY_TEMPERATURES.values()
    )
    return "C" if celsius else "F" if fahrenheit else ""


def _templates(curated: Sequence[Quantity]) -> dict[str, dict[str, tuple[str, str]]]:
    """Returns the commonest templates, with the commonest unit first. A lone unlisted word is left out."""
    groups: dict[tuple[str, Unit], list[Quantity]] = defaultdict(list)
    for own in curated:
        groups[_shape(own.numbers), own.unit].append(own)
    templates: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for (shape, unit), group in sorted(groups.items(), key=lambda item: -len(item[1])):
        if len(group) > 1 or unit.family or unit == _NO_UNIT:
            ones, others = (
                Counter(own.template for own in group if (own.numbers[-1].amount == 1) == is_one)
                for is_one in (True, False)
            )
            other = (others or ones).most_common(1)[0][0]
            one = ones.most_common(1)[0][0] if ones else other.removesuffix("s")
            templates[shape][unit.name] = one, other
    return dict(templates)


def _measures(text: Text) -> set[tuple[float, Unit]]:
    return {
        (amounts[0], chain[last].unit)
        for chain in text.found(_scan)
        for at in range(len(chain))
        for _, amounts, last, how in _readings(chain, at)
        if chain[last].unit.family and (last == at or how == "two units")
    }


def _conversions(cells: Curated, texts: Sequence[Text]) -> tuple[dict[str, str], str]:
    """Returns the table's unit for each unit of the text, by amounts that agree, and the texts' own."""
    pairs, written = Counter[tuple[Unit, Unit]](), Counter[Unit]()
    for values, text in zip(cells, texts, strict=True):
        for own in filter(None, map(read, values)):
            written[own.unit] += 1
            pairs.update(
                {
                    (unit, target)
                    for amount, unit in text.found(_measures)
                    for target in relatives(unit)
                    if own.unit in (target, _NO_UNIT)
                    and math.isclose(amount * unit.size / target.size, own.numbers[0].amount, rel_tol=0.01)
                }
            )
    targets = [unit for unit, _ in written.most_common() if unit.family]
    if 2 * written[_NO_UNIT] > written.total():
        implied = Counter[Unit]()
        for (_, target), count in sorted(pairs.items()):
            implied[target] += count
        targets = [unit for unit, count in implied.most_common(1) if 2 * count >= written.total()]
    conversions: dict[str, str] = {}
    for unit in (unit for target in targets for unit in relatives(target)):
        options = (target for target in targets if target.family == unit.family)
        conversions[unit.name] = max(options, key=lambda own: pairs[unit, own] + (own == unit) / 2).name
    agreeing = [pair for pair in sorted(pairs) if conversions.get(pair[0].name) == pair[1].name]
    return conversions, max(agreeing, key=pairs.__getitem__)[0].name if agreeing else ""
