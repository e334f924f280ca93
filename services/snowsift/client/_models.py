"""The client's calls that make, move and measure models."""

from collections.abc import Iterator, Sequence

from google.longrunning.operations_pb2 import Operation
from google.protobuf.duration_pb2 import Duration

from snowsift.client._base import Base, Version, new_id, runs
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc.uploading import chunks_of
from snowsift.v1 import assessment_pb2, training_pb2


class Models(Base):
    def start_training(
        self, concept: str, *, recipe: str = "", trials: int = 0, seconds: float = 0
    ) -> Operation:
        request = training_pb2.TrainModelRequest(
            parent=self.concept_name(concept),
            recipe=recipe,
            trials=trials,
            time_budget=Duration(seconds=int(seconds), nanos=int(seconds % 1 * 1e9)),
            request_id=new_id(),
        )
        return self._call(self._training.TrainModel, request)

    def train(
        self, concept: str, *, recipe: str = "", trials: int = 0, seconds: float = 0
    ) -> training_pb2.Model:
        """`trials` and `seconds` bound the search of the paper recipe."""
        operation = self.start_training(concept, recipe=recipe, trials=trials, seconds=seconds)
        return self.wait(operation, training_pb2.Model)

    def model(self, concept: str, version: Version = None) -> training_pb2.Model:
        return self._call(
            self._training.GetModel, training_pb2.GetModelRequest(name=self._model(concept, version))
        )

    def models(self, concept: str) -> Iterator[training_pb2.Model]:
        request = training_pb2.ListModelsRequest(parent=self.concept_name(concept))
        return self._pages(self._training.ListModels, request, "models")

    def promote(self, concept: str, version: Version = "latest", *, etag: str = "") -> training_pb2.Model:
        """Promotes a version. Given its `etag` as it was read, any promotion since raises Aborted."""
        request = training_pb2.PromoteModelRequest(
            name=self._model(concept, version), etag=etag, request_id=new_id()
        )
        return self.wait(self._call(self._training.PromoteModel, request), training_pb2.Model)

    def delete_model(
        self, concept: str, version: Version, force: bool = False, *, etag: str = ""
    ) -> training_pb2.DeleteModelResponse:
        """Deletes a version for good. The result names the versions that share its file, and so its words.

        Without `force`, the model in use raises FailedPrecondition, which says what would stop.
        """
        request = training_pb2.DeleteModelRequest(
            name=self._model(concept, version), force=force, etag=etag, request_id=new_id()
        )
        return self.wait(self._call(self._training.DeleteModel, request), training_pb2.DeleteModelResponse)

    def export_model(self, concept: str, version: Version = None) -> bytes:
        request = training_pb2.ExportModelRequest(name=self._model(concept, version))
        return self._connection.attempt(
            lambda: b"".join(each.chunk for each in self._training.ExportModel(request))
        )

    def import_model(self, concept: str, data: bytes) -> training_pb2.Model:
        """Adds a model's file to a concept as its latest version."""
        name = self.concept_name(concept)
        return self._connection.attempt(
            lambda: self._training.ImportModel(
                training_pb2.ImportModelRequest(parent=name, chunk=chunk) for chunk in chunks_of(data)
            )
        )

    def move_threshold(
        self,
        concept: str,
        version: Version = None,
        *,
        threshold: float | None = None,
        precision: float | None = None,
        recall: float | None = None,
    ) -> training_pb2.MoveThresholdResponse:
        """Makes a new version. A precision or a recall needs a finished audit."""
        targets = {"threshold": threshold, "precision": precision, "recall": recall}
        given = [name for name in targets if targets[name] is not None]
        if len(given) != 1:
            raise InvalidArgument("Give one of a threshold, a precision and a recall.", field="target")
        request = training_pb2.MoveThresholdRequest(name=self._model(concept, version), request_id=new_id())
        setattr(request, given[0], targets[given[0]])
        return self._call(self._training.MoveThreshold, request)

    def report(self, concept: str, version: Version = None) -> str:
        """One HTML page, which quotes the corpus."""
        request = training_pb2.RenderReportRequest(name=self._model(concept, version))
        return self._connection.attempt(
            lambda: b"".join(each.chunk for each in self._training.RenderReport(request)).decode()
        )

    def create_audit(
        self, concept: str, version: Version = None, *, size: int = 0, held_out_only: bool = False
    ) -> assessment_pb2.Audit:
        request = assessment_pb2.CreateAuditRequest(
            parent=self._model(concept, version), size=size, held_out_only=held_out_only, request_id=new_id()
        )
        return self.wait(self._call(self._training.CreateAudit, request), assessment_pb2.Audit)

    def audit(self, name: str) -> assessment_pb2.Audit:
        return self._call(self._training.GetAudit, assessment_pb2.GetAuditRequest(name=name))

    def audits(self, concept: str, version: Version = None) -> Iterator[assessment_pb2.Audit]:
        request = assessment_pb2.ListAuditsRequest(parent=self._model(concept, version))
        return self._pages(self._training.ListAudits, request, "audits")

    def next_audit_batch(self, name: str) -> assessment_pb2.AuditBatch:
        """Answer each with `answer(concept, question.occurrence, verdict, origin=question.origin)`."""
        return self._call(self._training.NextAuditBatch, assessment_pb2.NextAuditBatchRequest(name=name))

    def evaluate(
        self,
        concept: str,
        *,
        sentences: Sequence[assessment_pb2.LabelledSentence] = (),
        highlights: Sequence[assessment_pb2.Highlight] = (),
        all_held_out: bool = False,
        version: Version = None,
    ) -> assessment_pb2.Evaluation:
        """Measures a model on labelled sentences, or on the passages highlighted in stored documents."""
        piece = assessment_pb2.EvaluateModelRequest
        name, count = self._model(concept, version), len(sentences) + len(highlights)
        pieces = [
            piece(name=name, row_count=count, all_held_out=all_held_out, request_id=new_id()),
            *(piece(sentences=some) for _, some in runs(sentences)),
            *(piece(highlights=some) for _, some in runs(highlights)),
        ]
        operation = self._connection.attempt(lambda: self._training.EvaluateModel(iter(pieces)))
        return self.wait(operation, assessment_pb2.Evaluation)
