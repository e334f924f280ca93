"""Snowsift installed away from the checkout, with only the dependencies that it declares."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deploy.programs import UV
from snowsift.ocr.scan import tesseract
from tests import pages
from tests.support import HARMLESS, UNRECORDED, Command, share_bytecode, write_files

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree as it stands."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--message", "Copy"]):
        run("git", *step, cwd=copy)
    return copy


def install(environment, requirement):
    """Returns the package's installed files, by their paths."""
    there = ["--python", environment / "bin" / "python"]
    run(UV, "pip", "uninstall", *there, "snowsift")
    run(UV, "pip", "install", *there, "--constraint", ROOT / "requirements.lock", requirement)
    files = [environment / "bin" / "snowsift", *environment.glob("lib/*/site-packages/snowsift/**/*")]
    return {path: path.read_bytes() for path in files if path.is_file()}


def test_a_wheel_and_git_install_the_same_and_it_ingests_reviews_trains_and_predicts(repository, tmp_path):
    environment, scripts = tmp_path / "env", tmp_path / "env" / "bin"
    run(UV, "venv", "--python", sys.executable, environment)
    run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path / "dist", repository)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    from_git = install(environment, f"git+{repository.as_uri()}")
    assert len(from_git) > 100 and install(environment, wheel) == from_git
    share_bytecode(environment)
    snowsift = Command(tmp_path / "home", [scripts / "snowsift"], PATH=str(scripts))

    folder = write_files(tmp_path / "in", {"a.txt": HARMLESS})
    pages.write_image(folder / "b.png", UNRECORDED)
    refused = snowsift("ingest", "claims", folder, status=1).stderr
    assert re.search(r"b\.png: .*`.* install .*tesseract.*`", refused) and "1 added" in refused

    (scripts / "tesseract").symlink_to(tesseract.find())
    assert "b.png: read" in snowsift("document", "retry", "claims").stderr
    snowsift.create_concept("claims")
    snowsift("review", "unrecorded", keys="y\nn\n")
    snowsift("train", "unrecorded")
    stated = "There is no documentation of the pulse in the chart."
    new = write_files(tmp_path / "new", {"c.txt": f"{stated} {HARMLESS}"})
    assert [(row["text"], row["status"]) for row in snowsift.rows("predict", "unrecorded", new)] == [
        (stated, "flagged")
    ]
    snowsift("report", "unrecorded", "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert "make install-deep" in snowsift("train", "unrecorded", "--recipe", "deep", status=1).stderr
