import json
import shutil
import sqlite3
import uuid
from contextlib import closing

import pytest

from snowsift.client import Client
from snowsift.embedded import Embedded
from snowsift.runtime.home import Home
from snowsift.runtime.settings import Settings
from tests import pages
from tests.support import UNRECORDED, Command, idle, put, trained_concept

TOKEN = "x" * 32


def held(client):
    """All that a user can get out of the store."""
    concept = "claims/unrecorded"
    return {
        "findings": list(client.findings(concept)),
        "feed": list(client.finding_changes("claims")),
        "documents": list(client.documents("claims")),
        "answers": list(client.answers(concept)),
        "verdicts": list(client.case_verdicts(concept)),
        "counts": client.count_cases("claims", "unrecorded"),
        "model": client.export_model(concept),
        "hits": sorted(hit.occurrence.sentence_id for hit in client.search("claims", "documentation")),
        "page": client.page_image("claims", "scan.png", 1),
        "grants": list(client.grants()),
    }


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A backup that was made while its store was served, and what that store held."""
    folder = tmp_path_factory.mktemp("original")
    snowsift = Command(folder / "home", SNOWSIFT_ADMIN_TOKEN=TOKEN)
    snowsift("migrate")
    with Client(home=snowsift.home) as client:
        client.import_file("claims", pages.write_image(folder / "scan.png", UNRECORDED))
        client.promote(trained_concept(client, "claims"))
        client.verify_case(client.next_case("unrecorded").question, "unsure")
        idle(client, "claims")
        assert "13 documents" in snowsift("backup", folder / "backup").stderr
        # As the caller who reads the restored stores, since an answer says whether it is the caller's own.
        with Client(Home(snowsift.home).holder().address, token=TOKEN) as admin:
            expected = held(admin)
    assert expected["findings"] and expected["hits"]
    return folder / "backup", expected


def check_restored(settings, expected):
    embedded = Embedded(settings)
    try:
        with Client(embedded.locate().address, token=TOKEN) as client:
            assert held(client) == expected
            put(client, "claims", "later.txt", "The nurses failed to document a pain score on any day.")
            assert "later.txt" in {each.occurrence.document_id for each in client.findings("unrecorded")}
            assert client.verify_case(client.next_case("unrecorded").question, "unsure").standing
            assert client.train("unrecorded").version == 2
    finally:
        embedded.close()


def test_a_restored_backup_gives_the_same_findings_and_goes_on_working(original, tmp_path):
    backup, expected = original
    snowsift = Command(tmp_path / "home")
    snowsift("restore", backup)
    check_restored(Settings(home=snowsift.home), expected)
    assert "This store is in use" in snowsift("restore", backup, status=1).stderr


@pytest.mark.slow
def test_an_embedded_store_moves_into_a_cluster_and_back(original, tmp_path, postgres, s3, opensearch):
    backup, expected = original
    name = f"t{uuid.uuid4().hex[:12]}"
    urls = {
        "database_url": postgres.create_database(name),
        "blob_url": s3.create_bucket(name),
        "search_url": opensearch.url,
    }
    cluster = Command(tmp_path / "unused", **{f"SNOWSIFT_{key.upper()}": url for key, url in urls.items()})
    cluster("restore", backup)
    cluster("backup", tmp_path / "again")
    check_restored(Settings(home=cluster.home, **urls), expected)
    Command(tmp_path / "home")("restore", tmp_path / "again")
    check_restored(Settings(home=tmp_path / "home"), expected)


def test_the_first_admin_stays_revoked_though_the_new_installation_made_it_again(tmp_path):
    old, new = (Command(tmp_path / name, SNOWSIFT_ADMIN_TOKEN=TOKEN) for name in ("old", "new"))
    old("migrate")
    old("token", "revoke", "--user", "admin")
    old("backup", tmp_path / "backup")
    new("migrate")
    new("restore", tmp_path / "backup")
    assert [bool(row["revoked"]) for row in new.rows("token", "list")] == [True]


def test_a_backup_from_the_wrong_blob_store_fails(original, tmp_path):
    wrong = Command(original[0].parent / "home", SNOWSIFT_BLOB_URL=(tmp_path / "empty").as_uri())
    assert "the blob store lacks 14 files" in wrong("backup", tmp_path / "backup", status=1).stderr


def from_a_newer_release(backup):
    manifest = json.loads((backup / "manifest.json").read_text())
    (backup / "manifest.json").write_text(json.dumps(manifest | {"revision": "9999"}))


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (from_a_newer_release, "newer Snowsift"),
        (lambda backup: (backup / "manifest.json").unlink(), "not a finished backup"),
        (lambda backup: next(backup.glob("blobs/**/originals/*")).write_text("cut"), "is damaged"),
    ],
)
def test_a_backup_that_cannot_be_trusted_restores_nothing(original, tmp_path, harm, words):
    harm(shutil.copytree(original[0], tmp_path / "backup"))
    assert words in Command(tmp_path / "home")("restore", tmp_path / "backup", status=1).stderr
    assert not (tmp_path / "home").exists()


def test_a_store_from_a_newer_release_is_refused_untouched(tmp_path):
    snowsift = Command(tmp_path / "home")
    snowsift("migrate")
    with closing(sqlite3.connect(snowsift.home / "snowsift.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (snowsift.home / "snowsift.db").read_bytes()
    for command in (["migrate"], ["corpus", "list"], ["backup", tmp_path / "backup"]):
        assert "newer Snowsift" in snowsift(*command, status=1).stderr
    assert (snowsift.home / "snowsift.db").read_bytes() == before
