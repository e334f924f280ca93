"""This script fails if the base has another CUDA than ONNX Runtime, which would leave the GPU unused."""

import os
import sys

from onnxruntime.capi.build_and_package_info import cuda_version

if __name__ == "__main__":
    needed, present = (each.partition(".")[0] for each in (cuda_version, os.environ.get("CUDA_VERSION", "")))
    if present and present != needed:
        sys.exit(f"docker/triton.lock is for CUDA {needed}, and TRITON_IMAGE has CUDA {present}.")
