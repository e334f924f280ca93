"""Turns a model from the hub or a folder into a prepared encoder."""

import importlib.util
import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any

import onnx

from snowsift.embedding.fingerprint import fingerprint, weights_digest
from snowsift.embedding.hub import HubModel
from snowsift.embedding.network import (
    INT8_MODEL_FILE,
    MODEL_FILE,
    POOLED_OUTPUT,
    SETTINGS_FILE,
    TOKEN_OUTPUT,
    TOKENIZER_FILE,
    Network,
)
from snowsift.embedding.pipeline import Pipeline, read_pipeline
from snowsift.embedding.source import EncoderSource
from snowsift.errors import FailedPrecondition, SnowsiftError

# The default's ONNX copy lacks the original's sentence-transformers settings. It is known by its weights, so
# that a download of it into a folder is the same encoder too.
_DEFAULT_WEIGHTS = "e6b382d08c0684462c90b216a27d46afecfca76edfde2d34e40223de335ced78"
_DEFAULT_MAX_TOKENS = 256

_TOOL_SECONDS = 1800
_OUTPUTS = ("last_hidden_state", TOKEN_OUTPUT, POOLED_OUTPUT)
_log = logging.getLogger("snowsift")


def prepare(source: EncoderSource, target: Path) -> None:
    """Fills the empty folder `target`, and proves that what it holds encodes."""
    try:
        _describe(source.name, _gather(source, target), target)
        _quantize(source.name, target)
    except (SnowsiftError, OSError):
        raise
    except Exception as error:
        # onnx, ONNX Runtime and tokenizers report a damaged file with classes that share no base.
        raise FailedPrecondition(
            f"The encoder {source.name} cannot be used: {error}", reason="ENCODER_UNSUPPORTED"
        ) from error


def _gather(source: EncoderSource, target: Path) -> Pipeline:
    hub = None
    if source.folder:
        folder = source.folder
        files = [path.relative_to(folder).as_posix() for depth in ("*", "*/*") for path in folder.glob(depth)]
    else:
        hub = HubModel(source.name)
        folder, files = hub.folder, hub.files
    pipeline = read_pipeline(folder)
    graph = _graph_file(files, pipeline.transformer)
    tokenizer = folder / pipeline.transformer / TOKENIZER_FILE
    if graph and tokenizer.exists() and not pipeline.other_modules:
        if hub:
            hub.fetch([file for file in files if file.startswith(graph)])
        _copy_graph(folder / graph, target)
        shutil.copyfile(tokenizer, target / TOKENIZER_FILE)
        return pipeline
    if not any(file.endswith((".safetensors", ".bin")) for file in files):
        if pipeline.other_modules:
            modules = ", ".join(pipeline.other_modules)
            raise ValueError(f"its module {modules} needs an export, and it has no torch weights to export")
        raise ValueError(f"it has neither {MODEL_FILE} with {TOKENIZER_FILE}, nor torch weights to export")
    if importlib.util.find_spec("sentence_transformers") is None:
        raise FailedPrecondition(
            f"The encoder {source.name} has to be converted to ONNX once, which needs sentence-transformers. "
            "Install it from Snowsift's checkout with: pip install '.[deep]'",
            reason="ENCODER_NEEDS_EXPORT",
        )
    if hub:
        hub.fetch_weights()
    if failure := _run_tool("export", folder, target):
        raise ValueError(f"its export to ONNX {failure}")
    return pipeline


def _graph_file(files: Collection[str], transformer: str) -> str | None:
    """Returns the usual ONNX file, or else the only one."""
    for name in (f"onnx/{MODEL_FILE}", MODEL_FILE):
        if (path := str(PurePosixPath(transformer, name))) in files:
            return path
    graphs = [file for file in files if file.endswith(".onnx")]
    return graphs[0] if len(graphs) == 1 else None


def _copy_graph(graph: Path, target: Path) -> None:
    shutil.copyfile(graph, target / MODEL_FILE)
    tensors = onnx.load(target / MODEL_FILE, load_external_data=False).graph.initializer
    # A graph of over 2 GB keeps its weights in files beside it.
    for name in {item.value for tensor in tensors for item in tensor.external_data if item.key == "location"}:
        if Path(name).name != name:
            raise ValueError("its ONNX file refers to weights outside its own folder")
        shutil.copyfile(graph.with_name(name), target / name)


def _quantize(name: str, target: Path) -> None:
    nodes = onnx.load(target / MODEL_FILE, load_external_data=False).graph.node
    if any(node.op_type == "MatMul" for node in nodes) and (failure := _run_tool("quantize", target)):
        (target / INT8_MODEL_FILE).unlink(missing_ok=True)
        _log.warning(
            "The encoder %s runs in full precision, which is slower: quantizing it %s", name, failure
        )


def _run_tool(module: str, *folders: Path) -> str:
    """Runs a module in its own process, to keep its memory out of a server. Returns how it failed, if so."""
    result = subprocess.run(
        [sys.executable, "-P", "-m", f"snowsift.embedding.{module}", *map(str, folders)],
        env={**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_TOOL_SECONDS,
        check=False,
    )
    last_line = result.stderr.strip().rpartition("\n")[2]
    return f"ended with status {result.returncode}: {last_line}" if result.returncode else ""


def _describe(name: str, pipeline: Pipeline, target: Path) -> None:
    model = onnx.load(target / MODEL_FILE)
    weights = weights_digest(model)
    is_bare_default = weights == _DEFAULT_WEIGHTS and not pipeline.configured
    identity: dict[str, Any] = {
        "pooling": "+".join([*pipeline.pooling, *map(str.lower, pipeline.other_modules)]),
        "max_tokens": _DEFAULT_MAX_TOKENS if is_bare_default else pipeline.max_tokens,
        "lower_case": pipeline.lower_case,
        "prompt": pipeline.prompt,
    }
    settings = {
        "model": name,
        "fingerprint": fingerprint(weights, **identity),
        **identity,
        "pad_id": pipeline.pad_id,
        "output": _output([output.name for output in model.graph.output]),
    }
    del model
    (target / SETTINGS_FILE).write_text(json.dumps(settings), encoding="utf-8")
    # A length limit beyond the model's positions fails here, and not on some user's longest sentence.
    vectors, _ = Network(target, threads=1).encode(["a " * min(settings["max_tokens"], 1024)])
    settings["dimension"] = vectors.shape[1]
    (target / SETTINGS_FILE).write_text(json.dumps(settings, indent=2), encoding="utf-8")


def _output(names: list[str]) -> str:
    for name in _OUTPUTS:
        if name in names:
            return name
    raise ValueError(f"its ONNX file gives {', '.join(names)}, and not {' or '.join(_OUTPUTS)}")
