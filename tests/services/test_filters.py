"""A site's own paragraph filter, from the command line to the documents that it then reads."""

import csv
import io
import json

import openpyxl
import pytest

from snowsift.cli.main import app
from snowsift.errors import InvalidArgument, NotFound
from snowsift.v1.segmentation_pb2 import LabelledParagraph
from tests.segmentation.samples import FINDINGS, NOTICE, labelled
from tests.support import only_on_sqlite, put, write_files


@pytest.fixture
def run(endpoint, corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SNOWSIFT_TOKEN", endpoint.token)
    monkeypatch.chdir(tmp_path)

    def command(line):
        capsys.readouterr()
        words = ["filter", *line.format(c=corpus).split(), "--server", endpoint.address]
        assert not app(words, standalone_mode=False)
        return capsys.readouterr()

    return command


def note(number):
    return "\n\n".join([*FINDINGS[number % 4 :: 4], NOTICE.format(number), "=1+1 she said.", "Page 1 of 1"])


def reasons(client, corpus, name):
    return [each.drop_reason for each in client.read_document(corpus, name).paragraphs]


def test_export_label_train_show_and_delete(run, client, corpus, tmp_path):
    for number in range(6):
        put(client, corpus, f"{number}.txt", note(number))
    exported = run("export {c}").out
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert [(row["text"], row["rule"]) for row in rows[4:6]] == [
        ("'=1+1 she said.", ""),
        ("Page 1 of 1", "page_number"),
    ]
    for row in rows[1:]:
        row["keep"] = "No" if row["rule"] or "portal" in row["text"] else "yes"
    # As Excel saves it in much of Europe.
    with (tmp_path / "labels.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)

    assert "not saved" in run("train {c} labels.csv --dry-run").err
    with pytest.raises(NotFound, match="no trained paragraph filter"):
        run("show {c}")
    trained = run("train {c} labels.csv --format jsonl")
    assert "Left out 1 row with no label" in trained.err
    assert "23 paragraphs to keep and 12 to drop" in trained.err
    figures = [
        (r["filter"], r["text_kept"], r["noise_dropped"]) for r in map(json.loads, trained.out.splitlines())
    ]
    assert figures == [("rules", 1, 0.5), ("trained", 1, 1)]
    assert run("show {c} --format jsonl").out == trained.out

    put(client, corpus, "new.txt", note(77))
    assert reasons(client, corpus, "new.txt") == ["", "", "", "trained", "", "page_number"]
    assert reasons(client, corpus, "0.txt") == ["", "", "", "", "", "page_number"]
    # The column holds the rules' verdict, so that a second round does not learn from the first.
    again = [json.loads(line)["rule"] for line in run("export {c} new.txt --format jsonl").out.splitlines()]
    assert again == ["", "", "", "", "", "page_number"]

    run("delete {c}")
    put(client, corpus, "later.txt", note(77))
    assert "trained" not in reasons(client, corpus, "later.txt")
    with pytest.raises(NotFound, match="no trained paragraph filter"):
        run("delete {c}")


@only_on_sqlite
def test_a_filter_is_for_one_corpus_which_must_exist(run, client, corpus):
    book = openpyxl.Workbook()
    for row in [("Paragraph", "Informative"), *((each.text, each.informative) for each in labelled())]:
        book.active.append(row)
    book.save("labels.xlsx")
    with pytest.raises(NotFound):
        run("train {c}x labels.xlsx")
    assert "figures are too high" in run("train {c}x labels.xlsx --create").err
    for name, reason in ((corpus, ""), (f"{corpus}x", "trained")):
        put(client, name, "a.txt", note(77))
        assert reasons(client, name, "a.txt")[3] == reason


@only_on_sqlite
def test_the_export_is_a_steady_sample(run, client, corpus):
    with pytest.raises(InvalidArgument, match="no paragraphs"):
        run("export {c}")
    for name in "abc":
        put(client, corpus, f"{name}.txt", "\f".join(FINDINGS))
    line = "export {c} --sample 2 --pages 3 --format jsonl"
    pages = [json.loads(row)["page"] for row in run(line).out.splitlines()]
    assert (len(pages), pages[0], pages[3]) == (6, 1, 1)
    assert run(line).out == run(line).out


@only_on_sqlite
@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("text,label\nx,yes", "needs the columns `text` and `keep`"),
        ("text,keep\nx,maybe", "line 2: 'maybe' is not yes or no"),
        ("text,keep\n,yes", "line 2 has a label and no text"),
        ("text,keep,rule\nx,no,junk", "line 2: the rule must be"),
        ("text,keep,box\nx,no,10 20 300 40", "line 2: a box is"),
        ("text,keep,box\nx,no,nan 0 1", "line 2: a box is"),
        ("text,keep\nx,", "There are 0 and 0"),
        ("text,keep\nx,yes\ny,no", "at least 10 .* There are 1 and 1"),
    ],
)
def test_bad_labels_are_refused_and_leave_the_filter(run, client, corpus, tmp_path, table, message):
    before = client.train_filter(corpus, labelled())
    write_files(tmp_path, {"labels.csv": table})
    with pytest.raises(InvalidArgument, match=message):
        run("train {c} labels.csv")
    assert client.paragraph_filter(corpus) == before


@only_on_sqlite
def test_too_many_labels_are_refused(client, corpus, monkeypatch):
    monkeypatch.setattr("snowsift.segmentation.trained.training.MAX_PARAGRAPHS", 1500)
    with pytest.raises(InvalidArgument, match="at most 1,500"):
        client.train_filter(corpus, [LabelledParagraph(text="x")] * 3000)
