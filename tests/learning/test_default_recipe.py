import json
from dataclasses import asdict

import numpy as np
import pytest

from snowsift import errors
from snowsift.learning import metrics, recipes
from snowsift.learning.arrays import sigmoid
from snowsift.learning.learners import linear
from snowsift.learning.learners.base import Trial
from snowsift.learning.models.model import Model
from snowsift.learning.pool import Pool, PoolDocument
from snowsift.learning.review_state import LabelledRows
from snowsift.learning.selection import active
from snowsift.learning.training import best, pack_examples, training_set, unpack_examples
from snowsift.simulation import Plan, reviewing
from snowsift.text.identity import sentence_id
from tests.learning.synthetic import ENCODER, Corpus, corpus, evidence, features_of, first_trial, pool_of


def reviewed(source, budget):
    benchmark, plan = source.benchmark(), Plan(budget=budget)
    given = reviewing.review_sentences(benchmark, "cued", source.answer, plan)
    return reviewing.train(benchmark, "cued", given, plan)


def trained(pool, labels, **settings):
    return first_trial("default", training_set("default", pool, evidence(labels, **settings)))[1]


@pytest.mark.parametrize(
    ("documents", "prevalence", "budget"),
    [(100, 0.02, 100), (8, 0.1, 190), (120, 0.3, 100), (120, 0.6, 100)],
    ids=["rare", "tiny", "common", "most"],
)
def test_the_truth_is_recovered_at_the_models_own_threshold(documents, prevalence, budget):
    model = reviewed(corpus(1, documents=documents, prevalence=prevalence), budget)
    unseen = corpus(2, prevalence=prevalence)
    scores = unseen.scores(model)
    assert metrics.average_precision(unseen.truth(), scores) > 0.95
    assert metrics.f1_at(unseen.truth(), scores, model.threshold) > 0.9
    alone = Corpus({text: [text] for text in unseen.sentences()})
    assert metrics.f1_at(alone.truth(), alone.scores(model), model.threshold) > 0.9


@pytest.mark.parametrize("by", ["passage", "position"])
def test_surroundings_are_learned_where_the_sentence_alone_cannot_tell(by):
    def marked(seed):
        source = corpus(seed, documents=60, prevalence=0)
        truth = np.zeros((60, 25), bool)
        for number, texts in enumerate(source.texts.values()):
            if by == "position":
                truth[number, -3:] = True
            else:
                at = 2 + number % 21
                truth[number, at] = True
                for near in (at - 2, at - 1, at + 1, at + 2):
                    texts[near] = f"cue0 {texts[near]}"
        return source, truth.ravel()

    source, truth = marked(1)
    model = trained(source.pool(), dict(zip(source.sentences(), truth, strict=True)), seeds=[])
    unseen, truth = marked(2)
    assert metrics.average_precision(truth, unseen.scores(model)) > 0.7


def test_the_review_ranks_by_the_scores_of_the_linear_model():
    source = corpus(1, documents=5, length=7, prevalence=0.2)
    pool = source.pool()
    answers = LabelledRows(pool, evidence({text: "cue" in text for text in source.sentences()[:20]}))
    model = Model("default", 1, ENCODER, 0.5, linear.fit_svm(linear.select(pool, answers)).scorer)
    assert sigmoid(pool.rank(model.scorer).margins(np.arange(len(pool)))) == pytest.approx(
        source.scores(model), abs=1e-6
    )


@pytest.mark.parametrize("labels", [{}, {"w1": False}, dict.fromkeys(["w1", "w2", "w3", "w4"], False)])
def test_one_positive_in_five_sentences_trains(labels):
    texts = ["cue0 cue1 w0", "w1", "w2", "w3", "w4"]
    model = trained(pool_of(a=texts), {texts[0]: True, **labels})
    assert (model.score(features_of(texts)) >= model.threshold).tolist() == [True, False, False, False, False]


def test_a_corpus_of_only_positives_trains():
    model = trained(pool_of(a=["cue0"]), {"cue0": True})
    assert model.score(features_of(["cue0"]))[0] >= model.threshold


@pytest.mark.parametrize("recipe", [name for name in recipes.NAMES if name != "rules"])
def test_training_without_a_positive_in_the_pool_is_refused(recipe):
    with pytest.raises(errors.FailedPrecondition, match="Review more") as refusal:
        training_set(recipe, pool_of(a=["w1", "w2"]), evidence({"w1": False, "deleted": True}))
    assert refusal.value.reason == "NO_POSITIVES"


@pytest.mark.parametrize(("recipe", "no"), [("default", "negative"), ("paper", "unlabeled")])
def test_a_training_set_lists_its_examples_and_holds_no_text(recipe, no):
    texts = ["marmalade", "quince", "damson"]
    data = pack_examples(
        recipe, training_set(recipe, pool_of(a=texts), evidence({"marmalade": True, "quince": False}))
    )
    expected = zip(map(sentence_id, texts), ["positive", no, "unlabeled"], strict=True)
    assert sorted(unpack_examples(data).examples()) == sorted(expected)
    assert not any(text.encode() in data for text in [*texts, "cue0"])


def test_a_stored_training_set_gives_the_same_model():
    source = corpus(1, documents=8)
    examples = training_set(
        "default", source.pool(), evidence({t: "cue" in t for t in source.sentences()[:99]})
    )
    trial, model = first_trial("default", examples)
    assert (
        first_trial("default", unpack_examples(pack_examples("default", examples)))[1].to_bytes()
        == model.to_bytes()
    )
    assert Trial(**json.loads(json.dumps(asdict(trial)))) == trial


def test_the_best_trial_is_the_first_with_the_highest_objective():
    assert best([Trial({}, objective) for objective in (float("nan"), 0.0, 0.4, 0.4, 0.1)]) == 2


def test_a_keyword_counts_in_a_long_list_as_it_does_alone():
    fillers = corpus(1, documents=40, length=5, prevalence=0).sentences()
    yeses = [f"gout {text}" for text in fillers[:20]]
    pool = pool_of(**{f"note{number}": [text] for number, text in enumerate(yeses + fillers[20:])})
    model = trained(pool, dict.fromkeys(yeses, True) | dict.fromkeys(fillers[20:80], False), seeds=[])
    lists = [" ".join(fillers[start : start + 3]) for start in range(100, 190, 3)]
    listed, without = (
        np.array([model.score(features_of([text + end]))[0] for text in lists]) >= model.threshold
        for end in (" gout", "")
    )
    assert listed.mean() >= 0.9
    assert not without.any()


def test_a_case_without_a_yes_is_asked_about_before_one_that_has_one():
    source = corpus(1, documents=10, length=5, prevalence=0)
    pool = pool_of(**source.texts, known=["cue0 cue1 a"], new=["cue0 cue1 b"], other=["cue0 cue1 c"])
    rows = pool.rows([sentence_id(f"cue0 cue1 {end}") for end in "bc"])

    def first_asked(case):
        documents = [pool.document(at)[0] for at in range(len(pool.keys))]
        cases = [case if key == "known" else key for key in pool.keys]
        cased = Pool.of(map(PoolDocument, pool.keys, cases, documents))
        asked = active.choose(cased, LabelledRows(cased, evidence({"cue0 cue1 a": True})), len(cased) - 1)
        return next(row for row in asked if row in rows)

    assert [first_asked("other"), first_asked("new")] == rows.tolist()
