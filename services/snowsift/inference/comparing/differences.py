"""This module finds the cases that one of two versions flags and the other does not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.inference import corpus_scoring, passages
from snowsift.inference.cases.rows import Key
from snowsift.inference.comparing.walking import SENTENCES_AT_ONCE, Case, Walk
from snowsift.inference.passages import Candidate
from snowsift.inference.results import candidates_of, decide
from snowsift.v1 import comparison_pb2 as pb

KEPT_DIFFERENCES = 2000
"""A tally keeps this many differences. A page beyond them walks on from the page before."""


class Difference(NamedTuple):
    case: Case
    side: int
    """This is 0 if the first version flags the case, and 1 if the second does."""


@dataclass
class Tally:
    total_count: int = 0
    both_count: int = 0
    only_counts: list[int] = field(default_factory=lambda: [0, 0])
    differences: list[Difference] = field(default_factory=list)


def tally(walk: Walk) -> Tally:
    counted = Tally()
    for case, calls in _calls(walk):
        counted.total_count += 1
        counted.both_count += all(calls)
        if calls[0] != calls[1]:
            counted.only_counts[calls[1]] += 1
            if len(counted.differences) < KEPT_DIFFERENCES:
                counted.differences.append(Difference(case, calls[1]))
    return counted


def following(walk: Walk, counted: Tally, after: Key | None, most: int) -> list[Difference]:
    """Returns the next differences after a key."""
    keys = [None, *(difference.case.key for difference in counted.differences)]
    if after in keys:
        kept = counted.differences[keys.index(after) :][:most]
        if len(kept) == most or len(counted.differences) == sum(counted.only_counts):
            return kept
    later = (Difference(case, calls[1]) for case, calls in _calls(walk, after) if calls[0] != calls[1])
    return list(islice(later, most))


def messages(runtime: Runtime, walk: Walk, differences: Sequence[Difference]) -> list[pb.CaseDifference]:
    corpus, candidates = walk.extractors[0].corpus, dict[str, list[Candidate]]()
    best = [case.opinions[side].best_document for case, side in differences]
    for side, extractor in enumerate(walk.extractors):
        ids = [id_ for id_, difference in zip(best, differences, strict=True) if difference.side == side]
        stored = corpus_client.stored_documents(runtime.peers, corpus, ids, brief=True) if ids else ()
        in_force = (each for each in stored if each.revision_key)
        for some in corpus_scoring.in_runs(in_force, SENTENCES_AT_ONCE):
            for scored in corpus_scoring.score_documents(runtime, extractor, some):
                candidates[scored.document_id] = candidates_of([scored.result], 1, is_found=True)
    fill = partial(corpus_scoring.fill, runtime, corpus)
    chosen = passages.choose([candidates.get(id_, []) for id_ in best], fill)
    listed = []
    for (case, side), shown in zip(differences, chosen, strict=True):
        first, second = (
            decide(extractor, opinion.support, case.unread).probability
            for extractor, opinion in zip(walk.extractors, case.opinions, strict=True)
        )
        listed.append(
            pb.CaseDifference(
                case_id=case.key[0],
                document_id=case.key[1],
                flagged_by=walk.extractors[side].info.version,
                first_probability=first,
                second_probability=second,
                passage=shown[0] if shown else None,
                unread=case.unread,
            )
        )
    return listed


def _calls(walk: Walk, after: Key | None = None) -> Iterator[tuple[Case, list[bool]]]:
    """Yields each case, and whether each version has it as confirmed or flagged."""
    models = [extractor.model() for extractor in walk.extractors]
    for case in walk.cases(after):
        if case.settled is None:
            pairs = zip(models, case.opinions, strict=True)
            yield case, [bool(model.call(opinion.support.evidence)) for model, opinion in pairs]
        else:
            yield case, [case.settled] * len(models)
