"""Runs a prepared encoder on ONNX Runtime.

A Triton repository gets a copy of this file, so it imports nothing of Snowsift and works on numpy 1 too.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

SETTINGS_FILE = "encoder.json"
TOKENIZER_FILE = "tokenizer.json"
MODEL_FILE = "model.onnx"
HALF_MODEL_FILE = "model.half.onnx"
TOKEN_OUTPUT = "token_embeddings"
POOLED_OUTPUT = "sentence_embedding"

# Small enough to stay in a core's cache, and to keep another caller waiting for only a moment.
CPU_BATCH_TOKENS = 512
GPU_BATCH_TOKENS = 16384

_CUDA = "CUDAExecutionProvider"

Vectors = NDArray[np.float32]


def runtime() -> Any:
    """The onnxruntime module, with its telemetry off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Network:
    """Texts in, unit vectors out.

    On the CPU only texts of equal token length share a batch, and each batch runs on one thread. So nothing
    is padded, and a vector is the same to the bit whatever its batch and however many threads there are.
    """

    def __init__(self, folder: Path, *, threads: int, gpu: int | None = None) -> None:
        self.settings: dict[str, Any] = json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8"))
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.settings["max_tokens"])
        on_gpu = None if gpu is None else _gpu_session(folder, gpu)
        self.on_gpu = on_gpu is not None
        self._session = on_gpu or _session(folder / MODEL_FILE, [])
        # Sums inside a graph that pools for itself are split by the batch's size, which moves the last bit.
        self._batch_tokens = 0 if self.settings["output"] == POOLED_OUTPUT else CPU_BATCH_TOKENS
        self._input_types = {
            item.name: np.int32 if item.type == "tensor(int32)" else np.int64
            for item in self._session.get_inputs()
        }
        self._threads = 1 if self.on_gpu else max(1, threads)
        self._workers = ThreadPoolExecutor(self._threads, thread_name_prefix="encoder")

    def encode(self, texts: Sequence[str]) -> tuple[Vectors, tuple[int, ...]]:
        """The vectors of one or more texts, and the positions of the texts that were cut."""
        tokens, truncated = self._tokenize(texts)
        lengths = [len(ids) for ids in tokens]
        batches = list(padded_batches(lengths) if self.on_gpu else even_batches(lengths, self._batch_tokens))
        futures: list[Future[Vectors]] = []
        running: set[Future[Vectors]] = set()
        for batch in batches:
            # Queueing every batch at once would make a short call wait for the whole of a long one.
            if len(running) > self._threads:
                running = wait(running, return_when=FIRST_COMPLETED).not_done
            futures.append(self._workers.submit(self._run, [tokens[row] for row in batch]))
            running.add(futures[-1])
        vectors = np.concatenate([future.result() for future in futures])
        return vectors[np.argsort(np.concatenate(batches))], truncated

    def _tokenize(self, texts: Sequence[str]) -> tuple[list[list[int]], tuple[int, ...]]:
        tokens, truncated = [], []
        # One at a time, because encode_batch starts a thread for every core of the machine.
        for position, text in enumerate(texts):
            text = (self.settings["prompt"] + text).strip()
            encoding = self._tokenizer.encode(text.lower() if self.settings["lower_case"] else text)
            # A tokenizer that adds no special tokens gives none for an empty text, and no graph takes that.
            tokens.append(encoding.ids or [self.settings["pad_id"]])
            if encoding.overflowing:
                truncated.append(position)
        return tokens, tuple(truncated)

    def _run(self, rows: list[list[int]]) -> Vectors:
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self.settings["pad_id"])
        ids[mask] = np.concatenate(rows)
        inputs = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.broadcast_to(np.arange(lengths.max()), ids.shape),
        }
        feed = {name: inputs[name].astype(kind) for name, kind in self._input_types.items()}
        output = self._session.run([self.settings["output"]], feed)[0].astype(np.float32, copy=False)
        if output.ndim == 3:
            modes = self.settings["pooling"].split("+")
            output = np.stack([pool(states[:n], modes) for states, n in zip(output, lengths, strict=True)])
        norms = np.sqrt(np.square(output).sum(axis=1, keepdims=True))
        vectors: Vectors = output / np.maximum(norms, np.float32(1e-12))
        return vectors


def even_batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Positions in groups of one length, the longest first so that the threads end together."""
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    for length, positions in sorted(by_length.items(), reverse=True):
        size = max(1, tokens // length)
        for start in range(0, len(positions), size):
            yield positions[start : start + size]


def padded_batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Positions in large groups of similar length: a GPU pays for each call more than for padding."""
    order = sorted(range(len(lengths)), key=lambda position: -lengths[position])
    start = 0
    while start < len(order):
        size = max(1, GPU_BATCH_TOKENS // lengths[order[start]])
        yield order[start : start + size]
        start += size


def pool(states: Vectors, modes: Sequence[str]) -> Vectors:
    """One text's token vectors as one vector, by sentence-transformers' pooling modes."""
    return np.concatenate([_pool(states, mode) for mode in modes]).astype(np.float32)


def _pool(states: Vectors, mode: str) -> Any:
    match mode:
        case "mean":
            return states.mean(axis=0)
        case "cls":
            return states[0]
        case "lasttoken":
            return states[-1]
        case "max":
            return states.max(axis=0)
        case "mean_sqrt_len_tokens":
            return states.sum(axis=0) / np.sqrt(len(states))
        case "weightedmean":
            return np.average(states, axis=0, weights=np.arange(1, len(states) + 1))
    raise ValueError(f"unknown pooling mode {mode!r}")


def _gpu_session(folder: Path, gpu: int) -> Any:
    """The half-precision graph on that GPU, or None where ONNX Runtime cannot use it."""
    if _CUDA not in runtime().get_available_providers():
        return None
    session = _session(folder / HALF_MODEL_FILE, [(_CUDA, {"device_id": gpu})])
    # Without CUDA's libraries a session quietly runs on the CPU, where full precision is the faster one.
    return session if _CUDA in session.get_providers() else None


def _session(graph: Path, providers: list[Any]) -> Any:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # A memory plan is kept for every shape, and nearly every batch has a new one.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(str(graph), options, [*providers, "CPUExecutionProvider"])
