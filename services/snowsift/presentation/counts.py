"""This module words counts of cases and questions on cases, for the terminal and the web page."""

from collections.abc import Collection, Iterable

from snowsift.presentation.rows import Row, case_key, word
from snowsift.text.plurals import count
from snowsift.v1.inference_pb2 import STATUS_FLAGGED, Finding
from snowsift.v1.snowball_pb2 import VERDICT_NO, VERDICT_UNSURE, Verdict
from snowsift.v1.verification_pb2 import CaseCount, CaseQuestion, CaseVerdict, ExpressionCount

COLUMNS = (
    *("expression", "group", "estimate", "low", "high", "basis", "cases", "yes", "no", "unsure", "sampled"),
    *("flagged", "unread", "unread_found"),
)
_REASONS = {
    CaseQuestion.REASON_DRAWN: "Drawn at random.",
    CaseQuestion.REASON_CHOSEN: "Chosen, and not drawn at random.",
    CaseQuestion.REASON_NEWLY_FLAGGED: "New among the flagged cases.",
    CaseQuestion.REASON_NOT_FULLY_READ: "Counted apart.",
}


def count_rows(counted: ExpressionCount) -> list[Row]:
    """Returns a row for each group, and last one for all cases, whose group is None."""
    groups: list[tuple[str | None, CaseCount]] = [(each.group, each) for each in counted.groups]
    return [
        {
            "expression": counted.expression,
            "group": group,
            "estimate": round(each.estimate),
            "low": each.low if each.HasField("low") else None,
            "high": each.high if each.HasField("high") else None,
            "basis": word(CaseCount.Basis, each.basis),
            "cases": each.case_count,
            **{name: getattr(each, f"{name}_count") for name in COLUMNS[COLUMNS.index("yes") :]},
        }
        for group, each in [*groups, (None, counted.total)]
    ]


def interval(counted: CaseCount) -> str:
    if not counted.HasField("low"):
        return "the model's alone" if counted.case_count else ""
    return "exact" if is_exact(counted) else f"{counted.low:,} to {counted.high:,}"


def is_exact(counted: CaseCount) -> bool:
    return counted.basis == CaseCount.BASIS_COMPLETE and not counted.unsure_count


def headline(counted: CaseCount) -> str:
    """Returns words such as "About 31 of 48 cases (95% interval 27 to 35)"."""
    share = f"{round(counted.estimate):,} of {count(counted.case_count, 'case')}"
    if not counted.case_count:
        return "No case to count"
    if is_exact(counted):
        return f"{share}, all verified"
    return f"About {share} ({'95% interval ' * counted.HasField('low')}{interval(counted)})"


def background(question: CaseQuestion) -> str:
    """Says why a case is asked about, and what was said of it before."""
    said, earlier = [_REASONS[question.reason]], question.earlier
    # A verdict's answers change the model's call, which would give the verdict away.
    if not earlier.standing:
        said.append(f"The model {'flags' if question.flagged else 'does not flag'} it.")
    if question.not_fully_read:
        said.append("Part of it could not be read.")
    if question.HasField("earlier"):
        what = f"said {word(Verdict, earlier.verdict)}" if earlier.verdict else "has given a verdict"
        if not earlier.standing:
            said.append(f"{earlier.reviewer} {what}, and its documents have changed since.")
        else:
            said.append(f"{earlier.reviewer} {what}{'' if earlier.verdict else ', which shows after yours'}.")
    return " ".join(said)


def replacement(saved: CaseVerdict) -> str:
    """Says which verdict a new one has taken the place of, if any."""
    if not saved.replaced_verdict:
        return ""
    if saved.replaced_verdict == saved.verdict:
        return f"{saved.replaced_reviewer} had said the same."
    said = f"{saved.replaced_reviewer} had said {word(Verdict, saved.replaced_verdict)}."
    # An unsure does not outweigh another reviewer's yes on a passage.
    return said if saved.verdict == VERDICT_UNSURE else f"{said} Yours counts now."


def rejected_cases(standing: Iterable[CaseVerdict]) -> set[tuple[str, str]]:
    """Returns the `case_key` of each case whose verdict is no."""
    return {(each.case_id, each.document_id) for each in standing if each.verdict == VERDICT_NO}


def is_left_over(finding: Finding, rejected: Collection[tuple[str, str]]) -> bool:
    """Tells whether a finding is still flagged in one of the `rejected_cases`."""
    key = case_key(finding.case_id, finding.occurrence.document_id)
    return finding.status == STATUS_FLAGGED and key in rejected
