"""This module fits the `paper` learner's Keras network, under the non-negative PU loss (Kiryo et al., 2017).

With biased positives it learns the order of the sentences, not their probabilities (Kato, Teshima and Honda,
2019). Importing this module loads TensorFlow, so only a trial does.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from snowsift.learning.arrays import Array, Floats
from snowsift.learning.features.featurization import directions
from snowsift.learning.learners import positive_unlabeled as pu
from snowsift.learning.learners.base import Fit, TrainingSet
from snowsift.learning.metrics import average_precision
from snowsift.learning.models.scorers import NetworkScorer, network_input

DEVELOPMENT = "development_pr_auc"
"""A trial keeps its PR-AUC on the development part among its parameters, under this name."""
MAX_EPOCHS = 500
PATIENCE = 15
SMALLEST_GAIN = 0.01
_LARGEST_WEIGHT = 1e4


def pu_loss(positive_logits: Any, unlabeled_logits: Any, prior: float) -> Any:
    """Returns what one step descends on: A + B, or -B alone when B < 0.

    A is the risk on positives and B estimates the risk on negatives. A true risk is never negative, so
    B < 0 means that the network has memorized its positives, and the step undoes that.

    Args:
        positive_logits: These are the network's outputs for the known positives, in shape (positives,).
        unlabeled_logits: These are its outputs for sentences that were drawn from the whole corpus.
        prior: This share of the corpus's sentences is assumed to be positive.
    """
    positive_risk = prior * tf.reduce_mean(tf.nn.softplus(-positive_logits))
    negative_risk = tf.reduce_mean(tf.nn.softplus(unlabeled_logits)) - prior * tf.reduce_mean(
        tf.nn.softplus(positive_logits)
    )
    return tf.where(negative_risk >= 0, positive_risk + negative_risk, -negative_risk)


def build(params: Mapping[str, Any], dimension: int, prior: float) -> Any:
    """Builds dense and dropout layers, and then one logit that starts at the best constant, logit(prior)."""
    layers = [keras.Input((dimension,))]
    for _ in range(params["layers"]):
        penalty = keras.regularizers.L2(params["l2"])
        layers.append(keras.layers.Dense(params["units"], params["activation"], kernel_regularizer=penalty))
        layers.append(keras.layers.Dropout(params["dropout"]))
    start = keras.initializers.Constant(math.log(prior / (1 - prior)))
    return keras.Sequential([*layers, keras.layers.Dense(1, bias_initializer=start)])


def train(examples: TrainingSet, params: Mapping[str, Any], to_beat: float, deadline: float) -> Fit:
    """Fits a network. Its objective is PR-AUC on the test part, or 0 if it gives all the same score.

    A network whose test figure beats `to_beat` may be the one that is kept. So it is fitted again, for as
    many epochs, on all three parts: a review finds too few positives to leave two fifths of them out.
    The search for that number of epochs ends at `deadline`, in seconds since 1970.
    """
    training, development, test = pu.split(examples)
    codes = examples.arrays["codes"]
    best, scorer, count, mark, waited = -1.0, None, 0, -1.0, 0
    for candidate in islice(_epochs(examples, training, params), MAX_EPOCHS):
        quality = _quality(development, candidate.score_codes(codes[development.rows()]))
        if quality >= best:  # Among equals the later epoch has the lower loss.
            best, scorer = quality, candidate
        mark, waited = (quality, 0) if quality > mark + SMALLEST_GAIN else (mark, waited + 1)
        count += 1
        if waited == PATIENCE or time.time() > deadline:
            break
    assert scorer
    objective = _quality(test, scorer.score_codes(codes[test.rows()]))
    if objective > to_beat:
        (refitted,) = deque(islice(_epochs(examples, pu.whole(examples), params), count), maxlen=1)
        # A high learning rate can end on a dead network, which the early stop had passed over.
        scorer = (
            refitted if _quality(test, refitted.score_codes(codes[test.rows()])) >= objective / 2 else scorer
        )
    threshold = pu.kato_threshold(scorer.score_codes(examples.arrays["threshold_codes"]), examples.prior)
    return Fit(scorer, threshold, objective, {**params, DEVELOPMENT: best})


def _epochs(examples: TrainingSet, part: pu.Part, params: Mapping[str, Any]) -> Iterator[NetworkScorer]:
    """Yields the network after each epoch.

    One that diverges never comes back, so it ends as it was before.
    """
    vectors = directions(examples.arrays["codes"])
    mean, deviation = pu.standardization(vectors[part.rows()])
    if not params["standardize"]:
        mean, deviation = np.zeros_like(mean), np.ones_like(deviation)
    inputs = network_input(vectors, mean, deviation, params["l2_normalize"])
    keras.backend.clear_session()
    keras.utils.set_random_seed(examples.random_seed)
    generator = np.random.default_rng(examples.random_seed)
    network = build(params, inputs.shape[1], examples.prior)
    run_epoch = _compiled_epoch(network, params, examples.prior)
    weights, sound = network.get_weights(), True
    while sound:
        run_epoch(inputs[pu.epoch(part, params["batch_size"], examples.prior, generator)])
        new = network.get_weights()
        sound = all(np.abs(array).max() < _LARGEST_WEIGHT for array in new)
        weights = new if sound else weights
        layers = tuple(zip(weights[::2], weights[1::2], strict=True))
        yield NetworkScorer(mean, deviation, params["l2_normalize"], params["activation"], layers)


def _compiled_epoch(network: Any, params: Mapping[str, Any], prior: float) -> Callable[[Floats], Any]:
    """Compiles a whole epoch as one graph. A step is so small that calling it from Python would cost more."""
    optimizer = keras.optimizers.get(params["optimizer"])
    optimizer.learning_rate = params["learning_rate"]
    optimizer.build(network.trainable_variables)
    positives = pu.positives_per_batch(params["batch_size"], prior)

    def run_epoch(batches: Any) -> Any:
        def step(number: Any) -> Any:
            with tf.GradientTape() as tape:
                logits = network(batches[number], training=True)[:, 0]
                loss = pu_loss(logits[:positives], logits[positives:], prior) + tf.add_n(network.losses)
            optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
            return (number + 1,)

        return tf.while_loop(lambda number: number < batches.shape[0], step, (0,))

    compiled: Callable[[Floats], Any] = tf.function(run_epoch, autograph=False)
    return compiled


def _quality(part: pu.Part, scores: Array) -> float:
    """Returns PR-AUC with the unlabeled as negatives.

    Scores that differ only by rounding rank nothing, and get 0.
    """
    if not np.ptp(scores) > 1e-5 * np.abs(scores).max():
        return 0.0
    return average_precision(part.truth(), scores)
