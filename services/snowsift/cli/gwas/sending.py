"""This module defines the options that name articles and tables, and reports what became of each article."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from google.longrunning.operations_pb2 import Operation
from google.protobuf.message import Message

from snowsift.cli.files import Failures, walk
from snowsift.cli.output import Bars, say, warn
from snowsift.client import Client, CuratedFiles, InvalidArgument, SnowsiftError
from snowsift.client._gwas.files import sendable_size
from snowsift.documents.article_files import wanted
from snowsift.text.plurals import count
from snowsift.v1.gwas_pb2 import CheckCuratedRowsResponse, ExtractArticlesResponse, GwasArticle

M = TypeVar("M", bound=Message)
R = TypeVar("R", CheckCuratedRowsResponse, ExtractArticlesResponse)
ModelName = Annotated[
    str, typer.Argument(metavar="NAME", help="The model's name in the corpus gwas, or CORPUS/NAME.")
]
Version = Annotated[
    int | None,
    typer.Option("--model", metavar="VERSION", min=1, help="The model's version. By default the latest."),
]
Corpus = Annotated[str, typer.Option(help="The corpus to list the operation under.")]
Recipe = Annotated[
    str, typer.Option(help="The method: default, paper, or one of the paper's variants and baselines.")
]
ARTICLES = typer.Option(metavar="PATH", help="A folder, a tar archive or a file. Repeat it for more.")
STUDIES = typer.Option(metavar="FILE", help="The Catalog's table of studies. Repeat it for more.")
Articles = Annotated[list[Path], ARTICLES]
Studies = Annotated[list[Path], STUDIES]
Ancestry = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="The Catalog's ancestry table.")]
Mappings = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A table of curated traits with their ontology terms."),
]
Synonyms = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A table of the terms' synonyms.")]
_PROBLEMS = {
    GwasArticle.STATE_NO_ID: "without a PubMed id",
    GwasArticle.STATE_DUPLICATE: "with the PubMed id of an earlier one",
    GwasArticle.STATE_NO_ROWS: "without rows in the tables",
}


class ArticleReporter(Failures):
    """An ArticleReporter reports an unreadable article at once, and other problems together at the end."""

    def __init__(self, bars: Bars | None = None) -> None:
        super().__init__()
        self.bars = bars or Bars()
        self.seen = self.guessed_ids = 0
        self._by_state: dict[int, list[GwasArticle]] = defaultdict(list)

    def files(self, paths: Sequence[Path], tables: Sequence[Path] = ()) -> list[Path]:
        """Returns each file behind the paths once, without the tables that lie among the articles."""
        tabled = {table.resolve() for table in tables}
        sendable, passed = [], set(tabled)
        for path in (path for root in paths for path in self._articles_in(root, tabled)):
            if path.resolve() not in passed:
                passed.add(path.resolve())
                try:
                    sendable_size(path)
                    sendable.append(path)
                except InvalidArgument as error:
                    self.add(path, error.message)
        if paths and not sendable:
            raise InvalidArgument(f"There is no article to read in {', '.join(map(str, paths))}.")
        return sendable

    def _articles_in(self, root: Path, tables: set[Path]) -> list[Path]:
        """Returns a folder's articles, chosen as in its archive. A file that is named is always sent."""
        by_name = {path.relative_to(root).as_posix(): path for path in walk(root, self)}
        if not root.is_dir():
            return list(by_name.values())
        by_name = {name: path for name, path in by_name.items() if path.resolve() not in tables}
        chosen = wanted(list(by_name), root.resolve().name)
        # articles.tar is no second format of articles.txt.
        kept = [path for name, path in by_name.items() if name in chosen or path.suffix in (".tar", ".tgz")]
        if skipped := len(by_name) - len(kept):
            say(f"{root}: Skipped {count(skipped, 'file')}, such as figures, supplements or second formats.")
        return kept

    def curated(self, articles: Sequence[Path], *tables: Sequence[Path] | None) -> CuratedFiles:
        """Returns the articles with their tables, which come in the order of CuratedFiles's fields."""
        given = [own or () for own in tables]
        return CuratedFiles(self.files(articles, [path for own in given for path in own]), *given)

    def show_sent(self, done: int, total: int) -> None:
        self.bars.show("Sending", done, total, "files")

    def wait(self, client: Client, operation: Operation, result: type[M]) -> M:
        """Waits for a job, and reports on the articles even if it fails, since they may be the cause."""
        self.bars.hide("Sending")
        try:
            return client.wait(operation, result)
        except KeyboardInterrupt:
            client.cancel(operation)
            # Embedded, the files would otherwise stay until the next command.
            client.poll(operation, 5)
            raise
        finally:
            with suppress(SnowsiftError):
                for article in client.gwas_articles(operation):
                    self._note(article)
            if self.seen:
                self.sum_up(f"Matched {self.ready} to the tables' rows.")

    def follow(self, call: Callable[[], Iterator[R]], doing: str, files: int) -> Iterator[R]:
        """Yields a call's response for each article, and counts them on a bar."""
        self.bars.show(doing, 0, files, "articles")
        for response in call():
            self._note(response.article)
            # An archive does not say how many it holds.
            self.bars.show(doing, self.seen, files if self.seen < files else 0, "articles")
            yield response
        self.bars.hide(doing)

    def _note(self, article: GwasArticle) -> None:
        self.seen += 1
        self.guessed_ids += article.pmid_from_file_name
        self._by_state[article.state].append(article)
        if article.state == GwasArticle.STATE_UNREADABLE:
            self.add(article.file, article.cause)

    @property
    def ready(self) -> str:
        return count(len(self._by_state[GwasArticle.STATE_READY]), "article")

    def sum_up(self, summary: str, left_out: str = "left out") -> None:
        for state, problem in _PROBLEMS.items():
            if listed := self._by_state[state]:
                warn(f"{count(len(listed), 'article')} {problem}, {left_out}:")
                for article in listed:
                    say(f"  {article.file}: {article.cause}" if article.cause else f"  {article.file}")
        unread = f" {self.count:,} could not be read." if self.count else ""
        say(summary + unread)
