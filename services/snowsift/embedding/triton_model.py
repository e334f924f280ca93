"""This module runs the encoder in Triton's Python back end. A repository holds it as `model.py`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import triton_python_backend_utils as triton

if TYPE_CHECKING:
    from snowsift.embedding.network import STATIC_FILE, Network
else:
    # Snowsift is not installed on the server: the repository has a copy of the module beside this one.
    from network import STATIC_FILE, Network


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        gpu = int(args["model_instance_device_id"]) if args["model_instance_kind"] == "GPU" else None
        threads = int(os.environ.get("SNOWSIFT_TRITON_THREADS") or len(os.sched_getaffinity(0)))
        self._network = Network(Path(__file__).parent, threads=threads, gpu=gpu)
        on_cpu = f"{threads} CPU threads in {'8 bits' if self._network.in_8_bits else 'full precision'}"
        place = "the GPU in half precision" if self._network.on_gpu else on_cpu
        triton.Logger.log_info(f"{self._network.settings['model']} runs on {place}")

    def execute(self, requests: list[Any]) -> list[Any]:
        """Encodes the requests that Triton has merged as one, and gives each its rows back."""
        groups = [triton.get_input_tensor_by_name(request, "TEXT").as_numpy().ravel() for request in requests]
        texts = [text.decode(errors="replace") for group in groups for text in group]
        try:
            vectors, truncated = self._network.encode(texts)
        except Exception as error:
            # Triton would log the exception's message, which could quote a text.
            failure = f"encoding failed with {type(error).__name__}"
            return [triton.InferenceResponse(error=triton.TritonError(failure)) for _ in requests]
        outputs = {
            "VECTOR": vectors,
            "TRUNCATED": np.isin(np.arange(len(texts)), truncated)[:, None],
            "FINGERPRINT": np.full((len(texts), 1), self._network.settings["fingerprint"].encode(), object),
        }
        outputs["STATIC"] = np.full((len(texts), 1), b"", object)
        ends = np.cumsum([len(group) for group in groups])
        for request, end in zip(requests, ends, strict=True):
            if triton.get_input_tensor_by_name(request, "SEND_STATIC") is not None:
                outputs["STATIC"][end - 1, 0] = Path(__file__).with_name(STATIC_FILE).read_bytes()
        return [
            triton.InferenceResponse(
                [triton.Tensor(name, rows[end - len(group) : end]) for name, rows in outputs.items()]
            )
            for group, end in zip(groups, ends, strict=True)
        ]
