"""This module reads a model's audit and evaluation at any threshold, and says how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snowsift import names
from snowsift.internal.v1.training_pb2 import GetMeasurementsRequest
from snowsift.learning import thresholds
from snowsift.learning.metrics import Curve
from snowsift.presentation import figures
from snowsift.presentation.comparisons import SOURCE_WORDS
from snowsift.runtime.rpc.peers import Peers
from snowsift.text.plurals import count
from snowsift.v1 import comparison_pb2 as pb
from snowsift.v1.assessment_pb2 import Audit, CurvePoint, Evaluation
from snowsift.v1.training_pb2 import Model

MOST_LEARNED = 0.1
"""A labelled set measures only the fit if the model learned from more than this share of its positives."""
_FEW_POSITIVES = 30


@dataclass(frozen=True)
class Source:
    """A Source is an audit or an evaluation of a model's weights, made on that version or another."""

    kind: pb.AccuracySource.ValueType
    record: Audit | Evaluation
    version: int
    curve: Curve
    basis: str
    caveats: Sequence[str]
    is_fair: bool = True

    def measurement(self, model: Model) -> pb.Measurement:
        (precision,), (recall,) = thresholds.read_off(self.curve, np.array([model.threshold]))
        message = pb.Measurement(
            version=self.version, precision=optional(precision), recall=recall, caveats=self.caveats
        )
        if isinstance(self.record, Audit):
            message.audit.CopyFrom(self.record)
        else:
            message.evaluation.CopyFrom(self.record)
        is_later = model.create_time.ToNanoseconds() > self.record.create_time.ToNanoseconds()
        if is_later:
            message.caveats.append("The threshold was chosen afterwards, so expect somewhat less.")
        return message


def optional(value: float) -> float | None:
    return None if np.isnan(value) else value


def sources(peers: Peers, model: Model) -> list[Source]:
    """Returns those that hold a yes. One that is up to date comes first, and then an audit does."""
    found, listed = peers.measurements.GetMeasurements(GetMeasurementsRequest(name=model.name)), []
    if found.audit_steps:
        listed.append(_of_audit(found.audit, found.audit_steps))
    if found.HasField("evaluation"):
        listed.append(_of_evaluation(found.evaluation))
    return sorted(listed, key=lambda source: source.record.out_of_date)


def comparability(
    sources: Sequence[Sequence[Source]], models: Sequence[Model]
) -> tuple[pb.AccuracySource.ValueType, str]:
    """Returns the kind of source on which two versions can be compared, if any, and the reason."""
    pairs = [(one, other) for one in sources[0] for other in sources[1] if one.kind == other.kind]
    objections = []
    for one, other in pairs:
        if objection := _objection(one, other):
            objections.append(objection)
        else:
            return one.kind, _agreement(one, other, models)
    unmeasured = [model.version for model, own in zip(models, sources, strict=True) if not own]
    if len(unmeasured) == len(models):
        objections = ["Neither has been measured."]
    elif unmeasured:
        objections = [f"Model {unmeasured[0]} has not been measured."]
    reason = " ".join(objections) or "One was audited, and the other evaluated."
    remedy = "Audit both, or evaluate both on one labelled set."
    return pb.ACCURACY_SOURCE_UNSPECIFIED, f"Their accuracy cannot be compared. {reason} {remedy}"


def _objection(one: Source, other: Source) -> str:
    first, second = one.record, other.record
    if not (one.is_fair and other.is_fair):
        return "The labelled set holds answers that were learned from."
    if first == second:
        return ""
    if isinstance(first, Evaluation) and isinstance(second, Evaluation):
        if not (first.set_digest and second.set_digest):
            return "It is not known whether they were evaluated on the same labelled set."
        is_same = (first.set_digest, first.sentence_count) == (second.set_digest, second.sentence_count)
        return "" if is_same else "They were evaluated on different labelled sets."
    if first.out_of_date or second.out_of_date:
        return "An audit is out of date."
    if isinstance(first, Audit) and isinstance(second, Audit) and first.held_out_only != second.held_out_only:
        return "One audit is of the held-out documents, and the other of the whole corpus."
    return ""


def _agreement(one: Source, other: Source, models: Sequence[Model]) -> str:
    if one.record == other.record:
        return f"Their accuracy can be compared, since it comes from one {SOURCE_WORDS[one.kind]}."
    is_audit = one.kind == pb.ACCURACY_SOURCE_AUDIT
    alike = "audited on the same documents" if is_audit else "evaluated on the same labelled set"
    said = f"Their accuracy can be compared, since both were {alike}."
    if [one.version, other.version] != [model.version for model in models]:
        return said
    measures = [
        name for name in ("precision", "recall") if all(s.record.HasField(name) for s in (one, other))
    ]
    intervals = {name: (getattr(one.record, name), getattr(other.record, name)) for name in measures}
    close = [name for name, (a, b) in intervals.items() if a.low <= b.high and b.low <= a.high]
    chance = f" The intervals of {' and '.join(close)} overlap, so a difference there may be chance."
    return said + (chance if close else "")


def _of_audit(audit: Audit, steps: Sequence[CurvePoint]) -> Source:
    audit.ClearField("curve")
    model, number = names.split_audit(audit.name)
    basis = (
        f"Precision and recall are those of sentences, measured by audit {number} "
        f"of model {names.last(model)}. {figures.audit_extent(audit)}"
    )
    caveats = _common_caveats(audit, sum(band.positive_count for band in audit.bands))
    if audit.learned_count:
        caveats.append(
            f"The model learned from {count(audit.learned_count, 'flagged sentence')} of these documents. "
            "Expect less on new ones."
        )
    return Source(pb.ACCURACY_SOURCE_AUDIT, audit, int(names.last(model)), _curve(steps), basis, caveats)


def _of_evaluation(evaluation: Evaluation) -> Source:
    version, curve = int(names.last(evaluation.model)), _curve(evaluation.steps or evaluation.curve)
    basis = (
        f"Precision and recall are those of sentences, measured by an evaluation of model {version}. "
        + figures.evaluation_extent(evaluation)
    )
    caveats = _common_caveats(evaluation, evaluation.positive_count)
    if evaluation.learned_count:
        caveats.append(
            f"The model learned from {evaluation.learned_count:,} of the labelled set's "
            f"{count(evaluation.positive_count, 'positive')}, which flatters it."
        )
    elif evaluation.unheld_document_count:
        caveats.append("Some of the labelled documents are not held out, which flatters the model.")
    if not evaluation.set_digest:
        caveats.append("This evaluation kept only some points, so precision may be too high between them.")
    is_fair = evaluation.learned_count <= MOST_LEARNED * evaluation.positive_count
    evaluation.ClearField("curve")
    evaluation.ClearField("steps")
    return Source(pb.ACCURACY_SOURCE_EVALUATION, evaluation, version, curve, basis, caveats, is_fair)


def _common_caveats(record: Audit | Evaluation, positives: int) -> list[str]:
    caveats = [f"The figures are out of date. {record.out_of_date_cause}"] if record.out_of_date else []
    if positives < _FEW_POSITIVES:
        caveats.append(f"The figures rest on only {count(positives, 'positive')}, so they are rough.")
    return caveats


def _curve(points: Sequence[CurvePoint]) -> Curve:
    return Curve(*np.array([(at.threshold, at.precision, at.recall) for at in points]).reshape(-1, 3).T)
