"""A plain model of one corpus and one reviewer, kept beside the real ones.

Each operation goes to Snowsift and to the model, and the checks compare the two. The state-machine test and
the benchmark of kills both use it.
"""

import hashlib
import time
import uuid
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from snowsift.client import AlreadyExists, Client, FailedPrecondition, NotFound, SnowsiftError
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import DocumentDetails, ImportDocumentResponse
from snowsift.v1.inference_pb2 import FindingChange
from snowsift.v1.snowball_pb2 import VERDICT_YES

QUESTION, REPLY = "The nurse was asked whether she took the pulse.", "No."
"""Every document begins with these. An answer on the reply holds in its own document alone."""
STATEMENTS = (
    "There is no documentation of the blood pressure in the chart.",
    "The surgeon failed to document the consent in the record.",
    "The claimant lives on a farm and keeps bees.",
    "The harvest of the orchard was late in that year.",
)
DOCUMENT_IDS = ("a.txt", "b.txt", "ward/c.txt", "ward/d.txt")
IDLE_SECONDS = 180


class Mismatch(AssertionError):
    """Snowsift lacks something that the model has, or has something twice or that the model lacks."""

    def __init__(self, what: str, lost: Sequence[object], extra: Sequence[object]) -> None:
        super().__init__(f"Of the {what}, these are lost: {lost}. These are doubled or extra: {extra}.")
        self.lost, self.extra = lost, extra


@dataclass
class Answer:
    sentence: str
    document_id: str | None
    """Where it was given. It is None once that document is deleted."""
    yes: bool


class CheckedCorpus:
    def __init__(self, client: Client, folder: Path) -> None:
        self._client, self._file = client, folder / "upload.txt"
        self.corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        self.concept = client.create_concept(self.corpus, "gaps", "Care was not recorded.", ["document"]).name
        self.revisions: dict[str, list[list[str]]] = {}
        """The sentences of each revision of each document. A revision's last has a word of its own."""
        self.answers: list[Answer] = []
        """Those that are not undone, oldest first."""
        self.deleted_words: list[str] = []
        self.version_count = 0
        self._promoted = self._uploads = 0
        self._deleted_ids: set[str] = set()
        self._cursor, self._etag = 0, ""
        self._followed: dict[str, tuple[str, pb.Finding]] = {}
        self._followed_models: dict[str, str] = {}

    def add(self, document_id: str, statements: Sequence[str]) -> None:
        """Imports new content without asking to replace, which a known or deleted id refuses."""
        sentences = self._new_content(statements)
        if document_id in self.revisions or document_id in self._deleted_ids:
            _refused(AlreadyExists, lambda: self._import(document_id, sentences, "", replace=False))
        else:
            self._import(document_id, sentences, "OUTCOME_ADDED", replace=False)
            self.revisions[document_id] = [sentences]

    def replace(self, document_id: str, statements: Sequence[str]) -> None:
        sentences = self._new_content(statements)
        outcome = "OUTCOME_REPLACED" if document_id in self.revisions else "OUTCOME_ADDED"
        self._import(document_id, sentences, outcome, replace=True)
        self.revisions.setdefault(document_id, []).append(sentences)

    def resend(self, document_id: str) -> None:
        self._import(document_id, self.revisions[document_id][-1], "OUTCOME_UNCHANGED", replace=False)

    def delete(self, document_id: str) -> None:
        if document_id not in self.revisions:
            _refused(NotFound, lambda: self._client.delete_document(self.corpus, document_id))
            return
        self._client.delete_document(self.corpus, document_id)
        self._deleted_ids.add(document_id)
        self.deleted_words += [sentences[-1].split()[1] for sentences in self.revisions.pop(document_id)]
        held = {text for own in self.revisions.values() for sentences in own for text in sentences}
        for answer in self.answers:
            if answer.document_id == document_id:
                answer.document_id = None
        self.answers = [
            each
            for each in self.answers
            if (each.document_id if each.sentence == REPLY else each.sentence in held)
        ]

    def answerable(self, document_id: str) -> list[str]:
        return self.revisions[document_id][-1][1:]

    def answer(self, document_id: str, sentence: str, yes: bool) -> None:
        places = self._client.read_document(self.corpus, document_id).sentences
        self._client.answer(self.concept, next(each for each in places if each.text == sentence), yes)
        self.answers.append(Answer(sentence, document_id, yes))

    def undo(self) -> None:
        if self.answers:
            self._client.undo(self.concept)
            self.answers.pop()
        else:
            _refused(FailedPrecondition, lambda: self._client.undo(self.concept))

    def can_train(self) -> bool:
        """Returns whether a yes stands on a statement of a current revision."""
        answered = (self._answers_on(id_, text) for id_, text in self._places() if text != REPLY)
        return any(answers[0].yes for answers in answered if answers)

    def train(self) -> None:
        version = self._client.train(self.concept).version
        self.version_count += 1
        _compare("new versions", [self.version_count], [version])

    def promote(self, version: int) -> None:
        self._client.promote(self.concept, version)
        self._promoted = version

    def wait_for_jobs(self) -> None:
        deadline = time.monotonic() + IDLE_SECONDS
        while running := list(self._client.operations(self.corpus, running=True)):
            if time.monotonic() > deadline:
                raise Mismatch("jobs that ended", [each.name for each in running], [])
            self._client.poll(running[0], 1)

    def check_records(self) -> None:
        """Compares the documents, the search index, the answers and the models."""
        client, corpus = self._client, self.corpus
        documents = list(client.documents(corpus))
        _compare(
            "documents",
            ((id_, _case(id_), len(own), _sha256(own[-1])) for id_, own in self.revisions.items()),
            ((each.document_id, each.details.case_id, each.revision, each.sha256) for each in documents),
        )
        stored = (client.read_document(corpus, each.document_id).sentences for each in documents)
        _compare("sentences", self._places(), ((one.document_id, one.text) for own in stored for one in own))
        hits = (hit.occurrence.text for hit in client.search(corpus, "signed the visit"))
        _compare("search hits", (own[-1][-1] for own in self.revisions.values()), hits)
        log = list(client.answers(self.concept))
        undone = {each.undoes for each in log}
        given = (each for each in log if each.verdict and each.name not in undone)
        _compare(
            "answers",
            ((each.sentence, each.yes) for each in self.answers),
            ((each.occurrence.text, each.verdict == VERDICT_YES) for each in given),
        )
        _compare(
            "models",
            ((version, version == self._promoted) for version in range(1, self.version_count + 1)),
            ((each.version, each.promoted) for each in client.models(self.concept)),
        )

    def check_feed(self) -> None:
        """Follows the feed to its end, and compares both the follower's copy and the list of findings."""
        self.wait_for_jobs()
        for change in self._client.finding_changes(self.corpus, self._cursor, self._etag):
            self._follow(change)
        model = f"{self.concept}/models/{self._promoted}"
        scored = dict.fromkeys(self.revisions if self._promoted else (), model)
        _compare("scored documents", scored.items(), self._followed_models.items())
        expected = self._findings() if self._promoted else []
        followed = ((id_, each.occurrence.text, each.status) for id_, each in self._followed.values())
        _compare("findings in the feed", expected, followed)
        listed = self._client.findings(self.concept) if self._promoted else ()
        _compare("listed findings", expected, ((*_place(each), each.status) for each in listed))

    def _follow(self, change: FindingChange) -> None:
        _compare("cursors", [self._cursor + 1], [change.cursor])
        self._cursor, self._etag = change.cursor, change.etag
        if change.kind == FindingChange.KIND_SCORED:
            self._followed_models.pop(change.document_id, None)
            if change.summary.status:
                self._followed_models[change.document_id] = change.summary.model
            return
        id_ = change.finding.finding_id
        known = [id_] if self._followed.pop(id_, None) else []
        _compare("findings added before", [] if change.kind == FindingChange.KIND_ADDED else [id_], known)
        if change.kind != FindingChange.KIND_WITHDRAWN:
            self._followed[id_] = change.document_id, change.finding

    def _findings(self) -> list[tuple[str, str, int]]:
        """Applies the answers to the promoted model's own view, which only Snowsift can give."""
        flagged = set(map(_place, self._client.findings(self.concept, ignore_answers=True)))
        found = []
        for id_, text in self._places():
            answers = self._answers_on(id_, text)
            if answers[0].yes if answers else (id_, text) in flagged:
                seen = {each.document_id for each in takewhile(lambda each: each.yes, answers)}
                found.append((id_, text, pb.STATUS_CONFIRMED if id_ in seen else pb.STATUS_FLAGGED))
        return found

    def _answers_on(self, document_id: str, sentence: str) -> list[Answer]:
        """Returns the answers that hold at a place, newest first."""
        own = (each for each in reversed(self.answers) if each.sentence == sentence)
        return [each for each in own if sentence != REPLY or each.document_id == document_id]

    def _places(self) -> list[tuple[str, str]]:
        return [(id_, text) for id_, own in self.revisions.items() for text in own[-1]]

    def _new_content(self, statements: Sequence[str]) -> list[str]:
        self._uploads += 1
        digest = hashlib.sha256(f"{self.corpus} {self._uploads}".encode()).digest()
        word = "".join("bcdfghjkmnpqrtvw"[byte % 16] for byte in digest[:12])
        return [QUESTION, REPLY, *statements, f"Nurse {word} has signed the visit in the book."]

    def _import(self, document_id: str, sentences: Sequence[str], outcome: str, *, replace: bool) -> None:
        self._file.write_bytes(_content(sentences))
        details = DocumentDetails(case_id=_case(document_id))
        operation = self._client.start_import(
            self.corpus, self._file, document_id=document_id, details=details, replace=replace
        )
        response = self._client.wait(operation, ImportDocumentResponse)
        _compare("outcomes", [outcome], [ImportDocumentResponse.Outcome.Name(response.outcome)])


def _compare(what: str, expected: Iterable[Hashable], found: Iterable[Hashable]) -> None:
    wanted, given = Counter(expected), Counter(found)
    if wanted != given:
        raise Mismatch(what, list((wanted - given).elements()), list((given - wanted).elements()))


def _refused(kind: type[SnowsiftError], call: Callable[[], object]) -> None:
    try:
        call()
    except kind:
        return
    raise Mismatch("refusals", [kind.__name__], [])


def _place(finding: pb.Finding) -> tuple[str, str]:
    return finding.occurrence.document_id, finding.occurrence.text


def _case(document_id: str) -> str:
    return f"MRN-{DOCUMENT_IDS.index(document_id)}"


def _content(sentences: Sequence[str]) -> bytes:
    return "\n\n".join(sentences).encode()


def _sha256(sentences: Sequence[str]) -> str:
    return hashlib.sha256(_content(sentences)).hexdigest()
