"""The options that name articles and tables, and the account of what became of each article."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from google.longrunning.operations_pb2 import Operation
from google.protobuf.message import Message

from snowsift.cli.files import Failures, walk
from snowsift.cli.output import Bars, say
from snowsift.client import Client, CuratedFiles, InvalidArgument, SnowsiftError
from snowsift.client._gwas_files import SendProgress, sendable_size
from snowsift.documents.article_files import wanted
from snowsift.text.plurals import count
from snowsift.v1.gwas_pb2 import GwasArticle

M = TypeVar("M", bound=Message)
ModelName = Annotated[
    str, typer.Argument(metavar="NAME", help="The model in the corpus gwas, or CORPUS/NAME.")
]
Version = Annotated[
    int | None, typer.Option("--model", metavar="VERSION", min=1, help="By default the latest.")
]
Corpus = Annotated[str, typer.Option(help="The corpus to list the operation under.")]
Recipe = Annotated[str, typer.Option(help="default, paper, or one of the paper's variants and baselines.")]
ARTICLES = typer.Option(metavar="PATH", help="A folder, a tar archive or a file. May be repeated.")
STUDIES = typer.Option(metavar="FILE", help="The Catalog's studies. May be repeated.")
Articles = Annotated[list[Path], ARTICLES]
Studies = Annotated[list[Path], STUDIES]
Ancestry = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="The Catalog's ancestry table.")]
Mappings = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Curated traits with their terms.")]
Synonyms = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="The terms' synonyms.")]
_AMISS = {
    GwasArticle.STATE_NO_ID: "without a PubMed id",
    GwasArticle.STATE_DUPLICATE: "with the PubMed id of an earlier one",
    GwasArticle.STATE_NO_ROWS: "without rows in the tables",
}


class ArticleReporter(Failures):
    """Reports an unreadable article at once, and the others that are amiss together at the end."""

    def __init__(self) -> None:
        super().__init__()
        self.seen = self.guessed_ids = 0
        self._by_state: dict[int, list[GwasArticle]] = defaultdict(list)

    def files(self, paths: Sequence[Path], tables: Sequence[Path] = ()) -> list[Path]:
        """Each file behind the paths once, but for tables that lie among the articles."""
        tabled = {table.resolve() for table in tables}
        found, passed = [], set(tabled)
        for path in (path for root in paths for path in self._articles_in(root, tabled)):
            if path.resolve() not in passed:
                passed.add(path.resolve())
                try:
                    sendable_size(path)
                    found.append(path)
                except InvalidArgument as error:
                    self.add(path, error.message)
        if paths and not found:
            raise InvalidArgument(f"There is no article to read in {', '.join(map(str, paths))}.")
        return found

    def _articles_in(self, root: Path, tables: set[Path]) -> list[Path]:
        """A folder is read as its archive would be. A file that is named is always sent."""
        found = {path.relative_to(root).as_posix(): path for path in walk(root, self)}
        if not root.is_dir():
            return list(found.values())
        found = {name: path for name, path in found.items() if path.resolve() not in tables}
        chosen = wanted(list(found), root.resolve().name)
        # articles.tar is no second format of articles.txt.
        kept = [path for name, path in found.items() if name in chosen or path.suffix in (".tar", ".tgz")]
        if skipped := len(found) - len(kept):
            say(f"{root}: Skipped {count(skipped, 'file')}, such as figures, supplements or second formats.")
        return kept

    def curated(self, articles: Sequence[Path], *tables: Sequence[Path] | None) -> CuratedFiles:
        """The tables in the order of CuratedFiles."""
        given = [own or () for own in tables]
        return CuratedFiles(self.files(articles, [path for own in given for path in own]), *given)

    def note(self, article: GwasArticle) -> None:
        self.seen += 1
        self.guessed_ids += article.pmid_from_file_name
        self._by_state[article.state].append(article)
        if article.state == GwasArticle.STATE_UNREADABLE:
            self.add(article.file, article.cause)

    def show(self, bars: Bars, name: str, files: int) -> None:
        # An archive does not say how many it holds.
        bars.show(name, self.seen, files if self.seen < files else 0, "articles")

    @property
    def ready(self) -> str:
        return count(len(self._by_state[GwasArticle.STATE_READY]), "article")

    def sum_up(self, summary: str, left_out: str = "left out") -> None:
        for state, amiss in _AMISS.items():
            if listed := self._by_state[state]:
                say(f"{count(len(listed), 'article')} {amiss}, {left_out}:", "yellow")
                for each in listed:
                    say(f"  {each.file}: {each.cause}" if each.cause else f"  {each.file}")
        unread = f" {self.count:,} could not be read." if self.count else ""
        say(summary + unread)


def run_job(
    client: Client,
    start: Callable[[SendProgress], Operation],
    result: type[M],
    account: ArticleReporter,
    bars: Bars,
) -> tuple[Operation, M]:
    """Accounts for the articles even if the job fails, since they may be the cause."""
    operation = start(lambda done, total: bars.show("Sending", done, total, "files"))
    bars.hide("Sending")
    try:
        return operation, client.wait(operation, result)
    except KeyboardInterrupt:
        client.cancel(operation)
        # Embedded, the files would otherwise stay until the next command.
        client.poll(operation, 5)
        raise
    finally:
        with suppress(SnowsiftError):
            for article in client.gwas_articles(operation):
                account.note(article)
        if account.seen:
            account.sum_up(f"Matched {account.ready} to the tables' rows.")
