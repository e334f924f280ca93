"""Writes a prepared encoder's 8-bit graph, and keeps it only if its vectors stay close to the original's.

Run as a program, because ONNX Runtime's tools take much memory and change `sys.path` and the root logger.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from snowsift.embedding.network import INT8_MODEL_FILE, MODEL_FILE, Network, runtime

LEAST_COSINE = 0.98
_PROBES = (
    "No fracture.",
    "Allergies: penicillin (hives), latex.",
    "BP 142/88, HR 71, SpO2 96% on room air",
    "The wound was closed in layers, and the sponge count was correct at the end of the operation.",
    "Either party may end this agreement on ninety days' written notice.",
    "We genotyped 2,418 cases and 5,102 controls of European ancestry, and replicated three of the loci.",
    "She was told to come back if the fever returns, if the pain gets worse, or if she cannot keep fluids "
    "down, and she agreed to see her own doctor within a week so that the dose can be reviewed.",
)


def quantize(folder: Path) -> None:
    runtime()
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model

    options = FusionOptions("bert")
    # On a CPU these two fused kernels are slower than their parts.
    options.enable_skip_layer_norm = options.enable_embed_layer_norm = False
    with TemporaryDirectory(dir=folder) as scratch:
        fused, quantized = Path(scratch, "fused.onnx"), Path(scratch, INT8_MODEL_FILE)
        graph = optimize_model(str(folder / MODEL_FILE), "bert", opt_level=0, optimization_options=options)
        graph.save_model_to_file(str(fused))
        quantize_dynamic(
            fused,
            quantized,
            op_types_to_quantize=["MatMul", "Attention"],
            per_channel=True,
            # Weights of 8 bits would overflow the sums of processors without VNNI.
            reduce_range=True,
            extra_options={"DefaultTensorType": 1},
        )
        quantized.rename(folder / INT8_MODEL_FILE)
    exact, quick = (
        Network(folder, threads=1, exact=is_exact).encode(_PROBES)[0] for is_exact in (True, False)
    )
    if not (exact * quick).sum(axis=1).mean() >= LEAST_COSINE:
        raise ValueError("the 8-bit graph's vectors are too far from the original's")


if __name__ == "__main__":
    quantize(Path(sys.argv[1]))
