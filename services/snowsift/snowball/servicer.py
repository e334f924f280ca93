"""SnowballService, and the LabelService that training and inference call."""

import grpc
import sqlalchemy as sa
from google.longrunning.operations_pb2 import Operation

from snowsift.common import names
from snowsift.common.learning import lexicon
from snowsift.common.runtime import requests
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.operations import operation
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest, GetLabelsResponse
from snowsift.internal.v1.snowball_pb2_grpc import LabelServiceServicer
from snowsift.snowball import (
    answers,
    concepts,
    importing,
    labels,
    lifecycle,
    listing,
    progress,
    review,
    suggesting,
)
from snowsift.snowball.tables import Concept
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.corpus_pb2 import GetCorpusRequest
from snowsift.v1.snowball_pb2_grpc import SnowballServiceServicer

Context = grpc.ServicerContext


class SnowballServicer(SnowballServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database = runtime, runtime.database

    def CreateConcept(self, request: pb.CreateConceptRequest, context: Context) -> pb.Concept:
        corpus = self._runtime.peers.corpus.GetCorpus(GetCorpusRequest(name=request.parent))
        name = names.concept(f"{corpus.name}/concepts/{request.concept_id}", "concept_id")
        with self._database.write() as session:
            return concepts.described(
                session, concepts.create(session, name, request.concept, request.request_id)
            )

    def GetConcept(self, request: pb.GetConceptRequest, context: Context) -> pb.Concept:
        with self._database.read() as session:
            return concepts.described(session, concepts.get(session, request.name))

    def ListConcepts(self, request: pb.ListConceptsRequest, context: Context) -> pb.ListConceptsResponse:
        corpus = self._runtime.peers.corpus.GetCorpus(GetCorpusRequest(name=request.parent))
        size, (after,) = requests.page_size(request.page_size), requests.page_start(request.page_token, "")
        query = (
            sa.select(Concept)
            .where(Concept.corpus == corpus.name, Concept.name > after)
            .order_by(Concept.name)
        )
        with self._database.read() as session:
            found = [concepts.described(session, row) for row in session.scalars(query.limit(size + 1)).all()]
        page, token = requests.page(found, requests.fitting(found, size), lambda concept: concept.name)
        return pb.ListConceptsResponse(concepts=page, next_page_token=token)

    def UpdateConcept(self, request: pb.UpdateConceptRequest, context: Context) -> pb.Concept:
        with self._database.write() as session:
            concept = concepts.update(session, request.concept, request.update_mask.paths, request.request_id)
            return concepts.described(session, concept)

    def RenameConcept(self, request: pb.RenameConceptRequest, context: Context) -> pb.Concept:
        return lifecycle.rename(self._runtime, request)

    def DeleteConcept(self, request: pb.DeleteConceptRequest, context: Context) -> Operation:
        return operation(lifecycle.delete(self._runtime, request))

    def NextBatch(self, request: pb.NextBatchRequest, context: Context) -> pb.Batch:
        return review.next_batch(self._runtime, request)

    def CreateAnswer(self, request: pb.CreateAnswerRequest, context: Context) -> pb.Answer:
        return answers.messages(self._runtime, request.parent, [answers.record(self._runtime, request)])[0]

    def UndoAnswer(self, request: pb.UndoAnswerRequest, context: Context) -> pb.Answer:
        return answers.messages(self._runtime, request.parent, [answers.undo(self._runtime, request)])[0]

    def ListAnswers(self, request: pb.ListAnswersRequest, context: Context) -> pb.ListAnswersResponse:
        return listing.answers_page(self._runtime, request)

    def ImportAnswers(self, request: pb.ImportAnswersRequest, context: Context) -> pb.ImportAnswersResponse:
        return importing.import_answers(self._runtime, request)

    def GetReviewProgress(self, request: pb.GetReviewProgressRequest, context: Context) -> pb.ReviewProgress:
        return progress.of(self._runtime, request.name)

    def ListDisagreements(
        self, request: pb.ListDisagreementsRequest, context: Context
    ) -> pb.ListDisagreementsResponse:
        return listing.disagreements_page(self._runtime, request)

    def SuggestSeeds(self, request: pb.SuggestSeedsRequest, context: Context) -> pb.SuggestSeedsResponse:
        return suggesting.suggest(self._runtime, request)


class LabelServicer(LabelServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._database = runtime.database

    def GetLabels(self, request: GetLabelsRequest, context: Context) -> GetLabelsResponse:
        with self._database.read() as session:
            concept = concepts.get(session, request.name)
            version = f"{concept.create_time}/{concept.version}"
            if version == request.known_version:
                return GetLabelsResponse(version=version)
            log = labels.read_log(session, concept)
        given, twice = labels.labels(log), labels.double_answers(log)
        rejected = labels.labels(log, labels.TERM).no
        return GetLabelsResponse(
            version=version,
            concept=concepts.message(concept, log),
            positives=sorted(given.yes),
            negatives=sorted(given.no),
            undecided=sorted(given.undecided),
            answered_twice=labels.answered_twice(log),
            lexicon=lexicon.of(concept.seeds, labels.polarities(log), rejected),
            reviewed=list(labels.reviewed(log)),
            double_count=len(twice),
            kappa=labels.kappa(twice),
        )
