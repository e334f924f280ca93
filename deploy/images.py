"""`python -m deploy.images [NAME...]` builds the images with buildah, and prints their sizes.

It needs root, but no container engine and no registry. Nothing is pulled: where the Dockerfile's base is not
in this checkout's image storage, Debian with its own Python stands in for it.
"""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STORAGE = ROOT / ".images"
BUILDAH = ["buildah", "--root", str(STORAGE / "storage"), "--runroot", str(STORAGE / "run")]
NAMES = ("entry", "services", "ocr", "embedding", "trainer", "deep", "triton")
STAND_IN = "localhost/debian-python"
_DEBIAN = "bookworm"  # Its Python is 3.11, like that of the Dockerfile's base.
_PACKAGES = "ca-certificates,python3-pip,python3-venv,python-is-python3"
_AUTHORITIES = "etc/ssl/certs/ca-certificates.crt"


def buildah(*arguments: object) -> str:
    command = [*BUILDAH, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def tag(name: str) -> str:
    return f"localhost/snowsift/{name}"


def is_stored(image: str) -> bool:
    command = [*BUILDAH, "inspect", "--type", "image", image]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def configuration(image: str) -> dict[str, list[str]]:
    """Returns an image's entry point, variables and user, under the names of the OCI's format."""
    return dict(json.loads(buildah("inspect", "--type", "image", image))["OCIv1"]["config"])


def megabytes(image: str) -> int:
    """Returns the size of an image's layers, unpacked."""
    manifest = json.loads(json.loads(buildah("inspect", "--type", "image", image))["Manifest"])
    return round(sum(layer["size"] for layer in manifest["layers"]) / 1e6)


def make_stand_in() -> None:
    """Stores a base like the slim Python image, with the authorities that this machine trusts."""
    with tempfile.TemporaryDirectory(dir=STORAGE) as name:
        root = Path(name, "root")
        command = ["debootstrap", "--variant=minbase", f"--include={_PACKAGES}", _DEBIAN, str(root)]
        subprocess.run([*command, *filter(None, [os.environ.get("DEBIAN_MIRROR")])], check=True)
        _store_base(root)


def _store_base(root: Path) -> None:
    for pattern in ("usr/lib/python3*/EXTERNALLY-MANAGED", "var/cache/apt/**/*.*", "var/lib/apt/lists/*_*"):
        for path in list(root.glob(pattern)):
            path.unlink()
    for folder in ("doc", "info", "locale", "man"):
        for path in list((root / "usr" / "share" / folder).rglob("*")):
            if path.is_file():
                path.unlink()
    shutil.copy(ssl.get_default_verify_paths().cafile or f"/{_AUTHORITIES}", root / _AUTHORITIES)
    container = buildah("from", "scratch")
    try:
        buildah("add", "--quiet", container, root, "/")
        programs = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        buildah("config", "--env", programs, "--env", f"PIP_CERT=/{_AUTHORITIES}", container)
        buildah("commit", "--quiet", container, STAND_IN)
    finally:
        buildah("rm", container)


def build(name: str) -> str | None:
    """Builds an image and returns the name of its base, or returns None if there is no base for it."""
    file = ROOT / "docker" / ("triton.Dockerfile" if name == "triton" else "Dockerfile")
    ((argument, base),) = re.findall(r"(?m)^ARG (\w+_IMAGE)=(\S+)", file.read_text())
    if not is_stored(base):
        if name == "triton":
            return None
        if not is_stored(base := STAND_IN):
            make_stand_in()
    options = [f"--build-arg={argument}={base}", f"--build-arg=IMAGE={name}", *_mirrors()]
    command = ["bud", "--isolation=chroot", "--pull-never", *options, f"--file={file}", f"--tag={tag(name)}"]
    subprocess.run([*BUILDAH, *command, str(ROOT)], check=True, stdout=sys.stderr)
    buildah("rmi", "--prune")
    return str(base)


def _mirrors() -> list[str]:
    """Passes on the index and the wheels that this machine's pip uses."""
    options = []
    if index := os.environ.get("PIP_INDEX_URL"):
        options.append(f"--build-arg=PIP_INDEX_URL={index}")
    if links := os.environ.get("PIP_FIND_LINKS", "").split():
        options.append(f"--build-arg=UV_FIND_LINKS={','.join(links)}")
        options += [f"--volume={link}:{link}:ro" for link in links if Path(link).is_dir()]
    return options


def main() -> None:
    names = sys.argv[1:] or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        sys.exit(f"There is no image {unknown[0]}. Choose from: {', '.join(NAMES)}.")
    if os.geteuid() != 0 or not all(map(shutil.which, ("buildah", "debootstrap"))):
        sys.exit("This needs root, and the programs buildah and debootstrap.")
    STORAGE.mkdir(exist_ok=True)
    try:
        # A run that was cut off leaves containers, which would keep the old images from being removed.
        buildah("rm", "--all")
        bases = {name: build(name) for name in names}
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed with status {error.returncode}. Its own message is above.")
    for name, base in bases.items():
        if base:
            print(f"{name:10}{megabytes(tag(name)):6} MB, of which {megabytes(base)} are {base}")
        else:
            print(f"{name:10}not built, since its base is not in {STORAGE}")


if __name__ == "__main__":
    main()
