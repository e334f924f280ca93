"""Installs programs from conda-forge into .tools, without root."""

import fcntl
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
UV = TOOLS / "uv" / "bin" / "uv"


def install(name: str, *specs: str, wheels: Sequence[str] = ()) -> Path:
    """Returns the folder that holds these conda-forge packages, after installing them if need be.

    `wheels` are arguments of `pip install`, for the Python that `specs` must then include.
    """
    prefix = TOOLS / name
    stamp = prefix / ".installed"
    wanted = "\n".join([*specs, *wheels])

    def installed() -> bool:
        return stamp.exists() and stamp.read_text() == wanted

    # Asked before locking too, so that a finished .tools need not be writable.
    if installed():
        return prefix
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed():
            print(f"Installing {name} into {prefix}", file=sys.stderr)
            # What an interrupted install left behind cannot be trusted.
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run(
                [sys.executable, "-m", "deploy.conda", prefix, *specs], cwd=TOOLS.parent, check=True
            )
            if wheels:
                _install_wheels(prefix, wheels)
            stamp.write_text(wanted)
    return prefix


def _install_wheels(prefix: Path, wheels: Sequence[str]) -> None:
    if not UV.exists():
        raise FileNotFoundError(f"{UV} is missing: run `make install` first")
    # The checkout's own uv settings describe another environment, with other pins.
    subprocess.run(
        [UV, "pip", "install", "--quiet", "--python", prefix / "bin" / "python", *wheels],
        cwd=prefix.anchor,
        env={**os.environ, "UV_SYSTEM_CERTS": "1"},
        check=True,
    )


def main() -> None:
    """Puts Tesseract beside the `snowsift` command, where it is looked for first, unless PATH has one."""
    link = Path(sysconfig.get_path("scripts"), "tesseract")
    if not link.exists() and not shutil.which("tesseract"):
        link.unlink(missing_ok=True)
        link.symlink_to(install("tesseract", "tesseract 5.*") / "bin" / "tesseract")


if __name__ == "__main__":
    main()
