"""This module runs Triton Inference Server from NVIDIA's wheel, with the Python back end."""

import os
import platform
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from deploy import programs
from deploy.servers.loopback import HOST, http_status
from deploy.servers.server import Server, ServerError

MODEL = "encoder"

_SHARED_MEMORY = Path("/dev/shm")


class Triton(Server):
    name = "triton"
    python = "3.11"

    def __init__(self, folder: Path, repository: Path) -> None:
        super().__init__(folder)
        self.repository = repository.resolve()

    @staticmethod
    def available() -> bool:
        """Returns whether NVIDIA builds the server for this system."""
        return sys.platform == "linux" and platform.machine() == "x86_64"

    @staticmethod
    def requirements() -> list[str]:
        """Pins the checkout's own ONNX Runtime, since another version gives slightly other 8-bit vectors."""
        return ["numpy<2", *(f"{name}=={version(name)}" for name in ("onnxruntime", "tokenizers"))]

    @classmethod
    def install(cls) -> Path:
        if not cls.available():
            raise ServerError("Triton is built only for Linux on x86-64")
        # A Python of its own: the backend needs a shared libpython, and crashes with numpy 2.
        wheels = ["nvidia-pytriton==0.7.*", *cls.requirements()]
        return programs.install(f"triton-{cls.python}", f"python {cls.python}.*", wheels=wheels)

    def prepare(self) -> None:
        # A server that crashed had no clean-up.
        self.clean_up()

    def program(self) -> list[str]:
        """Returns the command that stands for the `tritonserver` of NVIDIA's image."""
        # The wheel has a stub for each Python, and the backend looks for the right one beside itself.
        stub = self._home / "backends" / "python" / "triton_python_backend_stub"
        with suppress(FileExistsError):
            stub.hardlink_to(self._home / "python_backend_stubs" / self.python / stub.name)
        return [
            str(self._home / "bin" / "tritonserver"),
            f"--backend-directory={self._home / 'backends'}",
            f"--backend-config=python,shm-region-prefix-name={self._region_prefix}",
        ]

    def command(self) -> list[str]:
        return [
            *self.program(),
            f"--model-repository={self.repository}",
            f"--grpc-address={HOST}",
            f"--grpc-port={self.port()}",
            f"--http-address={HOST}",
            f"--http-port={self.port('http')}",
            f"--metrics-address={HOST}",
            f"--metrics-port={self.port('metrics')}",
            "--exit-timeout-secs=3",
        ]

    def environment(self) -> dict[str, str]:
        prefix = self.install()
        # The GPU's settings are inherited, those of the checkout's Python are not.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
        libraries = [str(prefix / "lib"), os.environ.get("LD_LIBRARY_PATH")]
        return inherited | {
            "PATH": os.pathsep.join([str(prefix / "bin"), os.defpath]),
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
            "PYTHONHOME": str(prefix),
            "PYTHONNOUSERSITE": "1",
            "ORT_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_OFFLINE": "1",
        }

    def healthy(self) -> bool:
        # Triton opens its gRPC port before this one.
        return http_status("GET", self.port("http"), f"/v2/models/{MODEL}/ready") == 200

    def shared_memory(self) -> list[Path]:
        """Returns the regions through which this server talks to its models."""
        return sorted(_SHARED_MEMORY.glob(f"{self._region_prefix}*"))

    def clean_up(self) -> None:
        for region in self.shared_memory():
            region.unlink(missing_ok=True)

    @property
    def _home(self) -> Path:
        return self.install() / "lib" / f"python{self.python}" / "site-packages" / "pytriton" / "tritonserver"

    @property
    def _region_prefix(self) -> str:
        return f"snowsift-triton-{self.secret('shared-memory')}-"
