"""The table of cases follows everything that changes it, and agrees with the lists of one concept."""

import io
import json
import uuid

import openpyxl
import pytest
import sqlalchemy as sa

from snowsift.cli.cases.table import Rows, print_cases
from snowsift.cli.output import Format
from snowsift.client import Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.dependencies import Dependencies
from snowsift.inference import corpus_scoring
from snowsift.inference.cases import orm, table
from snowsift.learning.models.model import Model
from snowsift.presentation import case_table
from snowsift.text.identity import sentence_id
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.inference_pb2 import FindingChange as Change
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put

FELL = "=She slipped and fell on the wet floor of the ward."
CONFIRMED, FLAGGED, NOTHING, UNREAD = pb.Status.values()[1:]
SITE = 'the "site". é'


@pytest.fixture(scope="module")
def filled(endpoint):
    """Five rows and three concepts, of which the last has no model. Each test leaves the first four as is."""
    with Client(endpoint.address, token=endpoint.token, user="first") as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        put(client, corpus, "a1.txt", f"{HARMLESS}\f{UNRECORDED}", case_id="a", date="2020-12-30")
        put(client, corpus, "a2.txt", FELL, case_id="a", date="2021-01-05")
        put(client, corpus, "b.txt", UNRECORDED, case_id="b", date="2022")
        put(client, corpus, "c.txt", HARMLESS, case_id="c")
        put(client, corpus, "lone.txt", HARMLESS, date="2020-03", metadata={SITE: "Süd"})
        with pytest.raises(InvalidArgument):
            put(client, corpus, "c.pdf", b"%PDF-1.7 and no more", case_id="c")
        for name, text in (("fall", FELL), ("unrecorded", UNRECORDED)):
            concept = new_concept(client, corpus, name=name, seeds=[text[5:25]])
            for each in (HARMLESS, FELL, UNRECORDED):
                client.answer(concept, sentence_id(each), each == text)
            client.train(concept)
        new_concept(client, corpus, name="untrained")
        return corpus


def statuses(client, corpus, criteria=None, **options):
    rows = client.case_rows(corpus, criteria and pb.CaseRowCriteria(**criteria), **options)
    return {row.case_id or row.document_id: [cell.status for cell in row.cells[:2]] for row in rows}


def assert_agrees(client, corpus):
    rows = list(client.case_rows(corpus))
    for at, name in enumerate(("fall", "unrecorded")):
        cells = [(row.cells[at], [*row.cells[at].passages, pb.Finding()][0]) for row in rows]
        assert [(cell.status, cell.probability, cell.verified, best.occurrence) for cell, best in cells] == [
            (each.status, each.probability, each.verified, each.best.occurrence)
            for each in client.summaries(f"{corpus}/concepts/{name}", by_case=True)
        ]


def test_rows_are_filtered_sorted_paged_and_counted(client, filled, monkeypatch):
    monkeypatch.setattr(table, "READER_SECONDS", 0)
    assert client.case_rows_page(filled).table.operation
    monkeypatch.undo()
    assert statuses(client, filled) == {
        "lone.txt": [NOTHING, NOTHING],
        "a": [CONFIRMED, CONFIRMED],
        "b": [NOTHING, FLAGGED],
        "c": [UNREAD, UNREAD],
    }
    assert_agrees(client, filled)
    found = case_table.cell_condition(filled, "unrecorded", case_table.EITHER)
    for criteria, expected in [
        ({"cells": [found]}, ["a", "b"]),
        ({"cells": [found, case_table.cell_condition(filled, "fall", "nothing-found")]}, ["b"]),
        ({"first_date": "2020-03-15", "last_date": "2020"}, ["lone.txt", "a"]),
        ({"first_date": "2021", "last_date": "2021"}, []),
        ({"fields": {SITE: "Süd"}}, ["lone.txt"]),
        ({"text": "SÜD"}, ["lone.txt"]),
        ({"text": "%"}, []),
    ]:
        assert list(statuses(client, filled, criteria)) == expected

    for key, expected in [
        ("date", ["b", "a", "lone.txt", "c"]),
        ("unrecorded", ["a", "b", "c", "lone.txt"]),
        (f"field:{SITE}", ["lone.txt", "c", "b", "a"]),
    ]:
        options = {"order": case_table.order(filled, key, True), "size": 3}
        first = client.case_rows_page(filled, **options)
        last = client.case_rows_page(filled, token=first.next_page_token, **options)
        assert [row.case_id or row.document_id for row in [*first.rows, *last.rows]] == expected
        assert not last.next_page_token
        assert client.case_rows_page(filled, token=last.previous_page_token, **options) == first

    summary = client.summarize_cases(filled)
    assert [bool(column.model) for column in summary.table.columns] == [True, True, False]
    assert [list(row.values())[1:] for row in case_table.tally_rows(summary)][4:] == [
        ["all", 4, 1, 1, 1, 1, 0],
        ["2020", 2, 1, 0, 1, 0, 0],
        ["2022", 1, 0, 1, 0, 0, 0],
        ["no date", 1, 0, 0, 0, 1, 0],
    ]
    assert [list(row.values()) for row in case_table.overlap_rows(summary)] == [
        ["fall", "unrecorded", 1, 0, 1]
    ]
    for criteria, error in [
        ({"first_date": "1/2/2020"}, InvalidArgument),
        ({"cells": [{"concept": found.concept}]}, InvalidArgument),
        ({"cells": [case_table.cell_condition(filled, "untrained", "flagged")]}, FailedPrecondition),
        ({"cells": [case_table.cell_condition(filled, "absent", "flagged")]}, NotFound),
    ]:
        with pytest.raises(error):
            statuses(client, filled, criteria)


def test_the_table_and_the_feed_follow_every_change(client, filled, settings, monkeypatch):
    concept, scored, score = f"{filled}/concepts/unrecorded", [], corpus_scoring.score_documents

    def noting(runtime, extractor, documents):
        scored.extend(each.document.document_id for each in documents)
        return score(runtime, extractor, documents)

    statuses(client, filled)
    put(client, filled, "x.txt", swallows := "The swallows came back in May.", case_id="MRN-7", date="2019")
    put(client, filled, "y.txt", UNRECORDED, case_id="MRN-8", date="2018")
    assert statuses(client, filled)["MRN-7"][1] != CONFIRMED
    with monkeypatch.context() as watched:
        watched.setattr(corpus_scoring, "score_documents", noting)
        client.answer(concept, sentence_id(swallows), "yes")
        assert statuses(client, filled)["MRN-7"][1] == CONFIRMED and scored == ["x.txt"]
    client.undo(concept)

    client.verify_case(client.next_case(concept, case="MRN-7").question, "yes", passages=[])
    client.verify_case(client.next_case(concept, case="MRN-8").question, "no", passages=[])
    assert [statuses(client, filled)[case][1] for case in ("MRN-7", "MRN-8")] == [CONFIRMED, NOTHING]
    assert_agrees(client, filled)

    client.update_case(filled, "MRN-7", date="2017", fields={"site": "North"})
    client.merge_cases(filled, "MRN-8", "MRN-7")
    (row,) = client.case_rows(filled, pb.CaseRowCriteria(text="mrn"))
    assert (row.date, row.fields, row.document_count) == ("2017", {"site": "North"}, 2)
    assert (row.cells[1].status, row.cells[1].verified) == (CONFIRMED, True)
    assert_agrees(client, filled)
    client.undo_case_merge(filled, "MRN-8")
    version = client.move_threshold(concept, threshold=client.model(concept).threshold).model.version
    assert (
        next(client.case_rows(filled, pb.CaseRowCriteria(case_id="a"))).cells[1].passages[0].model_version
        == version
    )
    assert_agrees(client, filled)
    assert [
        (each.kind, each.case_id, each.other_case_id, each.cases[-1].date)
        for each in client.finding_changes(filled)
    ] == [
        (Change.KIND_CASE_UPDATED, "MRN-7", "", "2017"),
        (Change.KIND_CASE_MERGED, "MRN-8", "MRN-7", "2017"),
        (Change.KIND_CASE_UNMERGED, "MRN-8", "MRN-7", "2017"),
    ]

    client.answer(concept, sentence_id(swallows), "yes")
    statuses(client, filled)
    for case in ("MRN-7", "MRN-8"):
        client.delete_case(filled, case, force=True)
    with Dependencies.for_maintenance(settings).database.read() as session:
        kinds = (orm.CaseRow, orm.CaseDocument, orm.CaseColumn, orm.CaseTableState)
        left = str(
            [session.execute(sa.select(each.__table__).filter_by(corpus=filled)).all() for each in kinds]
        )
    assert not any(word in left for word in ("MRN", "x.txt", "North", sentence_id(swallows)))
    told = [(each.kind, each.case_id) for each in client.finding_changes(filled) if "MRN" in str(each)]
    assert told == [(Change.KIND_CASE_DELETED, "MRN-7"), (Change.KIND_CASE_DELETED, "MRN-8")]
    assert len(statuses(client, filled)) == 4


@only_on_sqlite
def test_the_workbook_and_the_printed_rows(client, filled, capsys):
    book = openpyxl.load_workbook(io.BytesIO(client.case_workbook(filled, page_url="https://example.org/")))
    assert book.sheetnames == ["Summary", "Cases", "Passages"]
    header, _, first, *_ = book["Cases"].values
    assert header[:6] == ("case", "document", "date", "fall", "unrecorded", "untrained")
    assert first[:6] == ("a", None, "2020-12-30", "confirmed", "confirmed", "no model")
    passage = book["Passages"][2]
    assert (passage[4].value, passage[4].data_type) == (FELL, "s")
    assert (
        passage[-1].hyperlink.target
        == f"https://example.org/{filled}/document?id=a2.txt&revision=1&sentence=0"
    )
    assert "model's alone" in str(list(book["Summary"].values))
    narrowed = openpyxl.load_workbook(
        io.BytesIO(client.case_workbook(filled, pb.CaseRowCriteria(case_id="a")))
    )
    assert next(row[6] for row in narrowed["Summary"].values if row[:2] == ("fall", "all")) == 1
    with pytest.raises(NotFound, match="give field:site"):
        client.case_rows_page(filled, order=case_table.order(filled, "site", False))

    print_cases(client, filled, form=Format.JSONL)
    lone, both, *_ = map(json.loads, capsys.readouterr().out.splitlines())
    assert lone["concepts"]["fall"]["passages"] == [] and lone["fields"] == {SITE: "Süd"}
    assert [(each["document"], each["page"]) for each in both["concepts"]["unrecorded"]["passages"]] == [
        ("a1.txt", 2)
    ]
    print_cases(client, filled, show=Rows.PASSAGES, form=Format.CSV)
    assert f",'{FELL}," in capsys.readouterr().out


@only_on_sqlite
def test_files_of_one_case_are_joined_as_stored_ones_are(client, filled, tmp_path):
    concept, files = f"{filled}/concepts/unrecorded", []
    for name, text in (("1.txt", HARMLESS), ("2.txt", UNRECORDED)):
        (tmp_path / name).write_text(text)
        files.append(client.predict_file(concept, tmp_path / name, case="z"))
    row = client.predict_case(files)
    assert (row.status, row.document_count, row.best.occurrence.document_id) == (FLAGGED, 2, "2.txt")
    with pytest.raises(InvalidArgument, match="evidence"):
        client.predict_case([pb.Prediction(summary=files[0].summary)])


@only_on_sqlite
def test_a_model_that_cannot_score_is_reported_and_tried_again(client, filled, monkeypatch):
    def refuse(data):
        raise FailedPrecondition("The model file is damaged.")

    client.train(f"{filled}/concepts/fall")
    with monkeypatch.context() as broken:
        broken.setattr(Model, "from_bytes", refuse)
        summary, rows = client.case_table(filled)
    assert "damaged" in summary.table.columns[0].problem
    assert summary.total.tallies[0].waiting_count == len(rows) and not rows[1].cells[0].status
    assert statuses(client, filled)["a"] == [CONFIRMED, CONFIRMED]
