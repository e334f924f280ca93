"""The `paper` learner: a Keras network under the non-negative PU loss (Kiryo et al., 2017).

With biased positives it learns the order of the sentences, not their probabilities (Kato, Teshima and Honda,
2019). Importing this module loads TensorFlow, so only a trial does.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from snowsift.common.learning import positive_unlabeled as pu
from snowsift.common.learning.arrays import Array, Floats
from snowsift.common.learning.examples import TrainingSet
from snowsift.common.learning.features import directions
from snowsift.common.learning.metrics import average_precision
from snowsift.common.learning.scorers import NetworkScorer, network_input

MAX_EPOCHS = 500
PATIENCE = 15
SMALLEST_GAIN = 0.01


def pu_loss(positive_logits: Any, unlabeled_logits: Any, prior: float) -> Any:
    """What one step descends on: A + B, or -B alone when B < 0.

    A is the risk on positives and B estimates the risk on negatives. A true risk is never negative, so
    B < 0 means that the network has memorized its positives, and the step undoes that.
    """
    positive_risk = prior * tf.reduce_mean(tf.nn.softplus(-positive_logits))
    negative_risk = tf.reduce_mean(tf.nn.softplus(unlabeled_logits)) - prior * tf.reduce_mean(
        tf.nn.softplus(positive_logits)
    )
    return tf.where(negative_risk >= 0, positive_risk + negative_risk, -negative_risk)


def build(params: Mapping[str, Any], dimension: int, prior: float) -> Any:
    """Dense and dropout pairs, then one logit that starts near the best constant, logit(prior)."""
    layers = [keras.Input((dimension,))]
    for _ in range(params["layers"]):
        penalty = keras.regularizers.L2(params["l2"])
        layers.append(keras.layers.Dense(params["units"], params["activation"], kernel_regularizer=penalty))
        layers.append(keras.layers.Dropout(params["dropout"]))
    start = keras.initializers.Constant(math.log(prior / (1 - prior)))
    return keras.Sequential([*layers, keras.layers.Dense(1, bias_initializer=start)])


def train(examples: TrainingSet, params: Mapping[str, Any]) -> tuple[NetworkScorer, float, float, float]:
    """The scorer, its threshold, and its PR-AUC on the development and test parts (0 if it is constant)."""
    training, development, test = pu.split(examples)
    vectors = directions(examples.arrays["codes"])
    mean, deviation = pu.standardization(vectors[training.rows()])
    if not params["standardize"]:
        mean, deviation = np.zeros_like(mean), np.ones_like(deviation)
    inputs = network_input(vectors, mean, deviation, params["l2_normalize"])
    weights = _fit(inputs, training, development, params, examples)
    layers = tuple(zip(weights[::2], weights[1::2], strict=True))
    scorer = NetworkScorer(mean, deviation, params["l2_normalize"], params["activation"], layers)

    def quality(part: pu.Part) -> float:
        return _quality(part, scorer.score_codes(examples.arrays["codes"][part.rows()]))

    threshold = pu.kato_threshold(scorer.score_codes(examples.arrays["threshold_codes"]), examples.prior)
    return scorer, threshold, quality(development), quality(test)


def _fit(
    inputs: Floats, training: pu.Part, development: pu.Part, params: Mapping[str, Any], examples: TrainingSet
) -> list[Floats]:
    """The weights of the best epoch on the development part."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(examples.random_seed)
    generator = np.random.default_rng(examples.random_seed)
    network = build(params, inputs.shape[1], examples.prior)
    run_epoch = _compiled_epoch(network, params, examples.prior)
    predict = tf.function(lambda values: network(values, training=False)[:, 0], autograph=False)
    held_out = tf.constant(inputs[development.rows()])
    weights: list[Floats] = network.get_weights()
    best, mark, waited = -1.0, -1.0, 0
    for _ in range(MAX_EPOCHS):
        run_epoch(inputs[pu.epoch(training, params["batch_size"], examples.prior, generator)])
        logits = predict(held_out).numpy()
        if not np.isfinite(logits).all():  # It diverged, and never comes back.
            break
        quality = _quality(development, logits)
        if quality >= best:  # Among equals the later epoch has the lower loss.
            best, weights = quality, network.get_weights()
        mark, waited = (quality, 0) if quality > mark + SMALLEST_GAIN else (mark, waited + 1)
        if waited == PATIENCE:
            break
    return weights


def _compiled_epoch(network: Any, params: Mapping[str, Any], prior: float) -> Callable[[Floats], Any]:
    """A whole epoch as one graph. A step is so small that calling it from Python would cost more."""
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
    """PR-AUC with the unlabeled as negatives. Scores that differ only by rounding rank nothing, and get 0."""
    if not np.ptp(scores) > 1e-5 * np.abs(scores).max():
        return 0.0
    return average_precision(part.truth(), scores)
