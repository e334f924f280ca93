"""Keeps each corpus's index in step with its sentences."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.internal.v1.corpus_pb2 import Change, GetIndexKeyRequest, RebuildShardsRequest
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.operations import get_job
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import statuses
from snowsift.runtime.storage.database import batched
from snowsift.search.index import NOT_CURRENT, Index
from snowsift.v1.corpus_pb2 import GetCorpusRequest

REINDEX = "reindex"
SENTENCES_AT_ONCE = 20_000


class Indexer:
    """An Indexer copies a corpus's present state under one lock, so repeats and replicas do no harm."""

    def __init__(self, runtime: Runtime, index: Index) -> None:
        self._runtime, self._index = runtime, index

    def key(self, corpus: str) -> str:
        return str(self._runtime.peers.store.GetIndexKey(GetIndexKeyRequest(name=corpus)).key)

    @contextmanager
    def searching(self, corpus: str) -> Iterator[None]:
        """Starts a rebuild if the block finds no current index. An empty corpus only ends the block."""
        try:
            yield
        except FailedPrecondition as error:
            if error.reason != NOT_CURRENT:
                raise
            if self._runtime.peers.corpus.GetCorpus(GetCorpusRequest(name=corpus)).occurrence_count:
                job = self.start_rebuild(corpus)
                message = f"The search index is being rebuilt. Wait for {job.name}."
                raise FailedPrecondition(message, reason="REBUILDING", operation=job.name) from None

    def follow(self, corpus: str, changes: Sequence[Change]) -> None:
        ids = corpus_client.changed_sentences(changes, *Change.Kind.values())
        if not ids:
            return
        deletes = any(change.kind == Change.KIND_DELETED for change in changes)
        with self._runtime.database.exclusive(f"index of {corpus}"):
            try:
                self._apply(corpus, ids, deletes)
            except FailedPrecondition as error:
                if error.reason != NOT_CURRENT:
                    raise
                self._rebuild(corpus)

    def start_rebuild(self, corpus: str, request_id: str = "", *, with_shards: bool = False) -> Job:
        """Starts to rebuild the index and then, if `with_shards` is set, damaged or missing shards."""
        step = Step("search.rebuild", "ingest", {"with_shards": with_shards})
        key = f"index and shards of {corpus}" if with_shards else f"index of {corpus}"
        return self._runtime.jobs.submit(REINDEX, corpus, step, request_id=request_id, key=key)

    def rebuild(self, run: Run) -> None:
        corpus = run.job.corpus
        if awaited := run.arguments.get("awaited"):
            if failure := get_job(self._runtime.jobs, awaited).error:
                raise statuses.from_stored(failure)
        else:
            with self._runtime.database.exclusive(f"index of {corpus}"):
                self._rebuild(corpus)
        if run.arguments.get("with_shards"):
            awaited = self._runtime.peers.store.RebuildShards(RebuildShardsRequest(parent=corpus)).name
            last = Step("search.rebuild", "ingest", {"awaited": awaited}, "after the shards")
            with run.commit() as commit:
                commit.then_await(names.last(awaited), last)
        else:
            run.finish_job()

    def purge(self, run: Run) -> None:
        """Removes the index of a deleted corpus."""
        with self._runtime.database.exclusive(f"index of {run.job.corpus}"):
            self._index.drop(run.arguments["index"])
        with run.commit() as commit:
            commit.report()

    def _apply(self, corpus: str, ids: Sequence[str], deletes: bool) -> None:
        key = self.key(corpus)
        for some in batched(ids, SENTENCES_AT_ONCE):
            held = corpus_client.texts_in_use(self._runtime.peers, corpus, some)
            self._index.apply(key, held, [id_ for id_ in some if id_ not in held])
        if deletes:
            self._index.purge(key)

    def _rebuild(self, corpus: str) -> None:
        self._index.rebuild(self.key(corpus), corpus_client.sentences_in_use(self._runtime.peers, corpus))
