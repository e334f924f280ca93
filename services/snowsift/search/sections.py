"""This module counts the headings that a corpus's sentences stand under."""

from collections import Counter, defaultdict
from functools import lru_cache

from snowsift.corpus_access import corpus_client
from snowsift.runtime.rpc.peers import Peers
from snowsift.text.outline import Outline, section_key
from snowsift.v1.search_pb2 import Section


class SectionCounts:
    """SectionCounts counts a corpus's sections again only after the corpus has changed."""

    def __init__(self, peers: Peers) -> None:
        self._peers, self._counted = peers, lru_cache(8)(self._count)

    def of(self, corpus: str) -> list[Section]:
        """Returns the sections, those of the most documents first."""
        return self._counted(corpus, corpus_client.log_position(self._peers, corpus))

    def _count(self, corpus: str, _position: int) -> list[Section]:
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        documents, key_of = Counter[str](), lru_cache(None)(section_key)
        for stored in corpus_client.stored_outlines(self._peers, corpus):
            outline = Outline(stored.outline.starts, stored.outline.names)
            sections = list(outline.sections(stored.sentence_count))
            for name, indices in sections:
                spellings[key_of(name)][name] += len(indices)
            documents.update({key_of(name) for name, _ in sections})
        return [
            Section(
                heading=spellings[key].most_common(1)[0][0],
                document_count=documents[key],
                sentence_count=spellings[key].total(),
            )
            for key in sorted(documents, key=lambda key: (-documents[key], key))
        ]
