"""The gwas service over real gRPC, on the demo's fictional articles."""

import logging
import tarfile
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from snowsift import limits
from snowsift.client import (
    Cancelled,
    Client,
    CuratedFiles,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    SnowsiftError,
)
from snowsift.demo import gwas as demo
from snowsift.embedded import Embedded
from snowsift.errors import Unavailable
from snowsift.gwas import job_process, jobs, reading_tasks, uploads, workspaces
from snowsift.gwas.learning.model import ArticleModel
from snowsift.runtime.jobs import subprocesses
from snowsift.runtime.rpc import requests
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.settings import Settings
from snowsift.v1 import gwas_pb2 as pb
from snowsift.v1.common_pb2 import OperationMetadata
from snowsift.v1.gwas_pb2_grpc import GwasServiceStub
from tests import pages
from tests.support import eventually, write_files

Article, Piece = pb.GwasArticle, pb.GwasFilePiece
NEW = str(demo.FIRST_PMID + demo.ARTICLES + 1)
PHRASE = "This article and its findings are fictional."


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fictional")
    demo.write(folder)
    return folder


@pytest.fixture(scope="module")
def files(data):
    tables = (data / f"{name}.tsv" for name in ("studies", "ancestry", "trait_mappings", "synonyms"))
    return CuratedFiles(sorted((data / "articles").iterdir()), *tables)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def embedded(home):
    embedded = Embedded(Settings(home=home))
    yield embedded
    embedded.close()


@pytest.fixture(scope="module")
def client(embedded):
    with Client(embedded.locate, user="curator") as client:
        yield client


@pytest.fixture
def stub(embedded):
    address, token = embedded.locate()
    channel = Channel(address, peer="Snowsift", token=token, timeout=600)
    yield GwasServiceStub(channel.grpc)
    channel.close()


@pytest.fixture(scope="module")
def model(client, files, tmp_path_factory):
    """Trained on an archive, with one file of each kind that is left out."""
    folder = tmp_path_factory.mktemp("untidy")
    with tarfile.open(folder / "all.tar.gz", "w:gz") as archive:
        for path in files.articles:
            archive.add(path, path.name)
    text = demo.plain_text(demo.study(str(demo.FIRST_PMID)))
    odd = {"broken.nxml": f"<article><p>{PHRASE}", f"{demo.FIRST_PMID}.txt": text, "nameless.txt": text}
    write_files(folder, odd)
    return client.train_gwas(
        "main", replace(files, articles=[folder / name for name in ("all.tar.gz", *odd)])
    )


def holding(home, text=PHRASE):
    """The files of the store that hold the text."""
    return [path for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def work_files(home):
    return [path for path in home.glob("blobs/corpora/*/work/**/*") if path.is_file()]


def whole(path, role):
    return Piece(file_name=path.name, role=role, size_bytes=path.stat().st_size, chunk=path.read_bytes())


def sized(size):
    return Piece(file_name="1.txt", role=Piece.ROLE_ARTICLES, size_bytes=size, chunk=b"ab")


def test_training_accounts_for_every_article_and_keeps_no_text(client, model, home):
    assert (model.name, model.recipe, model.creator) == (
        "corpora/gwas/gwasModels/main/versions/1",
        "default",
        "curator",
    )
    reports = list(client.gwas_articles(model.operation))
    assert model.article_count == demo.ARTICLES == sum(each.state == Article.STATE_READY for each in reports)
    no_rows, broken, repeat, nameless = reports[demo.ARTICLES :]
    assert (no_rows.state, no_rows.pmid) == (Article.STATE_NO_ROWS, demo.UNCURATED_PMID)
    assert broken.state == Article.STATE_UNREADABLE and broken.file.endswith("broken.nxml") and broken.cause
    assert repeat.state == Article.STATE_DUPLICATE and reports[0].file in repeat.cause
    assert nameless.state == Article.STATE_NO_ID
    assert model.operation in [each.name for each in client.operations("gwas")]
    assert not work_files(home) and not holding(home)


def test_extraction_gives_evidence_reads_a_pdf_and_goes_past_a_bad_file(client, model, data, tmp_path):
    study = demo.study(NEW)
    pdf = pages.write_text_pdf(tmp_path / f"{NEW}.pdf", [demo.plain_text(replace(study, table=()))])
    write_files(tmp_path, {"cut.pdf": pdf.read_bytes()[:300]})
    cut, *both = client.extract_gwas("main", [tmp_path / "cut.pdf", pdf, *(data / "new").glob(f"{NEW}.*")])
    assert (
        cut.article.state == Article.STATE_UNREADABLE
        and cut.article.reason
        and not cut.HasField("extraction")
    )
    assert [each.article.state for each in both] == [Article.STATE_READY, Article.STATE_DUPLICATE]
    assert [len(each.tables) for each in both] == [2, 0]
    for response in both:
        found, best = response.extraction, response.extraction.traits[0]
        assert (response.model, found.pmid, best.uri) == (model.name, NEW, study.trait.uri)
        assert 0 < best.evidence.confidence <= 1
        mention = best.evidence.passages[0]
        assert mention.text[mention.start : mention.end].strip()
        expected = {(stage, group.ancestry) for stage, group, _ in study.samples}
        assert {(each.stage, each.ancestry) for each in found.samples} == expected


def test_a_model_moves_as_a_file_and_versions_stay(client, model, data):
    file = client.export_gwas_model("main")
    first = client.import_gwas_model("elsewhere/copy", file)
    assert (first.name, first.imported) == ("corpora/elsewhere/gwasModels/copy/versions/1", True)
    assert client.import_gwas_model("elsewhere/copy", file) == first
    with pytest.raises(InvalidArgument):
        client.import_gwas_model("elsewhere/copy", file[:-100])
    new = sorted((data / "new").iterdir())
    here, there = (
        [each.extraction for each in client.extract_gwas(n, new)] for n in ("main", "elsewhere/copy")
    )
    assert here == there and len(here) == demo.NEW_ARTICLES
    assert list(client.gwas_models(corpus="elsewhere")) == [first]
    with pytest.raises(NotFound, match="no version 2"):
        client.gwas_model("elsewhere/copy", 2)
    with pytest.raises(NotFound, match="no gwas model copy"):
        client.extract_gwas("copy", new)


def test_a_repeated_request_trains_once_and_the_earlier_version_stays(client, stub, model, files):
    client.import_gwas_model("again", client.export_gwas_model("main"))
    pieces = [
        whole(files.studies, Piece.ROLE_STUDIES),
        *(whole(p, Piece.ROLE_ARTICLES) for p in files.articles),
    ]
    header = pb.TrainGwasModelRequest(
        name="corpora/gwas/gwasModels/again", recipe="paper", request_id="once", file_count=len(pieces)
    )
    stream = [header, *(pb.TrainGwasModelRequest(piece=piece) for piece in pieces)]
    first, second = (stub.TrainGwasModel(iter(stream)) for _ in range(2))
    assert first.name == second.name and client.wait(first, pb.GwasModel) == client.gwas_model("again")
    assert [(each.version, each.recipe) for each in client.gwas_models("again")] == [
        (1, "default"),
        (2, "paper"),
    ]
    assert client.export_gwas_model("again", 1) == client.export_gwas_model("main")


def test_labels_come_in_pieces_and_expire(client, embedded, files, home, monkeypatch):
    monkeypatch.setattr(workspaces, "KEPT_SECONDS", 0)
    operation = client.start_gwas_labeling(files, estimator="dawid-skene")
    committees = {each.name: each for each in client.wait(operation, pb.LabelArticlesResponse).committees}
    assert set(committees) == {"trait", "ancestry", "stage"}
    responses = list(client.gwas_results(operation))
    assert len(responses) > 1 and all(each.ByteSize() <= requests.MESSAGE_BYTES for each in responses)
    for name, committee in committees.items():
        own = [each for response in responses for each in response.passages if each.committee == name]
        assert len(own) == committee.passage_count > 0
        assert all(0 <= each.probability <= 1 for each in own)
        shares = [sum(votes) / len(own) for votes in zip(*(each.votes for each in own), strict=True)]
        assert shares == pytest.approx([voter.coverage for voter in committee.voters])
    assert len(work_files(home)) == 1
    workspaces.sweep(embedded.node._parts.runtime)
    assert not work_files(home)
    with pytest.raises(NotFound, match="no results"):
        client.gwas_results(operation)


def test_cancelling_leaves_no_file_and_no_model(client, files, home, monkeypatch):
    def cancel_then_run(*arguments, run=subprocesses.run, **options):
        assert holding(home)
        client.cancel(next(client.operations("gwas", running=True)))
        return run(*arguments, **options)

    monkeypatch.setattr(subprocesses, "run", cancel_then_run)
    operation = client.start_gwas_training("cancelled", files)
    with pytest.raises(Cancelled):
        client.wait(operation, pb.GwasModel)
    assert not work_files(home)
    with pytest.raises(NotFound):
        client.gwas_model("cancelled")


def test_a_job_waits_for_the_ocr_service_and_drops_no_article(client, files, tmp_path, monkeypatch, home):
    def down(*_):
        raise Unavailable("Cannot reach the ocr service.")

    pdf = pages.write_text_pdf(tmp_path / f"{NEW}.pdf", ["A title\n\nSome text about asthma."])
    with monkeypatch.context() as patch:
        patch.setattr(uploads, "_read_pages", down)
        operation = client.start_gwas_training("waits", replace(files, articles=pdf))
        eventually(
            lambda: (
                "ocr" in OperationMetadata.FromString(client.poll(operation).metadata.value).status_message
            )
        )
    with pytest.raises(FailedPrecondition, match="No article could be read and matched"):
        client.wait(operation, pb.GwasModel)
    assert [each.state for each in client.gwas_articles(operation)] == [Article.STATE_NO_ROWS]
    assert not work_files(home)


def test_a_run_that_dies_is_the_only_one_read_again(client, files, tmp_path, monkeypatch, home):
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        for path in files.articles[:8]:
            archive.add(path, path.name)
    labels, progress = [], []

    def read(file, *arguments, read=uploads.read):
        labels.append(Path(file.name).name)
        if labels.count(files.articles[4].name) == 1 and file.name == files.articles[4].name:
            raise MemoryError
        return read(file, *arguments)

    def stop(runtime, run, reports, articles, catalog, begin=jobs.begin_work):
        progress.append((run.job.done_count, run.job.total_count, run.job.unit))
        begin(runtime, run, reports, [], catalog)

    monkeypatch.setattr(reading_tasks, "RUN_FILES", 3)
    monkeypatch.setattr(uploads, "read", read)
    monkeypatch.setattr(jobs, "begin_work", stop)
    operation = client.start_gwas_training(
        "dies", replace(files, articles=[tmp_path / "all.tar", files.articles[0]])
    )
    with pytest.raises(FailedPrecondition, match="No article"):
        client.wait(operation, pb.GwasModel)
    names = [path.name for path in files.articles[:8]]
    assert sorted(labels) == sorted([*names, names[0], *names[3:5]])
    *first, repeat = client.gwas_articles(operation)
    assert [each.file.rpartition("/")[2] for each in first] == names
    assert repeat.state == Article.STATE_DUPLICATE and first[0].file in repeat.cause
    assert progress == [(9, 9, "articles read")] and not work_files(home)


def test_too_much_text_is_refused(client, files, monkeypatch):
    monkeypatch.setattr(limits, "MAX_GWAS_CHARACTERS", 5000)
    with pytest.raises(InvalidArgument, match="more than 5,000 characters"):
        client.train_gwas("large", files)


def test_bad_requests_fail_at_once_and_start_nothing(client, stub, files, tmp_path, home):
    corpus = f"c{uuid.uuid4().hex}"
    write_files(tmp_path, {"bad.tsv": "PUBMEDID\tJOURNAL\n1\tNature\n"})
    for name, given, options, cause in [
        ("m", replace(files, studies=tmp_path / "bad.tsv"), {}, "bad.tsv.*DISEASE/TRAIT"),
        ("m", replace(files, studies=tmp_path / "absent.tsv"), {}, "absent.tsv: No such file"),
        ("m", replace(files, studies=()), {}, "table of studies"),
        ("m", replace(files, articles=()), {}, "No article"),
        ("m", files, {"recipe": "best"}, "Choose from: default"),
        ("my model", files, {}, "such as 'my-model'"),
    ]:
        with pytest.raises(InvalidArgument, match=cause):
            client.start_gwas_training(f"{corpus}/{name}", given, **options)
    with pytest.raises(InvalidArgument, match="2 to 20 folds"):
        client.start_gwas_evaluation(files, folds=1, corpus=corpus)

    table, article = whole(files.studies, Piece.ROLE_STUDIES), whole(files.articles[0], Piece.ROLE_ARTICLES)
    for count, pieces, cause in [
        (3, [table, article], "2 files arrived, and not 3"),
        (1, [table, article], "More than 1"),
        (2, [table, sized(3)], "1.txt: 2 bytes arrived"),
        (2, [table, sized(1)], "1.txt: 2 bytes arrived"),
        (2, [table, sized(2**40)], "up to 2 GiB"),
        (3, [table, article, table], "Tables stand before"),
        (10**6, [table], "1 to 50,000 files"),
    ]:
        stream = [
            pb.LabelArticlesRequest(parent=f"corpora/{corpus}", file_count=count, piece=p) for p in pieces
        ]
        with pytest.raises(InvalidArgument, match=cause):
            stub.LabelArticles(iter(stream))
    assert not list(client.operations(corpus)) and not work_files(home)


def test_an_unexpected_error_quotes_no_article(client, model, files, monkeypatch, caplog):
    def fail(self, article):
        raise ValueError(article.blocks)

    monkeypatch.setattr(ArticleModel, "extract", fail)
    with (
        caplog.at_level(logging.DEBUG, "snowsift"),
        pytest.raises(SnowsiftError, match="ValueError") as failure,
    ):
        client.extract_gwas("main", files.articles[0])
    assert PHRASE not in caplog.text + failure.value.message


def test_nor_does_one_in_the_spawned_process():
    with pytest.raises(SnowsiftError, match=r"ValidationError at .*job_process.py") as failure:
        subprocesses.run(job_process.fold, b'"asthma"', {}, cancelled=lambda: False)
    assert "asthma" not in failure.value.message
