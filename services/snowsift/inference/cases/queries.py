"""Filters, sorts, pages and counts the table of cases, all in SQL."""

import datetime
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.inference import corpus_scoring, passages
from snowsift.inference.cases import columns, filled_cells
from snowsift.inference.cases.orm import FOUND, WAITING, YEAR, CaseColumn, CaseResult, CaseRow, field_value
from snowsift.inference.cases.table import View
from snowsift.inference.results import shown_probability
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import TEXT
from snowsift.runtime.storage.matching import folded, has_pair, json_pairs
from snowsift.v1 import inference_pb2 as pb

MOST_CONDITIONS = 64
_LONGEST_TEXT = 16_000
_TALLIES = {
    pb.STATUS_CONFIRMED: "confirmed_count",
    pb.STATUS_FLAGGED: "flagged_count",
    pb.STATUS_NOT_FULLY_READ: "not_fully_read_count",
    WAITING: "waiting_count",
}
_RISING = (WAITING, pb.STATUS_NOTHING_FOUND, pb.STATUS_NOT_FULLY_READ, pb.STATUS_FLAGGED, pb.STATUS_CONFIRMED)
_NEXT, _PREVIOUS = 1, 2
Condition = sa.ColumnElement[bool]


def rows_page(
    runtime: Runtime, view: View, request: pb.ListCaseRowsRequest, among: Sequence[Condition] = ()
) -> pb.ListCaseRowsResponse:
    """Returns a page. A token holds a row's sort key, so that no change between pages shifts the rest."""
    size = requests.page_size(request.page_size)
    if not 0 <= request.passage_count <= columns.MOST_PASSAGES:
        raise InvalidArgument(f"A cell has up to {columns.MOST_PASSAGES} passages.", field="passage_count")
    way, *start = requests.page_start(request.page_token, 0, "", "", "")
    is_back = way == _PREVIOUS
    with runtime.database.snapshot() as connection, Session(connection) as session:
        chosen = [CaseRow.corpus == view.corpus, *conditions(session, view, request.criteria), *among]
        total = session.scalar(sa.select(sa.func.count()).select_from(CaseRow).where(*chosen)) or 0
        query, key = _sorted(session, view, request.order)
        is_falling = request.order.descending != is_back
        if way:
            start[0] = _number(start[0]) if request.order.concept else start[0]
            bound = tuple(start[-len(key) :])
            chosen.append(sa.tuple_(*key) < bound if is_falling else sa.tuple_(*key) > bound)
        query = query.where(*chosen).order_by(*(part.desc() if is_falling else part for part in key))
        listed = session.execute(query.limit(size + 1)).all()
        ids = [id_ for id_, _ in listed[:size]]
        rows = {row.id: row for row in session.scalars(sa.select(CaseRow).where(CaseRow.id.in_(ids)))}
        stored = connection.execute(sa.select(CaseResult).where(CaseResult.row_id.in_(ids)))
        results = {(result.column_id, result.row_id): result for result in stored}
        filled = filled_cells.of_cases(session, view, ids)
    messages = _messages(runtime, view, [rows[id_] for id_ in ids], results, request.passage_count)
    filled_cells.add_to_cases(
        runtime, view, messages, [filled[id_] for id_ in ids], request.passage_count > 0
    )
    count = min(requests.fitting(messages, size), len(messages))
    response = pb.ListCaseRowsResponse(table=view.message(), total_size=total)
    response.rows.extend(reversed(messages[:count]) if is_back else messages[:count])

    def token(at: int, direction: int) -> str:
        id_, value = listed[at]
        return requests.page_token(direction, str(value), rows[id_].case_id, rows[id_].document_id)

    onward = token(count - 1, _PREVIOUS if is_back else _NEXT) if len(listed) > count else ""
    back = token(0, _NEXT if is_back else _PREVIOUS) if way and count else ""
    response.next_page_token, response.previous_page_token = (back, onward) if is_back else (onward, back)
    return response


def summary(runtime: Runtime, view: View, criteria: pb.CaseRowCriteria) -> pb.SummarizeCasesResponse:
    """Counts the rows. Most cells have nothing found, so only the others are read."""
    ids = [column.id for column in view.scored]
    with runtime.database.snapshot() as connection, Session(connection) as session:
        chosen = [CaseRow.corpus == view.corpus, *conditions(session, view, criteria)]
        unread = sa.func.count(sa.case((CaseRow.unread != "", 1)))
        years = session.execute(sa.select(YEAR, sa.func.count(), unread).where(*chosen).group_by(YEAR)).all()
        # A cell's code tells its column and its status, and a case's codes together make its pattern.
        code = sa.cast(CaseResult.column_id * len(_RISING) + CaseResult.shown, sa.Text)
        patterns = (
            sa.select(CaseResult.row_id, sa.func.aggregate_strings(code, " ").label("codes"))
            .where(CaseResult.column_id.in_(ids), CaseResult.shown.in_(list(_TALLIES)))
            .group_by(CaseResult.row_id)
            .subquery()
        )
        query = sa.select(YEAR, patterns.c.codes, sa.func.count()).join(
            patterns, patterns.c.row_id == CaseRow.id
        )
        grouped = session.execute(query.where(*chosen).group_by(YEAR, patterns.c.codes)).all()
    by_year: defaultdict[str, Counter[int]] = defaultdict(Counter)
    pairs: Counter[tuple[int, int]] = Counter()
    position = {id_: at for at, id_ in enumerate(ids)}
    for year, codes, count in grouped:
        found = []
        for cell in map(int, codes.split()):
            by_year[year][cell] += count
            if cell % len(_RISING) in FOUND:
                found.append(position[cell // len(_RISING)])
        for first in found:
            for second in found:
                if first < second:
                    pairs[first, second] += count
    response = pb.SummarizeCasesResponse(table=view.message())
    for year, count, unread_count in sorted(years, key=lambda row: (not row[0], row[0])):
        _count(
            response.years.add(year=year, case_count=count, unread_count=unread_count), view, by_year[year]
        )
        response.total.case_count += count
        response.total.unread_count += unread_count
    _count(response.total, view, sum(by_year.values(), Counter()))
    for (first, second), count in sorted(pairs.items()):
        response.overlaps.add(first=first, second=second, case_count=count)
    return response


def _count(group: pb.SummarizeCasesResponse.Group, view: View, cells: Counter[int]) -> None:
    for column in view.scored:
        counts = {name: cells[column.id * len(_RISING) + status] for status, name in _TALLIES.items()}
        rest = group.case_count - sum(counts.values())
        group.tallies.add(concept=column.concept, nothing_found_count=rest, **counts)


def conditions(session: Session, view: View, criteria: pb.CaseRowCriteria) -> Iterator[Condition]:
    if max(len(criteria.cells), len(criteria.fields), len(criteria.values)) > MOST_CONDITIONS:
        raise InvalidArgument(f"There can be {MOST_CONDITIONS} conditions of each kind.", field="criteria")
    for cell in criteria.cells:
        if not cell.statuses or not all(status and status in _RISING for status in cell.statuses):
            message = "A status must be confirmed, flagged, nothing found or not fully read."
            raise InvalidArgument(message, field="criteria.cells")
        own = sa.select(CaseResult.row_id).filter_by(
            column_id=_column(view, cell.concept, "criteria.cells").id
        )
        yield CaseRow.id.in_(own.where(CaseResult.shown.in_(list(cell.statuses))))
    yield from (filled_cells.condition(view, value) for value in criteria.values)
    # A date that is only a year or a month meets a period with which it shares a day.
    if first := _checked_date(criteria.first_date.strip(), "criteria.first_date"):
        yield (CaseRow.date >= first) | CaseRow.date.in_([first[: len("YYYY")], first[: len("YYYY-MM")]])
    if last := _checked_date(criteria.last_date.strip(), "criteria.last_date"):
        if first[: len(last)] > last:
            raise InvalidArgument("The first date is after the last.", field="criteria.first_date")
        yield (CaseRow.date != "") & (sa.func.substr(CaseRow.date, 1, len(last)) <= last)
    for name, value in criteria.fields.items():
        requests.checked_text(name + value, "criteria.fields", _LONGEST_TEXT)
        holds = has_pair(session, CaseRow.fields, name, value.strip() or None)
        yield holds if value.strip() else ~holds
    if text := requests.checked_text(criteria.text, "criteria.text", names.MAX_DOCUMENT_ID).strip():
        yield CaseRow.search_text.contains(text.casefold(), autoescape=True)
    if criteria.case_id:
        yield CaseRow.case_id == criteria.case_id


def field_in_any_case(session: Session, corpus: str, name: str) -> sa.ColumnElement[str] | None:
    """Returns a field's value under any spelling of its name, or None if no case has that field."""
    pairs = json_pairs(session, CaseRow.fields)
    held = sa.select(pairs.c.key).select_from(CaseRow).join(pairs, sa.true())
    keys = session.scalars(held.where(CaseRow.corpus == corpus, pairs.c.value != "").distinct())
    if not (alike := sorted((key != name, key) for key in keys if folded(key) == folded(name))):
        return None
    values = (sa.func.nullif(field_value(session, key), "") for _, key in alike)
    return sa.func.coalesce(*values, "", type_=TEXT)


def _sorted(session: Session, view: View, order: pb.CaseRowOrder) -> tuple[sa.Select[int, Any], list[Any]]:
    """Returns the query for each row's id and sort value, and the parts of the whole sort key."""
    value: Any
    if order.concept:
        result = aliased(CaseResult)
        own = (result.row_id == CaseRow.id) & (result.column_id == _column(view, order.concept, "order").id)
        steps = {status: 2 * at for at, status in enumerate(_RISING)}
        value = sa.type_coerce(sa.case(steps, value=result.shown) + result.probability, sa.Double)
        return sa.select(CaseRow.id, value).join(result, own), [value, CaseRow.case_id, CaseRow.document_id]
    if order.field:
        name = requests.checked_text(order.field, "order.field", _LONGEST_TEXT)
        if (value := field_in_any_case(session, view.corpus, name)) is None:
            value = field_value(session, name)
    elif order.date:
        value = CaseRow.date
    else:
        return sa.select(CaseRow.id, sa.literal("")), [CaseRow.case_id, CaseRow.document_id]
    return sa.select(CaseRow.id, value), [value, CaseRow.case_id, CaseRow.document_id]


def _column(view: View, concept: str, field: str) -> CaseColumn:
    if concept not in view.columns:
        id_ = names.last(concept)[:80]
        hint = f" To sort by a field of that name, give field:{id_}." * (field == "order")
        raise NotFound(f"The corpus has no concept {id_}.{hint}", field=field)
    if column := view.columns[concept]:
        return column
    raise FailedPrecondition(f"The concept {names.last(concept)} has no model yet.", reason="NO_MODEL")


def _messages(
    runtime: Runtime, view: View, rows: Sequence[CaseRow], results: dict[tuple[int, int], Any], most: int
) -> list[pb.CaseRow]:
    messages, found = [], []
    for row in rows:
        messages.append(message := requests.message_of(pb.CaseRow, row))
        for concept, column in view.columns.items():
            cell = message.cells.add(concept=concept)
            if column and (result := results.get((column.id, row.id))) and result.shown != WAITING:
                cell.status, cell.finding_count = result.shown, result.finding_count
                cell.verified = result.verdict is not None
                probability = shown_probability(result.shown, result.probability, row.unread, cell.verified)
                if probability is not None:
                    cell.probability = probability
                if most and result.shown in FOUND:
                    found.append((row, column, cell, columns.unpacked(result.passages)))
    fill = partial(corpus_scoring.fill, runtime, view.corpus)
    chosen = passages.choose([candidates for *_, candidates in found], fill, most)
    for (row, column, cell, _), best in zip(found, chosen, strict=True):
        for finding in best:
            finding.case_id, finding.model = row.case_id, column.model
            finding.model_version = int(names.last(column.model))
            cell.passages.append(finding)
    return messages


def _checked_date(text: str, field: str) -> str:
    day = text + {len("YYYY"): "-01-01", len("YYYY-MM"): "-01"}.get(len(text), "")
    try:
        if not text or datetime.date.fromisoformat(day).isoformat() == day:
            return text
    except ValueError:
        pass
    raise InvalidArgument(f"{text[:40]!r} is not a date as YYYY-MM-DD, YYYY-MM or YYYY.", field=field)


def _number(text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise InvalidArgument("page_token is not one that this list gave out.", field="page_token")
