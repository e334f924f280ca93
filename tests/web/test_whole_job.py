"""From files to an exported table by keyboard, with two reviewers and a server that is killed on the way."""

import csv
import io
from collections import Counter

import openpyxl
import pytest
from playwright.sync_api import expect

from snowsift.demo import letters
from snowsift.demo.letters import is_lack_of_documentation
from snowsift.snowball.sharing import is_doubled
from tests.support import DEFINITION, HARMLESS, SEEDS, letter_texts, write_files

pytestmark = pytest.mark.slow
CONCEPT, BUDGET = "corpora/claims/concepts/undocumented", 60
SCANNED = letters.load_letters(new=True)[0].positives[0]


def test_the_whole_job(arrive, site, client, tmp_path):
    first = arrive("Reviewer A")
    import_documents(first, tmp_path)
    describe_concept(first)
    second = arrive("Reviewer B")
    second.follow("Review undocumented")
    review_through_a_crash(first, second, site, client)
    settle(first, second, client)
    train_and_audit(first, client)
    correct_and_export(first, second, client)
    promote_and_roll_back(first, client)
    log = site.log.read_text()
    assert "Traceback" not in log and not any(text in log for text in first.asked)


def import_documents(person, tmp_path):
    folder = write_files(tmp_path / "letters", letter_texts() | {"300/cut.pdf": b"%PDF-1.7\n"})
    page = letters.draw_page(f"{HARMLESS}\n\n{SCANNED}", footer="Page 1 of 1")
    letters.save_scan(folder / "300" / "scan.png", [page])
    person.fill("Name of the corpus", "claims")
    person.inspect("home")
    person.follow("Make the corpus")
    person.sees("There are no documents yet")
    person.use("Cases, types and dates")
    person.tick("Each file's folder is its case")
    person.inspect("documents-empty")
    person.choose("Choose a folder", folder)
    person.sees(f"{len(letter_texts()) + 2} documents in", "#preview")
    person.use(f"Add {len(letter_texts()) + 2} documents")
    person.sees(f"{len(letter_texts()) + 1} documents with")
    person.sees("sentences, and 1 that could not be read")
    person.sees("1 file could not be read in full")
    person.sees("300/cut.pdf: The PDF is truncated")
    person.inspect("documents")

    person.follow("300/scan.png")
    person.sees("Page 1 of 1", "p.dropped")
    assert person.page.locator("rect.dropped").count() == 1
    assert person.page.locator(".scan img").evaluate("image => image.naturalWidth") > 0
    person.inspect("document")


def describe_concept(person):
    person.follow("Concepts")
    person.follow("Describe a concept")
    person.fill("Name", "undocumented")
    person.fill("Definition", DEFINITION)
    person.fill("Seed phrases", "\n".join([*SEEDS, "zebra crossing"]))
    expect(person.page.locator("#seeds li", has_text="zebra crossing")).to_contain_text("0 sentences")
    suggested = person.page.locator("[data-phrase]").first
    phrase = suggested.get_attribute("data-phrase")
    person.reach(suggested)
    person.press("Enter")
    assert person.field("Seed phrases").input_value().split("\n")[-2] == phrase
    person.sees(phrase, "#seeds ul >> nth=0")
    person.inspect("concept")
    person.fill("Seed phrases", "\n".join(SEEDS))
    person.fill("Budget of answers", str(BUDGET))
    person.fill("Percent answered twice", "25")
    person.follow("Start the review")


def review_through_a_crash(first, second, site, client):
    first.sees(DEFINITION, "#definition")
    first.answer(8)
    second.answer(3)
    first.saved()
    second.saved()
    first.sees("Positives found", "#progress")
    expect(first.page.locator("#passage :is(mark, .found)").first).to_be_attached()
    first.inspect("review")

    site.kill()
    first.answer(2)
    first.sees("2 answers kept in this browser", "#unsent")
    first.inspect("review-unreachable")
    site.start()
    first.saved()
    expect(first.page.locator("#unsent")).to_be_empty()
    assert [each.occurrence.text for each in client.answers(CONCEPT) if each.reviewer == "Reviewer A"] == (
        first.asked
    )

    slips = []

    def contrary(text):
        """Wrong on the first sentence that the other has answered."""
        if text in first.asked and not slips:
            slips.append(text)
        return is_lack_of_documentation(text) != (text in slips)

    for _ in range(3):
        first.answer(12)
        second.answer(12, contrary)
    while client.review_progress(CONCEPT).waiting_count or client.concept(CONCEPT).tally.spent < BUDGET:
        for person, verdict in ((first, is_lack_of_documentation), (second, contrary)):
            person.page.reload()
            person.answer(verdict=verdict)
    first.page.reload()
    first.sees(f"All {BUDGET} answers are in")
    first.inspect("review-ended")
    given = Counter((each.reviewer, each.occurrence.text) for each in client.answers(CONCEPT))
    assert given == Counter(
        [*(("Reviewer A", text) for text in first.asked), *(("Reviewer B", text) for text in second.asked)]
    )
    assert set(given.values()) == {1} and len({*first.asked, *second.asked}) == BUDGET


def settle(first, second, client):
    twice = set(first.asked) & set(second.asked)
    shown = [each.occurrence for each in client.answers(CONCEPT)]
    assert twice == {each.text for each in shown if is_doubled(each.sentence_id, 0.25)}
    first.follow("Agreement")
    first.sees(f"Two reviewers answered on {len(twice)} sentences, and agreed on {len(twice) - 1}")
    first.sees(f"Kappa {client.review_progress(CONCEPT).kappa:.2f}")
    first.sees("1 disagreement to settle")
    first.inspect("agreement")
    right = "Yes" if is_lack_of_documentation(first.page.locator("mark").inner_text()) else "No"
    first.use(right, ".judged")
    first.sees("0 disagreements to settle")
    first.follow("History")
    assert first.page.locator("#history tbody tr").count() == 3
    first.inspect("history")


def train_and_audit(person, client):
    person.follow("Models")
    person.inspect("models-empty")
    person.use("Train a model")
    person.sees("Model 1", "h1")
    person.inspect("model")
    person.follow("Read the report")
    person.sees("undocumented", "h1")
    # The report may run no script, so axe is given a copy.
    report = person.page.content()
    person.page.goto("about:blank")
    person.page.set_content(report)
    person.inspect("report")
    person.open(f"{CONCEPT}/models/1")

    person.fill("Sentences to draw", "30")
    person.follow("Start an audit")
    person.question()
    person.inspect("audit")
    person.answer()
    person.sees("The audit is complete")
    [audit] = client.audits(CONCEPT, 1)
    person.sees(f"{audit.precision.value:.0%}", "#question tbody tr >> nth=0")
    person.inspect("audit-ended")

    person.follow("Set the threshold")
    person.follow("Choose a threshold")
    person.sees("measured by audit 1 of model 1")
    person.reach(person.field("Threshold"))
    person.press("ArrowRight")
    person.follow("Make a version with this threshold")
    assert client.model(CONCEPT, 2).tuned_on == audit.name
    person.sees("It is model 1 with another threshold")
    person.follow("Promote model 2")
    assert client.model(CONCEPT, "promoted").version == 2


def correct_and_export(person, other, client):
    person.follow("Findings")
    person.sees(f"{len(list(client.findings(CONCEPT)))} findings", "h1")
    person.inspect("findings")
    listed = person.page.locator(".finding .quote").all_inner_texts()
    wrong = next(text for text in listed if text not in (*other.asked, SCANNED))
    person.use("Wrong", f".finding >> nth={listed.index(wrong)}")
    person.saved()
    assert wrong not in [each.occurrence.text for each in client.findings(CONCEPT)]
    contested = next(text for text in listed if text in other.asked and text != SCANNED)
    person.use("Wrong", f".finding >> nth={listed.index(contested)}")
    person.sees("Reviewers disagree on 1 sentence")

    person.use("Filter by")
    person.fill("Case", "300")
    person.follow("Apply the filter")
    expected = [each.occurrence.text for each in client.findings(CONCEPT) if each.case_id == "300"]
    assert SCANNED in expected
    assert sorted(person.page.locator(".finding .quote").all_inner_texts()) == sorted(expected)
    person.inspect("findings-filtered")
    exported = csv.DictReader(io.StringIO(person.download("Export CSV").decode("utf-8-sig")))
    assert sorted(row["text"] for row in exported) == sorted(expected)

    person.follow("300/scan.png, page 1", f".finding:has-text({SCANNED[:30]!r})")
    assert person.page.locator("mark").inner_text() == SCANNED.rstrip(".")
    assert person.page.locator("rect.found").count()
    person.inspect("finding-on-its-page")
    person.page.go_back()

    person.follow("Clear the filter")
    person.follow("By document")
    person.sees("not fully read", "tr:has-text('cut.pdf')")
    person.inspect("findings-by-document")
    person.follow("By case")
    person.inspect("findings-by-case")
    head, *rows = openpyxl.load_workbook(io.BytesIO(person.download("Export XLSX"))).active.values
    cases = {name.split("/")[0] for name in letter_texts()} | {"300"}
    assert sorted(row[head.index("case")] for row in rows) == sorted(cases)


def promote_and_roll_back(person, client):
    person.follow("Models")
    person.use("Train a model")
    person.sees("Model 3", "h1")
    person.sees(f"It learned from {client.concept(CONCEPT).tally.yes} yes")
    person.follow("Promote model 3")
    person.follow("all models")
    person.inspect("models")
    person.follow("Roll back to model 2")
    person.sees("Model 2 is promoted again")
    assert client.model(CONCEPT, "promoted").version == 2
