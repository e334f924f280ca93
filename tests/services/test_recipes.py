"""The recipes beside `default` and `paper`, and what a review says at its end."""

import io
import zipfile

import pytest

from snowsift.client import FailedPrecondition
from snowsift.learning import training
from snowsift.learning.models.model import Model
from snowsift.learning.selection import vocabulary
from snowsift.names import storage_key
from snowsift.runtime.storage.blobs import Blobs
from snowsift.text.identity import sentence_id
from snowsift.v1.snowball_pb2 import Batch, Concept
from tests.support import (
    HARMLESS,
    SEEDS,
    UNRECORDED,
    letter_texts,
    new_concept,
    only_on_sqlite,
    put,
    review_all,
    trained_concept,
)

LETTERS = "\n\n".join(letter_texts().values())


def test_rules_asks_about_terms_and_tags_by_their_polarity(client, corpus, settings):
    put(client, corpus, "letters.txt", LETTERS)
    put(client, corpus, "other.txt", HARMLESS)
    concept = new_concept(client, corpus, recipe="rules")
    first = client.next_batch(concept)
    assert [each.term for each in first.terms] == SEEDS and not first.questions
    assert "failed to document" in " ".join(each.text for each in first.terms[1].examples)
    for seed in SEEDS:
        client.answer_term(concept, seed, False)
    with pytest.raises(FailedPrecondition, match="lexicon is empty"):
        client.train(concept)
    assert client.undo(concept).term == "no documentation"
    client.answer_term(concept, "no documentation", True)
    client.answer_term(concept, "entry", True, negated=True)

    offered = [each.term for each in client.next_batch(concept).terms]
    texts = {
        each.sentence_id: each.text
        for name in ("letters.txt", "other.txt")
        for each in client.read_document(corpus, name).sentences
    }
    simulated = vocabulary.learn(text for _, text in sorted(texts.items()))
    verdicts = dict(zip([*SEEDS, "entry"], [False, False, True, True], strict=True))
    assert offered == vocabulary.next_terms(simulated, SEEDS, verdicts)[0]
    for term in offered:
        client.answer_term(concept, term, False)
    assert client.next_batch(concept).stop == Batch.STOP_ALL_NEGATIVE

    client.train(concept)
    stored = [each.occurrence.text for each in client.findings(concept)]
    assert stored == [each.occurrence.text for each in client.predict(concept, [LETTERS])[0].findings]
    assert len(stored) == 3 and sum("no entry" in text for text in stored) == 1
    assert "<td>entry</td><td>negated</td>" in client.report(concept)

    blobs = Blobs(settings.blob_url or (settings.home / "blobs").as_uri())
    assert blobs.keys(f"corpora/{storage_key(corpus)}/vocabulary")
    client.answer_term(concept, "keeps bees", False)
    client.delete_document(corpus, "other.txt")
    terms = {each.term for each in client.answers(concept)}
    assert "keeps bees" not in terms and terms >= {*SEEDS, *offered}
    assert not blobs.keys(f"corpora/{storage_key(corpus)}/vocabulary")


@only_on_sqlite
def test_supervised_needs_both_answers(client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED} {HARMLESS}")
    concept = new_concept(client, corpus, recipe="supervised")
    client.answer(concept, sentence_id(UNRECORDED), True)
    with pytest.raises(FailedPrecondition, match="answered no"):
        client.train(concept)
    client.answer(concept, sentence_id(HARMLESS), False)
    assert client.train(concept).unlabeled_count == 0


@only_on_sqlite
def test_a_review_says_whether_its_budget_left_it_incomplete(client, corpus):
    put(client, corpus, "letters.txt", LETTERS)
    concept = new_concept(client, corpus, budget=10)
    last = review_all(client, concept)[1]
    assert (last.stop, last.incomplete, last.recent_count) == (Batch.STOP_BUDGET, True, 10)
    client.update_concept(concept, Concept(budget=50))
    last = review_all(client, concept, lambda _: False)[1]
    assert (last.stop, last.incomplete, last.recent_yes) == (Batch.STOP_BUDGET, False, 0)


@only_on_sqlite
def test_a_review_that_aims_at_cases_ends_when_each_has_a_yes(client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED} {HARMLESS}", case_id="1")
    put(client, corpus, "b.txt", "It rained all day.", case_id="1")
    asked, last = review_all(
        client, new_concept(client, corpus, ["no documentation"], aim="cases"), lambda _: True
    )
    assert (len(asked), last.stop) == (1, Batch.STOP_ALL_CONFIRMED)


@pytest.mark.slow
@only_on_sqlite
def test_deep_tunes_the_encoder_and_serves_it_as_onnx(client, corpus):
    concept = trained_concept(client, corpus)
    assert client.train(concept, recipe="deep").recipe == "deep"
    file = client.export_model(concept)
    assert zipfile.ZipFile(io.BytesIO(file)).namelist()[2:] == ["classifier.onnx", "tokenizer.json"]
    assert b"site-packages" not in file and b"rising pulse" not in file
    classifier = Model.from_bytes(file).scorer.classifier
    assert classifier.logit("Nobody wrote down the dose.") > classifier.logit(f"{HARMLESS} " * 200)

    name = "case-104/obstetric-review.txt"
    stored = [
        each for each in client.findings(concept, ignore_answers=True) if each.occurrence.document_id == name
    ]
    (unstored,), (linear,) = (
        client.predict(concept, [letter_texts()[name]], version=version, ignore_answers=True)
        for version in (2, 1)
    )
    assert [each.score for each in stored] == [each.score for each in unstored.findings]
    assert unstored.summary.best.score > linear.summary.best.score
    assert "The most telling words" in client.report(concept)


@only_on_sqlite
def test_a_training_that_another_release_began_starts_anew(client, corpus, monkeypatch):
    concept, pack, packed = trained_concept(client, corpus, budget=10), training.pack_examples, []

    def pack_as_another_release(*given):
        with monkeypatch.context() as patch:
            patch.setattr(training, "VERSION", training.VERSION if packed else -1)
            packed.append(pack(*given))
        return packed[-1]

    monkeypatch.setattr(training, "pack_examples", pack_as_another_release)
    assert client.train(concept).version == 2 and len(packed) == 2
