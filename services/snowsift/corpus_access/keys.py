"""This module finds the documents or the cases that a table's keys name, and writes the keys of others."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from snowsift.documents import formats
from snowsift.documents.tabular.columns import file_id
from snowsift.v1.table_pb2 import Table

MOST_MATCHES = 100
_EXTENSION = re.compile(r"(?<=[^/])\.[A-Za-z][A-Za-z0-9]{0,4}\Z")
_PADDING = re.compile(r"(?<![^/])0+(?=\d+\Z)")
_THOUSANDS = re.compile(r"\d{1,3}([ ,'])\d{3}(\1\d{3})*")
_FIRST_LOOSE_RANK = 2

Matches = dict[str, str]
"""Matches map each id that a key fits to its subject."""


def key_of(kind: Table.KeyKind.ValueType, document_id: str) -> str:
    """Returns a document's key, as a table with such keys writes it.

    Example:
        >>> [key_of(Table.KEY_KIND_FILE_STEM, id_) for id_ in ("scans/S24.17.PDF", "S24.17", "S24.A")]
        ['S24.17', 'S24.17', 'S24.A']
    """
    key = document_id
    if kind in (Table.KEY_KIND_FILE_NAME, Table.KEY_KIND_FILE_STEM):
        key = key.rpartition("/")[2]
    if kind in (Table.KEY_KIND_DOCUMENT_STEM, Table.KEY_KIND_FILE_STEM) and _has_extension(key):
        key = _stem(key)
    return key or document_id


def kind_of(key: str, document_id: str) -> Table.KeyKind.ValueType:
    """Returns how a key is written that fits this document."""
    whole = Table.KEY_KIND_DOCUMENT_ID if _has_extension(document_id) else Table.KEY_KIND_DOCUMENT_STEM
    kinds = (whole, Table.KEY_KIND_FILE_NAME, Table.KEY_KIND_FILE_STEM, Table.KEY_KIND_DOCUMENT_STEM)
    return next((kind for kind in kinds if fold(key_of(kind, document_id)) == fold(key)), whole)


def fold(key: str) -> str:
    """Returns a key without what a typist or a spreadsheet changes.

    Example:
        >>> [fold(key) for key in ("P7 ", "0042", "4 711", "4,711", "47 11")]
        ['p7', '42', '4711', '4711', '47 11']
    """
    folded = " ".join(file_id(unicodedata.normalize("NFKC", key)).casefold().split())
    if grouped := _THOUSANDS.fullmatch(folded):
        folded = folded.replace(grouped[1], "")
    return _PADDING.sub("", folded)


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
            forms = {id_} if is_by_case else {each for tail in _tails(id_) for each in (tail, _stem(tail))}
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
        is_path = not self._is_by_case and _stem(path) != path
        within = (tail for tail in _tails(path) if is_path and tail in self._subjects)
        tiers = (
            [key] if key in self._subjects else [],
            self._exact.get(path, []),
            self.folded.get(fold(key), []),
            list(islice(within, 1)),
        )
        return next(((rank, ids[:MOST_MATCHES]) for rank, ids in enumerate(tiers) if ids), (0, []))


def _stem(path: str) -> str:
    return _EXTENSION.sub("", path)


def _has_extension(document_id: str) -> bool:
    """Returns whether an id ends as a file's name does, and not as "S24.A" or "Acme.Inc" do."""
    end = _EXTENSION.search(document_id)
    return bool(end and (formats.by_name(document_id) or (end[0].islower() and len(end[0]) > 2)))


def _tails(path: str) -> Iterator[str]:
    """Yields `a/b/c`, `b/c` and `c`."""
    while path:
        yield path
        path = path.partition("/")[2]
