"""This module holds the client's calls that train, compare, promote, move and delete models."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

from google.longrunning.operations_pb2 import Operation
from google.protobuf.duration_pb2 import Duration

from snowsift.client._base import Base, Version
from snowsift.errors import InvalidArgument
from snowsift.presentation.comparisons import SOURCES
from snowsift.v1 import comparison_pb2, training_pb2


class Models(Base):
    """A table can stand for `concept` in these calls, but not in those on thresholds and comparisons."""

    def start_training(
        self, concept: str, *, recipe: str = "", trials: int = 0, seconds: float = 0
    ) -> Operation:
        """Starts to train a new version of a concept's model on the answers so far.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            recipe: The learner: default, deep, paper, rules or supervised. By default it is the concept's
                recipe.
            trials: How many networks the paper recipe tries. By default the recipe decides.
            seconds: How long the paper recipe may search.

        Returns:
            An operation, whose result `wait(operation, Model)` returns.

        Raises:
            FailedPrecondition: No sentence has been answered yes.
            NotFound: There is no such concept.
        """
        request = training_pb2.TrainModelRequest(
            parent=self.concept_name(concept),
            recipe=recipe,
            trials=trials,
            time_budget=Duration(seconds=int(seconds), nanos=int(seconds % 1 * 1e9)),
        )
        return self._call(self._training.TrainModel, request)

    def train(
        self, concept: str, *, recipe: str = "", trials: int = 0, seconds: float = 0
    ) -> training_pb2.Model:
        """Trains a new version of a concept's model on the answers so far, and waits for it.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            recipe: The learner: default, deep, paper, rules or supervised. By default it is the concept's
                recipe.
            trials: How many networks the paper recipe tries. By default the recipe decides.
            seconds: How long the paper recipe may search.

        Returns:
            The new model. It is not promoted.

        Raises:
            FailedPrecondition: No sentence has been answered yes.
            NotFound: There is no such concept.

        Example:
            >>> model = client.train("claims/unrecorded")
            >>> client.promote("claims/unrecorded", model.version).promoted
            True
        """
        operation = self.start_training(concept, recipe=recipe, trials=trials, seconds=seconds)
        return self.wait(operation, training_pb2.Model)

    def model(self, concept: str, version: Version = None) -> training_pb2.Model:
        """Returns one version of a concept's model.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.

        Raises:
            NotFound: There is no such concept or model.
        """
        request = training_pb2.GetModelRequest(name=self._model(concept, version))
        return self._call(self._training.GetModel, request)

    def models(self, concept: str) -> Iterator[training_pb2.Model]:
        """Lists the versions of a concept's model.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.

        Yields:
            Each version, oldest first.

        Raises:
            NotFound: There is no such concept.
        """
        request = training_pb2.ListModelsRequest(parent=self.concept_name(concept))
        return self._pages(self._training.ListModels, request, "models")

    def promote(self, concept: str, version: Version = "latest", *, etag: str = "") -> training_pb2.Model:
        """Makes a version the one in use, which then scores every document that arrives.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest" or, to roll back, "previous".
            etag: The model's etag as it was read.

        Returns:
            The promoted model.

        Raises:
            Aborted: A model has been promoted since the `etag` was read.
            FailedPrecondition: The model's file is damaged.
            NotFound: There is no such concept or model.
        """
        request = training_pb2.PromoteModelRequest(name=self._model(concept, version), etag=etag)
        return self.wait(self._call(self._training.PromoteModel, request), training_pb2.Model)

    def delete_model(
        self, concept: str, version: Version, force: bool = False, *, etag: str = ""
    ) -> training_pb2.DeleteModelResponse:
        """Deletes a version for good, with its audits and evaluations.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". None means the model in use.
            force: Whether to delete it even if it is in use.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.

        Returns:
            A response whose `sharing` lists the versions that have the same file, and so still hold its
            words.

        Raises:
            FailedPrecondition: The model is in use, and `force` is not set. The message says what would stop.
            Aborted: The `etag` is no longer current.
            NotFound: There is no such concept or model.
        """
        request = training_pb2.DeleteModelRequest(name=self._model(concept, version), force=force, etag=etag)
        return self.wait(self._call(self._training.DeleteModel, request), training_pb2.DeleteModelResponse)

    def export_model(self, concept: str, version: Version = None) -> bytes:
        """Returns the bytes of a model's file, which is a ZIP that holds no sentences.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.

        Raises:
            FailedPrecondition: The model's file is damaged.
            NotFound: There is no such concept or model.

        Example:
            >>> data = client.export_model("claims/unrecorded")
            >>> concept = client.create_concept("claims", "copied", "Care was not recorded.", []).name
            >>> client.import_model(concept, data).imported
            True
        """
        request = training_pb2.ExportModelRequest(name=self._model(concept, version))
        return self._download(self._training.ExportModel, request)

    def import_model(self, concept: str, data: bytes) -> training_pb2.Model:
        """Adds a model's file to a concept as its latest version. A table's model makes its table if need be.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            data: The file's bytes, as `export_model` returns them.

        Returns:
            The new version. A file that the concept has already adds none, and mends the stored copy.

        Raises:
            InvalidArgument: The bytes are not a model's file.
            NotFound: There is no such concept.
        """
        parent = self.table_name(concept) if is_table_model(data) else self.concept_name(concept)
        return self._upload(
            self._training.ImportModel, partial(training_pb2.ImportModelRequest, parent=parent), data
        )

    def move_threshold(
        self,
        concept: str,
        version: Version = None,
        *,
        threshold: float | None = None,
        precision: float | None = None,
        recall: float | None = None,
        tuned_on: str = "",
    ) -> training_pb2.MoveThresholdResponse:
        """Makes a new version with the same weights and another threshold. Give exactly one target.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.
            threshold: The threshold itself, from 0 to 1.
            precision: The least precision that the model must reach in its audit.
            recall: The least recall that the model must reach in its audit.
            tuned_on: For a threshold that was chosen on an audit's curve, that curve's `tuned_on`.

        Returns:
            The new `model`, and what is `expected` of it if there is an audit.

        Raises:
            InvalidArgument: No target is given, or several are.
            FailedPrecondition: A precision or a recall has no finished audit, or no threshold reaches it.
            NotFound: There is no such concept or model.
        """
        targets = {"threshold": threshold, "precision": precision, "recall": recall}
        given = [name for name in targets if targets[name] is not None]
        if len(given) != 1:
            raise InvalidArgument("Give one of a threshold, a precision and a recall.", field="target")
        request = training_pb2.MoveThresholdRequest(name=self._model(concept, version), tuned_on=tuned_on)
        setattr(request, given[0], targets[given[0]])
        return self._call(self._training.MoveThreshold, request)

    def threshold_curve(
        self,
        concept: str,
        version: Version = None,
        *,
        source: Literal["", "audit", "evaluation", "estimate"] = "",
        thresholds: Sequence[float] = (),
        wait: bool = True,
    ) -> comparison_pb2.ThresholdCurve:
        """Returns precision, recall and the number of cases at a range of thresholds. It makes no version.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.
            source: Where precision and recall come from. By default it is the best that the model has.
            thresholds: More thresholds to give points for.
            wait: Whether to wait if the corpus must be scored first. If not, the error names the `operation`.

        Returns:
            The `points`, with the `basis` of their figures and its `caveats`.

        Raises:
            FailedPrecondition: The model lacks that source, or the corpus is being scored.
            NotFound: There is no such concept or model.

        Example:
            >>> curve = client.threshold_curve("claims/unrecorded", thresholds=[0.6])
            >>> [point.case_count <= curve.total_count for point in curve.points if point.threshold == 0.6]
            [True]
        """
        if source and source not in SOURCES:
            raise InvalidArgument(f"A source is one of: {', '.join(SOURCES)}.", field="source")
        request = comparison_pb2.GetThresholdCurveRequest(
            name=self._model(concept, version),
            source=SOURCES.get(source, comparison_pb2.ACCURACY_SOURCE_UNSPECIFIED),
            thresholds=thresholds,
        )
        method = self._comparison.GetThresholdCurve
        return self._call(method, request) if wait else method(request)

    def compare_models(
        self,
        concept: str,
        first: Version,
        second: Version,
        *,
        page_size: int = 0,
        page_token: str = "",
        wait: bool = True,
    ) -> comparison_pb2.CompareModelsResponse:
        """Returns the figures of two versions, and a page of the cases on which they differ.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            first: A version's number, "latest", "promoted" or "previous". None means the model in use.
            second: Another version, named in the same way.
            page_size: The most cases to return. By default it is 100.
            page_token: The `next_page_token` of the page before.
            wait: Whether to wait if the corpus must be scored first. If not, the error names the `operation`.

        Returns:
            The figures of the `first` and the `second`, their `comparability`, and the `differences`.

        Raises:
            InvalidArgument: Both name the same version.
            FailedPrecondition: The corpus is being scored.
            NotFound: There is no such concept or model.
        """
        request = self._comparing(concept, first, second)
        request.page_size, request.page_token = page_size, page_token
        method = self._comparison.CompareModels
        return self._call(method, request) if wait else method(request)

    def differing_cases(
        self, concept: str, first: Version, second: Version
    ) -> Iterator[comparison_pb2.CaseDifference]:
        """Lists all the cases that one of two versions flags and the other does not.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            first: A version's number, "latest", "promoted" or "previous". None means the model in use.
            second: Another version, named in the same way.

        Yields:
            Each case by id, with both probabilities and the passage behind the call.

        Raises:
            InvalidArgument: Both name the same version.
            NotFound: There is no such concept or model.
        """
        request = self._comparing(concept, first, second)
        request.page_size = 500
        return self._pages(self._comparison.CompareModels, request, "differences")

    def _comparing(
        self, concept: str, first: Version, second: Version
    ) -> comparison_pb2.CompareModelsRequest:
        other = self.model(concept, second).version
        return comparison_pb2.CompareModelsRequest(name=self._model(concept, first), other_version=other)


def is_table_model(data: bytes) -> bool:
    """Returns whether a model's file is that of a curated table."""
    try:
        return "table.json" in zipfile.ZipFile(io.BytesIO(data)).namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False
