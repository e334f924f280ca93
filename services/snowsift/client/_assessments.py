"""This module holds the client's calls that measure a model."""

from collections.abc import Iterator, Sequence

from snowsift.client._base import Base, Version, new_id, runs
from snowsift.v1 import assessment_pb2, training_pb2


class Assessments(Base):
    def report(self, concept: str, version: Version = None) -> str:
        """Returns a model's report as one HTML page, which quotes the corpus.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.

        Raises:
            NotFound: There is no such concept or model.
        """
        request = training_pb2.RenderReportRequest(name=self._model(concept, version))
        return self._download(self._training.RenderReport, request).decode()

    def create_audit(
        self, concept: str, version: Version = None, *, size: int = 0, held_out_only: bool = False
    ) -> assessment_pb2.Audit:
        """Scores the corpus, and draws a sample from which to estimate a model's precision and recall.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.
            size: How many sentences to draw, from 30 to 5,000. By default it is 300.
            held_out_only: Whether to draw only from the held-out documents.

        Returns:
            The new audit. Get its questions with `next_audit_batch`.

        Raises:
            FailedPrecondition: There is no sentence to draw.
            NotFound: There is no such concept or model.

        Example:
            >>> audit = client.create_audit("claims/unrecorded")
            >>> while questions := client.next_audit_batch(audit.name).questions:
            ...     for question in questions:
            ...         shown, origin = question.occurrence, question.origin
            ...         _ = client.answer("claims/unrecorded", shown, "document" in shown.text, origin=origin)
            >>> client.audit(audit.name).open_count
            0
        """
        request = assessment_pb2.CreateAuditRequest(
            parent=self._model(concept, version), size=size, held_out_only=held_out_only
        )
        return self.wait(self._call(self._training.CreateAudit, request), assessment_pb2.Audit)

    def audit(self, name: str) -> assessment_pb2.Audit:
        """Returns an audit, with its estimates and their intervals.

        Args:
            name: The audit's `name`.

        Raises:
            NotFound: There is no such audit.
        """
        return self._call(self._training.GetAudit, assessment_pb2.GetAuditRequest(name=name))

    def audits(self, concept: str, version: Version = None) -> Iterator[assessment_pb2.Audit]:
        """Lists a model's audits.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.

        Yields:
            Each audit, oldest first.

        Raises:
            NotFound: There is no such concept or model.
        """
        request = assessment_pb2.ListAuditsRequest(parent=self._model(concept, version))
        return self._pages(self._training.ListAudits, request, "audits")

    def next_audit_batch(self, name: str) -> assessment_pb2.AuditBatch:
        """Returns an audit's next open questions, or none once it is complete.

        Answer each with `answer(concept, question.occurrence, verdict, origin=question.origin)`.

        Args:
            name: The audit's `name`.

        Raises:
            NotFound: There is no such audit.
        """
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
        """Measures a model on labelled sentences, or on passages that were highlighted in stored documents.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            sentences: The labelled sentences.
            highlights: The highlighted passages, in place of sentences.
            all_held_out: Whether the held-out documents without a highlight were read too.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.

        Returns:
            The precision, the recall and other measures, with their 95% intervals.

        Raises:
            FailedPrecondition: The set holds no positive, or one of its documents is still being read.
            NotFound: There is no such concept, model or highlighted document.
        """
        piece = assessment_pb2.EvaluateModelRequest
        name, count = self._model(concept, version), len(sentences) + len(highlights)
        pieces = [
            piece(name=name, row_count=count, all_held_out=all_held_out, request_id=new_id()),
            *(piece(sentences=some) for _, some in runs(sentences)),
            *(piece(highlights=some) for _, some in runs(highlights)),
        ]
        operation = self._connection.attempt(lambda: self._training.EvaluateModel(iter(pieces)))
        return self.wait(operation, assessment_pb2.Evaluation)
