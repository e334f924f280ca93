"""Damage to any store is found, named and mended."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from snowsift.corpus_access.shards import document_folder
from snowsift.dependencies import Dependencies
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage import schema
from snowsift.upkeep import backups, doctor
from tests.support import Command, put

PAGE = 4096


def file_of(home, document, kind):
    (path,) = (home / "blobs" / document_folder("corpora/claims", document) / kind).iterdir()
    return path


def only(home, pattern):
    (path,) = home.glob(pattern)
    return path


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def zero_table(path, table):
    with closing(sqlite3.connect(path)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))


@pytest.fixture
def faults(monkeypatch):
    """What doctor finds wrong with a home's stores."""
    for slow in ("_encoder", "_tesseract"):
        monkeypatch.setattr(doctor, slow, lambda settings: "")
    return lambda home: {each.found: each.mend for each in doctor.examine(Settings(home=home)) if not each.ok}


def back_up(home, folder):
    return backups.back_up(Dependencies.for_maintenance(Settings(home=home)), folder, lambda *_: None)


def restore(folder, home, **options):
    return backups.restore(
        Dependencies.for_maintenance(Settings(home=home)), folder, lambda *_: None, **options
    )


def test_doctor_names_each_damaged_or_missing_file_with_its_mend(home, faults):
    assert faults(home) == {}
    flip(file_of(home, "scan.png", "originals"))
    file_of(home, "farm.txt", "originals").unlink()
    flip(file_of(home, "farm.txt", "shards"))
    file_of(home, "visits.txt", "shards").unlink()
    for pattern in ("models/*", "gwasModels/*", "paragraph-filter.zip"):
        halve(only(home, f"blobs/corpora/*/{pattern}"))
    zero_table(only(home, "index/*.sqlite"), "sentences")
    expected = {
        "The original of scan.png in claims is damaged.": "Import the same file again",
        "The original of farm.txt in claims is missing.": "Import the same file again",
        "Model 1 of claims/unrecorded is damaged.": "train and promote again",
        "Version 1 of the gwas model gwas/traits is damaged.": "train again",
        "The paragraph filter of claims is damaged.": "snowsift filter train",
        "The shard of farm.txt in claims is damaged.": "snowsift corpus reindex claims",
        "The shard of visits.txt in claims is missing.": "snowsift corpus reindex claims",
        "The search index of claims is damaged.": "snowsift corpus reindex claims",
    }
    found = {row["found"]: row["mend"] for row in Command(home).rows("doctor", status=1) if not row["ok"]}
    assert found.keys() == expected.keys()
    assert all(expected[fault] in mend for fault, mend in found.items())


def test_reindex_mends_the_index_and_the_shards(home, serve, faults):
    halve(file_of(home, "farm.txt", "shards"))
    file_of(home, "visits.txt", "shards").unlink()
    zero_table(only(home, "index/*.sqlite"), "sentences")
    with serve(home) as client:
        client.rebuild_index("claims")
    assert faults(home) == {}


def test_an_import_a_deletion_and_a_search_each_rebuild_a_damaged_index(home, serve, faults):
    with serve(home) as client:
        for act in (
            lambda: put(client, "claims", "new.txt", "The bees swarmed in May."),
            lambda: client.delete_document("claims", "farm.txt"),
            lambda: list(client.search("claims", "bees")),
        ):
            zero_table(only(home, "index/*.sqlite"), "sentences")
            act()
            assert faults(home) == {}
        assert [hit.occurrence.document_id for hit in client.search("claims", "bees")] == ["new.txt"]


def test_a_damaged_original_is_not_drawn(home, serve):
    with serve(home) as client:
        assert client.page_image("claims", "scan.png", 1)
        with file_of(home, "scan.png", "originals").open("ab") as file:
            file.write(b"\0")
        with pytest.raises(FailedPrecondition, match=r"original of scan\.png is damaged"):
            client.page_image("claims", "scan.png", 1)


def test_a_backup_of_damaged_files_fails_by_name_and_still_saves_the_rest(home, tmp_path, faults):
    halve(file_of(home, "farm.txt", "originals"))
    flip(only(home, "blobs/corpora/*/models/*"))
    named = "The original of farm.txt in claims is damaged. Model 1 of claims/unrecorded is damaged."
    assert named in Command(home)("backup", tmp_path / "backup", status=1).stderr
    with pytest.raises(InvalidArgument, match=named):
        restore(tmp_path / "backup", tmp_path / "new")
    assert not (tmp_path / "new").exists()
    assert named in Command(tmp_path / "new")("restore", tmp_path / "backup", "--skip-damaged").stderr
    assert " ".join(faults(tmp_path / "new")) == named.replace("damaged", "missing")


def test_a_restore_checks_the_recorded_hashes_and_not_only_the_manifests(home, tmp_path):
    back_up(home, backup := tmp_path / "backup")
    halve(original := file_of(backup, "farm.txt", "originals"))
    manifest = json.loads((backup / "manifest.json").read_text())
    manifest["sha256"][str(original.relative_to(backup))] = hashlib.sha256(original.read_bytes()).hexdigest()
    del manifest["faults"]
    (backup / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InvalidArgument, match=r"original of farm\.txt in claims is damaged"):
        restore(backup, tmp_path / "new")


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: path.write_bytes(b""), "is empty, but the blob store holds files"),
        (lambda path: path.unlink(), "is missing, but the blob store holds files"),
        (halve, "is damaged"),
        (lambda path: path.write_bytes(b"no database" * 999), "is damaged"),
    ],
)
def test_a_lost_or_damaged_database_is_refused_untouched(home, serve, faults, tmp_path, harm, words):
    def contents():
        return {
            path: path.read_bytes() for path in home.glob("**/*") if path.is_file() and path.suffix != ".lock"
        }

    harm(home / "snowsift.db")
    before = contents()
    with pytest.raises(FailedPrecondition, match=words), serve(home):
        pass
    with pytest.raises(FailedPrecondition, match=words):
        back_up(home, tmp_path / "backup")
    ((found, mend),) = faults(home).items()
    assert words in found and "snowsift restore" in mend
    after = contents()
    assert {path: after[path] for path in before} == before
    assert (home / "snowsift.db" in after) == (home / "snowsift.db" in before)


def test_a_backup_goes_back_into_the_home_that_lost_its_database(home, tmp_path, faults):
    back_up(home, tmp_path / "backup")
    (home / "snowsift.db").unlink()
    shutil.rmtree(home / "index")
    assert restore(tmp_path / "backup", home).document_count == 3
    assert faults(home) == {}


@pytest.mark.parametrize("table", ["sentences", "change_cursors", "tasks"])
def test_a_damaged_table_ends_an_import_with_a_message(home, serve, faults, table):
    zero_table(home / "snowsift.db", table)
    assert list(faults(home)) == [f"The database {home / 'snowsift.db'} is damaged."]
    with pytest.raises(FailedPrecondition, match=r"snowsift\.db is damaged"), serve(home) as client:
        put(client, "claims", "new.txt", "The bees swarmed in May.")


def test_a_store_of_an_earlier_release_is_checked_and_backed_up_as_it_is(tmp_path, faults):
    parts = Dependencies.for_maintenance(Settings(home=tmp_path / "home"))
    schema.migrate(parts.unmigrated, "0003")
    with parts.unmigrated.write() as session:
        session.execute(sa.text("INSERT INTO corpora VALUES (1, 'corpora/claims', 0, '', 0)"))
    assert faults(tmp_path / "home") == {}
    assert back_up(tmp_path / "home", tmp_path / "backup").revision == "0003"
    restore(tmp_path / "backup", tmp_path / "new")
    assert [row["corpus"] for row in Command(tmp_path / "new").rows("corpus", "list")] == ["claims"]
