"""This command asks for a verdict on each case."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from snowsift import names
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.session import Commands
from snowsift.client import Aborted, Client, FailedPrecondition, InvalidArgument, NotFound, Verdict
from snowsift.presentation import counts
from snowsift.presentation.rows import Row, moment, plain, word
from snowsift.text.plurals import count
from snowsift.v1 import snowball_pb2
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import DocumentCriteria
from snowsift.v1.verification_pb2 import CaseQuestion, CaseVerdict

app = Commands()
_KEYS = {"y": "yes", "n": "no", "u": "unsure", "o": "open", "m": "mark", "z": "undo", "q": "quit"}
_LISTED = ("case", "document", "verdict", "standing", "drawn", "opened", "reviewer", "time")


class Order(StrEnum):
    SAMPLE = "sample"
    FLAGGED = "flagged"
    MISSES = "misses"
    UNSURE = "unsure"


@app.command()
def verify(
    client: Client,
    concepts: Annotated[
        list[str],
        typer.Argument(metavar="CONCEPT...", help="The concept. With several, each case is asked for each."),
    ],
    order: Annotated[
        Order, typer.Option(help="Which cases to ask about. Only the random sample gives an interval.")
    ] = Order.SAMPLE,
    case: Annotated[str, typer.Option(help="Ask about this case alone, even if it has a verdict.")] = "",
    document: Annotated[str, typer.Option(help="Ask about this document's case alone.")] = "",
    new_sample: Annotated[
        bool, typer.Option("--new-sample", help="Start a new sample, by the model that is now in use.")
    ] = False,
    listing: Annotated[
        bool, typer.Option("--list", help="Print the verdicts so far, and ask nothing.")
    ] = False,
    form: Annotated[Format, typer.Option("--format", help="How to print that list.")] = Format.TABLE,
) -> None:
    """Say of one case at a time whether it has a concept. This gives its count an interval."""
    concepts = [client.concept_name(concept) for concept in concepts]
    if listing:
        rows = (_row(verdict) for concept in concepts for verdict in client.case_verdicts(concept))
        print_rows(rows, form, ("concept", *_LISTED, "undone", "passages", "name"), ("concept", *_LISTED))
        return
    prompt = CasePrompt(client, concepts[0])
    if case or document:
        for concept in concepts:
            if not prompt.ask(client.next_case(concept, case=case, document_id=document).question):
                break
    else:
        response = client.next_case(concepts, order=order.value, new_sample=new_sample)
        while response.HasField("question") and prompt.ask(response.question):
            response = client.next_case(concepts, order=order.value)
        if not response.HasField("question"):
            held = f", but for {response.held_count:,} with other reviewers" * bool(response.held_count)
            say(f"No such case is left{held}.")
    for counted in client.count_cases(names.corpus_of(concepts[0]), list(map(names.last, concepts))):
        say(f"{counted.expression}: {counts.headline(counted.total)}. {' '.join(counted.notes)}")


class CasePrompt:
    def __init__(self, client: Client, concept: str) -> None:
        self._client, self._concept, self._corpus = client, concept, names.corpus_of(concept)
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=not sys.stdout.isatty())
        self._given: list[str] = []

    def ask(self, question: CaseQuestion) -> bool:
        """Asks about a case, and about any that an undo brings back. Returns False if the reviewer leaves."""
        best = [passage.occurrence for passage in question.passages]
        whole: list[Occurrence] | None = None
        self._show(question)
        while (action := self._read(len(best))) != "quit":
            if action == "undo":
                if undone := self._undo():
                    concept = undone.name.partition("/caseVerdicts/")[0]
                    again = self._client.next_case(
                        concept, case=undone.case_id, document_id=undone.document_id
                    )
                    return self.ask(again.question)
            elif action == "open" or (action == "mark" and whole is None):
                whole = self._open(question)
            if action in ("no", "unsure"):
                verdict: Verdict = "no" if action == "no" else "unsure"
                return self._give(question, verdict, best if action == "no" else [], whole is not None)
            if action == "yes" or action.isdigit():
                at = 0 if action == "yes" else int(action) - 1
                return self._give(question, "yes", best[at : at + 1], whole is not None)
            if action == "mark" and (marked := self._marked(whole or [])) is not None:
                return self._give(question, "yes", marked, True)
        return False

    def _show(self, question: CaseQuestion) -> None:
        kind, concept = "case" if question.case_id else "document", names.last(question.concept)
        subject = question.case_id or question.document_id
        self._line(f"\n{subject}: does this {kind} have {concept}?  {question.definition}", "bold")
        self._line(f"{count(question.document_count, 'document')}. {counts.background(question)}", "cyan")
        for number, passage in enumerate(question.passages, 1):
            self._line(f"[{number}] {_where(passage.occurrence)}", "cyan")
            for mark, words in ((" ", passage.before), (">", passage.occurrence.text), (" ", passage.after)):
                if words:
                    self._line(f"  {mark} {words}", "bold" if mark == ">" else "dim")
        self._line("These are only its best passages. It may have the concept elsewhere.", "dim")

    def _open(self, question: CaseQuestion) -> list[Occurrence]:
        """Prints the whole case with its sentences numbered, and returns them."""
        ids = [question.document_id]
        if question.case_id:
            listed = self._client.documents(self._corpus, criteria=DocumentCriteria(case_id=question.case_id))
            in_order = sorted(listed, key=lambda each: (not each.details.date, each.details.date))
            ids = [each.document_id for each in in_order if each.revision]
        sentences: list[Occurrence] = []
        for id_ in ids:
            for sentence in self._client.read_document(self._corpus, id_).sentences:
                if not sentences or _where(sentences[-1]) != _where(sentence):
                    self._line(_where(sentence), "cyan")
                sentences.append(sentence)
                self._line(f"{len(sentences):>5}  {sentence.text}")
        return sentences

    def _marked(self, sentences: Sequence[Occurrence]) -> list[Occurrence] | None:
        self._console.print(
            "The number of the sentence that shows it, or 0 if no one sentence does:", end=" "
        )
        try:
            typed = input().strip()
        except (EOFError, KeyboardInterrupt):
            return None
        if typed.isdecimal() and len(typed) < 10 and int(typed) <= len(sentences):
            return [sentences[int(typed) - 1]] if int(typed) else []
        self._refuse(f"The case has no sentence {typed[:20]!r}.")
        return None

    def _give(
        self, question: CaseQuestion, verdict: Verdict, passages: list[Occurrence], opened: bool
    ) -> bool:
        try:
            saved = self._client.verify_case(question, verdict, passages=passages, opened=opened)
        except (Aborted, NotFound):
            warn("The case, its verdict or the definition changed meanwhile, so that verdict was not saved.")
        else:
            self._given.append(saved.name)
            if replaced := counts.replacement(saved):
                self._line(replaced, "cyan")
            (counted,) = self._client.count_cases(self._corpus, names.last(question.concept))
            self._line(f"{counted.expression}: {counts.headline(counted.total)}", "green")
        return True

    def _undo(self) -> CaseVerdict | None:
        try:
            undone = self._client.undo_case_verdict(self._given.pop() if self._given else self._concept)
        except FailedPrecondition as error:
            warn(error.message)
            return None
        say(f"Took back the verdict on {undone.case_id or undone.document_id}.")
        return undone

    def _read(self, passage_count: int) -> str:
        """Reads one key from a terminal, or from a pipe a line that holds the key or its word."""
        numbers = [str(number) for number in range(1, passage_count + 1)]
        yes = ["[y] yes, passage 1 shows it" if numbers else "[y] yes"]
        yes += [f"[{'/'.join(numbers[1:])}] yes, that passage does"] * (len(numbers) > 1)
        others = "[n] no  [u] unsure  [o] open the whole case  [m] yes, mark a sentence  [z] undo  [q] quit"
        while True:
            self._console.print(f"{'  '.join(yes)}  {others}", end=" ")
            try:
                typed = (typer.getchar() if sys.stdin.isatty() else input()).strip().lower()
            except (EOFError, KeyboardInterrupt):
                typed = "q"
            action = typed if typed in (*numbers, *_KEYS.values()) else _KEYS.get(typed, "")
            self._console.print(action)
            if action:
                return action
            self._refuse(f"{typed[:20]!r} is not a verdict. Give one of: {', '.join([*_KEYS, *numbers])}.")

    def _refuse(self, message: str) -> None:
        if not sys.stdin.isatty():
            # Going on would put every later verdict on the wrong case.
            raise InvalidArgument(message)
        warn(message)

    def _line(self, text: str, style: str = "") -> None:
        self._console.print(Text(plain(text), style))


def _where(shown: Occurrence) -> str:
    return f"{shown.document_id}, page {shown.page}{shown.section and '  |  '}{shown.section}"


def _row(verdict: CaseVerdict) -> Row:
    return {
        **{
            name: getattr(verdict, name)
            for name in ("standing", "drawn", "opened", "undone", "reviewer", "name")
        },
        "concept": names.last(verdict.name.partition("/caseVerdicts/")[0]),
        "case": verdict.case_id,
        "document": verdict.document_id,
        "verdict": word(snowball_pb2.Verdict, verdict.verdict),
        "time": moment(verdict.create_time),
        "passages": [passage.text for passage in verdict.passages],
    }
