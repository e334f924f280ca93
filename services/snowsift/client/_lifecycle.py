"""The client's calls that rename and delete corpora and concepts."""

from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.client._base import new_id
from snowsift.client._documents import Documents
from snowsift.client._gwas import Gwas
from snowsift.client._models import Models
from snowsift.client._reviews import Reviews
from snowsift.errors import FailedPrecondition
from snowsift.text.plurals import count
from snowsift.v1 import corpus_pb2, snowball_pb2


class Lifecycle(Documents, Reviews, Models, Gwas):
    """Each write names its resource by `uid`, so that a repeat cannot reach another that took the name."""

    def rename_corpus(self, corpus: str, new_name: str, *, etag: str = "") -> corpus_pb2.Corpus:
        """Renames a corpus. Its documents, roles, finding ids and feed cursors stay as they are."""
        request = corpus_pb2.RenameCorpusRequest(
            name=f"corpora/{self.corpus(corpus).uid}", new_id=new_name, etag=etag, request_id=new_id()
        )
        return self._call(self._corpus.RenameCorpus, request)

    def rename_concept(self, concept: str, new_name: str, *, etag: str = "") -> snowball_pb2.Concept:
        """Renames a concept. Its answers, models and finding ids stay as they are."""
        request = snowball_pb2.RenameConceptRequest(
            name=self.concept(concept).permanent_name, new_id=new_name, etag=etag, request_id=new_id()
        )
        return self._call(self._snowball.RenameConcept, request)

    def delete_corpus(self, corpus: str, *, force: bool = False, etag: str = "") -> None:
        """Deletes a corpus and all that it holds. Without `force`, it raises what would be lost."""
        if not force:
            raise FailedPrecondition(" ".join(self.corpus_deletion_effects(corpus)), reason="NEEDS_FORCE")
        request = corpus_pb2.DeleteCorpusRequest(
            name=f"corpora/{self.corpus(corpus).uid}", force=True, etag=etag, request_id=new_id()
        )
        self.wait(self._call(self._corpus.DeleteCorpus, request), Empty)

    def delete_concept(self, concept: str, *, force: bool = False, etag: str = "") -> None:
        """Deletes a concept with its answers and models. Without `force`, it raises what would be lost."""
        if not force:
            raise FailedPrecondition(" ".join(self.concept_deletion_effects(concept)), reason="NEEDS_FORCE")
        request = snowball_pb2.DeleteConceptRequest(
            name=self.concept(concept).permanent_name, force=True, etag=etag, request_id=new_id()
        )
        self.wait(self._call(self._snowball.DeleteConcept, request), Empty)

    def corpus_deletion_effects(self, corpus: str) -> list[str]:
        """Returns sentences that say what deleting the corpus would remove and stop."""
        found = self.corpus(corpus)
        effects = [
            f"The corpus {names.last(found.name)} goes, with {count(found.document_count, 'document')}."
        ]
        for concept in self.concepts(found.name):
            effects += self.concept_deletion_effects(concept.name)
        models = len(list(self.gwas_models(corpus=found.name)))
        entries = sum(1 for _ in self.gwas_entries(corpus=found.name))
        if models or entries:
            effects.append(f"So do {count(models, 'GWAS model')} and {count(entries, 'curated article')}.")
        return [*effects, "Its feed of findings ends: a system that follows it gets an error."]

    def concept_deletion_effects(self, concept: str) -> list[str]:
        """Returns sentences that say what deleting the concept would remove and stop."""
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
