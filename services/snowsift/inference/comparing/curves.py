"""This module counts the cases at every threshold, and sets precision and recall beside the counts."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snowsift.errors import FailedPrecondition
from snowsift.inference.comparing.measurements import Source, optional
from snowsift.inference.comparing.walking import Walk
from snowsift.learning import recipes, thresholds
from snowsift.learning.arrays import Array
from snowsift.learning.models import model as model_file
from snowsift.presentation.comparisons import SOURCE_WORDS
from snowsift.v1 import comparison_pb2 as pb
from snowsift.v1.training_pb2 import Model

_ESTIMATE = (
    "Precision and recall are those of cases, and have not been measured. They are estimated from each "
    "case's probability, which was learned from held-out folds of the answers and from the unanswered "
    "sentences. A case that a person has confirmed or rejected counts as that."
)
_NO_SOURCE = "Precision and recall are not known. Audit the model, or evaluate it on a labelled set."
_BLIND_SPOT = (
    "The estimate cannot know of wordings that the review never met, so its recall tends to be too high. "
    "An audit measures the model."
)
_IMPORTED = "The model came from a file, so its probabilities may have been learned on other documents."
_FEW_YESES = 30
_UNFAIR = "The last evaluation is not used, because the model learned from its sentences."


@dataclass(frozen=True)
class Tally:
    thresholds: Array
    counts: Array
    """This many cases are confirmed or flagged at each threshold."""
    expected: Array
    """This is the sum of those cases' probabilities."""
    expected_total: float
    total_count: int
    settled_count: int
    unread_count: int
    can_estimate: bool

    def estimates(self) -> tuple[Array, Array]:
        with np.errstate(invalid="ignore"):
            return self.expected / self.counts, self.expected / self.expected_total


def off_grid(asked: Sequence[float]) -> tuple[float, ...]:
    """Returns those of some thresholds that a tally lacks unless it is asked for them."""
    return tuple(np.setdiff1d(thresholds.grid(asked), thresholds.grid()).tolist())


def tally(walk: Walk, asked: tuple[float, ...]) -> Tally:
    (extractor,) = walk.extractors
    model, grid = extractor.model(), thresholds.grid([extractor.info.threshold, *asked])
    # A case goes into the bin that has the number of thresholds which it reaches.
    edges, counts, expected = grid.tolist(), [0] * (len(grid) + 1), [0.0] * (len(grid) + 1)
    settled = unread = 0
    for case in walk.cases():
        evidence = case.opinions[0].support.evidence
        if case.settled is None:
            reached = bisect_right(edges, model.case_score(evidence))
        else:
            reached = len(edges) if case.settled else 0
        counts[reached] += 1
        if case.settled is not False:
            expected[reached] += 1 if case.is_confirmed else model.probability(evidence)
        settled += bool(case.settled)
        unread += bool(case.unread)
    found, likely = (np.cumsum(bins[::-1])[::-1] for bins in (counts, expected))
    return Tally(
        grid, found[1:], likely[1:], float(likely[0]), int(found[0]), settled, unread, _can_estimate(model)
    )


def message(
    model: Model, counted: Tally, sources: Sequence[Source], request: pb.GetThresholdCurveRequest
) -> pb.ThresholdCurve:
    fair = {source.kind: source for source in sources if source.is_fair}
    curve = pb.ThresholdCurve(
        model=model,
        sources=[*fair, *([pb.ACCURACY_SOURCE_ESTIMATE] if counted.can_estimate else [])],
        total_count=counted.total_count,
        settled_count=counted.settled_count,
        unread_count=counted.unread_count,
    )
    curve.source = request.source or next(iter(curve.sources), pb.ACCURACY_SOURCE_UNSPECIFIED)
    if curve.source and curve.source not in curve.sources:
        raise FailedPrecondition(
            f"Model {model.version} has no {SOURCE_WORDS[curve.source]} that can "
            "give its precision and recall.",
            reason="NOT_MEASURED",
        )
    if source := fair.get(curve.source):
        precision, recall = thresholds.read_off(source.curve, counted.thresholds)
        curve.basis, curve.tuned_on = source.basis, getattr(source.record, "name", "")
        curve.caveats.extend(source.caveats)
    elif curve.source:
        precision, recall = counted.estimates()
        curve.basis = _ESTIMATE
        curve.caveats.extend([_BLIND_SPOT, *([_IMPORTED] if model.imported else [])])
        if not model.imported and model.positive_count < _FEW_YESES:
            curve.caveats.append(f"It rests on only {model.positive_count} answered yes, so it is rough.")
    else:
        precision = recall = np.full(len(counted.thresholds), np.nan)
        curve.basis = _NO_SOURCE
    if not source and len(fair) < len(sources):
        curve.caveats.append(_UNFAIR)
    wanted = np.isin(counted.thresholds, np.array([model.threshold, *request.thresholds], np.float32))
    wanted[thresholds.worth_showing(counted.thresholds, counted.counts, precision, recall)] = True
    for at in np.flatnonzero(wanted):
        curve.points.add(
            threshold=thresholds.typed(counted.thresholds[at]),
            case_count=int(counted.counts[at]),
            precision=optional(precision[at]),
            recall=optional(recall[at]),
            current=bool(counted.thresholds[at] == model.threshold),
        )
    return curve


def _can_estimate(model: model_file.Model) -> bool:
    """Tells whether the probabilities come from held-out folds. Others would only echo the model's fit."""
    is_refitted = model.recipe in recipes.NAMES and recipes.get(model.recipe).learner.calibration == "refit"
    return is_refitted and model.calibration is not None
