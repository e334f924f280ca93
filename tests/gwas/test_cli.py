"""`snowsift gwas`, as a curator runs it, on the store that the demo leaves."""

import csv
import json

import pytest

from snowsift.cli.gwas import curating
from snowsift.cli.gwas.sending import ArticleReporter
from snowsift.client import Client
from snowsift.demo import gwas as demo
from tests.support import Command, write_files

NEW = str(demo.FIRST_PMID + demo.ARTICLES + 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def shown(folder):
    return Command(folder / "unused")("gwas", "demo", folder)


@pytest.fixture(scope="module")
def snowsift(folder, shown):
    # One process serves the store throughout, so that each command starts quickly.
    with Client(home=folder / "home"):
        yield Command(folder / "home")


def curated(tables="fictional", articles="fictional/articles"):
    return (
        "--articles",
        articles,
        "--studies",
        f"{tables}/studies.tsv",
        "--ancestry",
        f"{tables}/ancestry.tsv",
    )


def test_the_demo_finds_the_planted_row_and_says_what_it_is(shown):
    assert "fictional" in shown.stdout and "No accuracy figure" in shown.stdout
    doubts = [line for line in shown.stdout.splitlines() if "ancestry.tsv" in line and "GCST" in line]
    assert all(demo.WRONG_PMID in line for line in doubts) and demo.WRONG_ANCESTRY in " ".join(doubts)
    assert "1 article without rows in the tables" in shown.stderr and demo.UNCURATED_PMID in shown.stderr
    assert NEW in shown.stdout and "gwas train mine" in shown.stdout


def test_extract_prints_a_line_an_article_and_tables_that_are_read_back(snowsift, folder):
    text = demo.plain_text(demo.study(NEW))
    write_files(folder / "odd", {"empty.txt": "", "nameless.txt": text, f"{NEW}.txt": text})
    done = snowsift("gwas", "extract", "demo", "fictional/new", "odd", "absent", "--tables", "out", status=1)
    for said in ["odd/empty.txt: ", "absent: No such", "1 article without a PubMed id", "of an earlier one"]:
        assert said in done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(lines) == demo.NEW_ARTICLES + 2
    first, study = lines[0], demo.study(NEW)
    assert list(first)[:4] == ["pmid", "traits", "samples", "evidence"]
    assert (first["pmid"], first["traits"][0], first["terms"][0]["uri"]) == (
        NEW,
        study.trait.name,
        study.trait.uri,
    )
    assert first["samples"] == [
        {
            "stage": stage,
            "ancestry": group.ancestry,
            "individuals": size,
            "countries": [group.curated_country],
        }
        for stage, group, size in study.samples
    ]
    trait, sample = first["evidence"]["traits"][0], first["evidence"]["samples"][0]
    for backed in (trait, sample, sample["individuals"], *sample["countries"]):
        assert 0 < backed["confidence"] <= 1 and backed["passages"][0]["text"]

    checked = snowsift("gwas", "check", *curated("out", "fictional/new"))
    assert f"to recheck in {demo.NEW_ARTICLES} articles" in checked.stderr
    assert (
        "exists already"
        in snowsift("gwas", "extract", "demo", "odd", "--tables", "fictional", status=1).stderr
    )


def test_an_articles_text_stays_text_in_a_spreadsheet(snowsift, folder):
    write_files(folder, {"77.txt": "=1+1 \x1b[2J in asthma\n\nAbstract\n\nWe studied asthma in Japan."})
    done = snowsift("gwas", "extract", "demo", "77.txt", "--format", "csv", "--tables", "sheet")
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert row["title"].startswith("'=1+1") and "\x1b" not in done.stdout
    assert "\t'=1+1" in (folder / "sheet" / "studies.tsv").read_text()


def test_label_prints_passages_and_voters_and_leaves_nothing(snowsift, folder):
    rows = snowsift.rows("gwas", "label", *curated(), "--voters", "voters.csv")
    voters = list(csv.DictReader((folder / "voters.csv").read_text().splitlines()))
    assert {(row["committee"], name) for row in rows for name in row["votes"]} == {
        (each["committee"], each["voter"]) for each in voters
    }
    assert {"majority", "probability", "cost", "text"} <= set(rows[0]) and 0 <= float(voters[0]["error"]) <= 1
    last = snowsift.rows("operation", "list", "gwas")[0]
    assert (last["kind"], last["done"], last["total"]) == ("gwas-label", 3, 3)
    assert not [path for path in folder.glob("home/blobs/corpora/*/work/**/*") if path.is_file()]


def test_evaluate_holds_out_each_article_once(snowsift, folder):
    options = "--recipe", "paper", "--folds", 2, "--extractions", "held.jsonl"
    (row,) = snowsift.rows("gwas", "evaluate", *curated(), *options)
    assert row["articles"] == row["trait_articles"] == demo.ARTICLES and 0 < row["micro_f1"] <= 1
    held = [json.loads(line)["pmid"] for line in (folder / "held.jsonl").read_text().splitlines()]
    assert sorted(held) == [str(demo.FIRST_PMID + number) for number in range(demo.ARTICLES)]
    last = snowsift.rows("operation", "list", "gwas")[0]
    assert (last["kind"], last["state"], last["done"]) == ("gwas-evaluate", "done", 2)


def test_an_ancestry_table_of_other_articles_is_refused(snowsift, folder):
    write_files(folder, {"other.csv": "PUBMEDID,STAGE,BROAD ANCESTRAL CATEGORY\n7,initial,European\n"})
    failed = snowsift("gwas", "train", "demo", *curated()[:4], "--ancestry", "other.csv", status=1)
    assert "ancestry table's PubMed ids" in failed.stderr


def test_a_failed_training_still_lists_its_articles_and_models_move(snowsift):
    few = curated(articles=f"fictional/articles/{demo.FIRST_PMID}.nxml")
    failed = snowsift("gwas", "train", "demo", *few, "--articles", "fictional/new", status=1)
    assert (
        f"{demo.NEW_ARTICLES} articles without rows" in failed.stderr
        and "10" in failed.stderr.splitlines()[-1]
    )
    snowsift("gwas", "export", "demo", "demo.zip")
    snowsift("gwas", "import", "copy", "demo.zip")
    listed = [(row["name"], row["version"], row["imported"]) for row in snowsift.rows("gwas", "list")]
    assert listed == [("demo", 1, False), ("copy", 1, True)]


def test_a_folder_is_read_as_its_archive_would_be(tmp_path):
    read = ["1.nxml", "2.pdf", "PMC7/nihms7.nxml", "more.tar", "more.txt", "rows.pdf"]
    skipped = ["1.pdf", "PMC7/f1.jpg", "PMC7/main.pdf", "PMC7/supplement.docx", "README.txt", "rows.txt"]
    root = tmp_path / ".hidden"
    write_files(root, dict.fromkeys(read + skipped, "text"))
    assert ArticleReporter().files([root], [root / "rows.txt"]) == [root / name for name in read]
    assert ArticleReporter().files([root / "PMC7", root / "1.pdf"]) == [
        root / "PMC7/nihms7.nxml",
        root / "1.pdf",
    ]


def test_a_value_that_an_articles_rows_share_is_shown_once():
    rows = [("1", "a line 2", "G1", "77"), ("1", "a line 3", "G1", "5"), ("1", "a line 4", "G2", "77")]
    rows += [("1", "b line 2", "", "77"), ("2", "a line 5", "G3", "77")]
    keys = ("pmid", "where", "accession", "value", "column")
    shown = curating.merged(dict(zip(keys, (*row, "SIZE"), strict=True)) for row in rows)
    assert [tuple(row.values())[:4] for row in shown] == [
        ("1", "a lines 2, 4", "G1, G2", "77"),
        rows[1],
        *rows[3:],
    ]
