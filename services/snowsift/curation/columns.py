"""These functions recognise a table's columns, and read their cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from snowsift import errors
from snowsift.curation import blanks, spelling
from snowsift.curation.kinds import KINDS, key_of
from snowsift.curation.learner import Records
from snowsift.curation.records import Column, Record, Row

FEWEST_CELLS = 5
"""A column needs this many filled cells to be learned."""
_LONGEST_VALUE = 500
_FREE_TEXT_WORDS = 12
_NUMBER = re.compile(r"\d+[,/]\d+")


def recognize(headings: Sequence[str], rows: Sequence[Row], records: Sequence[Record]) -> list[Column]:
    """Returns a column for each heading, by its values and the records. `rows[i]` describes `records[i]`."""
    shared = Records(records)
    return [blanks.with_meaning(_recognized(heading, rows, shared), rows, shared) for heading in headings]


def values_of(column: Column, cell: str) -> tuple[str, ...] | None:
    """Returns a cell's values as they are written, or None if it was not abstracted.

    Example:
        >>> column = Column("sites", "category", separator=";")
        >>> values_of(column, "lung; liver"), values_of(column, ""), values_of(column, "N/A")
        (('lung', 'liver'), (), None)
    """
    written = " ".join(cell.split())
    if not written:
        return () if column.blank == "none" else None
    if column.kind == "yes_no" and spelling.answer(written):
        return (written,)
    if spelling.is_unknown(written):
        return None
    if spelling.is_none(written):
        return (written,) if column.kind == "category" and not column.separator else ()
    if column.kind == "yes_no":
        return None
    return _distinct(column, cell.split(column.separator) if column.separator else [cell])


def checked(column: Column, values: Sequence[str]) -> tuple[str, ...]:
    """Returns the values that a curator typed, without repeats. It refuses what the column cannot hold."""
    separator = column.separator
    kept = _distinct(
        column, [part for value in values for part in (value.split(separator) if separator else [value])]
    )
    kind = KINDS.get(column.kind)
    if len(kept) > 1 and not separator:
        fault = "one value in a cell"
    elif any(len(value) > _LONGEST_VALUE or not value.isprintable() for value in kept):
        fault = f"values of at most {_LONGEST_VALUE} printable characters"
    elif kind and not all(map(kind.key, kept)):
        fault = kind.noun
    else:
        return kept
    raise errors.InvalidArgument(
        f"The column {column.name!r} holds {fault}.", reason="INVALID_CELL", field="correction.values"
    )


def _distinct(column: Column, parts: Sequence[str]) -> tuple[str, ...]:
    values: dict[str, str] = {}
    for part in parts:
        if value := " ".join(part.split()):
            values.setdefault(key_of(column, value), value)
    return tuple(values.values())


def _recognized(heading: str, rows: Sequence[Row], records: Records) -> Column:
    own_records = [record for row, record in zip(rows, records.all, strict=True) if heading in row]
    written = [row[heading].strip() for row in rows if heading in row]
    column = Column(heading, "none", _separator(written))
    # In a yes/no column, "none" and "-" are answers.
    as_answers = Column(heading, "yes_no")
    cells = [values_of(column, cell) or () for cell in written]
    answers = [values_of(as_answers, cell) or values for cell, values in zip(written, cells, strict=True)]
    if sum(map(bool, answers)) < FEWEST_CELLS:
        return replace(column, reason=f"Fewer than {FEWEST_CELLS} of its cells have a value.")
    if reason := _why_unlearnable(written, cells):
        return replace(column, separator="", reason=reason)
    for name, kind in KINDS.items():
        own = answers if name == "yes_no" else cells
        filled = [at for at, cell in enumerate(own) if cell]
        reason = (
            kind.recognize([own[at] for at in filled], [own_records[at] for at in filled]) if filled else ""
        )
        if not reason or (name == "yes_no" and _has_third_answer(as_answers, rows, records)):
            continue
        if name == "category" and _are_identifiers(cells):
            return replace(column, reason="Its values look like identifiers, each of a few rows.")
        return Column(heading, name, "" if name == "yes_no" else column.separator, reason=reason)
    return replace(column, reason="Its values seldom recur, and the documents do not write them out.")


def _has_third_answer(column: Column, rows: Sequence[Row], records: Records) -> bool:
    """Returns whether an "X" or an "unknown" is an answer of its own, beside yes and no."""
    counts = Counter(spelling.plain(row.get(column.name, "")) for row in rows)
    if spelling.NO not in map(spelling.answer, counts):
        return False
    yeses = sum(count for word, count in counts.items() if spelling.answer(word) == spelling.YES)
    return 2 < counts["x"] < yeses - 2 or bool(blanks.silent(column, rows, records))


def _are_identifiers(cells: Sequence[tuple[str, ...]]) -> bool:
    """Returns whether all values are rare, as patients' numbers are. A model must not list those."""
    counts = Counter(spelling.plain(value) for cell in cells for value in cell)
    return max(counts.values()) < 0.03 * counts.total() and counts.total() < 5 * len(counts)


def _why_unlearnable(written: Sequence[str], cells: Sequence[tuple[str, ...]]) -> str:
    plain = [spelling.plain(cell) for cell in written if not spelling.is_unknown(cell)]
    distinct = set(plain)
    if len(distinct) == 1 or {spelling.answer(cell) for cell in distinct - {""}} == {spelling.NO}:
        return "Every row has the same value."
    if _is_serial([cell for cell in plain if cell]):
        return "It numbers the rows."
    lengths = [len(value.split()) for cell in cells for value in cell]
    if sum(lengths) > _FREE_TEXT_WORDS * len(lengths) and 2 * len(distinct) > sum(map(bool, cells)):
        return "It is free text."
    return ""


def _is_serial(cells: Sequence[str]) -> bool:
    """Returns whether the cells count up, after a common prefix. Rows may be missing, or out of order."""
    matches = [match for cell in cells if (match := re.fullmatch(r"(\D*)(\d{1,18})", cell))]
    if len(matches) < max(len(cells), FEWEST_CELLS) or len({match[1] for match in matches}) > 1:
        return False
    steps = Counter(after - before for before, after in pairwise(sorted(int(match[2]) for match in matches)))
    return not steps[0] and steps[1] >= 0.7 * steps.total()


def _separator(written: Sequence[str]) -> str:
    """Returns what stands between the values of a cell, or "" if each cell has one.

    A semicolon, a bar or a line break is taken at its word. Other marks also stand within values, as in
    "Acme, Inc.", so they count only if the parts at both ends are other cells' whole values, or words that
    other cells have in another position.
    """
    filled = [cell for cell in written if cell and not spelling.is_unknown(cell)]
    whole = {spelling.plain(cell) for cell in filled}
    for mark in (";", "|", "\n", ",", "/", "+", "&"):
        split = [
            [part for part in cell.split(mark) if part.strip()]
            for cell in filled
            if not _NUMBER.fullmatch(cell)
        ]
        split = [parts for parts in split if len(parts) > 1]
        if len(split) < max(2, 0.01 * len(filled)):
            continue
        early, late = (
            whole
            | {spelling.plain(part) for parts in split for part in parts[own] if part.strip()[0].isalpha()}
            for own in (slice(-1), slice(1, None))
        )
        known = sum(
            spelling.plain(parts[0]) in late and spelling.plain(parts[-1]) in early for parts in split
        )
        if mark in ";|\n" or 2 * known >= len(split):
            return mark
    return ""
