"""What is on disk: who can read it, and what a deletion or a kill leaves there."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from snowsift.cli.output import write_file
from snowsift.corpus_access.shards import document_folder
from snowsift.dependencies import Dependencies
from snowsift.inventory import orphans
from snowsift.runtime.home import Home
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage.blobs import Blobs
from snowsift.upkeep import backups, contents
from tests.support import put

MARKER = "Seen by Dr Qzxwyvq on the ward."
# In a process of its own, since closing a database's file here would drop this process's locks on it.
SEARCH = """
import pathlib, sys
print(*(p.name for p in pathlib.Path(sys.argv[1]).rglob("*") if p.is_file() and b"xwyvq" in p.read_bytes()))
"""


def holding_the_marker(home):
    return subprocess.check_output([sys.executable, "-c", SEARCH, home], text=True).split()


def open_to_others(*paths):
    return [each for path in paths for each in (path, *path.rglob("*")) if each.stat().st_mode & 0o077]


def blob_files(home):
    return {path for path in (home / "blobs").rglob("*") if path.is_file()}


def plant(home, *keys):
    for key in keys:
        (home / "blobs" / key).parent.mkdir(parents=True, exist_ok=True)
        (home / "blobs" / key).write_text(MARKER)


@pytest.fixture
def open_umask():
    umask = os.umask(0)
    yield
    os.umask(umask)


def test_a_new_store_is_private_in_a_folder_that_was_open(sound_home):
    assert open_to_others(sound_home) == []


def test_a_store_of_the_release_becomes_private(home, serve):
    for path in (home, *home.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    with serve(home):
        assert open_to_others(home) == []


def test_backups_and_restored_stores_are_private_wherever_they_lie(home, tmp_path, serve, open_umask):
    for name in ("backup", "blobs", "index", "records"):
        (tmp_path / name).mkdir()
    backups.back_up(Dependencies.for_maintenance(Settings(home=home)), tmp_path / "backup", lambda *_: None)
    urls = {
        "database_url": f"sqlite:///{tmp_path}/records/main.db",
        "blob_url": (tmp_path / "blobs").as_uri(),
        "search_url": f"sqlite:///{tmp_path}/index",
    }
    backups.restore(
        Dependencies.for_maintenance(Settings(home=tmp_path / "new", **urls)),
        tmp_path / "backup",
        lambda *_: None,
    )
    with serve(tmp_path / "new", **urls) as client:
        put(client, "claims", "ward.txt", MARKER)
        assert (tmp_path / "records/main.db-wal").exists()
        folders = (tmp_path / name for name in ("backup", "blobs", "index", "new"))
        assert open_to_others(*folders, *(tmp_path / "records").iterdir()) == []


def test_an_export_is_private_also_over_an_open_file(tmp_path, open_umask):
    (tmp_path / "old.html").write_text("An earlier, longer report.")
    for path in (tmp_path / "old.html", tmp_path / "new.html"):
        write_file(path, b"A fall.")
        assert (path.stat().st_mode & 0o777, path.read_bytes()) == (0o600, b"A fall.")


def test_an_outbox_and_a_folder_of_all_users_stay_open(tmp_path, open_umask):
    Blobs((tmp_path / "outbox").as_uri(), shared=True).put("claims/receipt.json", b"{}")
    assert len(open_to_others(tmp_path / "outbox")) == 3
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp").chmod(0o1777)
    assert Home(tmp_path / "tmp").folder.stat().st_mode & 0o7777 == 0o1777


def test_a_deleted_documents_text_is_in_no_file_while_the_server_runs(home, serve):
    with serve(home) as client:
        put(client, "claims", "ward.txt", MARKER)
        (hit,) = client.search("claims", "ward")
        client.answer("unrecorded", hit.occurrence.sentence_id, False)
        plant(home, f"{document_folder('corpora/claims', 'ward.txt')}/originals/{new_id()}#1")
        assert len(holding_the_marker(home)) >= 4
        client.delete_document("claims", "ward.txt")
        assert holding_the_marker(home) == []


def test_the_next_start_removes_what_a_kill_left_and_nothing_else(home, serve):
    before, corpus = blob_files(home), document_folder("corpora/claims", "").rsplit("/", 2)[0]
    new, known = (document_folder("corpora/claims", name) for name in ("new.txt", "farm.txt"))
    plant(
        home,
        f"{new}/originals/{new_id()}#1",
        f"{new}/originals/{new_id()}",
        f"{known}/originals/{new_id()}",
        f"{corpus}/models/{'0' * 64}.zip",
        f"{corpus}/gwasModels/{'0' * 64}.zip",
    )
    with serve(home):
        assert blob_files(home) == before
        assert not (home / "blobs" / new).exists()


def test_beside_other_writers_a_new_file_is_spared(home):
    folder, parts = (
        document_folder("corpora/claims", "new.txt"),
        Dependencies.for_maintenance(Settings(home=home)),
    )
    plant(home, old := f"{folder}/originals/1", new := f"{folder}/originals/2")
    os.utime(home / "blobs" / old, (0, 0))
    orphans.sweep(parts.database, parts.blobs, time.time() - orphans.GRACE_SECONDS)
    assert parts.blobs.keys(folder) == [new]


def test_an_older_copy_of_the_database_costs_no_original(home, sound_home, serve, tmp_path):
    with serve(home) as client:
        put(client, "claims", "ward.txt", MARKER)
    older = shutil.copytree(home, tmp_path / "older", ignore=shutil.ignore_patterns("snowsift.db*"))
    shutil.copy(sound_home / "snowsift.db", older)
    before = blob_files(older)
    with serve(older):
        assert blob_files(older) == before
    _, (fault,) = contents.check_shards(Dependencies.for_maintenance(Settings(home=older)))
    assert "older than the blob store" in fault.mend
