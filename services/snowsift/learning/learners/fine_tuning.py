"""Fine-tunes a sentence-transformers encoder as a classifier. It loads torch, so only a trial imports it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

from snowsift import errors
from snowsift.learning.models.rescoring import OnnxClassifier

EPOCHS = 2
BATCH_SIZE = 16
LEARNING_RATE = 1e-4
MAX_TOKENS = 128
_HEAD_COST = 10
_WARM_UP = 0.1
_SORTED_BATCHES = 8
# Twice as fast on a processor that has these instructions, and several times slower on one that lacks them.
_HAS_BFLOAT16 = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class _Network(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = torch.nn.Linear(encoder.get_embedding_dimension(), 1)

    def vectors(self, input_ids: Any, attention_mask: Any = None) -> Any:
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        vectors = self.encoder({"input_ids": input_ids, "attention_mask": mask})["sentence_embedding"]
        return torch.nn.functional.normalize(vectors)

    def forward(self, input_ids: Any, attention_mask: Any = None) -> Any:
        return self.head(self.vectors(input_ids, attention_mask))[:, 0]


def train(
    name: str, labelled: Mapping[str, bool], borderline: Sequence[str], random_seed: int
) -> OnnxClassifier:
    """Fine-tunes an encoder, on a GPU if torch has one, and returns a classifier that runs without torch.

    Args:
        name: This names a sentence-transformers model, or a folder that holds one.
        labelled: This maps each sentence's text to yes or no.
        borderline: The logit is shifted so that half of these sentences lie above 0.
        random_seed: The same seed gives the same batches and the same dropout.
    """
    torch.manual_seed(random_seed)
    network = _Network(_load(name)).to(_DEVICE)
    tokenizer = network.encoder.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(MAX_TOKENS, network.encoder.max_seq_length))
    rows = [tokenizer.encode(text).ids or [0] for text in labelled]
    fit(network, rows, np.array(list(labelled.values())), np.random.default_rng(random_seed))
    if borderline:
        logits = _each(network.eval(), [tokenizer.encode(text).ids or [0] for text in borderline])
        network.head.bias.data -= float(np.median(logits))
    program = torch.onnx.export(
        network.cpu().eval(),
        (torch.tensor([tokenizer.encode("A sentence that gives the graph its shape.").ids]),),
        input_names=["input_ids"],
        output_names=["logit"],
        dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
        dynamo=True,
        verbose=False,
    )
    graph = program.model_proto
    # Stack traces and the like, which hold the paths of the machine that trained.
    for node in graph.graph.node:
        node.ClearField("metadata_props")
    graph.graph.ClearField("metadata_props")
    return OnnxClassifier(graph.SerializeToString(), tokenizer.to_str().encode())


def fit(network: Any, rows: Sequence[list[int]], truth: Any, generator: np.random.Generator) -> None:
    # Frozen word vectors halve the optimizer's work, and leave no trace of which words were seen.
    network.encoder[0].auto_model.get_input_embeddings().requires_grad_(False)
    _fit_head(network, rows, truth)
    optimizer = torch.optim.AdamW(
        [parameter for parameter in network.parameters() if parameter.requires_grad],
        lr=LEARNING_RATE,
        fused=True,
    )
    steps = EPOCHS * math.ceil(len(rows) / BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (_WARM_UP * steps), 1) * (1 - step / steps)
    )
    balance = torch.tensor(max(1, np.sum(~truth)) / max(1, np.sum(truth)), device=_DEVICE)
    network.train()
    for _ in range(EPOCHS):
        for batch in _batches([len(row) for row in rows], generator):
            logits = _applied(network, [rows[at] for at in batch])
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                logits, logits.new_tensor(truth[batch]), pos_weight=balance
            )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()


def _fit_head(network: Any, rows: Sequence[list[int]], truth: Any) -> None:
    """Fits the head first, so that the few later steps all go into the encoder (Kumar et al., 2022)."""
    if truth.any() and not truth.all():
        fitted = LogisticRegression(C=_HEAD_COST, class_weight="balanced", max_iter=1000)
        fitted.fit(_each(network.eval().vectors, rows), truth)
        network.head.weight.data = network.head.weight.new_tensor(fitted.coef_)
        network.head.bias.data = network.head.bias.new_tensor(fitted.intercept_)


def _each(function: Any, rows: Sequence[list[int]]) -> Any:
    order = np.argsort([len(row) for row in rows], kind="stable")
    batches = np.split(order, range(BATCH_SIZE, len(order), BATCH_SIZE))
    with torch.no_grad():
        results = torch.cat([_applied(function, [rows[at] for at in batch]) for batch in batches])
    return results.cpu().numpy()[np.argsort(order)]


def _applied(function: Any, rows: Sequence[list[int]]) -> Any:
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
    mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
    with torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16):
        return function(ids.to(_DEVICE), mask.long().to(_DEVICE)).float()


def _batches(lengths: Sequence[int], generator: np.random.Generator) -> Iterator[list[int]]:
    """Yields random batches of sentences of like length, so that little work goes on padding."""
    order, span = generator.permutation(len(lengths)).tolist(), _SORTED_BATCHES * BATCH_SIZE
    runs = [sorted(order[at : at + span], key=lengths.__getitem__) for at in range(0, len(order), span)]
    batches = [run[at : at + BATCH_SIZE] for run in runs for at in range(0, len(run), BATCH_SIZE)]
    return (batches[at] for at in generator.permutation(len(batches)))


def _load(name: str) -> Any:
    """Loads the encoder from the disk where it can, so that the hub is asked only once."""
    failure = None
    for local in (True, False):
        try:
            options = {"attn_implementation": "eager"}
            return SentenceTransformer(
                name, local_files_only=local, device="cpu", model_kwargs=options
            ).float()
        except Exception as error:
            # The hub's client, transformers and torch raise classes that share no base.
            failure = error
    raise errors.FailedPrecondition(
        f"The encoder {name} cannot be loaded for fine-tuning ({type(failure).__name__}). It needs torch "
        "weights: set SNOWSIFT_DEEP_ENCODER to a sentence-transformers model, or to a folder that holds one.",
        reason="ENCODER_NOT_TUNABLE",
    )
