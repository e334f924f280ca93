"""This package renders a model's report, as one HTML file that loads nothing and runs no script."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate

import numpy as np

from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.learning import metrics
from snowsift.learning.models.lexicon import LexiconScorer
from snowsift.learning.selection import review
from snowsift.presentation import charts, figures
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage import naming
from snowsift.training import versions
from snowsift.training.assessment import audits, evaluating
from snowsift.training.report import explanations, sentences
from snowsift.training.report.sentences import ReportSentence
from snowsift.training.scoring import CorpusScorer
from snowsift.v1.assessment_pb2 import Audit, CurvePoint, Evaluation

LISTED = 15
MAPPED_ANSWERS = 600


def render(runtime: Runtime, name: str) -> tuple[str, set[str]]:
    """Returns the HTML, and the ids of the documents that it may quote."""
    scoring = CorpusScorer(runtime, name)
    version, scorer = scoring.version, scoring.model.scorer
    given = runtime.labels(version.concept)
    with runtime.database.read() as session:
        model = versions.message(session, version)
        title, corpus = (naming.name_of(session, key) for key in (version.concept, version.corpus))
    evaluation = evaluating.last(runtime, version)
    state = audits.last_finished(runtime, version)
    audit = state.message() if state else None
    tuning = None
    # The audit is gone if its own model has been deleted.
    with suppress(NotFound):
        tuning = audits.get(runtime, version.tuned_on).message() if version.tuned_on else None
    answered, others = sentences.gather(runtime, scoring, given)
    scores = np.array([sentence.score for sentence in answered])
    truth = np.array([sentence.verdict for sentence in answered], bool)
    weights = explanations.word_weights(scorer, [sentence.shown.text for sentence in answered], scores)
    ranked = sorted(weights, key=lambda word: (-weights[word], word))
    verdicts = [given.training_labels[id_] for id_ in given.reviewed]
    audited = audit or tuning
    curves: dict[str, Iterable[CurvePoint]] = {
        _marked("labelled set", evaluation): evaluation.curve if evaluation else [],
        _marked("audit", audited): audited.curve if audited else [],
        "answers (biased)": audits.curve_points(metrics.curve(truth, scores)),
    }
    html = (
        charts.environment(__name__)
        .get_template("report.html")
        .render(
            title=title,
            corpus=corpus,
            now=requests.timestamp(time.time()),
            figures=figures,
            model=model,
            trials=version.trials,
            given=given,
            audit=audit,
            tuning=tuning,
            evaluation=evaluation,
            biased_pr_auc=metrics.average_precision(truth, scores) if truth.any() else None,
            verdicts=verdicts,
            recent=verdicts[-review.RECENT_ANSWERS :],
            incomplete=review.yield_is_high(verdicts),
            yield_chart=_yield_chart(verdicts),
            curve_chart=_curve_chart(curves),
            map_chart=_map_chart(answered[:MAPPED_ANSWERS], others, set(given.reviewed)),
            lexicon=sorted(scorer.negated.items()) if isinstance(scorer, LexiconScorer) else None,
            words_for=[word for word in ranked if weights[word] > 0][:LISTED],
            words_against=[word for word in reversed(ranked) if weights[word] < 0][:LISTED],
            doubted=_doubted(answered, version.threshold),
        )
    )
    return html, {sentence.shown.document_id for sentence in answered}


def _marked(label: str, source: Audit | Evaluation | None) -> str:
    return f"{label} (out of date)" if source and source.out_of_date else label


def _doubted(answered: Sequence[ReportSentence], threshold: float) -> list[ReportSentence]:
    """Returns the answers on the wrong side of the threshold, the furthest first."""
    wrong = [sentence for sentence in answered if sentence.verdict != (sentence.score >= threshold)]
    return sorted(wrong, key=lambda sentence: -abs(sentence.score - threshold))[: 2 * LISTED]


def _yield_chart(verdicts: Sequence[bool]) -> charts.Chart | None:
    points = list(enumerate(accumulate(map(int, verdicts), initial=0)))
    series = [charts.Series("yes answers", points)]
    return charts.lines("Yes answers against answers given", "Answers", "Yes", series) if verdicts else None


def _curve_chart(curves: dict[str, Iterable[CurvePoint]]) -> charts.Chart | None:
    series = [
        charts.Series(name, _steps(points), dashed="biased" in name)
        for name, points in curves.items()
        if points
    ]
    return charts.lines("Precision against recall", "Recall", "Precision", series, top=1) if series else None


def _steps(points: Iterable[CurvePoint]) -> list[tuple[float, float]]:
    """Returns a curve's corners.

    Each precision holds back to the recall before it, as average precision counts it.
    """
    corners, recall = [], 0.0
    for point in points:
        corners += [(recall, point.precision), (point.recall, point.precision)]
        recall = point.recall
    return corners


def _map_chart(
    answered: Sequence[ReportSentence], others: Sequence[ReportSentence], reviewed: set[str]
) -> charts.Chart | None:
    mapped = [*others, *answered]
    points = explanations.tsne(np.array([sentence.vector for sentence in mapped])) if mapped else None
    if points is None:
        return None
    kinds = ("unanswered", "no", "yes, in the review", "yes, from an audit, search or import")
    groups: list[list[int]] = [[] for _ in kinds]
    for at, sentence in enumerate(mapped):
        outside = sentence.verdict and sentence.shown.sentence_id not in reviewed
        groups[0 if sentence.verdict is None else 1 + sentence.verdict + bool(outside)].append(at)
    series = [
        charts.Series(kind, points[own].tolist(), notes=[mapped[at].shown.text for at in own])
        for kind, own in zip(kinds, groups, strict=True)
    ]
    return charts.dots("A t-SNE map of the sentences", series)
