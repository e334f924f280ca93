"""A fingerprint identifies an encoder.

Stored models record it, so its value for a given model never changes.
"""

import hashlib
import json

import numpy as np
import onnx

# Anything smaller is a constant that an exporter made, such as a scale or an epsilon.
_LEAST_WEIGHTS = 16


def weights_digest(model: onnx.ModelProto) -> str:
    """Returns a hash of the learned numbers that is the same whichever tool wrote the graph.

    Exporters rename, reorder and transpose tensors, merge equal ones and drop those that are all zeros or
    ones. So this hashes the set of tensors that are not uniform, each by its sorted values.
    """
    constants = [
        attribute.t
        for node in model.graph.node
        if node.op_type == "Constant"
        for attribute in node.attribute
        if attribute.name == "value"
    ]
    digests = set()
    for tensor in [*model.graph.initializer, *constants]:
        values = onnx.numpy_helper.to_array(tensor).ravel()
        # Wide integers are positions and shapes. Narrow ones are the weights of a quantized file.
        if values.size < _LEAST_WEIGHTS or values.dtype in (np.int64, np.int32, np.bool_):
            continue
        bits = np.sort(values.astype("<f4").view("<u4"))
        if bits[0] != bits[-1]:
            digests.add(hashlib.sha256(bits.data).digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def fingerprint(weights: str, *, pooling: str, max_tokens: int, lower_case: bool, prompt: str) -> str:
    """Returns a hash of everything that decides a text's vector, apart from precision."""
    parts = json.dumps([weights, pooling, max_tokens, lower_case, prompt])
    return hashlib.sha256(parts.encode()).hexdigest()[:32]
