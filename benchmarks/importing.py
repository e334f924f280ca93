"""Importing text beside sentence-transformers, its growth in time and memory, and the cost of concepts."""

import random
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.common import import_paths, print_table, records, timed
from benchmarks.encoding import sample
from benchmarks.predict import trained
from benchmarks.served import served
from snowsift.corpus_access import corpus_client
from snowsift.embedding.source import DEFAULT_MODEL
from snowsift.learning.models.model import with_threshold
from snowsift.runtime import processes
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.settings import SERVICES
from snowsift.runtime.storage.database import batched
from tests.pages import write_text_pdf

CONTRACTS, NOTES, LINES, CONCEPTS = 40, 1000, 20_000, 100
PEER_STEP = 4
"""The peer encodes every fourth sentence, and its time counts four times."""
SENTENCES_A_LETTER, SENTENCES_A_PAGE = 5, 16
Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Imported:
    seconds: float
    gigabytes: float
    texts: list[str]
    """The distinct sentences."""


def run(data: Path) -> None:
    rates(data)
    growth(data)
    concepts(data)


def rates(data: Path) -> None:
    contracts = records(data / "concepts/cuad/documents.jsonl.gz")[::12][:CONTRACTS]
    notes = records(data / "notes/mtsamples.jsonl.gz")
    sets = {"CUAD contracts": contracts, "MTSamples notes": notes[:: max(1, len(notes) // NOTES)][:NOTES]}
    header = ["Text files", "Distinct sentences", "Import, s", "sentence-transformers, s", "Ratio"]
    print_table(header, (_rate_row(*each) for each in sets.items()))
    rows = (
        f"{n},{n // 3},Visit {n}: the patient reports {'no ' * (n % 2)}pain in the knee.\n"
        for n in range(LINES)
    )
    done = _imported({"notes.csv": "".join(["id,patient,text\n", *rows]).encode()})
    print_table(["One-line notes", "ms each"], [[f"{LINES:,}", 1000 * done.seconds / LINES]])


def concepts(data: Path) -> None:
    """Each concept has answers of its own, and one model under a threshold of its own."""
    notes = (each["text"].encode() for each in records(data / "notes/mtsamples.jsonl.gz"))
    with tempfile.TemporaryDirectory() as home, served(Path(home)) as server, server.client() as client:
        first = trained(client, sample(data, 2000))

        def row(count: int) -> list[object]:
            with _folder({f"{count}-{n}.txt": note for n, note in enumerate(islice(notes, 30))}) as folder:
                alone = median(
                    timed(client.import_file, "trials", path)[1] for path in sorted(folder.iterdir())
                )
            with _folder({f"{count}+{n}.txt": note for n, note in enumerate(islice(notes, 200))}) as folder:
                return [count, round(1000 * alone), timed(import_paths, client, "trials", [folder])[1]]

        rows, model = [row(1)], client.export_model(first)
        threshold = client.model(first).threshold
        sentences = client.read_document("trials", "articles.txt").sentences
        for number in range(1, CONCEPTS):
            concept = client.create_concept("trials", f"c{number}", "A copy.", ["randomly assigned"]).name
            for each in sentences[number * 5 : number * 5 + 5]:
                client.answer(concept, each, "random" in each.text)
            client.import_model(concept, with_threshold(model, threshold + number / 10_000))
            client.promote(concept)
        while any(client.operations("trials", running=True)):
            time.sleep(0.5)
        rows.append(row(CONCEPTS))
    print_table(["Promoted concepts", "One note, median ms", "200 notes, s"], rows)


def growth(data: Path) -> None:
    sentences = list(
        dict.fromkeys(each["text"] for each in records(data / "concepts/cuad/sentences.jsonl.gz"))
    )
    random.Random(0).shuffle(sentences)  # So that the small input is like the large one.
    inputs = {f"A PDF of {pages} pages": {"long.pdf": _pdf(sentences, pages)} for pages in (50, 500)}
    inputs |= {f"{number:,} letters": _letters(sentences, number) for number in (1000, 10_000)}

    def row(label: str, files: Files) -> list[object]:
        done = _imported(files)
        each = 1000 * done.seconds / len(done.texts)
        return [label, f"{len(done.texts):,}", f"{done.seconds:.1f}", f"{each:.2f}", f"{done.gigabytes:.2f}"]

    header = ["Input", "Distinct sentences", "Seconds", "ms a sentence", "Peak GB of the server"]
    print_table(header, (row(*each) for each in inputs.items()))


def _rate_row(label: str, documents: Sequence[dict]) -> list[object]:
    done = _imported({f"{number}.txt": each["text"].encode() for number, each in enumerate(documents)})
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(DEFAULT_MODEL, device="cpu")
    peer.encode(done.texts[:100])
    seconds = PEER_STEP * timed(peer.encode, done.texts[::PEER_STEP])[1]
    return [
        f"{len(documents):,} {label}",
        f"{len(done.texts):,}",
        done.seconds,
        seconds,
        seconds / done.seconds,
    ]


def _imported(files: Files) -> Imported:
    """Into a new store, whose server has loaded its models on one letter."""
    with (
        tempfile.TemporaryDirectory() as home,
        served(Path(home)) as server,
        server.client() as client,
    ):
        with _folder({"first.txt": b"This letter loads the models."}) as folder:
            import_paths(client, "first", [folder])
        with _folder(files) as folder:
            failed, seconds = timed(import_paths, client, "timed", [folder])
        if failed:
            raise SystemExit(f"{failed} files were not imported.")
        gigabytes = server.peak_gigabytes()
        peers = Peers(
            dict.fromkeys(SERVICES, server.address), processes.endpoint(server.home, server.address).token
        )
        texts = [
            text for some in corpus_client.sentences_in_use(peers, "corpora/timed") for text in some.values()
        ]
        peers.close()
    return Imported(seconds, gigabytes, texts)


@contextmanager
def _folder(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        yield Path(folder)


def _letters(sentences: Sequence[str], number: int) -> Files:
    letters = islice(batched(sentences, SENTENCES_A_LETTER), number)
    return {f"{n}.txt": "\n\n".join(own).encode() for n, own in enumerate(letters)}


def _pdf(sentences: Sequence[str], pages: int) -> bytes:
    """With a text layer."""
    fitting = [text for text in sentences if len(text) < 300 and text.isascii()]
    with tempfile.TemporaryDirectory() as folder:
        texts = map(" ".join, islice(batched(fitting, SENTENCES_A_PAGE), pages))
        return write_text_pdf(Path(folder, "long.pdf"), texts).read_bytes()
