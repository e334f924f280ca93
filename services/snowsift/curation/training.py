"""This module learns a table's columns, and measures each by cross-validation."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from statistics import fmean

from snowsift.curation import blanks, recipes, spelling
from snowsift.curation.calibration import Calibration
from snowsift.curation.columns import FEWEST_CELLS, values_of
from snowsift.curation.kinds import KINDS, key_of, keys_of
from snowsift.curation.learner import Cells, Guess, Records
from snowsift.curation.model import LearnedColumn, TableModel
from snowsift.curation.records import Cell, Column, Contradiction, Figures, Record, Row

FOLDS = 5
_CONTRADICTS_FROM = 0.7
_SHUFFLES = 200
_ENOUGH_TO_TELL = 25

Keys = frozenset[str]


@dataclass(frozen=True)
class Training:
    model: TableModel
    figures: Mapping[str, Figures]
    contradictions: Sequence[Contradiction]
    """The surest comes first."""
    skipped: Mapping[str, str]
    """This says why each column that the model lacks could not be learned."""


def train(
    columns: Sequence[Column],
    rows: Sequence[Row],
    records: Sequence[Record],
    recipe: str = "default",
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    finds_unreached: bool = True,
) -> Training:
    """Learns each column that can be learned. `rows[i]` describes `records[i]`.

    A caller whose rows hold corrections must leave out the unreached rows itself, since a correction's blank
    does mean "none".
    """
    chosen, shared = recipes.get(recipe), Records(records)
    unreached = blanks.unreached(columns, rows) if finds_unreached else set()
    rows = [{} if at in unreached else row for at, row in enumerate(rows)]
    curated = {column.name: _cells(column, rows, shared) for column in columns}
    skipped = {column.name: why for column in columns if (why := _why_not(column, curated[column.name]))}
    learnable = [column for column in columns if column.name not in skipped]
    learned, figures, contradictions, steps = [], {}, [], count(1)

    def step() -> None:
        progress(next(steps), len(learnable) * (FOLDS + 1))

    for column in learnable:
        cells = curated[column.name]
        truths = {at: keys_of(column, cell) for at, cell in cells.items()}
        folds = _folds(truths)
        guesses, finish = KINDS[column.kind].learn(column, shared, cells, folds, chosen, step)
        found = dict(_held_out_cells(column, folds, guesses, truths))
        given = {at: keys_of(column, [value.text for value in cell.values]) for at, cell in found.items()}
        if _beats_chance([given[at] for at in cells], list(truths.values())):
            calibration = Calibration.fit(column, [guesses[at] for at in cells], list(truths.values()))
            learned.append(LearnedColumn(column, finish(), calibration))
            figures[column.name] = _figures(found, given, truths)
            contradictions += [
                Contradiction(at, column.name, found[at])
                for at in cells
                if given[at] != truths[at] and found[at].confidence >= _CONTRADICTS_FROM
            ]
        else:
            skipped[column.name] = (
                "In cross-validation, the documents told its values no better than its commonest value does."
            )
        step()
    contradictions.sort(key=lambda each: -each.cell.confidence)
    return Training(TableModel(chosen.name, chosen.version, learned), figures, contradictions, skipped)


def _cells(column: Column, rows: Sequence[Row], records: Records) -> Cells:
    """Returns the abstracted cells of the records that have text, each value in its commonest spelling."""
    cells = {
        at: values
        for at, (row, record) in enumerate(zip(rows, records.all, strict=True))
        if column.name in row and any(record) and (values := values_of(column, row[column.name])) is not None
    }
    if column.kind in KINDS and (column.kind != "yes_no" or column.blank == "none"):
        is_a_value = column.kind == "category" and not column.separator
        for at in blanks.silent(column, rows, records):
            cells[at] = (rows[at][column.name].strip(),) if is_a_value else ()
    written = Counter(value for cell in cells.values() for value in cell)
    keys = {value: key_of(column, value) for value, _ in written.most_common()}
    same = spelling.initials(keys.values()) if column.kind == "category" else {}
    same |= {key: "unknown" for value, key in keys.items() if key != "na" and spelling.is_unknown(value)}
    usual: dict[str, str] = {}
    respelt = {value: usual.setdefault(same.get(key, key), value) for value, key in keys.items()}
    return {at: tuple(dict.fromkeys(respelt[value] for value in cells[at])) for at in sorted(cells)}


def _why_not(column: Column, cells: Cells) -> str:
    if column.kind not in KINDS:
        return column.reason or "It is set not to be learned."
    counts = Counter(keys_of(column, cell) for cell in cells.values())
    if len(cells) < FEWEST_CELLS:
        return f"Fewer than {FEWEST_CELLS} of its cells are abstracted and have a document with text."
    if len(cells) - max(counts.values()) < 2:
        return "Its rows all have the same value, or all but one do."
    return ""


def _folds(truths: Mapping[int, Keys]) -> list[list[int]]:
    """Deals the rows out value by value, so that a rare value is spread over the folds."""
    order = random.Random(0).sample(list(truths), len(truths))
    order.sort(key=lambda at: sorted(truths[at]))
    return [sorted(order[fold::FOLDS]) for fold in range(FOLDS)]


def _held_out_cells(
    column: Column, folds: Sequence[Sequence[int]], guesses: Mapping[int, Guess], truths: Mapping[int, Keys]
) -> Iterator[tuple[int, Cell]]:
    """Yields each row's cell under a calibration, and so a cut for "sure", from the other folds."""
    for held in folds:
        others = sorted(truths.keys() - held)
        calibration = Calibration.fit(column, [guesses[at] for at in others], [truths[at] for at in others])
        yield from ((at, calibration.cell(column, guesses[at])) for at in held)


def _beats_chance(given: Sequence[Keys], truths: Sequence[Keys]) -> bool:
    """Returns whether the guesses fit their own rows better than they fit shuffled rows.

    Accuracy would not do, since "no" throughout is hard to beat in a rare column. A column with few
    uncommon cells gets the benefit of the doubt.
    """

    def agreement(rows: Sequence[Keys]) -> int:
        return sum(len(a & b) or a == b for a, b in zip(given, rows, strict=True))

    shuffler, own = random.Random(0), agreement(truths)
    as_good = fmean(agreement(shuffler.sample(truths, len(truths))) >= own for _ in range(_SHUFFLES))
    uncommon = len(truths) - max(Counter(truths).values())
    return as_good < (0.02 if uncommon >= _ENOUGH_TO_TELL else 0.5)


def _figures(found: Mapping[int, Cell], given: Mapping[int, Keys], truths: Mapping[int, Keys]) -> Figures:
    """Measures a column. F1 is over pairs of a row and a value, and "no" counts as no value."""
    is_right = {at: given[at] == truths[at] and not cell.abstains for at, cell in found.items()}
    sure = [is_right[at] for at, cell in found.items() if cell.is_sure]
    wanted, made = (Counter(key for keys in side.values() for key in keys) for side in (truths, given))
    hits = Counter(key for at in truths for key in given[at] & truths[at])
    return Figures(
        row_count=len(truths),
        accuracy=fmean(is_right.values()),
        f1=2 * hits.total() / (wanted.total() + made.total()),
        macro_f1=fmean(2 * hits[key] / (wanted[key] + made[key]) for key in wanted),
        sure_share=len(sure) / len(truths),
        sure_accuracy=fmean(sure or [0]),
    )
