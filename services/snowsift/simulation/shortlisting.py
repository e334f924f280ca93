"""This module lets a simulated review read its pool as the services read a large corpus."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache

import numpy as np

from snowsift.learning.features import excerpts
from snowsift.learning.pool import PoolDocument
from snowsift.learning.selection.shortlist import Located, Wanted
from snowsift.search.backends import open_index
from snowsift.search.index import Index
from snowsift.simulation.benchmark import Benchmark
from snowsift.system.scratch import scratch_folder

_CORPUS = "0"


class BenchmarkSource:
    def __init__(self, benchmark: Benchmark, index: Index) -> None:
        pool, self._index, self._ids = benchmark.pool, index, list(benchmark.texts)
        self._documents = {key: pool.document(number)[0] for number, key in enumerate(pool.keys)}
        self._located = {
            pick.sentence_id: Located(pick.document, pick.index, benchmark.texts[pick.sentence_id])
            for pick in pool.picks(np.arange(len(pool)))
        }
        self._cut = lru_cache(1000)(lambda key, wanted: excerpts.cut(self._documents[key], *wanted))

    def ids_after(self, start: str, count: int) -> Sequence[str]:
        return self._ids[(first := bisect_right(self._ids, start)) : first + count]

    def locate(self, ids: Sequence[str]) -> Mapping[str, Located]:
        return {id_: self._located[id_] for id_ in ids}

    def search(self, terms: Mapping[str, float], size: int) -> Sequence[str]:
        return self._index.heaviest(_CORPUS, terms, limit=size)

    def sample_cases(self, most_documents: int) -> Sequence[str]:
        return list(map(str, np.random.default_rng(0).permutation(list(self._documents))[:most_documents]))

    def lengths(self, documents: Sequence[str]) -> Mapping[str, int]:
        return {key: len(self._documents[key]) for key in documents}

    def excerpts(self, wanted: Mapping[str, Wanted]) -> Iterator[PoolDocument]:
        return (PoolDocument(key, "", *self._cut(key, own)) for key, own in wanted.items())


@contextmanager
def source_of(benchmark: Benchmark) -> Iterator[BenchmarkSource]:
    with scratch_folder() as folder, closing(open_index(f"sqlite:///{folder}")) as index:
        index.rebuild(_CORPUS, [benchmark.texts])
        yield BenchmarkSource(benchmark, index)
