"""This module keeps the list of refused files, and of unfinished imports."""

import re
import time
from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import aliases, catalog
from snowsift.corpus.orm import Corpus, ImportProblem
from snowsift.corpus.uploads import Upload
from snowsift.errors import InvalidArgument
from snowsift.limits import MAX_CAUSE_CHARACTERS, MAX_PROBLEM_CASES
from snowsift.presentation.import_problems import taken
from snowsift.runtime.rpc import calls, requests
from snowsift.v1 import corpus_pb2 as pb

SILENT_SECONDS = 30
MAX_OPTION_CHARACTERS = 16_000
_STATES = (pb.ImportProblem.STATE_REFUSED, pb.ImportProblem.STATE_SENDING, pb.ImportProblem.STATE_CUT_OFF)
_DELETE = sa.delete(ImportProblem).filter_by(
    corpus_id=sa.bindparam("corpus"), key=sa.bindparam("problem_key")
)


def report(session: Session, request: pb.ReportImportProblemRequest) -> pb.ImportProblem:
    problem = request.problem
    if problem.state not in _STATES:
        raise InvalidArgument("The state must be refused, sending or cut off.", field="problem.state")
    if not 0 <= problem.sent_count <= problem.total_count:
        raise InvalidArgument("sent_count must lie between 0 and total_count.", field="problem.sent_count")
    requests.checked_text(problem.source, "problem.source", MAX_CAUSE_CHARACTERS)
    requests.checked_text(problem.cause, "problem.cause", MAX_CAUSE_CHARACTERS)
    if len(problem.case_ids) > MAX_PROBLEM_CASES or any(
        len(case) > MAX_CAUSE_CHARACTERS for case in problem.case_ids
    ):
        raise InvalidArgument("There are too many cases, or one is too long.", field="problem.case_ids")
    options = "".join(key + value for key, value in problem.options.items())
    requests.checked_text(options, "problem.options", MAX_OPTION_CHARACTERS)
    corpus, key = _locate(session, request.name)
    gone = aliases.deleted(session, corpus.id, problem.case_ids)
    problem.case_ids[:] = [case for case in problem.case_ids if case not in gone]
    problem.name, problem.updater = "", calls.current().user
    problem.update_time.GetCurrentTime()
    row = ImportProblem(corpus_id=corpus.id, key=key, problem=problem.SerializeToString())
    return _message(session, corpus, session.merge(row))


def list_problems(session: Session, request: pb.ListImportProblemsRequest) -> pb.ListImportProblemsResponse:
    size, (after,) = requests.page_size(request.page_size), requests.page_start(request.page_token, "")
    corpus = catalog.get_corpus(session, names.corpus(request.parent, "parent"))
    query = sa.select(ImportProblem).where(ImportProblem.corpus_id == corpus.id, ImportProblem.key > after)
    rows = session.scalars(query.order_by(ImportProblem.key).limit(size + 1))
    listed = [_message(session, corpus, row) for row in rows.all()]
    problems, token = requests.page(listed, requests.fitting(listed, size), lambda p: names.last(p.name))
    return pb.ListImportProblemsResponse(problems=problems, next_page_token=token)


def delete(session: Session, name: str) -> None:
    corpus, key = _locate(session, name)
    session.connection().execute(_DELETE, {"corpus": corpus.id, "problem_key": key})


def names_case(session: Session, corpus: Corpus, case_id: str) -> bool:
    stored = session.scalars(sa.select(ImportProblem.problem).filter_by(corpus_id=corpus.id)).all()
    return any(case_id in pb.ImportProblem.FromString(each).case_ids for each in stored)


def forget_cases(session: Session, corpus: Corpus, case_ids: set[str]) -> int:
    """Takes deleted cases out of the problems, and returns how many named one.

    A refusal that was only about them goes altogether.
    """
    named = 0
    for row in session.scalars(sa.select(ImportProblem).filter_by(corpus_id=corpus.id)).all():
        problem = pb.ImportProblem.FromString(row.problem)
        if not case_ids.isdisjoint(problem.case_ids):
            named += 1
            problem.case_ids[:] = [case for case in problem.case_ids if case not in case_ids]
            row.problem = problem.SerializeToString()
            if not problem.case_ids and problem.state == problem.STATE_REFUSED:
                session.delete(row)
    return named


def report_refused(session: Session, upload: Upload) -> None:
    """Lists a file whose id was taken, so that its case does not pass for fully read."""
    problem = pb.ImportProblem(
        state=pb.ImportProblem.STATE_REFUSED,
        source=upload.document_id,
        cause=taken(upload.document_id),
        case_ids=[upload.case_id],
    )
    report(session, pb.ReportImportProblemRequest(name=_of_file(upload), problem=problem))


def delete_refused(session: Session, upload: Upload) -> None:
    """Takes a file off the list, now that it has gone in for its case under any id."""
    delete(session, _of_file(upload))


def delete_each_refused(session: Session, corpus: Corpus, accepted: Iterable[Upload]) -> None:
    if keys := [names.last(_of_file(upload)) for upload in accepted]:
        session.execute(
            sa.delete(ImportProblem).filter_by(corpus_id=corpus.id).where(ImportProblem.key.in_(keys))
        )


def _of_file(upload: Upload) -> str:
    return f"{upload.corpus}/importProblems/{names.storage_key(ascii((upload.sha256, upload.case_id)))}"


def _locate(session: Session, name: str) -> tuple[Corpus, str]:
    parent, _, key = name.partition("/importProblems/")
    if not re.fullmatch("[A-Za-z0-9]{1,63}", key):
        raise InvalidArgument("The name must be corpora/{corpus}/importProblems/{id}.", field="name")
    return catalog.get_corpus(session, names.corpus(parent), lock=True), key


def _message(session: Session, corpus: Corpus, row: ImportProblem) -> pb.ImportProblem:
    problem = pb.ImportProblem.FromString(row.problem)
    problem.name = f"{corpus.name}/importProblems/{row.key}"
    if problem.case_ids:
        cases = aliases.resolve_all(session, corpus.id, list(problem.case_ids))
        problem.case_ids[:] = dict.fromkeys(cases.values())
    # A sender that is killed, or loses its connection, cannot say that it has stopped.
    if problem.state == problem.STATE_SENDING and problem.update_time.seconds < time.time() - SILENT_SECONDS:
        problem.state = problem.STATE_CUT_OFF
    return problem
