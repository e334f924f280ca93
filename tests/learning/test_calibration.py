from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from snowsift import errors
from snowsift.learning import calibrating
from snowsift.learning.models.calibration import Calibration, Evidence
from snowsift.learning.models.model import Model, with_threshold
from snowsift.learning.models.scorers import texts_in
from snowsift.learning.pool import Pick, Pool, PoolDocument
from snowsift.learning.training import training_set
from snowsift.text.identity import sentence_id
from snowsift.text.outline import Outline
from tests.learning.synthetic import corpus, evidence, features_of, first_trial, pool_of
from tests.learning.test_model_file import LINEAR, edited

CALIBRATED = replace(LINEAR, calibration=Calibration(0, 1, 0.5, 4, 0.1, 5, 100, 0.4))


def trained(recipe, pool, state):
    _, model = first_trial(recipe, training_set(recipe, pool, state))
    return Model.from_bytes(calibrating.calibrated(model, pool, state).to_bytes())


@cache
def notes(seed):
    return corpus(seed, documents=160, length=4, prevalence=0.04)


def on_notes(recipe, yeses):
    """Returns a model from notes in cases of eight, and its evidence for other notes."""
    texts, sentences = notes(1).texts, notes(1).sentences()
    pool = Pool.of(PoolDocument(key, f"c{n // 8}", features_of(texts[key])) for n, key in enumerate(texts))
    labels = dict.fromkeys([text for text in sentences if "cue" in text][:yeses], True)
    labels |= dict.fromkeys([text for text in sentences if "cue" not in text][: yeses**2 // 10], False)
    model = trained(recipe, pool, evidence(labels))
    return model, [Evidence.of(own) for own in notes(2).scores(model).reshape(-1, 4)]


@pytest.mark.parametrize("yeses", [10, 20])
def test_short_notes_and_their_cases_are_called_and_counted(yeses):
    model, documents = on_notes("default", yeses)
    cases = [Evidence.merged(documents[start : start + 8]) for start in range(0, len(documents), 8)]
    assert model.calibration.longest == 32
    for units in (documents, cases):
        truth = notes(2).truth().reshape(len(units), -1).any(axis=1)
        assert np.mean([model.call(each) for each in units] == truth) >= 0.85
        assert sum(map(model.probability, units)) == pytest.approx(truth.sum(), rel=0.3)


def test_a_recipe_that_is_not_refitted_counts_better_with_its_calibration():
    model, documents = on_notes("supervised", 20)
    true = notes(2).truth().reshape(-1, 4).any(axis=1).sum()
    fitted, fixed = (
        sum(map(each.probability, documents)) for each in (model, replace(model, calibration=None))
    )
    assert abs(fitted - true) < abs(fixed - true) / 2


def test_a_few_yeses_are_too_few_to_calibrate_on():
    assert on_notes("default", 3)[0].calibration is None


def test_a_corpus_of_one_document_without_a_no_can_be_calibrated():
    texts = [f"cue0 cue{number}" for number in range(4)]
    model = trained("default", pool_of(a=texts), evidence(dict.fromkeys(texts, True)))
    assert model.calibration and model.call(Evidence.of(model.score(features_of(texts))))


def test_a_far_longer_file_needs_a_better_sentence():
    assert [CALIBRATED.call(Evidence((0.52,), length)) for length in (1, 100, 100_000)] == [True, True, False]
    assert CALIBRATED.call(Evidence((0.8,), 100_000))


@pytest.mark.parametrize("intercept", [-3, 3])
def test_a_lone_sentence_is_called_by_the_threshold_whatever_whole_documents_need(intercept):
    model = replace(LINEAR, calibration=Calibration(0, 1, intercept, 4, 0.1, 12, 100, 0.3))
    assert [model.call(Evidence((score,), 1)) for score in (0.49, 0.5)] == [False, True]
    assert model.probability(Evidence((0.45,), 1)) < 0.3
    by_length = [model.probability(Evidence((0.5,), length)) for length in range(1, 13)]
    assert by_length == sorted(by_length, reverse=intercept < 0)


def test_the_call_agrees_with_the_probability_and_follows_a_moved_threshold():
    cases = [Evidence((score,), 50) for score in np.linspace(0.01, 0.99, 99).tolist()]
    calls = [CALIBRATED.call(each) for each in cases]
    assert calls == [CALIBRATED.probability(each) >= 0.4 for each in cases]
    moved = [Model.from_bytes(with_threshold(CALIBRATED.to_bytes(), to)) for to in (0, 0.3, 0.5, 0.7, 1)]
    assert [sum(map(model.call, cases)) for model in moved] == [99, 75, sum(calls), 35, 0]
    assert list(map(moved[1].probability, cases)) == list(map(CALIBRATED.probability, cases))


def test_an_older_file_calls_by_its_best_sentence():
    model = Model.from_bytes(LINEAR.to_bytes())
    assert [model.call(Evidence((score,), 10**6)) for score in (0.49, 0.5)] == [False, True]
    assert [model.probability(each) for each in (Evidence(), Evidence((0.5,), 9))] == [0, 0.5]
    assert not replace(model, threshold=0).call(Evidence())


@pytest.mark.parametrize("change", [{"spread": 0}, {"cut": 1}, {"slope": "steep"}, {"longest": 0}])
def test_a_damaged_calibration_is_refused(change):
    with pytest.raises(errors.InvalidArgument, match="damaged"):
        Model.from_bytes(edited(CALIBRATED, lambda manifest, _: manifest["calibration"].update(change)))


def test_a_model_tells_a_family_history_copy_from_the_patients_own():
    def note(number, family, own, headings=("FAMILY HISTORY", "ASSESSMENT")):
        filler = corpus(number, documents=1, length=4, prevalence=0).sentences()
        texts = [filler[0], family or filler[1], filler[2], own or filler[3]]
        return texts, features_of(texts).under(Outline([0, 2], headings))

    cued = [f"cue{number} cue{number + 1}" for number in range(4)]
    written = [*((text, "") for text in cued), *(("", text) for text in cued), *[("", "")] * 20]
    documents = {f"n{number:02}": note(number, *pair) for number, pair in enumerate(written)}
    pool = Pool.of(PoolDocument(key, "", features) for key, (_, features) in documents.items())
    seen = {
        Pick(sentence_id(text), key, index): index == 3
        for key, (texts, _) in documents.items()
        for index, text in enumerate(texts)
        if "cue" in text
    }
    # Each sentence has a yes and a no, so only the first, whose yes is for every copy, has a label.
    state = replace(evidence({cued[0]: True}), seen=seen)
    model = trained("default", pool, state)
    texts, features = note(99, cued[1], cued[1], ("Fam Hx", "Impression"))
    scores = model.score(features)
    assert (scores >= model.threshold).tolist() == [False, False, False, True]
    unstored = model.score_each([features_of(texts)] * 2, [texts_in(texts, features.outline.at)] * 2)
    assert [each.tobytes() for each in unstored] == [scores.tobytes()] * 2


def test_nothing_is_called_below_the_least_called_score_and_something_just_above_it():
    generator = np.random.default_rng(0)
    for _ in range(200):
        shortest, more = generator.integers(1, 40, 2).tolist()
        origin, intercept, weight = generator.normal(0, 1, 3).tolist()
        spread, cut, threshold = generator.uniform(0.1, 0.9, 3).tolist()
        curve = Calibration(origin, spread, intercept, 4.5, weight, shortest, shortest + more, cut)
        least = curve.least_called(threshold)
        for best, is_called in ((least, False), (least + 0.001, True)):
            calls = (curve.case_score(Evidence((best,), length)) >= threshold for length in range(1, 100))
            assert any(calls) == is_called
