"""What a concept's answers mean beyond the review: at each place, for every copy, and for training."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from snowsift.internal.v1.snowball_pb2 import GetLabelsResponse, PlaceLabel
from snowsift.learning.models import lexicon
from snowsift.snowball import concepts, labels
from snowsift.snowball.labels import SENTENCE, TERM, AnswerEvent, Labels
from snowsift.snowball.orm import Concept
from snowsift.text import places


class TrainingLabels(NamedTuple):
    """The answers as a learner takes them, which knows each sentence only once."""

    labels: dict[str, bool]
    untrained: set[str]
    """The other answered sentences."""
    yes_in: dict[str, set[str]]
    """The documents of each sentence whose yeses hold only at their places."""


def everywhere(log: Sequence[AnswerEvent]) -> Labels:
    """Returns the labels that hold for every copy of their sentence."""
    given, found = labels.labels(log), Labels()
    decided = given.decided
    for subject, entries in labels.counting(log).items():
        general = {entry.verdict for entry in entries if not entry.place_only}
        if subject in decided and _word(decided[subject]) in general:
            (found.yes if decided[subject] else found.no).add(subject)
        elif general and subject not in decided:
            (found.disputed if subject in given.disputed else found.unsure).add(subject)
    return found


def examples(log: Sequence[AnswerEvent]) -> TrainingLabels:
    """Returns what to train on. A sentence that is answered place by place trains while its places agree."""
    general, decided = everywhere(log), labels.labels(log).decided
    answered = [entry for entry in labels.not_undone(log) if entry.subject_kind == SENTENCE]
    local: dict[str, set[bool]] = defaultdict(set)
    yes_in: dict[str, set[str]] = defaultdict(set)
    for entry in answered:
        if entry.subject in decided and entry.place_only:
            local[entry.sentence].add(decided[entry.subject])
            if decided[entry.subject] and entry.sentence not in general.yes:
                yes_in[entry.sentence].add(entry.document_id or "")
    undecided = general.undecided
    agreed = {id_: min(said) for id_, said in local.items() if len(said) == 1 and id_ not in undecided}
    replies = {entry.sentence for entry in answered if entry.kind == "reply"}
    taught = places.teachable(agreed | general.decided, replies)
    return TrainingLabels(taught, {entry.sentence for entry in answered} - taught.keys(), dict(yes_in))


def response(concept: Concept, log: Sequence[AnswerEvent], version: str) -> GetLabelsResponse:
    general, taught, twice = everywhere(log), examples(log), labels.double_answers(log)
    outdated = labels.outdated(log, concept.definition_version)
    counts = Counter(entry.subject for entry in labels.not_undone(log))
    sentence_of = {entry.subject: entry.sentence for entry in log}
    reviewed = dict.fromkeys(sentence_of[subject] for subject in labels.reviewed(log))
    found = GetLabelsResponse(
        version=version,
        concept=concepts.message(concept, log),
        positives=sorted(general.yes),
        negatives=sorted(general.no),
        undecided=sorted(general.undecided),
        answered_twice=sorted(id_ for id_ in general.answered if counts[id_] > 1),
        outdated=sorted(general.answered & outdated.keys()),
        training_labels=taught.labels,
        untrained=sorted(taught.untrained),
        lexicon=lexicon.of(concept.seeds, labels.polarities(log), labels.labels(log, TERM).no),
        reviewed=[id_ for id_ in reviewed if id_ in taught.labels],
        double_count=len(twice),
        kappa=labels.kappa(twice),
    )
    for entry, verdict in _seen(log):
        (found.undecided_places if verdict is None else found.places).append(
            PlaceLabel(
                sentence_id=entry.sentence,
                document_id=entry.document_id or "",
                repeat=entry.repeat or 0,
                positive=bool(verdict),
                answered_twice=counts[entry.subject] > 1,
                outdated=entry.subject in outdated,
                revision_key=entry.revision_key or "",
                index=entry.index or 0,
                anchor=entry.anchor or "",
            )
        )
    return found


def _seen(log: Sequence[AnswerEvent]) -> Iterator[tuple[AnswerEvent, bool | None]]:
    """Yields one answer for each place that a person saw, with the verdict that stands there, if any."""
    decided, live = labels.labels(log).decided, labels.not_undone(log)
    apart = {(entry.sentence, entry.place) for entry in live if entry.subject != entry.sentence}
    # A reviewer who says yes to a second copy has not taken back their yes to the first.
    runs: dict[tuple[str, str | None], list[AnswerEvent]] = defaultdict(list)
    for entry in live:
        run = runs[labels.supersession_key(entry)]
        if run and run[-1].verdict != entry.verdict and entry.subject == entry.sentence:
            run[:] = [each for each in run if each.place == entry.place]
        run.append(entry)
    found = {}
    for entry, last in ((entry, run[-1]) for run in runs.values() for entry in run):
        verdict = decided.get(entry.subject)
        is_outweighed = entry.subject == entry.sentence and (entry.sentence, entry.place) in apart
        agrees = verdict is None or entry.subject != entry.sentence or last.verdict == _word(verdict)
        if entry.place and agrees and not is_outweighed:
            found[entry.revision_key, entry.index] = entry, verdict
    yield from found.values()


def _word(verdict: bool) -> str:
    return "yes" if verdict else "no"
