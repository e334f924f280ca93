"""This module lists the units that convert into one another."""

from functools import lru_cache
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    family: str
    size: float


_FAMILIES: dict[str, dict[str, float]] = {
    "length": {
        "mm millimeter millimetre": 1,
        "cm centimeter centimetre": 10,
        "m meter metre": 1000,
        "inch inche": 25.4,
        "foot feet ft '": 304.8,
    },
    "mass": {
        "mcg ug \u03bcg microgram": 0.001,
        "mg milligram": 1,
        "g gm gram": 1000,
        "kg kilogram kilo": 1e6,
        "lb pound": 453_592.37,
        "oz ounce": 28_349.523125,
    },
    "volume": {"ml cc milliliter millilitre": 1, "l liter litre": 1000},
    "dose": {"cgy centigray": 1, "gy gray": 100},
    "minutes": {"min minute": 1, "h hr hour": 60},
    "days": {"day d": 1, "week wk": 7},
    "months": {"month mo": 1, "year yr y yo": 12},
    "share": {"% percent pct": 1},
}
_UNITS = {
    spelling: Unit(spellings.split()[0], family, size)
    for family, units in _FAMILIES.items()
    for spellings, size in units.items()
    for spelling in spellings.split()
}


@lru_cache(maxsize=1 << 14)
def unit_of(word: str) -> Unit:
    """Returns the unit that a word spells. A word that is not listed has no family.

    Example:
        >>> unit_of("Centimetres"), unit_of("nodes")
        (Unit(name='cm', family='length', size=10), Unit(name='node', family='', size=1))
    """
    word = word.casefold().strip(" .-)")
    singular = word.removesuffix("s") if len(word) > 2 else word
    return _UNITS.get(singular) or Unit(singular, "", 1)


def relatives(unit: Unit) -> list[Unit]:
    return [other for other in dict.fromkeys(_UNITS.values()) if other.family == unit.family]
