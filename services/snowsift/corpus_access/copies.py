"""Finds the near-copies of a corpus's sentences."""

from collections import defaultdict
from collections.abc import Collection
from itertools import zip_longest

from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.places_pb2 import Copy, FindCopiesRequest
from snowsift.runtime.storage.database import batched


def find(
    runtime: Runtime,
    corpus: str,
    sentence_ids: Collection[str] = (),
    keys: Collection[int] = (),
    *,
    counted: bool = False,
) -> dict[int, list[Copy]]:
    """Returns these sentences and their near-copies, and the sentences with these keys, by key."""
    groups: dict[int, dict[str, Copy]] = defaultdict(dict)
    for ids, some_keys in zip_longest(batched(list(sentence_ids)), batched(list(keys))):
        request = FindCopiesRequest(parent=corpus, sentence_ids=ids, keys=some_keys, counted=counted)
        for piece in runtime.peers.store.FindCopies(request):
            for copy in piece.copies:
                groups[copy.key][copy.sentence_id] = copy
    return {key: list(group.values()) for key, group in groups.items()}
