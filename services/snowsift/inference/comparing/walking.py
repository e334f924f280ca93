"""A walk goes through a corpus's cases under one or two models, and holds few scores at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.inference import corpus_scoring, summaries
from snowsift.inference.cases.rows import Key, refused_files
from snowsift.inference.extractors import Extractor
from snowsift.inference.results import DocumentResult, Support
from snowsift.inference.scoring import Scoring
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest, StoredDocument
from snowsift.presentation.rows import case_key
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.v1.corpus_pb2 import Document

SCORING = "SCORING"
SENTENCES_AT_ONCE = 50_000
MOST_UNSCORED = 20_000
"""Once a walk has met more sentences than this without stored scores, it leaves them to a job."""
_DOCUMENTS_AT_ONCE = 1000


class Opinion(NamedTuple):
    """An Opinion is what one model makes of a case."""

    support: Support
    best_document: str
    """The document with this id has the highest score."""

    def joined(self, other: "Opinion") -> "Opinion":
        best = max(self, other, key=lambda opinion: opinion.support.evidence.best[:1])
        return Opinion(Support.merged([self.support, other.support]), best.best_document)


class Case(NamedTuple):
    key: Key
    opinions: Sequence[Opinion]
    unread: str
    settled: bool | None
    """This is true if the case counts whatever a model says, and false after a verdict of no."""
    is_confirmed: bool


@dataclass(frozen=True)
class Walk:
    """Two Walks are equal if they meet the same cases and scores, so a result can be cached under one."""

    state: tuple[object, ...]
    extractors: Sequence[Extractor] = field(compare=False)
    _runtime: Runtime = field(compare=False)
    _scoring: Scoring = field(compare=False)
    _verdicts: Mapping[Key, bool] = field(compare=False)
    _refused: Mapping[str, str] = field(compare=False)

    @classmethod
    def of(cls, runtime: Runtime, scoring: Scoring, *extractors: Extractor) -> "Walk":
        concept, corpus = extractors[0].concept, extractors[0].corpus
        position = corpus_client.log_position(runtime.peers, corpus)
        verdicts, refused = scoring.table.verdicts(concept), refused_files(runtime.peers, corpus)
        models = [
            (each.info.name, each.info.create_time.ToNanoseconds(), each.answers.version)
            for each in extractors
        ]
        state = (*models, position, frozenset(verdicts.items()), frozenset(refused.items()))
        return cls(state, extractors, runtime, scoring, verdicts, refused)

    def cases(self, after: Key | None = None) -> Iterator[Case]:
        """Yields the cases in the order of the database, from the one after a key.

        Those with only refused files come last.
        """
        documents, lacking = self._results(after or ("", "")), dict(self._refused)
        # A refused file without a case says nothing about the documents that have none.
        lacking.pop("", None)
        for key, group in groupby(documents, lambda own: case_key(own[0].case_id, own[0].document_id)):
            opinions, causes = list[Opinion](), []
            for results in group:
                own = [Opinion(result.support, result.document_id) for result in results]
                opinions = list(map(Opinion.joined, opinions, own)) or own
                if results[0].unread:
                    causes.append((results[0].document_id, results[0].unread))
            if key != after:
                unread = summaries.unread_in_case(causes, lacking.pop(key[0], ""))
                yield Case(key, opinions, unread, *self._settled(key, opinions[0].support))
        nothing = [Opinion(Support.merged([]), "")] * len(self.extractors)
        for case_id, cause in () if after else lacking.items():
            yield Case((case_id, ""), nothing, cause, None, False)

    def _settled(self, key: Key, support: Support) -> tuple[bool | None, bool]:
        """Returns a case's `settled` and `is_confirmed`."""
        verdict = self._verdicts.get(key)
        if verdict is not None and summaries.decides(verdict, support.is_confirmed):
            return verdict, verdict
        return support.is_confirmed or support.has_copy or None, support.is_confirmed

    def _results(self, after: Key) -> Iterator[list[DocumentResult]]:
        """Yields each document's result under each model."""
        for extractor in self.extractors:
            self._wait_for_job(extractor, start=False)
        unscored = [0] * len(self.extractors)
        for some in corpus_scoring.in_runs(self._documents(after), SENTENCES_AT_ONCE):
            runs = [corpus_scoring.score_documents(self._runtime, each, some) for each in self.extractors]
            for documents in zip(*runs, strict=True):
                for side, scored in enumerate(documents):
                    unscored[side] += scored.is_new * len(scored.scored.scores)
                    if unscored[side] > MOST_UNSCORED:
                        self._wait_for_job(scored.extractor, start=True)
                yield [scored.result for scored in documents]

    def _documents(self, after: Key) -> Iterator[StoredDocument]:
        request = ListStoredDocumentsRequest(
            parent=self.extractors[0].corpus, by_case=True, brief=True, page_size=_DOCUMENTS_AT_ONCE
        )
        request.after_case, request.after_id = after
        while True:
            listed = self._runtime.peers.store.ListStoredDocuments(request)
            yield from (each for each in listed.documents if each.document.state != Document.STATE_PENDING)
            if not listed.more:
                return
            last = listed.documents[-1].document
            request.after_case, request.after_id = last.details.case_id, last.document_id

    def _wait_for_job(self, extractor: Extractor, *, start: bool) -> None:
        """Raises the error that names the job which is scoring the corpus, if there is one."""
        database, model = self._runtime.database, extractor.info
        running = sa.select(Job).filter_by(corpus=extractor.corpus, state=JobState.RUNNING)
        job = database.scalar(running.filter_by(kind="score", target=model.name).limit(1))
        if start and not job:
            with database.write() as session:
                job = self._scoring.start(session, model.name)
        if job:
            raise FailedPrecondition(
                f"Model {model.version} is scoring the corpus. Wait for {job.name}.",
                reason=SCORING,
                operation=job.name,
            )
