import json

import pytest

from snowsift.client import FailedPrecondition
from tests.support import UNRECORDED, write_files

RULE = "The statute provides that documentation is kept for 5 years."


def test_copies_boilerplate_wordings_and_filters(run, tmp_path):
    def rows(line):
        return list(map(json.loads, run(f"{line} --format jsonl").out.splitlines()))

    write_files(
        tmp_path / "more", {"c.txt": f"22) {RULE}", "d.txt": f"7) {RULE}\n\nNobody charted the wound care."}
    )
    run("ingest {c} more")
    shown = run("review {n}", keys="sbnbyzq").out
    assert "Your answer covers 2 sentences in 2 places" in shown and f"d.txt, page 1: 7) {RULE}" in shown
    assert shown.count("Exclude it as boilerplate?") == 2 and not rows("boilerplate list {c}")
    assert len(rows("answer list {n} --standing")) == 3

    with pytest.raises(FailedPrecondition, match="add --force"):
        run("boilerplate add {c}", RULE)
    assert "does not override 1 answer of yes" in run("boilerplate add {c} --force", UNRECORDED).err
    run("boilerplate add {c} --force", RULE)
    newest, _ = rows("boilerplate list {c}")
    assert newest["places"] == len(rows(f"copies {{c}} {newest['sentence_id']}")) == 2
    assert {row["text"] for row in rows("wordings {n} --add")} == {"Nobody charted the wound care."}
    assert len(rows("concept list --corpus {c}")[0]["seeds"]) > 1
    run(f"boilerplate remove {{c}} {newest['id']}")
    assert len(rows("boilerplate list {c}")) == 1

    assert [row["text"] for row in rows("answer list {n} --verdict yes --text pressure")] == [UNRECORDED]
    assert [row["answer"] for row in rows("answer list {n} --origin import --limit 2 --page 2")] == [3]
    assert rows("search {c} documentation --limit 1 --page 2") == rows("search {c} documentation")[1:2]
