"""This module words a threshold's curve and a comparison of two versions, for the terminal and the page."""

from collections.abc import Iterator, Sequence

from snowsift.presentation import figures
from snowsift.text.plurals import count
from snowsift.v1 import comparison_pb2 as pb
from snowsift.v1.training_pb2 import Model

SOURCES = {
    "audit": pb.ACCURACY_SOURCE_AUDIT,
    "evaluation": pb.ACCURACY_SOURCE_EVALUATION,
    "estimate": pb.ACCURACY_SOURCE_ESTIMATE,
}
SOURCE_WORDS = {source: word for word, source in SOURCES.items()}


def threshold(value: float) -> str:
    """Returns a round threshold in full, and a trained one with four digits.

    Example:
        >>> threshold(0.4000000059604645), threshold(0.43718291), threshold(0.999985)
        ('0.4', '0.4372', '0.999985')
    """
    return f"{value:.6g}" if value > 0.99 else f"{value:.4g}"


def share(message: pb.ThresholdCurve.Point | pb.Measurement, field: str) -> str:
    """Returns a precision or a recall in percent. Only the whole is 100%."""
    if message.DESCRIPTOR.fields_by_name[field].has_presence and not message.HasField(field):  # type: ignore[arg-type]
        return ""
    value = getattr(message, field)
    return f"{value if value > 1 - 1e-9 else min(value, 0.99):.0%}"


def what_is_counted(curve: pb.ThresholdCurve) -> str:
    said = f"The cases are those that would be confirmed or flagged, of {curve.total_count:,} in all."
    if curve.settled_count:
        said += f" A person's yes keeps {curve.settled_count:,} of them in at every threshold."
    if curve.unread_count:
        said += f" {count(curve.unread_count, 'case')} could not be read whole."
    return said


def origin(model: Model) -> str:
    if model.moved_from:
        return f"Model {model.moved_from}, with another threshold"
    return "A file" if model.imported else "Training"


def usual_pair(models: Sequence[Model]) -> list[int]:
    """Returns the versions to compare by default: the latest, and the promoted one or else the one before."""
    promoted = [model for model in models[:-1] if model.promoted]
    return [model.version for model in (*(promoted or models[-2:-1]), *models[-1:])]


def side_by_side(comparison: pb.CompareModelsResponse) -> list[tuple[str, str, str]]:
    """Returns each figure that either version has, with its name and its two values."""
    first, second = (dict(_figures(side)) for side in (comparison.first, comparison.second))
    return [(name, first.get(name, "none"), second.get(name, "none")) for name in first | second]


def caveats(comparison: pb.CompareModelsResponse) -> list[str]:
    """Returns the caveats on the measurements, each once, with the versions that it is about."""
    versions: dict[tuple[str, str], list[str]] = {}
    for side in (comparison.first, comparison.second):
        for measurement in side.measurements:
            for caveat in measurement.caveats:
                kind = str(measurement.WhichOneof("source"))
                versions.setdefault((kind, caveat), []).append(str(side.model.version))
    return [
        f"{'Both models' if own[1:] else f'Model {own[0]}'}, by {kind}: {caveat}"
        for (kind, caveat), own in versions.items()
    ]


def _figures(side: pb.ModelFigures) -> Iterator[tuple[str, str]]:
    model = side.model
    answers = f"{model.positive_count:,} yes and {model.negative_count:,} no"
    answers += ", and a table's column" * bool(model.weak_positive_count)
    yield "Made from", origin(model)
    yield "Recipe", model.recipe
    yield "Answers", "not known" if model.imported else answers
    yield "Definition", f"version {model.definition_version}" if model.definition_version else "not known"
    yield "Threshold", threshold(model.threshold)
    yield "Cases confirmed or flagged", f"{side.case_count:,}"
    yield "Cases that only it flags", f"{side.only_count:,}"
    for measurement in side.measurements:
        kind = str(measurement.WhichOneof("source"))
        record, is_own = getattr(measurement, kind), measurement.version == model.version
        made = figures.date(record.create_time)
        yield kind.capitalize(), made if is_own else f"{made}, on model {measurement.version}"
        for field in ("precision", "recall"):
            value, estimate = share(measurement, field) or "nothing flagged", getattr(record, field)
            interval = f" ({estimate.low:.0%} to {estimate.high:.0%})"
            yield (
                f"Sentence {field}, by {kind}",
                value + (interval if is_own and record.HasField(field) else ""),
            )
