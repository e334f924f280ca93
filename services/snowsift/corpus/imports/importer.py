"""This module has a stored file read and encoded, and makes its document visible."""

from snowsift.corpus import catalog
from snowsift.corpus.imports.revisions import DocumentUpdate, ParsedRevision
from snowsift.corpus.uploads import Upload
from snowsift.corpus.vectors import encoders, encoding
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.embedder import MISMATCH
from snowsift.corpus_access.reading import SegmentedFile, unread
from snowsift.errors import Cancelled, FailedPrecondition, Unavailable, UnreadableFile
from snowsift.internal.v1.ocr_pb2 import InspectFileRequest, PageList, ReadPagesRequest
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import LeaseLost, Run
from snowsift.system import memory
from snowsift.system.spool import Spool
from snowsift.v1.ocr_pb2 import Page

# A crash loses no more than this many pages of a task's work.
PAGES_PER_TASK = 4


class Importer:
    """An Importer has a method for each task of an import's job."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def inspect(self, run: Run) -> None:
        """Reads a short file at once, and has a long one read by page range."""
        upload = Upload(**run.arguments["upload"])
        request = InspectFileRequest(
            blob=upload.original, sha256=upload.sha256, file_name=upload.file_name, encoding=upload.encoding
        )
        info = self._runtime.peers.stored_files.InspectFile(request)
        size = max(PAGES_PER_TASK, info.min_range)
        arguments = run.arguments | {
            "media_type": info.media_type,
            "page_count": info.page_count,
            "range_size": size,
        }
        if info.page_count <= size:
            pages = Spool(Page, info.pages) or self._read(run, upload, 1, info.page_count)
            self._commit(run, upload, pages, info.media_type)
            return
        ranges = [
            Step("corpus.read", "ingest", arguments | {"first": first}, f"{first:09}")
            for first in range(1, info.page_count + 1, size)
        ]
        with run.commit() as commit:
            commit.progress(0, info.page_count, "pages")
            commit.then(Step("corpus.assemble", "ingest", arguments), after=ranges)

    def read_range(self, run: Run) -> None:
        first, size = run.arguments["first"], run.arguments.get("range_size", PAGES_PER_TASK)
        last = min(first + size - 1, run.arguments["page_count"])
        pages = self._read(run, Upload(**run.arguments["upload"]), first, last)
        with run.commit() as commit:
            commit.progress(last - first + 1)
            commit.report(PageList(pages=pages).SerializeToString())

    def assemble(self, run: Run) -> None:
        pages = Spool(Page, (page for result in run.results() for page in PageList.FromString(result).pages))
        self._commit(run, Upload(**run.arguments["upload"]), pages, run.arguments["media_type"])

    def clean_up(self, run: Run) -> None:
        """Lists a file that failed with its cause, so that its case is not taken for fully read."""
        error = run.job_error
        with run.commit() as commit:
            update = DocumentUpdate(self._runtime.database, commit.session, Upload(**run.arguments["upload"]))
            if update.is_pending or not isinstance(error, Cancelled):
                update.apply(error=error.message)
            commit.finish_job(after=update.awaited_position())
            unused = update.unused_originals()
        self._runtime.blobs.delete(unused)

    def _read(self, run: Run, upload: Upload, first: int, last: int) -> Spool[Page]:
        request = ReadPagesRequest(
            blob=upload.original,
            sha256=upload.sha256,
            file_name=upload.file_name,
            encoding=upload.encoding,
            first_page=first,
            last_page=last,
        )
        pages = Spool(Page)
        for response in self._runtime.peers.stored_files.ReadPages(request):
            run.check()
            pages.append(response.page)
        return pages

    def _check_displaces_no_text(self, upload: Upload, file: SegmentedFile) -> None:
        """Fails a file of which nothing could be read, if its document has text, which then stays in use."""
        with self._runtime.database.read() as session:
            corpus = catalog.get_corpus(session, upload.corpus)
            _, stored = catalog.find_document(session, corpus, upload.document_id)
        if stored and stored.occurrence_count:
            raise UnreadableFile(f"It gave no sentence. {unread('', file.problems)}", reason="FILE_DAMAGED")

    def _commit(self, run: Run, upload: Upload, pages: Spool[Page], media_type: str) -> None:
        runtime = self._runtime
        file = SegmentedFile.of(runtime.peers.segmentation, pages, upload.keep_all, upload.corpus)
        # A sender's correction says that the earlier text is wrong, whatever it brings.
        if file.problems and not file.sentences and not upload.fingerprint:
            self._check_displaces_no_text(upload, file)
        corpus = encoders.settled(runtime, upload.corpus)
        wanted = encoders.in_use(runtime, corpus)
        try:
            shards = encoding.write_shards(
                runtime, corpus.name, upload.document_id, run.job.id, lambda: file.sentences, wanted
            )
        except FailedPrecondition as error:
            # The file is not at fault, so it waits until the site has the corpus's encoder again.
            raise (Unavailable(error.message) if error.reason == MISMATCH else error) from None
        try:
            with memory.exclusive(file.size), run.commit() as commit:
                encoders.check_unchanged(catalog.get_corpus(commit.session, corpus.name, lock=True), corpus)
                update = DocumentUpdate(runtime.database, commit.session, upload)
                response = update.apply(ParsedRevision(run.job.id, media_type, file))
                commit.progress(0, file.page_count, "pages")
                commit.finish_job(response, update.awaited_position())
                unused = update.unused_originals()
        except LeaseLost:
            # A deletion that cancelled this import may have erased the files before the shard came.
            with runtime.database.read() as session:
                cancelled = session.get_one(Job, run.job.id).error is not None
            runtime.blobs.delete(shards if cancelled else [])
            raise
        runtime.blobs.delete(unused if update.has_new_revision else {*shards, *unused})
