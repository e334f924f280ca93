"""Tells what a review has found, whether to go on, and how far its reviewers agree."""

from collections import Counter
from itertools import accumulate

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.learning import recipes
from snowsift.learning.selection import review
from snowsift.snowball import concepts, wordings
from snowsift.snowball.answer_log import SENTENCE, TERM, YES, AnswerLog, caller, having
from snowsift.snowball.blinding import BlindView
from snowsift.snowball.sharing import Assignments
from snowsift.text.plurals import count
from snowsift.v1.snowball_pb2 import Concept, ReviewProgress

FEW_POSITIVES = 5
COMPARED_YESES = 500


def of(runtime: Runtime, name: str) -> ReviewProgress:
    concept = concepts.read(runtime, name)
    assignments = Assignments(runtime, concept)
    view = BlindView(assignments)
    log, described = view.review_log, view.concept()
    kind = TERM if recipes.get(concept.recipe).questions == "terms" else SENTENCE
    recent = list(log.reviewed(kind).values())[-review.RECENT_ANSWERS :]
    advice, text = _advice(described, kind, recent, concept.ran_out)
    if assignments.needing_second_answer and (concept.ran_out or described.tally.spent >= concept.budget):
        advice, text = _with_seconds(assignments, advice, text)
    positives = having(log.labels, YES) | having(log.term_labels, YES)
    own = [event for event in view.log.standing if not event.settles]
    spellings = {event.reviewer: event.reviewer_name for event in own}
    given = Counter(event.reviewer for event in own)
    yes = Counter(event.reviewer for event in own if event.verdict == YES)
    twice = view.log.double_answers
    new = _new_wordings(runtime, concept.corpus, log)
    return ReviewProgress(
        concept=described,
        new_wording_count=new,
        finds_new_wordings=(new or 0) >= wordings.STILL_FINDING,
        wording_text="" if new is None else _wording_text(new),
        found_counts=accumulate(int(subject in positives) for subject in log.budgeted_subjects),
        advice=advice,
        advice_text=text,
        double_count=len(twice),
        agreed_count=sum(first == second for first, second in twice),
        kappa=view.log.kappa(),
        waiting_count=len(assignments.needing_second_answer),
        reviewers=[
            ReviewProgress.Reviewer(reviewer=spellings[key], answer_count=given[key], yes_count=yes[key])
            for key in sorted(given)
        ],
    )


def _new_wordings(runtime: Runtime, corpus: str, log: AnswerLog) -> int | None:
    """Returns how many of the recent answers found a new wording, or None if it is too early to tell."""
    last = list(log.reviewed().items())[-review.RECENT_ANSWERS :]
    sentence_of = {
        event.subject: event.sentence for event in log.live if log.labels.get(event.subject) == YES
    }
    if len(last) < review.RECENT_ANSWERS or not sentence_of:
        return None
    if not (recent := [sentence_of.pop(subject) for subject, is_yes in last if is_yes]):
        return 0
    earlier = list(sentence_of.values())[-COMPARED_YESES:]
    located = corpus_client.locate(runtime.peers, corpus, [*earlier, *recent])
    return wordings.new_count(
        *([located[id_].text for id_ in ids if id_ in located] for ids in (earlier, recent))
    )


def _wording_text(new: int) -> str:
    last = f"the last {review.RECENT_ANSWERS} answers"
    if new >= wordings.STILL_FINDING:
        return f"The review keeps finding new wordings: {new} in {last}. More are likely to be missing."
    if new:
        return f"New wordings have become rare: {new} in {last}."
    return f"The review has stopped finding new wordings: none in {last}."


def _with_seconds(
    assignments: Assignments, advice: ReviewProgress.Advice.ValueType, text: str
) -> tuple[ReviewProgress.Advice.ValueType, str]:
    """Adds the waiting second answers to the advice. They are outside the budget, so they can outlast it."""
    user, waiting = caller(), assignments.needing_second_answer
    if own := {*assignments.own(waiting, user), *assignments.free(waiting, user)}:
        return ReviewProgress.ADVICE_GO_ON, f"Keep going: {count(len(own), 'question')} left for you."
    return advice, f"Waiting for a second reviewer: {count(len(waiting), 'sentence')}. {text}"


def _advice(
    concept: Concept, kind: str, recent: list[bool], ran_out: bool
) -> tuple[ReviewProgress.Advice.ValueType, str]:
    positives = concept.tally.accepted_terms if kind == TERM else concept.tally.yes
    spent, enough = concept.tally.spent >= concept.budget, len(recent) >= review.RECENT_ANSWERS
    lately = f"{sum(recent)} of the last {count(len(recent), 'answer')} said yes"
    train = "Train a model. Only its audit can say how much was missed."
    if spent and not ran_out and review.yield_is_high(recent):
        text = f"The budget is spent, but {lately}, so more are likely to be found. Raise the budget."
        return ReviewProgress.ADVICE_RAISE_BUDGET, text
    if not (spent or ran_out or enough):
        return ReviewProgress.ADVICE_GO_ON, "Keep going. It is too early to tell how much is left to find."
    # A lexicon can be whole with one term.
    if positives + concept.tally.hidden < (1 if kind == TERM else FEW_POSITIVES):
        so_far = f"With {count(positives, f'positive {kind}')}, a model has too little to learn from."
        return ReviewProgress.ADVICE_ADD_EXAMPLES, f"{so_far} Search for examples, or add seed phrases."
    if ran_out:
        return ReviewProgress.ADVICE_STOP, f"The review has nothing more to ask. {train}"
    if spent:
        return ReviewProgress.ADVICE_STOP, f"The budget is spent{f', and {lately}' * bool(recent)}. {train}"
    # Random questions do not find the positives first, so a dry run among them means nothing.
    if recipes.get(concept.recipe).questions == "random":
        return (
            ReviewProgress.ADVICE_GO_ON,
            "Keep going until the budget is spent: this recipe asks at random.",
        )
    if any(recent):
        return ReviewProgress.ADVICE_GO_ON, f"Keep going: {lately}."
    return ReviewProgress.ADVICE_STOP, f"You can stop: the last {len(recent)} answers held no yes. {train}"
