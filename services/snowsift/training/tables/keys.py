"""This module finds the documents or the cases that a table's keys name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from snowsift.documents.tabular.columns import file_id

MOST_MATCHES = 100
_EXTENSION = re.compile(r"(?<=[^/])\.[A-Za-z][A-Za-z0-9]{0,4}\Z")
_PADDING = re.compile(r"(?<![^/])0+(?=\d+\Z)")
_FIRST_LOOSE_RANK = 2

Matches = dict[str, str]
"""Matches map each id that a key fits to its subject."""


def fold(key: str) -> str:
    """Returns a key without what a typist or a spreadsheet changes: letter case, spaces and leading zeros."""
    return _PADDING.sub("", " ".join(file_id(key).casefold().split()))


def stem(path: str) -> str:
    return _EXTENSION.sub("", path)


class KeyIndex:
    """A KeyIndex knows each way to write the ids of some documents, or of some cases and their aliases.

    Example:
        >>> index = KeyIndex({"a/007.pdf": "a/007.pdf"}, is_by_case=False)
        >>> [list(matches) for matches in index.match(["7", "8"]).values()]
        [['a/007.pdf'], []]
    """

    def __init__(self, subjects: Mapping[str, str], is_by_case: bool) -> None:
        self._subjects, self._is_by_case = subjects, is_by_case
        self._exact: dict[str, list[str]] = defaultdict(list)
        self.folded: dict[str, list[str]] = defaultdict(list)
        for id_ in subjects:
            forms = {id_} if is_by_case else {each for tail in _tails(id_) for each in (tail, stem(tail))}
            for form in forms:
                self._exact[form].append(id_)
            for form in set(map(fold, forms)):
                self.folded[form].append(id_)

    def match(self, keys: Iterable[str]) -> dict[str, Matches]:
        """Returns each key's best matches. A loose one is dropped where another key fits its id as well."""
        found = {key: self._best(key) for key in dict.fromkeys(keys)}
        claims = defaultdict(list)
        for rank, ids in found.values():
            for id_ in ids:
                claims[id_].append(rank)
        contested = {id_: sorted(ranks)[1] for id_, ranks in claims.items() if len(ranks) > 1}
        return {
            key: {id_: self._subjects[id_] for id_ in ids}
            if len(ids) != 1 or rank < max(_FIRST_LOOSE_RANK, contested.get(ids[0], rank + 1))
            else {}
            for key, (rank, ids) in found.items()
        }

    def _best(self, key: str) -> tuple[int, list[str]]:
        path = file_id(key)
        # A table may give the whole path of a file whose id begins further down.
        is_path = not self._is_by_case and stem(path) != path
        within = (tail for tail in _tails(path) if is_path and tail in self._subjects)
        tiers = (
            [key] if key in self._subjects else [],
            self._exact.get(path, []),
            self.folded.get(fold(key), []),
            list(islice(within, 1)),
        )
        return next(((rank, ids[:MOST_MATCHES]) for rank, ids in enumerate(tiers) if ids), (0, []))


def _tails(path: str) -> Iterator[str]:
    """Yields `a/b/c`, `b/c` and `c`."""
    while path:
        yield path
        path = path.partition("/")[2]
