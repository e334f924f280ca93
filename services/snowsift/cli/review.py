"""`snowsift review` and `snowsift answer`."""

import sys
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.text import Text

from snowsift.cli import concepts, documents
from snowsift.cli.output import Format, Row, moment, plain, print_rows, say, word
from snowsift.cli.session import ConceptName, Formatted, Server, connect
from snowsift.client import Client, FailedPrecondition, InvalidArgument, NotFound, Verdict
from snowsift.common import names
from snowsift.v1 import snowball_pb2 as pb

app = typer.Typer(no_args_is_help=True, help="List answers, add one on any sentence, or undo your last.")
Action = Literal["yes", "no", "unsure", "undo", "quit"]
_ACTIONS: dict[str, Action] = {"y": "yes", "n": "no", "u": "unsure", "?": "unsure", "z": "undo", "q": "quit"}
_KEYS = "[y] yes  [n] no  [u] unsure  [z] undo  [q] quit"
_ENDINGS = {
    pb.Batch.STOP_BUDGET: "The budget is spent. To go on: snowsift concept update {name} --budget N",
    pb.Batch.STOP_EXHAUSTED: "Every sentence has been asked about.",
    pb.Batch.STOP_ALL_NEGATIVE: "The last batch held no yes. To go on, add a seed or an example.",
    pb.Batch.STOP_HANDED_OUT: "The remaining questions are with other reviewers.",
}


def review(name: ConceptName, server: Server = "") -> None:
    """Answer yes or no on one sentence at a time. Leave when you like: every answer is saved."""
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=not sys.stdout.isatty())
    with connect(server) as client:
        concept = client.concept(name)
        console.print(Text.assemble((names.last(concept.name), "bold"), ": ", plain(concept.definition)))
        stop = _ask_all(client, concept.name, console)
        tally = client.concept(concept.name).tally
    say(f"\n{tally.yes} yes, {tally.no} no and {tally.unsure} unsure are saved.")
    say(_ENDINGS.get(stop, "To go on: snowsift review {name}").format(name=name))
    if tally.yes:
        say(f"To train a model: snowsift train {name}")


def _ask_all(client: Client, name: str, console: Console) -> pb.Batch.Stop.ValueType:
    """Returns why the review has ended, or nothing if the reviewer left."""
    told: set[str] = set()
    while (batch := client.next_batch(name)).questions:
        for seed in batch.unmatched_seeds:
            if seed not in told:
                say(concepts.unmatched(seed), "yellow")
        told.update(batch.unmatched_seeds)
        tally = batch.concept.tally
        answered, found = tally.yes + tally.no + tally.unsure + tally.disputed, tally.yes
        for number, question in enumerate(batch.questions, answered + 1):
            _show(console, question, f"{number} of {batch.concept.budget}, {found} found")
            action = _read_action(console)
            if action == "quit":
                return pb.Batch.STOP_UNSPECIFIED
            if action == "undo":
                _undo(client, name)
                break
            try:
                client.answer(name, question.occurrence, action)
            except NotFound as error:
                say(error.message, "yellow")
                break
            found += action == "yes"
    return batch.stop


def _show(console: Console, question: pb.Question, progress: str) -> None:
    shown = question.occurrence
    console.print(Text(f"\n{progress}  |  {plain(shown.document_id)}, page {shown.page}", "cyan"))
    for mark, words, style in (
        (" ", question.before, "dim"),
        (">", shown.text, "bold"),
        (" ", question.after, "dim"),
    ):
        if words:
            console.print(Text(f"{mark} {plain(words)}", style))


def _read_action(console: Console) -> Action:
    """One key on a terminal. From a pipe, a line that holds the key or its word."""
    while True:
        console.print(f"{_KEYS} ", end="")
        try:
            line = typer.getchar() if sys.stdin.isatty() else input()
        except (EOFError, KeyboardInterrupt):
            line = "q"
        typed = line.strip().lower()
        action = next((full for key, full in _ACTIONS.items() if typed in (key, full)), None)
        console.print(action or "")
        if action:
            return action
        if not sys.stdin.isatty():
            # Going on would put every later answer on the wrong sentence.
            raise InvalidArgument(f"{typed[:20]!r} is not an answer. Give one a line: y, n, u, z or q.")


def _undo(client: Client, name: str) -> None:
    try:
        client.undo(name)
    except FailedPrecondition as error:
        say(error.message, "yellow")


@app.command()
def add(
    name: ConceptName,
    sentence_id: Annotated[str, typer.Argument(help="From search or predict, with --format csv or jsonl.")],
    verdict: Verdict,
    note: str = "",
    server: Server = "",
) -> None:
    """Answer on any sentence: add an example from a search, correct a finding, or change an answer."""
    with connect(server) as client:
        answer = client.answer(name, sentence_id, verdict, note=note)
    say(f"Saved {verdict} for: {answer.occurrence.text}")


@app.command()
def undo(name: ConceptName, server: Server = "") -> None:
    """Take back your last answer."""
    with connect(server) as client:
        say(f"Took back the answer on: {client.undo(name).occurrence.text}")


@app.command("list")
def list_answers(name: ConceptName, form: Formatted = Format.TABLE, server: Server = "") -> None:
    """Print the log of answers, with those that were undone or changed."""
    brief = ("answer", "verdict", "undoes", "reviewer", "document", "page", "text")
    rest = ("start", "end", "sentence_id", "note", "origin", "definition_version", "time")
    with connect(server) as client:
        print_rows(map(_row, client.answers(name)), form, (*brief, *rest), brief)


def _row(answer: pb.Answer) -> Row:
    return {
        **documents.place(answer.occurrence),
        "answer": int(names.last(answer.name)),
        "verdict": word(pb.Verdict, answer.verdict),
        "undoes": int(names.last(answer.undoes)) if answer.undoes else None,
        "reviewer": answer.reviewer,
        "note": answer.note,
        "origin": word(pb.Origin, answer.origin),
        "definition_version": answer.definition_version,
        "time": moment(answer.create_time),
    }
