"""Generates the typed gRPC stubs from protos/, or with --check fails when the committed ones differ."""

import argparse
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROTOS = ROOT / "protos"
PACKAGE = ROOT / "services"
GOOGLEAPIS = ROOT / ".tools" / "googleapis"
STUB_FOLDERS = ("snowsift/v1", "snowsift/internal")
IMPORTED = (
    "api/annotations",
    "api/client",
    "api/field_behavior",
    "api/http",
    "api/launch_stage",
    "longrunning/operations_proto",
    "rpc/status",
)


def stage_googleapis() -> None:
    """Copies the protos that ours import out of googleapis-common-protos, under their canonical names."""
    for name in IMPORTED:
        target = GOOGLEAPIS / "google" / f"{name.removesuffix('_proto')}.proto"
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(sysconfig.get_path("purelib"), "google", f"{name}.proto"), target)


def generate(out: Path) -> dict[Path, str]:
    """Returns the text of every stub file, by its path within the package."""
    scripts = Path(sysconfig.get_path("scripts"))
    command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}", f"-I{GOOGLEAPIS}"]
    command += [f"--plugin={scripts / f'protoc-gen-{plugin}'}" for plugin in ("mypy", "mypy_grpc")]
    command += [f"--python_out={out}", f"--grpc_python_out={out}"]
    command += [f"--mypy_out=quiet:{out}", f"--mypy_grpc_out=quiet,only_sync:{out}"]
    subprocess.run([*command, *sorted(map(str, PROTOS.rglob("*.proto")))], check=True)
    for folder in STUB_FOLDERS:
        for package in (out / folder).glob("**/"):
            (package / "__init__.py").write_text('"""Generated from protos/ by `make stubs`."""\n')
    return stubs_in(out)


def stubs_in(root: Path) -> dict[Path, str]:
    files = (path for folder in STUB_FOLDERS for path in (root / folder).rglob("*.py*"))
    return {path.relative_to(root): path.read_text() for path in files if path.suffix != ".pyc"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    stage_googleapis()
    with tempfile.TemporaryDirectory() as out:
        fresh = generate(Path(out))
    present = stubs_in(PACKAGE)
    stale = sorted(path for path in fresh.keys() | present.keys() if fresh.get(path) != present.get(path))
    if check and stale:
        sys.exit(f"These stubs differ from protos/. Run `make stubs`: {', '.join(map(str, stale))}")
    for path in stale:
        target = PACKAGE / path
        if path in fresh:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(fresh[path])
        else:
            target.unlink()


if __name__ == "__main__":
    main()
