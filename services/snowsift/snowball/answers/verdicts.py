"""Works out what a concept's answers mean at each place, for every copy of a sentence, and for training."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from snowsift.internal.v1.snowball_pb2 import GetLabelsResponse, PlaceLabel
from snowsift.learning.models import lexicon
from snowsift.runtime.rpc import etags
from snowsift.snowball import concepts
from snowsift.snowball.answer_log import DISPUTED, NO, UNSURE, YES, AnswerEvent, AnswerLog, decided, having
from snowsift.snowball.orm import Concept
from snowsift.snowball.reach import Reach
from snowsift.text import places


def training_labels(log: AnswerLog, reach: Reach) -> dict[str, bool]:
    """Returns yes or no by sentence. One that is answered place by place trains while its places agree.

    Only a sentence that has no answer of its own trains by a near-copy's or by an exclusion.
    """
    local: dict[str, set[str]] = defaultdict(set)
    for event in log.live:
        if event.place_only and (label := log.labels.get(event.subject, "")) in (YES, NO):
            local[event.sentence].add(label)
    agreed = {id_: min(said) for id_, said in local.items() if len(said) == 1}
    replies = {event.sentence for event in log.live if event.kind == "reply"}
    reached = {id_: label for id_, label in reach.labels.items() if id_ not in local}
    return places.teachable(decided(reached | agreed | log.general_labels), replies)


def confirmed_documents(log: AnswerLog) -> dict[str, set[str]]:
    """Returns the documents of each sentence whose yeses hold only at their places."""
    general = log.general_labels
    documents: dict[str, set[str]] = defaultdict(set)
    for event in log.live:
        if event.place_only and log.labels.get(event.subject) == YES != general.get(event.sentence):
            documents[event.sentence].add(event.document_id or "")
    return dict(documents)


def response(concept: Concept, log: AnswerLog, reach: Reach, version: str) -> GetLabelsResponse:
    """Returns the labels. Their version adds to `version` which sentences are reached."""
    own, taught = log.general_labels, training_labels(log, reach)
    general, (copy_verdicts, excluded_keys) = own | reach.labels, reach.by_key()
    outdated = log.outdated(concept.definition_version)
    counts = Counter(event.subject for event in log.live)
    old = own.keys() & outdated.keys()
    # A near-copy is as well checked, and as old, as the answers that reach it.
    for group in reach.groups.holding(reach.inherited):
        sources, others = own.keys() & group, reach.inherited.keys() & group
        counts.update(dict.fromkeys(others, sum(counts[source] for source in sources)))
        old |= others if sources <= old else set()
    sentence_of = {event.subject: event.sentence for event in log.events}
    reviewed = dict.fromkeys(sentence_of[subject] for subject in log.reviewed())
    message = GetLabelsResponse(
        version=f"{version}/{etags.of(sorted(reach.labels))}",
        concept=concepts.message(concept, log),
        positives=sorted(having(general, YES)),
        negatives=sorted(having(general, NO)),
        undecided=sorted(having(general, UNSURE, DISPUTED)),
        answered_twice=sorted(id_ for id_ in general if counts[id_] > 1 or id_ in reach.excluded),
        outdated=sorted(old - reach.excluded),
        training_labels=taught,
        untrained=sorted((log.sentences | general.keys()) - taught.keys()),
        excluded=sorted(reach.excluded),
        copy_verdicts=copy_verdicts,
        excluded_keys=excluded_keys,
        lexicon=lexicon.of(concept.seeds, log.polarities(), having(log.term_labels, NO)),
        reviewed=[id_ for id_ in reviewed if id_ in taught],
        double_count=len(log.double_answers),
        kappa=log.kappa(),
    )
    for event, verdict in _seen(log):
        (message.undecided_places if verdict is None else message.places).append(
            PlaceLabel(
                sentence_id=event.sentence,
                document_id=event.document_id or "",
                repeat=event.repeat or 0,
                positive=bool(verdict),
                answered_twice=counts[event.subject] > 1,
                outdated=event.subject in outdated,
                revision_key=event.revision_key or "",
                index=event.index or 0,
                anchor=event.anchor or "",
                headed=event.headed,
            )
        )
    return message


def _seen(log: AnswerLog) -> Iterator[tuple[AnswerEvent, bool | None]]:
    """Yields one answer for each place that a person saw, with the verdict that stands there, if any."""
    verdicts, live = decided(log.labels), log.live
    apart = {(event.sentence, event.place) for event in live if event.subject != event.sentence}
    # A reviewer who says yes to a second copy has not taken back their yes to the first.
    runs: dict[tuple[str, str | None], list[AnswerEvent]] = defaultdict(list)
    for event in live:
        run = runs[event.supersession_key]
        if run and run[-1].verdict != event.verdict and event.subject == event.sentence:
            run[:] = [earlier for earlier in run if earlier.place == event.place]
        run.append(event)
    by_place = {}
    for event, last in ((event, run[-1]) for run in runs.values() for event in run):
        verdict = verdicts.get(event.subject)
        is_outweighed = event.subject == event.sentence and (event.sentence, event.place) in apart
        is_general = verdict is not None and event.subject == event.sentence
        agrees = not is_general or last.verdict == log.labels[event.subject]
        if event.place and agrees and not is_outweighed:
            by_place[event.revision_key, event.index] = event, verdict
    yield from by_place.values()
