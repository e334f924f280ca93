"""What users stored with each release opens whole. `make.py` wrote each folder here with that release."""

import json
import shutil
from pathlib import Path

import pytest

from snowsift.client import Client
from snowsift.v1.inference_pb2 import STATUS_CONFIRMED
from tests.releases.make import CONCEPT, contents
from tests.support import Command, idle, new_concept

# The encoder's 8-bit arithmetic differs a little between processors.
TOLERANCE = 0.03


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


def assert_whole(client, expected):
    found = contents(client)
    assert found["documents"].items() >= expected["documents"].items()
    assert found["answers"] == expected["answers"]
    assert found["cursors"][: len(expected["cursors"])] == expected["cursors"]
    old = {key: found["findings"].get(key) for key in expected["findings"]}
    assert old == pytest.approx(expected["findings"], abs=TOLERANCE)
    assert sorted(each.name for each in client.corpora()) == ["corpora/Claims", "corpora/claims"]
    assert client.model(CONCEPT).promoted and len(list(client.audits(CONCEPT))) == 1
    replies = [each for each in client.findings(CONCEPT) if each.occurrence.text == "No."]
    assert [each.case_id for each in replies if each.status == STATUS_CONFIRMED] == ["smith"]


def test_a_store_opens_whole_and_ends_its_unfinished_import(release, expected, tmp_path):
    shutil.unpack_archive(release / "home.tar.xz", tmp_path / "home")
    with Client(home=tmp_path / "home", user="ann") as client:
        idle(client, "claims")
        assert_whole(client, expected)
        assert client.read_document("claims", "late.txt").text == "\n\n".join(expected["probe"])
        assert client.undo(CONCEPT).occurrence.text == "No."
        assert client.train(CONCEPT).version == 2
        client.rename_corpus("Claims", "other")
        assert [each.occurrence.document_id for each in client.search("other", "corpus")] == ["other.txt"]
    assert "FAILED" not in Command(tmp_path / "home")("doctor").stdout


def test_a_backup_is_restored_whole(release, expected, tmp_path):
    shutil.unpack_archive(release / "backup.tar.xz", tmp_path / "backup")
    Command(tmp_path / "home")("restore", tmp_path / "backup")
    with Client(home=tmp_path / "home") as client:
        assert_whole(client, expected)


def test_each_kind_of_model_file_scores_as_it_did(release, expected, tmp_path):
    snowsift = Command(tmp_path / "home")
    with Client(home=snowsift.home) as client:
        concept = new_concept(client, client.create_corpus("c"))
        for recipe, scores in expected["scores"].items():
            version = client.import_model(concept, (release / f"{recipe}.zip").read_bytes()).version
            predictions = client.predict(concept, expected["probe"], version=version)
            assert [each.summary.best.score for each in predictions] == pytest.approx(scores, abs=TOLERANCE)
        for recipe, extractions in expected["extractions"].items():
            client.import_gwas_model(recipe, (release / f"gwas-{recipe}.zip").read_bytes())
            rows = snowsift.rows("gwas", "extract", recipe, release / "articles")
            assert {row["pmid"]: [row["traits"], row["samples"]] for row in rows} == extractions
