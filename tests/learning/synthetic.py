"""Seeded corpora whose truth is known: a positive has cue words, and a vector shifted in one direction."""

from dataclasses import dataclass

import numpy as np

from snowsift.learning.features import shard_file
from snowsift.learning.features.featurization import Features, featurize
from snowsift.learning.learners.base import TrialInputs
from snowsift.learning.models.model import EncoderSpec, Model
from snowsift.learning.models.scorers import texts_in
from snowsift.learning.pool import Pool, PoolDocument
from snowsift.learning.review_state import ReviewState
from snowsift.learning.training import run_trial
from snowsift.simulation.benchmark import Benchmark
from snowsift.simulation.concept_set import GoldSentence
from snowsift.text.identity import sentence_id

DIMENSION = 24
ENCODER = EncoderSpec("synthetic", "0" * 16, DIMENSION, 128, "mean")
CUES = [f"cue{number}" for number in range(8)]


def vector(text):
    """Noise seeded by the text. The last dimension is always 0, as some are in real encoders."""
    values = np.random.default_rng(int(sentence_id(text), 16)).normal(size=DIMENSION)
    values[:4] += 2.5 * ("cue" in text)
    values[-1] = 0
    return values / np.linalg.norm(values)


def shard_of(features: Features) -> bytes:
    with shard_file.written([features], features.dimension) as file:
        return file.read()


def features_of(texts) -> Features:
    return featurize(texts, np.array([vector(text) for text in texts], np.float32).reshape(-1, DIMENSION))


def pool_of(**documents) -> Pool:
    return Pool.of(PoolDocument(key, "", features_of(texts)) for key, texts in documents.items())


def evidence(labels=None, *, passed=(), seeds=("cue0 cue1",), prior=None, random_seed=0) -> ReviewState:
    by_id = {sentence_id(text): verdict for text, verdict in (labels or {}).items()}
    return ReviewState(by_id, {sentence_id(text) for text in passed}, features_of(seeds), prior, random_seed)


def first_trial(recipe, examples):
    return run_trial(recipe, examples, ENCODER, TrialInputs())


@dataclass
class Corpus:
    texts: dict[str, list[str]]

    def pool(self) -> Pool:
        return pool_of(**self.texts)

    def sentences(self) -> list[str]:
        return [text for texts in self.texts.values() for text in texts]

    def truth(self):
        return np.array(["cue" in text for text in self.sentences()])

    def benchmark(self, seeds=("cue0 cue1",)) -> Benchmark:
        """All of it as the pool of the concept `cued`, whose seeds match nothing."""
        documents = {
            key: [
                GoldSentence(sentence_id(text), text, frozenset(["cued"] * ("cue" in text))) for text in texts
            ]
            for key, texts in self.texts.items()
        }
        hits = {"cued": [[] for _ in seeds]}
        return Benchmark(
            documents, self.pool(), {}, {"cued": seeds}, {"cued": features_of(seeds)}, hits, ENCODER
        )

    def answer(self, pick) -> bool:
        return "cue" in self.texts[pick.document][pick.index]

    def scores(self, model: Model):
        return np.concatenate(
            [model.score(features_of(texts), texts_in(texts)) for texts in self.texts.values()]
        )


def corpus(seed, *, documents=40, length=25, prevalence=0.04) -> Corpus:
    generator = np.random.default_rng(seed)

    def sentence():
        words = [f"w{number}" for number in generator.integers(300, size=8)]
        if generator.random() < prevalence:
            words[2:4] = generator.choice(CUES, 2)
        return " ".join(words)

    return Corpus({f"d{number}": [sentence() for _ in range(length)] for number in range(documents)})
