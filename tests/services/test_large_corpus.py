"""Reviews that keep no corpus in memory and wait for nobody, and corpora with encoders of their own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from snowsift.client import Client
from snowsift.corpus.orm import Corpus
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.pool_cache import PoolCache
from snowsift.demo.letters import is_lack_of_documentation
from snowsift.embedded import Embedded
from snowsift.inference import corpus_scoring
from snowsift.learning.selection import review, shortlist
from snowsift.runtime.settings import Settings
from snowsift.search.follower import Indexer
from tests.support import (
    HARMLESS,
    SEEDS,
    UNRECORDED,
    eventually,
    index_key,
    new_concept,
    only_on_sqlite,
    put,
    put_letters,
    review_all,
    trained_concept,
)


@pytest.fixture
def shortlisted(monkeypatch):
    """Every corpus counts as large, and its sample is far smaller than the letters."""
    monkeypatch.setattr(shortlist, "is_large", lambda *_: True)
    monkeypatch.setattr(shortlist, "SAMPLE", 40)
    monkeypatch.setattr(shortlist, "HITS", 30)
    monkeypatch.delattr(PoolCache, "_whole")


def test_a_large_corpus_is_reviewed_and_learned_through_a_shortlist(client, corpus, shortlisted):
    put_letters(client, corpus)
    put(client, corpus, "held.txt", secret := "There is no documentation of the secret dose.")
    client.hold_out(corpus, ["held.txt"])
    assert client.suggest_seeds(corpus, SEEDS[:1]).suggestions
    concept = new_concept(client, corpus, budget=40)
    asked, _ = review_all(client, concept)
    texts = [each.text for each in asked]
    assert len(set(texts)) == 40 and secret not in texts and sum(map(is_lack_of_documentation, texts)) >= 10
    assert all(each.hit_count for each in client.suggest_wordings(concept))
    client.delete_document(corpus, asked[0].document_id)
    model = client.train(concept)
    assert model.negative_count and model.unlabeled_count <= 40
    stated, harmless = client.predict(concept, [UNRECORDED, HARMLESS], ignore_answers=True)
    assert stated.findings and not harmless.findings


def test_nobody_waits_while_questions_are_picked_for_another(client, connect, corpus, monkeypatch):
    put_letters(client, corpus)
    concept = new_concept(client, corpus)
    for question in client.next_batch(concept).questions:
        client.answer(concept, question.occurrence, is_lack_of_documentation(question.occurrence.text))
    pick, together, picks = review.next_batch, threading.Barrier(3, timeout=60), []

    def at_once(*arguments, **options):
        picks.append(together.wait())
        return pick(*arguments, **options)

    monkeypatch.setattr(review, "next_batch", at_once)
    with ThreadPoolExecutor(3) as people:
        batches = list(people.map(lambda user: connect(user).next_batch(concept), "abc"))
    ids = [question.occurrence.sentence_id for batch in batches for question in batch.questions]
    assert len(picks) == 3 and len(set(ids)) == len(ids) >= 57


def test_a_corpus_moves_to_another_encoder_and_its_models_score_as_before(client, corpus):
    concept = trained_concept(client, corpus, budget=20)
    (static,), before = client.corpus(corpus).encoders, list(client.findings(concept))
    assert static.model.endswith(":static") and client.model(concept).encoder == static
    transformer, kept = client.encode_corpus(corpus, "transformer").encoders
    assert (transformer.pooling, kept) == ("mean", static)
    assert client.train(concept).encoder == transformer
    assert list(client.encode_corpus(corpus, "transformer", drop_others=True).encoders) == [transformer]
    put(client, corpus, "zz.txt", UNRECORDED)
    *same, new = client.findings(concept, version=1)
    assert same == before and new.occurrence.document_id == "zz.txt"


@only_on_sqlite
def test_two_installations_share_a_search_index_store(
    client, corpus, settings, tmp_path, request, monkeypatch
):
    def after_the_rows(indexer, run, purge=Indexer.purge):
        eventually(lambda: not indexer._runtime.database.scalars(sa.select(Corpus.id)))
        purge(indexer, run)

    monkeypatch.setattr(Indexer, "purge", after_the_rows)
    embedded = Embedded(Settings(home=tmp_path, search_url=f"sqlite:///{settings.home / 'index'}"))
    request.addfinalizer(embedded.close)
    endpoint = embedded.locate()
    put(client, corpus, "a.txt", UNRECORDED)
    with Client(endpoint.address, token=endpoint.token) as other:
        put(other, other.create_corpus(corpus), "a.txt", HARMLESS)
        assert not list(other.search(corpus, "documentation")) and list(other.search(corpus, "bees"))
        theirs = settings.home / "index" / f"{index_key(other, corpus)}.sqlite"
        assert theirs.exists()
        other.delete_corpus(corpus, force=True)
    assert not theirs.exists() and (settings.home / "index" / f"{index_key(client, corpus)}.sqlite").exists()


def test_the_best_findings_are_listed_without_looking_into_documents_that_can_have_none(
    client, corpus, monkeypatch
):
    concept = trained_concept(client, corpus, budget=20)
    for name in ("plain.txt", "answered.txt", "copy.txt"):
        put(client, corpus, name, HARMLESS if name == "plain.txt" else "The garden was in bloom all spring.")
    client.answer(concept, client.read_document(corpus, "answered.txt").sentences[0], True)
    client.score_corpus(concept)
    put(client, corpus, "unscored.txt", UNRECORDED)
    expected = sorted(client.findings(concept), key=lambda each: -each.score)
    assert {"answered.txt", "copy.txt", "unscored.txt"} <= {each.occurrence.document_id for each in expected}
    opened, score = set(), corpus_scoring.score_documents

    def watched(runtime, extractor, documents):
        opened.update(each.document.document_id for each in documents)
        return score(runtime, extractor, documents)

    monkeypatch.setattr(corpus_scoring, "score_documents", watched)
    assert list(client.findings(concept, best_first=True)) == expected
    assert "copy.txt" in opened and "plain.txt" not in opened


def test_a_report_lists_only_the_documents_that_it_shows(client, corpus, monkeypatch):
    concept, list_documents = trained_concept(client, corpus, budget=20), corpus_client.stored_documents

    def only_named(peers, name, ids=(), **options):
        assert ids or corpus not in name
        return list_documents(peers, name, ids, **options)

    monkeypatch.setattr(corpus_client, "stored_documents", only_named)
    assert "t-SNE" in client.report(concept)
