"""What the rest of the project relies on in the real servers."""

import ipaddress
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import psutil
import psycopg
import pytest
from redis import Redis as RedisClient

from deploy import programs
from deploy.servers import Postgres, Redis, ServerError, Triton, processes
from deploy.servers.loopback import http_status

pytestmark = pytest.mark.slow


def connect(url: str) -> psycopg.Connection:
    return psycopg.connect(url.replace("+psycopg", ""), autocommit=True)


def host(address) -> str:
    # gRPC binds an IPv4 address through an IPv6 socket.
    ip = ipaddress.ip_address(address.ip)
    return str(getattr(ip, "ipv4_mapped", None) or ip)


@pytest.mark.parametrize("name", ["postgres", "redis", "opensearch", "s3", "triton"])
def test_a_server_uses_only_its_own_ports_on_loopback(name, request):
    server = request.getfixturevalue(name)
    pids = {process.pid for process in processes.tree(server.process)}
    sockets = [socket for socket in psutil.net_connections("inet") if socket.pid in pids]

    listening = {(host(s.laddr), s.laddr.port) for s in sockets if s.status == psutil.CONN_LISTEN}
    assert listening == {("127.0.0.1", port) for port in server.ports.values()}
    assert {host(end) for s in sockets for end in (s.laddr, s.raddr) if end} == {"127.0.0.1"}


def test_postgres_keeps_its_address_and_rows_through_a_kill(tmp_path):
    with Postgres(tmp_path) as server:
        url = server.url
        with connect(url) as database:
            database.execute("CREATE TABLE notes AS SELECT 'Sjögren' AS text")
        server.kill()
        with Postgres(tmp_path), connect(url) as database:
            assert database.execute("SELECT upper(text) FROM notes").fetchall() == [("SJÖGREN",)]


def test_postgres_keeps_row_text_out_of_its_log(postgres):
    with connect(postgres.create_database("log-test")) as database:
        database.execute("CREATE TABLE notes (text text PRIMARY KEY)")
        with pytest.raises(psycopg.errors.UniqueViolation, match="sarcoidosis"):
            database.execute("INSERT INTO notes VALUES ('sarcoidosis'), ('sarcoidosis')")
        with pytest.raises(psycopg.errors.InvalidTextRepresentation, match="sarcoidosis"):
            database.execute("SELECT 'sarcoidosis'::integer")

    log = postgres.log.read_text()
    assert "ready to accept connections" in log
    assert "sarcoidosis" not in log


def test_postgres_refuses_a_wrong_password(postgres):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        connect(postgres.url.replace(postgres.secret(), "wrong"))


def test_redis_keeps_its_data_through_a_kill_until_wiped(tmp_path):
    with Redis(tmp_path) as server, RedisClient.from_url(server.url) as client:
        client.set("task", "7")
        with pytest.raises(ServerError, match="must be stopped"):
            server.wipe()

        server.kill()
        server.start()
        assert client.get("task") == b"7"

        server.stop()
        server.wipe()
        server.start()
        assert client.get("task") is None


def test_a_server_outlives_the_python_that_started_it(tmp_path):
    script = "import pathlib, sys, deploy.servers as s; s.Redis(pathlib.Path(sys.argv[1])).start()"
    server = Redis(tmp_path)
    try:
        subprocess.run([sys.executable, "-c", script, tmp_path], cwd=programs.TOOLS.parent, check=True)
        assert server.running
        assert server.healthy()
    finally:
        server.stop()
    assert not server.running


def test_s3_buckets_are_separate_and_need_the_keys(s3):
    url = urlsplit(s3.create_bucket("first"))
    s3.create_bucket("second")
    s3.client("first").put("scan.pdf", b"%PDF")

    assert (url.hostname, url.username, url.password) == ("first", s3.secret("key"), s3.secret())
    assert parse_qs(url.query) == {"endpoint": [f"http://127.0.0.1:{s3.port()}"], "region": ["us-east-1"]}
    assert s3.client("first").get("scan.pdf").bytes() == b"%PDF"
    assert s3.client("second").list().collect() == []
    assert http_status("GET", s3.port(), "/first/scan.pdf") == 403


def test_a_killed_triton_leaves_no_shared_memory(triton, tmp_path):
    with Triton(tmp_path, triton.repository) as server:
        regions = server.shared_memory()
        assert regions

        server.kill()

        assert [region for region in regions if region.exists()] == []
    assert triton.shared_memory()
    assert triton.healthy()
