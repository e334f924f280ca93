"""This module defines `snowsift review`."""

from typing import Annotated

import typer

from snowsift.cli.output import say, warn
from snowsift.cli.reviewing import concepts
from snowsift.cli.reviewing.asking import ReviewPrompt, offer_recheck
from snowsift.cli.session import ConceptName
from snowsift.client import Client
from snowsift.text.plurals import count
from snowsift.v1.snowball_pb2 import Batch

DRY_ANSWERS = 40
_ENDINGS = {
    Batch.STOP_BUDGET: "The budget is spent. To go on: snowsift concept update {name} --budget N",
    Batch.STOP_EXHAUSTED: "Nothing is left to ask about.",
    Batch.STOP_ALL_NEGATIVE: "The last batch held no yes. To go on, add a seed or an example.",
    Batch.STOP_HANDED_OUT: "The remaining questions are with other reviewers.",
    Batch.STOP_ALL_CONFIRMED: "Every document or case holds a yes, or has nothing left to ask about.",
    Batch.STOP_RECHECKED: "No answer is left from an earlier definition. To go on: snowsift review {name}",
}


def review(
    client: Client,
    name: ConceptName,
    recheck: Annotated[
        bool,
        typer.Option("--recheck", help="Go through the answers that were given under an earlier definition."),
    ] = False,
) -> None:
    """Answer yes or no on one sentence at a time. Leave when you like: every answer is saved."""
    concept = client.concept(name)
    last = (_recheck_all if recheck else _ask_all)(client, concept.name, ReviewPrompt(client, concept))
    progress = client.review_progress(concept.name)
    concept, tally = progress.concept, progress.concept.tally
    if concept.recipe == "rules":
        say(
            f"\n{count(tally.accepted_terms, 'term')} accepted and {tally.rejected_terms} rejected are saved."
        )
    else:
        say(f"\n{tally.yes} yes, {tally.no} no and {tally.unsure} unsure are saved.")
    if tally.hidden:
        say(f"These counts leave out {count(tally.hidden, 'sentence')} until you give a second answer.")
    if tally.disputed:
        say(f"To settle {count(tally.disputed, 'disagreement')}: snowsift answer disagreements {name}")
    offer_recheck(concept, name)
    if last.stop == Batch.STOP_BUDGET and last.recent_count:
        recent = f"{last.recent_yes} of the last {last.recent_count} answers were yes"
        if last.incomplete:
            warn(f"The review is incomplete: {recent}, so many more are likely to be found.")
        else:
            say(f"The yield has fallen: {recent}. Only an audit can say how much was missed.")
    if progress.finds_new_wordings:
        warn(f"{progress.wording_text} To look for more: snowsift wordings {name}")
    elif progress.wording_text:
        say(progress.wording_text)
    say(_ENDINGS.get(last.stop, "To go on: snowsift review {name}").format(name=name))
    if tally.yes or tally.accepted_terms:
        say(f"To train a model: snowsift train {name}")


def _recheck_all(client: Client, name: str, prompt: ReviewPrompt) -> Batch:
    total = 0
    while not (batch := client.next_batch(name, recheck=True)).stop:
        left = batch.concept.tally.outdated
        total = max(total, left)
        if batch.questions:
            goes_on = prompt.ask(batch.questions, total - left, total)
        else:
            goes_on = prompt.ask_terms(batch.terms, total - left, total)
        if not goes_on:
            break
    return batch


def _ask_all(client: Client, name: str, prompt: ReviewPrompt) -> Batch:
    """Returns the last batch, which has no `stop` if the reviewer left."""
    told: set[str] = set()
    while not (batch := client.next_batch(name)).stop:
        tally, budget = batch.concept.tally, batch.concept.budget
        notes = [concepts.unmatched(seed) for seed in batch.unmatched_seeds]
        if (
            batch.recent_count >= DRY_ANSWERS
            and not batch.recent_yes
            and batch.concept.recipe != "supervised"
        ):
            notes.append(
                f"The last {batch.recent_count} answers held no yes. You can stop here, or add a seed."
            )
        for note in (note for note in notes if note not in told):
            warn(note)
        told.update(notes)
        if not (
            prompt.ask(batch.questions, tally.spent, budget, tally.yes)
            and prompt.ask_terms(batch.terms, tally.spent, budget)
        ):
            break
    return batch
