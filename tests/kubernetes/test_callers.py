"""Runs the examples of docs/integrate/grpc.md as they stand, without Snowsift's own client."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from deploy import programs
from tests.kubernetes.chart import ROOT

pytestmark = pytest.mark.slow
GRPCURL, GENERATE, PROGRAM = re.findall(
    r"(?s)```\w+\n(.*?)```", (ROOT / "docs/integrate/grpc.md").read_text()
)
FOUND = "There is no documentation of the pulse in the chart."


@pytest.fixture
def follow(release, admin, concept, tmp_path):
    for role in ("ingester", "reader"):
        admin.grant("claims", "user:records", role)
    settings = {
        "SNOWSIFT_SERVER": release.address,
        "SNOWSIFT_TOKEN": admin.create_token("records").secret,
        "SNOWSIFT_TLS_CA": str(release.ca),
    }

    def run(script, folder):
        inherited = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        environment = inherited | settings | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
        command = ["bash", "-euc", script.replace("undocumented", "unrecorded")]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_grpcurl_ingests_and_predicts(follow, admin):
    printed = follow(GRPCURL, programs.install("grpcurl", "grpcurl 1.*") / "bin")
    assert "OUTCOME_ADDED" in printed and FOUND in printed
    assert [hit.occurrence.document_id for hit in admin.search("claims", "wound care in")] == ["letter.txt"]


def test_a_client_generated_from_the_protos_ingests_and_predicts(follow, admin, tmp_path):
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = f'pip() {{ UV_SYSTEM_CERTS=1 "{programs.UV}" pip "$@" --python env/bin/python; }}'
    printed = follow(f"{pip}\n{GENERATE}\npython - <<'END'\n{PROGRAM}END", tmp_path / "env" / "bin")
    assert printed.startswith("imported\n") and FOUND in printed
    assert admin.document("claims", "note.txt").revision == 1
