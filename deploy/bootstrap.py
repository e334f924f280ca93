"""Installs uv into .tools. `make install` runs this first, and pip's own configuration names the index."""

import importlib.util
import shutil
import subprocess
import sys
import venv
from pathlib import Path

UV = "uv==0.13.15"
FOLDER = Path(__file__).resolve().parent.parent / ".tools" / "uv"


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Snowsift needs Python 3.11 or newer. Name one, as in: make demo PYTHON=python3.11")
    python = str(FOLDER / "bin" / "python")
    # Debian and Ubuntu ship Python without ensurepip. Any other pip can then install into the new folder.
    if has_ensurepip := importlib.util.find_spec("ensurepip") is not None:
        pip = [python, "-m", "pip"]
    elif other_pip := shutil.which("pip3") or shutil.which("pip"):
        pip = [other_pip, "--python", python]
    else:
        sys.exit("Snowsift needs pip. On Debian and Ubuntu, install the package python3-venv or python3-pip.")
    venv.create(FOLDER, clear=True, symlinks=True, with_pip=has_ensurepip)
    install = ["install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:", UV]
    subprocess.run([*pip, *install], check=True)


if __name__ == "__main__":
    main()
