"""Renaming and deleting corpora and concepts from the command line."""

import pytest

from snowsift.client import FailedPrecondition, NotFound


def test_a_concept_and_its_corpus_are_renamed_and_deleted_only_by_force(run, capsys):
    run("model promote {n}")
    findings = run("predict {n} --format csv").out

    assert "Callers must now say m, or n~1." in run("concept rename {n} m").err
    run("corpus rename {c} {c}-old")
    renamed = run("predict {c}-old/m --format csv").out
    assert renamed == findings.replace("/concepts/n/", "-old/concepts/m/") != findings

    for command in ("concept delete {c}-old/m", "corpus delete {c}-old"):
        with pytest.raises(FailedPrecondition, match="add --force"):
            run(command)
        assert "Its model 1 is promoted: predictions stop" in " ".join(capsys.readouterr().err.split())
    run("concept delete {c}-old/m --force")
    assert run("concept list --corpus {c}-old --format jsonl").out == ""
    run("corpus delete {c}-old --force")
    with pytest.raises(NotFound):
        run("document list {c}-old")
