"""This module holds the client's calls that run several concepts and tables at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from snowsift import names
from snowsift.client._base import Base, File, corpus_name, given_file, many
from snowsift.runtime.rpc.uploading import Sendable, upload
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.filling_pb2 import FilledRow
from snowsift.v1.training_pb2 import ListModelsRequest, Model


@dataclass
class Extraction:
    """An Extraction holds what several models make of one text or file.

    Attributes:
        concepts: Each concept's prediction, with its `findings` and their `summary`, by the concept's id.
        tables: Each curated table's row, with a cell for each learned column, by the table's id.
    """

    concepts: dict[str, pb.Prediction] = field(default_factory=dict)
    tables: dict[str, FilledRow] = field(default_factory=dict)


class Extracting(Base):
    def promoted_models(self, corpus: str) -> Iterator[Model]:
        """Lists the promoted models of a corpus's concepts and curated tables.

        Args:
            corpus: The corpus's id.
        """
        return self._pages(self._training.ListModels, ListModelsRequest(parent=corpus_name(corpus)), "models")

    def extract(
        self, corpus: str, texts: Sequence[str], *, models: Sequence[str] = (), ignore_answers: bool = False
    ) -> list[Extraction]:
        """Runs several concepts and tables on short texts, each as a document of its own. It stores nothing.

        Args:
            corpus: The corpus's id.
            texts: Up to 1,000 texts, with 200,000 characters in all, and up to 10,000 over all models.
            models: The ids of concepts and tables, which stand for their models in use, or the full names of
                models. By default all that are promoted.
            ignore_answers: Whether to give the models' own view, without the reviewers' answers.

        Returns:
            An extraction for each text. A model that cannot run says why in its summary's `unread`, or in
            its cells' `cause`.

        Raises:
            NotFound: There is no such concept, table or model.
            FailedPrecondition: No model is named, and none is promoted.

        Example:
            >>> [found] = client.extract("claims", ["There is no documentation of the dose."])
            >>> {name: each.summary.finding_count for name, each in found.concepts.items()}
            {'unrecorded': 1}
        """
        request = pb.PredictRequest(
            name=corpus_name(corpus),
            models=_model_names(corpus, models),
            texts=many(texts),
            ignore_answers=ignore_answers,
        )
        response, results = (
            self._call(self._inference.Predict, request),
            [Extraction() for _ in request.texts],
        )
        for prediction in response.predictions:
            results[int(prediction.summary.document_id)].concepts[_id(prediction.summary.model)] = prediction
        for row in response.rows:
            results[int(row.document_id)].tables[_id(row.model)] = row
        return results

    def extract_file(
        self,
        corpus: str,
        path: File | None = None,
        *,
        text: str | None = None,
        models: Sequence[str] = (),
        document_id: str = "",
        case: str = "",
        keep_all: bool = False,
        encoding: str = "",
        ignore_answers: bool = False,
    ) -> Extraction:
        """Runs several concepts and tables on a file, which is sent and read once. It stores nothing.

        Args:
            corpus: The corpus's id.
            path: The file or its bytes. It must hold one document, or messages about one patient.
            text: In place of `path`, the content of a text file or a message.
            models: The ids of concepts and tables, which stand for their models in use, or the full names of
                models. By default all that are promoted.
            document_id: The id to give the document in the findings. By default it is a message's own id,
                or else the file's name.
            case: The case to give the document in the findings. By default it is a message's patient.
            keep_all: Whether to keep headers, footers, page numbers and scraps.
            encoding: The encoding of a text file or a web page that declares none.
            ignore_answers: Whether to give the models' own view, without the reviewers' answers.

        Returns:
            What `predict_file` gives for each concept, and the file's row in each table.

        Raises:
            InvalidArgument: The file cannot be read.
            NotFound: There is no such concept, table or model.
            FailedPrecondition: No model is named, and none is promoted.

        Example:
            >>> found = client.extract_file("claims", "letter.txt")
            >>> found.concepts["unrecorded"].findings[0].occurrence.text
            'There is no documentation of the pulse in the chart.'
        """
        file, file_id = given_file(path, text, document_id)
        header = pb.PredictFileRequest(
            name=corpus_name(corpus),
            models=_model_names(corpus, models),
            document_id=file_id,
            case_id=case,
            keep_all=keep_all,
            encoding=encoding,
            ignore_answers=ignore_answers,
        )
        return self._predict_file(header, file)

    def _predict_file(self, header: pb.PredictFileRequest, file: Sendable) -> Extraction:
        def predict(stream: Iterator[pb.PredictFileRequest]) -> Extraction:
            result, prediction = Extraction(), pb.Prediction()
            for response in self._inference.PredictFile(stream):
                prediction.findings.extend(response.findings)
                if response.HasField("summary"):
                    prediction.MergeFrom(pb.Prediction(summary=response.summary, evidence=response.evidence))
                    result.concepts[_id(response.summary.model)], prediction = prediction, pb.Prediction()
                if response.HasField("row"):
                    result.tables[_id(response.row.model)] = response.row
            return result

        return self._connection.attempt(lambda: upload(file, header, predict))


def _model_names(corpus: str, models: Sequence[str]) -> list[str]:
    """Returns the full names. Under `concepts/`, the server takes a table's id too."""
    parent = corpus_name(corpus)
    ids = (
        each.removeprefix(f"{names.last(parent)}/") if each.count("/") == 1 else each for each in many(models)
    )
    return [each if each.startswith("corpora/") else f"{parent}/concepts/{each}" for each in ids]


def _id(model: str) -> str:
    return names.last(model.rpartition("/models/")[0])
