"""This module holds the client's methods for a corpus's list of import problems."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from snowsift import names
from snowsift.client._base import corpus_name
from snowsift.client._corpora import Corpora
from snowsift.documents.containers.sources import Source
from snowsift.errors import InvalidArgument
from snowsift.presentation.import_problems import bundle_problem, printable
from snowsift.presentation.outcomes import Refusal, is_unlisted
from snowsift.v1 import corpus_pb2
from snowsift.v1.corpus_pb2 import (
    ImportProblem,
)


class ImportProblems(Corpora):
    def import_problems(self, corpus: str) -> Iterator[ImportProblem]:
        """Lists the refused archives and tables, and the imports that have not sent all their files.

        Args:
            corpus: The corpus's id.

        Yields:
            The problems.

        Raises:
            NotFound: There is no such corpus.
        """
        request = corpus_pb2.ListImportProblemsRequest(parent=corpus_name(corpus))
        return self._pages(self._corpus.ListImportProblems, request, "problems")

    def report_import_problem(self, corpus: str, problem_id: str, problem: ImportProblem) -> ImportProblem:
        """Adds a problem to the corpus's list, in place of any that has the same id.

        Args:
            corpus: The corpus's id.
            problem_id: An id of up to 63 ASCII letters and digits.
            problem: What is wrong, and with which file or import.

        Returns:
            The problem as it was stored.

        Raises:
            NotFound: There is no such corpus.
            InvalidArgument: The id or the problem is not valid.
        """
        request = corpus_pb2.ReportImportProblemRequest(name=_problem(corpus, problem_id), problem=problem)
        request.problem.source = printable(problem.source)
        request.problem.cause = printable(problem.cause)
        return self._call(self._corpus.ReportImportProblem, request)

    def dismiss_import_problem(self, corpus: str, problem_id: str) -> None:
        """Takes a problem off the corpus's list. It is no error if the problem is not there.

        Args:
            corpus: The corpus's id.
            problem_id: The problem's id, which is the last part of its name.

        Raises:
            NotFound: There is no such corpus.
            InvalidArgument: The id is not valid.
        """
        request = corpus_pb2.DeleteImportProblemRequest(name=_problem(corpus, problem_id))
        self._call(self._corpus.DeleteImportProblem, request)

    def update_import_problems(self, corpus: str, sent: Iterable[tuple[Source, Refusal | None]]) -> None:
        """Reports each archive or table that was refused in whole or in part, and dismisses the others.

        Args:
            corpus: The corpus's id.
            sent: Each document that was sent, with its refusal, or with None if it was accepted.

        Raises:
            NotFound: There is no such corpus.
        """
        bundles = defaultdict(list)
        for source, refusal in sent:
            # The server lists a plain file whose id is taken, but never sees one that is refused here.
            is_missing = isinstance(refusal, InvalidArgument) and is_unlisted(source, refusal)
            if source.is_bundled or (is_missing and source.details.case_id):
                bundles[source.file_id, source.origin or str(source.path.absolute())].append(
                    (source, refusal)
                )
        for (file_id, origin), results in bundles.items():
            # Another patient's archive of the same name must not take this one's problem off the list.
            problem_id = names.storage_key(ascii((file_id, origin)))
            if problem := bundle_problem(file_id, results):
                self.report_import_problem(corpus, problem_id, problem)
            else:
                self.dismiss_import_problem(corpus, problem_id)


def _problem(corpus: str, problem_id: str) -> str:
    return f"{corpus_name(corpus)}/importProblems/{problem_id}"
