import csv
import io
import json
import os
import pty
import re
import subprocess
import sys
import termios

import pytest

from snowsift.client import Client
from tests import pages
from tests.support import HARMLESS, UNRECORDED, eventually, letter_texts, write_files


def test_the_whole_job_from_the_command_line(snowsift, tmp_path, request):
    formula = "=1+1 and [bold]no documentation[/bold] of the dose was kept."
    folder = write_files(
        tmp_path / "in",
        letter_texts() | {"case-9/odd.txt": formula, "case-9/bad.pdf": b"", ".DS_Store": b"\0"},
    )
    first = snowsift("ingest", "claims", folder, tmp_path / "missing.pdf", "--pattern", "{case}/*", status=1)
    assert re.search(r"bad\.pdf: .*empty", first.stderr) and "missing.pdf: No such file" in first.stderr
    assert "13 added" in first.stderr and first.stdout == ""
    # From here one process serves the store, so that each command starts quickly.
    request.addfinalizer(Client(home=snowsift.home).close)
    assert "13 unchanged" in snowsift("ingest", "claims", folder, status=1).stderr

    assert "nearest in meaning" in snowsift.create_concept("claims", "--seed", "charting was omitted").stderr
    assert "answered yes" in snowsift("train", "unrecorded", status=1).stderr
    asked = snowsift("review", "unrecorded", keys="y\nn\nz\nyes\nu\nq\n")
    shown = re.findall("^> (.*)", asked.stdout, re.MULTILINE)
    assert shown[3] == shown[1] and "nearest in meaning" in asked.stderr
    assert re.findall("^> (.*)", snowsift("review", "unrecorded").stdout, re.MULTILINE) == shown[-1:]
    assert [row["verdict"] for row in snowsift.rows("answer", "list", "unrecorded")] == [
        "yes",
        "no",
        "",
        "yes",
        "unsure",
    ]

    (odd,) = snowsift.rows("search", "claims", "dose was kept")
    snowsift("answer", "add", "unrecorded", odd["sentence_id"], "yes")
    assert snowsift.rows("train", "unrecorded")[0]["version"] == 1
    assert formula in snowsift("predict", "unrecorded").stdout
    cases = {
        row["case"]: row
        for row in csv.DictReader(
            io.StringIO(snowsift("predict", "unrecorded", "--by", "case", "--format", "csv").stdout)
        )
    }
    assert (len(cases), cases["case-9"]["status"], cases["case-9"]["text"]) == (8, "confirmed", f"'{formula}")

    new = write_files(tmp_path / "new", {"a.txt": f"{HARMLESS} {shown[0]}", "b.txt": HARMLESS, "c.png": b""})
    rows = snowsift.rows("predict", "unrecorded", new, "--by", "document", status=1)
    assert [(row["document"], row["status"]) for row in rows] == [
        ("a.txt", "flagged"),
        ("b.txt", "nothing found"),
        ("c.png", "not fully read"),
    ]


def test_text_prints_sentences_and_stores_nothing(snowsift, tmp_path):
    write_files(tmp_path / "in", {"a.txt": f"\ufeff{HARMLESS}\r\n\f{UNRECORDED}\r\n"})
    pages.write_image(tmp_path / "in" / "b.png", UNRECORDED)
    assert [json.loads(line) for line in snowsift("text", "in").stdout.splitlines()] == [
        {"document": "a.txt", "page": 1, "start": 0, "end": 44, "text": HARMLESS, "section": ""},
        {"document": "a.txt", "page": 2, "start": 46, "end": 117, "text": UNRECORDED, "section": ""},
        {"document": "b.png", "page": 1, "start": 0, "end": 71, "text": UNRECORDED, "section": ""},
    ]
    assert not snowsift.home.exists()


def test_a_terminal_review_takes_single_keys_and_a_pipe_refuses_nonsense(snowsift, tmp_path):
    snowsift("ingest", "claims", write_files(tmp_path / "in", {"a.txt": f"{UNRECORDED} {HARMLESS}"}))
    snowsift.create_concept("claims")
    assert "not an answer" in snowsift("review", "unrecorded", keys="maybe\ny\n", status=1).stderr
    ours, theirs = pty.openpty()
    process = snowsift.start("review", "unrecorded", stdin=theirs, stdout=theirs)
    for key in (b"x", b"Y", b"n"):
        seen = b""
        while b"quit" not in seen:
            seen += os.read(ours, 4096)
        eventually(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
        os.write(ours, key)
    assert "1 yes, 1 no and 0 unsure are saved" in process.communicate()[1]


@pytest.mark.slow
def test_the_demo_ends_in_the_table_of_cases_and_says_that_it_is_scripted(snowsift):
    output = snowsift("demo", "demo").stdout
    assert (
        "fictional" in output
        and "a script answers" in output
        and "ingest claims /path/to/your/folder" in output
    )
    assert re.search(r"case-201/\S+ +flagged", output) and re.search(r"case-202/\S+ +nothing found", output)
    assert re.search(r"case +date +fall +undocumented", output)
    assert re.search(r"case-102 +2023-12-13 +confirmed +confirmed", output)
    counted = re.findall(r"^fall +(\S+) +\d+ +(?:\d+ to \d+|exact) +(\d+)", output, re.MULTILINE)
    assert counted == [*((str(year), "9") for year in range(2022, 2026)), ("(all)", "36")]


def test_the_command_starts_without_its_heavy_libraries():
    code = "import sys, snowsift.cli.main, snowsift.app; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"tensorflow", "torch", "sklearn", "onnxruntime", "celery", "alembic"} & set(loaded)
