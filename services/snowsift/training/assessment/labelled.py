"""Turns a labelled set into scored items: matches it to the stored text, and notes what is lost."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from snowsift import names
from snowsift.corpus_access import reading
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, NotFound
from snowsift.internal.v1.corpus_pb2 import StoredDocument
from snowsift.learning.arrays import Floats
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import batched
from snowsift.text.identity import sentence_id
from snowsift.text.passages import Locator, is_short
from snowsift.training.assessment.evaluation_statistics import MISSED
from snowsift.training.scoring import CorpusScorer
from snowsift.v1.assessment_pb2 import Highlight, LabelledSentence
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import Document, ReadDocumentRequest

_UNSTORED_AT_ONCE = 200


class Item(NamedTuple):
    positive: bool
    score: float
    document: str
    """The document's id is empty where none is named."""
    sentence_id: str = ""
    stored: bool = True


class Matcher:
    def __init__(self, runtime: Runtime, scoring: CorpusScorer, run: Run) -> None:
        self._peers, self._scoring, self._run = runtime.peers, scoring, run
        self.items: list[Item] = []
        self.lost_rows: list[int] = []
        self.documents: dict[str, StoredDocument] = {}
        """These are the stored documents that the set is about."""

    def add_highlights(self, highlights: Sequence[Highlight], all_held_out: bool) -> None:
        held_out = self._scoring.held_out_ids() if all_held_out else []
        rows: dict[str, list[int]] = {name: [] for name in held_out}
        for row, highlight in enumerate(highlights):
            rows.setdefault(highlight.document_id, []).append(row)
        self.documents = self._scoring.documents(rows)
        if unknown := sorted(rows.keys() - self.documents.keys()):
            raise NotFound(
                f"The corpus lacks {len(unknown):,} of the highlighted documents, such as {unknown[0]}. "
                "Import them, held out, or correct their ids.",
                field="highlights",
            )
        for name in self._run.each(sorted(rows), "documents"):
            sentences, scores = self._read(name)
            locator, marked = Locator([sentence.text for sentence in sentences]), set()
            for row in (row for row in rows[name] if highlights[row].text.strip()):
                for places in locator.pieces(highlights[row].text):
                    on_page = [place for place in places if highlights[row].page in _pages(sentences, place)]
                    marked |= {index for place in on_page or places for index in place}
                    if not places:
                        self._lose(row, name)
            self.items += [
                Item(index in marked, float(score), name, sentence.sentence_id)
                for index, (sentence, score) in enumerate(zip(sentences, scores, strict=True))
            ]

    def add_sentences(self, labelled: Sequence[LabelledSentence]) -> None:
        homes = self._homes([sentence_id(sentence.text) for sentence in labelled if not sentence.document_id])
        rows, unstored = defaultdict(list), []
        for row, sentence in enumerate(labelled):
            if name := sentence.document_id or homes.get(sentence_id(sentence.text)):
                rows[name].append(row)
            else:
                unstored.append([row])
        self.documents = self._scoring.documents(rows)
        unstored += [rows.pop(name) for name in sorted(rows.keys() - self.documents.keys())]
        for name in self._run.each(sorted(rows), "documents"):
            self._add_stored(name, {row: labelled[row] for row in rows[name]})
        for some in self._run.each(list(batched(unstored, _UNSTORED_AT_ONCE)), "batches"):
            given = [[labelled[row] for row in own] for own in some]
            for own, scores in zip(
                given, self._scoring.unstored([[item.text for item in own] for own in given]), strict=True
            ):
                self.items += [
                    Item(
                        sentence.positive,
                        float(score),
                        sentence.document_id,
                        sentence_id(sentence.text),
                        stored=False,
                    )
                    for sentence, score in zip(own, scores, strict=True)
                ]

    def _add_stored(self, name: str, labelled: dict[int, LabelledSentence]) -> None:
        """Adds a stored document's items.

        A sentence that was split in another way than ours gets the best score of those that it covers.
        """
        sentences, scores = self._read(name)
        locator, same = Locator([sentence.text for sentence in sentences]), defaultdict(list)
        for index, sentence in enumerate(sentences):
            same[sentence.sentence_id].append(index)
        for row, given in labelled.items():
            indices = same[sentence_id(given.text)]
            # A heading or a number that was dropped would borrow the score of any sentence with its words.
            if not indices and (given.positive or not is_short(given.text)):
                indices = [at for places in locator.pieces(given.text) for place in places for at in place]
            if indices:
                best = max(indices, key=lambda index: float(scores[index]))
                self.items.append(
                    Item(given.positive, float(scores[best]), name, sentences[best].sentence_id)
                )
            elif given.positive:
                self._lose(row, name)
            else:
                self.items.append(Item(False, MISSED, name))

    def _lose(self, row: int, document: str) -> None:
        self.lost_rows.append(row)
        self.items.append(Item(True, MISSED, document))

    def _homes(self, ids: Sequence[str]) -> dict[str, str]:
        """Returns a document for each of the sentences that the corpus holds."""
        return {id_: stored.document.document_id for id_, (stored, _) in self._scoring.locate(ids).items()}

    def _read(self, name: str) -> tuple[Sequence[Occurrence], Floats | Sequence[float]]:
        """Returns a document's sentences and scores.

        One that could not be read has none, so all that is labelled in it is missed.
        """
        stored = self.documents[name]
        if stored.document.state == Document.STATE_PENDING:
            raise FailedPrecondition(f"{name} is still being read. Wait for its import.", reason="PENDING")
        if not stored.revision_key:
            return [], []
        request = ReadDocumentRequest(
            name=names.document(self._scoring.version.corpus, name), revision=stored.document.revision
        )
        sentences = reading.joined(self._peers.corpus.ReadDocument(request)).sentences
        return sentences, self._scoring.stored(stored)[1]


def _pages(sentences: Sequence[Occurrence], indices: Sequence[int]) -> set[int]:
    return {region.page for index in indices for region in sentences[index].regions}
