"""The page's models and findings say what is true now."""

import csv
import io

import pytest

from snowsift.text.identity import sentence_id
from tests.support import HARMLESS, UNRECORDED, new_concept, put


@pytest.fixture
def concept(client, corpus):
    """A concept with three versions, of which the second is promoted after the first."""
    put(
        client,
        corpus,
        "a.txt",
        UNRECORDED,
        case_id="1",
        type="letter",
        date="2024-03-01",
        metadata={"ward": "B"},
    )
    put(client, corpus, "b.txt", HARMLESS, case_id="1", type="form")
    put(client, corpus, "c.txt", HARMLESS, case_id="2", type="note")
    name = new_concept(client, corpus)
    for text in (UNRECORDED, HARMLESS):
        client.answer(name, sentence_id(text), text == UNRECORDED)
    threshold = client.train(name).threshold
    for version in (1, 2):
        client.move_threshold(name, 1, threshold=threshold)
        client.promote(name, version)
    return name


def test_a_stale_rollback_is_refused_and_a_model_is_deleted_from_a_deleted_document(
    arrive, client, corpus, concept
):
    client.promote(concept, 3)
    person, asked = arrive("Ann"), []
    person.open(f"{concept}/models")
    client.promote(concept, "previous")
    person.use("Roll back to model 2")
    person.sees("model 2 is promoted now. Nothing was changed.")
    assert client.model(concept).version == 2

    audit = client.create_audit(concept)
    person.open(f"{concept}/models/2")
    person.sees("of the whole corpus (3 documents)")
    client.delete_document(corpus, "c.txt")
    for path in (audit.name, f"{concept}/models/2"):
        person.open(path)
        person.sees("Out of date. The corpus has changed since.")
    person.inspect("model-out-of-date")

    person.page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    person.open(f"{corpus}/document/deleted?id=c.txt")
    person.inspect("deleted-with-models")
    person.follow("Delete version 2")
    person.follow("Delete model 2")
    assert "The feed will withdraw its findings" in asked[0] and "will get model 3" in asked[0]
    person.sees("until these are deleted too: unrecorded, version 1; unrecorded, version 3.")
    person.inspect("models-after-deletion")
    assert [(each.version, each.promoted) for each in client.models(concept)] == [(1, False), (3, False)]


def test_findings_are_counted_follow_the_model_in_use_and_export_their_details(
    arrive, client, corpus, concept
):
    person = arrive("Ann")
    person.open(f"{concept}/findings?by=case")
    person.sees("1 of 2 cases is confirmed or flagged", "h1")
    exported = csv.DictReader(io.StringIO(person.download("Export CSV").decode("utf-8-sig")))
    assert [[row[key] for key in ("case", "type", "date", "metadata.ward")] for row in exported] == [
        ["1", "letter", "2024-03-01", "B"],
        ["2", "note", "", ""],
    ]
    person.use("Filter by")
    person.fill("Case", "1")
    person.follow("Apply the filter")
    client.promote(concept, 3)
    person.page.reload()
    person.sees("Model 3 flags scores")

    put(client, corpus, "d.txt", UNRECORDED, case_id="3")
    person.open(f"{concept}/findings?model=1")
    person.sees("those of model 1, which is not in use")
    person.sees("Nobody has seen it here", "tr:has-text('d.txt')")
    person.inspect("findings-with-a-copy")
    person.use("Right", "tr:has-text('d.txt')")
    person.saved()
    person.follow("Show those of model 3")
    person.sees("confirmed", "tr:has-text('d.txt') .badge")
