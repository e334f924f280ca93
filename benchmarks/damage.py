"""`default` and AutoTAR under wrong answers, misread characters and copied documents."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import runs
from benchmarks.common import print_table
from benchmarks.peers import AutoTar
from snowsift import dependencies
from snowsift.runtime.settings import Settings
from snowsift.simulation import Plan
from snowsift.simulation.benchmark import Benchmark, Documents, prepared
from snowsift.simulation.concept_set import GoldSentence
from snowsift.text.identity import normalize, sentence_id

FLIPPED, MISREAD = 0.05, 0.03
COPIES, MISREAD_IN_A_COPY = 5, 0.002
TEXT_IS_DAMAGED = {"CONSORT-TM": True, "CUAD": False}
"""Damaged text must be encoded anew, which for CUAD would take an hour."""
_LOOKALIKES = {
    **dict(zip("aceilnostuvbghfrOISB", "oec11u05fvyh9btn0l58", strict=True)),
    "m": "rn",
    "d": "cl",
    "w": "vv",
    " ": "",
    ".": ",",
    ",": ".",
}


def misread(sentences: Sequence[GoldSentence], rate: float, seed: str) -> list[GoldSentence]:
    """Each character goes wrong at this rate: mostly into a lookalike, else lost or with a space after it."""
    draw = random.Random(seed)

    def wrong(character: str) -> str:
        lookalike = _LOOKALIKES.get(character, draw.choice("il.,'"))
        return draw.choices([lookalike, "", f"{character} " if character != " " else ""], [8, 1, 1])[0]

    texts = ("".join(wrong(c) if draw.random() < rate else c for c in each.text) for each in sentences)
    pairs = ((normalize(text) or "?", each.labels) for text, each in zip(texts, sentences, strict=True))
    return [GoldSentence(sentence_id(text), text, labels) for text, labels in pairs]


def damaged(clean: Benchmark, in_text: bool) -> Iterator[tuple[str, Benchmark, float, bool]]:
    """Each damage, its share of wrong answers, and whether to aim at documents too."""
    yield "None", clean, 0, True
    yield f"{FLIPPED:.0%} of answers flipped", clean, FLIPPED, False
    if not in_text:
        return
    settings = Settings.load()

    def made(in_pool: Documents, held_out: Documents) -> Benchmark:
        return prepared(
            in_pool,
            held_out,
            clean.phrases,
            encoder=dependencies.encoders(settings).get("default"),
            cache=settings.cache,
        )

    in_pool, held_out = (
        {name: clean.documents[name] for name in part} for part in (clean.pool.keys, clean.held_out)
    )
    parts = (
        {name: misread(own, MISREAD, name) for name, own in part.items()} for part in (in_pool, held_out)
    )
    yield f"{MISREAD:.0%} of characters misread", made(*parts), 0, False
    copies = {
        f"{name} {copy}": misread(own, MISREAD_IN_A_COPY, f"{name} {copy}")
        for name, own in in_pool.items()
        for copy in range(COPIES)
    }
    yield f"{COPIES} copies of each document", made(copies, held_out), 0, True


def run(data: Path) -> None:
    for name, in_text in TEXT_IS_DAMAGED.items():
        header = [f"Damage to {name}", "Method", "PR-AUC", "F1", "Documents found", "Near-copies shown"]
        print_table(header, _rows(runs.loaded(data, name), in_text))


def _rows(clean: Benchmark, in_text: bool) -> Iterator[list[object]]:
    for damage, benchmark, flipped, aims in damaged(clean, in_text):
        methods = {"AutoTAR": AutoTar(benchmark), "`default`": runs.Ours(benchmark, Plan())}
        methods |= {"aiming at documents": runs.Ours(benchmark, Plan(aim="documents"))} if aims else {}
        for label, method in methods.items():
            found = runs.measure(method, flipped=flipped)
            yield [
                damage,
                label,
                found["pr_auc"],
                found["f1"],
                f"{found['documents']:.1f}",
                f"{found['copies']:.0%}",
            ]
