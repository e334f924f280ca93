"""Answers, damage and deletions reach the feed by themselves."""

import pytest
import sqlalchemy as sa

from snowsift.client import InvalidArgument, SnowsiftError, Unavailable
from snowsift.dependencies import Dependencies
from snowsift.inference import corpus_scoring, publishing
from snowsift.inference.extractors import Extractors
from snowsift.inference.labels import FeedLabelStore
from snowsift.inference.orm import FeedLabels, PromotedModel, Scores
from snowsift.names import storage_key
from snowsift.text.identity import sentence_id
from snowsift.training import versions
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.inference_pb2 import FindingChange as Change
from tests.mirror import Mirror
from tests.support import HARMLESS, UNRECORDED, idle, new_concept, only_on_sqlite, put

SPARE = "The harvest of the orchard was late in that year."


@pytest.fixture(scope="session")
def parts(settings, endpoint):
    return Dependencies.for_maintenance(settings)


@pytest.fixture
def mirror(client, corpus):
    """A follower of two documents, of which the first has a confirmed finding."""
    put(client, corpus, "a.txt", f"{UNRECORDED} {SPARE}", case_id="MRN-1")
    put(client, corpus, "b.txt", HARMLESS, case_id="MRN-2")
    concept = new_concept(client, corpus)
    client.answer(concept, sentence_id(SPARE), "no")
    client.answer(concept, sentence_id(UNRECORDED), "yes")
    client.promote(concept, client.train(concept).version)
    idle(client, corpus)
    mirror = Mirror(client, corpus, concept)
    mirror.catch_up()
    assert mirror.statuses == {"a.txt": pb.STATUS_CONFIRMED, "b.txt": pb.STATUS_NOTHING_FOUND}
    return mirror


def brief(changes):
    return [(change.kind, change.cause, change.document_id) for change in changes]


def rows(parts, column, corpus):
    with parts.database.read() as session:
        return set(session.scalars(sa.select(column).filter_by(corpus=corpus)))


@only_on_sqlite
def test_answers_undo_and_settlements_reach_the_feed(client, connect, corpus, mirror, monkeypatch):
    judged, judge = [], corpus_scoring.score_documents

    def noting(runtime, extractor, documents):
        judged.extend(each.document.document_id for each in documents)
        return judge(runtime, extractor, documents)

    monkeypatch.setattr(corpus_scoring, "score_documents", noting)
    client.answer(mirror.concept, sentence_id(UNRECORDED), "no")
    assert judged == []
    assert brief(mirror.catch_up()) == [
        (Change.KIND_WITHDRAWN, Change.CAUSE_ANSWER, "a.txt"),
        (Change.KIND_SCORED, Change.CAUSE_ANSWER, "a.txt"),
    ]
    assert judged == ["a.txt"] and mirror.catch_up() == [] and judged == ["a.txt"]

    client.undo(mirror.concept)
    assert brief(mirror.catch_up())[0] == (Change.KIND_ADDED, Change.CAUSE_ANSWER, "a.txt")
    connect("second").answer(mirror.concept, sentence_id(UNRECORDED), "no")
    assert mirror.catch_up() and mirror.agrees() and mirror.statuses["a.txt"] != pb.STATUS_CONFIRMED
    client.answer(mirror.concept, sentence_id(UNRECORDED), "yes", settles=True)
    assert mirror.catch_up() and mirror.agrees() and mirror.statuses["a.txt"] == pb.STATUS_CONFIRMED


@only_on_sqlite
def test_a_document_that_arrives_between_an_answer_and_its_undo_is_corrected(client, corpus, mirror):
    client.answer(mirror.concept, sentence_id(UNRECORDED), "no")
    put(client, corpus, "c.txt", UNRECORDED)
    client.undo(mirror.concept)
    own = [change for change in mirror.catch_up() if change.document_id == "c.txt"]
    assert [(change.kind, change.cause) for change in own] == [
        (Change.KIND_SCORED, Change.CAUSE_IMPORT),
        (Change.KIND_ADDED, Change.CAUSE_ANSWER),
        (Change.KIND_SCORED, Change.CAUSE_ANSWER),
    ]
    assert mirror.agrees()


@only_on_sqlite
def test_a_read_that_fails_midway_loses_no_answer(client, connect, corpus, mirror, monkeypatch):
    def down(*arguments):
        raise Unavailable("A part is down.")

    put(client, corpus, "c.txt", UNRECORDED)
    mirror.catch_up()
    client.answer(mirror.concept, sentence_id(UNRECORDED), "no")
    monkeypatch.setattr(publishing, "DOCUMENTS_AT_ONCE", 1)
    for part in ((FeedLabelStore, "refresh"), (corpus_scoring, "score_documents")):
        with monkeypatch.context() as broken, pytest.raises(Unavailable):
            broken.setattr(*part, down)
            list(connect(patience=0).finding_changes(corpus, mirror.cursor))
    assert len(mirror.catch_up()) == 4 and mirror.findings == {}


def test_a_deletion_is_an_event_with_or_without_findings(client, corpus, mirror, parts):
    client.delete_document(corpus, "b.txt")
    (event,) = mirror.catch_up()
    assert brief([event]) == [(Change.KIND_SCORED, Change.CAUSE_DELETION, "b.txt")]
    assert event.summary == pb.Summary(document_id="b.txt", model=f"{mirror.concept}/models/1")
    client.delete_document(corpus, "a.txt")
    with parts.database.read() as session:
        assert sentence_id(UNRECORDED).encode() not in session.get_one(FeedLabels, mirror.concept).labels
    assert brief(mirror.catch_up()) == [
        (Change.KIND_WITHDRAWN, Change.CAUSE_DELETION, "a.txt"),
        (Change.KIND_SCORED, Change.CAUSE_DELETION, "a.txt"),
    ]
    assert mirror.statuses == mirror.findings == {}


@only_on_sqlite
@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_a_damaged_model_is_reported_and_its_documents_are_scored_once_it_is_mended(
    client, corpus, mirror, parts, damage, monkeypatch
):
    def as_after_a_restart(self, name, **options):
        self._model.cache_clear()
        return get(self, name, **options)

    get = Extractors.get
    monkeypatch.setattr(Extractors, "get", as_after_a_restart)
    files = {key: parts.blobs.get(key) for key in parts.blobs.keys(f"corpora/{storage_key(corpus)}/models")}
    for key, data in files.items():
        parts.blobs.put(key, data[:100]) if damage == "truncated" else parts.blobs.delete([key])
    put(client, corpus, "c.txt", UNRECORDED)
    client.delete_document(corpus, "b.txt")
    assert "could not be scored" in mirror.catch_up()[-2].summary.unread
    assert mirror.statuses == {"a.txt": pb.STATUS_CONFIRMED, "c.txt": pb.STATUS_NOT_FULLY_READ}
    with pytest.raises(SnowsiftError, match=r"damaged|missing"):
        client.score_corpus(mirror.concept)
    assert mirror.catch_up() == []

    for key, data in files.items():
        parts.blobs.put(key, data)
    mirror.catch_up()
    assert mirror.agrees() and len(mirror.findings) == 2
    assert pb.STATUS_NOT_FULLY_READ not in mirror.statuses.values()


@only_on_sqlite
def test_a_model_that_is_gone_before_that_is_announced_holds_up_no_import(
    client, corpus, mirror, monkeypatch
):
    get = versions.get
    with monkeypatch.context() as gone:
        gone.setattr(versions, "get", lambda session, name: get(session, f"{mirror.concept}/models/9"))
        put(client, corpus, "c.txt", UNRECORDED)
        assert "could not be scored" in mirror.catch_up()[-1].summary.unread
    assert mirror.catch_up() and mirror.agrees() and len(mirror.findings) == 2


def test_deleting_the_promoted_model_withdraws_its_findings_and_drops_its_scores(
    client, corpus, mirror, parts
):
    for version in (2, 3):
        client.train(mirror.concept)
        client.score_corpus(mirror.concept, version=version)
    client.delete_model(mirror.concept, 2)
    idle(client, corpus)
    assert mirror.catch_up() == []
    client.delete_model(mirror.concept, 1, force=True)
    assert brief(mirror.catch_up()) == [
        (Change.KIND_WITHDRAWN, Change.CAUSE_PROMOTION, "a.txt"),
        (Change.KIND_SCORED, Change.CAUSE_PROMOTION, "a.txt"),
        (Change.KIND_SCORED, Change.CAUSE_PROMOTION, "b.txt"),
    ]
    assert mirror.statuses == {} and rows(parts, PromotedModel.model, corpus) == set()
    assert rows(parts, Scores.model, corpus) == {f"{mirror.concept}/models/3"}

    client.delete_document(corpus, "a.txt")
    left = str([each for each in client.finding_changes(corpus) if each.document_id == "a.txt"])
    assert "KIND_ADDED" in left and not any(word in left for word in ("MRN", "status:", "score:"))
    client.promote(mirror.concept, 3)
    idle(client, corpus)
    mirror.catch_up()
    assert mirror.scored == {"b.txt": f"{mirror.concept}/models/3"}


@only_on_sqlite
def test_deleting_a_concept_withdraws_its_findings_and_blanks_its_entries(client, corpus, mirror, parts):
    client.delete_concept(mirror.concept, force=True)
    mirror.catch_up()
    assert mirror.findings == mirror.statuses == {} and rows(parts, Scores.model, corpus) == set()
    left = str(list(client.finding_changes(corpus)))
    assert "KIND_ADDED" in left and not any(word in left for word in ("text:", "MRN", "status:", "score:"))
    put(client, corpus, "c.txt", UNRECORDED)
    assert mirror.catch_up() == []


@only_on_sqlite
def test_a_cursor_is_refused_with_the_etag_of_another_change(client, corpus, mirror):
    first, second, *_ = client.finding_changes(corpus)
    assert next(client.finding_changes(corpus, first.cursor, first.etag)) == second
    with pytest.raises(InvalidArgument, match="again from cursor 0") as refusal:
        next(client.finding_changes(corpus, first.cursor, second.etag))
    assert refusal.value.reason == "STALE_CURSOR"
