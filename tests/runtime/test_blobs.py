import io
import random
import uuid

import pytest

from snowsift.common.errors import NotFound
from snowsift.common.runtime.blobs import Blobs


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
