"""Turns a call's stream of pieces into the curated rows and the articles, with a report on each article."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from snowsift import limits
from snowsift.errors import Internal, InvalidArgument, SnowsiftError, UnreadableFile
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.reading.articles import ArticleFile, read_file, unpack
from snowsift.gwas.reading.catalog_reader import read_catalog
from snowsift.runtime.rpc.requests import checked_text
from snowsift.runtime.rpc.uploading import upload
from snowsift.system.scratch import scratch_folder
from snowsift.v1.gwas_pb2 import GwasArticle, GwasFilePiece
from snowsift.v1.ocr_pb2 import Page, ReadFileRequest
from snowsift.v1.ocr_pb2_grpc import OcrServiceStub

MAX_NAME = 1000
_TABLES = {
    GwasFilePiece.ROLE_STUDIES: "studies",
    GwasFilePiece.ROLE_ANCESTRY: "ancestry",
    GwasFilePiece.ROLE_TRAIT_MAPPINGS: "trait_mappings",
    GwasFilePiece.ROLE_SYNONYMS: "synonyms",
}
Reported: TypeAlias = tuple[GwasArticle, Article | None]


class ReadArticle(NamedTuple):
    file: str
    article: Article | None
    cause: str = ""
    """The cause and the reason say why there is no article."""
    reason: str = ""


class UploadedFiles:
    """This class takes each file from the stream only when it is needed, and holds one article's at a time.

    An `optional` one adds to the training table, and so needs no article.
    """

    def __init__(
        self, pieces: Iterable[GwasFilePiece], file_count: int, folder: Path, optional: bool
    ) -> None:
        if not (0 if optional else 1) <= file_count <= limits.MAX_GWAS_FILES:
            raise InvalidArgument(
                f"A call takes 1 to {limits.MAX_GWAS_FILES:,} files, and file_count says {file_count:,}.",
                field="file_count",
            )
        self._pieces = (piece for piece in pieces if piece.file_name or piece.chunk)
        self._next = next(self._pieces, None)
        self._file_count, self._folder, self._optional = file_count, folder, optional
        self._taken = self._bytes = 0

    @property
    def files_left(self) -> int:
        return self._file_count - self._taken

    def catalog(self) -> Catalog:
        """Reads the tables, which stand first."""
        files: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        while self._next and self._next.role in _TABLES:
            role = _TABLES[self._next.role]
            files[role].append(self._take(self._next))
        if "studies" not in files and (self._next or not self._optional):
            raise InvalidArgument("Send a table of studies, before the articles.", field="piece.role")
        return read_catalog(files, needs_studies=False)

    def article_files(self) -> Iterator[tuple[Path, str]]:
        before = self._taken
        while self._next:
            if self._next.role != GwasFilePiece.ROLE_ARTICLES:
                raise InvalidArgument(
                    "A file's first piece needs a name and a role. Tables stand before the articles, "
                    "in the calls that take them.",
                    field="piece.role",
                )
            path, name = self._take(self._next)
            yield path, name
            path.unlink()
        if self.files_left:
            raise InvalidArgument(
                f"{self._taken:,} files arrived, and not {self._file_count:,}.", field="file_count"
            )
        if self._taken == before and not self._optional:
            raise InvalidArgument("No article was sent.", field="piece.role")

    def articles(self, ocr: OcrServiceStub, catalog: Catalog | None = None) -> Iterator[Reported]:
        """Yields a report and the article for each one that is sent."""
        curated = catalog.by_publication if catalog else ()
        files = (file for sent in self.article_files() for file in unpack(*sent))
        return reported((own for file in files for own in read(file, ocr, curated)), catalog)

    def _take(self, first: GwasFilePiece) -> tuple[Path, str]:
        name, size = checked_text(first.file_name, "piece.file_name", MAX_NAME), first.size_bytes
        self._taken, self._bytes = self._taken + 1, self._bytes + size
        if not name:
            raise InvalidArgument("A file's first piece needs its name.", field="piece.file_name")
        if self.files_left < 0:
            raise InvalidArgument(f"More than {self._file_count:,} files arrived.", field="file_count")
        if size > limits.MAX_FILE_BYTES or self._bytes > limits.MAX_GWAS_UPLOAD_BYTES:
            raise InvalidArgument(
                f"{name}: A file may have up to {limits.MAX_FILE_BYTES >> 30} GiB, and the files of one call "
                f"{limits.MAX_GWAS_UPLOAD_BYTES >> 30} GiB.",
                reason="FILE_TOO_LARGE",
            )
        path = self._folder / str(self._taken)
        with path.open("wb") as file:
            file.write(first.chunk)
            while file.tell() <= size and (piece := self._advance()) and not piece.file_name:
                file.write(piece.chunk)
            if file.tell() != size:
                raise InvalidArgument(
                    f"{name}: {file.tell():,} bytes arrived, and not {size:,}. Is the file being written?",
                    field="piece.size_bytes",
                )
        return path, name

    def _advance(self) -> GwasFilePiece | None:
        self._next = next(self._pieces, None)
        return self._next


@contextmanager
def received(
    pieces: Iterable[GwasFilePiece], file_count: int, *, optional: bool = False
) -> Iterator[UploadedFiles]:
    with scratch_folder() as folder:
        yield UploadedFiles(pieces, file_count, folder, optional)


def read(file: ArticleFile, ocr: OcrServiceStub, curated: Container[str]) -> Iterator[ReadArticle]:
    for label, result in read_file(file, partial(_read_pages, ocr), curated):
        if isinstance(result, SnowsiftError):
            yield ReadArticle(_printable(label), None, _printable(result.message), result.reason)
        else:
            yield ReadArticle(_printable(label), result)


def reported(
    results: Iterable[ReadArticle], catalog: Catalog | None, entered: Iterable[str] = ()
) -> Iterator[Reported]:
    """Yields each article with a report on it.

    An article counts as a duplicate too if its PubMed id is `entered` in the training table.
    """
    first_files = dict.fromkeys(entered, "an entry of the training table")
    for file, article, cause, reason in results:
        if article is None:
            yield GwasArticle(file=file, state=GwasArticle.STATE_UNREADABLE, cause=cause, reason=reason), None
            continue
        report = GwasArticle(file=file, state=GwasArticle.STATE_READY)
        report.pmid, report.pmid_from_file_name = article.pmid, article.pmid_from_file_name
        if not article.pmid:
            report.state = GwasArticle.STATE_NO_ID
        elif article.pmid in first_files:
            report.state = GwasArticle.STATE_DUPLICATE
            report.cause = f"It has the PubMed id of {first_files[article.pmid]}."
        elif catalog and not catalog.studies_of(article.pmid):
            report.state = GwasArticle.STATE_NO_ROWS
        first_files.setdefault(article.pmid, file)
        yield report, article


def _read_pages(ocr: OcrServiceStub, path: Path, name: str) -> Sequence[Page]:
    """Reads a PDF through the ocr service.

    An outage is raised as it is, since going on would train on a part of the set.
    """
    try:
        return upload(
            path, ReadFileRequest(), lambda stream: [response.page for response in ocr.ReadFile(stream)]
        )
    except Internal as error:
        raise UnreadableFile(error.message, reason=error.reason) from None


def _printable(text: str) -> str:
    """Makes a name fit for a message. One within an archive can be of any length, and need not be UTF-8."""
    return text[: 2 * MAX_NAME].encode(errors="backslashreplace").decode()
