"""Deleting and promoting models, and figures that are out of date, from the command line."""

import json

import pytest

from snowsift.errors import Aborted, FailedPrecondition, InvalidArgument
from tests.cli.conftest import HELD
from tests.support import write_files


def rows(result):
    return [json.loads(line) for line in result.out.splitlines()]


def test_a_stale_rollback_is_refused_and_the_model_in_use_is_deleted_only_by_force(run, capsys):
    run("model threshold {n} --score 0.5")
    run("model promote {n} 1")
    etag = rows(run("model list {n} --format jsonl"))[0]["etag"]
    run("model promote {n} 2")
    with pytest.raises(Aborted, match="model 2 is promoted now"):
        run("model rollback {n} --etag", etag)
    with pytest.raises(FailedPrecondition, match="add --force"):
        run("model delete {n} 2")
    assert "the feed will withdraw its findings" in capsys.readouterr().err
    assert "Model 2 of n has the same file" in run("model delete {n} 1").err
    assert "with its file" in run("model delete {n} 2 --force").err
    assert rows(run("model list {n} --format jsonl")) == []


def test_an_audit_is_marked_once_an_import_has_outdated_it(run, tmp_path):
    first = run("audit {n} --held-out").out
    run("audit {n} --held-out", keys="yn" if f"> {HELD}" in first else "ny")
    figures = rows(run("audit {n} --held-out --format jsonl"))
    assert [figures[0][key] for key in ("value", "documents", "sentences", "out_of_date")] == [1, 1, 2, False]
    write_files(tmp_path, {"more/c.txt": "There is no documentation of the weather in the chart."})
    run("ingest {c} more --hold-out")
    assert rows(run("audit {n} --held-out --format jsonl")) == [
        row | {"out_of_date": True} for row in figures
    ]
    stale = run("audit {n} --held-out")
    assert stale.out.count("out of date") == 3 and "--model 1 --held-out --new" in stale.err
    assert "That audit is out of date" in run("model threshold {n} --recall 1").err
    run("audit {n} --held-out --model 1 --new", keys="n")
    fresh = rows(run("audit {n} --held-out --model 1 --format jsonl"))[0]
    assert (fresh["value"], fresh["documents"], fresh["out_of_date"]) == (0.5, 2, False)


def test_a_threshold_is_read_off_the_curve_and_its_version_is_compared(run):
    shown = run("model curve {n} --at 1 --at 0.437")
    assert "0.437 " in shown.out and "are not known" in shown.err and "--model 1 --score" in shown.err
    with pytest.raises(InvalidArgument, match="no two versions"):
        run("model compare {n}")
    strictest = rows(run("model curve {n} --at 1 --format jsonl"))[-1]
    run("model threshold {n} --score 1")
    figures = {row["figure"]: row["second"] for row in rows(run("model compare {n} --format jsonl"))}
    assert figures["Cases confirmed or flagged"] == str(strictest["cases"]) == "1"
    assert "differ on 1 of 2 cases" in run("model compare {n} 2 1").err
    (case,) = rows(run("model compare {n} --cases --format jsonl"))
    assert (case["document"], case["flagged_by"], case["text"]) == ("held/b.txt", 1, HELD)
