import os
import signal
import subprocess
import sys
import tempfile

import psutil
import pytest

from snowsift.system import scratch
from tests.support import Command, eventually

HOLD = """
import sys
from snowsift.system.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "member.txt").write_text("A fall.")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def temporary(tmp_path):
    (tmp_path / "t m p*").mkdir()
    return tmp_path / "t m p*"


@pytest.fixture
def holder(temporary):
    """A process, in a group of its own, that has a file in a scratch folder."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", HOLD], env=environment, process_group=0, **pipes) as process:
        process.stdout.readline()
        assert len(list(temporary.glob("*/files/member.txt"))) == 1
        yield process


def test_a_killed_process_leaves_nothing_and_takes_nothing_of_another(holder, temporary, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with scratch.scratch_folder() as live:
        assert len(list(temporary.iterdir())) == 2
        os.killpg(holder.pid, signal.SIGKILL)
        eventually(lambda: list(temporary.iterdir()) == [live.parent])


def test_any_command_sweeps_up_after_a_power_cut(holder, temporary, tmp_path):
    (remover,) = psutil.Process(holder.pid).children()
    remover.kill()
    holder.kill()
    holder.wait()
    assert list(temporary.glob("*/files/member.txt"))
    Command(tmp_path / "home", TMPDIR=str(temporary))("--version")
    assert list(temporary.iterdir()) == []
