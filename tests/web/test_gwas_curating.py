"""Two curators work on one training table, and nothing that either entered is lost."""

from pathlib import Path

import pytest

from snowsift.demo import gwas as demo
from snowsift.v1.gwas_pb2 import GwasEntry
from tests.support import write_files

pytestmark = pytest.mark.slow
FILE = (Path(__file__).parents[1] / "gwas" / "format-1.zip").read_bytes()
FIRST, SECOND = (demo.study(str(demo.FIRST_PMID + number)) for number in (1, 2))
ACCEPT = "Accept into the training table"


def test_corrections_ids_and_terms_are_kept_apart(arrive, client, corpus, tmp_path):
    client.import_gwas_model(f"{corpus}/gwasModels/m", FILE)
    one, two = demo.plain_text(FIRST), demo.plain_text(SECOND)
    write_files(tmp_path, {"scan_17463249.txt": one, "copy_17463249.txt": two, "7.txt": two})
    other = client.add_gwas_entry(tmp_path / "7.txt", GwasEntry(traits=[{"name": "Gout"}]), corpus=corpus)
    ann = arrive("Ann")
    ann.open(f"{corpus}/gwas")
    ann.choose("Article", tmp_path / "scan_17463249.txt")
    ann.sees("a guess from the file's name")
    samples = ann.page.locator("[name=kept_sample]").count()
    ann.field("Trait").fill("Migraine headache")
    ann.sees("Ontology term: migraine disorder")
    ann.control("Add a sample").click()
    ann.inspect("gwas-guessed-id")

    # Playwright answers no to a question that nobody listens for.
    ann.control("Extract", "#article").click()
    ann.choose("Article", tmp_path / "7.txt")
    ann.field("PubMed id").fill("7")
    ann.control(ACCEPT).click()
    ann.sees("already has an entry with the PubMed id 7")
    assert ann.field("Article").evaluate("own => own.files[0].name") == "scan_17463249.txt"
    ann.field("PubMed id").fill("17463249")
    ann.control("Add a sample").click()
    ann.page.locator("[name=individuals]").last.fill("55")
    ann.control(ACCEPT).click()
    ann.sees(f"Choose the stage of sample {samples + 2}")
    ann.page.locator("[name=individuals]").last.fill("")
    ann.follow(ACCEPT)
    saved = client.gwas_entry("17463249", corpus=corpus)
    assert (saved.title, saved.traits[0].term, len(saved.samples)) == (
        FIRST.title,
        "migraine disorder",
        samples,
    )
    assert client.gwas_entry("7", corpus=corpus) == other

    ann.choose("Article", tmp_path / "copy_17463249.txt")
    ann.sees("is the id of another article")
    assert ann.field("PubMed id").input_value() == ""
    ann.choose("Article", tmp_path / "scan_17463249.txt")
    ann.sees("Accepting it replaces that entry")

    bob = arrive("Bob")
    bob.open(f"{corpus}/gwas/table/17463249")
    bob.field("Trait").fill("Sick headache")
    bob.sees("none is known for this name")
    bob.control("Ontology term").click()
    bob.control("Use the term migraine disorder").click()
    bob.inspect("gwas-term")
    bob.follow("Save the entry")
    ann.control(ACCEPT).click()
    ann.sees("was changed by")

    for person in (ann, bob):
        person.open(f"{corpus}/gwas/table/17463249")
    bob.field("PubMed id").fill("8")
    bob.follow("Save the entry")
    ann.control("Save the entry").click()
    ann.sees("or given another PubMed id")
    kept = [
        (each.pmid, each.traits[0].name, each.traits[0].term) for each in client.gwas_entries(corpus=corpus)
    ]
    assert kept == [("7", "Gout", ""), ("8", "Sick headache", "migraine disorder")]


def test_deleting_the_model_in_use_says_what_stops(arrive, client, corpus):
    client.import_gwas_model(f"{corpus}/gwasModels/m", FILE)
    ann = arrive("Ann")
    ann.open(f"{corpus}/gwas/models")
    assert ann.download("Download version 1") == FILE
    ann.use("Delete version 1")
    ann.sees("Extraction with m stops")
    ann.inspect("gwas-deleting")
    assert len(list(client.gwas_models(corpus=corpus))) == 1
    ann.follow("Delete it for good")
    ann.sees("Version 1 of m is deleted")
    assert not list(client.gwas_models(corpus=corpus))
