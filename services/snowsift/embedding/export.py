"""Exports a sentence-transformers model to ONNX: `python -m snowsift.embedding.export SOURCE TARGET`.

This is the only module of the service that imports torch, and nothing imports it.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from snowsift.embedding.network import MODEL_FILE, POOLED_OUTPUT, TOKEN_OUTPUT, TOKENIZER_FILE, pool, runtime
from snowsift.embedding.pipeline import read_pipeline

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_EXAMPLES = ["A short one.", "A longer one, so that the other has to be padded."]
# Other sizes than the examples have, to show that none was fixed in the graph.
_CHECKS = [
    "Yes.",
    "The chart holds no note of the visit on the second of May, nor of any call after it.",
    "No dose",
]
_LEAST_COSINE = 0.9999


class _Graph(torch.nn.Module):  # type: ignore[misc]
    """A _Graph runs the model up to one of its outputs."""

    def __init__(self, model: Any, names: list[str], output: str) -> None:
        super().__init__()
        self.model = model
        self.names = names
        self.output = output

    def forward(self, inputs: list[Any]) -> Any:
        features = dict(zip(self.names, inputs, strict=True))
        if self.output == TOKEN_OUTPUT:
            return self.model[0](features)[TOKEN_OUTPUT]
        return self.model(features)[POOLED_OUTPUT][:, : self.model.truncate_dim]


def export(source: Path, target: Path) -> None:
    model = SentenceTransformer(
        str(source),
        device="cpu",
        local_files_only=True,
        # The plain form of attention gives the smallest graph.
        model_kwargs={"attn_implementation": "eager"},
    ).float()
    pipeline = read_pipeline(source)
    # Modules such as Dense come after the pooling, so then the graph has to pool too.
    output = POOLED_OUTPUT if pipeline.other_modules else TOKEN_OUTPUT
    example = model.tokenizer(_EXAMPLES, padding=True, return_tensors="pt")
    names = [name for name in _INPUTS if name in example]
    axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    program = torch.onnx.export(
        _Graph(model, names, output).eval(),
        ([example[name] for name in names],),
        input_names=names,
        output_names=[output],
        dynamic_shapes=([axes] * len(names),),
        dynamo=True,
        verbose=False,
    )
    program.save(target / MODEL_FILE)
    model.tokenizer.backend_tokenizer.save(str(target / TOKENIZER_FILE))
    _check(model, target / MODEL_FILE, pipeline.pooling)


def _check(model: Any, graph: Path, pooling: tuple[str, ...]) -> None:
    session = runtime().InferenceSession(str(graph), providers=["CPUExecutionProvider"])
    for text in _CHECKS:
        tokens = model.tokenizer([text.lower()], return_tensors="np")
        (ours,) = session.run(None, {item.name: tokens[item.name] for item in session.get_inputs()})[0]
        if ours.ndim == 2:
            ours = pool(ours, pooling)
        theirs = model.encode(text.lower(), prompt="", normalize_embeddings=True)
        if not ours @ theirs >= _LEAST_COSINE * np.linalg.norm(ours):
            sys.exit("the exported graph does not give sentence-transformers' own vectors")


if __name__ == "__main__":
    export(Path(sys.argv[1]), Path(sys.argv[2]))
