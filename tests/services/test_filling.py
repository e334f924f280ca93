"""A curated table's model fills files and its corpus, and the cells follow every change."""

import csv
import io
import json
import time
import uuid
import zipfile
from unittest.mock import patch

import openpyxl
import pytest
import sqlalchemy as sa
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.cli.main import app as commands
from snowsift.client import Client, InvalidArgument, NotFound
from snowsift.curation.model import TableModel
from snowsift.curation.records import Cell, Place, Value
from snowsift.dependencies import Dependencies
from snowsift.inference.cases.orm import StoredCell, StoredRow, StoredTable
from snowsift.inference.outbound import retention
from snowsift.presentation import filled
from snowsift.presentation.rows import for_spreadsheet, word
from snowsift.v1.filling_pb2 import FilledCell
from snowsift.v1.inference_pb2 import CaseRowCriteria, FindingChange
from tests.receiving import by_case, delivered, result
from tests.registry import SITES, SMOKER, SMOKES, put_all, report, trained_table
from tests.support import only_on_sqlite, put, write_files

BROKEN = b"%PDF-1.7 and nothing more"


@pytest.fixture(scope="module")
def model_file(endpoint, tmp_path_factory):
    with Client(endpoint.address, token=endpoint.token) as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:12]}")
        return client.export_model(trained_table(client, corpus, tmp_path_factory.mktemp("table")))


@pytest.fixture
def make_table(client, corpus, model_file, tmp_path):
    """Gives the corpus some documents, and a table of these lines with the trained model."""

    def make(texts, *lines):
        put_all(client, corpus, texts)
        write_files(tmp_path, {"table.csv": "\n".join(lines)})
        table = client.import_table(f"{corpus}/tables/registry", tmp_path / "table.csv").table.name
        client.import_model(table, model_file)
        return table

    return make


@pytest.fixture
def run(endpoint, corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SNOWSIFT_TOKEN", endpoint.token)
    monkeypatch.chdir(tmp_path)

    def command(line, *more, keys=(), status=0):
        typed = iter(keys)
        monkeypatch.setattr("builtins.input", lambda: next(typed, "q"))
        words = line.format(c=names.last(corpus), t=f"{names.last(corpus)}/registry").split()
        assert (commands([*words, *more, "--server", endpoint.address], standalone_mode=False) or 0) == status
        return capsys.readouterr()

    return command


@pytest.fixture
def stored(settings, corpus):
    """Returns the keys of the rows that are stored, and their cells' values, without asking the service."""
    database = Dependencies.for_maintenance(settings).unmigrated

    def rows():
        query = sa.select(StoredRow.case_id + StoredRow.document_id, StoredCell.search_text)
        query = query.select_from(StoredTable).join(StoredRow).join(StoredCell)
        with database.read() as session:
            own = query.where(StoredTable.corpus == corpus, StoredCell.heading == "Site")
            return {key: text.strip() for key, text in session.execute(own)}

    yield rows
    database.engine.dispose()


def sites(rows):
    return {
        row.key: filled.brief(filled.cells_of(row, ["Site"])[0]).removesuffix(" (to check)") for row in rows
    }


def table_of(output):
    return list(csv.DictReader(io.StringIO(output.out)))


def row_changes(client, corpus, cursor=0):
    changes = list(client.finding_changes(corpus, cursor))
    rows = [each for each in changes if each.kind == FindingChange.KIND_ROW_CHANGED]
    return rows, changes[-1].cursor if changes else cursor


def test_the_feeds_retention_keeps_the_rows_that_stand(client, corpus, make_table, settings):
    table = make_table({f"{name}.txt": report("LUNG") for name in "abc"}, "Report,Site", "z,SKIN")
    client.promote(table, 1)
    client.delete_document(corpus, "a.txt")
    put(client, corpus, "d.txt", report("SKIN"))
    assert [each.document_id for each in row_changes(client, corpus)[0]].count("a.txt") == 2
    retention.trim(Dependencies.for_maintenance(settings).unmigrated, time.time() + 1)
    assert [each.document_id for each in row_changes(client, corpus)[0]] == ["b.txt", "c.txt", "d.txt"]


def by_confidence(self, records):
    """Stands for a model that is as sure of a site as the report's last line says."""

    def cells(record):
        confidence = float(record[0][-1].text.split()[-2])
        site = Cell(
            (Value("LUNG", Place(0, 0)),),
            confidence,
            confidence > 0.9,
            alternatives=(Value("SKIN", Place(0, 0)),),
        )
        return {"Site": site, SMOKER: Cell((Value("No"),), 0.99, True, is_negative=True)}

    return list(map(cells, records))


@only_on_sqlite
def test_files_get_the_cells_that_they_have_once_imported(client, corpus, make_table, run, tmp_path, stored):
    table = make_table({"old.txt": report("SKIN")}, f"Report,Site,{SMOKER}", "old,SKIN,No")
    write_files(tmp_path / "new", {"x/a.txt": report("LUNG", True), "broken.pdf": BROKEN})
    with zipfile.ZipFile(tmp_path / "new" / "more.zip", "w") as archive:
        archive.writestr("b.txt", report("SKIN"))
    printed = run("table fill {t} new --format csv", status=1)
    rows = {row["Report"]: row for row in table_of(printed)}
    assert list(rows["a"])[:5] == ["Report", "Site", f"'{SMOKER}", "Site confidence", "Site state"]
    values = {key: (row["Site"], row[f"'{SMOKER}"]) for key, row in rows.items()}
    assert values == {"a": ("LUNG", "Yes"), "b": ("SKIN", "No"), "broken": ("", "")}
    assert [rows["a"][f"Site {part}"] for part in filled.PARTS[2:]] == [SITES["LUNG"], "x/a.txt", "1"]
    assert rows["broken"]["Site state"] == "abstained"
    assert rows["broken"]["unread"] in printed.err
    assert not stored()
    assert SMOKER in run("table fill {t} new/x").out

    run("ingest {c} new", status=1)
    imported = {row["Report"]: row for row in table_of(run("table fill {t} --format csv"))}
    assert imported.pop("old")["Site state"] == "curated"
    assert imported == rows
    assert json.loads(run("table fill {t} new/x --format jsonl").out)["cells"]["Site"]["values"] == ["LUNG"]
    run("table fill {t} --output all.xlsx")
    heading = openpyxl.load_workbook(tmp_path / "all.xlsx")["Table"]["C1"]
    assert (heading.value, heading.data_type) == (SMOKER, "s")
    with pytest.raises(InvalidArgument, match="table"):
        client.score_corpus(table)


@only_on_sqlite
def test_a_case_that_was_not_read_whole_says_no_no(make_table, run, tmp_path):
    make_table({"old/1.txt": report("SKIN"), "old/2.txt": "Seen."}, "Patient,Site", "old,SKIN")
    files = {
        "p/1.txt": report("LUNG"),
        "p/2.pdf": BROKEN,
        "q/1.txt": "Seen today.",
        "q/2.txt": report("SKIN"),
    }
    write_files(tmp_path / "new", files)
    p, q = rows = table_of(run("table fill {t} new --format csv --pattern", "{case}/*", status=1))
    assert (p["Patient"], p["Site"], p["Site state"]) == ("p", "LUNG", "to check")
    assert (p[f"'{SMOKER}"], p[f"'{SMOKER} state"], q[f"'{SMOKER}"]) == ("", "abstained", "No")
    assert (p["unread"][:8], q["Site document"]) == ("p/2.pdf:", "q/2.txt")
    notes = ["id,case,text", f"n1,r,{SITES['LUNG']}", f"n1,r,{SITES['SKIN']}"]
    write_files(tmp_path, {"notes.csv": "\n".join(notes)})
    (r,) = table_of(run("table fill {t} notes.csv --format csv", status=1))
    assert (r["Patient"], r["Site"], r[f"'{SMOKER} state"]) == ("r", "LUNG", "abstained")
    assert "had none" in run("table fill {t} new/q").err
    run("ingest {c} new --pattern", "{case}/*", status=1)
    assert table_of(run("table fill {t} --format csv"))[1:] == rows


@only_on_sqlite
def test_a_promoted_version_fills_what_changes_and_tells_the_feed(client, corpus, make_table, stored, run):
    table = make_table({"a.txt": report("SKIN"), "b.txt": report("LUNG")}, "Report,Site", "a,SKIN")
    with patch("snowsift.inference.cases.table.READER_SECONDS", 0):
        operation = client.filled_rows_page(table).operation
    client.wait(operation, Empty)
    assert stored() == {"a.txt": "skin", "b.txt": "lung"}
    assert row_changes(client, corpus) == ([], 0)
    client.promote(table, 1)
    changes, cursor = row_changes(client, corpus)
    assert [each.row for each in changes] == list(client.filled_rows(table))

    def news():
        nonlocal cursor
        changes, cursor = row_changes(client, corpus, cursor)
        assert {each.table for each in changes} <= {table}
        return [
            (each.document_id, word(FindingChange.Cause, each.cause), each.HasField("row"))
            for each in changes
        ]

    put(client, corpus, "c.txt", report("LUNG"))
    put(client, corpus, "b.txt", report("SKIN"), replace=True)
    assert stored() == {"a.txt": "skin", "b.txt": "skin", "c.txt": "lung"}
    assert news() == [("c.txt", "import", True), ("b.txt", "replacement", True)]
    last = json.loads(run(f"changes {{c}} --cursor {cursor - 1}").out)
    assert (last["table"], last["row"]["cells"]["Site"]["values"]) == ("registry", ["SKIN"])
    with patch.object(TableModel, "fill", side_effect=AssertionError):
        correction = client.correct(table, "Site", "NOSE", document_id="c.txt")
        assert news() == [("c.txt", "answer", True)]
        (cell, _) = client.filled_rows_page(table, document_id="C.TXT ").rows[0].cells
    assert (cell.correction, filled.texts(cell.alternatives)[0]) == (correction.name, "LUNG")
    assert sites(client.filled_rows(table, ignore_curated=True))["c"] == "LUNG"

    client.delete_document(corpus, "c.txt")
    assert stored().keys() == {"a.txt", "b.txt"}
    assert news() == [("c.txt", "deletion", False)]
    assert not any(
        each.HasField("row") for each in row_changes(client, corpus)[0] if each.document_id == "c.txt"
    )
    assert news() == []
    client.delete_model(table, 1, force=True)
    assert not stored()
    assert news() == [("a.txt", "promotion", False), ("b.txt", "promotion", False)]


@only_on_sqlite
def test_the_rows_of_cases_follow_merges_and_deletions(client, corpus, make_table, stored):
    texts = {"old/1.txt": report("SKIN"), "p/1.txt": report("LUNG"), "q/1.txt": report("LUNG", True)}
    table = make_table(texts, "Patient,Site", "old,SKIN")
    client.promote(table, 1)
    client.merge_cases(corpus, "q", "p", force=True)
    (row,) = client.filled_rows_page(table, case="q", wait=True).rows
    assert (row.key, row.cells[1].values[0].passage.document_id) == ("p", "q/1.txt")
    client.delete_document(corpus, "q/1.txt")
    assert filled.texts(client.filled_rows_page(table, document_id="p/1.txt").rows[0].cells[1].values) == [
        "No"
    ]
    client.delete_case(corpus, "p", force=True)
    assert stored().keys() == {"old"}
    assert {each.case_id for each in row_changes(client, corpus)[0]} == {"old", ""}
    permanent = client.table(table).permanent_name
    client.delete_table(table, force=True)
    assert not stored() and {each.permanent_name for each in row_changes(client, corpus)[0]} == {permanent}
    assert not any(each.HasField("row") for each in row_changes(client, corpus)[0])


@only_on_sqlite
def test_a_damaged_model_holds_up_no_import_and_a_named_version_stores_nothing(
    client, corpus, make_table, model_file, run, stored
):
    table = make_table({"a.txt": report("LUNG")}, "Report,Site", "z,SKIN")
    with zipfile.ZipFile(second := io.BytesIO(model_file), "a") as archive:
        archive.comment = b"Other bytes make another version."
    client.import_model(table, second.getvalue())
    with patch.object(TableModel, "from_bytes", side_effect=InvalidArgument("It is damaged.")):
        client.promote(table, 2)
        put(client, corpus, "b.txt", report("SKIN"))
        assert "It is damaged." in run("table fill {t}", status=1).err
        assert "It is damaged." in run("cases {c}", status=1).err
    assert list(sites(client.filled_rows(table, version=1)).values()) == ["LUNG", "SKIN"]
    assert stored() == {"a.txt": "", "b.txt": ""}
    assert list(sites(client.filled_rows(table)).values()) == ["LUNG", "SKIN"]
    client.delete_corpus(corpus, force=True)
    assert not stored()


@patch.object(TableModel, "fill", by_confidence)
def test_cells_are_reviewed_least_certain_first_and_exported(client, make_table, run, tmp_path):
    sure = {"a": 0.5, "b": 0.7, "c": 0.6, "d": 0.95, "e": 0.8, "f": 0.85}
    texts = {
        f"k{key}/{key}.txt": f"{SITES['LUNG']}\n\nThe score was {own} today." for key, own in sure.items()
    }
    table = make_table(texts, "Report,Note,Site", "z,-1.5,NOSE", "b,=1+1,", "a,late,SKIN")
    client.update_column(table, "Site", kind="category", blank="not_abstracted")
    first = client.filled_cells_page(table, states=[FilledCell.STATE_TO_CHECK], size=3, wait=True)
    second = client.filled_cells_page(table, states=[FilledCell.STATE_TO_CHECK], token=first.next_page_token)
    assert [row.key for row in (*first.rows, *second.rows)] == ["c", "b", "e", "f"]
    tally = first.tallies[0]
    assert (first.total_size, tally.to_check_count, tally.sure_count, tally.curated_count) == (4, 4, 1, 1)
    assert first.rows[0].cells[0].alternatives[0].passage.text == SITES["LUNG"]
    assert client.filled_cells_page(table, case="kb", columns=["Site"]).total_size == 1
    with pytest.raises(NotFound, match="no learned column"):
        client.filled_cells_page(table, columns=["Note"])

    exported = run("table export {t} --only-sure").out.splitlines()
    assert [line.rpartition(",")[0] for line in exported] == [
        *("Report,Note,Site", "z,-1.5,NOSE", "b,'=1+1,", "a,late,SKIN", "c,,", "d,,LUNG", "e,,", "f,,")
    ]
    reviewed = run("table review {t}", keys=["y", "z", "o", "1", "s", "e", "NOSE", "x"])
    assert "3 corrected" in reviewed.err
    assert "The score was 0.6 today." in reviewed.out
    assert [row["key"] for row in table_of(run("table review {t} --list --format csv"))] == ["b"]
    run("table correct {t} a Site EYE")
    assert "had given EYE" in run("table correct {t} ka/a.txt Site LIP").err
    run("table export {t} --output out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert [row[2] for row in book["Table"].values] == [
        "Site",
        "NOSE",
        "LUNG",
        "LIP",
        "SKIN",
        "LUNG",
        "NOSE",
        None,
    ]
    assert ("b", "Site", "LUNG", 0.7, "to check", SITES["LUNG"], "kb/b.txt", 1, None) in book["Cells"].values


@only_on_sqlite
def test_keys_and_values_may_be_written_in_other_ways(client, corpus, make_table, run):
    texts = {"p/007.txt": report("LUNG", True), "q/b.txt": report("SKIN"), "r/b.txt": report("SKIN")}
    table = make_table(texts, f"Report,Site,{SMOKER}", "7,LUNG,Y")
    client.update_column(table, SMOKER, kind="yes_no")
    smoker = client.filled_rows_page(table, wait=True).rows[0].cells[1]
    assert (filled.texts([*smoker.values, *smoker.alternatives]), smoker.values[0].passage.text) == (
        ["Y", "No"],
        SMOKES,
    )
    yes = CaseRowCriteria(values=[CaseRowCriteria.Value(column=SMOKER, text="yes")])
    assert [row.case_id for row in client.case_rows(corpus, yes)] == ["p"]
    assert "Site of p/007.txt is now NOSE" in run("table correct {t} 7 Site NOSE").err
    assert [row["Report"] for row in table_of(run("table export {t}"))] == ["7", "q/b.txt", "r/b.txt"]


@only_on_sqlite
def test_among_cases_a_document_without_one_is_reviewed_too(client, make_table, run):
    table = make_table({"old/1.txt": report("SKIN"), "alone.txt": report("LUNG")}, "Patient,Site", "old,SKIN")
    run("table review {t} --document alone.txt --state sure --state to-check --column Site", keys=["o", "x"])
    assert sites(client.filled_rows(table))["alone.txt"] == "(none)"
    assert "had given none" in run("table correct {t} alone.txt Site EYE").err
    assert table_of(run("table export {t}"))[1]["Site"] == "EYE"


def test_a_case_shows_the_values_of_its_documents(client, corpus, make_table, run, tmp_path):
    texts = {"p/a.txt": report("LUNG"), "p/b.txt": report("SKIN"), "q/c.txt": report("SKIN", True)}
    table = make_table(texts, "Report,Site", "c,SKIN")
    p, q = table_of(run("cases {c} --format csv"))
    assert (p["Site"], p["Site document"], q["Site state"]) == ("LUNG; SKIN", "p/a.txt; p/b.txt", "curated")
    assert SMOKER in run("cases {c}").out
    assert SITES["LUNG"] in run("cases {c} --show passages").out
    client.rename_table(table, "tumours")
    table = f"{corpus}/tables/tumours"
    for name in ("Site", "tumours.Site"):
        found = json.loads(run(f"cases {{c}} --format jsonl --value {name}=lung").out)
        assert (found["case"], found["tables"]["tumours"]["Site"]["values"]) == ("p", ["LUNG", "SKIN"])
    run("cases {c} --output cases.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "cases.xlsx")["Cases"].values)[1][3] == "LUNG; SKIN"

    none = CaseRowCriteria(values=[CaseRowCriteria.Value(table=table, column="Site")])
    for id_ in ("p/a.txt", "q/c.txt"):
        client.correct(table, "Site", [], document_id=id_)
    assert [row.case_id for row in client.case_rows(corpus, none)] == ["q"]


def test_signed_quantities_stay_as_they_are_in_a_spreadsheet():
    kept = ["-1.5", "+2", "-1.5 cm", "-3%; -0.5 mg/dl", "-", "+/-", "-1e-3"]
    formulas = ["-1+2", "-A1", "+1 cmd|x", "-1 SUM(A1)", "=1", " -1", "-1;=2"]
    assert list(map(for_spreadsheet, kept + formulas)) == kept + [f"'{text}" for text in formulas]


@only_on_sqlite
def test_a_tables_cells_are_observations_too(client, corpus, receiver, make_table):
    texts = {"old/1.txt": report("LUNG"), "new/2.txt": report("LUNG", smokes=True)}
    table = make_table(texts, f"Report,Site,{SMOKER}", "1,LUNG,No")
    with pytest.raises(InvalidArgument):
        put(client, corpus, "bad/3.pdf", BROKEN, case_id="bad")
    client.promote(table, 1)
    receiver.secret = client.create_subscription(corpus, "ehr", receiver.url, payload="fhir").secret
    secret = client.create_subscription(corpus, "rows", f"{receiver.url}/rows", paused=True).secret
    delivered(client, corpus)
    listed = list(client.observations(corpus))
    assert receiver.observations == {f"Observation/{each['id']}": each for each in listed}
    sites = by_case(each for each in listed if each["code"]["text"] == "Site")
    assert {case: (sites[case]["status"], result(sites[case])) for case in ("old", "new", "bad")} == {
        "old": ("final", "LUNG"),
        "new": ("preliminary", "LUNG"),
        "bad": ("preliminary", "not-fully-read"),
    }
    assert result(by_case(each for each in listed if each["code"]["text"] == SMOKER)["new"]) == "Yes"

    receiver.requests.clear()
    receiver.secret = secret
    client.update_subscription(corpus, "rows", paused=False)
    delivered(client, corpus, "rows")
    assert any(cell.alternatives for each in client.finding_changes(corpus) for cell in each.row.cells)
    assert not any(
        cell["alternatives"] for each in receiver.changes for cell in each.get("row", {}).get("cells", [])
    )
    sent = json.dumps(receiver.changes)
    assert (
        "LUNG" in sent and "bronchus" not in sent and "bronchus" in str(list(client.finding_changes(corpus)))
    )
