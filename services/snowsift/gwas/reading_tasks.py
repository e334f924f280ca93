"""These tasks read a job's articles in runs, so that a killed worker repeats only one run.

`split` unpacks the upload, `read_run` parses one run, and `gather` puts the results in order.
"""

import json
import zipfile
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain

from pydantic import TypeAdapter

from snowsift import limits
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.gwas import jobs, messages, uploads, workspaces
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.reading.articles import ArticleFile, unpack
from snowsift.gwas.training_table import entries, entry_rows
from snowsift.gwas.uploads import ReadArticle
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.running import Run
from snowsift.v1.gwas_pb2 import GwasArticle, GwasFilePiece

RUN_FILES = 25
RUN_BYTES = 32 * 1024**2
_CATALOG = TypeAdapter(Catalog)
_RESULTS = TypeAdapter(list[ReadArticle])
_INDEX = "files.json"


def split(runtime: Runtime, run: Run) -> None:
    plan, use_entries = run.arguments, run.arguments.get("use_entries", False)
    steps: list[Step] = []
    count = entered = entries.count(runtime, run.job.corpus) if use_entries else 0
    with (
        runtime.blobs.local_path(jobs.upload_key(plan["folder"])) as path,
        path.open("rb") as file,
        uploads.received(
            messages.read_all(GwasFilePiece, file), plan["file_count"], optional=use_entries
        ) as upload,
    ):
        catalog = upload.catalog()
        pmids = workspaces.keep(runtime, run, json.dumps(list(catalog.by_publication)).encode())
        for files in _runs(own for sent in upload.article_files() for own in unpack(*sent)):
            key = workspaces.keep(runtime, run, _packed(files))
            arguments = {"folder": plan["folder"], "files": key, "pmids": pmids}
            steps.append(Step("gwas.read_run", "ingest", arguments, f"{len(steps):08}"))
            count += len(files)
    plan = plan | {"catalog": workspaces.keep(runtime, run, _CATALOG.dump_json(catalog))}
    with run.commit() as commit:
        commit.job.done_count, commit.job.total_count, commit.job.unit = entered, count, "articles read"
        commit.then(Step("gwas.gather", "ingest", plan), steps)
    runtime.blobs.delete([jobs.upload_key(plan["folder"])])


def read_run(runtime: Runtime, run: Run) -> None:
    curated = set(json.loads(runtime.blobs.get(run.arguments["pmids"])))
    files, results = _unpacked(runtime.blobs.get(run.arguments["files"])), list[ReadArticle]()
    for file in files:
        run.check()
        results += uploads.read(file, runtime.peers.ocr, curated)
    key = workspaces.keep(runtime, run, _RESULTS.dump_json(results))
    with run.commit() as commit:
        # A file may hold several articles.
        commit.progress(len(results), commit.job.total_count + len(results) - len(files), "articles read")
        commit.report(key.encode())
    runtime.blobs.delete([run.arguments["files"]])


def gather(runtime: Runtime, run: Run) -> None:
    catalog = _CATALOG.validate_json(runtime.blobs.get(run.arguments["catalog"]))
    keys = [key.decode() for key in run.results()]
    reports, articles, entered, characters = [], [], [], 0

    def stored() -> Iterator[uploads.Reported]:
        use_entries = run.arguments.get("use_entries", False)
        for entry, article in entries.with_articles(runtime, run.job.corpus) if use_entries else ():
            entered.append(entry)
            yield GwasArticle(file=entry.file, pmid=entry.pmid, state=GwasArticle.STATE_READY), article

    results = (own for key in keys for own in _RESULTS.validate_json(runtime.blobs.get(key)))
    # Both are lazy, so every entry is known by the time that the first file is judged.
    sent = uploads.reported(results, catalog, (entry.pmid for entry in entered))
    for report, article in chain(stored(), sent):
        run.check()
        reports.append(report)
        if article and report.state == GwasArticle.STATE_READY:
            articles.append(article)
            characters += sum(len(block.text) for block in article.blocks)
        if characters > limits.MAX_GWAS_CHARACTERS:
            limit = f"{limits.MAX_GWAS_CHARACTERS:,} characters"
            raise InvalidArgument(f"The articles have more than {limit}.", reason="TOO_MUCH_TEXT")
    jobs.begin_work(runtime, run, reports, articles, entry_rows.added(catalog, entered))
    runtime.blobs.delete(keys)


def _runs(files: Iterable[ArticleFile]) -> Iterator[list[ArticleFile]]:
    some: list[ArticleFile] = []
    for file in files:
        some.append(file)
        if len(some) >= RUN_FILES or sum(len(own.data) for own in some) >= RUN_BYTES:
            yield some
            some = []
    if some:
        yield some


def _packed(files: list[ArticleFile]) -> bytes:
    with zipfile.ZipFile(packed := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_INDEX, json.dumps([(own.label, own.name, own.size, own.fault) for own in files]))
        for number, file in enumerate(files):
            archive.writestr(str(number), file.data)
    return packed.getvalue()


def _unpacked(packed: bytes) -> list[ArticleFile]:
    with zipfile.ZipFile(BytesIO(packed)) as archive:
        return [
            ArticleFile(label, name, size, archive.read(str(number)), fault)
            for number, (label, name, size, fault) in enumerate(json.loads(archive.read(_INDEX)))
        ]
