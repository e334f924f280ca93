"""These jobs train, label and cross-validate.

Each stores its files, reads them in `reading_tasks`, does its work, and tidies.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, TypeVar

from google.protobuf.message import Message

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.gwas import job_process, messages, uploads, versions, workspaces
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import FEWEST_ARTICLES, Catalog
from snowsift.gwas.orm import ArticleReport
from snowsift.gwas.training_table import entries
from snowsift.gwas.versions import GwasVersions
from snowsift.runtime.jobs import subprocesses
from snowsift.runtime.jobs.ledger import Step, packed
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run, TaskCommit
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import insert_missing
from snowsift.v1 import gwas_pb2 as pb

T = TypeVar("T")
Header = pb.TrainGwasModelRequest | pb.LabelArticlesRequest | pb.EvaluateGwasRecipeRequest


def start(
    runtime: Runtime, target: str, plan: dict[str, Any], header: Header, pieces: Iterable[pb.GwasFilePiece]
) -> Job:
    """Stores the files and starts a job.

    `plan` names the `work`, which is train, label or evaluate, and holds its settings.
    """
    corpus, kind = names.corpus_of(target), f"gwas-{plan['work']}"
    file_count, request_id = header.file_count, header.request_id
    with runtime.database.read() as session:
        if job := runtime.jobs.find(session, corpus, kind, request_id):
            return job
        if plan["work"] == "train":
            versions.check_name(session, target)
    use_entries = plan.get("use_entries", False)
    if use_entries and not file_count and (size := entries.count(runtime, corpus)) < FEWEST_ARTICLES:
        raise FailedPrecondition(
            f"Learning needs {FEWEST_ARTICLES} articles, and the training table has {size}. "
            "Add entries, or send articles and their rows too.",
            reason="TOO_FEW_ARTICLES",
        )
    with tempfile.TemporaryFile() as copy:
        # Goes through all that the job will, short of reading the articles, so that bad input fails now.
        with uploads.received(_copied(pieces, copy), file_count, optional=use_entries) as upload:
            upload.catalog()
            for _ in upload.article_files():
                pass
        folder = workspaces.create(runtime, corpus)
        copy.seek(0)
        runtime.blobs.put(upload_key(folder), copy)
    first = Step("gwas.read", "ingest", plan | {"folder": folder, "file_count": file_count})
    tidy = Step("gwas.tidy", "ingest", {"folder": folder})
    with runtime.database.write() as session:
        job = runtime.jobs.start(session, kind, target, first, request_id=request_id, clean_up=tidy)
        claimed = workspaces.claim(session, folder, job.name)
    if not claimed:
        workspaces.empty(runtime, folder)
    return job


def begin_work(
    runtime: Runtime, run: Run, reports: list[pb.GwasArticle], articles: list[Article], catalog: Catalog
) -> None:
    """Ends the reading: it stores the articles and their reports, and starts the job's own work."""
    from snowsift.gwas.learning import evaluation

    curated = workspaces.keep(runtime, run, job_process.CURATED.dump_json((articles, catalog)))
    plan: dict[str, Any] = run.arguments | {"curated": curated, "article_count": len(articles)}
    rows = [
        {"operation": run.job.name, "place": place, "report": report.SerializeToString()}
        for place, report in enumerate(reports, 1)
    ]
    with run.commit() as commit:
        insert_missing(commit.session, ArticleReport, rows)
        commit.job.done_count, commit.job.total_count, commit.job.unit = 0, 0, ""
        if not articles:
            cause = "No article could be read and matched to a row of the tables by its PubMed id."
            commit.jobs.fail(commit.session, commit.job, FailedPrecondition(cause, reason="NO_ARTICLES"))
        elif plan["work"] == "evaluate":
            folds = sorted({evaluation.fold_of(article.pmid, plan["folds"]) for article in articles})
            commit.progress(0, len(folds), "folds")
            steps = [Step("gwas.fold", "train", plan | {"fold": fold}, f"{fold:02}") for fold in folds]
            commit.then(Step("gwas.score", "train", plan), steps)
        else:
            commit.then(Step(f"gwas.{plan['work']}", "train", plan))


def train(runtime: Runtime, run: Run) -> None:
    file = _in_subprocess(runtime, run, job_process.train)
    run.check()
    with GwasVersions(runtime).storing(run.job.corpus, file) as key, run.commit() as commit:
        version = versions.add(runtime, commit.session, run.job.target, key, run.arguments["recipe"])
        version.article_count, version.operation = run.arguments["article_count"], run.job.name
        _succeed(commit, versions.message(commit.session, version))


def label(runtime: Runtime, run: Run) -> None:
    summary, file = _in_subprocess(runtime, run, job_process.label)
    results = workspaces.keep(runtime, run, file)
    with run.commit() as commit:
        _succeed(commit, summary, [results])


def fold(runtime: Runtime, run: Run) -> None:
    key = workspaces.keep(runtime, run, _in_subprocess(runtime, run, job_process.fold, shows_steps=False))
    with run.commit() as commit:
        commit.progress(1)
        commit.report(key.encode())


def score(runtime: Runtime, run: Run) -> None:
    from snowsift.gwas.learning import evaluation

    plan, get = run.arguments, runtime.blobs.get
    folds = (job_process.EXTRACTIONS.validate_json(get(key.decode())) for key in run.results())
    extractions = [extraction for own in folds for extraction in own]
    _, catalog = job_process.CURATED.validate_json(get(plan["curated"]))
    scores, results = evaluation.scores(extractions, catalog), []
    if plan["keep_extractions"]:
        runs = requests.in_messages([messages.extraction(extraction) for extraction in extractions])
        file = job_process.results_file(pb.ReadGwasResultsResponse(extractions=some) for some in runs)
        results.append(workspaces.keep(runtime, run, file))
    summary = pb.GwasEvaluation(
        recipe=plan["recipe"], folds=plan["folds"], article_count=len(extractions), scores=scores
    )
    with run.commit() as commit:
        _succeed(commit, summary, results)


def tidy(runtime: Runtime, run: Run) -> None:
    """Ends the job, whether or not it did its work."""
    folder, results = run.arguments["folder"], run.arguments.get("results", [])
    workspaces.empty(runtime, folder, but=results)
    with run.commit() as commit:
        workspaces.release(commit.session, folder, results)
        commit.finish_job()


def upload_key(folder: str) -> str:
    return f"{folder}/upload"


def _copied(pieces: Iterable[pb.GwasFilePiece], file: IO[bytes]) -> Iterator[pb.GwasFilePiece]:
    for piece in pieces:
        messages.write(piece, file)
        yield piece


def _in_subprocess(runtime: Runtime, run: Run, work: Callable[..., T], *, shows_steps: bool = True) -> T:
    runtime.blobs.delete([upload_key(run.arguments["folder"])])
    curated = runtime.blobs.get(run.arguments["curated"])
    progress = (lambda done, total: run.show(done, total, "steps")) if shows_steps else None
    return subprocesses.run(work, curated, run.arguments, cancelled=run.abandoned.is_set, progress=progress)


def _succeed(commit: TaskCommit, response: Message, results: Sequence[str] = ()) -> None:
    """Saves the result. The operation reports it only after the temporary files are deleted."""
    commit.job.response = packed(response)
    # `show` skips a step that follows another within a second.
    commit.job.done_count = commit.job.total_count
    commit.then(Step("gwas.tidy", "ingest", {"folder": commit.task.arguments["folder"], "results": results}))
    commit.mark_uncancellable()
