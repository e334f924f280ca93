"""This module holds boosted trees, which scikit-learn fits and plain arrays apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import expit, logit

from snowsift.learning.arrays import Array, offsets_of
from snowsift.learning.models.serialization import Tensor

Row: TypeAlias = Mapping[str, float]
"""A Row holds features by name. One that is left out is 0."""

_LEARNING_RATE = 0.03
_MAX_DEPTH = 16


@dataclass(frozen=True, eq=False)
class Trees:
    names: list[str]
    bias: float
    depth: int
    roots: Tensor
    feature: Tensor
    """This array and the later ones have an entry for each node of every tree."""
    threshold: Tensor
    children: Tensor
    """A node leads to its first child at or under the threshold, and else to its second.

    A leaf leads to itself.
    """
    value: Tensor

    def probabilities(self, rows: Sequence[Row]) -> Array:
        table = _table(rows, self.names)
        nodes = np.tile(self.roots, (len(rows), 1))
        for _ in range(min(self.depth, _MAX_DEPTH)):
            over = np.take_along_axis(table, self.feature[nodes], axis=1) > self.threshold[nodes]
            nodes = self.children[nodes, over.astype(int)]
        return np.asarray(expit(self.bias + self.value[nodes].sum(axis=1)))

    @classmethod
    def fit(cls, rows: Sequence[Row], truth: Sequence[bool], *, count: int = 300, depth: int = 5) -> "Trees":
        """Fits `count` trees.

        With too few rows of either class, every row gets the smoothed share of positives.

        Example:
            >>> trees = Trees.fit([{"size": size} for size in range(40)], [size >= 20 for size in range(40)])
            >>> trees.probabilities([{"size": 3}, {"size": 35}]).round().tolist()
            [0.0, 1.0]
        """
        from sklearn.ensemble import GradientBoostingClassifier

        rarer = min(sum(truth), len(truth) - sum(truth))
        if rarer < 3:
            nothing = np.zeros(0, int)
            return cls([], float(logit((sum(truth) + 0.5) / (len(truth) + 1))), 0, *[nothing] * 5)
        names = sorted({name for row in rows for name in row})
        model = GradientBoostingClassifier(
            n_estimators=count,
            learning_rate=_LEARNING_RATE,
            max_depth=depth,
            min_samples_leaf=min(10, rarer // 2),
            subsample=0.7,
            max_features=0.15,
            random_state=0,
        ).fit(_table(rows, names), np.array(truth))
        trees = [estimator.tree_ for estimator in model.estimators_[:, 0]]
        roots = offsets_of(np.array([tree.node_count for tree in trees]))[:-1]
        children = []
        for root, tree in zip(roots, trees, strict=True):
            own = np.column_stack([tree.children_left, tree.children_right])
            children.append(root + np.where(own < 0, np.arange(len(own))[:, None], own))
        return cls(
            names,
            float(logit(np.mean(truth))),
            depth,
            roots,
            np.concatenate([tree.feature.clip(0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate(children),
            _LEARNING_RATE * np.concatenate([tree.value[:, 0, 0] for tree in trees]),
        )


def _table(rows: Sequence[Row], names: Sequence[str]) -> Array:
    values = [[row.get(name, 0) for name in names] for row in rows]
    return np.array(values, np.float32).reshape(len(rows), len(names))
