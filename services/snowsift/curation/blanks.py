"""This module infers whether a blank cell means "none", or that nobody has looked."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal

import numpy as np

from snowsift.curation import spelling
from snowsift.curation.categories import passages
from snowsift.curation.categories.terms import Terms
from snowsift.curation.learner import Records
from snowsift.curation.records import Column, Row

_SHORTEST_BLOCK = 5
_ENOUGH_TO_TELL = 30
_PARTS = 3
_UNLIKELY = 0.001

Blank = Literal["none", "not_abstracted"]


def with_meaning(column: Column, rows: Sequence[Row], records: Records) -> Column:
    """Returns the column with the meaning of its blanks, and with that in its reason if it has any."""
    if column.kind == "none":
        return column
    written = {at: row[column.name].strip() for at, row in enumerate(rows) if column.name in row}
    blank, why = _meaning(column, written, records)
    if all(written.values()):
        return replace(column, blank=blank)
    meaning = "no value" if blank == "none" else "that the cell was not abstracted"
    return replace(column, blank=blank, reason=f"{column.reason} A blank means {meaning}, since {why}.")


def unreached(columns: Sequence[Column], rows: Sequence[Row]) -> set[int]:
    """Returns the rows that nobody has abstracted, whose blanks say nothing even where a blank means "none".

    They are blank throughout, and either lack a column that the other rows all have, or end the table in a
    run that is too long for chance.
    """
    names = [column.name for column in columns if column.kind != "none"]
    empty = {at for at, row in enumerate(rows) if not any(row.get(name, "").strip() for name in names)}
    has_anchor = any(
        sum(bool(row.get(column.name, "").strip()) for row in rows) >= 0.9 * (len(rows) - len(empty))
        for column in columns
        if column.kind != "none" and column.blank == "not_abstracted"
    )
    if has_anchor and len(empty) >= _SHORTEST_BLOCK:
        return empty
    end = 1 + max(set(range(len(rows))) - empty, default=0)
    # A table that was sorted by its values has no empty row before its last ones.
    share = sum(at < end for at in empty) / end
    is_unlikely = share > 0 and share ** (len(rows) - end) < _UNLIKELY
    return set(range(end, len(rows))) if is_unlikely and len(rows) - end >= _SHORTEST_BLOCK else set()


def silent(column: Column, rows: Sequence[Row], records: Records) -> set[int]:
    """Returns the rows that say "unknown" or the like, if that is because their documents do not tell.

    Such a cell is an answer. A model that did not learn it would make up a value for such documents.
    """
    written = {at: cell for at, row in enumerate(rows) if (cell := row.get(column.name, "").strip())}
    unknown = {at for at, cell in written.items() if spelling.is_unknown(cell)}
    if column.kind == "yes_no":
        unknown |= {
            at for at, cell in written.items() if spelling.is_none(cell) and not spelling.answer(cell)
        }
    is_filled = {
        at: at not in unknown
        for at, cell in written.items()
        if any(records.all[at]) and not spelling.is_pending(cell)
    }
    return unknown & is_filled.keys() if _difference(is_filled, records) > 2 else set()


def _meaning(column: Column, written: dict[int, str], records: Records) -> tuple[Blank, str]:
    if column.kind == "yes_no":
        if any(spelling.answer(cell) == spelling.NO for cell in written.values()):
            return "not_abstracted", "other cells say no outright"
        return "none", "no cell says no outright"
    count = sum(not cell for cell in written.values())
    if not count:
        return "none", ""
    if sum(map(spelling.is_none, written.values())) > count / 10:
        return "not_abstracted", "other cells say none outright"
    is_filled = {
        at: bool(cell) and not spelling.is_none(cell)
        for at, cell in written.items()
        if any(records.all[at]) and not spelling.is_unknown(cell)
    }
    difference = _difference(is_filled, records)
    # A table that was sorted by this column has a block of blanks too, but then the documents differ.
    longest = max(len(list(run)) for filled, run in groupby(written.values(), bool) if not filled)
    if longest >= max(_SHORTEST_BLOCK, 0.8 * count) and difference < 3:
        return "not_abstracted", "the blanks form one block of rows"
    is_single_category = column.kind == "category" and not column.separator
    if difference > (2.3 if is_single_category else 1.3):
        return "none", "the documents of blank rows differ from the others"
    if is_single_category or min(count, len(written) - count) >= _ENOUGH_TO_TELL:
        return "not_abstracted", "the documents of blank rows look like the others"
    # A wrong "none" costs some confidence, while the other mistake would make up values.
    return "none", "nothing shows that rows were passed over"


def _difference(is_filled: dict[int, bool], records: Records) -> float:
    """Returns a z-score for how well some passage tells the filled rows' records, in cross-validation."""
    rows, truth = np.array(list(is_filled), int), np.array(list(is_filled.values()), bool)
    if min(truth.sum(), (~truth).sum()) < _PARTS:
        return 0
    terms, parts = records.derived(Terms.recurring), np.argsort(np.argsort(truth, kind="stable")) % _PARTS
    wins = variance = 0.0
    for held in (parts == part for part in range(_PARTS)):
        fit = passages.Passages(terms, rows[~held], truth[~held, None] * 1.0, np.ones((~held).sum())).fit()
        own = terms.take(rows[held])
        best = np.maximum.reduceat(passages.scores(fit, own)[:, 0], own.offsets[:-1])
        filled, blank = best[truth[held]], np.sort(best[~truth[held]])
        # This is the statistic of the Mann-Whitney test, less its mean.
        below = (np.searchsorted(blank, filled) + np.searchsorted(blank, filled, "right")) / 2
        wins += np.sum(below - len(blank) / 2)
        variance += len(filled) * len(blank) * (len(best) + 1) / 12
    return float(wins / variance**0.5)
