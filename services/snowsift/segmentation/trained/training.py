"""This module fits a filter, and sets its threshold for the best F2 on held-out folds.

F2 is measured on keeping the informative paragraphs.
"""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from snowsift.errors import InvalidArgument
from snowsift.learning import liblinear, metrics
from snowsift.learning.arrays import Array, Floats, Indices, Mask, offsets_of, sigmoid
from snowsift.segmentation.trained import features
from snowsift.segmentation.trained.classifier import ParagraphClassifier
from snowsift.text.paragraphs import RULES
from snowsift.v1.segmentation_pb2 import LabelledParagraph, ParagraphFilter

MAX_PARAGRAPHS = 50_000
MIN_OF_EACH = 10
FOLDS = 5
_INVERSE_PENALTY = 30


def train(paragraphs: Iterable[LabelledParagraph]) -> ParagraphClassifier:
    vectors: list[features.SparseVector] = []
    rows: list[tuple[bool, int, str]] = []
    for row in paragraphs:
        _check(row, len(rows) + 1)
        vectors.append(features.vector(row))
        rows.append((row.informative, zlib.crc32(row.document_id.encode()), row.rule_reason))
    _check_counts(len(rows), sum(row[0] for row in rows))
    truth, documents, reasons = map(np.array, zip(*rows, strict=True))
    matrix = _matrix(vectors)

    folds, by_document = _folds(truth, documents)
    logits = np.empty(len(truth))
    for held in folds:
        rest = np.delete(np.arange(len(truth)), held)
        weights, bias = _fit(matrix[rest], truth[rest])
        judged = np.isin(reasons[held], ["", *reasons[rest][truth[rest]]])
        logits[held] = np.where(judged, matrix[held] @ weights + bias, -np.inf)
    # For the report, each fold's threshold is also chosen without that fold.
    kept = np.empty(len(truth), bool)
    for held in folds:
        kept[held] = logits[held] >= best_threshold(np.delete(truth, held), np.delete(logits, held))

    about = ParagraphFilter(
        threshold=float(sigmoid(np.asarray(best_threshold(truth, logits)))),
        informative_count=int(truth.sum()),
        uninformative_count=int((~truth).sum()),
        held_out=quality(truth, kept),
        rules=quality(truth, reasons == ""),
        held_out_by_document=by_document,
        overrules=sorted(set(reasons[truth].tolist()) - {""}),
    )
    return ParagraphClassifier(*_fit(matrix, truth), about)


def best_threshold(truth: Mask, logits: Array) -> float:
    """Returns the logit above which keeping paragraphs gives the best F2.

    It lies midway between two scores. Among equally good thresholds, it is the lowest.
    """
    right, kept, levels = metrics.cuts(truth, logits)
    f2 = np.where(np.isfinite(levels), _f2(right, kept, truth.sum()), -1)
    best = len(f2) - 1 - int(f2[::-1].argmax())
    if best + 1 < len(levels) and np.isfinite(levels[best + 1]):
        return float(levels[best] + levels[best + 1]) / 2
    # Keeping all that the filter may judge is best, so it will drop only what it is sure of.
    return min(float(levels[best]), 0.0) - 1


def quality(truth: Mask, kept: Mask) -> ParagraphFilter.Quality:
    right = int((truth & kept).sum())
    return ParagraphFilter.Quality(
        precision=right / max(kept.sum(), 1),
        recall=right / truth.sum(),
        f2=_f2(right, kept.sum(), truth.sum()),
        noise_dropped=(~kept)[~truth].mean(),
    )


def _f2(right: Any, kept: Any, informative: Any) -> Any:
    return 5 * right / (4 * informative + kept)


def _matrix(vectors: list[features.SparseVector]) -> Any:
    buckets, values = map(np.concatenate, zip(*vectors, strict=True))
    offsets = offsets_of(np.array([len(vector.buckets) for vector in vectors]))
    matrix = sparse.csr_matrix((values, buckets, offsets), shape=(len(vectors), features.BUCKETS))
    matrix.sum_duplicates()
    return matrix


def _fit(matrix: Any, truth: Mask) -> tuple[Floats, float]:
    # A feature of only one paragraph cannot generalize, and would identify that paragraph in the file.
    shared = np.flatnonzero(np.bincount(matrix.indices) > 1)
    learner = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", random_state=0)
    with liblinear.LOCK:
        learner.fit(matrix[:, shared], truth)
    weights = np.zeros(features.BUCKETS, np.float32)
    weights[shared] = learner.coef_[0]
    return weights, float(learner.intercept_[0])


def _folds(truth: Mask, documents: Array) -> tuple[list[Indices], bool]:
    """Returns the folds, and whether they are made of whole documents.

    They are if both labels occur in enough documents, since a header recurs within its own document.
    """
    count = min(FOLDS, *(len(np.unique(documents[truth == label])) for label in (True, False)))
    if count > 2:
        folds = [held for _, held in StratifiedGroupKFold(count).split(truth, truth, documents)]
        if all(len(held) and len(np.unique(np.delete(truth, held))) == 2 for held in folds):
            return folds, True
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    return [held for _, held in splitter.split(truth, truth)], False


def _check(paragraph: LabelledParagraph, number: int) -> None:
    box = paragraph.box
    if number > MAX_PARAGRAPHS:
        raise _refused(f"A filter is trained on at most {MAX_PARAGRAPHS:,} paragraphs.", "TOO_MANY_LABELS")
    if not paragraph.text.strip():
        raise _refused(f"Labelled paragraph {number:,} has no text.")
    if paragraph.rule_reason not in ("", *RULES):
        raise _refused(f"The rule of labelled paragraph {number:,} must be one of: {', '.join(RULES)}.")
    if not (0 <= box.left <= box.right <= 1 and 0 <= box.top <= box.bottom <= 1):
        raise _refused(f"The box of labelled paragraph {number:,} must lie within its page, from 0 to 1.")


def _check_counts(total: int, informative: int) -> None:
    if min(informative, total - informative) < MIN_OF_EACH:
        raise _refused(
            f"Label at least {MIN_OF_EACH} paragraphs as informative and {MIN_OF_EACH} as not. "
            f"There are {informative:,} and {total - informative:,}.",
            "TOO_FEW_LABELS",
        )


def _refused(message: str, reason: str = "") -> InvalidArgument:
    return InvalidArgument(message, reason=reason, field="paragraphs")
