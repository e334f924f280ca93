import math
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from snowsift.errors import FailedPrecondition
from snowsift.search.backends import open_index
from snowsift.search.index import NOT_CURRENT

FILLER = {f"f{n}": f"Visit {n} was routine." for n in range(2000)}


@pytest.fixture
def index(tmp_path):
    return open_index(f"sqlite:///{tmp_path}")


def test_the_score_is_bm25(index):
    index.rebuild("ab", [{"a": "one fall", "b": "two three four", "c": "five six seven eight"}])
    (hit,) = index.match("ab", "fall", offset=0, limit=1).hits
    assert hit.score == pytest.approx(math.log(2.5 / 1.5) * 2.2 / (1 + 1.2 * (0.25 + 0.75 * 2 / 3)))


@pytest.mark.parametrize("how", ["apply", "rebuild", "drop"])
def test_deleted_text_leaves_no_trace_on_disk(index, tmp_path, how):
    def on_disk():
        # FTS5 stores a term without the start that it shares with the one before.
        return any(b"xwyvq" in path.read_bytes() for path in tmp_path.iterdir())

    index.rebuild("ab", [FILLER])
    # While any connection is open, SQLite keeps its write-ahead log.
    with closing(sqlite3.connect(tmp_path / "ab.sqlite")) as other:
        other.execute("SELECT * FROM version").fetchall()
        index.apply("ab", {"secret": "Seen by Dr Qzxwyvq."}, [])
        assert on_disk()
        match how:
            case "apply":
                index.apply("ab", {}, ["secret"])
            case "rebuild":
                index.rebuild("ab", [FILLER])
            case "drop":
                index.drop("ab")
        assert not on_disk()


def test_a_killed_rebuild_leaves_the_old_index_whole(index, tmp_path):
    index.rebuild("ab", [{"old": "A fall."}])
    script = """if True:
        import os, signal, sys
        from snowsift.search.backends import open_index
        def batches():
            yield {str(n): "A fall." + "." * 5000 for n in range(2000)}
            os.kill(os.getpid(), signal.SIGKILL)
        open_index(sys.argv[1]).rebuild("ab", batches())
    """
    killed = subprocess.run([sys.executable, "-c", script, f"sqlite:///{tmp_path}"], check=False)
    assert killed.returncode == -signal.SIGKILL
    index.apply("ab", {"then": "A fall."}, [])
    assert [hit.id for hit in index.match("ab", "fall", offset=0, limit=5).hits] == ["old", "then"]


def test_a_damaged_file_is_rebuilt(index, tmp_path):
    (tmp_path / "ab.sqlite").write_bytes(b"not a database" * 100)
    assert not index.is_current("ab")
    index.rebuild("ab", [{"a": "A fall."}])
    assert index.match("ab", "fall", offset=0, limit=1).total == 1


def test_whichever_page_is_zeroed_no_call_fails_in_another_way_and_a_rebuild_mends_it(index, tmp_path):
    texts = dict(list(FILLER.items())[:300])
    index.rebuild("ab", [texts])
    sound = (tmp_path / "ab.sqlite").read_bytes()
    assert index.is_sound("ab")
    for start in range(0, len(sound), 4096):
        (tmp_path / "ab.sqlite").write_bytes(sound[:start] + bytes(4096) + sound[start + 4096 :])
        assert not index.is_sound("ab")
        try:
            index.match("ab", "routine", offset=0, limit=500)
            index.apply("ab", {"new": "A fall."}, ["f1"])
            index.purge("ab")
        except FailedPrecondition as error:
            assert error.reason == NOT_CURRENT
        index.rebuild("ab", [texts])
        assert index.is_sound("ab")
        assert index.match("ab", "routine", offset=0, limit=1).total == len(texts)
