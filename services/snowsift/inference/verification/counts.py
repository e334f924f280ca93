"""Counts the cases that have a concept or a combination, in all and by group, and says how it was done."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.errors import InvalidArgument
from snowsift.inference.cases.orm import YEAR, CaseRow
from snowsift.inference.cases.queries import Condition, field_in_any_case
from snowsift.inference.verification.expressions import Expression
from snowsift.inference.verification.frames import CaseList, Frame
from snowsift.learning import counting
from snowsift.learning.arrays import Array, Indices
from snowsift.learning.counting import NO, OPEN, UNSURE, YES, Cases
from snowsift.runtime.storage.matching import folded, has_pair
from snowsift.text.plurals import count
from snowsift.v1.snowball_pb2 import VERDICT_NO
from snowsift.v1.verification_pb2 import CaseCount, ExpressionCount

MOST_GROUPS = 500
_DATES = {
    "year": YEAR,
    "month": sa.case((sa.func.length(CaseRow.date) > 4, sa.func.substr(CaseRow.date, 1, 7)), else_=""),
}


class Domain(NamedTuple):
    """A Domain holds the positions of the cases that are counted: all of them, and each group's."""

    cases: Indices
    groups: Mapping[str, Indices]


def domain_of(
    session: Session, corpus: str, listed: CaseList, chosen: Sequence[Condition], by: str
) -> Domain:
    """Returns the cases that meet some conditions. The group of those without a value comes last.

    Values that a filter takes for the same make one group, which has their commonest spelling.
    """
    query = sa.select(CaseRow.id).where(*chosen).order_by(CaseRow.id)
    cases = listed.ids.searchsorted(session.scalars(query).all())
    if not by:
        return Domain(cases, {})
    values = session.scalars(query.with_only_columns(_grouping(session, corpus, by))).all()
    counted, spelled, group_of = Counter(values), {"": ""}, {}
    for value in sorted(counted, key=lambda value: (-counted[value], value)):
        group_of[value] = spelled.setdefault(folded(value), value)
    positions: dict[str, list[int]] = {}
    for at, value in zip(cases.tolist(), values, strict=True):
        positions.setdefault(group_of[value], []).append(at)
    if len(positions) > MOST_GROUPS:
        raise InvalidArgument(
            f"That gives {len(positions):,} groups. The limit is {MOST_GROUPS}.", field="by"
        )
    in_order = sorted(
        positions,
        key=lambda value: (not value, not value.isdecimal(), value.isdecimal() and len(value), value),
    )
    return Domain(cases, {value: np.array(positions[value]) for value in in_order})


def _grouping(session: Session, corpus: str, by: str) -> sa.ColumnElement[str]:
    """Returns a case's group. A field goes before a date, unless `by` is spelt exactly as that."""
    if by in _DATES:
        return _DATES[by]
    name = by.removeprefix("fields.")
    if (value := field_in_any_case(session, corpus, name)) is not None:
        return value
    if by.casefold() in _DATES:
        return _DATES[by.casefold()]
    raise InvalidArgument(f"No case has a field {name[:80]!r}. Count by year, month or a field.", field="by")


def check_fields(session: Session, corpus: str, filtered: Mapping[str, str]) -> None:
    """Refuses a value in a field that no case has, whose count of nothing would pass for a result."""
    for name, value in filtered.items():
        holders = sa.select(CaseRow.id).where(
            CaseRow.corpus == corpus, has_pair(session, CaseRow.fields, name)
        )
        if value.strip() and session.scalar(holders.limit(1)) is None:
            raise InvalidArgument(f"No case has a field {name[:80]!r}.", field="criteria.fields")


def counted(
    expression: Expression, frames: Sequence[Frame], domain: Domain, versions: Sequence[int]
) -> ExpressionCount:
    """Returns an expression's counts. `frames` and the definitions' `versions` are those of its concepts."""

    def combined(**changes: Sequence[Array]) -> Cases:
        parts = [replace(f.cases, **{k: v[at] for k, v in changes.items()}) for at, f in enumerate(frames)]
        return counting.combined(parts, expression.holds)

    cases, is_read = combined(), np.all([frame.is_read for frame in frames], axis=0)
    now = [np.choose(f.cases.outcome, [f.probability, 0, 1, f.probability]) for f in frames]
    calls = [
        np.where(np.isin(f.cases.outcome, (YES, NO)), f.cases.outcome, np.where(f.flagged, YES, NO))
        for f in frames
    ]
    expected, is_found = combined(probability=now).probability, combined(outcome=calls).outcome == YES
    # The sample is always the whole corpus's. The cases that a filter leaves are a group like any other.
    members, among_read = [domain.cases, *domain.groups.values()], np.cumsum(is_read) - 1
    whole, *sampled = counting.count(cases[is_read], [among_read[some[is_read[some]]] for some in members])
    # While one concept has no draws, the sample has only cases in which that concept was known already.
    has_sample = whole.sampled > 0 and all(
        f.cases.drawn.any() or f.cases.answered[is_read].all() for f in frames
    )

    def message(group: str, some: Indices, own: counting.Count) -> CaseCount:
        read, unread = some[is_read[some]], some[~is_read[some]]
        outcomes = np.bincount(cases.outcome[read], minlength=4).tolist()
        result = CaseCount(
            group=group,
            basis=CaseCount.BASIS_MODEL,
            estimate=expected[read].sum(),
            case_count=len(read),
            yes_count=outcomes[YES],
            no_count=outcomes[NO],
            unsure_count=outcomes[UNSURE],
            sampled_count=own.sampled * has_sample,
            flagged_count=np.sum(is_found[read] & (cases.outcome[read] == OPEN)),
            unread_count=len(unread),
            unread_found_count=is_found[unread].sum(),
        )
        # A group with no case that was read whole is not verified, and its zero is not exact.
        if len(read) and (has_sample or not outcomes[OPEN]):
            result.basis = CaseCount.BASIS_SAMPLE if outcomes[OPEN] else CaseCount.BASIS_COMPLETE
            result.low, result.high = own.low, min(own.high, sampled[0].high)
        if has_sample:
            result.estimate = own.estimate
        return result

    total, *by_group = map(message, ["", *domain.groups], members, sampled)
    _round(total, by_group)
    notes = [*_method(total)]
    for concept_id, frame, version in zip(expression.concept_ids, frames, versions, strict=True):
        notes += _cautions(concept_id, frame, domain, version)
    return ExpressionCount(
        expression=expression.text,
        total=total,
        groups=by_group,
        notes=notes,
        concept_ids=expression.concept_ids,
    )


def _round(total: CaseCount, groups: Sequence[CaseCount]) -> None:
    """Rounds the estimates so that the groups still add up. The largest remainders are rounded up."""
    total.estimate = int(total.estimate + 0.5)
    spare = total.estimate - sum(int(group.estimate) for group in groups)
    for place, group in enumerate(sorted(groups, key=lambda group: -(group.estimate % 1))):
        group.estimate = whole = int(group.estimate) + (place < spare)
        if group.HasField("low"):
            group.low, group.high = min(group.low, whole), max(group.high, whole)


def _method(total: CaseCount) -> Iterator[str]:
    cases, known = count(total.case_count, "case"), total.yes_count + total.no_count + total.unsure_count
    if not total.case_count:
        yield "No case that was read whole is here to count."
    elif total.basis == CaseCount.BASIS_MODEL:
        scope = "Apart from the cases that reviewers have decided, this" if known else "This"
        yield f"{scope} number is the model's alone."
        yield "It has no interval until a random sample is verified for each concept that it counts."
    elif total.basis == CaseCount.BASIS_SAMPLE:
        if total.sampled_count:
            sample = f"a stratified random sample of {total.sampled_count:,} of {cases}"
            yield f"The 95% interval rests on {sample}."
        else:
            yield "The random sample has none of these cases yet, so the interval rests on the model's word."
        if others := known - total.sampled_count:
            yield (
                f"Outside the sample, reviewers have decided {count(others, 'case')}, by a yes on a passage "
                "or a verdict. Those count as they stand."
            )
    else:
        yield f"Reviewers have been through every case: {total.case_count:,} in all."
    if total.unsure_count and total.basis != CaseCount.BASIS_MODEL:
        yield f"The interval allows for both sides of {count(total.unsure_count, 'case')} left unsure."
    if total.unread_count:
        found = f"{total.unread_found_count:,} would count by what was read"
        yield f"Counted apart: {count(total.unread_count, 'case')} not read whole, of which {found}."


def _cautions(concept_id: str, frame: Frame, domain: Domain, version: int) -> Iterator[str]:
    verdicts = list(compress(frame.verdicts, np.isin(frame.positions, domain.cases)))
    noes = [verdict for verdict in verdicts if verdict.verdict == VERDICT_NO]
    if glanced := sum(not verdict.opened for verdict in noes):
        yield (
            f"For {concept_id}, {glanced:,} of {count(len(noes), 'verdict')} of no came from the best "
            "passages alone. Such a case may have it elsewhere, which the count does not allow for."
        )
    if old := sum(verdict.definition_version != version for verdict in verdicts):
        yield f"For {concept_id}, it counts {count(old, 'verdict')} from an earlier definition."
    if frame.sample_model != frame.model:
        yield (
            f"For {concept_id}, the sample was laid out by model {names.last(frame.sample_model)}, "
            f"and still holds under model {names.last(frame.model)}."
        )
