"""This module lays out the workbook of the table of cases: a summary, the cases, and their passages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from snowsift import names
from snowsift.presentation import case_table, filled
from snowsift.presentation.workbooks import Heading, Link, Sheet, workbook
from snowsift.text.plurals import count
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.verification_pb2 import CaseCount, ExpressionCount

BASES = {
    CaseCount.BASIS_MODEL: "the model alone",
    CaseCount.BASIS_SAMPLE: "a verified random sample",
    CaseCount.BASIS_COMPLETE: "every case verified",
}
_ESTIMATE = (
    *("concept", "year", "estimate", "95% low", "95% high", "rests on", "cases read whole"),
    *("shown to have it", "shown not to", "unsure", "in the sample", "not read whole"),
)
_MEANINGS = {
    "confirmed": "A person said yes to a passage of the case, or to the whole case.",
    "flagged": "The model calls the case positive, or it holds a copy of a confirmed sentence.",
    "nothing found": "Everything was read, and the model or a person's verdict calls the case negative.",
    "not fully read": "Nothing is confirmed or flagged, but a file or a page could not be read.",
    "year": "Each case counts in one year, by its own date or else its first document's.",
}


def has_own_estimates(criteria: pb.CaseRowCriteria, summary: pb.SummarizeCasesResponse) -> bool:
    """Tells whether a filter's cases can be estimated. Verdicts move those that are chosen by status."""
    return bool(summary.total.case_count) and not criteria.cells


@dataclass(frozen=True)
class CaseExport:
    corpus: str
    criteria: pb.CaseRowCriteria
    summary: pb.SummarizeCasesResponse
    estimates: Sequence[ExpressionCount]
    rows: Sequence[pb.CaseRow]

    def workbook(self, link: Callable[[Occurrence], str]) -> bytes:
        """Returns the XLSX file. `link` gives the address of a passage's page."""
        cases = case_table.flat_table(self.rows, self.summary.table)
        header = next(cases)
        columns, has_values = case_table.PASSAGE[:8], bool(self.summary.table.tables)
        passages = (
            [*(row[name] for name in columns), Link(link(passage)), *[row["value"]] * has_values]
            for row, passage in case_table.passage_rows(self.rows, self.summary.table)
        )
        widths = [24, 20, *(max(14, min(len(name) + 2, 40)) for name in header[2:])]
        return workbook(
            [
                Sheet("Summary", self._summary(), "A1", (24, 14, *[14] * 3, 24, *[17] * 6)),
                Sheet("Cases", chain([_bold(header)], cases), "B2", widths),
                Sheet(
                    "Passages",
                    chain([_bold((*columns, "link", *["value"] * has_values))], passages),
                    "B2",
                    (24, 20, 12, 24, 100, 30, 7, 10, 60),
                ),
            ]
        )

    def _summary(self) -> Iterator[Sequence[Any]]:
        summary, chosen = self.summary, case_table.described(self.criteria)
        yield _bold([f"The cases of {names.last(self.corpus)}"])
        yield ["made on", datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")]
        yield ["filter", chosen or "none"]
        total, unread = summary.total.case_count, summary.total.unread_count
        yield ["rows", f"{count(total, 'case')}, with {unread:,} not read whole"]
        if pending := summary.table.pending_count:
            yield ["not yet read", count(pending, "document")]
        is_whole = chosen and not has_own_estimates(self.criteria, summary)
        scope = ", in the whole corpus and without the filter" if is_whole else ""
        if summary.table.columns:
            yield from _section(f"How many cases have each concept{scope}", _ESTIMATE, self._estimates())
        yield from _section("How each number was got", (), self._notes())
        if tallies := [row.values() for row in case_table.tally_rows(summary)]:
            yield from _section("The rows of the sheet Cases, by status", case_table.TALLY, tallies)
        if overlaps := [row.values() for row in case_table.overlap_rows(summary)]:
            title = "The rows that are confirmed or flagged under two concepts"
            yield from _section(title, case_table.OVERLAP, overlaps)
        yield from _section("What the words mean", (), _MEANINGS.items())
        yield from filled.MEANINGS.items() if summary.table.tables else ()

    def _estimates(self) -> Iterator[Sequence[Any]]:
        for each in self.estimates:
            years = ((group.group or case_table.NO_DATE, group) for group in each.groups)
            for year, own in ((case_table.ALL_YEARS, each.total), *years):
                interval = (own.low, own.high) if own.HasField("low") else (None, None)
                yield [
                    *(each.concept_ids[0], year, round(own.estimate, 1), *interval, BASES[own.basis]),
                    *(own.case_count, own.yes_count, own.no_count, own.unsure_count),
                    *(own.sampled_count, own.unread_count),
                ]

    def _notes(self) -> Iterator[Sequence[str]]:
        notes = {id_: each.notes for each in self.estimates for id_ in each.concept_ids}
        for column in self.summary.table.columns:
            id_ = names.last(column.concept)
            about = f"Model {names.last(column.model)} was used." if column.model else "It has no model yet."
            yield from ([id_, note] for note in (column.problem or about, *notes.get(id_, ())))
        for table in self.summary.table.tables:
            yield [
                names.last(table.name),
                table.problem or f"Model {names.last(table.model)} filled its columns.",
            ]


def _section(title: str, header: Sequence[str], rows: Any) -> Iterator[Sequence[Any]]:
    yield []
    yield _bold([title])
    if header:
        yield _bold(header)
    yield from map(list, rows)


def _bold(cells: Sequence[str]) -> list[Heading]:
    return list(map(Heading, cells))
