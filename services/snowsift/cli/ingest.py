"""This module defines `snowsift ingest`."""

import os
import shlex
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.cli import files
from snowsift.cli.file_options import FileOptions, with_file_options
from snowsift.cli.output import Bars, Format, print_rows, say, warn
from snowsift.cli.session import CorpusName, OutputFormat, Server, connect
from snowsift.client import Client, Source
from snowsift.documents.containers.current import skipped
from snowsift.documents.planning.import_options import ImportOptions
from snowsift.errors import InvalidArgument, NotFound, SnowsiftError
from snowsift.presentation import outcomes
from snowsift.presentation.rows import details_row
from snowsift.text.plurals import count
from snowsift.v1.common_pb2 import OperationMetadata
from snowsift.v1.corpus_pb2 import ImportProblem

# Enough to keep the workers busy, and few enough that little is left running after Ctrl-C.
IN_FLIGHT = 16
# Short notes are done in batches a second apart, so as many may be in flight as ended this recently.
RECENT_SECONDS = 3
REPORT_SECONDS = 5
_BAR = "Importing"


@with_file_options()
def ingest(
    corpus: CorpusName,
    paths: files.Paths,
    *,
    file_options: FileOptions,
    folder_is_case: Annotated[
        bool,
        typer.Option(
            "--folder-is-case",
            help="Take each folder within the one given for a case. If several are given, each is a case.",
        ),
    ] = False,
    case_depth: Annotated[
        int | None,
        typer.Option(min=0, help="How many levels below the given folder the cases' folders lie."),
    ] = None,
    prefix: Annotated[
        str, typer.Option(help="A prefix for every id, such as '2026-03/', to keep batches apart.")
    ] = "",
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Replace the documents that have these ids, and bring back deleted ones."
        ),
    ] = False,
    keep_both: Annotated[
        bool, typer.Option("--keep-both", help="Give a new id to a file whose id another document has.")
    ] = False,
    hold_out: Annotated[
        bool, typer.Option("--hold-out", help="Keep the documents out of search, review and training.")
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Print the id and details that each file would get. Send nothing."),
    ] = False,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Import documents, scans, hospital messages, e-mail, ZIP archives and tables. Run it again to resume."""
    if replace and keep_both:
        raise typer.BadParameter("Give either --replace or --keep-both.")
    failures, bars = files.Failures(), Bars()
    given = vars(file_options).copy()
    given["manifest"] = _absolute(file_options.manifest) if file_options.manifest else ""
    options = ImportOptions(
        **given,
        folder_is_case=folder_is_case,
        case_depth=case_depth,
        prefix=prefix,
        keep_both=keep_both,
        hold_out=hold_out,
    )
    if dry_run:
        _print_plan(_sources(paths, options, failures, is_preview=True), form, failures)
        failures.exit()
        return
    origin = shlex.join(sorted(map(_absolute, paths))).encode(errors="backslashreplace").decode()
    with connect(server, bars) as client:
        if options == ImportOptions():
            options = _resumed(client, corpus, origin, replace)
        if sources := _sources(paths, options, failures):
            BatchImport(client, corpus, sources, failures, bars, options, replace, origin).run()
    failures.exit()


def import_files(
    client: Client, corpus: str, sources: Sequence[Source], failures: files.Failures, bars: Bars
) -> None:
    """Imports documents with the default options, and prints the counts."""
    BatchImport(client, corpus, sources, failures, bars, ImportOptions()).run()


class BatchImport:
    """A BatchImport sends documents a few at a time, and counts what becomes of them."""

    def __init__(
        self,
        client: Client,
        corpus: str,
        sources: Sequence[Source],
        failures: files.Failures,
        bars: Bars,
        options: ImportOptions,
        replace: bool = False,
        origin: str = "",
    ) -> None:
        """If `origin` names the files, the corpus lists the import until all of them are sent."""
        self._client, self._corpus, self._name = client, corpus, client.create_corpus(corpus)
        self._failures, self._bars, self._options, self._replace = failures, bars, options, replace
        self._origin, self._total = origin, len(sources)
        self._waiting, self._running = deque(sources), deque[tuple[Source, Operation]]()
        self._sent: list[tuple[Source, outcomes.Refusal | None]] = []
        """`_sent` holds what is known so far of the archive or table that is being sent."""
        self._with_text = {each.document_id for each in sources if each.version and each.version.has_text}
        self._counts: Counter[str] = Counter()
        self._note, self._ended = "documents", deque[float]()
        self._started = client.start_sources(
            self._name,
            sources,
            keep_all=options.keep_all,
            held_out=options.hold_out,
            replace=replace,
            keep_both=options.keep_both,
        )

    def run(self) -> None:
        try:
            with closing(self._started):
                self._send_all()
        except (KeyboardInterrupt, SnowsiftError):
            self._bars.hide(_BAR)
            self._cut_off()
            raise
        self._bars.hide(_BAR)
        size = outcomes.holdings(self._client.corpus(self._name))
        say(f"{outcomes.summary(self._counts)}. The corpus {self._corpus} holds {size}.")

    def _send_all(self) -> None:
        report_time = 0.0
        while self._waiting or self._running:
            while self._ended and self._ended[0] < time.monotonic() - RECENT_SECONDS:
                self._ended.popleft()
            self._bars.show(_BAR, self._counts.total(), self._total, self._note)
            if self._waiting and time.monotonic() >= report_time:
                self._report(ImportProblem.STATE_SENDING)
                report_time = time.monotonic() + REPORT_SECONDS
            has_result = bool(self._running) and self._running[0][1].done
            if self._waiting and not has_result and len(self._running) < max(IN_FLIGHT, len(self._ended)):
                self._send_next()
            else:
                self._poll_next()

    def _send_next(self) -> None:
        source, refusal = self._waiting[0], None
        if isinstance(started := next(self._started), Operation):
            self._running.append((source, started))
        else:
            refusal = started
            if not source.is_skipped:
                self._failures.add(source.where, refusal.message)
            self._counts[outcomes.of_refusal(source, refusal)] += 1
        self._waiting.popleft()
        self._sent.append((source, refusal))
        if not self._waiting or self._waiting[0].file_id != source.file_id:
            self._client.update_import_problems(self._name, self._sent)
            self._sent.clear()
        if not self._waiting and self._origin:
            self._client.dismiss_import_problem(self._name, names.storage_key(self._origin))

    def _poll_next(self) -> None:
        source, operation = self._running[0]
        operation = operation if operation.done else self._client.poll(operation, 0.5)
        self._running.popleft()
        if not operation.done:
            self._running.append((source, operation))
            state = OperationMetadata.FromString(operation.metadata.value)
            self._bars.explain(state)
            if state.done_count < state.total_count:
                self._note = f"documents; page {state.done_count} of {state.total_count} in {source.name}"
            return
        outcome = outcomes.of_operation(
            operation, source.document_id, partial(self._client.document, self._name)
        )
        if source.version and not source.version.has_text and source.document_id in self._with_text:
            # A notice was read before the message that has its text, which is no failure.
            outcome = outcomes.Outcome("updated") if outcome.word == outcomes.UNREADABLE else outcome
        self._counts[outcome.word] += 1
        if outcome.word in (outcomes.UNREADABLE, outcomes.REFUSED):
            self._failures.add(source.where, outcome.remarks[0])
            return
        self._note, document = "documents", outcome.response.document
        self._ended.append(time.monotonic())
        self._failures.add_pages(source.where, document.page_problems)
        for remark in outcome.remarks:
            say(f"{source.where}: {remark}")
        if document.revision and not document.occurrence_count and not document.page_problems:
            warn(f"{source.where}: No sentence was found in it.")

    def _report(self, state: ImportProblem.State.ValueType) -> None:
        if self._origin:
            problem = ImportProblem(
                state=state,
                source=self._origin,
                sent_count=self._total - len(self._waiting),
                total_count=self._total,
                options=self._options.as_text(),
            )
            self._client.report_import_problem(self._name, names.storage_key(self._origin), problem)

    def _cut_off(self) -> None:
        left = {"still being read": len(self._running), "not sent": len(self._waiting)}
        options = _flags(self._options.as_text() | ({"replace": "true"} if self._replace else {}))
        warn(f"The import was cut off: {outcomes.summary({**self._counts, **left})}.")
        if self._origin:
            warn(f"To resume it: snowsift ingest {self._corpus} {self._origin} {options}".rstrip())
        if self._waiting:
            with suppress(SnowsiftError):
                self._report(ImportProblem.STATE_CUT_OFF)


def _sources(
    paths: Sequence[Path], options: ImportOptions, failures: files.Failures, is_preview: bool = False
) -> list[Source]:
    table = Path(options.manifest) if options.manifest else None
    sources = files.plan(
        paths, files.choose(paths, failures, table), options.for_plan(table, is_preview), failures
    )
    if remark := skipped(sources):
        say(remark)
    if options.folder_is_case and (cases := sorted({source.details.case_id for source in sources} - {""})):
        say(
            f"The files lie in {count(len(cases), 'case')}: {', '.join(cases[:5])}{'…' if cases[5:] else '.'}"
        )
    return sources


def _resumed(client: Client, corpus: str, origin: str, replace: bool) -> ImportOptions:
    """Returns the options of an import of the same paths that was cut off, or else the defaults."""
    with suppress(NotFound, InvalidArgument):
        for problem in client.import_problems(corpus):
            if names.last(problem.name) == names.storage_key(origin) and problem.options:
                options = {k: v for k, v in problem.options.items() if not (replace and k == "keep_both")}
                warn(
                    f"An import of these files was cut off. It goes on with its options: {_flags(options)}\n"
                    f"To start without them: snowsift document dismiss {corpus} {names.last(problem.name)}"
                )
                return ImportOptions.from_text(options)
    return ImportOptions()


def _flags(options: Mapping[str, str]) -> str:
    words = []
    for name, value in sorted(options.items()):
        words += [f"--{name.replace('_', '-')}", *([] if value == "true" else [value])]
    return shlex.join(words)


def _absolute(path: Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100 - a link keeps its own name


def _print_plan(sources: Sequence[Source], form: Format, failures: files.Failures) -> None:
    for source in sources:
        if source.fault and not source.is_skipped:
            failures.add(source.where, source.fault.message)
    rows = (
        {
            "file": source.where,
            "document": source.document_id,
            "case": source.details.case_id,
            **details_row(source.details),
        }
        for source in sources
        if not source.fault
    )
    brief = ("file", "document", "case", "type", "date")
    print_rows(rows, form, (*brief, "metadata"), brief)
