"""What `snowsift ingest` does with ids that are taken, with folders of cases, and when it is cut off."""

import json
import uuid
from pathlib import Path

import pytest

from snowsift.cli.main import app
from snowsift.client import Client, InvalidArgument
from tests.hl7v2 import message, note
from tests.office import zipped
from tests.support import HARMLESS, UNRECORDED, write_files


@pytest.fixture
def command(server, tmp_path, monkeypatch, capsys):
    """The command in this process, on an empty corpus of its own."""
    monkeypatch.setenv("SNOWSIFT_TOKEN", server.token)
    monkeypatch.chdir(tmp_path)
    corpus = f"c{uuid.uuid4().hex[:8]}"

    def run(line, status=0):
        words = [*line.replace("{c}", corpus).split(), "--server", server.address]
        assert (app(words, standalone_mode=False) or 0) == status
        return capsys.readouterr()

    return run


def listed(command, *columns, line="document list {c}"):
    rows = map(json.loads, command(f"{line} --format jsonl").out.splitlines())
    return [tuple(row[each] for each in columns) for row in rows]


def test_a_folder_added_again_undoes_no_better_copy_and_no_deletion(command):
    write_files(Path(), {"in/a.txt": UNRECORDED, "in/b.txt": HARMLESS, "better/a.txt": "It rained."})
    assert "2 added, 0 unchanged, 0 replaced, 0 refused." in command("ingest {c} in").err
    refused = command("ingest {c} better --hold-out", status=1).err
    assert all(each in refused for each in ("better/a.txt:", "--keep-both", "--replace", "1 refused"))
    assert "0 added, 0 unchanged, 1 replaced, 0 refused." in command("ingest {c} better --replace").err
    assert "A newer copy has taken its place" in command("ingest {c} in").err
    command("document delete {c} b.txt")
    assert "b.txt was deleted on" in command("ingest {c} in", status=1).err
    assert listed(command, "document", "revision", "held_out") == [("a.txt", 2, None)]


def test_a_feed_of_messages_gives_what_text_reads(command):
    feed = {
        "in/7/1.txt": note("T01"),
        "in/7/2.txt": note("T02", UNRECORDED),
        "in/7/3.txt": note("T10", HARMLESS, number="D2", parent="D1"),
        "in/7/4.txt": message("ADT^A01"),
        "in/8/both.hl7": "".join(note("T02", "It rained.", number=f"E{n}", patient=n) for n in (1, 2)),
    }
    write_files(Path(), feed)
    assert "0 refused, 1 skipped" in command("ingest {c} in --case-depth 1 --prefix x/").err
    assert listed(command, "document", "case", "state", "links") == [
        ("NORTH/EHR|D1", "7", "withdrawn", "replaced by NORTH/EHR|D2"),
        ("NORTH/EHR|D2", "7", "read", "replaces NORTH/EHR|D1"),
        ("NORTH/EHR|E1", "NORTH|1", "read", ""),
        ("NORTH/EHR|E2", "NORTH|2", "read", ""),
    ]
    assert listed(command, "text", line="text in") == [(HARMLESS,), ("It rained.",), ("It rained.",)]
    assert "withdrawn" in command("document show {c} NORTH/EHR|D1").err
    assert "Read 3 documents again, of which 0 changed." in command("document retry {c} --all").err


@pytest.mark.parametrize("paths", ["jan.csv feb.csv", "both.zip", "smith jones"])
def test_documents_that_share_ids_are_all_kept_or_refused_by_name(command, paths):
    tables = {f"{m}.csv": f"id,text\n1,It rained in {m}.\n2,It snowed in {m}.\n" for m in ("jan", "feb")}
    scans = {
        f"{who}/scans/{n}.txt": f"It is scan {n} of {who}." for who in ("smith", "jones") for n in (1, 2)
    }
    write_files(Path(), tables | scans | {"both.zip": zipped(tables)})
    assert "2 added, 0 unchanged, 0 replaced, 2 refused." in command(f"ingest {{c}} {paths}", status=1).err
    assert "2 unchanged, 0 replaced, 2 refused." in command(f"ingest {{c}} {paths} --replace", status=1).err
    assert "2 added, 2 unchanged, 0 replaced, 0 refused." in command(f"ingest {{c}} {paths} --keep-both").err
    assert "0 added, 4 unchanged" in command(f"ingest {{c}} {paths}").err
    assert listed(command, "revision") == [(1,)] * 4
    assert listed(command, "source", line="document problems {c}") == []


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ("all", {"CASE-1/letters/a.txt": "CASE-1", "CASE-2/letters/a.txt": "CASE-2"}),
        ("all/CASE-1 all/CASE-2", {"CASE-1/letters/a.txt": "CASE-1", "CASE-2/letters/a.txt": "CASE-2"}),
        ("all/CASE-2", {"CASE-2/letters/a.txt": "CASE-2"}),
        ("all/CASE-2/letters", {"a.txt": ""}),
        ("deep --case-depth 2", {"2026/smith/x/a.txt": "smith"}),
        ("wrapped.zip", {"wrapped.zip/all/7/letters/a.txt": "7", "wrapped.zip/all/8/a.txt": "8"}),
        ("zips", {"7.zip/letters/a.txt": "7", "8.zip/a.txt": "8", "loose.txt": ""}),
        ("tables", {"n1": "own", "n2": "9"}),
    ],
)
def test_a_folder_is_the_case_of_all_that_lies_below_it(command, arguments, wanted):
    texts = (
        "all/CASE-1/letters/a.txt",
        "all/CASE-2/letters/a.txt",
        "deep/2026/smith/x/a.txt",
        "zips/loose.txt",
    )
    bundles = {
        "wrapped.zip": zipped({"all/7/letters/a.txt": "A.", "all/8/a.txt": "B."}),
        "zips/7.zip": zipped({"letters/a.txt": "A."}),
        "zips/8.zip": zipped({"a.txt": "B."}),
        "tables/9/notes.csv": "id,case,text\nn1,own,A.\nn2,,B.\n",
    }
    write_files(Path(), dict.fromkeys(texts, HARMLESS) | bundles)
    line = f"ingest {{c}} {arguments} --folder-is-case --dry-run"
    assert dict(listed(command, "document", "case", line=line)) == wanted


@pytest.mark.parametrize(
    "files",
    [
        {"CASE-1/Cardiology/a.txt": HARMLESS},
        {"smith/letters/a.txt": HARMLESS, "smith/MRI/b.txt": HARMLESS},
        {"smith/2025/a.txt": HARMLESS, "smith/2026/a.txt": HARMLESS},
        {"batch/smith/a.txt": HARMLESS},
        {"smith.zip": zipped({"Befunde/a.txt": HARMLESS, "Briefe/a.txt": HARMLESS})},
    ],
)
def test_folders_that_could_be_cases_or_their_parts_are_not_guessed(command, files):
    write_files(Path(), files)
    (top,) = {name.partition("/")[0] for name in files}
    with pytest.raises(InvalidArgument, match=f"not clear whether {top} is one case"):
        command(f"ingest {{c}} {top} --folder-is-case")
    assert "not clear" in command(f"ingest {{c}} {top} --folder-is-case --dry-run").err
    command(f"ingest {{c}} {top} --case-depth 0")
    assert set(listed(command, "case")) == {(top.removesuffix(".zip"),)}


def test_another_patients_archive_of_the_same_name_clears_no_problem(command):
    archive = zipped({"a.txt": HARMLESS})
    write_files(Path(), {"smith/records.zip": archive[:40], "jones/records.zip": archive})
    command("ingest {c} smith", status=1)
    command("ingest {c} jones")
    assert listed(command, "source", line="document problems {c}") == [("records.zip",)]


def test_a_case_with_a_refused_archive_is_not_fully_read(run):
    archive = zipped({"b.txt": HARMLESS})
    write_files(Path("batch"), {"P1/a.txt": HARMLESS, "P1/more.zip": archive[:40], "P2/a.txt": HARMLESS})

    def statuses():
        rows = map(json.loads, run("predict {n} --by case --format jsonl").out.splitlines())
        return {row["case"]: (row["status"], "more.zip" in row["unread"]) for row in rows if row["case"]}

    run("ingest {c} batch --folder-is-case", status=1)
    assert statuses() == {"P1": ("not fully read", True), "P2": ("nothing found", False)}
    write_files(Path("batch"), {"P1/more.zip": archive})
    run("ingest {c} batch --folder-is-case")
    assert statuses()["P1"] == ("nothing found", False)


def test_a_refused_archive_or_table_is_listed_until_it_is_mended_or_dismissed(command):
    archive = zipped({"a.txt": HARMLESS})
    write_files(Path("in"), {"b.zip": archive[:40], "notes.csv": "mrn,Befund\n1,It rained.\n"})
    assert "0 added, 0 unchanged, 0 replaced, 2 refused." in command("ingest {c} in", status=1).err
    assert sorted(listed(command, "document", "state")) == [("b.zip", "refused"), ("notes.csv", "refused")]
    write_files(Path("in"), {"b.zip": archive})
    command("ingest {c} in", status=1)
    assert listed(command, "source", line="document problems {c}") == [("notes.csv",)]
    command("document dismiss {c} notes.csv")
    assert listed(command, "document", "state") == [("b.zip/a.txt", "read")]


def test_an_import_that_is_cut_off_says_so_and_goes_on_with_its_options(command, monkeypatch):
    write_files(Path("in"), {f"{n}/a.txt": f"It rained on day {n}." for n in range(4)})
    start = Client.start_sources

    def interrupted(client, corpus, sources, **options):
        yield from start(client, corpus, sources[:1], **options)
        monkeypatch.setattr(Client, "start_sources", start)
        raise KeyboardInterrupt

    monkeypatch.setattr(Client, "start_sources", interrupted)
    told = command("ingest {c} in --pattern {case}/* --prefix w/", status=130).err
    assert "cut off" in told and "3 not sent" in told and "--pattern '{case}/*' --prefix w/" in told
    assert "cut off after 1 of 4 documents" in command("document list {c}").err
    assert "goes on with its options" in command("ingest {c} in").err
    assert listed(command, "document", "case") == [(f"w/{n}/a.txt", str(n)) for n in range(4)]
    assert listed(command, "source", line="document problems {c}") == []
