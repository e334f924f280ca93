"""A sentence under two headings is right at each place: in a search, under an answer and as a finding."""

import csv
import io

import pytest

from snowsift.cli.main import app
from snowsift.v1.inference_pb2 import STATUS_CONFIRMED, FindingCriteria
from tests.support import HARMLESS, new_concept, only_on_sqlite, put

MELANOMA = "A melanoma was removed from the left shoulder."
HEADINGS = {"ann": "FAMILY HISTORY", "bob": "Diagnosis", "cy": "Assessment", "di": "Family History"}


def note(heading):
    return f"{heading}:\n{MELANOMA}\n\nSocial History:\n{HARMLESS}\n"


@pytest.fixture
def at(client, corpus):
    """Returns the place of the melanoma in one of four notes."""
    for name, heading in HEADINGS.items():
        put(client, corpus, f"{name}.txt", note(heading))
    return lambda name: next(
        each for each in client.read_document(corpus, f"{name}.txt").sentences if each.text == MELANOMA
    )


@pytest.fixture
def concept(client, corpus, at):
    name = new_concept(client, corpus, ["melanoma"], recipe="rules")
    client.train(name)
    return name


def found(client, concept, **criteria):
    findings = client.findings(concept, criteria=FindingCriteria(**criteria))
    return [each.occurrence.document_id[:-4] + "!" * (each.status == STATUS_CONFIRMED) for each in findings]


def test_search_and_findings_know_each_place_s_heading(client, corpus, concept):
    def hits(**options):
        listed = client.search(corpus, "melanoma", **options)
        return [(hit.occurrence.document_id, hit.mentions[0].other_experiencer) for hit in listed]

    assert hits() == [("ann.txt", True), ("bob.txt", False)]
    assert hits(affirmed_only=True) == [("bob.txt", False)]
    assert hits(sections=["  assessment: "]) == [("cy.txt", False)]
    first = client.search_page(corpus, "melanoma", size=1)
    last = client.search_page(corpus, "melanoma", size=1, token=first.next_page_token)
    assert ([hit.occurrence.section for hit in (*first.hits, *last.hits)], last.next_page_token) == (
        ["FAMILY HISTORY", "Diagnosis"],
        "",
    )
    listed = [(each.heading.lower(), each.document_count) for each in client.sections(corpus)]
    assert listed == [("social history", 4), ("family history", 2), ("assessment", 1), ("diagnosis", 1)]

    assert found(client, concept) == ["bob", "cy"]
    assert found(client, concept, sections=["DIAGNOSIS"]) == ["bob"]
    rows = client.summaries(concept, criteria=FindingCriteria(sections=["family  history"]))
    assert [(row.document_id, row.finding_count) for row in rows] == [("ann.txt", 0), ("di.txt", 0)]
    predictions = client.predict(concept, [note("Family History"), note("Diagnosis")])
    assert [len(each.findings) for each in predictions] == [0, 1]


@only_on_sqlite
def test_an_answer_does_not_cross_a_heading_that_changes_its_sentence(client, corpus, concept, at):
    asked = client.next_batch(new_concept(client, corpus, ["melanoma"], name="asked")).questions
    assert at("bob") in [each.occurrence for each in asked]
    assert not client.answer(concept, at("bob"), "yes").place_only
    assert found(client, concept) == ["bob!", "cy"]
    assert not client.answers_page(concept, shown=at("ann")).answers
    assert not client.predict(concept, [note("Family History")])[0].findings
    put(client, corpus, "bob.txt", note("Family History"), replace=True)
    assert found(client, concept) == ["cy"]

    client.undo(concept)
    assert client.answer(concept, at("ann"), "no").place_only
    assert client.answer(concept, at("di"), "yes").place_only
    assert found(client, concept) == ["cy", "di!"]

    client.answer(concept, at("cy"), "yes")
    asked = client.next_audit_batch(client.create_audit(concept, 1).name).questions
    unanswered = {each.occurrence.document_id for each in asked if each.occurrence.text == MELANOMA}
    assert "bob.txt" in unanswered and "cy.txt" not in unanswered


@only_on_sqlite
def test_an_answer_under_no_heading_stays_when_its_place_gets_one(client, corpus, concept, at):
    put(client, corpus, "eve.txt", MELANOMA)
    client.answer(concept, at("eve"), "yes")
    put(client, corpus, "eve.txt", note("Past Medical History"), replace=True)
    assert found(client, concept) == ["bob", "cy", "eve!"]
    assert len(client.answers_page(concept, shown=at("eve")).answers) == 1
    client.answer(concept, at("eve"), "no")
    assert found(client, concept) == ["bob", "cy"]


@only_on_sqlite
def test_commands_show_and_filter_sections(endpoint, corpus, concept, monkeypatch, capsys):
    monkeypatch.setenv("SNOWSIFT_TOKEN", endpoint.token)

    def run(*words):
        app([*words, "--format", "csv", "--server", endpoint.address], standalone_mode=False)
        out, messages = capsys.readouterr()
        return list(csv.DictReader(io.StringIO(out))), messages

    (row,), _ = run("predict", concept, "--section", "diagnosis")
    assert list(row.items())[-1] == ("section", "Diagnosis")
    rows, messages = run("search", corpus, "melanoma", "--section", "family history", "--section", "Plan")
    assert [row["context"] for row in rows] == ["historical, other_experiencer"]
    assert "no section 'Plan'" in messages
    assert "These hold yours: melanoma" in run("search", corpus, "melano")[1]
    assert run("sections", corpus)[0][0]["section"] == "Social History"
