"""This module implements GwasService.

It imports the learning code on first use, since every embedded command starts it.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Protocol, TypeVar

import grpc
import sqlalchemy as sa
from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import limits, names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.gwas import jobs, messages, uploads, versions, workspaces
from snowsift.gwas.catalog import FEWEST_ARTICLES
from snowsift.gwas.orm import ArticleReport, Version
from snowsift.gwas.reading.export import catalog_tables
from snowsift.gwas.training_table import entries, entry_rows, terms
from snowsift.gwas.versions import GwasVersions, ModelCache
from snowsift.runtime.jobs.operations import get_job, operation
from snowsift.runtime.rpc import requests, uploading
from snowsift.v1 import gwas_pb2 as pb
from snowsift.v1.gwas_pb2_grpc import GwasServiceServicer

Context = grpc.ServicerContext
DEFAULT_FOLDS, MAX_FOLDS = 5, 20


class _WithPiece(Protocol):
    @property
    def piece(self) -> pb.GwasFilePiece: ...


R = TypeVar("R", bound=_WithPiece)


class GwasServicer(GwasServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._store = runtime, GwasVersions(runtime)
        self._models = ModelCache(self._store)
        self._terms = terms.TermFinder(runtime, self._models)

    def GetGwasInfo(self, request: pb.GetGwasInfoRequest, context: Context) -> pb.GwasInfo:
        from snowsift.gwas import recipes

        return pb.GwasInfo(
            recipes=recipes.RECIPES,
            estimators=recipes.ESTIMATORS,
            max_file_bytes=limits.MAX_FILE_BYTES,
            max_files=limits.MAX_GWAS_FILES,
            max_upload_bytes=limits.MAX_GWAS_UPLOAD_BYTES,
            max_characters=limits.MAX_GWAS_CHARACTERS,
            stages=entry_rows.CHOICES["stage"],
            ancestries=entry_rows.CHOICES["ancestry"],
            min_articles=FEWEST_ARTICLES,
        )

    def TrainGwasModel(
        self, request_iterator: Iterator[pb.TrainGwasModelRequest], context: Context
    ) -> Operation:
        header, pieces = _split(request_iterator)
        plan = {"work": "train", "recipe": _recipe(header.recipe), "use_entries": header.use_entries}
        return operation(jobs.start(self._runtime, versions.unversioned(header.name), plan, header, pieces))

    def GetGwasModel(self, request: pb.GetGwasModelRequest, context: Context) -> pb.GwasModel:
        return self._described(versions.get(self._runtime, request.name))

    def ListGwasModels(
        self, request: pb.ListGwasModelsRequest, context: Context
    ) -> pb.ListGwasModelsResponse:
        return versions.listed(self._runtime, request)

    def ExportGwasModel(
        self, request: pb.ExportGwasModelRequest, context: Context
    ) -> Iterator[pb.ExportGwasModelResponse]:
        version = versions.get(self._runtime, request.name)
        data = self._store.read(version.name, version.file)
        return (pb.ExportGwasModelResponse(chunk=chunk) for chunk in uploading.chunks_of(data))

    def ImportGwasModel(
        self, request_iterator: Iterator[pb.ImportGwasModelRequest], context: Context
    ) -> pb.GwasModel:
        header = next(request_iterator)
        model = versions.unversioned(header.name)
        data = uploading.model_file(request.chunk for request in chain([header], request_iterator))
        return self._described(versions.import_file(self._runtime, model, data))

    def DeleteGwasModel(self, request: pb.DeleteGwasModelRequest, context: Context) -> Empty:
        versions.delete(self._runtime, request)
        self._models.clear()
        return Empty()

    def ExtractArticles(
        self, request_iterator: Iterator[pb.ExtractArticlesRequest], context: Context
    ) -> Iterator[pb.ExtractArticlesResponse]:
        header, pieces = _split(request_iterator)
        version = versions.get(self._runtime, header.name)
        model = self._models.get(version)
        with uploads.received(pieces, header.file_count) as upload:
            for report, article in upload.articles(self._runtime.peers.ocr):
                extraction = model.extract(article) if article else None
                ready = report.state == report.STATE_READY
                yield pb.ExtractArticlesResponse(
                    article=report,
                    model=version.name,
                    extraction=messages.extraction(extraction) if extraction else None,
                    tables=catalog_tables([extraction]) if extraction and ready else (),
                )

    def LabelArticles(
        self, request_iterator: Iterator[pb.LabelArticlesRequest], context: Context
    ) -> Operation:
        from snowsift.gwas import recipes

        header, pieces = _split(request_iterator)
        plan = {"work": "label", "estimator": header.estimator or "paper"}
        recipes.get_estimator(plan["estimator"])
        corpus = names.corpus(header.parent, "parent")
        return operation(jobs.start(self._runtime, corpus, plan, header, pieces))

    def EvaluateGwasRecipe(
        self, request_iterator: Iterator[pb.EvaluateGwasRecipeRequest], context: Context
    ) -> Operation:
        header, pieces = _split(request_iterator)
        folds, keep = header.folds or DEFAULT_FOLDS, header.keep_extractions
        if not 2 <= folds <= MAX_FOLDS:
            raise InvalidArgument(f"There must be 2 to {MAX_FOLDS} folds.", field="folds")
        recipe, corpus = _recipe(header.recipe), names.corpus(header.parent, "parent")
        plan = {"work": "evaluate", "recipe": recipe, "folds": folds, "keep_extractions": keep}
        return operation(jobs.start(self._runtime, corpus, plan, header, pieces))

    def CheckCuratedRows(
        self, request_iterator: Iterator[pb.CheckCuratedRowsRequest], context: Context
    ) -> Iterator[pb.CheckCuratedRowsResponse]:
        from snowsift.gwas.learning import checking

        header, pieces = _split(request_iterator)
        with uploads.received(pieces, header.file_count) as upload:
            catalog = upload.catalog()
            for report, article in upload.articles(self._runtime.peers.ocr, catalog):
                ready = report.state == report.STATE_READY
                doubts = checking.doubts(article, catalog) if article and ready else []
                yield pb.CheckCuratedRowsResponse(article=report, doubts=doubts)

    def ListGwasArticles(
        self, request: pb.ListGwasArticlesRequest, context: Context
    ) -> pb.ListGwasArticlesResponse:
        job = get_job(self._runtime.jobs, request.parent, "parent")
        query = sa.select(ArticleReport).filter_by(operation=job.name)
        rows, token = requests.page_of_rows(self._runtime.database, query, ArticleReport.place, request)
        reports = [pb.GwasArticle.FromString(row.report) for row in rows]
        articles, token = requests.shortened(reports, [row.place for row in rows], token)
        return pb.ListGwasArticlesResponse(articles=articles, next_page_token=token)

    def ReadGwasResults(
        self, request: pb.ReadGwasResultsRequest, context: Context
    ) -> Iterator[pb.ReadGwasResultsResponse]:
        return workspaces.read_results(self._runtime, request.name)

    def DeleteGwasResults(self, request: pb.DeleteGwasResultsRequest, context: Context) -> Empty:
        workspaces.delete_results(self._runtime, request.name)
        return Empty()

    def CreateGwasEntry(
        self, request_iterator: Iterator[pb.CreateGwasEntryRequest], context: Context
    ) -> pb.GwasEntry:
        return entries.create(self._runtime, self._terms, *_split(request_iterator))

    def GetGwasEntry(self, request: pb.GetGwasEntryRequest, context: Context) -> pb.GwasEntry:
        return entries.get(self._runtime, request.name)

    def ListGwasEntries(
        self, request: pb.ListGwasEntriesRequest, context: Context
    ) -> pb.ListGwasEntriesResponse:
        return entries.listed(self._runtime, request)

    def UpdateGwasEntry(self, request: pb.UpdateGwasEntryRequest, context: Context) -> pb.GwasEntry:
        return entries.update(self._runtime, self._terms, request)

    def DeleteGwasEntry(self, request: pb.DeleteGwasEntryRequest, context: Context) -> Empty:
        entries.delete(self._runtime, request)
        return Empty()

    def ExportGwasEntries(
        self, request: pb.ExportGwasEntriesRequest, context: Context
    ) -> Iterator[pb.ExportGwasEntriesResponse]:
        return entries.exported(self._runtime, names.corpus(request.parent, "parent"))

    def FindGwasTerm(self, request: pb.FindGwasTermRequest, context: Context) -> pb.GwasEntry.Trait:
        name = requests.checked_text(request.trait, "trait", entry_rows.MAX_TEXT)
        requests.checked_text(request.previous.name, "previous.name", entry_rows.MAX_TEXT)
        return self._terms.find(names.corpus(request.parent, "parent"), name, [request.previous])

    def _described(self, version: Version) -> pb.GwasModel:
        with self._runtime.database.read() as session:
            return versions.message(session, version)


def _split(stream: Iterator[R]) -> tuple[R, Iterator[pb.GwasFilePiece]]:
    header = next(stream)
    return header, (request.piece for request in chain([header], stream))


def _recipe(name: str) -> str:
    from snowsift.gwas import recipes

    recipes.get(name := name or "default")
    return name
