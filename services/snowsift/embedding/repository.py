"""Writes the Triton model repository for an encoder."""

import shutil
from dataclasses import asdict
from importlib import resources
from pathlib import Path

import onnx
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from snowsift.embedding.cache import static_file, verified
from snowsift.embedding.encoder import EncoderInfo
from snowsift.embedding.network import (
    HALF_MODEL_FILE,
    INT8_MODEL_FILE,
    MODEL_FILE,
    SETTINGS_FILE,
    STATIC_FILE,
    runtime,
)
from snowsift.embedding.triton import MODEL_NAME
from snowsift.errors import FailedPrecondition, os_errors_as
from snowsift.system import cores

MAX_BATCH_SIZE = 256

_CODE = {"triton_model.py": "model.py", "network.py": "network.py"}
_REQUIREMENTS = """\
# For the Python that Triton's back end runs. With a GPU, install onnxruntime-gpu in place of onnxruntime.
numpy<2
onnxruntime>=1.22,<2
tokenizers>=0.22,<1
"""


def build_repository(model: str, cache: Path, folder: Path, *, exact: bool = False) -> None:
    """Writes `folder/encoder`, which needs neither Snowsift nor the network. Other models there are kept."""
    source = verified(model, cache)
    target = folder / MODEL_NAME
    if target.exists() and not (target / "1" / SETTINGS_FILE).exists():
        raise FailedPrecondition(
            f"{target} exists and was not written by Snowsift. Remove it, or choose another folder.",
            reason="FOLDER_IN_USE",
        )
    # Triton passes over hidden folders, so it never loads half a model.
    staging = folder / f".{MODEL_NAME}.partial"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        failure = f"The model repository cannot be written to {folder}"
        with os_errors_as(FailedPrecondition, failure, "FOLDER_UNWRITABLE"):
            _write(source.folder, source.info, staging, exact)
            (staging / "1" / STATIC_FILE).write_bytes(static_file(source, cores.usable()))
            if target.exists():
                shutil.rmtree(target)
            staging.rename(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def has_current_code(folder: Path) -> bool:
    """Returns whether a repository holds this release's encoding code."""
    ours, version = resources.files("snowsift.embedding"), folder / MODEL_NAME / "1"
    return all(
        (version / copy).is_file() and (version / copy).read_bytes() == ours.joinpath(name).read_bytes()
        for name, copy in _CODE.items()
    )


def _write(source: Path, info: EncoderInfo, target: Path, exact: bool) -> None:
    version = target / "1"
    shutil.copytree(source, version, ignore=shutil.ignore_patterns(INT8_MODEL_FILE) if exact else None)
    for name, copy in _CODE.items():
        (version / copy).write_bytes(resources.files("snowsift.embedding").joinpath(name).read_bytes())
    _write_half_precision(version / MODEL_FILE, version / HALF_MODEL_FILE)
    (target / "config.pbtxt").write_text(_config(info), encoding="utf-8")
    (target / "requirements.txt").write_text(_REQUIREMENTS, encoding="utf-8")


def _write_half_precision(source: Path, target: Path) -> None:
    runtime()
    from onnxruntime.transformers.float16 import convert_float_to_float16

    # Given a path and not a model, it also takes a graph of over 2 GB.
    half = convert_float_to_float16(str(source), keep_io_types=True)
    onnx.save(half, target, save_as_external_data=True, location=f"{target.name}.data")
    shutil.copymode(target, f"{target}.data")


def _config(info: EncoderInfo) -> str:
    """Returns Triton's config. It has no instance group, so the model runs on every GPU, or else the CPU."""
    config = model_config_pb2.ModelConfig(
        name=MODEL_NAME,
        backend="python",
        max_batch_size=MAX_BATCH_SIZE,
        input=[
            {"name": "TEXT", "data_type": "TYPE_STRING", "dims": [1]},
            {"name": "SEND_STATIC", "data_type": "TYPE_BOOL", "dims": [1], "optional": True},
        ],
        output=[
            {"name": "VECTOR", "data_type": "TYPE_FP32", "dims": [info.dimension]},
            {"name": "TRUNCATED", "data_type": "TYPE_BOOL", "dims": [1]},
            {"name": "FINGERPRINT", "data_type": "TYPE_STRING", "dims": [1]},
            {"name": "STATIC", "data_type": "TYPE_STRING", "dims": [1]},
        ],
        # Requests that arrive while the model is busy are merged. A lone one is not held back.
        dynamic_batching={},
        parameters={name: {"string_value": str(value)} for name, value in asdict(info).items()},
    )
    return text_format.MessageToString(config)
