"""The `rules` scorer flags a sentence that mentions a term with that term's polarity."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from snowsift.learning.arrays import Array, Floats
from snowsift.learning.features.featurization import Features
from snowsift.learning.models.scorers import Files, Scorer, Texts
from snowsift.text import phrases, words
from snowsift.text.context import Context, contexts

THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class LexiconScorer(Scorer):
    kind: ClassVar[str] = "lexicon"
    negated: Mapping[str, bool]
    """A term counts either when negated, as "documentation" does, or when affirmed, as "undocumented"."""

    def score(self, features: Features, texts: Texts) -> Floats:
        scores = np.zeros(len(features), np.float32)
        for index, (text, section) in texts(np.arange(len(features))).items():
            scores[index] = self.tags(text, section)
        return scores

    def tags(self, text: str, section: str = "") -> bool:
        present = {term.stem for term in phrases.terms(words.terms(text))}
        return any(
            Context(negated=negated) in mentions(text, stems, section)
            for stems, needed, negated in self._stems
            if needed <= present
        )

    @cached_property
    def _stems(self) -> list[tuple[list[str], set[str], bool]]:
        listed = [(words.terms(term), negated) for term, negated in self.negated.items()]
        return [(stems, {term.stem for term in phrases.terms(stems)}, negated) for stems, negated in listed]

    def settings(self) -> dict[str, Any]:
        return {"terms": [{"term": term, "negated": self.negated[term]} for term in sorted(self.negated)]}

    def tensors(self) -> dict[str, Array]:
        return {}

    @classmethod
    def load(cls, settings: Mapping[str, Any], tensors: Mapping[str, Array], files: Files) -> "LexiconScorer":
        return cls({str(entry["term"]): bool(entry["negated"]) for entry in settings["terms"]})


def of(seeds: Sequence[str], accepted: Mapping[str, bool], rejected: Iterable[str]) -> dict[str, bool]:
    """Returns the accepted terms with their polarity, and the seeds on which nobody has decided."""
    decided = {tuple(words.terms(term)) for term in (*accepted, *rejected)}
    return {seed: False for seed in seeds if tuple(words.terms(seed)) not in decided} | dict(accepted)


def mentions(text: str, stems: Sequence[str], section: str = "") -> list[Context]:
    spans = phrases.spans(text, stems)
    return contexts(text, spans, section) if spans else []
