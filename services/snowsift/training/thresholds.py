"""Moves a threshold, which makes a new version that shares the weights."""

import numpy as np
import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.runtime.rpc import requests
from snowsift.training import versions
from snowsift.training.assessment import audits
from snowsift.training.orm import AffectedModel, Example, ModelVersion
from snowsift.training.versions import ConceptVersions
from snowsift.v1 import training_pb2 as pb
from snowsift.v1.assessment_pb2 import Audit, CurvePoint

_NOT_COPIED = {"id", "creator", "create_time"}


def move(runtime: Runtime, request: pb.MoveThresholdRequest) -> pb.MoveThresholdResponse:
    target = request.WhichOneof("target")
    if not target or not 0 <= (wanted := getattr(request, target)) <= 1:
        raise InvalidArgument(
            "Give a threshold, a precision or a recall, from 0 to 1.", field=target or "target"
        )
    request_id = requests.checked_request_id(request.request_id)
    old = versions.read(runtime, names.of_concept(request.name))
    ConceptVersions(runtime).read(old.name, old.file)
    audit, expected = (None, None) if target == "threshold" else _from_audit(runtime, old, target, wanted)
    if request.tuned_on and not audit:
        _check_audit(runtime, old, request.tuned_on)
    copied = set(ModelVersion.__table__.c.keys()) - _NOT_COPIED
    new = ModelVersion(**{column: getattr(old, column) for column in copied})
    new.threshold = float(np.float32(expected.threshold if expected else wanted))
    new.moved_from = old.version
    new.tuned_on = audit.name if audit else request.tuned_on
    new.request_id = request_id
    with versions.lock(runtime, old.concept), runtime.database.write() as session:
        earlier = sa.select(ModelVersion).filter_by(concept=old.concept, request_id=request_id)
        if request_id and (made := session.scalar(earlier)):
            return pb.MoveThresholdResponse(
                model=versions.message(session, made), expected=expected, audit=audit
            )
        # Fails with NOT_FOUND where it has been deleted meanwhile.
        old = versions.get(session, old.name)
        # Locked, so that a deletion which is being counted reaches both versions.
        new.deleted_count = session.get_one(
            ModelVersion, old.id, with_for_update=True, populate_existing=True
        ).deleted_count
        ConceptVersions(runtime).add(session, new)
        for table in (Example, AffectedModel):
            others = [column for column in table.__table__.c if column.name != "model_id"]
            rows = sa.select(sa.literal(new.id), *others).where(table.model_id == old.id)
            session.execute(sa.insert(table).from_select([table.model_id, *others], rows))
        return pb.MoveThresholdResponse(model=versions.message(session, new), expected=expected, audit=audit)


def _check_audit(runtime: Runtime, model: ModelVersion, name: str) -> None:
    audited, _ = names.split_audit(name)
    if names.split_model(audited)[0] != model.concept or versions.read(runtime, audited).file != model.file:
        raise InvalidArgument("That audit measured other weights than this model's.", field="tuned_on")
    if audits.get(runtime, name).name != name:
        raise InvalidArgument("Name the audit by its model's version.", field="tuned_on")


def _from_audit(
    runtime: Runtime, model: ModelVersion, target: str, wanted: float
) -> tuple[Audit, CurvePoint]:
    state = audits.last_finished(runtime, model, any_threshold=True)
    if state is None:
        raise FailedPrecondition(
            f"Only an audit can say which threshold gives a {target}. Audit model {model.version} first.",
            reason="NO_AUDIT",
        )
    curve = state.curve()
    at = curve.reaching_precision(wanted) if target == "precision" else curve.reaching_recall(wanted)
    if at is None:
        best = f"The best is {curve.precision.max():.2f}" if len(curve.precision) else "It holds no yes"
        raise FailedPrecondition(
            f"No threshold reaches a {target} of {wanted:g} in the audit. {best}.", reason="OUT_OF_REACH"
        )
    return state.message(), audits.curve_points(curve)[at]
