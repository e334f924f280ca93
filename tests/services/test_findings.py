import hashlib
import io
import sys
import uuid
import zipfile
from functools import partial

import pytest

from snowsift.client import Cancelled, Client, InvalidArgument, NotFound
from snowsift.corpus.vectors import encoding
from snowsift.corpus_access.shards import document_folder
from snowsift.inference import listing
from snowsift.runtime.storage.blobs import Blobs
from snowsift.text.identity import sentence_id
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import OperationMetadata
from snowsift.v1.snowball_pb2 import ORIGIN_FINDING
from snowsift.v1.training_pb2 import Model
from tests import pages
from tests.support import (
    HARMLESS,
    UNRECORDED,
    index_key,
    letter_texts,
    only_on_sqlite,
    put,
    trained_concept,
    without_details,
)


@pytest.fixture(scope="module")
def trained(endpoint):
    """A concept with a model, shared by tests that each add documents of their own."""
    with Client(endpoint.address, token=endpoint.token) as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        return corpus, trained_concept(client, corpus)


def found_in(client, concept, document_id, **options):
    return [
        each for each in client.findings(concept, **options) if each.occurrence.document_id == document_id
    ]


@only_on_sqlite
def test_a_finding_carries_its_id_place_text_score_and_model(client, trained):
    corpus, concept = trained
    put(client, corpus, "twice.txt", f"{HARMLESS} {UNRECORDED}\fIt rained all day. {UNRECORDED}")
    first, second = found_in(client, concept, "twice.txt", version=1)
    assert (first.occurrence.page, first.occurrence.start, first.occurrence.text) == (
        1,
        len(HARMLESS) + 1,
        UNRECORDED,
    )
    assert (first.status, first.model, first.model_version) == (pb.STATUS_FLAGGED, f"{concept}/models/1", 1)
    assert client.model(concept, 1).threshold <= first.score <= 1
    assert second.occurrence.page == 2
    for repeat, finding in enumerate([first, second]):
        formula = f"{concept}\ntwice.txt\n{sentence_id(UNRECORDED)}\n{repeat}"
        assert finding.finding_id == hashlib.sha256(formula.encode()).hexdigest()[:32]


@only_on_sqlite
def test_a_scan_gets_the_same_findings_stored_or_not(client, trained, tmp_path):
    corpus, concept = trained
    scan = pages.write_scanned_pdf(tmp_path / "scan.pdf", [HARMLESS, f"It rained all day. {UNRECORDED}"])
    unstored = list(client.predict_file(concept, scan).findings)
    assert "scan.pdf" not in [document.document_id for document in client.documents(corpus)]
    client.import_file(corpus, scan)
    from_shards = found_in(client, concept, "scan.pdf")
    client.score_corpus(concept)
    assert found_in(client, concept, "scan.pdf") == from_shards
    for finding in from_shards:
        finding.occurrence.ClearField("document")
        finding.occurrence.ClearField("revision")
    assert without_details(from_shards) == unstored
    assert [finding.occurrence.text for finding in unstored] == [UNRECORDED]


def test_texts_are_scored_each_on_its_own(client, trained):
    _, concept = trained
    text = f"  🙂 {HARMLESS}\n{UNRECORDED}"
    flagged, clean, empty = client.predict(concept, [text, HARMLESS, ""])
    (finding,) = flagged.findings
    assert text[finding.occurrence.start : finding.occurrence.end] == UNRECORDED
    assert client.predict(concept, [text])[0] == flagged
    assert clean.summary.status == pb.STATUS_NOTHING_FOUND and not clean.summary.best.HasField("occurrence")
    assert 0 < clean.summary.best.score < finding.score
    assert clean.summary.probability < flagged.summary.probability
    assert not empty.summary.HasField("best")
    with pytest.raises(InvalidArgument, match="1,000"):
        client.predict(concept, ["a"] * 1001)


@only_on_sqlite
def test_an_answer_overrides_the_model(client, trained):
    corpus, concept = trained
    wrong, missed = (
        "There is no documentation of the parking permit in the record.",
        "The geese flew south early.",
    )
    put(client, corpus, "overridden.txt", f"{wrong} {missed}")
    client.score_corpus(concept)
    client.answer(concept, sentence_id(wrong), "no")
    client.answer(concept, sentence_id(missed), "yes")

    def seen(**options):
        return [
            (f.occurrence.text, f.status)
            for f in found_in(client, concept, "overridden.txt", version=1, **options)
        ]

    assert seen() == [(missed, pb.STATUS_CONFIRMED)]
    assert seen(ignore_answers=True) == [(wrong, pb.STATUS_FLAGGED)]
    assert not client.predict(concept, [wrong])[0].summary.HasField("best")
    client.undo(concept)
    client.undo(concept)
    assert seen() == [(wrong, pb.STATUS_FLAGGED)]


@only_on_sqlite
def test_every_document_and_every_case_gets_a_row(client, trained):
    corpus, concept = trained
    put(client, corpus, "x-flagged.txt", UNRECORDED, case_id="x1")
    put(client, corpus, "x-clean.txt", HARMLESS, case_id="x1")
    put(client, corpus, "x-also-clean.txt", HARMLESS, case_id="x2")
    put(client, corpus, "x-no-case.txt", HARMLESS)
    with pytest.raises(InvalidArgument):
        put(client, corpus, "x-broken.pdf", b"%PDF-1.7 and no more", case_id="x2")
    rows = {row.document_id: row for row in client.summaries(concept)}
    assert list(rows) == [document.document_id for document in client.documents(corpus)]
    assert [
        rows[name].status
        for name in ("case-101/expert-review.txt", "x-flagged.txt", "x-clean.txt", "x-broken.pdf")
    ] == [
        pb.STATUS_CONFIRMED,
        pb.STATUS_FLAGGED,
        pb.STATUS_NOTHING_FOUND,
        pb.STATUS_NOT_FULLY_READ,
    ]
    cases = {row.case_id or row.document_id: row for row in client.summaries(concept, by_case=True)}
    assert [
        (cases[c].status, cases[c].document_count, cases[c].best.occurrence.text)
        for c in ("x1", "x2", "x-no-case.txt")
    ] == [
        (pb.STATUS_FLAGGED, 2, UNRECORDED),
        (pb.STATUS_NOT_FULLY_READ, 2, ""),
        (pb.STATUS_NOTHING_FOUND, 1, ""),
    ]
    assert cases["x2"].unread.startswith("x-broken.pdf: ")


@only_on_sqlite
def test_versions_are_kept_and_promotion_is_explicit(client, corpus):
    concept = trained_concept(client, corpus, budget=20)
    file, before = client.export_model(concept), [each.finding_id for each in client.findings(concept)]
    with pytest.raises(NotFound):
        client.model(concept, "promoted")
    assert client.train(concept).version == client.model(concept).version == 2
    assert [each.finding_id for each in client.findings(concept)] == before
    client.promote(concept, 1)
    assert [(model.version, model.promoted) for model in client.models(concept)] == [(1, True), (2, False)]
    assert client.export_model(concept) == file
    assert zipfile.ZipFile(io.BytesIO(file)).namelist() == ["model.json", "weights.safetensors"]


@pytest.mark.slow
@only_on_sqlite
def test_the_paper_recipe_trains_on_tensorflow_in_another_process(client, corpus):
    concept = trained_concept(client, corpus)
    cancelled = client.start_training(concept, recipe="paper", trials=50)
    client.cancel(cancelled)
    with pytest.raises(Cancelled):
        client.wait(cancelled, Model)
    loaded = "tensorflow" in sys.modules
    # The time is up within the first trial, which still ends with a model.
    model = client.train(concept, recipe="paper", trials=50, seconds=0.5)
    assert (model.version, model.recipe, model.trial_count) == (2, "paper", 1)
    assert client.train(concept, recipe="paper", trials=2, seconds=3600).trial_count == 2
    stated, harmless = (each.summary.best.score for each in client.predict(concept, [UNRECORDED, HARMLESS]))
    assert stated > harmless
    assert "the best of 2 trials" in client.report(concept)
    assert ("tensorflow" in sys.modules) == loaded


def test_lost_shards_and_a_lost_index_are_rebuilt(client, corpus, settings):
    concept = trained_concept(client, corpus, budget=20)
    findings, hits = list(client.findings(concept)), list(client.search(corpus, "documentation"))
    blobs = Blobs(settings.blob_url or (settings.home / "blobs").as_uri())
    lost, damaged, *_ = (blobs.keys(f"{document_folder(corpus, name)}/shards") for name in letter_texts())
    blobs.delete(lost)
    blobs.put(damaged[0], b"not a shard")
    for path in (settings.home / "index").glob(f"{index_key(client, corpus)}*"):
        path.unlink()
    assert list(client.findings(concept)) == findings
    assert list(client.search(corpus, "documentation")) == hits
    kinds = {OperationMetadata.FromString(each.metadata.value).kind for each in client.operations(corpus)}
    assert {"rebuild", "reindex"} <= kinds
    client.delete_document(corpus, "case-101/expert-review.txt")
    assert blobs.keys(document_folder(corpus, "case-101/expert-review.txt")) == []


def paged(fetch, field):
    found, token = [], ""
    while True:
        page = fetch(size=2, token=token)
        found += getattr(page, field)
        if not (token := page.next_page_token):
            assert not page.HasField("total_size") or page.total_size == len(found)
            return found


def test_findings_and_rows_are_filtered_and_ranked_across_pages(client, trained, monkeypatch):
    corpus, concept = trained
    monkeypatch.setattr(listing, "DOCUMENTS_AT_ONCE", 2)
    ward = {'the "ward". é': "Süd"}
    sure = "The swallows came back in May."
    for name, text, details in [
        (
            "f1.txt",
            f"{UNRECORDED} {sure} {UNRECORDED}",
            {"case_id": "x", "date": "2020-01-05", "metadata": ward},
        ),
        ("f2.txt", "There is no documentation of consent.", {"case_id": "x", "date": "2021-01-05"}),
        ("f3.txt", HARMLESS, {"case_id": "w", "metadata": ward}),
        ("f4.txt", UNRECORDED, {}),
    ]:
        put(client, corpus, name, text, type="filtered", **details)
    client.answer(concept, sentence_id(sure), "yes", origin=ORIGIN_FINDING)

    def listed(fetch, field, documents=None, bounds=None, **options):
        criteria = pb.FindingCriteria(documents={"type": "filtered", **(documents or {})}, **(bounds or {}))
        return paged(partial(fetch, concept, criteria=criteria, version=1, **options), field)

    findings = partial(listed, client.findings_page, "findings")
    rows = partial(listed, client.summaries_page, "summaries")
    every = findings()
    assert [each.occurrence.document_id for each in every] == [*["f1.txt"] * 3, "f2.txt", "f4.txt"]
    assert every[0].details == client.document(corpus, "f1.txt").details
    ranked = findings(best_first=True)
    assert ranked == sorted(every, key=lambda each: -each.score) and ranked[-1].occurrence.text == sure
    assert findings(bounds={"min_score": ranked[-2].score}, best_first=True) == ranked[:-1]
    assert findings(bounds={"max_score": ranked[-1].score}) == ranked[-1:]
    assert findings(bounds={"statuses": [pb.STATUS_CONFIRMED]}) == ranked[-1:]
    assert findings({"metadata": ward}) == findings({"last_date": "2020-01-05"}) == every[:3]
    assert findings({"case_id": "x", "first_date": "2020-01-06"}) == every[3:4]

    # f1's best passage is its confirmed one, which scores low.
    assert [each.document_id for each in rows(best_first=True)][2:] == ["f1.txt", "f3.txt"]
    assert [each.case_id for each in rows(by_case=True, best_first=True)] == ["", "x", "w"]
    (nothing,) = rows(bounds={"statuses": [pb.STATUS_NOTHING_FOUND]})
    assert (nothing.best.occurrence.text, dict(nothing.details.metadata)) == ("", ward)
    cases = rows({"metadata": ward}, by_case=True)
    assert [(each.case_id, each.document_count, each.finding_count) for each in cases] == [
        ("w", 1, 0),
        ("x", 1, 3),
    ]


@pytest.mark.parametrize(
    ("criteria", "field"),
    [
        ({"min_score": 50}, "min_score"),
        ({"max_score": float("nan")}, "max_score"),
        ({"min_score": 0.6, "max_score": 0.5}, "min_score"),
        ({"statuses": [0]}, "statuses"),
        ({"documents": {"last_date": "5/1/2020"}}, "documents.last_date"),
    ],
)
def test_bad_criteria_are_refused(client, trained, criteria, field):
    with pytest.raises(InvalidArgument) as refusal:
        client.findings_page(trained[1], criteria=pb.FindingCriteria(**criteria))
    assert refusal.value.field == f"criteria.{field}"


def test_a_shard_that_is_rebuilt_while_its_document_is_deleted_does_not_stay(
    client, corpus, settings, monkeypatch
):
    concept, name = trained_concept(client, corpus, budget=20), "case-101/expert-review.txt"
    blobs, write = Blobs(settings.blob_url or (settings.home / "blobs").as_uri()), encoding.write_shards

    def too_late(*arguments):
        client.delete_document(corpus, name)
        return write(*arguments)

    monkeypatch.setattr(encoding, "write_shards", too_late)
    blobs.delete(blobs.keys(f"{document_folder(corpus, name)}/shards"))
    assert list(client.findings(concept))
    assert blobs.keys(document_folder(corpus, name)) == []
