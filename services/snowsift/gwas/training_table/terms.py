"""Finds the ontology term for a trait that a curator has typed or corrected."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import sqlalchemy as sa

from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.gwas.orm import CuratedArticle, Version
from snowsift.gwas.traits.names import key
from snowsift.gwas.versions import CACHED_MODELS, ModelCache
from snowsift.v1.gwas_pb2 import GwasEntry

Trait = GwasEntry.Trait


class TermFinder:
    """A TermFinder looks a name up in a corpus's newest models, and then in its training table."""

    def __init__(self, runtime: Runtime, models: ModelCache) -> None:
        self._runtime, self._models = runtime, models

    def find(self, corpus: str, name: str, previous: Sequence[Trait] = ()) -> Trait:
        """Returns the trait with its term, or with none. `previous` has the traits that it may correct."""
        words = key(name)
        mapped = [trait for trait in previous if trait.uri and key(trait.name)]
        match = (
            next((trait for trait in mapped if key(trait.name) == words), None)
            or next(self._known(corpus, name), None)
            # "Childhood asthma" is still asthma, while "Gout" is not.
            or next((trait for trait in mapped if set(key(trait.name)) <= set(words)), Trait())
        )
        return Trait(name=name, term=match.term, uri=match.uri)

    def completed(self, corpus: str, traits: Sequence[Trait], stored: Sequence[Trait] = ()) -> list[Trait]:
        """Gives a term to each new name that has none, or that still has that of a name it replaces."""
        kept, given = {other.name for other in stored}, {other.name for other in traits}
        replaced = [other for other in stored if other.name not in given]

        def complete(trait: Trait) -> Trait:
            carried = [other for other in replaced if other.uri and other.uri == trait.uri]
            if trait.name in kept or (trait.uri and not carried):
                return trait
            match = self.find(corpus, trait.name, carried or replaced)
            return match if match.uri else trait

        return list(map(complete, traits))

    def _known(self, corpus: str, name: str) -> Iterator[Trait]:
        if not (words := key(name)):
            return
        latest = sa.select(sa.func.max(Version.id)).filter_by(corpus=corpus).group_by(Version.model)
        newest = sa.select(Version).where(Version.id.in_(latest)).order_by(Version.id.desc())
        for version in self._runtime.database.scalars(newest.limit(CACHED_MODELS)):
            # A damaged model must not stop a curator from saving.
            with suppress(FailedPrecondition):
                if term := self._models.get(version).term_of(name):
                    yield Trait(term=term.label, uri=term.uri)
        entries = sa.select(CuratedArticle.entry).filter_by(corpus=corpus).order_by(CuratedArticle.pmid)
        rows = self._runtime.database.scalars(entries)
        traits = (trait for row in rows for trait in GwasEntry.FromString(row).traits)
        yield from (trait for trait in traits if trait.uri and key(trait.name) == words)
