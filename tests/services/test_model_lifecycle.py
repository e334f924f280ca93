"""Deleting models, promoting from a stale view, damaged model files, and figures that go out of date."""

from unittest.mock import patch

import pytest

from snowsift.client import FailedPrecondition, NotFound
from snowsift.errors import Aborted, Unavailable
from snowsift.names import storage_key
from snowsift.runtime.rpc import uploading
from snowsift.runtime.storage.blobs import Blobs
from snowsift.text.identity import sentence_id
from snowsift.training.versions import ConceptVersions
from snowsift.v1.assessment_pb2 import Highlight
from snowsift.v1.snowball_pb2 import Concept
from tests.support import DEFINITION, HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put

RAIN = "It rained all day in the valley."
REWORDED = "Any part of the care was left out of the chart."


@pytest.fixture
def blobs(settings):
    return Blobs(settings.blob_url or (settings.home / "blobs").as_uri())


@pytest.fixture
def concept(client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED} {HARMLESS} {RAIN}")
    name = new_concept(client, corpus)
    for text in (UNRECORDED, HARMLESS):
        client.answer(name, sentence_id(text), text == UNRECORDED)
    client.train(name)
    return name


def model_files(blobs, corpus):
    return blobs.keys(f"corpora/{storage_key(corpus)}/models")


def add_versions(client, concept, count):
    for _ in range(count):
        client.move_threshold(concept, 1, threshold=0.5)


def finished(client, concept, audit, answer=lambda shown: shown.text == UNRECORDED):
    asked = []
    while (batch := client.next_audit_batch(audit.name)).questions:
        for question in batch.questions:
            asked.append(question.occurrence)
            client.answer(concept, asked[-1], answer(asked[-1]), origin=question.origin)
        assert len(asked) < 30, "the audit does not end"
    return asked, batch.audit


def test_a_shared_file_goes_with_its_last_version_and_no_number_is_used_again(client, corpus, concept, blobs):
    put(client, corpus, "b.txt", RAIN)
    finished(client, concept, client.create_audit(concept))
    client.delete_document(corpus, "b.txt")
    client.move_threshold(concept, recall=1)
    assert [each.version for each in client.affected_models(corpus, "b.txt")] == [1, 2]
    other = new_concept(client, corpus, name="other")
    client.import_model(other, client.export_model(concept, 1))

    deleted = client.delete_model(concept, 1)
    assert deleted.model == f"{concept}/models/1"
    assert [each.name for each in deleted.sharing] == [f"{concept}/models/2", f"{other}/models/1"]
    with pytest.raises(NotFound, match="Model 1 of unrecorded has been deleted"):
        client.export_model(concept, 1)
    assert [each.version for each in client.affected_models(corpus, "b.txt")] == [2]
    assert "That audit was deleted with its model" in client.report(concept, 2)

    with pytest.raises(FailedPrecondition, match="will have no model") as refusal:
        client.delete_model(concept, 2)
    assert refusal.value.reason == "NEEDS_FORCE"
    client.delete_model(concept, 2, force=True)
    assert len(model_files(blobs, corpus)) == 1
    assert not client.delete_model(other, 1, force=True).sharing
    assert model_files(blobs, corpus) == [] and list(client.models(concept)) == []
    assert client.train(concept).version == 3 and list(client.audits(concept)) == []


@only_on_sqlite
def test_a_deletion_that_is_held_up_removes_the_file_later_and_any_left_by_a_crash(
    client, corpus, concept, blobs
):
    blobs.put(ConceptVersions.key(corpus, b"left by an import"), b"left by an import")
    outages, real = [Unavailable("The blob store is down.")], ConceptVersions.sweep

    def failing_once(*arguments):
        if outages:
            raise outages.pop()
        real(*arguments)

    with patch.object(ConceptVersions, "sweep", failing_once):
        client.delete_model(concept, 1, force=True)
    assert not outages and model_files(blobs, corpus) == []


@only_on_sqlite
def test_a_rollback_passes_over_deleted_versions(client, concept):
    add_versions(client, concept, 4)
    for version in (1, 2, 3, 4, 5):
        client.promote(concept, version)
    client.delete_model(concept, 4)
    assert client.promote(concept, "previous").version == 3
    with pytest.raises(FailedPrecondition, match=r"is promoted.*withdraw.*will get model 5"):
        client.delete_model(concept, 3)
    client.delete_model(concept, 3, force=True)
    assert not any(each.promoted for each in client.models(concept)) and client.model(concept).version == 5
    assert [client.promote(concept, "previous").version for _ in range(2)] == [2, 1]
    with pytest.raises(NotFound, match="promoted before"):
        client.model(concept, "previous")


@only_on_sqlite
def test_a_promotion_or_deletion_from_a_stale_view_is_refused(client, concept):
    add_versions(client, concept, 3)
    for version in (1, 2, 3):
        client.promote(concept, version)
    offered, unused = client.model(concept, "previous"), client.model(concept, 4)
    assert client.promote(concept, "previous", etag=offered.etag).version == 2
    for call in (
        lambda: client.promote(concept, "previous", etag=offered.etag),
        lambda: client.promote(concept, 4, etag=unused.etag),
        lambda: client.delete_model(concept, 4, force=True, etag=unused.etag),
    ):
        with pytest.raises(Aborted, match="model 2 is promoted now"):
            call()
    assert [each.promoted for each in client.models(concept)] == [False, True, False, False]


@only_on_sqlite
@pytest.mark.parametrize("damage", ["missing", "truncated", "altered"])
def test_a_damaged_file_is_named_and_mended_by_an_import(client, corpus, concept, blobs, damage):
    add_versions(client, concept, 1)
    exported = client.export_model(concept, 2 if damage == "altered" else 1)
    (key,) = model_files(blobs, corpus)
    sound = blobs.get(key)
    if damage == "missing":
        blobs.delete([key])
    else:
        blobs.put(key, sound[:-100] if damage == "truncated" else sound + b"\0")
    for call in (
        client.promote,
        client.export_model,
        client.report,
        client.create_audit,
        lambda *model: client.move_threshold(*model, threshold=0.1),
    ):
        with pytest.raises(FailedPrecondition, match=r"model 1 of unrecorded is .*model import") as refusal:
            call(concept, 1)
        assert refusal.value.reason == "MODEL_DAMAGED"
    assert client.import_model(concept, exported).version == (2 if damage == "altered" else 1)
    assert blobs.get(key) == sound and len(list(client.models(concept))) == 2
    assert client.promote(concept, 1).promoted


@only_on_sqlite
def test_figures_go_out_of_date_with_the_corpus_and_not_with_a_promotion_or_an_answer(
    client, corpus, concept
):
    _, audit = finished(client, concept, client.create_audit(concept))
    evaluation = client.evaluate(concept, highlights=[Highlight(document_id="a.txt", text=UNRECORDED)])
    assert (audit.document_count, audit.definition_version, evaluation.out_of_date) == (1, 1, False)
    client.promote(concept)
    client.answer(concept, sentence_id(HARMLESS), False)
    put(client, corpus, "a.txt", f"{UNRECORDED} {HARMLESS} {RAIN}")
    assert not client.audit(audit.name).out_of_date and "ut of date" not in client.report(concept)
    for change in (
        lambda: put(client, corpus, "b.txt", HARMLESS),
        lambda: client.hold_out(corpus, ["b.txt"]),
        lambda: client.delete_document(corpus, "b.txt"),
    ):
        assert not audit.out_of_date
        change()
        assert client.audit(audit.name).out_of_date_cause == "The corpus has changed since."
        assert client.report(concept).count("<strong>Out of date.") == 2
        assert client.move_threshold(concept, recall=1).audit.out_of_date
        audit = client.create_audit(concept)


@only_on_sqlite
def test_a_new_definition_outdates_an_audit_and_the_next_asks_again(client, concept):
    _, audit = finished(client, concept, client.create_audit(concept))
    assert audit.precision.value == 1
    client.update_concept(concept, Concept(definition=REWORDED))
    assert client.audit(audit.name).out_of_date_cause == "The definition has changed since."
    report = client.report(concept)
    assert f"Trained on this definition: {DEFINITION}" in report and f"the new one: {REWORDED}" in report
    assert client.move_threshold(concept, threshold=0.5).model.definition == DEFINITION
    assert client.train(concept).definition == REWORDED
    asked, audit = finished(client, concept, client.create_audit(concept, 1), lambda _: False)
    assert (len(asked), audit.precision.value, audit.out_of_date) == (3, 0, False)


@only_on_sqlite
def test_an_audit_takes_a_short_answer_at_each_place_and_ends(client, corpus, concept):
    for name, question in (
        ("b.txt", "We asked whether the pulse was recorded."),
        ("c.txt", "The patient was asked whether she smokes."),
        ("d.txt", "We asked whether she has pain."),
    ):
        put(client, corpus, name, f"{question}\n\nNo.")
    client.hold_out(corpus, ["b.txt", "c.txt", "d.txt"])
    audit = client.create_audit(concept, held_out_only=True)
    assert audit.open_count == 6
    client.delete_document(corpus, "d.txt")
    asked, audit = finished(
        client, concept, audit, lambda shown: (shown.document_id, shown.text) == ("b.txt", "No.")
    )
    assert {each.document_id for each in asked if each.text == "No."} == {"b.txt", "c.txt"}
    answered, positive = (
        sum(getattr(band, f"{kind}_count") for band in audit.bands) for kind in ("answered", "positive")
    )
    assert (answered, positive, audit.open_count) == (4, 1, 0)


@only_on_sqlite
def test_no_model_is_kept_for_a_concept_that_is_deleted_during_the_upload(client, corpus, concept, blobs):
    data, receive = client.export_model(concept), uploading.model_file

    def delete_meanwhile(chunks):
        client.delete_concept(concept, force=True)
        return receive(chunks)

    with patch.object(uploading, "model_file", delete_meanwhile), pytest.raises(NotFound):
        client.import_model(concept, data)
    assert not model_files(blobs, corpus)
