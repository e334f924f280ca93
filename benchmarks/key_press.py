"""From a key press to the next sentence on the screen, in Chromium, on all of CUAD."""

import hashlib
import json
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.common import import_paths, print_table, records
from benchmarks.end_to_end import CONCEPTS, Contract
from benchmarks.served import KEPT, served
from deploy.browser import launched
from snowsift.client import Client
from snowsift.v1.corpus_pb2 import Document

READING_SECONDS = (0.5, 0.2)
Gold = Callable[[str, str], bool]
"""The answer, from a document's id and a sentence."""

# A task that is queued from a frame's callback runs once that frame is painted.
_STOPWATCH = """() => {
  window.waits = [];
  addEventListener("keydown", ({ timeStamp }) => {
    const shown = () => document.querySelector("#question :is(mark, h2)");
    const before = shown();
    const look = () => {
      if (shown() && shown() !== before) setTimeout(() => waits.push(performance.now() - timeStamp));
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  }, true);
}"""


def run(data: Path) -> None:
    cuad = data / "concepts" / "cuad"
    definitions, sentences = json.loads((cuad / "concepts.json").read_text()), defaultdict(list)
    for record in records(cuad / "sentences.jsonl.gz"):
        sentences[_file_name(record["doc"])].append(record)
    contracts = {name: Contract(own) for name, own in sentences.items()}

    def gold(concept: str, document: str, text: str) -> bool:
        return document in contracts and contracts[document].is_positive(concept, text)

    with served(KEPT / "key-press") as server, server.client() as client, launched() as browser:
        import_contracts(client, cuad)
        held = client.corpus("cuad")
        print(f"{held.document_count} contracts, {held.occurrence_count:,} sentences\n")
        page = browser.new_page(base_url=server.url)
        page.goto(server.link)

        def measured(label: str, review: Callable[[str, Gold], list[float]]) -> list[object]:
            waits = []
            for concept in CONCEPTS:
                made = client.create_concept("cuad", f"c{uuid.uuid4().hex[:8]}", **definitions[concept])
                waits += review(made.name, partial(gold, concept))
            return [label, len(waits), *_percentiles(waits)]

        ways = {f"The page, a key every {each} s": partial(_in_page, page, each) for each in READING_SECONDS}
        ways["Plain calls, which wait for each answer and batch"] = partial(_by_calls, client)
        header = ["Review", "Answers", "Median, ms", "95th percentile", "99th", "Longest"]
        print_table(header, (measured(*way) for way in ways.items()))


def import_contracts(client: Client, cuad: Path) -> None:
    """Only those that an earlier run has not imported."""
    client.create_corpus("cuad")
    read = {each.document_id for each in client.documents("cuad") if each.state == Document.STATE_READ}
    texts = {_file_name(each["doc"]): each["text"] for each in records(cuad / "documents.jsonl.gz")}
    if missing := texts.keys() - read:
        with tempfile.TemporaryDirectory() as folder:
            for name in missing:
                Path(folder, name).write_text(texts[name], encoding="utf-8")
            import_paths(client, "cuad", [Path(folder)])


def _in_page(page: Page, reading_seconds: float, concept: str, gold: Gold) -> list[float]:
    page.goto(f"/{concept}/review")
    page.locator("#question mark").wait_for()
    page.evaluate(_STOPWATCH)
    pressed = 0
    while (card := page.locator("#question article")).count():
        start = time.perf_counter()
        document, text = card.evaluate("own => [own.dataset.document, own.querySelector('mark').textContent]")
        key = "y" if gold(document, text) else "n"
        time.sleep(max(0, start + reading_seconds - time.perf_counter()))
        page.keyboard.press(key)
        pressed += 1
        page.wait_for_function("count => waits.length === count", arg=pressed)
    return page.evaluate("waits")


def _by_calls(client: Client, concept: str, gold: Gold) -> list[float]:
    """With no browser to draw anything."""
    waits, questions = [], list(client.next_batch(concept).questions)
    while questions:
        shown = questions.pop(0).occurrence
        verdict, start = gold(shown.document_id, shown.text), time.perf_counter()
        client.answer(concept, shown, verdict)
        questions = questions or list(client.next_batch(concept).questions)
        waits.append(1000 * (time.perf_counter() - start))
    return waits


def _file_name(contract: str) -> str:
    return f"{hashlib.sha256(contract.encode()).hexdigest()[:12]}.txt"


def _percentiles(waits: Sequence[float]) -> list[int]:
    return [round(each) for each in np.percentile(waits, (50, 95, 99, 100))]
