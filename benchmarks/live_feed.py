"""An HL7 feed in, over MLLP and HTTP, and FHIR out to a receiver, beside a listener that only stores."""

import asyncio
import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from hl7.client import MLLPClient
from hl7.mllp import HL7StreamReader, HL7StreamWriter, start_hl7_server

from benchmarks.common import print_table, timed
from benchmarks.encoding import sample
from benchmarks.predict import trained
from benchmarks.served import served
from deploy.servers import loopback
from snowsift.runtime.storage.database import batched

MESSAGES, SENTENCES = 300, 10
Send = Callable[[str], object]


def run(data: Path) -> None:
    texts, port = sample(data, 2 * MESSAGES * SENTENCES), loopback.pick_port()
    with _receiver() as (url, patients), tempfile.TemporaryDirectory() as home:
        settings = {
            "mllp_listen": f"{loopback.HOST}:{port}",
            "mllp_senders": json.dumps({"north": {"corpus": "trials", "addresses": [loopback.HOST]}}),
            "subscription_hosts": json.dumps([url]),
        }
        with served(Path(home), **settings) as server, server.client() as client:
            trained(client, texts[-500:])
            client.create_subscription("trials", "ehr", url, payload="fhir")
            client.grant("trials", "user:engine", "ingester")
            token, notes = client.create_token("engine").secret, list(batched(texts, SENTENCES))
            server.settle()
            rows = []
            with _bare_listener(Path(home)) as bare_port, MLLPClient(loopback.HOST, bare_port) as bare:
                rows.append(["Bare listener", *_measure(bare.send_message, "B", notes[:MESSAGES], None)])
            with MLLPClient(loopback.HOST, port) as engine:
                rows.append(["MLLP", *_measure(engine.send_message, "M", notes[:MESSAGES], patients)])
            with closing(HTTPConnection(urlsplit(server.url).netloc)) as connection:

                def post(message: str) -> None:
                    headers = {"Authorization": f"Bearer {token}", "Content-Type": "text/plain"}
                    connection.request(
                        "POST", "/v1/ImportDocument?parent=corpora/trials", message.encode(), headers
                    )
                    connection.getresponse().read()

                rows.append(["HTTP", *_measure(post, "H", notes[MESSAGES:], patients)])
    print_table(
        ["Way", "Answer, median ms", "95th percentile", "Stored a second", "Delivered a second"], rows
    )


def _measure(send: Send, prefix: str, notes: Sequence[Sequence[str]], patients: set[str] | None) -> list[str]:
    """Sends each note once the last is answered, and waits until the receiver has every patient's result."""
    start, ids = time.perf_counter(), [f"{prefix}{number}" for number in range(len(notes))]
    seconds = [timed(send, _message(id_, note))[1] for id_, note in zip(ids, notes, strict=True)]
    while patients is not None and not patients.issuperset(ids):
        if time.perf_counter() - start > 1200:
            raise TimeoutError(f"The receiver lacks {len(set(ids) - patients)} patients.")
        time.sleep(0.05)
    delivered = "" if patients is None else f"{len(ids) / (time.perf_counter() - start):.1f}"
    percentiles = (f"{1000 * each:.1f}" for each in np.percentile(seconds, (50, 95)))
    return [*percentiles, f"{len(ids) / sum(seconds):.1f}", delivered]


def _message(id_: str, sentences: Sequence[str]) -> str:
    text = " ".join(sentences).encode("ascii", "ignore").decode().translate(dict.fromkeys(b"|^~\\&\r\n", " "))
    segments = (
        f"MSH|^~\\&|EHR|NORTH|||20260301||MDM^T02|{id_}|P|2.5.1",
        f"PID|1||{id_}^^^NORTH^MR",
        f"TXA|1|PN||||||||||{id_}|||||AU",
        f"OBX|1|TX|||{text}||||||F",
    )
    return "".join(f"{segment}\r" for segment in segments)


@contextmanager
def _receiver() -> Iterator[tuple[str, set[str]]]:
    """Gives a URL, and the patients whose notes it has got a result for."""
    patients: set[str] = set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            for entry in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["entry"]:
                if {"subject", "valueCodeableConcept"} <= (resource := entry.get("resource", {})).keys():
                    patients.add(resource["subject"]["identifier"]["value"])
            self.send_response_only(204)
            self.end_headers()

    with ThreadingHTTPServer((loopback.HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{loopback.HOST}:{server.server_port}", patients
        server.shutdown()


@contextmanager
def _bare_listener(folder: Path) -> Iterator[int]:
    """Gives the port of python-hl7's own server, which answers once it has written a message to disk."""

    async def converse(reader: HL7StreamReader, writer: HL7StreamWriter) -> None:
        with suppress(EOFError), closing(writer), (folder / "bare.hl7").open("a") as file:
            while message := await reader.readmessage():
                print(message, file=file, flush=True)
                os.fsync(file.fileno())
                writer.writemessage(message.create_ack())

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start_hl7_server(converse, loopback.HOST, 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield server.sockets[0].getsockname()[1]
    loop.call_soon_threadsafe(server.close)
