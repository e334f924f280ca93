"""No client of a store or a service follows the proxy that the environment names."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from socketserver import BaseRequestHandler, ThreadingTCPServer

CALL = """
import sys
from contextlib import suppress
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from snowsift.errors import SnowsiftError
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.rpc.channels import open_channel
from snowsift.runtime.telemetry import traces
from snowsift.embedding.triton import TritonEncoder
from snowsift.search.backends import open_index

def bucket(endpoint, more=""):
    Blobs(f"s3://key:secret@bucket?endpoint={endpoint}&region=r{more}").put("a", b"A fall.")

def trace(address):
    flush = traces.export(f"http://{address}/v1/traces", "test")
    with traces.span("call", "", ""):
        pass
    flush()

def health(address):
    health_pb2_grpc.HealthStub(open_channel(address, None)).Check(health_pb2.HealthCheckRequest(), 30)

CLIENTS = {
    "bucket": lambda address: bucket(f"http://{address}"),
    "bucket by name": lambda address: bucket(f"http://{address.replace('127.0.0.1', 'localhost')}"),
    "bucket with TLS": lambda address: bucket(f"https://{address}"),
    "opensearch": lambda address: open_index(f"opensearch+http://{address}").is_current("0"),
    "elasticsearch": lambda address: open_index(f"elasticsearch+http://{address}").is_current("0"),
    "triton": lambda address: TritonEncoder(address).encode(["A fall."]),
    "grpc": health,
    "traces": trace,
    "chosen proxy": lambda address: bucket(f"http://{sys.argv[1]}", f"&proxy_url=http://{address}"),
}
for name, address in zip(sys.argv[2::2], sys.argv[3::2]):
    with suppress(SnowsiftError, grpc.RpcError):
        CLIENTS[name](address)
"""
CLIENTS = (
    "bucket",
    "bucket by name",
    "bucket with TLS",
    "opensearch",
    "elasticsearch",
    "triton",
    "grpc",
    "traces",
    "chosen proxy",
)


@contextmanager
def listener(name, reached):
    """Notes that it was reached, and refuses the request."""

    class Handler(BaseRequestHandler):
        def handle(self):
            reached.add(name)
            self.request.recv(65536)
            self.request.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_every_client_goes_straight_to_its_server_unless_its_url_names_a_proxy():
    reached = set()
    with ExitStack() as stack:
        proxy, behind, *servers = (
            stack.enter_context(listener(name, reached)) for name in ("proxy", "behind the proxy", *CLIENTS)
        )
        variables = [f"{kind}_proxy" for kind in ("http", "https", "all", "grpc")]
        environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        environment |= dict.fromkeys([*variables, *map(str.upper, variables)], f"http://{proxy}")
        pairs = [part for pair in zip(CLIENTS, servers, strict=True) for part in pair]
        subprocess.run([sys.executable, "-c", CALL, behind, *pairs], env=environment, check=True)
    assert reached == set(CLIENTS)
