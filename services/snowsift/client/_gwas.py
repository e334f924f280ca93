"""The client's calls on GWAS articles. A model is `NAME` in the corpus `gwas`, or `CORPUS/NAME`."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from google.longrunning.operations_pb2 import Operation

from snowsift.client._base import Base, corpus_name, new_id, operation_name
from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.limits import MAX_GWAS_UPLOAD_BYTES, check_file_size
from snowsift.runtime.rpc.uploading import CHUNK_BYTES, chunks_of
from snowsift.v1 import gwas_pb2 as pb

T = TypeVar("T")
GWAS_CORPUS = "gwas"
Files = str | Path | Sequence[str | Path]
Sent = Callable[[int, int], None]
"""Hears how many files have been sent, and of how many."""
_Roles = Sequence[tuple["pb.GwasFilePiece.Role.ValueType", Files]]


@dataclass(frozen=True)
class CuratedFiles:
    """Articles, as files or tar archives, and the tables that curators made from them."""

    articles: Files = ()
    studies: Files = ()
    ancestry: Files = ()
    trait_mappings: Files = ()
    synonyms: Files = ()

    @property
    def roles(self) -> _Roles:
        piece = pb.GwasFilePiece
        return [
            (piece.ROLE_STUDIES, self.studies),
            (piece.ROLE_ANCESTRY, self.ancestry),
            (piece.ROLE_TRAIT_MAPPINGS, self.trait_mappings),
            (piece.ROLE_SYNONYMS, self.synonyms),
            (piece.ROLE_ARTICLES, self.articles),
        ]


class Gwas(Base):
    def gwas_info(self) -> pb.GwasInfo:
        return self._call(self._gwas.GetGwasInfo, pb.GetGwasInfoRequest())

    def start_gwas_training(
        self,
        model: str,
        files: CuratedFiles | None = None,
        *,
        recipe: str = "",
        use_entries: bool = False,
        sent: Sent | None = None,
    ) -> Operation:
        """With `use_entries`, it learns from the corpus's training table, alone or beside the files."""
        header = pb.TrainGwasModelRequest(
            name=_name(model), recipe=recipe, use_entries=use_entries, request_id=new_id()
        )
        return self._start(self._gwas.TrainGwasModel, header, files or CuratedFiles(), sent)

    def train_gwas(
        self, model: str, files: CuratedFiles | None = None, *, recipe: str = "", use_entries: bool = False
    ) -> pb.GwasModel:
        """`gwas_articles(result.operation)` tells which articles were left out, and why."""
        return self.wait(
            self.start_gwas_training(model, files, recipe=recipe, use_entries=use_entries), pb.GwasModel
        )

    def start_gwas_labeling(
        self, files: CuratedFiles, *, estimator: str = "", corpus: str = GWAS_CORPUS, sent: Sent | None = None
    ) -> Operation:
        """Its result is a LabelArticlesResponse, and `gwas_results` has the passages."""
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
        sent: Sent | None = None,
    ) -> Operation:
        """Its result is a GwasEvaluation, and `gwas_results` has the extractions if they are kept."""
        header = pb.EvaluateGwasRecipeRequest(
            parent=corpus_name(corpus),
            recipe=recipe,
            folds=folds,
            keep_extractions=keep_extractions,
            request_id=new_id(),
        )
        return self._start(self._gwas.EvaluateGwasRecipe, header, files, sent)

    def gwas_articles(self, operation: Operation | str) -> Iterator[pb.GwasArticle]:
        request = pb.ListGwasArticlesRequest(parent=operation_name(operation), page_size=500)
        return self._pages(self._gwas.ListGwasArticles, request, "articles")

    def gwas_results(self, operation: Operation | str) -> Iterator[pb.ReadGwasResultsResponse]:
        request = pb.ReadGwasResultsRequest(name=operation_name(operation))
        return self._stream(lambda: self._gwas.ReadGwasResults(request))

    def delete_gwas_results(self, operation: Operation | str) -> None:
        self._call(self._gwas.DeleteGwasResults, pb.DeleteGwasResultsRequest(name=operation_name(operation)))

    def extract_gwas(
        self, model: str, articles: Files, *, version: int | None = None
    ) -> Iterator[pb.ExtractArticlesResponse]:
        """A response for each article, also for one that cannot be read. By default of the latest version."""
        header = pb.ExtractArticlesRequest(name=_name(model, version))
        requests = _requests(header, [(pb.GwasFilePiece.ROLE_ARTICLES, articles)])
        return self._stream(lambda: self._gwas.ExtractArticles(requests()))

    def check_gwas(self, files: CuratedFiles) -> Iterator[pb.CheckCuratedRowsResponse]:
        requests = _requests(pb.CheckCuratedRowsRequest(), files.roles)
        return self._stream(lambda: self._gwas.CheckCuratedRows(requests()))

    def gwas_model(self, model: str, version: int | None = None) -> pb.GwasModel:
        return self._call(self._gwas.GetGwasModel, pb.GetGwasModelRequest(name=_name(model, version)))

    def gwas_models(self, model: str = "", *, corpus: str = GWAS_CORPUS) -> Iterator[pb.GwasModel]:
        """The versions of one model, or else of all in the corpus."""
        request = pb.ListGwasModelsRequest(parent=_name(model) if model else corpus_name(corpus))
        return self._pages(self._gwas.ListGwasModels, request, "gwas_models")

    def export_gwas_model(self, model: str, version: int | None = None) -> bytes:
        request = pb.ExportGwasModelRequest(name=_name(model, version))
        return self._connection.attempt(
            lambda: b"".join(each.chunk for each in self._gwas.ExportGwasModel(request))
        )

    def import_gwas_model(self, model: str, data: bytes) -> pb.GwasModel:
        name = _name(model)
        return self._connection.attempt(
            lambda: self._gwas.ImportGwasModel(
                pb.ImportGwasModelRequest(name=name, chunk=chunk) for chunk in chunks_of(data)
            )
        )

    def delete_gwas_model(
        self, model: str, version: int | None = None, *, force: bool = False, etag: str = ""
    ) -> None:
        """Deletes one version, or else the whole model, with the files.

        The latest version needs `force`. Without it, FailedPrecondition says what would stop or change.
        """
        request = pb.DeleteGwasModelRequest(
            name=_name(model, version), force=force, etag=etag, request_id=new_id()
        )
        self._call(self._gwas.DeleteGwasModel, request)

    def add_gwas_entry(
        self,
        article: str | Path,
        entry: pb.GwasEntry,
        *,
        corpus: str = GWAS_CORPUS,
        replace: bool = False,
        etag: str = "",
        exact_terms: bool = False,
    ) -> pb.GwasEntry:
        """Puts an article with its traits and samples into the training table.

        An entry with its PubMed id raises AlreadyExists, unless `replace` is set. `etag` is that entry's.
        Traits without an ontology term get one where it is known, unless `exact_terms` is set.
        """
        header = pb.CreateGwasEntryRequest(
            parent=corpus_name(corpus),
            gwas_entry=entry,
            replace=replace,
            etag=etag,
            exact_terms=exact_terms,
            request_id=new_id(),
        )
        requests = _requests(header, [(pb.GwasFilePiece.ROLE_ARTICLES, article)])
        return self._connection.attempt(lambda: self._gwas.CreateGwasEntry(requests()))

    def gwas_entry(self, pmid: str, *, corpus: str = GWAS_CORPUS) -> pb.GwasEntry:
        return self._call(self._gwas.GetGwasEntry, pb.GetGwasEntryRequest(name=_entry(corpus, pmid)))

    def gwas_entries(self, *, corpus: str = GWAS_CORPUS) -> Iterator[pb.GwasEntry]:
        request = pb.ListGwasEntriesRequest(parent=corpus_name(corpus), page_size=500)
        return self._pages(self._gwas.ListGwasEntries, request, "gwas_entries")

    def update_gwas_entry(
        self,
        pmid: str,
        entry: pb.GwasEntry,
        *,
        corpus: str = GWAS_CORPUS,
        new_pmid: str = "",
        exact_terms: bool = False,
    ) -> pb.GwasEntry:
        """Replaces both the traits and the samples, and with `new_pmid` the PubMed id too.

        An `entry` that was read carries its etag, so Aborted is raised if someone has changed it since.
        """
        request = pb.UpdateGwasEntryRequest(gwas_entry=entry, exact_terms=exact_terms, request_id=new_id())
        request.gwas_entry.name, request.gwas_entry.pmid = _entry(corpus, pmid), new_pmid
        request.update_mask.paths.extend(["traits", "samples", *(["pmid"] if new_pmid else [])])
        return self._call(self._gwas.UpdateGwasEntry, request)

    def delete_gwas_entry(self, pmid: str, *, corpus: str = GWAS_CORPUS, etag: str = "") -> None:
        request = pb.DeleteGwasEntryRequest(name=_entry(corpus, pmid), etag=etag, request_id=new_id())
        self._call(self._gwas.DeleteGwasEntry, request)

    def find_gwas_term(
        self, trait: str, previous: pb.GwasEntry.Trait | None = None, *, corpus: str = GWAS_CORPUS
    ) -> pb.GwasEntry.Trait:
        """Returns the trait with its ontology term, if one is known. `previous` is the trait it corrects."""
        request = pb.FindGwasTermRequest(parent=corpus_name(corpus), trait=trait, previous=previous)
        return self._call(self._gwas.FindGwasTerm, request)

    def export_gwas_entries(self, *, corpus: str = GWAS_CORPUS) -> list[pb.CatalogTable]:
        """The training table as the Catalog's tables of studies and of ancestries."""
        request = pb.ExportGwasEntriesRequest(parent=corpus_name(corpus))
        first, *others = self._connection.attempt(lambda: list(self._gwas.ExportGwasEntries(request)))
        for other in others:
            for table, more in zip(first.tables, other.tables, strict=True):
                table.rows.extend(more.rows)
        return list(first.tables)

    def _start(
        self, call: Callable[[Any], Operation], header: Any, files: CuratedFiles, sent: Sent | None
    ) -> Operation:
        requests = _requests(header, files.roles, sent)
        return self._connection.attempt(lambda: call(requests()))

    def _stream(self, call: Callable[[], Iterator[T]]) -> Iterator[T]:
        """Tries again only until the first response, so that none is given twice."""

        def begin() -> Iterator[T]:
            responses = call()
            return chain(list(islice(responses, 1)), responses)

        return self._connection.attempt(begin)


def accepted(extraction: pb.GwasExtraction) -> pb.GwasEntry:
    """The entry that accepts an extraction's best trait and all its samples."""
    entry = pb.GwasEntry(pmid=extraction.pmid)
    for trait in extraction.traits[:1]:
        entry.traits.add(name=trait.name, term=trait.term, uri=trait.uri)
    for sample in extraction.samples:
        entry.samples.add(
            stage=sample.stage,
            ancestry=sample.ancestry,
            individual_count=sample.individuals.count,
            countries=[country.name for country in sample.countries],
        )
    return entry


def sendable_size(path: Path) -> int:
    """Raises UnreadableFile, whose message does not name the file, if it cannot be sent."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableFile("It is not a file.", reason="FILE_NOT_OPENED")
        path.open("rb").close()
    except OSError as error:
        raise UnreadableFile(f"{error.strerror}.", reason="FILE_NOT_OPENED") from None
    check_file_size(status.st_size)
    return status.st_size


def _name(model: str, version: int | None = None) -> str:
    if "/gwasModels/" not in model:
        corpus, _, bare = model.rpartition("/")
        model = f"{corpus_name(corpus or GWAS_CORPUS)}/gwasModels/{bare}"
    return model if version is None else f"{model}/versions/{version}"


def _entry(corpus: str, pmid: str) -> str:
    return f"{corpus_name(corpus)}/gwasEntries/{pmid}"


def _requests(header: T, roles: _Roles, sent: Sent | None = None) -> Callable[[], Iterator[T]]:
    """Checks the files now, and gives a function that makes the stream anew for each try."""
    files = []
    for role, given in roles:
        for path in map(Path, [given] if isinstance(given, str | Path) else given):
            name = os.fsencode(path).decode(errors="backslashreplace")[-1000:]
            try:
                files.append(
                    (path, pb.GwasFilePiece(file_name=name, role=role, size_bytes=sendable_size(path)))
                )
            except UnreadableFile as error:
                raise UnreadableFile(f"{name}: {error.message}", reason=error.reason) from None
    if sum(first.size_bytes for _, first in files) > MAX_GWAS_UPLOAD_BYTES:
        limit = f"{MAX_GWAS_UPLOAD_BYTES >> 30} GiB"
        raise InvalidArgument(f"The files of one call may have up to {limit}.", reason="FILE_TOO_LARGE")
    if hasattr(header, "file_count"):
        header.file_count = len(files)
    request: Callable[..., T] = type(header)

    def stream() -> Iterator[T]:
        yield header
        for done, (path, first) in enumerate(files, 1):
            yield request(piece=first)
            # A file that fails now arrives short, and the server says so by its name.
            with suppress(OSError), path.open("rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    yield request(piece=pb.GwasFilePiece(chunk=chunk))
            if sent:
                sent(done, len(files))

    return stream
