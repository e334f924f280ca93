"""Launching, finding and ending processes, shown on a small Python server."""

import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil
import pytest

from deploy.servers import Server, ServerError, processes

pytestmark = pytest.mark.slow

# It ignores SIGTERM, and has a child in another session.
STUBBORN = """
import signal, socket, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen(["sleep", "600"], start_new_session=True)
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
time.sleep(600)
"""


class Script(Server):
    name = "script"
    stop_seconds = 0.2
    source = STUBBORN

    def command(self) -> list[str]:
        return [sys.executable, "-c", self.source, str(self.port())]

    def healthy(self) -> bool:
        socket.create_connection(("127.0.0.1", self.port()), timeout=5).close()
        return True


@pytest.fixture
def server(tmp_path: Path) -> Iterator[Script]:
    server = Script(tmp_path)
    yield server
    server.kill()


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_ending_a_server_ends_its_whole_tree(server, end):
    server.start()
    tree = processes.tree(server.process)
    assert len(tree) == 2

    end(Script(server.folder))

    assert not server.running
    assert [p for p in tree if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_a_pid_that_went_to_another_process_is_not_signalled(server, end):
    server.start()
    record = server.folder / "process.json"
    stale = json.loads(record.read_text())
    server.kill()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bystander:
        record.write_text(json.dumps(stale | {"pid": bystander.pid}))

        assert not server.running
        end(server)

        assert bystander.communicate(b"still here", timeout=60)[0] == b"still here"
        assert bystander.returncode == 0


def test_a_second_launch_keeps_the_first_process(server):
    server.start()
    first = server.process

    Script(server.folder).start()

    assert server.process == first


def test_a_server_that_dies_reports_the_end_of_its_log(server):
    server.source = "raise SystemExit('no room for the index')"

    with pytest.raises(ServerError, match=r"(?s)script is not running.*no room for the index"):
        server.start()


def test_a_server_that_never_answers_is_given_up_and_ended(server):
    server.source = "import time; time.sleep(600)"
    server.start_seconds = 0

    with pytest.raises(ServerError, match="script is not healthy after 0 s"), server:
        pass

    assert not server.running


def test_a_stranger_on_the_port_is_not_taken_for_the_server(server):
    with (
        socket.create_server(("127.0.0.1", server.port())),
        pytest.raises(ServerError, match=f"another process holds its port {server.port()}"),
    ):
        server.start()


def test_secrets_are_remembered_and_private(server):
    assert Script(server.folder).secret() == server.secret() != server.secret("key")
    assert (server.folder / "secrets.json").stat().st_mode & 0o777 == 0o600
