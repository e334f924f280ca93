"""Held-out documents, audits, moved thresholds, evaluations and reports."""

import re
import uuid
import xml.etree.ElementTree as ElementTree

import pytest

from snowsift.client import Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.demo.letters import is_lack_of_documentation
from snowsift.learning.models.model import Model
from snowsift.names import storage_key
from snowsift.runtime.storage.blobs import Blobs
from snowsift.text.identity import sentence_id
from snowsift.v1.assessment_pb2 import Highlight, LabelledSentence
from snowsift.v1.snowball_pb2 import ORIGIN_AUDIT
from tests.support import (
    HARMLESS,
    UNRECORDED,
    letter_texts,
    new_concept,
    only_on_sqlite,
    put,
    put_letters,
    review_all,
)

HELD = ["case-104/obstetric-review.txt", "case-106/radiology-review.txt"]


@pytest.fixture(scope="module")
def letters(endpoint):
    """The demo's letters with two held out, and each one's sentences."""
    with Client(endpoint.address, token=endpoint.token) as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        put_letters(client, corpus)
        client.hold_out(corpus, HELD)
        return corpus, {name: client.read_document(corpus, name).sentences for name in letter_texts()}


def trained(client, corpus, budget=10):
    concept = new_concept(client, corpus, name=f"n{uuid.uuid4().hex[:8]}", budget=budget)
    review_all(client, concept, lambda text: text == UNRECORDED or is_lack_of_documentation(text))
    client.train(concept)
    return concept


@pytest.fixture(scope="module")
def concept(endpoint, letters):
    with Client(endpoint.address, token=endpoint.token) as client:
        return trained(client, letters[0])


def audit_all(client, concept, audit, answer=is_lack_of_documentation):
    asked = []
    while (batch := client.next_audit_batch(audit.name)).questions:
        for question in batch.questions:
            asked.append(shown := question.occurrence)
            client.answer(concept, shown, answer(shown.text), origin=question.origin)
    return asked, batch.audit


def true_figures(client, concept, sentences, version=1):
    """The precision, the recall and the number of positives in the held-out letters."""
    # A flagged document's best sentence is a finding even below the threshold, and is not measured.
    threshold = client.model(concept, version).threshold
    listed = client.findings(concept, version=version, ignore_answers=True)
    found = [each for each in listed if each.score >= threshold]
    flagged = [each.occurrence.text for each in found if each.occurrence.document_id in HELD]
    positives = sum(is_lack_of_documentation(each.text) for name in HELD for each in sentences[name])
    right = sum(map(is_lack_of_documentation, flagged))
    return right / len(flagged), right / positives, positives


@only_on_sqlite
def test_a_held_out_document_is_scored_but_not_searched_asked_or_learned_from(client, corpus):
    secret, shared = "There is no documentation of the secret dose.", "It rained all day."
    put(client, corpus, "a.txt", f"{secret} {shared}")
    put(client, corpus, "b.txt", f"{UNRECORDED} {HARMLESS} {shared}")
    concept = new_concept(client, corpus)
    assert secret in [each.occurrence.text for each in client.next_batch(concept).questions]
    with pytest.raises(NotFound):
        client.hold_out(corpus, ["b.txt", "absent.txt"])
    client.hold_out(corpus, ["a.txt"])
    put(client, corpus, "a.txt", f"{secret} {shared} The secret dose was high.", replace=True)
    assert [each.held_out for each in client.documents(corpus)] == [True, False]
    for _ in ("followed", "rebuilt"):
        assert not list(client.search(corpus, "secret dose"))
        assert [hit.occurrence.document_id for hit in client.search(corpus, "rained")] == ["b.txt"]
        client.rebuild_index(corpus)
    asked, _ = review_all(client, concept, lambda text: text == UNRECORDED)
    assert {each.document_id for each in asked} == {"b.txt"} and len(asked) == 3
    client.answer(concept, sentence_id(secret), True)
    model = client.train(concept)
    assert (model.positive_count, model.negative_count, model.unlabeled_count) == (1, 2, 0)
    assert secret in [each.occurrence.text for each in client.findings(concept, ignore_answers=True)]
    client.hold_out(corpus, ["a.txt"], release=True)
    assert len(list(client.search(corpus, "secret dose"))) == 2
    assert client.train(concept).positive_count == 2


@only_on_sqlite
def test_an_audit_of_everything_gives_the_true_figures_and_a_threshold(client, letters):
    corpus, sentences = letters
    concept = trained(client, corpus)
    file = client.export_model(concept)
    audit = client.create_audit(concept, held_out_only=True)
    assert not audit.HasField("recall") and audit.learned_count == 0
    with pytest.raises(FailedPrecondition, match="Only an audit"):
        client.move_threshold(concept, recall=1)
    asked, audit = audit_all(client, concept, audit)
    precision, recall, positives = true_figures(client, concept, sentences)
    total = sum(len(sentences[name]) for name in HELD)
    assert recall < 1
    assert [audit.precision.low, audit.recall.high, audit.prevalence.value] == pytest.approx(
        [precision, recall, positives / total]
    )
    places = {(shown.document_id, shown.index) for shown in asked}
    assert len(asked) - len(places) == round(positives * (1 - recall))
    assert (
        client.concept(concept).tally.spent == 10 and list(client.answers(concept))[-1].origin == ORIGIN_AUDIT
    )
    assert list(client.audits(concept)) == [audit] and client.export_model(concept) == file

    moved = client.move_threshold(concept, recall=1)
    assert (moved.model.version, moved.model.moved_from, moved.model.tuned_on) == (2, 1, audit.name)
    assert moved.model.positive_count == client.model(concept, 1).positive_count
    assert true_figures(client, concept, sentences, 2)[:2] == pytest.approx((moved.expected.precision, 1))
    assert Model.from_bytes(client.export_model(concept, 2)).threshold == moved.model.threshold
    assert client.export_model(concept, 1) == file
    assert "tuned on an audit of model 1" in client.report(concept, 2)
    strict = client.move_threshold(concept, 2, precision=1)
    assert true_figures(client, concept, sentences, strict.model.version)[0] == 1


@only_on_sqlite
def test_a_slip_in_a_low_band_is_asked_again_and_a_deleted_sentence_is_not_asked(client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED} It rained all day. {HARMLESS}")
    concept = trained(client, corpus)
    slip, gone = "The parking lot was resurfaced in June.", "The cafeteria closes at nine."
    put(client, corpus, "b.txt", f"{slip} The lift was slow.")
    put(client, corpus, "c.txt", gone)
    audit = client.create_audit(concept)
    assert (audit.open_count, audit.learned_count) == (3, 1)
    client.delete_document(corpus, "c.txt")
    verdicts = iter([True, False])
    asked, audit = audit_all(client, concept, audit, lambda text: text == slip and next(verdicts))
    assert asked[-1].text == slip and len(asked) == 3 and gone not in [shown.text for shown in asked]
    assert audit.recall.value == 1
    client.undo(concept)
    assert client.audit(audit.name).open_count == 1


@only_on_sqlite
def test_an_audit_ends_though_its_reviewer_is_unsure_and_then_tunes_nothing(client, connect, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED} It rained all day. {HARMLESS}")
    concept = trained(client, corpus)
    low = "The parking lot was resurfaced in June."
    put(client, corpus, "b.txt", low)
    put(client, corpus, "c.txt", "There is no documentation of the pulse in the chart.")
    client.hold_out(corpus, ["b.txt", "c.txt"])
    client.answer(concept, sentence_id(low), True)
    audit = client.create_audit(concept, held_out_only=True)
    asked, audit = audit_all(connect("second"), concept, audit, lambda _: "unsure")
    texts = [shown.text for shown in asked]
    assert (len(texts), texts.count(low), audit.HasField("recall")) == (3, 1, False)
    with pytest.raises(FailedPrecondition, match="Only an audit"):
        client.move_threshold(concept, recall=0.9)


def test_a_passage_over_two_pages_is_whole_and_each_lost_sentence_is_a_miss(client, corpus):
    put(client, corpus, "a.txt", f"It rained all day. {UNRECORDED}\f{HARMLESS}")
    concept = trained(client, corpus)
    texts = [
        f"{UNRECORDED} Page 1. {HARMLESS}",
        "The cafeteria closes at nine. The parking lot was resurfaced.",
    ]
    result = client.evaluate(
        concept, highlights=[Highlight(document_id="a.txt", text=t, page=1) for t in texts]
    )
    assert (result.positive_count, result.lost_count, list(result.lost_rows)) == (4, 2, [1])
    rows = [
        LabelledSentence(text=t, positive=t == UNRECORDED, document_id="a.txt") for t in (UNRECORDED, "CHART")
    ]
    assert client.evaluate(concept, sentences=rows).precision.value == 1


@only_on_sqlite
def test_highlights_measure_a_model_and_a_lost_one_is_a_miss(client, letters, concept, settings):
    corpus, sentences = letters
    highlights = [
        Highlight(document_id=name, text=each.text[8:-4].upper(), page=each.page)
        for name in HELD
        for each in sentences[name]
        if is_lack_of_documentation(each.text)
    ]
    precision, recall, positives = true_figures(client, concept, sentences)
    lost = Highlight(document_id=HELD[0], text="A note in the margin that no reader could make out.")
    result = client.evaluate(concept, highlights=[*highlights, lost])
    assert (result.positive_count, list(result.lost_rows)) == (positives + 1, [positives])
    assert [result.precision.value, result.recall.value] == pytest.approx(
        [precision, recall * positives / (positives + 1)]
    )
    assert result.recall.low < result.recall.value < result.recall.high
    assert (result.learned_count, result.unheld_document_count, result.by_document) == (0, 0, False)
    assert client.evaluate(concept, highlights=highlights[:1], all_held_out=True).document_count == 2
    blobs = Blobs(settings.blob_url or (settings.home / "blobs").as_uri())
    with pytest.raises(NotFound, match="absent"):
        client.evaluate(concept, highlights=[Highlight(document_id="absent")])
    assert blobs.keys(f"corpora/{storage_key(corpus)}/work") == []


@only_on_sqlite
def test_labelled_sentences_score_the_same_by_document_by_text_and_unstored(client, letters, concept):
    def measured(document_id, names=HELD):
        rows = [
            LabelledSentence(
                text=each.text, positive=is_lack_of_documentation(each.text), document_id=document_id(name)
            )
            for name in names
            for each in letters[1][name]
        ]
        return client.evaluate(concept, sentences=rows)

    named, bare, elsewhere = measured(str), measured(lambda _: ""), measured(lambda name: f"other/{name}")
    assert named.curve == elsewhere.curve and bare.curve[:3] == named.curve[:3]
    assert (named.unstored_count, elsewhere.unstored_count) == (0, named.sentence_count)
    assert named.recall.value == pytest.approx(true_figures(client, concept, letters[1])[1])
    flattered = measured(str, letters[1])
    assert flattered.by_document and flattered.unheld_document_count == 10
    assert flattered.learned_count == client.model(concept).positive_count


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda client, name: client.create_audit(name, size=5), "size"),
        (lambda client, name: client.move_threshold(name, threshold=float("nan")), "threshold"),
        (lambda client, name: client.move_threshold(name, precision=90), "precision"),
        (lambda client, name: client.evaluate(name), "sentences"),
        (
            lambda client, name: client.evaluate(name, sentences=[LabelledSentence(text=" ")]),
            "sentences[0].text",
        ),
        (
            lambda client, name: client.evaluate(name, highlights=[Highlight(text="a")]),
            "highlights[0].document_id",
        ),
        (lambda client, name: client.train(name, seconds=5), "time_budget"),
    ],
)
def test_a_bad_request_names_its_field(client, concept, call, field):
    with pytest.raises(InvalidArgument) as refusal:
        call(client, concept)
    assert refusal.value.field == field


@only_on_sqlite
def test_a_report_shows_every_part_marks_bias_and_keeps_text_as_text(client, connect, letters):
    corpus, _ = letters
    concept = trained(client, corpus, budget=30)
    markup = "The <script>alert('bees')</script> & the hives were moved."
    put(client, corpus, "<b>.txt", markup)
    client.answer(concept, sentence_id(markup), True)
    for answer in list(client.answers(concept))[:30:5]:
        connect("second").answer(concept, answer.occurrence, is_lack_of_documentation(answer.occurrence.text))
    page = client.report(concept)
    charts = [ElementTree.fromstring(each) for each in re.findall("<svg.*?</svg>", page, re.DOTALL)]
    assert len(charts) == 3 and len(charts[2].findall(".//{*}circle")) > 100
    assert "<script" not in page and "<b>" not in page and not re.search("(src|href)=", page)
    assert "&lt;script&gt;" in page.partition("Answers that the model doubts")[2]
    assert re.search("<th>For</th><td>[^<]*document", page)
    for words in ("is biased", "has not been measured", "of 30 answers were yes", "kappa is 1.00"):
        assert words in page
    client.delete_document(corpus, "<b>.txt")
    assert "bees&#39;" not in client.report(concept)
