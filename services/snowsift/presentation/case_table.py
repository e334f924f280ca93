"""This module lays out the table of cases for the terminal, the page and files, and reads its filters."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from snowsift import names
from snowsift.errors import InvalidArgument
from snowsift.presentation import filled
from snowsift.presentation.rows import FOUND, Row, finding_row, word
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence

EITHER = "confirmed or flagged"
STATUSES = {EITHER: FOUND} | {word(pb.Status, status): (status,) for status in pb.Status.values() if status}
"""A filter names the statuses of a cell by one of these."""
PASSAGE = (
    "case",
    "concept",
    "status",
    "section",
    "text",
    "document",
    "page",
    "score",
    "revision",
    "index",
    "id",
    "value",
)
TALLY = ("concept", "year", "cases", "confirmed", "flagged", "nothing found", "not fully read", "not scored")
OVERLAP = ("first", "second", "both", "only first", "only second")
NO_DATE, ALL_YEARS = "no date", "all"
_OWN = ("case", "document", "date", "documents", "unread")


def cell_condition(corpus: str, concept_id: str, status: str) -> pb.CaseRowCriteria.Cell:
    if not (statuses := STATUSES.get(status.strip().lower().replace("-", " "))):
        raise InvalidArgument(f"{status[:40]!r} is no status. Choose from: {', '.join(STATUSES)}.")
    return pb.CaseRowCriteria.Cell(concept=_concept(corpus, concept_id), statuses=statuses)


def value_condition(table: pb.CaseTableInfo, title: str, text: str) -> pb.CaseRowCriteria.Value:
    """Returns the condition on a learned column, which is named by its heading or as TABLE.COLUMN."""
    for own in table.tables:
        if (column := title.removeprefix(f"{names.last(own.name)}.")) != title and column in own.columns:
            return pb.CaseRowCriteria.Value(table=own.name, column=column, text=text)
    return pb.CaseRowCriteria.Value(column=title, text=text)


def order(corpus: str, key: str, descending: bool) -> pb.CaseRowOrder:
    """Returns the order by `case`, `date`, `field:NAME`, or a concept's id with or without `concept:`."""
    chosen = pb.CaseRowOrder(descending=descending)
    if key == "date":
        chosen.date = True
    elif key.startswith("field:"):
        chosen.field = key.removeprefix("field:")
    elif key not in ("", "case"):
        chosen.concept = _concept(corpus, key.removeprefix("concept:"))
    return chosen


def described(criteria: pb.CaseRowCriteria) -> str:
    """Returns a filter in words, which is empty if there is none."""
    parts = [
        f"{names.last(cell.concept)} is {' or '.join(word(pb.Status, each) for each in cell.statuses)}"
        for cell in criteria.cells
    ]
    parts += [f"{value.column} is {value.text or 'none'}" for value in criteria.values]
    parts += [f"{name} is {value or 'empty'}" for name, value in sorted(criteria.fields.items())]
    others = {
        "dated from": criteria.first_date,
        "dated until": criteria.last_date,
        "the id or a field holds": criteria.text,
        "the case is": criteria.case_id,
    }
    return "; ".join([*parts, *(f"{name} {value}" for name, value in others.items() if value)])


def status_of(cell: pb.CaseRow.Cell, column: pb.CaseTableInfo.Column) -> str:
    return word(pb.Status, cell.status) or ("not scored" if column.model else "no model")


def percentage(probability: float) -> str:
    """Rounds a model's probability, and never to a certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def nested_row(row: pb.CaseRow, table: pb.CaseTableInfo) -> Row:
    concepts = {
        names.last(column.concept): {
            "status": status_of(cell, column),
            "probability": cell.probability if cell.HasField("probability") else None,
            "verified": cell.verified,
            "findings": cell.finding_count,
            "model_version": int(names.last(column.model)) if column.model else None,
            "passages": [
                {name: own[name] for name in PASSAGE[2:-1]} for own in map(finding_row, cell.passages)
            ],
        }
        for cell, column in zip(row.cells, table.columns, strict=True)
    }
    cells = map(filled.nested_cell, row.filled_cells)
    tables = {names.last(own.name): {column: next(cells) for column in own.columns} for own in table.tables}
    return {**_own(row), "fields": dict(sorted(row.fields.items())), "concepts": concepts, "tables": tables}


def flat_table(
    rows: Sequence[pb.CaseRow], table: pb.CaseTableInfo, *, for_reading: bool = False
) -> Iterator[list[Any]]:
    """Yields the columns' names and then the rows, with the statuses and the values after the case."""
    fields = sorted({name for row in rows for name in row.fields})
    titles, learned = concept_titles(table), filled_titles(table)
    yield filled.unique(
        [
            *_OWN[:3],
            *titles,
            *learned,
            *(f"fields.{name}" for name in fields),
            *_OWN[3:],
            *(f"{title} {part}" for title in titles for part in ("probability", "verified")),
            *(f"{title} {part}" for title in learned for part in filled.PARTS),
        ]
    )
    for row in rows:
        own = list(_own(row).values())
        values: list[Any] = [*own[:3], *map(status_of, row.cells, table.columns)]
        values += (
            filled.brief(each) if for_reading else filled.texts(each.values) for each in row.filled_cells
        )
        values += [*(row.fields.get(name, "") for name in fields), *own[3:]]
        for cell in row.cells:
            values += [cell.probability if cell.HasField("probability") else None, cell.verified]
        yield [*values, *(part for each in row.filled_cells for part in filled.parts(each))]


def filled_titles(table: pb.CaseTableInfo) -> list[str]:
    """Returns the learned columns' headings. One that could be taken for another column is TABLE.COLUMN."""
    columns = [(names.last(own.name), column) for own in table.tables for column in own.columns]
    uses = Counter([*_OWN, *concept_titles(table), *(column for _, column in columns)])
    return [
        f"{id_}.{name}" if uses[name] > 1 or name.startswith("fields.") else name for id_, name in columns
    ]


def concept_titles(table: pb.CaseTableInfo) -> list[str]:
    """Returns the concepts' ids. One that could be taken for another column has `concept:` before it."""
    ids = [names.last(column.concept) for column in table.columns]
    return [f"concept:{id_}" if id_ in _OWN or id_.startswith("fields.") else id_ for id_ in ids]


def passage_rows(rows: Iterable[pb.CaseRow], table: pb.CaseTableInfo) -> Iterator[tuple[Row, Occurrence]]:
    """Yields the concepts' passages, and those of learned columns with a cell's state as their status."""
    titles = filled_titles(table)
    for row in rows:
        for cell in row.cells:
            for finding in cell.passages:
                yield (
                    {**finding_row(finding), "concept": names.last(cell.concept), "value": ""},
                    finding.occurrence,
                )
        for title, own in zip(titles, row.filled_cells, strict=True):
            for value in (value for value in own.values if value.passage.text):
                found = finding_row(pb.Finding(occurrence=value.passage, case_id=row.case_id))
                yield (
                    {**found, "concept": title, "status": filled.state_of(own), "value": value.text},
                    value.passage,
                )


def tally_rows(summary: pb.SummarizeCasesResponse) -> Iterator[Row]:
    """Yields each concept's counts, for all years together and then for each."""
    groups = [(ALL_YEARS, summary.total), *((group.year or NO_DATE, group) for group in summary.years)]
    for at, total in enumerate(summary.total.tallies):
        for year, group in groups:
            tally = group.tallies[at]
            found = (tally.confirmed_count, tally.flagged_count)
            others = (tally.nothing_found_count, tally.not_fully_read_count, tally.waiting_count)
            values = (names.last(total.concept), year, group.case_count, *found, *others)
            yield dict(zip(TALLY, values, strict=True))


def overlap_rows(summary: pb.SummarizeCasesResponse) -> Iterator[Row]:
    """Yields a row for every pair of concepts, also for one that shares no case."""
    tallies, shared = summary.total.tallies, shared_counts(summary)
    for first, one in enumerate(tallies):
        for second, other in enumerate(tallies[first + 1 :], first + 1):
            both = shared.get((first, second), 0)
            alone = (shared[first, first] - both, shared[second, second] - both)
            values = (names.last(one.concept), names.last(other.concept), both, *alone)
            yield dict(zip(OVERLAP, values, strict=True))


def shared_counts(summary: pb.SummarizeCasesResponse) -> dict[tuple[int, int], int]:
    """Returns the cases that are confirmed or flagged under two concepts, by their positions in any order."""
    counts = {(at, at): found_count(tally) for at, tally in enumerate(summary.total.tallies)}
    for each in summary.overlaps:
        counts[each.first, each.second] = counts[each.second, each.first] = each.case_count
    return counts


def found_count(tally: pb.SummarizeCasesResponse.Tally) -> int:
    return tally.confirmed_count + tally.flagged_count


def _own(row: pb.CaseRow) -> Row:
    return dict(
        zip(_OWN, (row.case_id, row.document_id, row.date, row.document_count, row.unread), strict=True)
    )


def _concept(corpus: str, concept_id: str) -> str:
    return names.concept(f"corpora/{names.last(corpus)}/concepts/{concept_id}")
