"""This module builds the requests that Elasticsearch and OpenSearch both take."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from snowsift.runtime.storage.database import batched_by_size
from snowsift.search.index import checked_key, indexed_form
from snowsift.text import words

VERSION = f"2-{words.VERSION}"

Json = dict[str, Any]
Change = tuple[Json, ...]
"""A Change holds the lines of one item in a bulk request."""

_SHORTEST_STEM, _LONGEST_ENDING = 5, 4
_BULK_ITEMS = 1000
_BULK_CHARACTERS = 1_000_000


def prefix(corpus: str) -> str:
    """Returns the start of the name of every index and alias of a corpus."""
    return f"snowsift-{checked_key(corpus)}-"


def live_alias(corpus: str) -> str:
    """Returns the alias of a complete index. It holds the version, so an index that has it is current."""
    return f"{prefix(corpus)}v{VERSION}"


def building_alias(index: str) -> str:
    """Returns the alias to build by. A write by name would quietly make a deleted index again."""
    return f"{index}-building"


def new_index(index: str, shards: int) -> Json:
    return {
        "aliases": {building_alias(index): {}},
        "settings": {
            "number_of_shards": shards,
            "auto_expand_replicas": "0-1",
            "similarity": {"default": {"type": "BM25", "k1": 1.2, "b": 0.75}},
        },
        "mappings": {
            "dynamic": "strict",
            "properties": {
                "id": {"type": "keyword", "index": False},
                "text": {"type": "text", "index": False},
                # The terms come from Snowsift's analyser, so every back end matches the same sentences.
                "terms": {"type": "text", "analyzer": "whitespace"},
                "length": {"type": "integer", "index": False},
            },
        },
    }


def switch(corpus: str, index: str, others: Iterable[str]) -> Json:
    """Returns the request that puts a finished index in place of all the others, in one step."""
    return {
        "actions": [
            {"add": {"index": index, "alias": live_alias(corpus)}},
            {"remove": {"index": index, "alias": building_alias(index)}},
            *({"remove_index": {"index": other}} for other in others),
        ]
    }


def phrase(runs: Sequence[str], offset: int, size: int) -> Json:
    return {
        "query": {"bool": {"must": [{"match_phrase": {"terms": run}} for run in runs]}},
        # Lucene rounds long sentences' lengths. The exact length parts those ties as exact BM25 would.
        "sort": [{"_score": "desc"}, {"length": "asc"}, {"id": "asc"}],
        "from": offset if size else 0,
        "size": size,
        "track_total_hits": True,
        "track_scores": True,
        "_source": ["text"],
    }


def heaviest(runs: Sequence[tuple[str, float]], size: int) -> Json:
    """Returns the request for the texts whose runs weigh most. The server skips hopeless ones."""
    clauses = [
        {"constant_score": {"filter": {"match_phrase": {"terms": run}}, "boost": weight}}
        for run, weight in runs
    ]
    return {
        "query": {"bool": {"should": clauses, "minimum_should_match": 1}} if runs else {"match_none": {}},
        "size": size,
        "track_total_hits": False,
        # The stored fields are compressed, and reading thousands of them would take most of the time.
        "stored_fields": "_none_",
        "docvalue_fields": ["id"],
    }


def containing(word: str, size: int) -> Json:
    """Returns the request for texts with a term that holds the word. A stem may have lost the word's end."""
    start = word[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)]
    return {"query": {"wildcard": {"terms": {"value": f"*{start}*"}}}, "size": size, "_source": ["text"]}


def bulks(add: Mapping[str, str], remove: Iterable[str] = ()) -> Iterator[list[Change]]:
    """Yields the changes in requests of a safe size. No id has two, so any may be retried out of order."""
    ids = dict.fromkeys([*remove, *add])
    for some in batched_by_size(ids, lambda id_: len(add.get(id_, "")), _BULK_CHARACTERS, _BULK_ITEMS):
        yield [_addition(id_, add[id_]) if id_ in add else ({"delete": {"_id": id_}},) for id_ in some]


def _addition(id_: str, text: str) -> Change:
    terms = indexed_form(text)
    return {"index": {"_id": id_}}, {"id": id_, "text": text, "terms": terms, "length": len(terms.split())}
