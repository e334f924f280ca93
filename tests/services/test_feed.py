import pytest

from snowsift.client import FailedPrecondition, InvalidArgument
from snowsift.learning.models.model import Model
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.inference_pb2 import FindingChange as Change
from tests.mirror import Mirror
from tests.support import (
    HARMLESS,
    UNRECORDED,
    eventually,
    idle,
    letter_texts,
    only_on_sqlite,
    put,
    start_put,
    trained_concept,
)

OTHER = "The surgeon failed to document the consent in the record."


@pytest.fixture
def mirror(client, corpus):
    concept = trained_concept(client, corpus)
    client.promote(concept)
    mirror = Mirror(client, corpus, concept)
    eventually(lambda: mirror.catch_up() is not None and len(mirror.scored) == len(letter_texts()))
    idle(client, corpus)
    return mirror


def brief(changes):
    return [(change.kind, change.cause, change.finding.occurrence.text) for change in changes]


@only_on_sqlite
def test_the_feed_tells_of_imports_replacements_and_deletions(client, corpus, mirror):
    assert mirror.agrees() and mirror.findings
    put(client, corpus, "clean.txt", HARMLESS)
    (scored,) = mirror.catch_up()
    assert (scored.kind, scored.document_id, scored.summary.status) == (
        Change.KIND_SCORED,
        "clean.txt",
        pb.STATUS_NOTHING_FOUND,
    )

    put(client, corpus, "new.txt", f"{UNRECORDED} {HARMLESS}")
    assert brief(mirror.catch_up()) == [
        (Change.KIND_ADDED, Change.CAUSE_IMPORT, UNRECORDED),
        (Change.KIND_SCORED, Change.CAUSE_IMPORT, ""),
    ]
    put(client, corpus, "new.txt", f"{UNRECORDED} {HARMLESS}")
    client.score_corpus(mirror.concept)
    assert mirror.catch_up() == []

    put(client, corpus, "new.txt", OTHER, case_id="MRN-1", replace=True)
    assert brief(mirror.catch_up()) == [
        (Change.KIND_WITHDRAWN, Change.CAUSE_REPLACEMENT, UNRECORDED),
        (Change.KIND_ADDED, Change.CAUSE_REPLACEMENT, OTHER),
        (Change.KIND_SCORED, Change.CAUSE_REPLACEMENT, ""),
    ]
    client.delete_document(corpus, "new.txt")
    assert brief(mirror.catch_up()) == [
        (Change.KIND_WITHDRAWN, Change.CAUSE_DELETION, ""),
        (Change.KIND_SCORED, Change.CAUSE_DELETION, ""),
    ]
    assert mirror.agrees()
    left = [each for each in client.finding_changes(corpus) if each.document_id == "new.txt"]
    assert len(left) == 7 and not any(word in str(left) for word in ("text:", "MRN", "status:", "score:"))
    late = Mirror(client, corpus, mirror.concept)
    assert late.catch_up() and late.agrees()
    with pytest.raises(InvalidArgument, match="cursor"):
        list(client.finding_changes(corpus, mirror.cursor + 1))


@only_on_sqlite
def test_a_promotion_withdraws_what_the_new_model_does_not_find(client, corpus, mirror):
    put(client, corpus, "new.txt", UNRECORDED)
    mirror.catch_up()
    client.move_threshold(mirror.concept, threshold=1.0)
    assert mirror.catch_up() == []
    client.promote(mirror.concept, 2)
    eventually(
        lambda: (
            mirror.catch_up() is not None and set(mirror.scored.values()) == {f"{mirror.concept}/models/2"}
        )
    )
    assert (Change.KIND_WITHDRAWN, Change.CAUSE_PROMOTION, UNRECORDED) in brief(
        client.finding_changes(corpus)
    )
    assert mirror.agrees()


def test_nothing_is_missed_or_repeated_when_imports_and_promotions_cross(client, corpus, mirror):
    client.train(mirror.concept)
    for turn in range(12):
        start_put(
            client,
            corpus,
            f"{turn % 4}.txt",
            f"{[UNRECORDED, OTHER, HARMLESS][turn % 3]} It was day {turn}.",
            replace=True,
        )
        client.promote(mirror.concept, 1 + turn % 2)
        mirror.catch_up()
    client.delete_document(corpus, "case-101/expert-review.txt")
    idle(client, corpus)
    eventually(lambda: mirror.catch_up() is not None and mirror.agrees())


def test_a_promoted_model_that_cannot_be_loaded_holds_up_no_import(client, corpus, mirror, monkeypatch):
    def refuse(data):
        raise FailedPrecondition("The model file is damaged.")

    client.train(mirror.concept)
    monkeypatch.setattr(Model, "from_bytes", refuse)
    client.promote(mirror.concept, 2)
    put(client, corpus, "new.txt", UNRECORDED)
    (scored,) = [change for change in mirror.catch_up() if change.document_id == "new.txt"]
    assert (scored.summary.status, "damaged" in scored.summary.unread) == (pb.STATUS_NOT_FULLY_READ, True)
    idle(client, corpus)
    assert [each.error.message for each in client.operations(corpus) if each.HasField("error")] == [
        "The model file is damaged."
    ]
    mirror.catch_up()
    assert set(mirror.statuses.values()) == {pb.STATUS_NOT_FULLY_READ}
    monkeypatch.undo()
    assert mirror.catch_up() and mirror.agrees() and mirror.findings
