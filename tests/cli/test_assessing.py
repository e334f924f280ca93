"""Audits, evaluations, reports, and models and answers as files, from the command line."""

import json
import re

import openpyxl
import pytest

from snowsift.errors import InvalidArgument, NotFound
from tests.cli.conftest import FORMULA, HELD
from tests.support import HARMLESS, UNRECORDED, write_files


def rows(result):
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize("source", ["export", "list"])
def test_answers_come_back_as_they_stood(run, tmp_path, form, source):
    first = rows(run("answer export {n} --format jsonl"))[0]["sentence_id"]
    run("answer add {n}", first, "unsure", "--note", "- see\npage 2")
    run("answer add {n}", first, "no")
    run("answer undo {n}")
    run("answer term {n} chart yes --negated")
    write_files(tmp_path, {f"out.{form}": run(f"answer {source} {{n}} --format {form}").out})
    run("concept create m --corpus {c} --seed x --definition x")
    assert "4 added" in run(f"answer import {{c}}/m out.{form}").err
    assert "0 added, 4 there already" in run(f"answer import {{c}}/m out.{form}").err
    there, here = (rows(run(f"answer export {{c}}/{name} --format jsonl")) for name in "mn")
    assert [row | {"time": 0, "origin": 0} for row in there] == [
        row | {"time": 0, "origin": 0} for row in here
    ]


def test_answers_in_a_spreadsheet_name_what_is_wrong(run, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Review, March"], [], ["Sentence", "VERDICT"], [HARMLESS, True], ["Absent.", "y"], [HELD]]:
        book.active.append(row)
    for row in [["annotator", "sentence_id", "text", "label"], ["two", 1, HARMLESS, 0], ["two", 1, HELD, 0]]:
        (book["more"] if "more" in book else book.create_sheet("more")).append(row)
    book.save(tmp_path / "a.xlsx")
    said = run("answer import {n} a.xlsx", status=1).err
    assert (
        "sheet Sheet, line 5: The corpus holds no such" in said and "3 added" in said and "1 without" in said
    )
    bad = {
        f"text;verdict\n{HELD};yes\nb;maybe": "line 3: 'maybe' is not yes",
        f'text\tverdict\n"{HELD}\tyes\nb"\tno\n': "line 2 opens a quote",
        f"term,text,verdict\npulse,{HELD},yes": "has a text and a term",
        f"text,verdict\n{HELD},1\n{HELD},0": "line 2 and bad.csv line 3 disagree",
        "text,answer\na,b": "needs a column `verdict`",
        "text,verdict\n,yes": "line 2 has a verdict, and names no",
        f'text,verdict\n"{HELD},yes\nb,no\n': "line 2 opens a quote",
    }
    for content, message in bad.items():
        with pytest.raises(InvalidArgument, match=message):
            run("answer import {n}", str(write_files(tmp_path, {"bad.csv": content}) / "bad.csv"))
    assert len(rows(run("answer list {n} --format jsonl"))) == 6


def test_an_audit_is_resumed_and_moves_the_threshold(run):
    left = run("audit {n} --held-out", keys="uzz")
    assert "--model 1 --held-out" in left.err and "no answer in this sitting" in left.err
    assert len(rows(run("answer export {n} --format jsonl"))) == 3
    (shown,) = set(re.findall("^> (.*)", left.out, re.MULTILINE)[::2])
    run("audit {n} --held-out", keys="yn" if shown == HELD else "ny")
    assert [(row["measure"], row["value"]) for row in rows(run("audit {n} --held-out --format jsonl"))] == [
        ("precision", 1),
        ("recall", 1),
        ("prevalence", 0.5),
    ]
    assert "tuned on that audit" in run("model threshold {n} --recall 0.9").err
    run("model promote {n} 1")
    run("model promote {n}")
    assert "Model 1 of" in run("model rollback {n}").err


def test_both_kinds_of_labelled_set_are_measured_and_reach_the_report(run, tmp_path):
    files = {
        "sentences.csv": f"\ufeffText;Label\r\n{HELD};1\r\nIt rained all day.;0\r\nWho knows.;unsure\r\n",
        "passages.tsv": "File\tPassage\nheld\\b.txt\tno documentation of the pulse\nheld/b.txt\tA stamp.\n",
    }
    write_files(tmp_path, files)
    sentences, passages = (run("evaluate {n} --format jsonl", name) for name in files)
    assert [rows(each)[1]["value"] for each in (sentences, passages)] == [1, 0.5]
    assert "passages.tsv line 3: Not all of it" in passages.err
    for content, message in {
        "gold\na,b,1\na,c,0": "looks like labels",
        "label\na,b,1": "Every sentence",
    }.items():
        write_files(tmp_path, {"bad.csv": f"document,text,{content}"})
        with pytest.raises(InvalidArgument, match=message):
            run("evaluate {n} bad.csv")
    run("report {n}")
    assert "counted as missed: 1" in (tmp_path / "n-1.html").read_text()


def test_a_share_is_held_out_and_released(run):
    assert "has 2 held out" in run("document hold-out {c} --share 1").err
    assert "has 1 held out" in run("document hold-out {c} a.txt --release").err


def test_a_model_file_makes_its_concept_at_another_site(run):
    run("model export {n} n.zip")
    with pytest.raises(NotFound, match="add --corpus"):
        run("model import elsewhere n.zip")
    run("model import elsewhere n.zip --corpus site")
    assert [row["text"] for row in rows(run("predict elsewhere in/held --format jsonl"))] == [HELD]


def test_terms_are_reviewed_with_their_polarity(run):
    run("concept create m --corpus {c} --recipe rules --seed documentation --seed bees --definition x")
    assert "1 term accepted and 1 rejected" in run("review {c}/m", keys="yzgn").err
    run("train {c}/m")
    assert {row["text"] for row in rows(run("predict {c}/m --format jsonl"))} == {UNRECORDED, FORMULA, HELD}
