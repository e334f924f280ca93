"""This module puts questions to a reviewer in the terminal, for reviews and audits."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Literal

import typer
from rich.console import Console
from rich.text import Text

from snowsift import names
from snowsift.cli.output import say, warn
from snowsift.client import Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.presentation.rows import plain, word
from snowsift.text.plurals import count
from snowsift.v1 import snowball_pb2 as pb

Action = Literal["yes", "no", "unsure", "undo", "quit", "negated"]
_ACTIONS: Mapping[str, Action] = {"y": "yes", "n": "no", "u": "unsure", "z": "undo", "q": "quit"}
_TERM_ACTIONS: Mapping[str, Action] = {"y": "yes", "g": "negated", **_ACTIONS}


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
            action = self._read(_ACTIONS)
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
            if action in ("undo", "quit"):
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
        if action == "undo" and not self._undoable:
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
