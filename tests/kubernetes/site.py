"""What a hospital puts around the chart: TLS in front of its stores, and readers of traces and metrics."""

import asyncio
import http.client
import re
import ssl
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from deploy.servers.loopback import HOST


class Tunnels:
    def __init__(self, certificates):
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(certificates / "tls.crt", certificates / "tls.key")
        self._context.set_alpn_protocols(["postgresql", "http/1.1"])
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def secured(self, url):
        """The URL of the same server, behind TLS."""
        found = re.search(rf"{HOST}:(\d+)", url)

        async def join(reader, writer):
            with suppress(OSError):
                theirs, to_them = await asyncio.open_connection(HOST, found[1])
                await asyncio.gather(_pass(reader, to_them), _pass(theirs, writer))
            writer.close()

        opening = asyncio.start_server(join, HOST, 0, ssl=self._context)
        _, port = asyncio.run_coroutine_threadsafe(opening, self._loop).result().sockets[0].getsockname()
        url = url.replace(found[0], f"{HOST}:{port}").replace("http:", "https:").replace("redis:", "rediss:")
        return url + ("?sslmode=verify-full&sslnegotiation=direct" if url.startswith("postgres") else "")


async def _pass(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((HOST, 0), _Receiving)
        self.url, self.received = f"http://{HOST}:{self.server_port}/v1/traces", []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def spans(self):
        """Each with the name of the process that sent it."""
        for body in self.received[:]:
            for sent in ExportTraceServiceRequest.FromString(body).resource_spans:
                about = {each.key: each.value.string_value for each in sent.resource.attributes}
                yield from ((about["service.name"], span) for each in sent.scope_spans for span in each.spans)


class _Receiving(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def get(host, port, path):
    with closing(http.client.HTTPConnection(host, port, timeout=60)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def metric(pod, name, **labels):
    families = text_string_to_metric_families(get(pod.ip, 9090, "/metrics"))
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(each.value for each in samples if labels.items() <= each.labels.items())
