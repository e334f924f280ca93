"""This module searches the paper's Table 1 with Optuna's Tree-structured Parzen Estimator."""

from collections.abc import Mapping, Sequence
from typing import Any

CHOICES: dict[str, tuple[Any, ...]] = {
    "layers": (1, 2, 3),
    "units": (128, 256, 512, 1024, 2048),
    "activation": ("selu", "relu", "tanh"),
    "l2": (0.0001, 0.001, 0.01, 0.1),
    "batch_size": (16, 32, 64),
    "learning_rate": (0.0001, 0.001, 0.01, 0.1),
    "optimizer": ("sgd", "rmsprop", "adam"),
    "standardize": (True, False),
    "l2_normalize": (True, False),
}
DROPOUT = (0.1, 0.9)

FIRST: Mapping[str, Any] = {
    "layers": 1,
    "units": 256,
    "activation": "relu",
    "l2": 0.0001,
    "dropout": 0.5,
    "batch_size": 64,
    "learning_rate": 0.001,
    "optimizer": "adam",
    "standardize": False,
    "l2_normalize": False,
}
"""Much of the table does not learn at all, so a short search starts from a point that does."""

NARROW_TRIALS = 4
"""The first trials keep to 128 or 256 units. One of the widest takes longer than all of them together."""

_RANDOM_TRIALS = 3


def next_params(history: Sequence[tuple[Mapping[str, Any], float]], random_seed: int) -> dict[str, Any]:
    """Returns the point to try after these (parameters, objective) pairs.

    The study is rebuilt from them alone.
    """
    if not history:
        return dict(FIRST)
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space: dict[str, BaseDistribution] = {name: CategoricalDistribution(CHOICES[name]) for name in CHOICES}
    space["dropout"] = FloatDistribution(*DROPOUT)
    seed = (random_seed * 1009 + len(history)) % 2**32
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for params, objective in history:
        point = {name: params[name] for name in space}
        study.add_trial(optuna.trial.create_trial(params=point, distributions=space, value=objective))
    if len(history) < NARROW_TRIALS:
        study.enqueue_trial({"units": CHOICES["units"][len(history) % 2]})
    return study.ask(space).params
