"""This module lays out a curated table's filled rows for the terminal, the page and files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from snowsift import names
from snowsift.presentation.rows import Row, place, word
from snowsift.presentation.workbooks import Heading, Sheet, workbook
from snowsift.v1.filling_pb2 import FilledCell, FilledRow, FilledTable

STATES = {word(FilledCell.State, state): state for state in FilledCell.State.values() if state}
MEANINGS = {
    "sure": "The model's answer. In cross-validation, such answers were right at least 95% of the time.",
    "to check": "The model's answer, which needs a person's look.",
    "abstained": "The model gives no answer. That is not the same as none.",
    "curated": "The table's own row has this value.",
    "corrected": "A curator has accepted or corrected the cell.",
}
PARTS = ("confidence", "state", "passage", "document", "page")
CELL = ("key", "column", "value", *PARTS, "alternatives", "cause", "case", "correction")
NESTED = ("key", "document", "case", "model_version", "unread", "cells")
_PASSAGE = ("text", "section", "document", "page", "start", "end", "revision", "index")


def texts(values: Iterable[FilledCell.Value]) -> list[str]:
    return [value.text for value in values]


def state_of(cell: FilledCell) -> str:
    return word(FilledCell.State, cell.state) or "not filled"


def has_answer(cell: FilledCell) -> bool:
    return cell.state > FilledCell.STATE_ABSTAINED


def brief(cell: FilledCell) -> str:
    """Returns a cell for a person to read, in which a doubt or an abstention is marked as such."""
    if not has_answer(cell):
        return f"({state_of(cell)})"
    doubt = " (to check)" if cell.state == FilledCell.STATE_TO_CHECK else ""
    return ("; ".join(texts(cell.values)) or "(none)") + doubt


def cells_of(row: FilledRow, columns: Sequence[str]) -> list[FilledCell]:
    """Returns a cell for each column, also of a row that an earlier version filled."""
    cells = {cell.column: cell for cell in row.cells}
    return [cells.get(column) or FilledCell(column=column) for column in columns]


def parts(cell: FilledCell) -> list[Any]:
    """Returns a cell's values under PARTS. Several passages are joined, and so are their places."""
    found = {(each.document_id, each.index): each for each in (v.passage for v in cell.values) if each.text}
    pages = [passage.page for passage in found.values()]
    return [
        round(cell.confidence, 4) if cell.HasField("confidence") else None,
        state_of(cell),
        " | ".join(passage.text for passage in found.values()),
        [document_id for document_id, _ in found],
        pages[0] if len(pages) == 1 else pages,
    ]


def unique(header: Iterable[str]) -> list[str]:
    """Returns the headings, with an underscore added to each that an earlier one has taken."""
    taken: dict[str, None] = {}
    for name in header:
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)


def flat_table(
    table: FilledTable, rows: Iterable[FilledRow], *, for_reading: bool = False
) -> Iterator[list[Any]]:
    """Yields the headings and then the rows: the key, the values, and what stands behind each."""
    details = [f"{column} {part}" for column in table.columns for part in PARTS]
    yield unique([table.key_column, *table.columns, *details, "document", "case", "model_version", "unread"])
    for row in rows:
        cells = cells_of(row, table.columns)
        yield [
            row.key,
            *(brief(cell) if for_reading else texts(cell.values) for cell in cells),
            *chain.from_iterable(map(parts, cells)),
            *(row.document_id, row.case_id, int(names.last(row.model)), row.unread),
        ]


def filled_workbook(table: FilledTable, rows: Iterable[FilledRow]) -> bytes:
    return workbook([sheet("Table", flat_table(table, rows))])


def sheet(name: str, table: Iterator[Sequence[Any]]) -> Sheet:
    """Returns a sheet of the rows, of which the first holds the headings."""
    header = next(table)
    widths = [80 if each.endswith("passage") else max(14, min(len(each) + 2, 40)) for each in header]
    return Sheet(name, chain([list(map(Heading, header))], table), "B2", widths)


def nested_cell(cell: FilledCell) -> Row:
    places = [(value.text, place(value.passage)) for value in cell.values if value.passage.text]
    return {
        "values": texts(cell.values) if has_answer(cell) else None,
        "state": state_of(cell),
        "confidence": cell.confidence if cell.HasField("confidence") else None,
        "cause": cell.cause,
        "alternatives": texts(cell.alternatives),
        "passages": [{"value": text, **{name: own[name] for name in _PASSAGE}} for text, own in places],
    }


def nested_row(row: FilledRow) -> Row:
    return {
        "key": row.key,
        "document": row.document_id,
        "case": row.case_id,
        "model_version": int(names.last(row.model)),
        "unread": row.unread,
        "cells": {cell.column: nested_cell(cell) for cell in row.cells},
    }


def cell_row(row: FilledRow, cell: FilledCell) -> Row:
    rest = (texts(cell.alternatives), cell.cause, row.case_id, cell.correction)
    return dict(zip(CELL, (row.key, cell.column, texts(cell.values), *parts(cell), *rest), strict=True))
