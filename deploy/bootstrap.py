"""Installs uv into .tools, with nothing but the standard library. `make install` runs it first."""

import hashlib
import importlib.util
import re
import subprocess
import sys
import tempfile
import urllib.request
import venv
from pathlib import Path
from urllib.parse import urljoin

UV = "uv==0.13.15"
PIP_VERSION = "25.2"
PIP_SHA256 = "6d67a2b4e7f14d8b31b8b52648866fa717f45a1eb70e83002f4331d07e953717"
FOLDER = Path(__file__).resolve().parent.parent / ".tools" / "uv"


def download_pip(folder: Path) -> Path:
    """pip, which runs straight from its wheel. Debian and Ubuntu ship Python without it."""
    index = "https://pypi.org/simple/pip/"
    name = f"pip-{PIP_VERSION}-py3-none-any.whl"
    with urllib.request.urlopen(index, timeout=60) as page:
        link = re.findall(f'href="([^"#]*/{re.escape(name)})', page.read().decode())[0]
    with urllib.request.urlopen(urljoin(index, link), timeout=60) as download:
        wheel = download.read()
    if hashlib.sha256(wheel).hexdigest() != PIP_SHA256:
        sys.exit(f"The download of {name} has the wrong hash.")
    (folder / name).write_bytes(wheel)
    return folder / name / "pip"


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Snowsift needs Python 3.11 or newer. Name one, as in: make demo PYTHON=python3.11")
    has_pip = importlib.util.find_spec("ensurepip") is not None
    venv.create(FOLDER, clear=True, symlinks=True, with_pip=has_pip)
    with tempfile.TemporaryDirectory() as folder:
        pip = ["-m", "pip"] if has_pip else [str(download_pip(Path(folder)))]
        install = ["install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:", UV]
        subprocess.run([FOLDER / "bin" / "python", *pip, *install], check=True)


if __name__ == "__main__":
    main()
