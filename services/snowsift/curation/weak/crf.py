"""This module holds a linear-chain CRF that marks spans. CRFsuite fits it, and plain arrays apply it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from snowsift.learning.models.serialization import Tensor
from snowsift.system.scratch import scratch_folder

Span = tuple[int, int]
Features = Sequence[Sequence[str]]
"""A sentence's features are a list of names for each token."""
_OUT, _BEGIN, _IN = _TAGS = "OBI"


@dataclass(frozen=True, eq=False)
class Crf:
    features: list[str]
    weights: Tensor
    """The weights have a row for each feature, and a column for each tag."""
    transitions: Tensor

    def spans(self, tokens: Features) -> list[Span]:
        """Returns the spans on the most likely path (Viterbi). A span's end is the token after its last."""
        best, steps = np.zeros(len(_TAGS)), []
        for at, token in enumerate(tokens):
            paths = best[:, None] + self.transitions * bool(at)
            steps.append(paths.argmax(axis=0))
            known = [self._rows[name] for name in token if name in self._rows]
            best = paths.max(axis=0) + self.weights[known].sum(axis=0)
        path = [int(best.argmax())]
        for step in steps[:0:-1]:
            path.append(int(step[path[-1]]))
        tags = [_TAGS[tag] for tag in path[::-1]][: len(tokens)]
        edges = [at for at, tag in enumerate(tags) if tag != _IN or not at] + [len(tags)]
        return [(start, end) for start, end in pairwise(edges) if tags[start] == _BEGIN]

    @classmethod
    def fit(cls, sentences: Iterable[tuple[Features, Iterable[Span]]]) -> "Crf":
        import pycrfsuite

        trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 40}, verbose=False)
        for tokens, spans in sentences:
            tags = [_OUT] * len(tokens)
            for start, end in spans:
                tags[start:end] = _BEGIN + _IN * (end - start - 1)
            trainer.append(tokens, tags)
        with scratch_folder() as folder:
            trainer.train(str(folder / "crf"))
            with pycrfsuite.Tagger().open(str(folder / "crf")) as tagger:
                fitted = tagger.info()
        features = sorted({name for name, _ in fitted.state_features})
        weights = [[fitted.state_features.get((name, tag), 0) for tag in _TAGS] for name in features]
        transitions = [[fitted.transitions.get((before, tag), 0) for tag in _TAGS] for before in _TAGS]
        return cls(features, np.array(weights, np.float32).reshape(-1, 3), np.array(transitions, np.float32))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.features)}
