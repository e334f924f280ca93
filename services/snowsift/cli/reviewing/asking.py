"""This module puts questions to a reviewer in the terminal, for reviews and audits."""

import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

import typer
from rich.console import Console
from rich.text import Text

from snowsift import names
from snowsift.cli.output import say, warn
from snowsift.client import Aborted, AlreadyExists, Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.presentation.rows import plain, word
from snowsift.text.plurals import count
from snowsift.v1 import snowball_pb2 as pb

Action = Literal["yes", "no", "unsure", "undo", "quit", "negated", "boilerplate", "see copies"]
_ACTIONS: Mapping[str, Action] = {"y": "yes", "n": "no", "u": "unsure", "z": "undo", "q": "quit"}
_TERM_ACTIONS: Mapping[str, Action] = {"y": "yes", "g": "negated", **_ACTIONS}
_SHOWN_COPIES = 20


def covered_text(coverage: pb.Coverage) -> str:
    return f"{count(coverage.sentence_count, 'sentence')} in {count(coverage.place_count, 'place')}"


def exclusion_effects(exclusion: pb.Exclusion) -> list[str]:
    """Says what an exclusion covers, and which yeses it leaves standing."""
    return [
        f"This covers {covered_text(exclusion.coverage)}, for every concept and in later documents too.",
        *(
            f"In {names.last(yes.concept)}, it does not override {count(yes.answer_count, 'answer')} of yes."
            for yes in exclusion.standing_yeses
        ),
    ]


def undone_text(undone: pb.Answer) -> str:
    """Says what an undo did. Undoing a change lets the answer before it stand again."""
    subject = undone.term or undone.occurrence.text
    if undone.earlier_verdict:
        return (
            f"Undid the change. The answer is {word(pb.Verdict, undone.earlier_verdict)} again on: {subject}"
        )
    return f"Took back the answer on: {subject}"


def offer_recheck(concept: pb.Concept, name: str) -> None:
    if old := concept.tally.outdated:
        warn(
            f"The concept has {count(old, 'answer')} from an earlier definition. "
            f"To go through them again: snowsift review {name} --recheck"
        )


class ReviewPrompt:
    """A ReviewPrompt asks questions one at a time, and saves each answer.

    Its `ask` methods return False when the reviewer leaves, and end early when the batch is out of date.
    """

    def __init__(self, client: Client, concept: pb.Concept, *, auditing: bool = False) -> None:
        self._undoable = 0 if auditing else math.inf
        """An audit must not undo the answers of a review, so it undoes only those of this sitting."""
        self._client, self._name, self._concept = client, concept.name, concept
        self._corpus = names.corpus_of(concept.name)
        self._steps: list[str] = []
        """This has an exclusion's name, or an empty string for an answer, for each step of this sitting."""
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=not sys.stdout.isatty())
        self._show_definition()

    def ask(
        self, questions: Sequence[pb.Question], done: int, total: int, yes_count: int | None = None
    ) -> bool:
        for number, question in enumerate(questions, done + 1):
            shown, progress = question.occurrence, "" if yes_count is None else f", {yes_count} found"
            where = f"{shown.document_id}, page {shown.page}{shown.section and '  |  '}{shown.section}"
            self._line(f"\n{number} of {total}{progress}  |  {where}", "cyan")
            for mark, words in ((" ", question.before), (">", shown.text), (" ", question.after)):
                if words:
                    self._line(f"{mark} {words}", "bold" if mark == ">" else "dim")
            if question.earlier_verdict:
                self._line(
                    f"Under the earlier definition: {word(pb.Verdict, question.earlier_verdict)}", "cyan"
                )
            action = self._decide(question)
            if action == "boilerplate":
                break
            if action not in ("yes", "no", "unsure"):
                return self._goes_on(action)
            try:
                self._client.answer(
                    self._name,
                    shown,
                    action,
                    origin=question.origin,
                    definition_version=self._concept.definition_version,
                )
            except NotFound as error:
                warn(error.message)
                break
            self._undoable += 1
            self._steps.append("")
            yes_count = None if yes_count is None else yes_count + (action == "yes")
            if self._settings_changed():
                break
        return True

    def ask_terms(self, questions: Sequence[pb.TermQuestion], done: int, total: int) -> bool:
        for number, question in enumerate(questions, done + 1):
            self._line(
                f"\n{number} of {total}  |  Does this term state it? If it does when negated, press g.",
                "cyan",
            )
            self._line(f"> {question.term}", "bold")
            examples = [f"{each.section and f'[{each.section}] '}{each.text}" for each in question.examples]
            for words in examples or ["(No sentence holds it.)"]:
                self._line(f"  {words}", "dim")
            action = self._read(_TERM_ACTIONS)
            if action not in ("yes", "no", "unsure", "negated"):
                return self._goes_on(action)
            verdict = "yes" if action == "negated" else action
            self._client.answer_term(
                self._name,
                question.term,
                verdict,
                negated=action == "negated",
                origin=question.origin,
                definition_version=self._concept.definition_version,
            )
            if self._settings_changed():
                break
        return True

    def _decide(self, question: pb.Question) -> Action:
        """Reads keys until one ends the question. It returns "boilerplate" once the text is excluded."""
        actions = dict(_ACTIONS)
        if question.origin in (pb.ORIGIN_SEED, pb.ORIGIN_BATCH):
            actions["b"] = "boilerplate"
        if question.coverage.place_count > 1:
            actions["s"] = "see copies"
            self._line(f"Your answer covers {covered_text(question.coverage)}.", "cyan")
        while True:
            action = self._read(actions)
            if action == "see copies":
                self._show_copies(question.occurrence.sentence_id)
            elif action != "boilerplate" or self._exclude(question.occurrence.sentence_id):
                return action

    def _show_copies(self, sentence_id: str) -> None:
        page = self._client.copies_page(self._corpus, sentence_id, size=_SHOWN_COPIES)
        for shown in (hit.occurrence for hit in page.hits):
            self._line(f"  {shown.document_id}, page {shown.page}: {shown.text}", "dim")
        if page.next_page_token:
            self._line(f"To see all: snowsift copies {names.last(self._corpus)} {sentence_id}", "cyan")

    def _exclude(self, sentence_id: str) -> bool:
        """Returns whether the sentence is now excluded."""
        try:
            planned = self._client.exclude(self._corpus, sentence_id, validate_only=True)
            self._line(" ".join([*exclusion_effects(planned), "Exclude it as boilerplate?"]), "yellow")
            if self._read({"y": "yes", "n": "no", "q": "quit"}) != "yes":
                self._line("Nothing was excluded. The question is still open.", "cyan")
                return False
            self._steps.append(self._client.exclude(self._corpus, sentence_id, etag=planned.etag).name)
        except (Aborted, AlreadyExists, InvalidArgument, NotFound) as error:
            if isinstance(error, InvalidArgument) and error.reason != "NOT_BOILERPLATE":
                raise
            warn(error.message)
            return isinstance(error, AlreadyExists | NotFound)
        return True

    def _settings_changed(self) -> bool:
        """Returns whether someone has changed the concept, and shows its definition if that is new."""
        before, self._concept = self._concept, self._client.concept(self._name)
        if self._concept.definition_version != before.definition_version:
            self._line("\nThe definition has changed.", "yellow")
            self._show_definition()
        return self._concept.etag != before.etag

    def _show_definition(self) -> None:
        self._console.print(
            Text.assemble((names.last(self._name), "bold"), ": ", plain(self._concept.definition))
        )

    def _goes_on(self, action: Action) -> bool:
        if action == "undo" and self._steps and (exclusion := self._steps.pop()):
            with suppress(NotFound):
                self._client.delete_exclusion(self._corpus, exclusion)
            say("Took back the exclusion.")
        elif action == "undo" and not self._undoable:
            warn("You have given no answer in this sitting.")
        elif action == "undo":
            self._undoable -= 1
            try:
                say(undone_text(self._client.undo(self._name)))
            except FailedPrecondition as error:
                warn(error.message)
        return action != "quit"

    def _line(self, text: str, style: str) -> None:
        self._console.print(Text(plain(text), style))

    def _read(self, actions: Mapping[str, Action]) -> Action:
        """Reads one key from a terminal, or from a pipe a line that holds the key or its word."""
        while True:
            self._console.print("  ".join(f"[{key}] {full}" for key, full in actions.items()), end=" ")
            try:
                line = typer.getchar() if sys.stdin.isatty() else input()
            except (EOFError, KeyboardInterrupt):
                line = "q"
            typed = line.strip().lower().replace("?", "u")
            action = next((full for key, full in actions.items() if typed in (key, full)), None)
            self._console.print(action or "")
            if action:
                return action
            if not sys.stdin.isatty():
                # Going on would put every later answer on the wrong sentence.
                raise InvalidArgument(
                    f"{typed[:20]!r} is not an answer. Give one a line: {', '.join(actions)}."
                )
