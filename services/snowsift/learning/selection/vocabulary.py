"""The `rules` recipe asks about the terms whose FastText vectors are nearest to the accepted ones."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snowsift.learning.arrays import Array, Floats, pack, unit_rows, unpack
from snowsift.learning.selection import phrases
from snowsift.system import checksums
from snowsift.text import words

VERSION = "2"
RESULTS = 20
EXAMPLES = 3
"""This many sentences are shown with each term."""
DIMENSION = 100
MOST_WORDS = 2_000_000
"""Only this many words of a larger corpus are read."""

_MOST_EPOCHS = 15
_WORDS_IN_ALL_EPOCHS = 5_000_000
_BUCKETS = 50_000
_NGRAMS = (3, 6)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    terms: Sequence[str]
    """The terms are the words and phrases that recur, the commonest first."""
    vectors: Array
    ngrams: Array
    """The vectors of hashed character n-grams give a vector to a word that the corpus lacks."""

    def nearest(self, queries: Sequence[str]) -> Iterator[str]:
        """Yields every term, in order of its mean cosine to the queries."""
        mean = unit_rows(np.array([self._vector(query) for query in queries])).mean(axis=0)
        cosines = unit_rows(self.vectors.astype(np.float32)) @ mean
        return (self.terms[row] for row in np.argsort(-cosines, kind="stable"))

    def to_bytes(self) -> bytes:
        terms = np.frombuffer("\n".join(self.terms).encode(), np.uint8)
        return checksums.append(pack({"terms": terms, "vectors": self.vectors, "ngrams": self.ngrams}))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Vocabulary":
        """Raises ValueError for a damaged file, which is then learned again."""
        arrays, _ = unpack(checksums.strip(data))
        return cls(arrays["terms"].tobytes().decode().splitlines(), arrays["vectors"], arrays["ngrams"])

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {term: row for row, term in enumerate(self.terms)}

    def _vector(self, query: str) -> Floats:
        """Returns a mined phrase's own vector, and otherwise the mean of its words' vectors."""
        from gensim.models.fasttext import ft_ngram_hashes

        parts = [word for word, _, _ in words.words(query)]
        vectors = [
            self.vectors[self._rows[part]]
            if part in self._rows
            else self.ngrams[ft_ngram_hashes(part, *_NGRAMS, len(self.ngrams))].mean(axis=0)
            for part in ([" ".join(parts)] if " ".join(parts) in self._rows else parts)
        ]
        return np.asarray(np.mean(vectors, axis=0), np.float32)


def learn(texts: Iterable[str]) -> Vocabulary:
    """Mines phrases, then trains skip-gram FastText with each phrase as one token. It is repeatable."""
    from gensim.models import FastText
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    sentences, size = [], 0
    for text in texts:
        sentences.append(phrases.clauses(text))
        if (size := size + sum(map(len, sentences[-1]))) >= MOST_WORDS:
            break
    mined = set(phrases.mine([clause for clauses in sentences for clause in clauses], ENGLISH_STOP_WORDS))
    corpus = [
        [token for clause in clauses for token in phrases.fused(clause, mined)] for clauses in sentences
    ]
    model = FastText(
        vector_size=DIMENSION,
        sg=1,
        window=10,
        negative=15,
        min_count=phrases.LEAST_COUNT,
        min_n=_NGRAMS[0],
        max_n=_NGRAMS[1],
        bucket=_BUCKETS,
        workers=1,
        hashfxn=lambda word: zlib.crc32(word.encode()),
    )
    model.build_vocab(corpus)
    if len(model.wv):
        epochs = min(_MOST_EPOCHS, _WORDS_IN_ALL_EPOCHS // size)
        model.train(corpus, total_examples=len(corpus), epochs=epochs)
    terms = [term for term in model.wv.index_to_key if term not in ENGLISH_STOP_WORDS and len(term) > 1]
    vectors = model.wv.vectors[[model.wv.key_to_index[term] for term in terms]]
    return Vocabulary(terms, vectors.astype(np.float16), model.wv.vectors_ngrams.astype(np.float16))


def next_terms(
    vocabulary: Vocabulary, seeds: Sequence[str], verdicts: Mapping[str, bool | None]
) -> tuple[list[str], str]:
    """Returns the terms to ask about, or none and why.

    `verdicts` are in the order given, with None for unsure.

    The seeds come first, so that the reviewer can reject one or set its polarity.
    """
    seen = {tuple(words.terms(term)) for term in verdicts}
    if unasked := list(_new(seeds, seen)):
        return unasked, ""
    expanded = [verdict for term, verdict in verdicts.items() if verdict or term not in seeds]
    if len(expanded) >= RESULTS and not any(expanded[-RESULTS:]):
        return [], "all_negative"
    queries = [term for term, verdict in verdicts.items() if verdict] or seeds
    candidates = _new(vocabulary.nearest(queries) if queries else vocabulary.terms, seen)
    chosen = [term for term, _ in zip(candidates, range(RESULTS), strict=False)]
    return chosen, "" if chosen else "exhausted"


def _new(terms: Iterable[str], seen: set[tuple[str, ...]]) -> Iterator[str]:
    """Yields the terms with new stems.

    The tagger matches stems, so another form of an answered term would be a wasted question.
    """
    for term in terms:
        if (stems := tuple(words.terms(term))) not in seen:
            seen.add(stems)
            yield term
