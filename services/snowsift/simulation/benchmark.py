"""This module makes a labelled set ready for simulated reviews: it splits, encodes and searches it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from snowsift import errors
from snowsift.embedding.encoder import Encoder
from snowsift.embedding.static import StaticEncoder
from snowsift.learning.arrays import Floats, Mask
from snowsift.learning.features.featurization import Features, featurize
from snowsift.learning.models.model import EncoderSpec, Model
from snowsift.learning.models.scorers import texts_in
from snowsift.learning.pool import Pick, Pool, PoolDocument
from snowsift.learning.review_state import ReviewState
from snowsift.learning.selection import review, shortlist, vocabulary
from snowsift.learning.selection.copies import CopyGroups
from snowsift.search import phrases
from snowsift.search.backends import open_index
from snowsift.search.index import phrase_terms
from snowsift.segmentation.model import Line, Sentence
from snowsift.segmentation.structure import sections
from snowsift.simulation.concept_set import GoldSentence, part_of, read_concept_set
from snowsift.simulation.vector_cache import cached_vectors
from snowsift.system.scratch import scratch_folder
from snowsift.text.outline import Outline

Progress: TypeAlias = Callable[[str, int, int], None]
"""A Progress function is told a stage's name, the steps done and the steps in all."""
Documents: TypeAlias = Mapping[str, Sequence[GoldSentence]]

_CORPUS = "0"


class Search(Protocol):
    def __call__(self, phrase: str, *, affirmed_only: bool, limit: int) -> list[str]:
        """Returns the ids of the best matches."""


@dataclass(frozen=True)
class Benchmark:
    """A Benchmark holds what all the concepts of one simulation share."""

    documents: Documents
    pool: Pool
    held_out: Mapping[str, Features]
    phrases: Mapping[str, Sequence[str]]
    """The phrases are each concept's seeds."""
    seeds: Mapping[str, Features]
    hits: Mapping[str, Sequence[Sequence[str]]]
    encoder: EncoderSpec
    transformer: Encoder | None = None
    """Where the vectors are static, this is the model that they were distilled from."""
    source: shortlist.Source | None = None
    """With a source, reviews and trainings get a shortlist of the pool, as they do in a large corpus."""

    def meanings(self, concept: str) -> review.Meanings | None:
        if (transformer := self.transformer) is None:
            return None
        return lambda seed, ids: (
            transformer.encode([self.phrases[concept][seed], *map(self.texts.__getitem__, ids)]).vectors
        )

    def pool_for(self, concept: str, recipe: str, state: ReviewState, **options: Any) -> Pool:
        if self.source is None:
            return self.pool
        return shortlist.pool_for(self.source, recipe, state, self.phrases[concept], **options)

    @cached_property
    def texts(self) -> dict[str, str]:
        """Returns the pool's sentences, by id and in that order, as the services list them."""
        return dict(sorted((gold.id, gold.text) for name in self.pool.keys for gold in self.documents[name]))

    @cached_property
    def copies(self) -> CopyGroups:
        return CopyGroups.of(self.texts)

    @cached_property
    def vocabulary(self) -> vocabulary.Vocabulary:
        return vocabulary.learn(self.texts.values())

    def gold(self, concept: str, pick: Pick) -> bool:
        return concept in self.documents[pick.document][pick.index].labels

    def section(self, pick: Pick) -> str:
        place = self.pool.place_of(pick)
        return "" if place is None else self.pool.sections(np.array([place]))[0]

    def truth(self, concept: str, documents: Sequence[str] | None = None) -> Mask:
        """Returns the gold labels of the held-out sentences, or of the documents that are named."""
        names = self.held_out if documents is None else documents
        return np.array([concept in gold.labels for name in names for gold in self.documents[name]], bool)

    def true_prior(self, concept: str) -> float | None:
        share = float(self.truth(concept, self.pool.keys).mean())
        return share if 0 < share < 1 else None

    def scores(self, model: Model) -> Floats:
        """Returns the model's scores for the held-out sentences."""
        return np.concatenate(self.document_scores(model))

    def document_scores(self, model: Model) -> list[Floats]:
        texts = [
            texts_in([gold.text for gold in self.documents[name]], (features.outline or Outline()).at)
            for name, features in self.held_out.items()
        ]
        return list(map(model.score, self.held_out.values(), texts))


def silent(stage: str, done: int, total: int) -> None:
    pass


def load_benchmark(
    folder: Path,
    *,
    encoder: Encoder,
    cache: Path | None,
    dev: bool = False,
    concepts: Sequence[str] = (),
    progress: Progress = silent,
) -> Benchmark:
    """Reads and splits a labelled folder. `dev` drops the test documents first."""
    gold = read_concept_set(folder)
    seeds = _chosen(gold.seeds, concepts, folder / "concepts.json")
    part = "development" if dev else "test"
    held_out = {name: sentences for name, sentences in gold.documents.items() if part_of(name) == part}
    in_pool = {
        name: sentences for name, sentences in gold.documents.items() if part_of(name) not in (part, "test")
    }
    if not held_out or not in_pool:
        raise errors.InvalidArgument(
            f"{folder}: of {len(gold.documents)} documents, {len(in_pool)} fall in the pool and "
            f"{len(held_out)} are held out, by a hash of their names. Both parts need one, so add documents.",
            reason="TOO_FEW_DOCUMENTS",
        )
    return prepared(in_pool, held_out, seeds, encoder=encoder, cache=cache, progress=progress)


def prepared(
    in_pool: Documents,
    held_out: Documents,
    seeds: Mapping[str, Sequence[str]],
    *,
    encoder: Encoder,
    cache: Path | None,
    progress: Progress = silent,
) -> Benchmark:
    documents = {**in_pool, **held_out}
    features = _featurized(documents, encoder, cache, progress)
    texts = {gold.id: gold.text for sentences in in_pool.values() for gold in sentences}
    with phrase_search(texts) as search:
        hits = {
            name: [search(seed, affirmed_only=True, limit=review.SEED_HITS) for seed in seeds[name]]
            for name in seeds
        }
    info = encoder.info
    return Benchmark(
        documents,
        Pool.of(PoolDocument(name, "", features[name]) for name in in_pool),
        {name: features[name] for name in held_out},
        seeds,
        {name: featurize(seeds[name], encoder.encode(seeds[name]).vectors) for name in seeds},
        hits,
        EncoderSpec(info.model, info.fingerprint, info.dimension, info.max_tokens, info.pooling),
        encoder.transformer if isinstance(encoder, StaticEncoder) else None,
    )


@contextmanager
def phrase_search(texts: Mapping[str, str]) -> Iterator[Search]:
    """Indexes normalized texts by id."""
    with scratch_folder() as folder, closing(open_index(f"sqlite:///{folder}")) as index:
        index.rebuild(_CORPUS, [texts])

        def search(phrase: str, *, affirmed_only: bool, limit: int) -> list[str]:
            results = phrases.find(index, _CORPUS, phrase, affirmed_only=affirmed_only, limit=limit)
            return [hit.sentence_id for hit in results.hits]

        yield search


def _featurized(
    documents: Documents, encoder: Encoder, cache: Path | None, progress: Progress
) -> dict[str, Features]:
    texts = {sentence.id: sentence.text for sentences in documents.values() for sentence in sentences}
    vectors = cached_vectors(texts, encoder, cache, partial(progress, "Encoding"))
    rows = {sentence: row for row, sentence in enumerate(texts)}
    features: dict[str, Features] = {}
    for name, sentences in documents.items():
        own = [sentence.text for sentence in sentences]
        features[name] = featurize(own, vectors[[rows[s.id] for s in sentences]]).under(_outline(own))
        progress("Counting words", len(features), len(documents))
    return features


def _outline(texts: Sequence[str]) -> Outline:
    """Returns the sections that an import would find if each sentence were a paragraph."""
    lines = (Line(text, page=1, paragraph=number) for number, text in enumerate(texts))
    sentences = (Sentence(line.text, 0, line, opens_line=True, opens_paragraph=True) for line in lines)
    return Outline.of(sentence.section for sentence in sections.assign(sentences))


def _chosen(seeds: Mapping[str, list[str]], concepts: Sequence[str], path: Path) -> dict[str, list[str]]:
    if unknown := [name for name in concepts if name not in seeds]:
        raise errors.InvalidArgument(
            f"{path} has no concept {unknown[0]!r}. It has: {', '.join(seeds)}.", field="concepts"
        )
    chosen = {name: seeds[name] for name in concepts or seeds}
    for name in chosen:
        for number, seed in enumerate(chosen[name], 1):
            try:
                phrase_terms(seed)
            except errors.InvalidArgument as error:
                message = f"{path}: seed {number} of {name!r} cannot be searched. {error.message}"
                raise errors.InvalidArgument(message, reason=error.reason) from error
    return chosen
