"""Files that are dropped, and users' text on its way to a screen or a spreadsheet."""

import csv
import io

import openpyxl
import pytest

from tests.hl7v2 import message, note
from tests.office import docx, paragraph, relisted, zipped
from tests.support import UNRECORDED, Command, idle, letter_texts, put, start_put, write_files

pytestmark = pytest.mark.slow
MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'
FORMULA = '=HYPERLINK("x") there is no documentation of the dose.'


def drop(person, *paths):
    """As the system's file manager does it."""
    session = person.context.new_cdp_session(person.page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 250, "data": data})


def test_a_dropped_folder_goes_in_with_its_details(arrive, client, corpus, tmp_path):
    files = {"a/one.txt": UNRECORDED, "a/b/Zoë #1?.txt": "It rained.", "a/.DS_Store": b"\0", "a/no.txt": ""}
    table = "file;case;ward\r\none.txt;17;East\r\nZoë #1?.txt;18;West\r\n".encode("utf-8-sig")
    write_files(tmp_path, files | {"details.csv": table, "loose.txt": "One.\fTwo pages."})
    person = arrive("Reviewer A")
    person.open(f"{corpus}/documents")
    person.use("Cases, types and dates")
    person.choose("A table of details", tmp_path / "details.csv")
    drop(person, tmp_path / "a", tmp_path / "loose.txt")
    person.sees("details.csv has no row for 2 files")
    person.use("Add 4 documents")
    person.sees("3 added, 0 unchanged, 0 replaced, 0 refused, 1 unreadable.", "#sending")
    person.sees("a/no.txt: The file is empty", "#not-sent")
    idle(client, corpus)
    read = {each.document_id: each.details for each in client.documents(corpus) if each.revision}
    assert {name: (each.case_id, dict(each.metadata)) for name, each in read.items()} == {
        "one.txt": ("17", {"ward": "East"}),
        "b/Zoë #1?.txt": ("18", {"ward": "West"}),
        "loose.txt": ("", {}),
    }

    person.page.reload()
    person.follow("loose.txt")
    person.follow("Next page")
    person.sees("Two pages.", ".paper")
    person.follow("Hold it out")
    assert client.document(corpus, "loose.txt").held_out
    person.follow("Documents")
    person.follow("b/Zoë")
    person.page.once("dialog", lambda dialog: dialog.accept())
    person.follow("Delete the document")
    person.sees("The document is deleted")
    assert "b/Zoë #1?.txt" not in [each.document_id for each in client.documents(corpus)]


def test_messages_under_any_name_are_previewed_and_obeyed(arrive, corpus, tmp_path):
    replacement = note("T10", "It snowed.", number="D2", parent="D1")
    write_files(
        tmp_path, {"in/1.txt": note("T02", "It rained.") + message("ADT^A01"), "in/2.dat": replacement}
    )
    person = arrive("Reviewer A")
    person.open(f"{corpus}/documents")
    drop(person, tmp_path / "in")
    person.sees("2 documents in 1 case")
    person.use("Add 2 documents")
    person.sees("0 refused, 1 skipped.", "#sending")
    person.page.reload()
    person.follow("NORTH/EHR|D2")
    person.follow("NORTH/EHR|D1")
    person.sees("This document is replaced")
    person.follow("See its last text")
    person.sees("It rained.", ".paper")


def test_an_archive_and_a_table_of_notes_go_in_as_many_documents(arrive, client, corpus, tmp_path):
    members = {"17/a.docx": docx(paragraph(UNRECORDED)), "18/b.rtf": r"{\rtf1 It rained.}", "18/c.pdf": "x"}
    files = {
        "b.zip": relisted(zipped(members), "18/c.pdf", encrypted=True),
        "list.csv": "file,type\na.docx,letter\n",
        "notes.csv": f"id;mrn;Befund\r\nN1;20;Café. {UNRECORDED}\r\nN2;21;\r\n".encode("utf-16"),
    }
    write_files(tmp_path, files)
    person = arrive("Reviewer A")
    person.open(f"{corpus}/documents")
    person.use("Cases, types and dates")
    person.tick("Each file's folder is its case")
    person.choose("A table of details", tmp_path / "list.csv")
    drop(person, tmp_path / "b.zip", tmp_path / "notes.csv")
    person.use("Add 4 documents")
    person.sees("2 added, 0 unchanged, 0 replaced, 1 refused, 1 unreadable.", "#sending")
    person.sees("notes.csv: It was refused.", "#import-problems")
    person.sees("b.zip/18/c.pdf was not added. The file is encrypted.", "#not-sent")
    person.sees("Name the column that holds the notes above. It has: id, mrn, Befund.", "#not-sent")

    person.use("Tables of notes")
    person.fill("Text column", "befund")
    person.fill("Case column", "MRN")
    person.choose("Choose files", tmp_path / "notes.csv")
    person.sees("text from 'Befund'", "#preview")
    person.use("Add 2 documents")
    person.sees("notes.csv line 3 was not added. The row has no text.", "#not-sent")
    person.sees("notes.csv: 1 of 2 documents could not be added.", "#import-problems")
    person.follow("Dismiss")
    assert not list(client.import_problems(corpus))
    idle(client, corpus)
    assert {
        each.document_id: (each.details.case_id, each.details.type, each.occurrence_count)
        for each in client.documents(corpus)
    } == {
        "b.zip/17/a.docx": ("17", "letter", 1),
        "b.zip/18/b.rtf": ("18", "", 1),
        "b.zip/18/c.pdf": ("18", "", 0),
        "N1": ("20", "", 2),
    }


def test_a_file_is_replaced_only_on_purpose(arrive, client, corpus, tmp_path):
    put(client, corpus, "letter.txt", "It rained.")
    start_put(client, corpus, "17/cut.pdf", b"%PDF-1.7\n", case_id="17")
    write_files(tmp_path, {"same/letter.txt": "It rained.", "other/letter.txt": UNRECORDED})
    person = arrive("Reviewer A")
    person.open(f"{corpus}/documents")
    person.use("Cases, types and dates")
    person.tick("Hold these documents out")
    person.choose("Choose files", tmp_path / "same/letter.txt")
    person.use("Add 1 document")
    person.sees("0 added, 1 unchanged", "#sending")
    assert client.document(corpus, "letter.txt").held_out

    person.choose("Choose files", tmp_path / "other/letter.txt")
    person.use("Add 1 document")
    person.sees("0 replaced, 1 refused.", "#sending")
    assert client.read_document(corpus, "letter.txt").text == "It rained."
    put(client, corpus, "letter.txt", "It snowed.", replace=True)
    person.use("Replace", "#not-sent")
    person.sees("has been changed meanwhile", "#not-sent")
    assert client.read_document(corpus, "letter.txt").text == "It snowed."
    person.use("Replace", "#not-sent")
    person.sees("1 replaced, 0 refused.", "#sending")
    assert client.read_document(corpus, "letter.txt").text == UNRECORDED

    person.open(f"{corpus}/document?id=letter.txt")
    client.delete_document(corpus, "letter.txt")
    person.choose("A better copy", tmp_path / "same/letter.txt")
    person.use("Replace this file")
    person.sees("has been deleted meanwhile")
    assert [each.document_id for each in client.documents(corpus)] == ["17/cut.pdf"]

    person.open(f"{corpus}/document?id=17/cut.pdf")
    person.choose("A better copy", tmp_path / "same/letter.txt")
    person.follow("Replace this file")
    idle(client, corpus)
    mended = client.document(corpus, "17/cut.pdf")
    assert (mended.error, mended.occurrence_count, mended.details.case_id) == ("", 1, "17")


def test_the_preview_shows_the_ids_and_cases_of_the_command_line(arrive, client, corpus, tmp_path):
    files = {
        "CASE-1/letters/a.txt": UNRECORDED,
        "CASE-2/letters/a.txt": "It rained.",
        "CASE-2/old.zip": zipped({"scans/a.txt": "It snowed."}),
        "CASE-3/jan.csv": "id,text\n1,It was January.\n",
        "CASE-4/feb.csv": "id,text\n1,It was February.\n",
    }
    folder = write_files(tmp_path / "batch", files)
    options = ("--folder-is-case", "--prefix", "w/", "--dry-run")
    printed = Command(tmp_path / "home").rows("ingest", "c", folder, *options, status=1)
    person = arrive("Reviewer A")
    person.open(f"{corpus}/documents")
    person.choose("Choose a folder", folder)
    person.sees("5 documents without a case", "#preview")
    person.use("Cases, types and dates")
    person.tick("Each file's folder is its case")
    person.fill("Prefix", "w/")
    person.sees("w/CASE-1/letters/a.txt", "#preview")
    rows = person.page.locator("#preview tbody tr").all()
    shown = [tuple(row.locator("td").all_text_contents()[1:3]) for row in rows]
    assert shown == [
        ("w/CASE-1/letters/a.txt", "CASE-1"),
        ("w/CASE-2/letters/a.txt", "CASE-2"),
        ("w/CASE-2/old.zip/scans/a.txt", "CASE-2"),
        ("w/1", "CASE-3"),
        ("w/1", "CASE-4"),
    ]
    assert shown[:4] == [(each["document"], each["case"]) for each in printed]
    assert not list(client.documents(corpus))
    person.inspect("import-preview")

    person.use("Add 5 documents")
    person.sees("4 added, 0 unchanged, 0 replaced, 1 refused.", "#sending")
    person.sees("feb.csv: 1 of 1 document could not be added", "#import-problems")
    person.inspect("import-refusal")
    person.use("Keep both", "#not-sent")
    person.sees("5 added, 0 unchanged, 0 replaced, 0 refused.", "#sending")
    stored = {(each.document_id.partition("~")[0], each.details.case_id) for each in client.documents(corpus)}
    assert (stored, list(client.import_problems(corpus))) == (set(shown), [])


def test_an_import_that_was_cut_off_says_so_and_keeps_its_options(arrive, client, corpus, tmp_path):
    folder = write_files(tmp_path / "batch", {f"CASE-{n}/a.txt": f"It rained on day {n}." for n in range(8)})
    person = arrive("Reviewer A")
    person.open(f"{corpus}/documents")
    person.use("Cases, types and dates")
    person.tick("Each file's folder is its case")
    passing = iter(range(1, 4))
    person.page.route(
        "**/-/documents", lambda route: route.continue_() if next(passing, 0) else route.abort()
    )
    person.choose("Choose a folder", folder)
    person.use("Add 8 documents")
    person.sees("The import was cut off", "#sending")
    person.sees("5 not sent", "#sending")
    person.sees("was cut off after 3 of 8 documents", "#cut-off")

    person.page.unroute("**/-/documents")
    idle(client, corpus)
    person.page.once("dialog", lambda dialog: dialog.accept())
    person.page.reload()
    person.sees("was cut off after 3 of 8 documents", "#cut-off")
    assert not person.page.locator(".notice.good:not(:empty)").count()
    person.inspect("import-cut-off")
    person.choose("Choose a folder", folder)
    person.use("Add 8 documents")
    person.sees("5 added, 3 unchanged, 0 replaced, 0 refused.", "#sending")
    assert [each.details.case_id for each in client.documents(corpus)] == [f"CASE-{n}" for n in range(8)]
    assert not list(client.import_problems(corpus))


def test_text_stays_text_on_every_screen_and_in_exports(arrive, client, corpus):
    marked_up = f"There is no documentation of {MARKUP} in the chart."
    details = {"case_id": "=1+1", "type": MARKUP, "metadata": {MARKUP: "@SUM(A1)"}}
    put(client, corpus, "<i>a.txt", f"{marked_up}\n\n{FORMULA}\n", **details)
    put(client, corpus, "other.txt", next(iter(letter_texts().values())))
    concept = client.create_concept(corpus, "odd", MARKUP, ["no documentation", MARKUP]).name
    person = arrive(MARKUP)

    def shows_markup():
        assert MARKUP in person.page.locator("main").text_content()
        assert not person.page.locator("b, i, img[src=x]").count() and not person.page.evaluate("window.ran")

    person.open(f"{concept}/review")
    while person.question() != marked_up:
        person.answer(1, lambda text: text == FORMULA)
    person.sees(marked_up, "#passage")
    shows_markup()
    person.answer(10, lambda text: text in (marked_up, FORMULA))
    person.press("/")
    person.page.keyboard.type("bold\n")
    person.sees(marked_up, "#hits")
    shows_markup()
    person.saved()
    client.train(concept)
    for screen in ("answers", "agreement", "settings", "models/1/report", "findings"):
        person.open(f"{concept}/{screen}")
        shows_markup()

    rows = {row["text"]: row for row in csv.DictReader(io.StringIO(person.download("Export CSV").decode()))}
    assert (rows[f"'{FORMULA}"]["case"], rows[marked_up][f"metadata.{MARKUP}"]) == ("'=1+1", "'@SUM(A1)")
    sheet = openpyxl.load_workbook(io.BytesIO(person.download("Export XLSX"))).active
    kinds = {cell.value: cell.data_type for row in sheet for cell in row}
    assert kinds[FORMULA] == kinds["=1+1"] == kinds[marked_up] == "s"
    person.follow("<i>a.txt")
    shows_markup()
