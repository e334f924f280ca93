"""Finds the near-copies of a corpus's sentences."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.learning.features.featurization import hexadecimal
from snowsift.learning.selection.copy_keys import copy_key
from snowsift.runtime.rpc.peers import Peers
from snowsift.text import places


class Copy(NamedTuple):
    sentence_id: str
    kind: str
    place_count: int
    plain_count: int
    """This many of the places are under no heading that changes what they say."""


def find(
    runtime: Runtime,
    corpus: str,
    sentence_ids: Collection[str] = (),
    keys: Collection[int] = (),
    *,
    counted: bool = False,
) -> dict[int, list[Copy]]:
    """Returns these sentences and their near-copies, and the sentences with these keys, by key."""
    if not (sentence_ids or keys):
        return {}
    key_of, by_key = _keys(runtime.peers, corpus, corpus_client.log_position(runtime.peers, corpus))
    wanted = {*keys, *(key_of[id_] for id_ in sentence_ids if id_ in key_of)} & by_key.keys()
    counts = Counter(hexadecimal(runtime.pools.snapshot(corpus).blocks.ids()) if counted else ())
    located = corpus_client.locate(runtime.peers, corpus, [id_ for key in wanted for id_ in by_key[key]])
    return {
        key: [
            Copy(id_, places.kind_of(located[id_].text), counts[id_], counts[id_])
            for id_ in by_key[key]
            if id_ in located
        ]
        for key in wanted
    }


@lru_cache(4)
def _keys(peers: Peers, corpus: str, _position: int) -> tuple[dict[str, int], dict[int, list[str]]]:
    texts = corpus_client.sentences_in_use(peers, corpus)
    key_of = {id_: copy_key(text) for some in texts for id_, text in sorted(some.items())}
    by_key = defaultdict(list)
    for id_, key in key_of.items():
        by_key[key].append(id_)
    return key_of, dict(by_key)
