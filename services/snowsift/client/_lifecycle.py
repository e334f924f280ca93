"""This module holds the client's calls that rename and delete corpora and concepts, and delete tables."""

from collections.abc import Callable

from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.client._answers import Answers
from snowsift.client._documents import Documents
from snowsift.client._gwas.entries import GwasEntries
from snowsift.client._gwas.models import Gwas
from snowsift.client._models import Models
from snowsift.client._reviews import Reviews
from snowsift.client._tables.training import CuratedTables
from snowsift.errors import FailedPrecondition
from snowsift.runtime.rpc import etags
from snowsift.text.plurals import count
from snowsift.v1 import corpus_pb2, snowball_pb2, table_pb2

_OTHER_EFFECTS = "Documents, answers or models have changed since you were told what would be lost."


class Lifecycle(Documents, Reviews, Answers, Models, CuratedTables, Gwas, GwasEntries):
    """These calls name their resource by `uid`, so that a repeat cannot reach another that took the name."""

    def rename_corpus(self, corpus: str, new_name: str, *, etag: str = "") -> corpus_pb2.Corpus:
        """Renames a corpus. Its documents, roles, finding ids and feed cursors stay as they are.

        Args:
            corpus: The corpus's id.
            new_name: The new id.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.

        Returns:
            The renamed corpus.

        Raises:
            AlreadyExists: Another corpus has that name.
            Aborted: The `etag` is no longer current.
            NotFound: There is no such corpus.
        """
        request = corpus_pb2.RenameCorpusRequest(
            name=f"corpora/{self.corpus(corpus).uid}", new_id=new_name, etag=etag
        )
        return self._call(self._corpus.RenameCorpus, request)

    def rename_concept(self, concept: str, new_name: str, *, etag: str = "") -> snowball_pb2.Concept:
        """Renames a concept. Its answers, models and finding ids stay as they are.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            new_name: The new id.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.

        Returns:
            The renamed concept.

        Raises:
            AlreadyExists: Another concept of the corpus has that name.
            Aborted: The `etag` is no longer current.
            NotFound: There is no such concept.
        """
        request = snowball_pb2.RenameConceptRequest(
            name=self.concept(concept).permanent_name, new_id=new_name, etag=etag
        )
        return self._call(self._snowball.RenameConcept, request)

    def delete_corpus(self, corpus: str, *, force: bool = False, etag: str = "", effects: str = "") -> None:
        """Deletes a corpus with its documents, concepts, answers, tables and models.

        Args:
            corpus: The corpus's id.
            force: Whether to go ahead. Without it, the call only says what would be lost.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.
            effects: What the user agreed to lose, as the refusal without `force` said it. An etag does not
                cover answers and models, and this does.

        Raises:
            FailedPrecondition: `force` is not set. The message says what would be lost and what would stop.
            Aborted: The `etag` or the `effects` are no longer current.
            NotFound: There is no such corpus.
        """
        _check_agreed(lambda: self.corpus_deletion_effects(corpus), force, effects)
        request = corpus_pb2.DeleteCorpusRequest(
            name=f"corpora/{self.corpus(corpus).uid}", force=True, etag=etag
        )
        self.wait(self._call(self._corpus.DeleteCorpus, request), Empty)

    def delete_concept(self, concept: str, *, force: bool = False, etag: str = "", effects: str = "") -> None:
        """Deletes a concept with its answers and models.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            force: Whether to go ahead. Without it, the call only says what would be lost.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.
            effects: What the user agreed to lose, as the refusal without `force` said it. An etag does not
                cover answers and models, and this does.

        Raises:
            FailedPrecondition: `force` is not set. The message says what would be lost and what would stop.
            Aborted: The `etag` or the `effects` are no longer current.
            NotFound: There is no such concept.

        Example:
            >>> concept = client.create_concept("claims", "draft", "A first try.", ["try"])
            >>> client.concept_deletion_effects(concept.name)
            ['The concept draft goes, with 0 answers and 0 models.']
            >>> client.delete_concept(concept.name, force=True, etag=concept.etag)
        """
        _check_agreed(lambda: self.concept_deletion_effects(concept), force, effects)
        request = snowball_pb2.DeleteConceptRequest(
            name=self.concept(concept).permanent_name, force=True, etag=etag
        )
        self.wait(self._call(self._snowball.DeleteConcept, request), Empty)

    def delete_table(self, table: str, *, force: bool = False, etag: str = "", effects: str = "") -> None:
        """Deletes a curated table with its rows, corrections, models and filled cells.

        Args:
            table: The table, as `CORPUS/NAME` or by an id that only one corpus has.
            force: Whether to go ahead. Without it, the call only says what would be lost.
            etag: The etag as it was read. Without it, a change since then goes unnoticed.
            effects: What the user agreed to lose, as the refusal without `force` said it.

        Raises:
            FailedPrecondition: `force` is not set. The message says what would be lost and what would stop.
            Aborted: The `etag` or the `effects` are no longer current.
            NotFound: There is no such table.
        """
        _check_agreed(lambda: self.table_deletion_effects(table), force, effects)
        request = table_pb2.DeleteTableRequest(name=self.table(table).permanent_name, force=True, etag=etag)
        self.wait(self._call(self._tables.DeleteTable, request), Empty)

    def table_deletion_effects(self, table: str) -> list[str]:
        """Returns sentences that say what deleting a curated table would remove and stop.

        Raises:
            NotFound: There is no such table.
        """
        stored = self.table(table)
        models = list(self.models(stored.name))
        effects = [
            f"The table {names.last(stored.name)} goes, with {count(stored.row_count, 'row')}, "
            f"{count(stored.correction_count, 'correction')} and {count(len(models), 'model')}."
        ]
        return [*effects, "So do its filled cells, and no more are filled."] if models else effects

    def corpus_deletion_effects(self, corpus: str) -> list[str]:
        """Returns sentences that say what deleting the corpus would remove and stop.

        Args:
            corpus: The corpus's id.

        Raises:
            NotFound: There is no such corpus.
        """
        stored = self.corpus(corpus)
        effects = [
            f"The corpus {names.last(stored.name)} goes, with {count(stored.document_count, 'document')}."
        ]
        for concept in self.concepts(stored.name):
            effects += self.concept_deletion_effects(concept.name)
        for table in self.tables(stored.name):
            effects += self.table_deletion_effects(table.name)
        models = len(list(self.gwas_models(corpus=stored.name)))
        entries = sum(1 for _ in self.gwas_entries(corpus=stored.name))
        if models or entries:
            effects.append(f"So do {count(models, 'GWAS model')} and {count(entries, 'curated article')}.")
        return [*effects, "Its feed of findings ends: a system that follows it gets an error."]

    def concept_deletion_effects(self, concept: str) -> list[str]:
        """Returns sentences that say what deleting the concept would remove and stop.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.

        Raises:
            NotFound: There is no such concept.
        """
        name = self.concept(concept).name
        answers = count(self.answers_page(name, standing_only=True, size=1).total_size, "answer")
        models = list(self.models(name))
        effects = [f"The concept {names.last(name)} goes, with {answers} and {count(len(models), 'model')}."]
        if promoted := next((model for model in models if model.promoted), None):
            effects.append(
                f"Its model {promoted.version} is promoted: predictions stop, new documents are no longer "
                "scored, and its findings leave the feed."
            )
        elif models:
            effects.append("Predictions by its models stop.")
        return effects


def _check_agreed(describe: Callable[[], list[str]], force: bool, effects: str) -> None:
    """Refuses a deletion that is not forced, or whose effects are no longer those that were agreed to."""
    if not force:
        raise FailedPrecondition(" ".join(describe()), reason="NEEDS_FORCE")
    if effects:
        etags.check(effects, " ".join(describe()), _OTHER_EFFECTS)
