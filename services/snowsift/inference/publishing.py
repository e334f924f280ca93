"""Scores documents for the feed, and brings the feed up to the answers before a follower reads its end."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import sqlalchemy as sa

from snowsift import errors, names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import SnowsiftError
from snowsift.inference import corpus_scoring, feed
from snowsift.inference.corpus_scoring import ScoredDocument
from snowsift.inference.extractors import NO_SENTENCES, AnswerOverrides, Extractor, Extractors
from snowsift.inference.labels import Deleted, FeedLabelStore, mark_stale
from snowsift.inference.orm import Feed, PromotedModel, Published, Scores, StaleDocument
from snowsift.internal.v1.corpus_pb2 import Change, StoredDocument
from snowsift.learning.models.model import Model
from snowsift.runtime.rpc import statuses
from snowsift.runtime.storage.database import insert_missing
from snowsift.v1 import training_pb2
from snowsift.v1.corpus_pb2 import Document
from snowsift.v1.inference_pb2 import FindingChange

DOCUMENTS_AT_ONCE = 250
_PROMOTED = (
    sa.select(PromotedModel.model).filter_by(corpus=sa.bindparam("corpus")).order_by(PromotedModel.concept)
)
_PASSING = (
    *(errors.Unavailable, errors.DeadlineExceeded, errors.Cancelled),
    *(errors.Unauthenticated, errors.PermissionDenied),
)


class Publisher:
    def __init__(self, runtime: Runtime, extractors: Extractors) -> None:
        self._runtime, self._database, self._extractors = runtime, runtime.database, extractors
        self._labels = FeedLabelStore(runtime)
        self._infos: dict[str, tuple[int | None, dict[str, training_pb2.Model]]] = {}
        """These are each corpus's promoted models, as they have been since the promotion at that position."""

    def promoted_models(self, corpus: str) -> Sequence[str]:
        return self._database.scalars(_PROMOTED.params(corpus=corpus))

    def extractor(self, model: str, deleted: Deleted | None = None) -> Extractor:
        """Returns an extractor without answers. For a promoted model, it refreshes the stored labels."""
        extractor = self._extractors.get(model, ignore_answers=True)
        if model in self.promoted_models(extractor.corpus):
            self._labels.refresh(extractor.concept, deleted)
        return replace(extractor, model=_loaded_once(extractor.model))

    def score_promoted(
        self,
        corpus: str,
        documents: Sequence[StoredDocument],
        changes: Sequence[Change],
        deleted: Deleted | None,
    ) -> list[ScoredDocument]:
        """Scores documents as `score` does with each promoted model, also one that is gone."""
        with self._database.read() as session:
            models = session.scalars(_PROMOTED, {"corpus": corpus}).all()
            promotion = session.scalar(sa.select(Feed.promotion_position).filter_by(corpus=corpus))
        if not models:
            return []
        if self._infos.get(corpus, (None,))[0] != promotion:
            self._infos[corpus] = promotion, {}
        infos, current = (
            self._infos[corpus][1],
            set() if deleted else self._labels.current(corpus, changes),
        )
        by_encoder, scored = defaultdict(list), list[ScoredDocument]()
        for model in models:
            try:
                if model not in infos or names.split_model(model)[0] not in current:
                    infos[model] = self.extractor(model, deleted).info
            except Exception as failure:
                scored += _unscored(model, documents, lasting(failure))
                continue
            extractor = self._extractors.compact(infos[model])
            by_encoder[extractor.info.encoder.fingerprint].append(
                replace(extractor, model=_loaded_once(extractor.model))
            )
        for group in by_encoder.values():
            try:
                scored += chain(
                    *zip(*corpus_scoring.score_with_each(self._runtime, group, documents), strict=True)
                )
            except Exception as failure:
                lasting(failure)
                scored += chain.from_iterable(self.score(extractor, documents) for extractor in group)
        return scored

    def score(self, extractor: Extractor, documents: Sequence[StoredDocument]) -> list[ScoredDocument]:
        """Scores documents. One that cannot be scored gets the cause, and so holds up no import."""
        try:
            return list(corpus_scoring.score_documents(self._runtime, extractor, documents))
        except Exception as failure:
            error = lasting(failure)
        if len(documents) == 1:
            return [ScoredDocument(extractor, documents[0], NO_SENTENCES, error)]
        return [scored for document in documents for scored in self.score(extractor, [document])]

    def keep(self, writer: feed.Writer, scored: Sequence[ScoredDocument], cause: feed.Cause) -> None:
        """Stores the scores. Those of promoted models it publishes, under the stored labels."""
        fresh = store_scores(writer, scored)
        if not fresh:
            return
        answers = self._labels.answers(
            writer.session, fresh[0].extractor.corpus, {each.extractor.info.name for each in fresh}
        )
        extractors = {each.extractor.info.name: each.extractor for each in fresh}
        answered = {name: replace(extractors[name], answers=own) for name, own in answers.items()}
        read = (each for each in fresh if each.stored.document.state != Document.STATE_PENDING)
        writer.publish(
            [each.under(own) for each in read if (own := answered.get(each.extractor.info.name))], cause
        )

    def catch_up(self, corpus: str) -> Iterator[None]:
        """Publishes what answers and mended models have changed. It yields after each step that is stored."""
        for model in self.promoted_models(corpus):
            try:
                extractor = self.extractor(model)
            except errors.NotFound:
                # The news of its deletion is on its way through the change log.
                continue
            self._retry_unscored(extractor)
            while self._publish_stale(extractor):
                yield

    def _retry_unscored(self, extractor: Extractor) -> None:
        unscored = sa.select(Published.document_id).filter_by(concept=extractor.concept, unscored=True)
        if self._database.scalar(unscored.limit(1)) is None:
            return
        with suppress(SnowsiftError):
            self._runtime.embedder.require(extractor.info.encoder)
            extractor.model()
            with self._database.write() as session:
                feed.Writer(session, extractor.corpus)
                mark_stale(session, extractor.concept, session.scalars(unscored).all())

    def _publish_stale(self, extractor: Extractor) -> bool:
        concept, ours = extractor.concept, StaleDocument.concept == extractor.concept
        with self._database.read() as session:
            some = sa.select(StaleDocument.document_id, StaleDocument.stamp).where(ours)
            stamps = dict(session.execute(some.order_by("document_id").limit(DOCUMENTS_AT_ONCE)).all())
        if not stamps:
            return False
        documents = list(
            corpus_client.stored_documents(self._runtime.peers, extractor.corpus, list(stamps), brief=True)
        )
        scored = self.score(extractor, documents)
        with self._database.write() as session:
            writer = feed.Writer(session, extractor.corpus)
            if writer.promoted_model(concept) != extractor.info.name:
                return False
            # A document that is not published yet waits for its import or for the promotion's job.
            published = sa.select(Published.document_id).where(Published.document_id.in_(list(stamps)))
            known = set(session.scalars(published.filter_by(concept=concept)))
            again = [document for document in scored if document.document_id in known]
            self.keep(writer, again, FindingChange.CAUSE_ANSWER)
            done = StaleDocument.document_id.in_(list(stamps)), StaleDocument.stamp.in_(set(stamps.values()))
            session.execute(sa.delete(StaleDocument).where(ours, *done))
        return True


def store_scores(writer: feed.Writer, scored: Sequence[ScoredDocument]) -> list[ScoredDocument]:
    """Stores the scores of the documents that have not changed since they were listed, and returns those."""
    seen = writer.seen(list({document.document_id for document in scored}))
    fresh = [document for document in scored if seen.get(document.document_id, 0) <= document.stored.position]
    rows = [corpus_scoring.packed(document) for document in fresh if document.is_new]
    insert_missing(writer.session, Scores, rows)
    return fresh


def lasting(failure: Exception) -> SnowsiftError:
    """Returns the error if it would only happen again. Raises one that will pass, such as an outage."""
    error = statuses.expected(failure)
    if isinstance(error, _PASSING) or error.operation or error.reason == statuses.BUSY:
        raise error
    return error


def _unscored(model: str, documents: Sequence[StoredDocument], error: SnowsiftError) -> list[ScoredDocument]:
    def refuse() -> Model:
        raise error

    absent = Extractor(training_pb2.Model(name=model), refuse, AnswerOverrides())
    return [ScoredDocument(absent, document, NO_SENTENCES, error) for document in documents]


def _loaded_once(load: Callable[[], Model]) -> Callable[[], Model]:
    """Loads a model once. A failure is remembered too, so a damaged file is not fetched for each document."""

    outcome: list[Model | SnowsiftError] = []

    def model() -> Model:
        if not outcome:
            try:
                outcome.append(load())
            except Exception as failure:
                outcome.append(lasting(failure))
        if isinstance(loaded := outcome[0], SnowsiftError):
            raise loaded.with_traceback(None)
        return loaded

    return model
