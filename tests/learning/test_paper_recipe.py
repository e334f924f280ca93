import json
import math

import numpy as np
import pytest

from snowsift.learning import metrics
from snowsift.learning.learners import positive_unlabeled as pu
from snowsift.learning.learners import search_space
from snowsift.learning.learners.base import Trial
from snowsift.learning.models.model import Model
from snowsift.learning.models.scorers import NetworkScorer
from snowsift.learning.training import best, training_set
from tests.learning.synthetic import DIMENSION, ENCODER, corpus, evidence, features_of, first_trial, pool_of

LN2, LN3, LN4 = math.log(2), math.log(3), math.log(4)


def loss_and_gradients(positive, unlabeled, prior):
    import tensorflow as tf

    from snowsift.learning.learners.network import pu_loss

    logits = [tf.Variable(positive, dtype=tf.float64), tf.Variable(unlabeled, dtype=tf.float64)]
    with tf.GradientTape() as tape:
        loss = pu_loss(*logits, prior)
    return [float(loss), *np.concatenate(tape.gradient(loss, logits))]


def biased_examples():
    """Only the positives with one of four cues are known, and no negative is."""
    source = corpus(1, documents=100)
    labels = {text: True for text in source.sentences() if any(f"cue{n} w" in text for n in range(4))}
    return training_set("paper", source.pool(), evidence(labels, prior=0.04))


@pytest.mark.slow
def test_the_loss_is_a_plus_b_while_b_is_not_negative():
    # At a logit of ln 3 the sigmoid is 3/4, softplus(g) is ln 4 and softplus(-g) is ln 4/3.
    a, b = 0.1 * (LN4 - LN3), (LN2 + LN4) / 2 - 0.1 * LN4
    expected = [a + b, 0.1 * (-1 / 4 - 3 / 4), 1 / 2 / 2, 3 / 4 / 2]
    assert loss_and_gradients([LN3], [0.0, LN3], 0.1) == pytest.approx(expected)


@pytest.mark.slow
def test_the_loss_is_minus_b_when_b_is_negative():
    b = (LN4 - LN3) - 0.5 * LN4
    assert loss_and_gradients([LN3], [-LN3], 0.5) == pytest.approx([-b, 0.5 * 3 / 4, -1 / 4])


@pytest.mark.slow
def test_the_best_constant_is_the_prior_and_the_network_starts_there():
    from snowsift.learning.learners.network import build

    start = float(build(search_space.FIRST, 4, 0.2).get_weights()[-1][0])
    slopes = [sum(loss_and_gradients([g], [g], 0.2)[1:]) for g in (start - 1, start, start + 1)]
    assert start == pytest.approx(-LN4)
    assert slopes[0] < 0 < slopes[2]
    assert slopes[1] == pytest.approx(0, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("activation", search_space.CHOICES["activation"])
def test_numpy_scores_as_keras_does(activation):
    from snowsift.learning.learners.network import build

    network = build({**search_space.FIRST, "layers": 2, "activation": activation}, DIMENSION, 0.3)
    weights = network.get_weights()
    mean, deviation = np.full(DIMENSION, 0.1, "f4"), np.full(DIMENSION, 0.2, "f4")
    layers = tuple(zip(weights[::2], weights[1::2], strict=True))
    model = Model("paper", 1, ENCODER, 0.5, NetworkScorer(mean, deviation, False, activation, layers))
    features = features_of(["w1", "cue0", "w2"])
    unit = features.vectors() / np.linalg.norm(features.vectors(), axis=1, keepdims=True)
    logits = network((unit - mean) / deviation).numpy()[:, 0]
    assert Model.from_bytes(model.to_bytes()).score(features) == pytest.approx(
        1 / (1 + np.exp(-logits)), 1e-4
    )


@pytest.mark.slow
def test_the_truth_is_recovered_from_biased_positives_and_repeats():
    trial, model = first_trial("paper", biased_examples())
    unseen = corpus(2, documents=80)
    scores = unseen.scores(model)
    assert metrics.average_precision(unseen.truth(), scores) > 0.85
    assert np.mean(scores >= model.threshold) == pytest.approx(0.04, abs=0.015)
    again, same = first_trial("paper", biased_examples())
    assert (again, same.to_bytes()) == (trial, model.to_bytes())


@pytest.mark.slow
def test_a_constant_scorer_loses_to_any_other():
    source = corpus(1, documents=2)
    examples = training_set("paper", source.pool(), evidence({source.sentences()[0]: True}))
    examples.arrays["codes"][:] = 1
    trial, _ = first_trial("paper", examples)
    assert best([trial, Trial({}, 1e-6)]) == 1


def test_the_unlabeled_count_is_the_papers():
    assert pu.unlabeled_count(113, 0.005) == 7119


def test_the_split_is_60_20_20_and_disjoint():
    examples = biased_examples()
    parts = pu.split(examples)
    assert sorted(np.concatenate([part.rows() for part in parts])) == list(range(len(examples.ids)))
    for sizes in ([len(part.positives) for part in parts], [len(part.unlabeled) for part in parts]):
        assert np.array(sizes) / sum(sizes) == pytest.approx([0.6, 0.2, 0.2], abs=0.03)


@pytest.mark.parametrize("positives", [["a"], ["a", "b", "c", "d", "e"]])
@pytest.mark.parametrize("prior", [0.005, 0.999])
def test_every_part_of_a_tiny_corpus_can_fill_a_batch(positives, prior):
    known = evidence(dict.fromkeys(positives, True), prior=prior)
    for part in pu.split(training_set("paper", pool_of(a=list("abcde")), known)):
        assert min(len(part.positives), len(part.unlabeled)) > 0


def test_each_batch_has_its_share_of_positives_and_an_epoch_uses_them_all():
    batches = pu.epoch(pu.Part(np.arange(7), np.arange(7, 200)), 16, 0.1, np.random.default_rng(0))
    assert batches.shape == (4, 16)
    assert set(batches[:, :2].ravel()) == set(range(7))
    assert batches[:, 2:].min() >= 7


def test_a_constant_dimension_is_not_divided_by_zero():
    mean, deviation = pu.standardization(np.array([[0, 1], [0, 5]], np.float32))
    assert (mean.tolist(), deviation.tolist()) == ([0, 3], [1, 2])


def test_katos_threshold_flags_the_top_share_and_at_least_one():
    scores = np.arange(100, dtype=np.float32)
    assert (pu.kato_threshold(scores, 0.05), pu.kato_threshold(scores, 0.001)) == (95, 99)


def test_the_search_depends_only_on_the_history_and_climbs():
    history = []
    for _ in range(30):
        params = json.loads(json.dumps(search_space.next_params(history, 0)))
        history.append((params, params["dropout"]))
    assert history[0][0] == search_space.FIRST
    units = [params["units"] for params, _ in history]
    assert max(units[: search_space.NARROW_TRIALS]) <= 256 < max(units)
    assert search_space.next_params(history[:12], 0) == history[12][0]
    assert search_space.next_params(history[:1], 1) != history[1][0]
    assert np.mean([dropout for _, dropout in history[15:]]) > 0.6
