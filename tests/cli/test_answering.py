"""Answers at one place, corrections, settlements and a new definition, from the command line."""

import json

import pytest

from snowsift.client import Client, FailedPrecondition, InvalidArgument
from snowsift.text.identity import sentence_id
from tests.support import UNRECORDED, write_files

FORM = "The patient was asked about smoking.\n\nNone.\n\nThe chart was searched for the consent.\n\nNone."


def exported(run, name, *columns):
    rows = map(json.loads, run(f"answer export {{c}}/{name} --format jsonl").out.splitlines())
    return [tuple(row[column] for column in columns) for row in rows]


def test_two_places_of_a_reply_are_named_exported_and_imported(run, tmp_path):
    write_files(tmp_path / "forms", {"ann.txt": FORM, "bob.txt": FORM})
    run("ingest {c} forms")
    add = f"answer add {{n}} {sentence_id('None.')}"
    for vague in ("", "--document bob.txt"):
        with pytest.raises(InvalidArgument, match="--index"):
            run(f"{add} yes {vague}")
    assert "this place alone: bob.txt" in run(f"{add} yes --document bob.txt --index 3").err
    run(f"{add} no --document bob.txt --index 1")
    write_files(tmp_path, {"out.csv": run("answer export {n}").out})
    run("concept create m --corpus {c} --seed x --definition x")
    assert "5 added" in run("answer import {c}/m out.csv").err
    there, here = (exported(run, name, "document", "anchor", "verdict", "place_only") for name in "mn")
    assert there == here and len(set(there[3:])) == 2


def test_a_change_is_told_and_old_answers_are_offered_again(run):
    add = f"answer add {{n}} {sentence_id(UNRECORDED)}"
    run(f"{add} yes --note kept")
    assert "Changed yes to no" in run(f"{add} no").err
    assert exported(run, "n", "verdict", "note")[-1] == ("no", "kept")
    assert "The answer is yes again" in run("answer undo {n}").err
    said = " ".join(run("concept update {n} --definition Narrower.").err.split())
    assert "3 answers" in said and "--recheck" in said
    result = run("review {n} --recheck", keys="nyn")
    assert "Under the earlier definition: yes" in result.out and "No answer is left" in result.err
    assert exported(run, "n", "verdict", "origin") == [(each, "recheck") for each in ("no", "yes", "no")]


def test_another_person_s_settlement_is_overruled_only_knowingly(run, server):
    concept = json.loads(run("concept list --corpus {c} --format jsonl").out)["corpus"] + "/n"
    with Client(server.address, token=server.token, user="judge") as judge:
        judge.answer(concept, sentence_id(UNRECORDED), "no")
        etag = judge.answer(concept, sentence_id(UNRECORDED), "no", settles=True).etag
        settle = f"answer add {{n}} {sentence_id(UNRECORDED)} yes --settles"
        with pytest.raises(FailedPrecondition, match=f"judge has already settled this as no.*{etag}"):
            run(settle)
        run(f"{settle} --etag {etag}")
        assert judge.concept(concept).tally.yes == 2
