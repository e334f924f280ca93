"""Embedded commands that are killed, or that share one store."""

import sqlite3
from contextlib import closing

import pytest

from snowsift.client import Client
from tests import pages
from tests.support import UNRECORDED, Command, eventually, letter_texts, sentences_of, write_files

pytestmark = pytest.mark.slow


def count(home, query):
    try:
        with closing(sqlite3.connect(f"file:{home}/snowsift.db?mode=ro", uri=True)) as database:
            return database.execute(query).fetchone()[0] or 0
    except sqlite3.OperationalError:
        return 0


def contents(home):
    with Client(home=home) as client:
        assert list(client.operations("claims", running=True)) == []
        hits = sorted(hit.occurrence.text for hit in client.search("claims", "the"))
        return sentences_of(client, "claims"), hits, count(home, "SELECT count(*) FROM changes")


def test_an_import_killed_twice_ends_like_a_clean_one(snowsift, tmp_path):
    folder = write_files(tmp_path / "in", letter_texts())
    words = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis"]
    pages.write_tiff(folder / "a-long-scan.tif", [f"The {word} was seen near the ward." for word in words])
    clean = Command(tmp_path / "clean")
    clean("ingest", "claims", folder)

    for under_way in (
        "SELECT count(*) FROM documents",
        "SELECT max(done_count) FROM jobs WHERE total_count = 9",
    ):
        process = snowsift.start("ingest", "claims", folder)
        eventually(lambda: count(snowsift.home, under_way))  # noqa: B023
        process.kill()
        process.communicate()
        assert count(snowsift.home, "SELECT count(*) FROM jobs WHERE state != 'done'")
    snowsift("ingest", "claims", folder)
    assert contents(snowsift.home) == contents(clean.home)


def next_question(process):
    while not (line := process.stdout.readline()).startswith("> "):
        assert line, process.stderr.read()
    return line[2:].rstrip("\n")


def press(process, key):
    process.stdin.write(f"{key}\n")
    process.stdin.flush()


def test_a_killed_review_keeps_every_answer_that_it_moved_past(snowsift, tmp_path):
    snowsift("ingest", "claims", write_files(tmp_path / "in", letter_texts()))
    snowsift.create_concept("claims")
    answered, waiting = [], None
    for length in (3, 9, 2):
        process = snowsift.start("review", "unrecorded")
        question = next_question(process)
        assert waiting in (None, question)
        for turn in range(length):
            answered.append((question, ["yes", "no"][turn % 2]))
            press(process, answered[-1][1])
            question = waiting = next_question(process)
        process.kill()
        process.communicate()
    assert [
        (row["text"], row["verdict"]) for row in snowsift.rows("answer", "list", "unrecorded")
    ] == answered


def test_commands_share_a_store_and_a_guest_takes_over_from_a_killed_host(snowsift, tmp_path):
    server = snowsift.start("serve", "--listen", "127.0.0.1:0")
    address = server.stderr.readline().split()[-1]
    assert "Another snowsift process" in snowsift("serve", "--listen", "127.0.0.1:0", status=1).stderr
    token = snowsift("token", "create", "guest").stdout.strip()
    snowsift("role", "grant", "claims", "user:guest", "admin")
    elsewhere = Command(tmp_path / "elsewhere", SNOWSIFT_TOKEN=token)
    elsewhere(
        "ingest",
        "claims",
        write_files(tmp_path / "in", {"a.txt": f"{UNRECORDED} It rained."}),
        "--server",
        address,
    )
    assert not elsewhere.home.exists()
    snowsift.create_concept("claims")
    review = snowsift.start("review", "unrecorded")
    assert next_question(review) == UNRECORDED
    server.kill()
    server.communicate()
    assert "1 yes, 1 no" in review.communicate("y\nn\n")[1]
