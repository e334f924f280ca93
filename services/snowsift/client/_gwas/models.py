"""This module holds the client's calls that train GWAS models and extract with them."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from google.longrunning.operations_pb2 import Operation

from snowsift.client._base import Base, corpus_name, new_id, operation_name
from snowsift.client._gwas.files import CuratedFiles, Files, SendProgress, request_stream
from snowsift.v1 import gwas_pb2 as pb

T = TypeVar("T")
GWAS_CORPUS = "gwas"


class Gwas(Base):
    def gwas_info(self) -> pb.GwasInfo:
        """Returns the GWAS service's recipes, estimators, stages, ancestries and limits."""
        return self._call(self._gwas.GetGwasInfo, pb.GetGwasInfoRequest())

    def start_gwas_training(
        self,
        model: str,
        files: CuratedFiles | None = None,
        *,
        recipe: str = "",
        use_entries: bool = False,
        sent: SendProgress | None = None,
    ) -> Operation:
        """Starts to train the next version of a model on articles and their curated rows.

        Args:
            model: The model, as `NAME` in the corpus `gwas` or as `CORPUS/NAME`.
            files: The articles and their curated tables.
            recipe: One of the recipes that `gwas_info` lists. By default it is `default`.
            use_entries: Whether to learn from the corpus's training table, alone or beside the files.
            sent: A function that is told how many files have been sent, and of how many.

        Returns:
            An operation, whose result `wait(operation, GwasModel)` returns.

        Raises:
            InvalidArgument: A file cannot be opened or is too large, or a table cannot be read.
        """
        header = pb.TrainGwasModelRequest(
            name=_name(model), recipe=recipe, use_entries=use_entries, request_id=new_id()
        )
        return self._start(self._gwas.TrainGwasModel, header, files or CuratedFiles(), sent)

    def train_gwas(
        self, model: str, files: CuratedFiles | None = None, *, recipe: str = "", use_entries: bool = False
    ) -> pb.GwasModel:
        """Trains the next version of a model on articles and their curated rows, and waits for it.

        Args:
            model: The model, as `NAME` in the corpus `gwas` or as `CORPUS/NAME`.
            files: The articles and their curated tables.
            recipe: One of the recipes that `gwas_info` lists. By default it is `default`.
            use_entries: Whether to learn from the corpus's training table, alone or beside the files.

        Returns:
            The new version. `gwas_articles(version.operation)` tells which articles were left out, and why.

        Raises:
            FailedPrecondition: Too few articles have curated rows.
            InvalidArgument: A file cannot be opened or is too large, or a table cannot be read.
        """
        operation = self.start_gwas_training(model, files, recipe=recipe, use_entries=use_entries)
        return self.wait(operation, pb.GwasModel)

    def start_gwas_labeling(
        self,
        files: CuratedFiles,
        *,
        estimator: str = "",
        corpus: str = GWAS_CORPUS,
        sent: SendProgress | None = None,
    ) -> Operation:
        """Starts to have the committees vote on the passages of the articles that have curated rows.

        Args:
            files: The articles and their curated tables.
            estimator: How the votes are weighed: paper, dawid-skene or majority. By default it is `paper`.
            corpus: The corpus to list the operation under.
            sent: A function that is told how many files have been sent, and of how many.

        Returns:
            An operation whose result is a LabelArticlesResponse. `gwas_results` has the passages.

        Raises:
            InvalidArgument: A file cannot be opened or is too large, or a table cannot be read.
        """
        header = pb.LabelArticlesRequest(parent=corpus_name(corpus), estimator=estimator, request_id=new_id())
        return self._start(self._gwas.LabelArticles, header, files, sent)

    def start_gwas_evaluation(
        self,
        files: CuratedFiles,
        *,
        recipe: str = "",
        folds: int = 0,
        keep_extractions: bool = False,
        corpus: str = GWAS_CORPUS,
        sent: SendProgress | None = None,
    ) -> Operation:
        """Starts to measure a recipe by cross-validation. It keeps no model.

        Args:
            files: The articles and their curated tables.
            recipe: One of the recipes that `gwas_info` lists. By default it is `default`.
            folds: The number of folds, from 2 to 20. By default it is 5.
            keep_extractions: Whether to keep each article's held-out extraction for `gwas_results`.
            corpus: The corpus to list the operation under.
            sent: A function that is told how many files have been sent, and of how many.

        Returns:
            An operation whose result is a GwasEvaluation.

        Raises:
            InvalidArgument: A file cannot be opened or is too large, or a table cannot be read.
        """
        header = pb.EvaluateGwasRecipeRequest(
            parent=corpus_name(corpus),
            recipe=recipe,
            folds=folds,
            keep_extractions=keep_extractions,
            request_id=new_id(),
        )
        return self._start(self._gwas.EvaluateGwasRecipe, header, files, sent)

    def gwas_articles(self, operation: Operation | str) -> Iterator[pb.GwasArticle]:
        """Yields what became of each article that an operation was given, once all have been read.

        Args:
            operation: The operation, or its name.
        """
        request = pb.ListGwasArticlesRequest(parent=operation_name(operation), page_size=500)
        return self._pages(self._gwas.ListGwasArticles, request, "articles")

    def gwas_results(self, operation: Operation | str) -> Iterator[pb.ReadGwasResultsResponse]:
        """Yields a finished operation's labelled passages or held-out extractions, in pieces.

        Args:
            operation: The operation, or its name.

        Raises:
            NotFound: There are no results. They are kept for a day, or until they are deleted.
        """
        request = pb.ReadGwasResultsRequest(name=operation_name(operation))
        return self._stream(lambda: self._gwas.ReadGwasResults(request))

    def delete_gwas_results(self, operation: Operation | str) -> None:
        """Deletes a finished operation's results, which quote the articles.

        Args:
            operation: The operation, or its name.
        """
        self._call(self._gwas.DeleteGwasResults, pb.DeleteGwasResultsRequest(name=operation_name(operation)))

    def extract_gwas(
        self, model: str, articles: Files, *, version: int | None = None
    ) -> Iterator[pb.ExtractArticlesResponse]:
        """Extracts each article's traits and samples, with the passages behind them. It stores nothing.

        Args:
            model: The model, as `NAME` in the corpus `gwas` or as `CORPUS/NAME`.
            articles: One or more files, each an article or a tar archive of articles.
            version: The version's number. By default it is the latest.

        Yields:
            A response for each article. One that cannot be read has no `extraction`, and its `article` says
            why.

        Raises:
            InvalidArgument: A file cannot be opened, or is too large.
            NotFound: There is no such model or version.

        Example:
            >>> [response] = client.extract_gwas("catalog", "article.nxml")
            >>> response.extraction.pmid
            '99000043'
        """
        header = pb.ExtractArticlesRequest(name=_name(model, version))
        requests = request_stream(header, [(pb.GwasFilePiece.ROLE_ARTICLES, articles)])
        return self._stream(lambda: self._gwas.ExtractArticles(requests()))

    def check_gwas(self, files: CuratedFiles) -> Iterator[pb.CheckCuratedRowsResponse]:
        """Finds the curated values that the articles' text does not support. It stores nothing.

        Args:
            files: The articles and their curated tables.

        Yields:
            A response for each article, with its `doubts`.

        Raises:
            InvalidArgument: A file cannot be opened or is too large, or a table cannot be read.
        """
        requests = request_stream(pb.CheckCuratedRowsRequest(), files.roles)
        return self._stream(lambda: self._gwas.CheckCuratedRows(requests()))

    def gwas_model(self, model: str, version: int | None = None) -> pb.GwasModel:
        """Returns one version of a model.

        Args:
            model: The model, as `NAME` in the corpus `gwas` or as `CORPUS/NAME`.
            version: The version's number. By default it is the latest.

        Raises:
            NotFound: There is no such model or version.
        """
        return self._call(self._gwas.GetGwasModel, pb.GetGwasModelRequest(name=_name(model, version)))

    def gwas_models(self, model: str = "", *, corpus: str = GWAS_CORPUS) -> Iterator[pb.GwasModel]:
        """Yields the versions of one model, or of all the models in a corpus, oldest first.

        Args:
            model: The model, as `NAME` in the corpus `gwas` or as `CORPUS/NAME`. By default all are listed.
            corpus: The corpus whose models to list, if no model is named.
        """
        request = pb.ListGwasModelsRequest(parent=_name(model) if model else corpus_name(corpus))
        return self._pages(self._gwas.ListGwasModels, request, "gwas_models")

    def export_gwas_model(self, model: str, version: int | None = None) -> bytes:
        """Returns the bytes of a version's file.

        Args:
            model: The model, as `NAME` in the corpus `gwas` or as `CORPUS/NAME`.
            version: The version's number. By default it is the latest.

        Raises:
            NotFound: There is no such model or version.
        """
        request = pb.ExportGwasModelRequest(name=_name(model, version))
        return self._download(self._gwas.ExportGwasModel, request)

    def import_gwas_model(self, model: str, data: bytes) -> pb.GwasModel:
        """Adds a model's file as the next version, or mends a damaged version that had this file.

        Args:
            model: The model, as `NAME` in the corpus `gwas` or as `CORPUS/NAME`.
            data: The file's bytes, as `export_gwas_model` returns them.

        Returns:
            The version that has the file.

        Raises:
            InvalidArgument: The bytes are not a GWAS model's file.
        """
        piece = partial(pb.ImportGwasModelRequest, name=_name(model))
        return self._upload(self._gwas.ImportGwasModel, piece, data)

    def delete_gwas_model(
        self, model: str, version: int | None = None, *, force: bool = False, etag: str = ""
    ) -> None:
        """Deletes one version of a model, or the whole model, with the files.

        Args:
            model: The model, as `NAME` in the corpus `gwas` or as `CORPUS/NAME`.
            version: The version's number. By default every version is deleted.
            force: Whether to delete even the latest version, which is the one in use.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.

        Raises:
            FailedPrecondition: The latest version would go, and `force` is not set. The message says what
                would stop or change.
            Aborted: The `etag` is no longer current.
            NotFound: There is no such model or version.
        """
        request = pb.DeleteGwasModelRequest(name=_name(model, version), force=force, etag=etag)
        self._call(self._gwas.DeleteGwasModel, request)

    def _start(
        self, call: Callable[[Any], Operation], header: Any, files: CuratedFiles, sent: SendProgress | None
    ) -> Operation:
        requests = request_stream(header, files.roles, sent)
        return self._connection.attempt(lambda: call(requests()))

    def _stream(self, call: Callable[[], Iterator[T]]) -> Iterator[T]:
        """Tries again only until the first response, so that none is given twice."""

        def begin() -> Iterator[T]:
            responses = call()
            return chain(list(islice(responses, 1)), responses)

        return self._connection.attempt(begin)


def _name(model: str, version: int | None = None) -> str:
    if "/gwasModels/" not in model:
        corpus, _, bare = model.rpartition("/")
        model = f"{corpus_name(corpus or GWAS_CORPUS)}/gwasModels/{bare}"
    return model if version is None else f"{model}/versions/{version}"
