"""The client's calls that put documents into a corpus."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.client._base import Base, corpus_name, many, new_id
from snowsift.documents.containers.importing import import_source
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source, unpack
from snowsift.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.presentation.import_problems import bundle_problem, printable
from snowsift.presentation.outcomes import Refusal, target_of
from snowsift.runtime.rpc.uploading import upload
from snowsift.v1 import corpus_pb2
from snowsift.v1.corpus_pb2 import (
    DocumentDetails,
    ImportDocumentRequest,
    ImportDocumentResponse,
    ImportProblem,
)


class Imports(Base):
    def corpus(self, corpus: str) -> corpus_pb2.Corpus:
        return self._call(self._corpus.GetCorpus, corpus_pb2.GetCorpusRequest(name=corpus_name(corpus)))

    def create_corpus(self, corpus: str, *, exist_ok: bool = True) -> str:
        """Returns the corpus's name."""
        if exist_ok:
            # Looking needs a lesser role than creating.
            with suppress(NotFound, InvalidArgument):
                return self.corpus(corpus).name
        request = corpus_pb2.CreateCorpusRequest(
            corpus_id=names.checked_id(corpus.removeprefix("corpora/"), "corpus_id"), request_id=new_id()
        )
        try:
            return self._call(self._corpus.CreateCorpus, request).name
        except AlreadyExists:
            # Either someone has just made it, or the name differs from another only by case.
            if exist_ok:
                with suppress(NotFound):
                    return self.corpus(corpus).name
            raise

    def document(self, corpus: str, document_id: str) -> corpus_pb2.Document:
        request = corpus_pb2.GetDocumentRequest(name=names.document(corpus_name(corpus), document_id))
        return self._call(self._corpus.GetDocument, request)

    def hold_out(
        self,
        corpus: str,
        document_ids: Sequence[str],
        *,
        release: bool = False,
        etags: Mapping[str, str] | None = None,
    ) -> None:
        """Holds documents out of search, review and training, or with `release` puts them back.

        `etags` gives, by id, the etag that a document had when it was read.
        """
        ids = many(document_ids)
        for start in range(0, len(ids), 1000):
            some = ids[start : start + 1000]
            request = corpus_pb2.HoldOutDocumentsRequest(
                parent=corpus_name(corpus),
                document_ids=some,
                etags={each: etags[each] for each in some if each in etags} if etags else None,
                release=release,
                request_id=new_id(),
            )
            self.wait(self._call(self._corpus.HoldOutDocuments, request), Empty)

    def start_import(
        self,
        corpus: str,
        path: str | Path,
        *,
        document_id: str = "",
        details: DocumentDetails | None = None,
        revision: int = 0,
        keep_all: bool = False,
        held_out: bool = False,
        replace: bool = False,
        keep_both: bool = False,
        etag: str = "",
        encoding: str = "",
    ) -> Operation:
        """Uploads a file to a corpus that exists. The id is the file's name unless one is given.

        Other content or another case under a known id raises AlreadyExists, unless `revision` is higher than
        the stored one, `replace` is set, or `keep_both` lets the file have a new id. With the `etag` that the
        document had when it was read, a change or a deletion since then raises Aborted.
        """
        header = ImportDocumentRequest(
            parent=corpus_name(corpus),
            document_id=names.checked_document_id(document_id or Path(path).name),
            details=details,
            sender_revision=revision,
            keep_all=keep_all,
            held_out=held_out,
            replace=replace,
            keep_both=keep_both,
            etag=etag,
            encoding=encoding,
            request_id=new_id(),
        )
        return self._send(header, Path(path))

    def import_file(
        self,
        corpus: str,
        path: str | Path,
        *,
        document_id: str = "",
        case: str = "",
        replace: bool = False,
        keep_both: bool = False,
        etag: str = "",
    ) -> ImportDocumentResponse:
        """Makes the corpus if need be, imports one file, and waits. `start_import` has more choices."""
        operation = self.start_import(
            self.create_corpus(corpus),
            path,
            document_id=document_id,
            details=DocumentDetails(case_id=case),
            replace=replace,
            keep_both=keep_both,
            etag=etag,
        )
        return self.wait(operation, ImportDocumentResponse)

    def start_source(
        self,
        corpus: str,
        source: Source,
        *,
        keep_all: bool = False,
        held_out: bool = False,
        replace: bool = False,
        keep_both: bool = False,
        etag: str = "",
    ) -> Operation:
        """Uploads one of the documents that `unpack` finds. `held_out` also applies to one that is stored."""
        choices = ImportDocumentRequest(
            parent=corpus_name(corpus),
            keep_all=keep_all,
            held_out=held_out,
            replace=replace,
            keep_both=keep_both,
            etag=etag,
            request_id=new_id(),
        )
        operation = import_source(source, choices, self._send)
        if held_out:
            with suppress(NotFound):
                if not self.document(corpus, target_of(operation)).held_out:
                    self.hold_out(corpus, [target_of(operation)])
        return operation

    def import_all(
        self,
        corpus: str,
        path: str | Path,
        options: TableOptions | None = None,
        *,
        replace: bool = False,
        keep_both: bool = False,
    ) -> list[tuple[Source, ImportDocumentResponse | Refusal]]:
        """Imports each document in an archive or a table of notes, as `import_file` does.

        A document that is bad or refused has its error in place of a result, and stops no other.
        """
        name, sources = self.create_corpus(corpus), unpack(path, options)
        started: list[Operation | Refusal] = []
        for source in sources:
            try:
                started.append(self.start_source(name, source, replace=replace, keep_both=keep_both))
            except (InvalidArgument, AlreadyExists) as error:
                started.append(error)
        refusals = (None if isinstance(each, Operation) else each for each in started)
        self.update_import_problems(name, zip(sources, refusals, strict=True))
        return [(source, self._result(each)) for source, each in zip(sources, started, strict=True)]

    def import_problems(self, corpus: str) -> Iterator[ImportProblem]:
        """Lists the refused archives and tables, and the imports that have not sent all their files."""
        request = corpus_pb2.ListImportProblemsRequest(parent=corpus_name(corpus))
        return self._pages(self._corpus.ListImportProblems, request, "problems")

    def report_import_problem(self, corpus: str, problem_id: str, problem: ImportProblem) -> ImportProblem:
        """Lists a problem, in place of any that has this id."""
        request = corpus_pb2.ReportImportProblemRequest(name=_problem(corpus, problem_id), problem=problem)
        request.problem.source = printable(problem.source)
        request.problem.cause = printable(problem.cause)
        return self._call(self._corpus.ReportImportProblem, request)

    def dismiss_import_problem(self, corpus: str, problem_id: str) -> None:
        """Takes a problem off the list. Its id is the last part of its name."""
        request = corpus_pb2.DeleteImportProblemRequest(name=_problem(corpus, problem_id))
        self._call(self._corpus.DeleteImportProblem, request)

    def update_import_problems(self, corpus: str, sent: Iterable[tuple[Source, Refusal | None]]) -> None:
        """Lists each archive or table that was refused in whole or in part, and clears those that went in."""
        bundles = defaultdict(list)
        for source, refusal in sent:
            if source.is_bundled:
                bundles[source.file_id].append((source, refusal))
        for file_id, results in bundles.items():
            if problem := bundle_problem(file_id, results):
                self.report_import_problem(corpus, names.storage_key(file_id), problem)
            else:
                self.dismiss_import_problem(corpus, names.storage_key(file_id))

    def _send(self, header: ImportDocumentRequest, path: Path | None) -> Operation:
        if path:
            return self._connection.attempt(lambda: upload(path, header, self._corpus.ImportDocument))
        operation = self._connection.attempt(lambda: self._corpus.ImportDocument(iter([header])))
        self.wait(operation, Empty)
        return operation

    def _result(self, started: Operation | Refusal) -> ImportDocumentResponse | Refusal:
        try:
            return self.wait(started, ImportDocumentResponse) if isinstance(started, Operation) else started
        except InvalidArgument as error:
            return error


def _problem(corpus: str, problem_id: str) -> str:
    return f"{corpus_name(corpus)}/importProblems/{problem_id}"
