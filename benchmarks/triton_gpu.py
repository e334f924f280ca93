"""Triton on a GPU, beside sentence-transformers on the same GPU.

`python -m benchmarks.triton_gpu DATA HOST:PORT` calls a Triton server that runs on this machine, with the
repository that `snowsift triton-repository` writes.
"""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks.common import print_table, timed
from benchmarks.encoding import PEER_BATCH, Encode, sample
from snowsift.embedding.repository import MAX_BATCH_SIZE
from snowsift.embedding.triton import TritonEncoder
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage.database import batched

SENTENCES, REPEATS, SINGLE_CALLS, CALLERS = 9000, 5, 300, 8


def run(data: Path, address: str) -> None:
    texts, settings, triton = sample(data, SENTENCES), Settings.load(), TritonEncoder(address)
    full, half = (SentenceTransformer(settings.deep_encoder or settings.encoder, device="cuda") for _ in "12")
    ways: dict[str, Encode] = {
        "sentence-transformers, as it comes": partial(full.encode, batch_size=PEER_BATCH),
        "sentence-transformers, half precision, batches of 256": partial(
            half.half().encode, batch_size=MAX_BATCH_SIZE
        ),
        "Triton, one caller": lambda some: triton.encode(some).vectors,
        f"Triton, {CALLERS} callers": partial(_in_parallel, triton),
    }
    expected = full.encode(texts)
    print_table(
        ["Encoder", "Sentences a second", "One sentence, median ms", "Lowest cosine to the first"],
        ([label, *_figures(encode, texts, expected)] for label, encode in ways.items()),
    )


def _in_parallel(triton: TritonEncoder, texts: Sequence[str]) -> np.ndarray:
    with ThreadPoolExecutor(CALLERS) as callers:
        parts = callers.map(triton.encode, batched(texts, -(-len(texts) // CALLERS)))
        return np.concatenate([part.vectors for part in parts])


def _figures(encode: Encode, texts: Sequence[str], expected: np.ndarray) -> list[object]:
    vectors = encode(texts).astype(np.float32)
    seconds = median(timed(encode, texts)[1] for _ in range(REPEATS))
    single = median(timed(encode, [text])[1] for text in texts[:SINGLE_CALLS])
    # Snowsift reads on past the length limit, where the peer stops. No text this short reaches that limit.
    short = np.array([len(text) < 500 for text in texts])
    cosines = np.vecdot(vectors, expected) / np.linalg.norm(vectors, axis=1)
    return [round(len(texts) / seconds), f"{1000 * single:.1f}", f"{cosines[short].min():.5f}"]


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2])
