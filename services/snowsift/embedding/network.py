"""Runs a prepared encoder on ONNX Runtime.

A Triton repository gets a copy of this file, so it imports nothing of Snowsift and works on numpy 1 too.
"""

import json
import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

SETTINGS_FILE = "encoder.json"
TOKENIZER_FILE = "tokenizer.json"
MODEL_FILE = "model.onnx"
HALF_MODEL_FILE = "model.half.onnx"
INT8_MODEL_FILE = "model.int8.onnx"
STATIC_FILE = "static.safetensors"
TOKEN_OUTPUT = "token_embeddings"
POOLED_OUTPUT = "sentence_embedding"

# Small enough to stay in a core's cache, and to keep another caller waiting for only a moment.
CPU_BATCH_TOKENS = 512
GPU_BATCH_TOKENS = 16384
# A text past the length limit is read in pieces. This many hold any sentence, and bound the work for a text.
MAX_PIECES = 16

_CUDA = "CUDAExecutionProvider"

Vectors = NDArray[np.float32]


def runtime() -> Any:
    """Returns the onnxruntime module, with its telemetry off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Network:
    """A Network turns texts into unit vectors.

    On the CPU only texts of equal token length share a batch, and each batch runs on one thread. So nothing
    is padded, and a vector is the same to the bit whatever its batch and however many threads there are.
    `exact` leaves the 8-bit graph unused.
    """

    def __init__(self, folder: Path, *, threads: int, gpu: int | None = None, exact: bool = False) -> None:
        self.settings: dict[str, Any] = json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8"))
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.settings["max_tokens"])
        on_gpu = None if gpu is None else _gpu_session(folder, gpu)
        self.on_gpu = on_gpu is not None
        self.in_8_bits = not (self.on_gpu or exact) and (folder / INT8_MODEL_FILE).exists()
        self._session = on_gpu or _session(folder / (INT8_MODEL_FILE if self.in_8_bits else MODEL_FILE), [])
        # The 8-bit graph picks its scales for a whole batch, and one that pools for itself splits its sums by
        # the batch's size. Either would make a vector depend on its batch.
        alone = self.in_8_bits or self.settings["output"] == POOLED_OUTPUT
        self._batch_tokens = 0 if alone else CPU_BATCH_TOKENS
        self._input_types = {
            item.name: np.int32 if item.type == "tensor(int32)" else np.int64
            for item in self._session.get_inputs()
        }
        self._threads = 1 if self.on_gpu else max(1, threads)
        self._workers = ThreadPoolExecutor(self._threads, thread_name_prefix="encoder")
        self._two_thread_session = cache(partial(_session, folder / INT8_MODEL_FILE, [], threads=2))
        self._two_thread_turn = threading.Lock()

    def encode(self, texts: Sequence[str]) -> tuple[Vectors, tuple[int, ...]]:
        """Returns a (texts, dimension) array, and the positions of the texts whose end was not read."""
        pieces = self._pieces(texts)
        tokens = [ids for own in pieces for ids in own[:MAX_PIECES]]
        lengths = np.array([len(ids) for ids in tokens], np.float32)
        firsts = np.cumsum([0, *(min(len(own), MAX_PIECES) for own in pieces[:-1])])
        sums = np.add.reduceat(self._pooled(tokens) * lengths[:, None], firsts)
        norms = np.sqrt(np.square(sums).sum(axis=1, keepdims=True))
        truncated = tuple(position for position, own in enumerate(pieces) if len(own) > MAX_PIECES)
        return sums / np.maximum(norms, np.float32(1e-12)), truncated

    def token_vectors(self) -> Vectors:
        """Returns the vector of each token of the vocabulary, when that is all of a text."""
        example = self._tokenizer.encode("a")
        own = [at for at, is_special in enumerate(example.special_tokens_mask) if not is_special]
        before, after = example.ids[: own[0]], example.ids[own[-1] + 1 :]
        return self._pooled([[*before, id_, *after] for id_ in range(self._tokenizer.get_vocab_size())])

    def _pieces(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Returns the tokens of each piece of each text."""
        texts = [(self.settings["prompt"] + text).strip() for text in texts]
        if self.settings["lower_case"]:
            texts = [text.lower() for text in texts]
        # A batch starts a thread for every core of the machine, which pays only where a GPU waits for it.
        tokenizer = self._tokenizer
        encodings = tokenizer.encode_batch_fast(texts) if self.on_gpu else map(tokenizer.encode, texts)
        # A tokenizer that adds no special tokens gives none for an empty text, and no graph takes that.
        empty = [self.settings["pad_id"]]
        return [[each.ids or empty, *(rest.ids for rest in each.overflowing)] for each in encodings]

    def _pooled(self, tokens: Sequence[list[int]]) -> Vectors:
        """Returns the pooled vector of each list of tokens.

        A lone text would leave cores idle, so it gets two. The 8-bit graph's integer sums come out the same.
        """
        lone = len(tokens) == 1 and self.in_8_bits and self._threads > 1
        if not (lone and self._two_thread_turn.acquire(blocking=False)):
            return self._in_batches(tokens)
        try:
            return self._run(self._two_thread_session(), tokens)
        finally:
            self._two_thread_turn.release()

    def _in_batches(self, tokens: Sequence[list[int]]) -> Vectors:
        lengths = [len(ids) for ids in tokens]
        batches = list(padded_batches(lengths) if self.on_gpu else even_batches(lengths, self._batch_tokens))
        waiting, vectors = deque(enumerate(batches)), {}

        def work() -> None:
            """Takes a short turn, so that a small call never waits for the whole of a large one."""
            done = 0
            while done < CPU_BATCH_TOKENS:
                try:
                    number, batch = waiting.popleft()
                except IndexError:
                    return
                vectors[number] = self._run(self._session, [tokens[row] for row in batch])
                done += lengths[batch[0]] * len(batch)

        running: set[Future[None]] = set()
        while waiting or running:
            while len(running) < min(len(waiting), self._threads + 1):
                running.add(self._workers.submit(work))
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            for future in ended:
                future.result()
        in_turn = np.concatenate([vectors[number] for number in range(len(batches))])
        return in_turn[np.argsort(np.concatenate(batches))]

    def _run(self, session: Any, rows: Sequence[list[int]]) -> Vectors:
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
        output: Vectors = session.run([self.settings["output"]], feed)[0].astype(np.float32, copy=False)
        if output.ndim == 3:
            modes = self.settings["pooling"].split("+")
            output = np.stack([pool(states[:n], modes) for states, n in zip(output, lengths, strict=True)])
        return output


def even_batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Yields positions in groups of one length, the longest first so that the threads end together."""
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    for length, positions in sorted(by_length.items(), reverse=True):
        size = max(1, tokens // length)
        for start in range(0, len(positions), size):
            yield positions[start : start + size]


def padded_batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Yields positions in large groups of similar length, as a GPU pays more for calls than for padding."""
    order = sorted(range(len(lengths)), key=lambda position: -lengths[position])
    start = 0
    while start < len(order):
        size = max(1, GPU_BATCH_TOKENS // lengths[order[start]])
        yield order[start : start + size]
        start += size


def pool(states: Vectors, modes: Sequence[str]) -> Vectors:
    """Pools a text's (tokens, dimension) array into one vector, by sentence-transformers' modes."""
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
    """Returns the half-precision graph on that GPU, or None where ONNX Runtime cannot use it."""
    if _CUDA not in runtime().get_available_providers():
        return None
    session = _session(folder / HALF_MODEL_FILE, [(_CUDA, {"device_id": gpu})])
    # Without CUDA's libraries a session quietly runs on the CPU, where full precision is the faster one.
    return session if _CUDA in session.get_providers() else None


def _session(graph: Path, providers: list[Any], threads: int = 1) -> Any:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # A memory plan is kept for every shape, and nearly every batch has a new one.
    options.enable_mem_pattern = False
    # On a CPU this fused kernel takes a quarter of the 8-bit graph's time, and its parts a tenth.
    slow = [] if providers else ["SkipLayerNormFusion"]
    return onnxruntime.InferenceSession(
        str(graph), options, [*providers, "CPUExecutionProvider"], disabled_optimizers=slow
    )
