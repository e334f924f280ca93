"""This module infers whether a blank cell means "none", or that nobody has looked."""

from collections.abc import Sequence
from dataclasses import replace

from snowsift.curation import spelling
from snowsift.curation.learner import Records
from snowsift.curation.records import Column, Row


def with_meaning(column: Column, columns: Sequence[Column], rows: Sequence[Row], records: Records) -> Column:
    written = [row[column.name].strip() for row in rows if column.name in row]
    if column.kind == "yes_no" and any(spelling.answer(cell) == spelling.NO for cell in written):
        return replace(column, blank="not_abstracted")
    return column
