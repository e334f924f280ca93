"""What is said of a document or a case, given its scores and the answers."""

from types import SimpleNamespace

import numpy as np
import pytest

from snowsift.inference import passages, summaries
from snowsift.inference.extractors import AnswerOverrides, Extractor, SentenceScores
from snowsift.inference.results import DocumentResult, candidates_of
from snowsift.text.identity import sentence_id
from snowsift.text.outline import Outline
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.training_pb2 import Model

# This model calls a whole by the sum of its two best scores.
MODEL = SimpleNamespace(
    probability=lambda evidence: sum(evidence.best[:2]) / 2,
    call=lambda evidence: sum(evidence.best[:2]) >= 0.8,
)
CLAUSE = "The laws of the state of Ohio govern this agreement."


def result(scores, sections=(), **verdicts):
    ids = np.array([list(bytes.fromhex(sentence_id(text))) for text in scores], np.uint8).reshape(-1, 16)
    answers = AnswerOverrides(
        verdicts={bytes.fromhex(sentence_id(text)): yes for text, yes in verdicts.items()}
    )
    info = Model(name="corpora/c/concepts/k/models/1", version=1, threshold=0.5)
    scored = SentenceScores(ids, np.array(list(scores.values()), np.float32))
    return DocumentResult(Extractor(info, lambda: MODEL, answers), scored, Outline.of(sections), "d", "case")


def best(scores, sections=(), **verdicts):
    own = result(scores, sections, **verdicts)

    def fill(findings):
        for _, finding in findings:
            at = finding.occurrence.index
            finding.occurrence.text, finding.occurrence.section = list(scores)[at], own.outline.at(at)

    ((chosen,),) = passages.choose([candidates_of([own], 1, is_found=True)], fill)
    assert chosen.status == pb.STATUS_FLAGGED
    return chosen.occurrence.section, chosen.occurrence.text


@pytest.mark.parametrize(
    ("scores", "verdicts", "status", "found"),
    [
        ({"a": 0.3, "b": 0.45, "c": 0.4}, {}, pb.STATUS_FLAGGED, [1]),
        ({"a": 0.6, "b": 0.1}, {}, pb.STATUS_NOTHING_FOUND, [0]),
        ({"a": 0.9, "b": 0.3}, {"a": False}, pb.STATUS_NOTHING_FOUND, []),
        ({"a": 0.9, "b": 0.45, "c": 0.4}, {"a": False}, pb.STATUS_FLAGGED, [1]),
        ({"a": 0.1, "b": 0.2}, {"a": True}, pb.STATUS_FLAGGED, [0]),
        ({}, {}, pb.STATUS_NOTHING_FOUND, []),
    ],
)
def test_a_document_follows_the_call_and_has_a_finding_if_it_is_flagged(scores, verdicts, status, found):
    prediction = result(scores, **verdicts).prediction()
    assert (prediction.summary.status, prediction.summary.finding_count) == (status, len(found))
    assert [finding.occurrence.index for finding in prediction.findings] == found


def test_a_case_is_called_as_a_whole():
    documents = [result({"a": 0.45}), result({"b": 0.4})]
    rows = [document.summary() for document in documents]
    case = summaries.of_case(documents[0].extractor, rows, [document.support for document in documents])
    assert {row.status for row in rows} == {pb.STATUS_NOTHING_FOUND}
    assert (case.status, case.finding_count, case.probability) == (pb.STATUS_FLAGGED, 1, 0.425)
    (candidate,) = candidates_of(documents, 1, is_found=True)
    assert (candidate.finding.status, candidate.finding.score) == (pb.STATUS_FLAGGED, pytest.approx(0.45))


def test_a_heading_gives_way_to_another_finding_or_to_the_text_under_it():
    law = "7. Governing Law"
    assert best({f"{law}.": 0.9, "See below.": 0.1, CLAUSE: 0.3}, [law] * 3) == (law, CLAUSE)
    assert best({f"{law}.": 0.9, "See below.": 0.1, CLAUSE: 0.6}, [law, law, "Other"]) == ("Other", CLAUSE)
    assert best({"(Choice of Law)": 0.9, CLAUSE: 0.1}) == ("(Choice of Law)", CLAUSE)
    assert best({f"{law}.": 0.9, CLAUSE: 0.3}, [law] * 2, **{CLAUSE: False}) == (law, f"{law}.")
    assert best({"Agreement.": 0.9, CLAUSE: 0.1}) == ("Agreement", CLAUSE)
    assert best({"Sepsis.": 0.9, CLAUSE: 0.1}) == ("", "Sepsis.")
    assert best({"e. Law.": 0.9, CLAUSE: 0.8, "x": 0.1}, ["Other"] * 3, x=False) == ("e. Law", CLAUSE)
    listed = {"Acute Kidney Injury": 0.9, "She is to come back to the clinic in a week.": 0.1}
    assert best(listed, ["Diagnoses", "Plan"]) == ("Diagnoses", "Acute Kidney Injury")


def test_only_a_title_is_a_heading():
    titles = [
        "12.3 Insurance.",
        "(b) Audit Rights.",
        "COUNT II",
        "Failure to Keep Records",
        "ARTICLE 9 - NOTICES",
    ]
    statements = [
        *("No.", "Sepsis.", "NKA", "Foley removed", "Diagnosis: Sepsis", "PATIENT FELL OUT OF BED."),
        *("1. The chart is incomplete.", "Potassium 6.1", "1. INVASIVE CARCINOMA, GRADE 2", "Any Falls?"),
        *("He fell.", "Pt in pain", "I was not told"),
    ]
    assert [text for text in titles + statements if passages.is_heading(Occurrence(text=text))] == titles
