"""A threshold's curve and a comparison say what the versions themselves then do."""

import uuid

import pytest

from snowsift.client import Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.demo.letters import is_lack_of_documentation, load_letters
from snowsift.inference.comparing import differences, walking
from snowsift.presentation.rows import FOUND
from snowsift.text.identity import sentence_id
from snowsift.v1 import comparison_pb2 as pb
from snowsift.v1.assessment_pb2 import LabelledSentence
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, start_put

pytestmark = only_on_sqlite
_ALL = sorted({text for letter in load_letters() for text in letter.sentences})
YES = [text for text in _ALL if is_lack_of_documentation(text)][:12]
NO = [text for text in _ALL if not is_lack_of_documentation(text) and len(text) > 60][:24]
LABELLED = [LabelledSentence(text=text, positive=text in YES) for text in (*YES[4:], *NO[2:])]


@pytest.fixture(scope="module")
def cases(endpoint):
    """Cases of two documents, documents without a case, and one that cannot be read."""
    with Client(endpoint.address, token=endpoint.token) as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        texts = [f"{YES[at] if at < len(YES) else NO[at]}\n\n{NO[at - 12]}" for at in range(24)]
        started = [
            start_put(client, corpus, f"{at}.txt", text, case_id=f"k{at // 2}" if at % 8 < 6 else "")
            for at, text in enumerate(texts)
        ]
        for operation in [*started, start_put(client, corpus, "bad.pdf", b"%PDF-1.4 cut", case_id="k9")]:
            while not client.poll(operation, 5).done:
                pass
        return corpus


@pytest.fixture
def concept(client, cases):
    name = new_concept(client, cases, name=f"n{uuid.uuid4().hex[:8]}")
    for text in (*YES[:4], *NO[:2]):
        client.answer(name, sentence_id(text), text in YES)
    client.train(name)
    return name


def in_the_table(client, corpus, concept):
    """The cases that the model in use has as confirmed or flagged."""
    return {
        row.case_id or row.document_id
        for row in client.case_rows(corpus)
        for cell in row.cells
        if cell.concept == concept and cell.status in FOUND
    }


def test_each_point_has_the_cases_that_its_version_then_has(client, cases, concept):
    before = client.threshold_curve(concept)
    for verdict in (False, True):
        client.verify_case(client.next_case(concept).question, verdict, passages=())
    client.answer(concept, sentence_id(YES[6]), False)
    curve = client.threshold_curve(concept, thresholds=[0, 1])
    counts = [point.case_count for point in curve.points]
    assert curve.points != before.points and counts == sorted(counts, reverse=True) and len(set(counts)) > 5
    assert (curve.total_count, curve.unread_count, curve.settled_count) == (15, 1, counts[-1])
    assert curve.source == pb.ACCURACY_SOURCE_ESTIMATE and "not been measured" in curve.basis
    (now,) = (point for point in curve.points if point.current)
    assert (
        now.case_count == len(in_the_table(client, cases, concept)) and len(list(client.models(concept))) == 1
    )
    for point in [*curve.points[:: len(counts) // 5], curve.points[-1]]:
        client.move_threshold(concept, 1, threshold=point.threshold)
        assert len(in_the_table(client, cases, concept)) == point.case_count
    moved = client.threshold_curve(concept, thresholds=[now.threshold])
    assert [each.recall for each in moved.points if each.threshold == now.threshold] == [now.recall]
    client.train(concept, recipe="supervised")
    unmeasured = client.threshold_curve(concept)
    assert not unmeasured.sources and not any(point.HasField("recall") for point in unmeasured.points)
    for wrong in (-0.1, 1.1, float("nan")):
        with pytest.raises(InvalidArgument, match="from 0 to 1"):
            client.threshold_curve(concept, thresholds=[wrong])


def test_the_figures_come_from_the_best_source_and_hold_for_the_new_version(client, concept):
    learned = [LabelledSentence(text=text, positive=text in YES) for text in (*YES[:3], *NO[:3])]
    client.evaluate(concept, sentences=learned)
    curve = client.threshold_curve(concept)
    assert (
        curve.sources == [pb.ACCURACY_SOURCE_ESTIMATE] and "learned from its sentences" in curve.caveats[-1]
    )
    with pytest.raises(FailedPrecondition, match="has no evaluation"):
        client.threshold_curve(concept, source="evaluation")

    client.evaluate(concept, sentences=LABELLED)
    curve = client.threshold_curve(concept)
    point = next(point for point in reversed(curve.points) if 0 < point.precision < 1)
    client.move_threshold(concept, 1, threshold=point.threshold)
    assert client.threshold_curve(concept, 2).source == pb.ACCURACY_SOURCE_EVALUATION
    assert "from one evaluation" in client.compare_models(concept, 1, 2).comparability
    measured = client.evaluate(concept, sentences=LABELLED, version=2)
    assert (point.precision, point.recall) == pytest.approx((measured.precision.value, measured.recall.value))

    audit = client.create_audit(concept, version=1)
    assert client.threshold_curve(concept).source == pb.ACCURACY_SOURCE_EVALUATION
    while questions := client.next_audit_batch(audit.name).questions:
        for each in questions:
            client.answer(concept, each.occurrence, each.occurrence.text in YES, origin=each.origin)
    curve = client.threshold_curve(concept, 2)
    assert (curve.source, curve.tuned_on, len(curve.sources)) == (pb.ACCURACY_SOURCE_AUDIT, audit.name, 3)
    point = next(point for point in reversed(curve.points) if 0 < point.precision < 1)
    moved = client.move_threshold(concept, 2, threshold=point.threshold, tuned_on=curve.tuned_on).model
    scores = [each for each in client.findings(concept, ignore_answers=True) if each.score >= moved.threshold]
    right = sum(each.occurrence.text in YES for each in scores)
    assert (point.precision, point.recall) == pytest.approx((right / len(scores), right / len(YES)))
    assert moved.tuned_on == audit.name

    client.train(concept)
    with pytest.raises(InvalidArgument, match="other weights"):
        client.move_threshold(concept, 4, threshold=0.5, tuned_on=audit.name)
    assert "Model 4 has not been measured" in client.compare_models(concept, 1, 4).comparability
    client.evaluate(concept, sentences=LABELLED, version=4)
    compared = client.compare_models(concept, 1, 4)
    assert not compared.comparable and "answers that were learned from" in compared.comparability


def test_two_versions_differ_on_the_cases_that_their_tables_do(client, cases, concept, monkeypatch):
    client.move_threshold(concept, threshold=0.05)
    first = in_the_table(client, cases, concept)
    client.answer(concept, sentence_id(NO[2]), False)
    client.train(concept)
    client.move_threshold(concept, threshold=0.9)
    second = in_the_table(client, cases, concept)
    monkeypatch.setattr(differences, "KEPT_DIFFERENCES", 5)
    pages = [client.compare_models(concept, 2, 4, page_size=2)]
    while token := pages[-1].next_page_token:
        pages.append(client.compare_models(concept, 2, 4, page_size=2, page_token=token))
    listed = [case for page in pages for case in page.differences]
    assert sorted(case.case_id or case.document_id for case in listed) == sorted(first ^ second)
    assert len(listed) > 8 and listed == list(client.differing_cases(concept, 2, 4))
    assert (pages[-1].first.case_count, pages[-1].second.case_count) == (len(first), len(second))
    assert [case.case_id for case in listed if case.unread] == ["k9"]
    rows = {row.case_id or row.document_id: row for row in client.summaries(concept, by_case=True, version=2)}
    for case in listed:
        row = rows[case.case_id or case.document_id]
        assert (case.flagged_by, case.first_probability) == (2, row.probability)
        assert case.passage.occurrence == row.best.occurrence
    assert {case.flagged_by for case in client.differing_cases(concept, 4, 2)} == {2}

    for version, verdicts in ((2, LABELLED), (4, LABELLED[::-1])):
        client.evaluate(concept, sentences=verdicts, version=version)
    assert client.compare_models(concept, 2, 4).comparable == pb.ACCURACY_SOURCE_EVALUATION
    client.evaluate(concept, sentences=LABELLED[1:], version=4)
    assert "different labelled sets" in client.compare_models(concept, 2, 4).comparability
    with pytest.raises(InvalidArgument, match="two different"):
        client.compare_models(concept, 4, "latest")
    with pytest.raises(NotFound, match="no model 9"):
        client.compare_models(concept, 1, 9)


def test_much_scoring_is_left_to_a_job_and_a_change_of_the_corpus_shows_at_once(client, corpus, monkeypatch):
    put(client, corpus, "a.txt", UNRECORDED, case_id="1")
    put(client, corpus, "b.txt", HARMLESS, case_id="2")
    put(client, corpus, "c.txt", "It rained all day.", case_id="3")
    concept = new_concept(client, corpus)
    client.answer(concept, sentence_id(UNRECORDED), True)
    client.train(concept)
    client.move_threshold(concept, threshold=0)
    monkeypatch.setattr(walking, "MOST_UNSCORED", 1)
    with pytest.raises(FailedPrecondition, match="is scoring the corpus") as refusal:
        client.threshold_curve(concept, wait=False)
    assert refusal.value.operation.startswith(f"{corpus}/operations/")
    assert [case.case_id for case in client.differing_cases(concept, 1, 2)] == ["2", "3"]
    client.delete_document(corpus, "c.txt")
    assert [case.case_id for case in client.differing_cases(concept, 1, 2)] == ["2"]
    client.delete_document(corpus, "b.txt")
    assert client.threshold_curve(concept).total_count == 1
    client.delete_document(corpus, "a.txt")
    assert {point.case_count for point in client.threshold_curve(concept).points} == {0}
