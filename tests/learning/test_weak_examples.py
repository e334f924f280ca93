from dataclasses import replace

import numpy as np
import pytest

from snowsift.learning import calibrating, metrics
from snowsift.learning.learners import deep
from snowsift.learning.learners.base import UNLABELED
from snowsift.learning.pool import Pick
from snowsift.learning.review_state import LabelledRows
from snowsift.learning.selection import review
from snowsift.learning.training import training_set
from snowsift.text.identity import sentence_id
from tests.learning.synthetic import corpus, evidence, first_trial, pool_of

SOURCE = corpus(1)


def started(labels=None, **options):
    """Returns a review without seeds, in which each document gives its first cue, or else a no."""
    weak = {}
    for key, texts in SOURCE.texts.items():
        at = next((at for at, text in enumerate(texts) if "cue" in text), 0)
        weak[Pick(sentence_id(texts[at]), key, at)] = "cue" in texts[at]
    return replace(evidence(labels, seeds=(), **options), weak=weak)


def test_weak_examples_alone_give_a_calibrated_model_and_good_questions():
    pool, state, unseen = SOURCE.pool(), started(), corpus(2)
    model = calibrating.calibrated(
        first_trial("default", training_set("default", pool, state))[1], pool, state
    )
    assert model.calibration
    assert metrics.average_precision(unseen.truth(), unseen.scores(model)) > 0.9
    picks = review.next_batch("default", pool, state, size=20, last_batch=None).picks
    assert sum(map(SOURCE.answer, picks)) >= 10


def test_any_answer_takes_the_place_of_a_weak_example():
    denied, unsure = [SOURCE.texts[pick.document][pick.index] for pick, yes in started().weak.items() if yes][
        :2
    ]
    examples = list(
        training_set("default", SOURCE.pool(), started({denied: False}, passed=[unsure])).examples()
    )
    assert [role for id_, role in examples if id_ == sentence_id(denied)] == ["negative"]
    assert (sentence_id(unsure), "weak positive") not in examples


def test_a_no_on_a_passage_leaves_its_row_standing_for_the_calibration():
    pool, yeses = SOURCE.pool(), [pick for pick, yes in started().weak.items() if yes]
    answers = LabelledRows(pool, started({SOURCE.texts[yeses[0].document][yeses[0].index]: False}))
    assert (len(answers.curated_places[0]), len(answers.weak_places[0])) == (len(yeses), len(yeses) - 1)


def test_copies_of_a_sentence_share_one_weight():
    pool = pool_of(a=["cue0 w1", "w2"], b=["cue0 w1"], c=["cue1 w3"])
    places = {"a": "cue0 w1", "b": "cue0 w1", "c": "cue1 w3", "held out": "w2"}
    state = replace(evidence(), weak={Pick(sentence_id(text), key, 0): True for key, text in places.items()})
    assert training_set("default", pool, state).weak_shares.tolist() == [0.5, 0.5, 1, 0]


@pytest.mark.parametrize(("answers", "weak"), [(0, 40), (deep.FILLED_UP_TO, 0)])
def test_the_deep_recipe_tunes_on_weak_examples_until_there_are_answers(answers, weak):
    labels = {text: "cue" in text for text in SOURCE.sentences()[:answers]}
    examples = training_set("deep", SOURCE.pool(), started(labels))
    tuned = examples.arrays["tuned"]
    assert np.count_nonzero(examples.weak_shares[tuned]) == weak
    assert np.count_nonzero(examples.roles[tuned] != UNLABELED) == answers + weak
