"""Encoding on the CPU, beside sentence-transformers and plain ONNX Runtime, each on every core."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from benchmarks.common import print_table, records, timed
from snowsift import dependencies
from snowsift.embedding import network
from snowsift.embedding.cache import prepared
from snowsift.embedding.source import DEFAULT_MODEL
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage.database import batched

SENTENCES = 3000
PEER_BATCH = 32
Encode = Callable[[Sequence[str]], np.ndarray]


def run(data: Path) -> None:
    from sentence_transformers import SentenceTransformer

    texts, settings = sample(data, SENTENCES), Settings.load()
    folder, reference = (
        prepared(DEFAULT_MODEL, settings.cache).folder,
        SentenceTransformer(DEFAULT_MODEL, device="cpu"),
    )
    exact, quick = (network.Network(folder, threads=settings.threads, exact=each) for each in (True, False))
    static = dependencies.encoders(settings).get("static")
    ways: dict[str, Encode] = {
        "sentence-transformers": lambda some: reference.encode(
            some, batch_size=PEER_BATCH, normalize_embeddings=True
        ),
        "ONNX Runtime, batches sorted by length": _plain(folder),
        "Snowsift, full precision": lambda some: exact.encode(some)[0],
        "Snowsift, 8 bits": lambda some: quick.encode(some)[0],
        "Snowsift, static": lambda some: static.encode(some).vectors,
    }
    results = {}
    for label, encode in ways.items():
        encode(texts[:100])
        results[label] = timed(encode, texts)
    expected, first = results["sentence-transformers"]
    print_table(
        ["Encoder", "Sentences a second", "Times the first", "Mean cosine to the first"],
        (
            [
                label,
                round(len(texts) / seconds),
                f"{first / seconds:.1f}",
                float(np.vecdot(vectors, expected).mean()),
            ]
            for label, (vectors, seconds) in results.items()
        ),
    )


def sample(data: Path, size: int) -> list[str]:
    texts = dict.fromkeys(each["text"] for each in records(data / "concepts/consort_tm/sentences.jsonl.gz"))
    return random.Random(0).sample(list(texts), size)


def _plain(folder: Path) -> Encode:
    session = network.runtime().InferenceSession(str(folder / network.MODEL_FILE))
    tokenizer = Tokenizer.from_file(str(folder / network.TOKENIZER_FILE))
    tokenizer.enable_truncation(256)
    tokenizer.no_padding()

    def encode(texts: Sequence[str]) -> np.ndarray:
        tokens = [each.ids for each in tokenizer.encode_batch(texts)]
        vectors = np.empty((len(texts), 384), np.float32)
        for rows in batched(sorted(range(len(texts)), key=lambda row: len(tokens[row])), PEER_BATCH):
            ids = np.array([tokens[row] + [0] * (len(tokens[rows[-1]]) - len(tokens[row])) for row in rows])
            mask = (ids > 0).astype(np.int64)
            states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[
                0
            ]
            vectors[rows] = np.einsum("btd,bt->bd", states, mask.astype(np.float32))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return encode
