"""This module says what merging or deleting a case would do, in the same words everywhere."""

from snowsift.errors import FailedPrecondition
from snowsift.text.plurals import count
from snowsift.v1.corpus_pb2 import Case

DATE = "date"
"""Among a case's values, its own date has this name, which no field can have."""


def own_values(case: Case) -> dict[str, str]:
    """Returns the case's fields, with its date if that is its own."""
    return dict(case.fields) | ({DATE: case.date} if case.has_own_date else {})


def conflicts(case: Case, other: Case) -> dict[str, tuple[str, str]]:
    """Returns both values of each field in which two cases differ."""
    ours, theirs = own_values(case), own_values(other)
    return {key: (ours[key], theirs[key]) for key in sorted(ours) if theirs.get(key, ours[key]) != ours[key]}


def check_mergeable(case_id: str, case: Case, into: Case) -> None:
    """Refuses to merge an alias again, or a case into itself. `case` is what `case_id` stands for."""
    if case.case_id != case_id:
        raise FailedPrecondition(
            f"{case_id} has already been merged into the case {case.case_id}.", reason="ALREADY_MERGED"
        )
    if case.case_id == into.case_id:
        raise FailedPrecondition(
            f"Both ids already stand for the case {case_id}. To merge the other way, undo that merge first.",
            reason="ALREADY_MERGED",
        )


def deletion_effects(case: Case) -> list[str]:
    """Returns sentences that say what deleting the case would remove."""
    documents = count(case.document_count + case.withdrawn_count, "document")
    withdrawn = f" ({case.withdrawn_count:,} withdrawn)" if case.withdrawn_count else ""
    effects = [
        f"The case {case.case_id} goes, with {documents}{withdrawn} and {count(len(case.fields), 'field')}."
    ]
    if case.aliases:
        merged = ", ".join(alias.case_id for alias in case.aliases)
        effects.append(f"That includes what was merged into it: {merged}.")
    return [
        *effects,
        "So do its files, revisions, findings, verdicts and import problems, the notes and marks on its "
        "documents, and the answers on sentences that no other case holds. In curated tables, its rows, "
        "corrections and filled cells go.",
        "Later imports for it are refused, unless they ask to replace.",
    ]
