import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import NoEncryption

from deploy import programs
from snowsift.client import Client
from snowsift.dependencies import Dependencies
from snowsift.embedded import Embedded
from snowsift.errors import InvalidArgument
from snowsift.runtime.home import Home
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage.blobs import Blobs
from snowsift.upkeep import backups, encryption
from tests import pages
from tests.support import UNRECORDED, Command, idle, put, trained_concept

TOKEN = "x" * 32
LARGE = "corpora/claims/work/large"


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


def age(program, *arguments, **options):
    command = [programs.install("age", "age 1.*") / "bin" / program, *arguments]
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def stored(home):
    """The hashes of a store's blobs, and its sentences."""
    blobs = Blobs((home / "blobs").as_uri())
    with closing(sqlite3.connect(home / "snowsift.db")) as database:
        sentences = sorted(database.execute("SELECT * FROM sentences"))
    assert sentences and LARGE in blobs.keys("corpora")
    return {key: blobs.sha256(key) for key in blobs.keys("corpora")}, sentences


@pytest.fixture(scope="module")
def encrypted(original, tmp_path_factory):
    """A backup of the same store with a large file added, encrypted to two keys, and the first key's file."""
    folder = tmp_path_factory.mktemp("encrypted")
    age("age-keygen", "--output", folder / "key")
    ssh, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    (folder / "ssh").write_bytes(ssh.private_bytes(pem, serialization.PrivateFormat.OpenSSH, NoEncryption()))
    (folder / "ssh.pub").write_bytes(
        ssh.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    )
    (folder / "tmp").mkdir()
    snowsift = Command(folder / "home", TMPDIR=str(folder / "tmp"))
    snowsift("restore", original[0])
    Blobs((folder / "home/blobs").as_uri()).put(LARGE, random.Random(0).randbytes(3 << 20))
    public = age("age-keygen", "-y", folder / "key").decode().strip()
    said = snowsift("backup", folder / "backup", "--encrypt-to", public, "--encrypt-to", folder / "ssh.pub")
    assert "It is encrypted" in said.stderr and not list((folder / "tmp").iterdir())
    return folder / "backup", folder / "key"


def test_an_encrypted_backup_is_one_file_that_restores_with_either_key(encrypted, tmp_path):
    backup, key = encrypted
    (archive,) = backup.iterdir()
    assert not re.search(b"documentation|claims|SQLite", archive.read_bytes())
    Command(tmp_path / "other", SNOWSIFT_BACKUP_IDENTITY=key.with_name("ssh").read_text())("restore", archive)
    Command(tmp_path / "home")("restore", backup, "--identity", key)
    assert stored(tmp_path / "home") == stored(tmp_path / "other") == stored(backup.with_name("home"))


def test_age_and_tar_unpack_it_into_a_plain_backup_and_what_they_pack_restores(encrypted, tmp_path):
    backup, key = encrypted
    (plain := tmp_path / "plain").mkdir()
    subprocess.run(["tar", "-x"], input=age("age", "-d", "-i", key, backup / "backup.tar.age"), cwd=plain)
    assert "13 documents" in Command(tmp_path / "first")("restore", plain).stderr
    packed = subprocess.run(["tar", "-c", "."], cwd=plain, capture_output=True).stdout
    age("age", "-e", "-i", key, "-o", tmp_path / "again.age", input=packed)
    Command(tmp_path / "second")("restore", tmp_path / "again.age", "--identity", key)
    assert stored(tmp_path / "first") == stored(tmp_path / "second") == stored(backup.with_name("home"))


def test_an_encrypted_backup_restores_nothing_without_its_key_or_once_changed(encrypted, tmp_path):
    backup, key = encrypted
    data, stores = (
        (backup / "backup.tar.age").read_bytes(),
        Dependencies.for_maintenance(Settings(home=tmp_path / "home")),
    )
    middle = len(data) // 2
    for content, identity, words in (
        (data, "", "--identity"),
        (data, "hunter2", "age-keygen"),
        (data, age("age-keygen").decode(), "not encrypted to this identity"),
        (data[:-1], key.read_text(), "damaged or cut short"),
        (
            data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :],
            key.read_text(),
            "damaged or cut short",
        ),
        (
            age("age", "-e", "-i", key, input=bytes(range(256)) * 9000),
            key.read_text(),
            "does not hold a backup",
        ),
    ):
        (tmp_path / "backup.tar.age").write_bytes(content)
        with pytest.raises(InvalidArgument, match=words):
            backups.restore(stores, tmp_path, lambda *_: None, identity=identity)
    assert not (tmp_path / "home").exists()


def test_a_bad_recipient_or_a_full_disk_leaves_no_backup(encrypted, tmp_path):
    backup, key = encrypted
    stores = Dependencies.for_maintenance(Settings(home=backup.with_name("home")))
    for recipient in ("age1x", str(key), os.devnull, "no-such-file"):
        with pytest.raises(InvalidArgument, match="recipient") as refusal:
            backups.back_up(stores, tmp_path / "backup", lambda *_: None, [recipient])
        assert "AGE-SECRET" not in refusal.value.message and not (tmp_path / "backup").exists()
    keys = encryption.recipients([str(key.with_name("ssh.pub"))])
    full = Path("/dev/full").open("wb", buffering=0)  # noqa: SIM115
    with full, pytest.raises(OSError, match="No space"), encryption.encrypting(full, keys) as stream:
        stream.write(bytes(5 << 20))
