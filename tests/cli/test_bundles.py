"""Archives and tables of notes through the commands and the client."""

import json
from pathlib import Path

from snowsift.client import Client, InvalidArgument, TableOptions
from tests.office import docx, paragraph, relisted, zipped
from tests.support import HARMLESS, UNRECORDED, write_files

ARCHIVE = relisted(
    zipped(
        {
            "17/a.docx": docx(paragraph(UNRECORDED)),
            "18/b.rtf": rf"{{\rtf1 {HARMLESS}\page The farm has bees.}}",
            "18/locked.pdf": "x",
            "19/c.html": f"<p>{HARMLESS}</p>",
        }
    ),
    "18/locked.pdf",
    encrypted=True,
)
NOTES = f"note id;mrn;Befund;ward\r\nN1;20;{UNRECORDED};Süd\r\nN2;21;;\r\n".encode("cp1252")
COLUMNS = "--text-column befund --case-column mrn --encoding windows-1252"


def rows(result, *columns):
    return [tuple(json.loads(line)[each] for each in columns) for line in result.out.splitlines()]


def test_text_predict_and_ingest_see_the_same_documents(run):
    write_files(Path("new"), {"b.zip": ARCHIVE, "notes.csv": NOTES})
    printed = run(f"text new {COLUMNS}", status=1)
    assert rows(printed, "document", "page", "text") == [
        ("b.zip/17/a.docx", 1, UNRECORDED),
        ("b.zip/18/b.rtf", 1, HARMLESS),
        ("b.zip/18/b.rtf", 2, "The farm has bees."),
        ("b.zip/19/c.html", 1, HARMLESS),
        ("N1", 1, UNRECORDED),
    ]
    assert "b.zip/18/locked.pdf: The file is encrypted" in printed.err
    assert "notes.csv line 3: The row has no text" in printed.err

    files = f"new {COLUMNS} --pattern {{{{case}}}}/*"
    cases = {"17": "flagged", "18": "not fully read", "19": "nothing found", "20": "flagged"}
    unstored = run(f"predict {{n}} {files} --by case --format jsonl", status=1)
    assert dict(rows(unstored, "case", "status")).items() >= cases.items()
    assert (
        "4 added, 0 unchanged, 0 replaced, 1 refused, 1 unreadable"
        in run(f"ingest {{c}} {files}", status=1).err
    )
    assert dict(rows(run("predict {n} --by case --format jsonl"), "case", "status")).items() >= cases.items()

    assert "4 unchanged" in run(f"ingest {{c}} {files} --hold-out", status=1).err
    listed = rows(run("document list {c} --format jsonl"), "document", "held_out", "metadata")
    assert ("N1", True, {"ward": "Süd"}) in listed


def test_the_client_gives_each_document_s_result_or_refusal(run, server, tmp_path):
    write_files(tmp_path, {"b.zip": ARCHIVE, "notes.csv": NOTES})
    (model,), *_ = rows(run("predict {n} --format jsonl"), "model")
    concept = model.partition("/models/")[0]
    corpus = concept.partition("/concepts/")[0]
    with Client(server.address, token=server.token) as client:
        results = {source.document_id: result for source, result in client.import_all(corpus, "b.zip")}
        assert results.pop("b.zip/18/locked.pdf").reason == "FILE_ENCRYPTED"
        assert [each.document.page_count for each in results.values()] == [1, 2, 1]
        assert "encrypted" in client.document(corpus, "b.zip/18/locked.pdf").error
        assert not client.page(corpus, "b.zip/17/a.docx", 1).has_image

        options = TableOptions(text_column="Befund", case_column="mrn", encoding="windows-1252")
        (_, found), (empty, refusal) = client.predict_all(concept, "notes.csv", options)
        assert (found.summary.case_id, found.findings[0].occurrence.text) == ("20", UNRECORDED)
        assert empty.where == "notes.csv line 3" and isinstance(refusal, InvalidArgument)
