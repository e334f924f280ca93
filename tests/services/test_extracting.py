"""Several concepts and tables run in one call, and give what each gives alone."""

import json
import re
import uuid
from pathlib import Path
from unittest.mock import patch

import pytest

from snowsift import names
from snowsift.cli.main import app as commands
from snowsift.client import Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.corpus_access.shards import ShardStore
from snowsift.inference.extractors import Extractor
from snowsift.ocr.reader import Reader
from snowsift.v1.inference_pb2 import STATUS_FLAGGED, STATUS_NOT_FULLY_READ
from tests import hl7v2
from tests.registry import SITES, SMOKER, SMOKES, report, trained_table
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, write_files

TEXT = f"{report('LUNG', smokes=True)}\n\n{UNRECORDED}"
PAGE = Path(__file__).parents[2] / "docs" / "integrate" / "python.md"


@pytest.fixture(scope="module")
def ward(endpoint, tmp_path_factory):
    """A corpus with two promoted concepts, a promoted table and a draft. Most have been renamed."""
    with Client(endpoint.address, token=endpoint.token) as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        client.promote(trained_table(client, corpus, tmp_path_factory.mktemp("table")), 1)
        put(client, corpus, "a.txt", TEXT)
        for name, wanted in (("unrecorded", UNRECORDED), ("first", SMOKES), ("draft", HARMLESS)):
            concept = new_concept(client, corpus, [wanted], name)
            for sentence in client.read_document(corpus, "a.txt").sentences:
                client.answer(concept, sentence, sentence.text == wanted)
            model = client.train(concept)
            if name != "draft":
                client.promote(concept, model.version)
        client.rename_concept(f"{corpus}/concepts/first", "smoking")
        client.rename_corpus(corpus, renamed := f"{names.last(corpus)}-renamed")
        return renamed


def values(row):
    return {cell.column: [value.text for value in cell.values] for cell in row.cells}


def test_all_promoted_models_give_what_each_gives_alone_from_one_reading(client, ward, tmp_path):
    path = write_files(tmp_path, {"new.txt": TEXT}) / "new.txt"
    with (
        patch.object(Reader, "read", autospec=True, side_effect=Reader.read) as read,
        patch.object(ShardStore, "new_shard", autospec=True, side_effect=ShardStore.new_shard) as encode,
    ):
        found = client.extract_file(ward, path, case="7")
    assert (read.call_count, encode.call_count) == (1, 1)
    assert found.concepts == {
        name: client.predict_file(f"{ward}/{name}", path, case="7") for name in ("smoking", "unrecorded")
    }
    assert found.concepts["smoking"].summary.best.occurrence.text == SMOKES
    assert found.tables == {"registry": client.fill_files(f"{ward}/registry", [path], case="7").row}
    assert values(found.tables["registry"]) == {"Site": ["LUNG"], SMOKER: ["Yes"]}


@only_on_sqlite
def test_texts_and_named_models(client, ward):
    texts, named = (
        [UNRECORDED, "", report("SKIN")],
        ["draft", f"corpora/{ward}/concepts/smoking/models/1", "registry"],
    )
    found = client.extract(ward, texts, models=named, ignore_answers=True)
    for name in ("draft", "smoking"):
        assert [each.concepts[name] for each in found] == client.predict(
            f"{ward}/{name}", texts, ignore_answers=True
        )
    assert list(found[0].concepts) == ["draft", "smoking"]
    assert found[2].tables["registry"].cells[0].values[0].passage.text == SITES["SKIN"]
    assert found[1].tables["registry"].cells[0].cause == "It has no text."


@only_on_sqlite
def test_wrong_choices_are_refused(client, ward, corpus):
    with pytest.raises(FailedPrecondition, match="no promoted model"):
        client.extract(corpus, [TEXT])
    for name, models in ((ward, ["absent"]), ("absent", []), (ward.upper(), [])):
        with pytest.raises(NotFound):
            client.extract(name, [TEXT], models=models)
    for name, models in (
        (corpus, [f"corpora/{ward}/concepts/smoking"]),
        (ward, ["smoking", "smoking/models/1"]),
    ):
        with pytest.raises(InvalidArgument, match="all of the corpus in"):
            client.extract_file(name, text=TEXT, models=models)


@only_on_sqlite
def test_a_model_that_cannot_run_says_so_and_stops_no_other(client, ward):
    score = Extractor.score

    def failing(self, *arguments):
        if self.concept.endswith("unrecorded"):
            raise FailedPrecondition("Its file is damaged.")
        return score(self, *arguments)

    with patch.object(Extractor, "score", failing):
        results = [client.extract_file(ward, text=TEXT), *client.extract(ward, [TEXT])]
    for found in results:
        assert {
            name: (each.summary.status, each.summary.unread) for name, each in found.concepts.items()
        } == {
            "smoking": (STATUS_FLAGGED, ""),
            "unrecorded": (STATUS_NOT_FULLY_READ, "Its file is damaged."),
        }


@only_on_sqlite
def test_the_client_takes_bytes_and_text(client, ward, corpus):
    sent, page = hl7v2.note("T02", UNRECORDED), f"<html><body><p>{UNRECORDED}</p></body></html>"
    for given in ({"text": sent}, {"path": sent.encode()}):
        best = client.predict_file(f"{ward}/unrecorded", **given).summary.best
        assert (best.occurrence.document_id, best.case_id) == ("NORTH/EHR|D1", "NORTH|12345")
    for given in ({"text": sent}, {"text": UNRECORDED}, {"path": page.encode()}):
        assert client.read_file(**given)[0].text.strip() == UNRECORDED
    added = client.import_file(corpus, text=f"Caf\xe9 au lait. {HARMLESS}", document_id="scan.pdf")
    assert client.read_document(corpus, added.document.document_id).text.startswith("Caf\xe9")
    first, again = (client.import_file(corpus, page.encode()) for _ in range(2))
    assert (again.document.name, again.outcome) == (first.document.name, again.OUTCOME_UNCHANGED)
    for wrong in ({}, {"path": b"a", "text": "a"}, {"path": b""}):
        with pytest.raises(InvalidArgument):
            client.predict_file(f"{ward}/unrecorded", **wrong)


@only_on_sqlite
def test_the_command_prints_concepts_and_cells(ward, endpoint, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SNOWSIFT_TOKEN", endpoint.token)
    write_files(tmp_path, {"7/a.txt": TEXT, "7/b.txt": HARMLESS, "8/c.pdf": b"%PDF-1.7 and nothing more"})

    def rows(*options):
        words = ["predict", ward, str(tmp_path), *options, "--pattern", "{case}/*", "--format", "jsonl"]
        assert commands([*words, "--server", endpoint.address], standalone_mode=False) == 1
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    found = {(row["concept"], row["column"]): row for row in rows("--all") if row["document"] == "7/a.txt"}
    assert (found["smoking", None]["text"], found["registry", "Site"]["value"]) == (SMOKES, ["LUNG"])
    by_case = rows("--concept", "smoking", "--concept", "unrecorded", "--by", "case")
    assert [(row["case"], row["concept"], row["status"], row["documents"]) for row in by_case] == [
        *(("7", name, "flagged", 2) for name in ("smoking", "unrecorded")),
        *(("8", name, "not fully read", 1) for name in ("smoking", "unrecorded")),
    ]


@only_on_sqlite
def test_the_example_of_the_docs_runs(client, ward, capsys):
    code = re.search("## All concepts in one call.*?```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    exec(code.replace('"claims"', repr(ward)), {"client": client})
    assert "smoking STATUS_FLAGGED" in (printed := capsys.readouterr().out) and "registry Site" in printed
