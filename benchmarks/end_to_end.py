"""The main job through the gRPC client, on raw contracts and real scans, with gold labels answering."""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.common import import_paths, print_table, records, timed
from snowsift.client import Client
from snowsift.text.passages import letters
from snowsift.v1.common_pb2 import Occurrence

CONCEPTS = ("governing_law", "non_compete")
IMPORTED, PREDICTED = 100, 30
Span = tuple[int, int]


class Contract:
    """Gold labels as spans, since the gold sentences were split in another way than ours.

    Spans count letters and digits alone, so that line breaks and dropped page numbers do not move them.
    """

    def __init__(self, sentences: Iterable[dict]) -> None:
        self._text = ""
        self.gold: dict[str, list[Span]] = defaultdict(list)
        for sentence in sorted(sentences, key=lambda each: each["n"]):
            start = len(self._text)
            self._text += letters(sentence["text"])
            for label in sentence["labels"]:
                self.gold[label].append((start, len(self._text)))

    def spans(self, sentence: str) -> list[Span]:
        """Where a sentence stands. One that runs over a dropped footer is found in pieces."""
        text = letters(sentence)
        pieces = [text] if text in self._text else [text[at : at + 40] for at in range(0, len(text) - 20, 40)]
        return [(at, at + len(piece)) for piece in pieces if (at := self._text.find(piece)) >= 0]

    def is_positive(self, concept: str, sentence: str) -> bool:
        """Half of the sentence is labelled, or it holds half of a labelled one."""
        spans = self.spans(sentence)
        labelled = sum(shared(spans, gold) for gold in self.gold[concept])
        return 2 * labelled >= max(len(letters(sentence)), 1) or bool(self.recalled(concept, [sentence]))

    def recalled(self, concept: str, sentences: Iterable[str]) -> int:
        """How many labelled sentences these cover at least half of."""
        spans = list({span for sentence in sentences for span in self.spans(sentence)})
        return sum(2 * shared(spans, gold) >= gold[1] - gold[0] > 0 for gold in self.gold[concept])


def shared(spans: Iterable[Span], other: Span) -> int:
    return sum(max(0, min(end, other[1]) - max(start, other[0])) for start, end in spans)


def write_contracts(cuad: Path, folder: Path) -> dict[str, Contract]:
    """The first of the pool and of the test set, in the order of their names' hashes, by file name."""
    sentences = defaultdict(list)
    for record in records(cuad / "sentences.jsonl.gz"):
        sentences[record["doc"]].append(record)
    raw = sorted(
        (hashlib.sha256(r["doc"].encode()).digest(), r["doc"], r["text"])
        for r in records(cuad / "documents.jsonl.gz")
    )
    contracts = {}
    for part, is_test, count in (("imported", False, IMPORTED), ("predicted", True, PREDICTED)):
        (folder / part).mkdir()
        for digest, name, text in [each for each in raw if (each[0][0] % 3 == 0) == is_test][:count]:
            path = folder / part / f"{digest.hex()[:12]}.txt"
            path.write_text(text, encoding="utf-8")
            contracts[path.name] = Contract(sentences[name])
    return contracts


def review(client: Client, name: str, concept: str, contracts: dict[str, Contract]) -> None:
    def is_positive(shown: Occurrence) -> bool:
        return shown.document_id in contracts and contracts[shown.document_id].is_positive(
            concept, shown.text
        )

    while questions := client.next_batch(name).questions:
        for question in questions:
            client.answer(name, question.occurrence.sentence_id, is_positive(question.occurrence))


def predict(client: Client, name: str, paths: list[Path]) -> dict[str, list[str]]:
    """The model's own findings, without the answers on sentences that the contracts share."""
    with ThreadPoolExecutor(4) as pool:
        predictions = pool.map(partial(client.predict_file, name, ignore_answers=True), paths)
        return {each.summary.document_id: [f.occurrence.text for f in each.findings] for each in predictions}


def accuracy(found: dict[str, list[str]], concept: str, contracts: dict[str, Contract]) -> list[str]:
    right = sum(contracts[name].is_positive(concept, text) for name, texts in found.items() for text in texts)
    recalled = sum(contracts[name].recalled(concept, texts) for name, texts in found.items())
    flagged, gold = sum(map(len, found.values())), sum(len(contracts[name].gold[concept]) for name in found)
    return [
        f"{part / max(whole, 1):.2f} ({part}/{whole})" for part, whole in ((right, flagged), (recalled, gold))
    ]


def run(data: Path) -> None:
    cuad = data / "concepts" / "cuad"
    concepts = json.loads((cuad / "concepts.json").read_text())
    scans = [path for path in sorted((data / "scans").glob("*/*")) if not path.name.endswith(".gt.txt")]
    with tempfile.TemporaryDirectory() as temporary, Client(home=Path(temporary, "home")) as client:
        folder = Path(temporary)
        contracts, rows = write_contracts(cuad, folder), []
        for what, paths in (("Scans", scans), ("Contracts", sorted((folder / "imported").iterdir()))):
            failed, seconds = timed(import_paths, client, "bench", paths)
            added = [
                each
                for each in client.documents("bench")
                if each.document_id in {path.name for path in paths}
            ]
            pages, sentences = sum(d.page_count for d in added), sum(d.occurrence_count for d in added)
            rows.append([what, len(paths), failed, pages, sentences, f"{seconds:.0f} s"])
        print_table(["Import", "Files", "Refused", "Pages", "Sentences", "Time"], rows)

        rows = []
        for concept in CONCEPTS:
            name = client.create_concept("bench", concept, **concepts[concept]).name
            _, reviewing = timed(review, client, name, concept, contracts)
            for recipe in ("default", "paper", "deep"):
                model, training = timed(client.train, name, recipe=recipe)
                found, predicting = timed(predict, client, name, sorted((folder / "predicted").iterdir()))
                times = [f"{seconds:.1f} s" for seconds in (reviewing, training, predicting)]
                rows.append(
                    [concept, recipe, model.positive_count, *times, *accuracy(found, concept, contracts)]
                )
        print_table(["Concept", "Recipe", "Yes", "Review", "Train", "Predict", "Precision", "Recall"], rows)
