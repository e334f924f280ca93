"""Gwas models can be deleted and mended, and two curators never undo each other."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from snowsift import names
from snowsift.cli import gwas as gwas_commands
from snowsift.client import (
    Aborted,
    AlreadyExists,
    Cancelled,
    CuratedFiles,
    FailedPrecondition,
    NotFound,
    SnowsiftError,
)
from snowsift.corpus_access.context import Runtime
from snowsift.demo import gwas as demo
from snowsift.errors import Unavailable
from snowsift.gwas import versions
from snowsift.gwas.learning.model import ArticleModel
from snowsift.gwas.training_table import entries
from snowsift.gwas.versions import GwasVersions
from snowsift.runtime.jobs import subprocesses
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import Database
from snowsift.v1 import gwas_pb2 as pb
from tests.support import only_on_sqlite, write_files

FILE = (Path(__file__).parents[1] / "gwas" / "format-1.zip").read_bytes()
GOUT, ASTHMA = (pb.GwasEntry(traits=[{"name": name}]) for name in ("Gout", "Asthma"))


class Killed(BaseException):
    """Stands for the end of the process."""


@pytest.fixture(scope="module")
def other_file():
    return replace(ArticleModel.from_bytes(FILE), recipe="other").to_bytes()


@pytest.fixture
def runtime(settings, endpoint):
    """Opens the stores as another process would."""
    database = Database(settings.database_url or f"sqlite:///{settings.home}/snowsift.db")
    yield Runtime(database, Blobs(settings.blob_url or (settings.home / "blobs").as_uri()), *[None] * 5)
    database.engine.dispose()


@pytest.fixture
def article(tmp_path):
    def write(name, number=0):
        return (
            write_files(tmp_path, {name: demo.plain_text(demo.study(str(demo.FIRST_PMID + number)))}) / name
        )

    return write


@pytest.fixture
def gwas(endpoint):
    def run(*arguments):
        return CliRunner(env={"SNOWSIFT_TOKEN": endpoint.token}).invoke(
            gwas_commands.app, [*map(str, arguments), "--server", endpoint.address], catch_exceptions=False
        )

    return run


def files(runtime, corpus):
    return {key for key, _ in runtime.blobs.files(f"corpora/{names.storage_key(corpus)}")}


def refusal(kind, call, *arguments, **options):
    with pytest.raises(kind) as raised:
        call(*arguments, **options)
    return raised.value


def test_versions_go_with_their_files_and_their_numbers_are_not_reused(client, corpus, runtime, other_file):
    model, (key, other_key) = (
        f"{corpus}/gwasModels/m",
        (GwasVersions.key(corpus, f) for f in (FILE, other_file)),
    )
    first, _, third = (client.import_gwas_model(model, data) for data in (FILE, other_file, FILE))
    assert (
        "cannot differ only by case"
        in refusal(AlreadyExists, client.import_gwas_model, f"{corpus}/gwasModels/M", FILE).message
    )
    refusal(AlreadyExists, client.start_gwas_training, f"{corpus}/gwasModels/M", use_entries=True)
    refusal(Aborted, client.delete_gwas_model, model, force=True, etag=first.etag)
    asked = refusal(FailedPrecondition, client.delete_gwas_model, model, 3)
    assert asked.reason == "NEEDS_FORCE" and "goes back to version 2" in asked.message
    assert "stops" in refusal(FailedPrecondition, client.delete_gwas_model, model).message

    client.delete_gwas_model(model, 3, force=True, etag=third.etag)
    assert client.gwas_model(model).version == 2 and files(runtime, corpus) == {key, other_key}
    client.delete_gwas_model(model, 1)
    assert files(runtime, corpus) == {other_key}
    assert client.import_gwas_model(model, FILE).version == 4
    client.delete_gwas_model(model, force=True)
    assert not files(runtime, corpus) and not list(client.gwas_models(corpus=corpus))
    refusal(NotFound, client.delete_gwas_model, model, force=True)
    assert client.import_gwas_model(model, FILE).version == 5


def test_the_sweeper_removes_the_files_that_a_kill_left(client, corpus, runtime, other_file, monkeypatch):
    def killed(*_):
        raise Killed

    kept, gone = (client.import_gwas_model(f"{corpus}/gwasModels/m", data) for data in (FILE, other_file))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(runtime.blobs, "delete", killed)
        versions.delete(runtime, pb.DeleteGwasModelRequest(name=gone.name, force=True))
    store = GwasVersions(runtime)
    for data in (b"The process ended before this became a version.", FILE):
        store.put(corpus, store.key(corpus, data), data)
    assert len(files(runtime, corpus)) == 3
    store.sweep()
    assert files(runtime, corpus) == {GwasVersions.key(corpus, FILE)}
    assert [each.name for each in client.gwas_models(corpus=corpus)] == [kept.name]


@only_on_sqlite
def test_deleting_a_model_cancels_its_training(client, corpus, tmp_path, monkeypatch):
    def down(*_, **__):
        raise Unavailable("The training waits.")

    monkeypatch.setattr(subprocesses, "run", down)
    demo.write(tmp_path)
    model = f"{corpus}/gwasModels/m"
    client.import_gwas_model(model, FILE)
    given = CuratedFiles(min((tmp_path / "articles").iterdir()), tmp_path / "studies.tsv")
    training = client.start_gwas_training(model, given)
    assert "is cancelled" in refusal(FailedPrecondition, client.delete_gwas_model, model).message
    client.delete_gwas_model(model, force=True)
    refusal(Cancelled, client.wait, training, pb.GwasModel)


@only_on_sqlite
@pytest.mark.parametrize(
    "damaged", [None, FILE[:1000], FILE[:10] + b"x" + FILE[11:]], ids=["gone", "cut", "altered"]
)
def test_a_damaged_file_is_named_and_mended(client, corpus, runtime, article, other_file, damaged):
    model, key = f"{corpus}/gwasModels/m", GwasVersions.key(corpus, FILE)
    for data in (FILE, other_file):
        client.import_gwas_model(model, data)
    runtime.blobs.delete([key])
    if damaged:
        runtime.blobs.put(key, damaged)
    for error in (
        refusal(SnowsiftError, client.extract_gwas, model, article("a.txt"), version=1),
        refusal(SnowsiftError, client.export_gwas_model, model, 1),
    ):
        assert error.reason == "MODEL_DAMAGED" and key in error.message
        assert "version 1 of the gwas model m" in error.message
    assert client.import_gwas_model(model, FILE).version == 1 and client.gwas_model(model).version == 2
    assert client.export_gwas_model(model, 1) == FILE


def test_a_write_from_an_older_view_of_an_entry_is_refused(client, connect, corpus, article):
    seen = client.add_gwas_entry(article("7.txt"), GOUT, corpus=corpus)
    latest = connect("second").update_gwas_entry("7", ASTHMA, corpus=corpus)
    assert "changed by second" in refusal(Aborted, client.update_gwas_entry, "7", seen, corpus=corpus).message
    refusal(Aborted, client.delete_gwas_entry, "7", corpus=corpus, etag=seen.etag)
    replacing = {"corpus": corpus, "replace": True}
    refusal(Aborted, client.add_gwas_entry, article("7.txt"), GOUT, **replacing, etag=seen.etag)
    refusal(AlreadyExists, client.add_gwas_entry, article("7.txt"), GOUT, corpus=corpus)
    assert client.gwas_entry("7", corpus=corpus) == latest

    latest = client.add_gwas_entry(article("7.txt"), GOUT, **replacing, etag=latest.etag)
    assert latest.traits == GOUT.traits
    client.delete_gwas_entry("7", corpus=corpus, etag=latest.etag)
    refusal(Aborted, client.update_gwas_entry, "7", latest, corpus=corpus)
    refusal(Aborted, client.add_gwas_entry, article("7.txt"), GOUT, **replacing, etag=latest.etag)
    assert not list(client.gwas_entries(corpus=corpus))


def test_a_pubmed_id_is_corrected_and_never_takes_anothers_place(client, corpus, runtime, article):
    first = client.add_gwas_entry(article("7.txt"), GOUT, corpus=corpus)
    typed = pb.GwasEntry(pmid="7", traits=GOUT.traits)
    assert (
        refusal(AlreadyExists, client.add_gwas_entry, article("b.txt", 1), typed, corpus=corpus).reason
        == "PMID_TAKEN"
    )
    second = client.add_gwas_entry(article("8.txt", 1), ASTHMA, corpus=corpus)
    refusal(AlreadyExists, client.update_gwas_entry, "8", second, corpus=corpus, new_pmid="7")
    moved = client.update_gwas_entry("8", second, corpus=corpus, new_pmid="9")
    assert (moved.name, moved.title) == (f"{corpus}/gwasEntries/9", second.title)
    assert list(client.gwas_entries(corpus=corpus)) == [first, moved]
    assert [(each.pmid, each.title) for _, each in entries.with_articles(runtime, corpus)] == [
        ("7", first.title),
        ("9", second.title),
    ]


@only_on_sqlite
def test_an_id_from_a_files_name_is_marked_and_a_date_is_none(client, corpus, article, gwas):
    model = client.import_gwas_model(f"{corpus}/gwasModels/m", FILE).name
    done = gwas("extract", model, article("scan_20240315.txt"), article("scan_17463249.txt"))
    found = [(row["pmid"], row["pmid_from_file_name"]) for row in map(json.loads, done.stdout.splitlines())]
    assert found == [("", False), ("17463249", True)] and "is from the file's name" in done.stderr


@only_on_sqlite
@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("ASTHMA", "asthma"),
        ("Childhood asthma", "asthma"),
        ("Migraine", "migraine disorder"),
        ("high blood pressure", "hypertension"),
        ("Gout", ""),
    ],
)
def test_a_corrected_trait_keeps_or_gets_its_term(client, corpus, article, name, term):
    client.import_gwas_model(f"{corpus}/gwasModels/m", FILE)
    entry = client.add_gwas_entry(article("7.txt"), ASTHMA, corpus=corpus)
    assert client.find_gwas_term(name, entry.traits[0], corpus=corpus).term == term
    changed = client.update_gwas_entry("7", pb.GwasEntry(traits=[{"name": name}]), corpus=corpus)
    assert (changed.traits[0].term, bool(changed.traits[0].uri)) == (term, bool(term))


@only_on_sqlite
def test_a_term_that_was_chosen_stays_and_one_that_was_left_behind_does_not(client, corpus, article):
    client.import_gwas_model(f"{corpus}/gwasModels/m", FILE)
    entry = client.add_gwas_entry(article("7.txt"), ASTHMA, corpus=corpus)
    entry.traits[0].name = "Psoriasis"
    entry.traits.add(name="Gout", term="gout", uri="efo:1")
    entry = client.update_gwas_entry("7", entry, corpus=corpus)
    assert [each.term for each in entry.traits] == ["psoriasis", "gout"]
    assert client.add_gwas_entry(article("8.txt"), GOUT, corpus=corpus).traits[0].uri == "efo:1"
    assert client.update_gwas_entry("7", ASTHMA, corpus=corpus, exact_terms=True).traits == ASTHMA.traits


@only_on_sqlite
def test_the_text_of_a_replaced_or_deleted_entry_is_in_no_file(client, corpus, settings, tmp_path):
    def holding(word):
        return [path for path in settings.home.glob("snowsift.db*") if word.encode() in path.read_bytes()]

    for word in ("quokkafever", "numbatfever"):
        write_files(tmp_path, {"7.txt": f"A study of {word}\n\nWe saw {word} in Japan."})
        client.add_gwas_entry(tmp_path / "7.txt", GOUT, corpus=corpus, replace=True)
    assert holding("numbatfever") and not holding("quokkafever")
    client.delete_gwas_entry("7", corpus=corpus)
    assert not holding("numbatfever")


def test_deleting_a_corpus_takes_its_own_models_and_entries_alone(client, corpus, article):
    for each in (corpus, f"{corpus}x"):
        client.import_gwas_model(f"{each}/gwasModels/m", FILE)
        client.add_gwas_entry(article("7.txt"), GOUT, corpus=each)
    uid = client.corpus(corpus).uid
    client.delete_corpus(corpus, force=True)
    for each, left in ((uid, 0), (corpus, 0), (f"{corpus}x", 1)):
        assert len([*client.gwas_models(corpus=each)]) == len([*client.gwas_entries(corpus=each)]) == left
    with pytest.raises(NotFound, match="was deleted"):
        client.add_gwas_entry(article("7.txt"), GOUT, corpus=uid)


@only_on_sqlite
def test_the_commands_curate_and_ask_before_they_delete(client, corpus, article, gwas):
    def entry(*arguments):
        return gwas("entry", *arguments, "--corpus", corpus)

    model = f"{corpus}/gwasModels/m"
    client.import_gwas_model(model, FILE)
    entry("add", article("7.txt"), "--trait", "Asthma", "--sample", "initial;European;1200;Finland;U.K.")
    seen = json.loads(entry("list", "--format", "jsonl").stdout)
    row = json.loads(entry("correct", "7", "--trait", "Migraine", "--pmid", "9", "--format", "jsonl").stdout)
    assert (row["pmid"], row["terms"]) == ("9", ["migraine disorder"])
    assert row["samples"] == seen["samples"] == ["initial: 1,200 European (Finland, U.K.)"]
    refusal(Aborted, entry, "correct", "9", "--trait", "Gout", "--etag", seen["etag"])
    refusal(FailedPrecondition, entry, "delete", "9")
    entry("delete", "9", "--force")
    assert "--force" in refusal(FailedPrecondition, gwas, "delete", model).message
    assert "Extraction with m stops" in gwas("delete", model, "--force").stderr
    assert not list(client.gwas_entries(corpus=corpus)) and not list(client.gwas_models(corpus=corpus))
