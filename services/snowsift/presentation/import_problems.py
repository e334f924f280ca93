"""This module describes an archive or a table that was refused, as the corpus lists it."""

from collections.abc import Sequence

from snowsift.documents.containers.sources import Source
from snowsift.errors import AlreadyExists
from snowsift.limits import MAX_CAUSE_CHARACTERS, MAX_PROBLEM_CASES
from snowsift.presentation.outcomes import Refusal, is_unlisted
from snowsift.v1.corpus_pb2 import ImportProblem


def bundle_problem(file_id: str, results: Sequence[tuple[Source, Refusal | None]]) -> ImportProblem | None:
    """Returns the problem of a file that was refused in whole or in part, given each document's refusal."""
    refused = [(source, error) for source, error in results if error and is_unlisted(source, error)]
    if not refused:
        return None
    source, error = refused[0]
    cause = taken(source.document_id) if isinstance(error, AlreadyExists) else error.message
    cases = sorted({printable(missing.details.case_id) for missing, _ in refused} - {""})[:MAX_PROBLEM_CASES]
    problem = ImportProblem(state=ImportProblem.STATE_REFUSED, source=file_id, case_ids=cases)
    if source.place:
        cause = f"{file_id}{source.place}: {cause}"
        problem.sent_count, problem.total_count = len(results) - len(refused), len(results)
    problem.cause = printable(cause)
    return problem


def taken(document_id: str) -> str:
    """Returns the cause for a taken id. The refusal names the other's case, which must not outlive it."""
    return f"The id {document_id} is taken. Add the file again, and keep both or replace."


def printable(text: str) -> str:
    """Returns a text as a problem can store it."""
    return text.replace("\0", " ")[:MAX_CAUSE_CHARACTERS]
