import hashlib
import io
import random
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.runtime.storage import copies
from snowsift.runtime.storage.blobs import Blobs
from tests.support import eventually


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def blobs(request, tmp_path):
    if request.param == "folder":
        return Blobs((tmp_path / "a folder%20#?").as_uri())
    return Blobs(request.getfixturevalue("s3").url.replace("?", f"/{uuid.uuid4().hex}?"))


def test_what_is_put_comes_back_in_every_form(blobs):
    data = random.Random(0).randbytes(12 << 20)
    blobs.put("a/b", b"old")
    blobs.put("a/b", io.BytesIO(data))
    assert blobs.get("a/b") == b"".join(blobs.chunks("a/b")) == data
    assert blobs.size("a/b") == len(data)
    with blobs.local_path("a/b") as path:
        assert path.read_bytes() == data


def test_listing_takes_whole_folders_and_deleting_twice_is_harmless(blobs):
    for key in ("a/1", "a/b/2%2F.json", "ab/3"):
        blobs.put(key, b"")
    assert sorted(blobs.keys("a")) == ["a/1", "a/b/2%2F.json"]
    blobs.delete(["a/1", "a/1"])
    assert (blobs.keys("a"), blobs.keys("nothing")) == (["a/b/2%2F.json"], [])
    with pytest.raises(NotFound):
        blobs.get("a/1")
    with pytest.raises(NotFound), blobs.local_path("a/1"):
        pass


def test_many_small_blobs_come_back_in_order_with_none_for_a_missing_one(blobs):
    for number in range(20):
        blobs.put(f"a/{number}", bytes(number))
    assert blobs.get_each([f"a/{number}" for number in range(21)]) == [*map(bytes, range(20)), None]


def test_a_file_is_put_from_where_it_stands_and_may_be_empty(blobs):
    with tempfile.TemporaryFile() as file:
        blobs.put("empty", file)
        file.write(b"head and rest")
        file.seek(9)
        blobs.put("rest", file)
    assert (blobs.get("empty"), blobs.get("rest")) == (b"", b"rest")


def test_a_blob_with_another_hash_is_refused_though_it_was_sound_before(blobs):
    recorded = hashlib.sha256(b"sound").hexdigest()
    blobs.put("a", b"sound")
    with blobs.local_path("a", recorded) as path:
        assert (path.read_bytes(), blobs.sha256("a")) == (b"sound", recorded)
    blobs.put("a", b"soun")
    with pytest.raises(FailedPrecondition, match="damaged"), blobs.local_path("a", recorded):
        pass


def test_deleting_a_folder_takes_partial_files_and_spares_neighbours_and_later_files(blobs):
    for key in ("a/b/1", "a/b/c/2", "a/b/c/7", "a/bc/3"):
        blobs.put(key, b"x")
    if blobs.folder:
        (blobs.folder / "a/b/c/4#1").write_bytes(b"cut off")
    blobs.delete_folder("a/b", before="5")
    assert sorted(key for key, _ in blobs.files("a")) == ["a/b/c/7", "a/bc/3"]
    blobs.delete_folder("a/b")
    assert [key for key, _ in blobs.files("")] == ["a/bc/3"]
    assert not (blobs.folder and (blobs.folder / "a/b").exists())


def test_a_key_cannot_leave_its_folder(tmp_path):
    with pytest.raises(InvalidArgument):
        Blobs((tmp_path / "blobs").as_uri()).put("a/../../outside", b"")
    assert [path.name for path in tmp_path.iterdir()] == ["blobs"]


@pytest.mark.parametrize("count", [3, 40])
def test_new_blobs_are_written_together(blobs, count):
    written = {f"a/{number}/b": bytes(number) for number in range(count)}
    blobs.put_new(written)
    assert blobs.get_each(list(written)) == list(written.values())


@pytest.mark.slow
def test_the_tasks_of_a_long_file_share_one_download_which_is_then_removed(s3, monkeypatch):
    monkeypatch.setattr(copies, "IDLE_SECONDS", 1)
    blobs, data = Blobs(s3.url.replace("?", f"/{uuid.uuid4().hex}?")), bytes(200_000)
    blobs.put("long", data)
    monkeypatch.setattr(blobs, "chunks", download := Mock(wraps=blobs.chunks))

    def read(_):
        with blobs.local_path("long", hashlib.sha256(data).hexdigest()) as path:
            assert path.read_bytes() == data
            return path

    with ThreadPoolExecutor(4) as tasks:
        (path,) = set(tasks.map(read, range(12)))
    assert download.call_count == 1
    blobs.delete(["long"])
    with pytest.raises(NotFound):
        read(0)
    eventually(lambda: not path.exists())
