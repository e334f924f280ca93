"""Keeps each corpus's index in step with its sentences."""

from collections.abc import Sequence

from snowsift.common import names
from snowsift.common.runtime import shards
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.ledger import Step
from snowsift.common.runtime.jobs.running import Run
from snowsift.common.runtime.jobs.tables import Job
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.search.index import Index


class Indexer:
    """Each write copies the corpus's present state under one lock, so repeats and replicas do no harm."""

    def __init__(self, runtime: Runtime, index: Index) -> None:
        self._runtime, self._index = runtime, index

    def follow(self, corpus: str, changes: Sequence[Change]) -> None:
        ids = shards.changed_sentences(changes, *Change.Kind.values())
        if not ids:
            return
        key = names.storage_key(corpus)
        with self._runtime.database.exclusive(f"index of {corpus}"):
            if not self._index.is_current(key):
                self._index.rebuild(key, shards.sentences_in_use(self._runtime.peers, corpus))
                return
            located = shards.locate(self._runtime.peers, corpus, ids)
            held = {id_: sentence.text for id_, sentence in located.items() if sentence.in_use}
            self._index.apply(key, held, [id_ for id_ in ids if id_ not in held])

    def start_rebuild(self, corpus: str, request_id: str = "") -> Job:
        with self._runtime.database.write() as session:
            step, key = Step("search.rebuild", "ingest"), f"index of {corpus}"
            return self._runtime.jobs.start(
                session, corpus, "reindex", corpus, step, request_id=request_id, key=key
            )

    def rebuild(self, run: Run) -> None:
        corpus = run.job.corpus
        with self._runtime.database.exclusive(f"index of {corpus}"):
            self._index.rebuild(
                names.storage_key(corpus), shards.sentences_in_use(self._runtime.peers, corpus)
            )
        with run.ending() as end:
            end.finish_job()
