"""These functions tell whether a column holds dates, numbers or names, or is better learned as a category.

Each takes the values of the filled cells and their records, and returns its reason, or else "".
"""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean

from snowsift.curation.finders import dates, names, numbers
from snowsift.curation.finders.text import Curated, Text, letters_of
from snowsift.curation.records import Record

_READABLE = 0.8
_LEAST_FOUND = 0.3
_SAMPLE = 80
_FEW_VALUES = 6
_ROWS_OF_A_CATEGORY = 4


def date(cells: Curated, records: Sequence[Record]) -> str:
    return "Its values are dates." if _share(cells, dates.read) >= _READABLE else ""


def number(cells: Curated, records: Sequence[Record]) -> str:
    if _share(cells, numbers.read) < _READABLE or _is_short_list(cells, lambda value: len(value) < 3):
        return ""
    # The commonest value is often a 0 that the text gives as "no" or "negative".
    [(usual, _)] = Counter(map(tuple, cells)).most_common(1)
    if others := [at for at, values in enumerate(cells) if tuple(values) != usual]:
        cells, records = [cells[at] for at in others], [records[at] for at in others]
    some, texts = _sample(cells, records)
    finder = numbers.NumberFinder.learn(some, texts)
    keys = {text: {mention.key for mention in finder.mentions(text)} for text in texts}
    return _if_written("numbers", cells, texts, lambda value, text: finder.key(value) in keys[text])


def name(cells: Curated, records: Sequence[Record]) -> str:
    if _share(cells, numbers.read) >= _READABLE or _is_short_list(cells, lambda value: " " not in value):
        return ""
    return _if_written("names", cells, _sample(cells, records)[1], names.locate)


def _share(cells: Curated, has: Callable[[str], object]) -> float:
    return fmean(bool(has(value)) for values in _some(cells) for value in values)


def _some(cells: Curated) -> Curated:
    return cells[:: 1 + len(cells) // _SAMPLE]


def _sample(cells: Curated, records: Sequence[Record]) -> tuple[Curated, list[Text]]:
    return _some(cells), [Text(record) for record in records[:: 1 + len(cells) // _SAMPLE]]


def _is_short_list(cells: Curated, is_short: Callable[[str], bool]) -> bool:
    """Returns whether a few short values, such as grades or sides, fill nearly all the cells."""
    counts = Counter(letters_of(value) for values in cells for value in values if is_short(value))
    common = sum(count for _, count in counts.most_common(_FEW_VALUES) if count > 1)
    return common >= 0.97 * sum(map(len, cells))


def _if_written(
    noun: str, cells: Curated, texts: Sequence[Text], is_in: Callable[[str, Text], object]
) -> str:
    """Sets the share of values that their records write out against the share that recur as categories do."""
    some = _some(cells)
    found = fmean(
        bool(is_in(value, text)) for values, text in zip(some, texts, strict=True) for value in values
    )
    # Small numbers and common words stand in any text, so each value is also sought in the next record.
    others = [
        bool(is_in(value, texts[at - 1]))
        for at, own in enumerate(some)
        for value in own
        if value not in some[at - 1]
    ]
    chance = sum(others) / (len(others) + 1)
    counts = Counter(value for values in cells for value in values)
    recurring = sum(count for count in counts.values() if count >= _ROWS_OF_A_CATEGORY) / counts.total()
    if found < _LEAST_FOUND or max(0, found - chance) / (1 - chance) < recurring - 0.15:
        return ""
    return f"Its values are {noun}, and the documents write out about {found:.0%} of them."
