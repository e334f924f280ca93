"""This module holds the client's calls that make a concept, pick its questions and exclude text."""

from collections.abc import Iterator, Sequence
from typing import Literal

from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.client._base import Base, corpus_name, many, new_id
from snowsift.v1 import snowball_pb2, training_pb2
from snowsift.v1.common_pb2 import Occurrence


class Reviews(Base):
    def create_concept(
        self,
        corpus: str,
        concept: str,
        definition: str,
        seeds: Sequence[str],
        *,
        recipe: str = "",
        prior: float | None = None,
        budget: int = 0,
        aim: Literal["sentences", "documents", "cases"] = "sentences",
        double_share: float | None = None,
    ) -> snowball_pb2.Concept:
        """Creates a concept from a definition and a few seed phrases.

        Args:
            corpus: The corpus's id.
            concept: The new concept's id, of up to 63 ASCII letters, digits, `-`, `_` and `.`.
            definition: What a reviewer should say yes to.
            seeds: Phrases that such sentences use. About three are enough.
            recipe: The method that picks the questions: default, deep, paper, rules or supervised.
            prior: The share of sentences thought to hold the concept, for the paper recipe.
            budget: How many answers to ask for. By default it is 300.
            aim: What to find as many of as the budget allows. Sentences make the best model.
            double_share: The share of questions that a second reviewer answers too, blind.

        Returns:
            The new concept.

        Raises:
            AlreadyExists: The corpus has a concept with this id.
            NotFound: There is no such corpus.

        Example:
            >>> client.create_concept("claims", "falls", "The patient fell.", ["fell", "a fall"]).budget
            300
        """
        values = snowball_pb2.Concept(
            definition=definition,
            seeds=many(seeds),
            recipe=recipe,
            prior=prior,
            budget=budget,
            aim=snowball_pb2.Aim.Value(f"AIM_{aim.upper()}"),
            double_share=double_share,
        )
        request = snowball_pb2.CreateConceptRequest(
            parent=corpus_name(corpus), concept_id=concept, concept=values
        )
        return self._call(self._snowball.CreateConcept, request)

    def start_concept_from_column(
        self,
        table: str,
        column: str,
        concept: str,
        definition: str,
        seeds: Sequence[str] = (),
        *,
        recipe: str = "",
        budget: int = 0,
        aim: Literal["sentences", "documents", "cases"] = "sentences",
        double_share: float | None = None,
    ) -> Operation:
        """Starts to create a concept from a yes/no column, in the table's corpus, and to train its model.

        Args:
            table: The table, as `CORPUS/NAME` or by an id that only one corpus has. It must have a model.
            column: The heading of a yes/no column.
            concept: The new concept's id, of up to 63 ASCII letters, digits, `-`, `_` and `.`.
            definition: What a reviewer should say yes to.
            seeds: Phrases that such sentences use. None are needed.
            recipe: The method that picks the questions: default or deep.
            budget: How many answers to ask for. By default it is 300.
            aim: What to find as many of as the budget allows. Sentences make the best model.
            double_share: The share of questions that a second reviewer answers too, blind.

        Returns:
            The operation. `wait(operation, Model)` gives the concept's first model.

        Raises:
            AlreadyExists: The corpus has a concept or a table with this id.
            FailedPrecondition: The table has no model, or its model has not learned the column.
            InvalidArgument: The table has no such column, or it is not a yes/no column.
            NotFound: There is no such table.
        """
        name = self.table_name(table)
        request = training_pb2.CreateConceptFromColumnRequest(
            parent=names.corpus_of(name),
            concept_id=concept,
            concept=snowball_pb2.Concept(
                definition=definition,
                seeds=many(seeds),
                recipe=recipe,
                budget=budget,
                aim=snowball_pb2.Aim.Value(f"AIM_{aim.upper()}"),
                double_share=double_share,
            ),
            table=name,
            column=column,
        )
        return self._call(self._training.CreateConceptFromColumn, request)

    def update_concept(self, concept: str, changes: snowball_pb2.Concept) -> snowball_pb2.Concept:
        """Changes a concept's settings. Its answers are kept.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            changes: A concept in which only the fields to change are set, with the `etag` that was read.

        Returns:
            The concept as it now is.

        Raises:
            Aborted: Someone has changed the settings since the `etag` was read.
            NotFound: There is no such concept.

        Example:
            >>> from snowsift.v1.snowball_pb2 import Concept
            >>> etag = client.concept("claims/unrecorded").etag
            >>> client.update_concept("claims/unrecorded", Concept(budget=500, etag=etag)).budget
            500
        """
        request = snowball_pb2.UpdateConceptRequest(concept=changes)
        request.concept.name = self.concept_name(concept)
        return self._call(self._snowball.UpdateConcept, request)

    def concept(self, concept: str) -> snowball_pb2.Concept:
        """Returns a concept, with its settings and the `tally` of its answers.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.

        Raises:
            NotFound: There is no such concept.
        """
        request = snowball_pb2.GetConceptRequest(name=self.concept_name(concept))
        return self._call(self._snowball.GetConcept, request)

    def suggest_seeds(
        self, corpus: str, seeds: Sequence[str], *, definition: str = "", most: int = 0
    ) -> snowball_pb2.SuggestSeedsResponse:
        """Tries seed phrases on a corpus, and suggests more. It needs no concept, and stores nothing.

        Args:
            corpus: The corpus's id.
            seeds: The phrases so far.
            definition: The definition so far, which leads the suggestions while there is no seed.
            most: The most suggestions to return: 8 by default, and at most 20.

        Returns:
            The number of hits of each seed, and the `suggestions`.

        Raises:
            NotFound: There is no such corpus.
        """
        request = snowball_pb2.SuggestSeedsRequest(
            parent=corpus_name(corpus), seeds=many(seeds), definition=definition, max_suggestions=most
        )
        return self._call(self._snowball.SuggestSeeds, request)

    def suggest_wordings(self, concept: str, *, most: int = 0) -> Sequence[snowball_pb2.SeedPhrase]:
        """Suggests phrases that are near a concept in meaning, and that no seed and no yes holds yet.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            most: The most phrases to return: 8 by default, and at most 20.

        Returns:
            The phrases, best first, each with its `hit_count` and an `example` that has no answer.

        Raises:
            NotFound: There is no such concept.
        """
        request = snowball_pb2.SuggestWordingsRequest(name=self.concept_name(concept), max_suggestions=most)
        return list(self._call(self._snowball.SuggestWordings, request).wordings)

    def add_seeds(self, concept: str, seeds: Sequence[str]) -> snowball_pb2.Concept:
        """Adds phrases to a concept's seeds. Their hits are asked next.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            seeds: The phrases. A concept can have 50 in all.

        Returns:
            The concept as it now is.

        Raises:
            Aborted: Someone changed the settings at the same moment.
            NotFound: There is no such concept.
        """
        now = self.concept(concept)
        changes = snowball_pb2.Concept(seeds=[*now.seeds, *many(seeds)], etag=now.etag)
        return self.update_concept(now.name, changes)

    def next_batch(
        self, concept: str, *, held: Sequence[str] = (), recheck: bool = False
    ) -> snowball_pb2.Batch:
        """Picks the next questions for the caller. A repeat returns those that are still unanswered.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            held: The ids of the sentences that the caller still has in hand. Give them to fetch a batch
                ahead.
            recheck: Whether to ask again what was answered only under an earlier definition.

        Returns:
            The `questions`, or the `terms` for the rules recipe. Once there are none, `stop` says why.

        Raises:
            FailedPrecondition: The corpus holds no sentences.
            NotFound: There is no such concept.

        Example:
            >>> concept = client.create_concept("claims", "charts", "It is about a chart.", ["chart"]).name
            >>> while questions := client.next_batch(concept).questions:
            ...     for question in questions:
            ...         _ = client.answer(concept, question.occurrence, "chart" in question.occurrence.text)
            >>> client.concept(concept).tally.yes
            2
        """
        request = snowball_pb2.NextBatchRequest(
            name=self.concept_name(concept), held_sentence_ids=many(held), recheck=recheck
        )
        return self._call(self._snowball.NextBatch, request)

    def review_progress(self, concept: str) -> snowball_pb2.ReviewProgress:
        """Returns what a review has found so far, whether to go on, and how far its reviewers agree.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.

        Raises:
            NotFound: There is no such concept.
        """
        request = snowball_pb2.GetReviewProgressRequest(name=self.concept_name(concept))
        return self._call(self._snowball.GetReviewProgress, request)

    def exclude(
        self,
        corpus: str,
        sentence: Occurrence | str = "",
        *,
        text: str = "",
        validate_only: bool = False,
        etag: str = "",
        request_id: str = "",
    ) -> snowball_pb2.Exclusion:
        """Excludes a sentence and its near-copies as boilerplate, for every concept of a corpus.

        Args:
            corpus: The corpus's id.
            sentence: An occurrence, or a sentence's id.
            text: One whole sentence, in place of `sentence`.
            validate_only: Whether only to tell what the exclusion would cover.
            etag: The etag that `validate_only` gave.
            request_id: Any unique string. A repeat with the same one changes nothing.

        Returns:
            The exclusion, with its `coverage`, and the `standing_yeses` that it does not override.

        Raises:
            NotFound: The corpus holds no such sentence.
            InvalidArgument: The sentence is a bare reply, such as "No.".
            AlreadyExists: The text is excluded already.
            Aborted: The yeses on the text have changed since the `etag` was read.

        Example:
            >>> hit = next(client.search("claims", "keeps bees"))
            >>> client.exclude("claims", hit.occurrence, validate_only=True).coverage.sentence_count
            1
        """
        request = snowball_pb2.CreateExclusionRequest(
            parent=corpus_name(corpus),
            sentence_id=sentence if isinstance(sentence, str) else sentence.sentence_id,
            text=text,
            validate_only=validate_only,
            etag=etag,
            request_id=request_id or new_id(),
        )
        return self._call(self._snowball.CreateExclusion, request)

    def exclusions(self, corpus: str) -> Iterator[snowball_pb2.Exclusion]:
        """Lists the text that is excluded as boilerplate.

        Args:
            corpus: The corpus's id.

        Yields:
            Each exclusion, newest first.

        Raises:
            NotFound: There is no such corpus.
        """
        request = snowball_pb2.ListExclusionsRequest(parent=corpus_name(corpus))
        return self._pages(self._snowball.ListExclusions, request, "exclusions")

    def exclusions_page(
        self, corpus: str, *, size: int = 0, token: str = ""
    ) -> snowball_pb2.ListExclusionsResponse:
        """Returns one page of what `exclusions` lists.

        Args:
            corpus: The corpus's id.
            size: The most rows on the page: 100 by default, and at most 500.
            token: The `next_page_token` or the `previous_page_token` of another page.

        Raises:
            NotFound: There is no such corpus.
        """
        request = snowball_pb2.ListExclusionsRequest(
            parent=corpus_name(corpus), page_size=size, page_token=token
        )
        return self._call(self._snowball.ListExclusions, request)

    def delete_exclusion(self, corpus: str, exclusion: str) -> None:
        """Takes an exclusion back, so that its text is asked about and flagged like any other.

        Args:
            corpus: The corpus's id.
            exclusion: The exclusion's name, or the id at its end.

        Raises:
            NotFound: There is no such exclusion.
        """
        name = f"{corpus_name(corpus)}/exclusions/{exclusion.rpartition('/')[2]}"
        request = snowball_pb2.DeleteExclusionRequest(name=name, request_id=new_id())
        self._call(self._snowball.DeleteExclusion, request)
