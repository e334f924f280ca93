"""These functions tell whether a column holds dates, numbers or names, or is better learned as a category.

Each takes the values of the filled cells and their records, and returns its reason, or else "".
"""

from collections import Counter
from collections.abc import Callable, Sequence

from snowsift.curation.finders import dates, names, numbers
from snowsift.curation.finders.text import Curated, Span, Text, letters_of
from snowsift.curation.records import Record

_READABLE = 0.8
_LEAST_LIFT = 0.25
_LEEWAY, _LEEWAY_WITH_UNIT = 0.15, 1
"""A value with a unit is a number though many records do not write it out."""
_SAMPLE = 80
_FEW_VALUES = 6
_ROWS_OF_A_CATEGORY = 4
_Locator = Callable[[str, Text], list[Span]]


def date(cells: Curated, records: Sequence[Record]) -> str:
    return "Its values are dates." if _readable(cells, dates.read) else ""


def number(cells: Curated, records: Sequence[Record]) -> str:
    if not _readable(cells, numbers.read) or _is_short_list(cells, lambda value: len(value) < 3):
        return ""
    cells, records = _telling(cells, records, numbers.read)
    some, texts = _sample(cells, records)
    finder = numbers.NumberFinder.learn(some, texts)
    mentions = {text: finder.mentions(text) for text in texts}

    def spans(value: str, text: Text) -> list[Span]:
        key = finder.key(value)
        return [(own.start, own.end) for own in mentions[text] if own.key == key]

    has_unit = 2 * sum(bool((own := numbers.read(cell[0])) and own.unit.family) for cell in some) > len(some)
    return _if_written("numbers", cells, texts, spans, _LEEWAY_WITH_UNIT if has_unit else _LEEWAY)


def name(cells: Curated, records: Sequence[Record]) -> str:
    if _readable(cells, numbers.read) or _is_short_list(cells, lambda value: " " not in value):
        return ""
    cells, records = _telling(cells, records, bool)
    return _if_written("names", cells, _sample(cells, records)[1], names.locate, _LEEWAY)


def _readable(cells: Curated, read: Callable[[str], object]) -> bool:
    """Returns whether most values can be read, apart from two recurring words such as "trace"."""
    values = [value for cell in _some(cells) for value in cell]
    others = Counter(letters_of(value) for value in values if not read(value))
    words = sum(count for word, count in others.most_common(2) if count > 2 and word.isalpha())
    count = len(values) - others.total()
    return count >= max(_READABLE * (len(values) - words), len(values) / 4)


def _telling(
    cells: Curated, records: Sequence[Record], read: Callable[[str], object]
) -> tuple[Curated, Sequence[Record]]:
    """Leaves out records without text, and the commonest cell, which is often a 0 or a code for none."""
    [(usual, _)] = Counter(map(tuple, cells)).most_common(1)
    kept = [
        at for at, cell in enumerate(cells) if tuple(cell) != usual and any(records[at]) and read(cell[0])
    ]
    return ([cells[at] for at in kept], [records[at] for at in kept]) if kept else (cells, records)


def _some(cells: Curated) -> Curated:
    return cells[:: 1 + len(cells) // _SAMPLE]


def _sample(cells: Curated, records: Sequence[Record]) -> tuple[Curated, list[Text]]:
    return _some(cells), [Text(record) for record in records[:: 1 + len(cells) // _SAMPLE]]


def _is_short_list(cells: Curated, is_short: Callable[[str], bool]) -> bool:
    """Returns whether a few short values, such as grades or sides, fill nearly all the cells."""
    counts = Counter(letters_of(value) for values in cells for value in values if is_short(value))
    common = sum(count for _, count in counts.most_common(_FEW_VALUES) if count > 1)
    return common >= 0.97 * sum(map(len, cells))


def _if_written(noun: str, cells: Curated, texts: Sequence[Text], spans: _Locator, leeway: float) -> str:
    """Sets the share of values that their records write out against the share that recur as categories do."""
    some = _some(cells)
    own = _cues([(value, texts[at]) for at, values in enumerate(some) for value in values], spans)
    # Small numbers stand in any text, so some cue must go with a value more often than in another record.
    elsewhere = ((value, at - 1) for at, values in enumerate(some) for value in values)
    chance = _cues([(value, texts[at]) for value, at in elsewhere if value not in some[at]], spans)
    lift = max((share - chance.get(cue, 0) for cue, share in own.items()), default=0)
    counts = Counter(value for values in cells for value in values)
    recurring = sum(count for count in counts.values() if count >= _ROWS_OF_A_CATEGORY) / counts.total()
    if lift < _LEAST_LIFT or own[""] < recurring - leeway:
        return ""
    return f"Its values are {noun}, and the documents write out about {own['']:.0%} of them."


def _cues(pairs: Sequence[tuple[str, Text]], spans: _Locator) -> dict[str, float]:
    """Returns the share of the values that stand beside each word. That of "" counts any place."""
    counts = Counter[str]()
    for value, text in pairs:
        words = text.words
        counts.update(
            {cue for at, end in spans(value, text) for cue in ("", f"{words[at - 1]} _", f"_ {words[end]}")}
        )
    return {cue: count / len(pairs) for cue, count in counts.items()}
