"""Installs programs from conda-forge into .tools, without root."""

import asyncio
import shutil
import sys
import sysconfig
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent / ".tools"


def install(name: str, *specs: str) -> Path:
    """The folder that holds these conda-forge packages, installed there unless they already are."""
    prefix = TOOLS / name
    stamp = prefix / ".installed"
    if not stamp.exists() or stamp.read_text() != "\n".join(specs):
        print(f"Installing {name} into {prefix}", file=sys.stderr)
        asyncio.run(_install(prefix, specs))
        stamp.write_text("\n".join(specs))
    return prefix


async def _install(prefix: Path, specs: tuple[str, ...]) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


def main() -> None:
    """Puts Tesseract beside the `snowsift` command, where it is looked for first, unless PATH has one."""
    link = Path(sysconfig.get_path("scripts"), "tesseract")
    if not link.exists() and not shutil.which("tesseract"):
        link.unlink(missing_ok=True)
        link.symlink_to(install("tesseract", "tesseract 5.*") / "bin" / "tesseract")


if __name__ == "__main__":
    main()
