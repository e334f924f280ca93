"""Two people sign in at an OIDC provider, and do a whole job at once on the cluster's page."""

import csv
import io
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from deploy.browser import launched
from deploy.cluster.processes import Page
from snowsift.demo import letters
from snowsift.demo.letters import is_lack_of_documentation
from tests.support import DEFINITION, HARMLESS, SEEDS, UNRECORDED, letter_texts, write_files
from tests.web.browsing import Person
from tests.web.stocking import CUT_PDF

pytestmark = pytest.mark.slow
CORPUS = "corpora/on-the-page"
CONCEPT = f"{CORPUS}/concepts/unrecorded"


@pytest.fixture
def people(cluster, client, oidc, tmp_path):
    client.grant(CORPUS, "group:leads", "admin")
    client.grant(CORPUS, "group:nurses", "reviewer")
    page = Page(tmp_path / "web", cluster.processes["gateway"], cluster.home, **oidc)
    with page, launched() as browser:
        both = [Person(browser, SimpleNamespace(url=f"http://{page.url}"), "") for _ in range(2)]
        for person, name in zip(both, ("lead", "nurse"), strict=True):
            # The provider's own page asks another host for its styles.
            person.page.route("https://**/*", lambda route: route.abort())
            person.open("/")
            person.control("Sign in with your work account").click()
            person.control(name).click()
            person.sees(f"{name}@example.org", "header")
            person.page.unroute("https://**/*")
            person.faults.clear()
        yield both
        assert not [fault for person in both for fault in person.faults]
    assert "Traceback" not in page.log.read_text()


def test_two_people_do_the_whole_job_at_once(people, client, tmp_path):
    lead, nurse = people
    import_documents(lead, nurse, tmp_path)
    review(lead, nurse, client)
    train_and_dispute(lead, nurse, client)
    verify_and_leave(lead, nurse, client)


def import_documents(lead, nurse, tmp_path):
    texts = {name.replace("/", "_"): text for name, text in list(letter_texts().items())[:4]}
    folder = write_files(
        tmp_path / "letters", texts | {"7_note.txt": HARMLESS, "8_note.txt": HARMLESS, "9_cut.pdf": CUT_PDF}
    )
    letters.save_scan(folder / "9_scan.png", [letters.draw_page(UNRECORDED)])
    lead.control("Make the corpus").click()
    lead.control("Cases, types and dates").click()
    lead.field("Pattern of the paths").fill("{case}_{type}.*")
    lead.field("Choose files").set_input_files(sorted(folder.iterdir()))
    lead.control("Add 8 documents").click()
    lead.sees("7 documents with")
    nurse.open(f"{CORPUS}/documents?type=SCAN+")
    nurse.control("9_scan.png", "#listed").click()
    nurse.sees("blood pressure", ".paper")
    assert nurse.page.locator(".scan img").evaluate("image => image.decode().then(() => image.naturalWidth)")


def review(lead, nurse, client):
    nurse.open(f"{CORPUS}/new-concept")
    for label, text in (("Name", "unrecorded"), ("Definition", DEFINITION), ("Seed", "\n".join(SEEDS))):
        nurse.field(label).fill(text)
    nurse.sees("blood pressure", "#seeds")
    nurse.control("Start the review").click()
    nurse.question()
    lead.open(f"{CONCEPT}/review")
    for _ in range(8):
        for person in (nurse, lead):
            person.answer(1)
    for person in (nurse, lead):
        person.saved()
    given = [(each.reviewer.partition("@")[0], each.occurrence.text) for each in client.answers(CONCEPT)]
    asked = [*(("lead", text) for text in lead.asked), *(("nurse", text) for text in nurse.asked)]
    assert sorted(given) == sorted(asked) and len({text for _, text in given}) == 16

    nurse.press("/")
    nurse.page.keyboard.type("blood pressure in the chart\n")
    nurse.sees("9_scan.png", "#hits")


def train_and_dispute(lead, nurse, client):
    nurse.open(f"{CONCEPT}/models")
    nurse.control("Train a model").click()
    nurse.sees("Model 1", "h1")
    lead.open(f"{CONCEPT}/models/1")
    lead.control("Promote model 1").click()
    lead.sees("Model 1 is promoted")

    lead.open(f"{CONCEPT}/findings")
    listed = lead.page.locator(".finding .quote").all_inner_texts()
    assert sorted(listed) == sorted(each.occurrence.text for each in client.findings(CONCEPT))
    exported = csv.DictReader(io.StringIO(lead.download("Export CSV").decode("utf-8-sig")))
    assert [row["text"] for row in exported] == listed
    text = next(filter(is_lack_of_documentation, nurse.asked))
    row = lead.page.locator(".finding", has_text=text).filter(has_text="confirmed").first
    row = lead.page.locator(f".finding:has(#{row.locator('[data-live]').get_attribute('id')})")
    row.get_by_role("button", name="Wrong").click()
    expect(row).to_contain_text("nurse@example.org said yes. You said no.")
    nurse.open(f"{CONCEPT}/agreement")
    nurse.control("Yes", ".judged").click()
    nurse.sees("0 disagreements to settle")
    lead.open(f"{CONCEPT}/agreement?show=all")
    lead.sees("nurse@example.org settled it as yes")


def verify_and_leave(lead, nurse, client):
    for person in (lead, nurse):
        person.open(f"{CONCEPT}/verify?order=sample")
        person.sees("does this case have unrecorded?", "#case")
    assert len({each.page.locator("#case article").get_attribute("data-case") for each in (lead, nurse)}) == 2
    for person in (lead, nurse):
        person.control("Unsure", "#verdicts").click()
    for person in (lead, nurse):
        expect(person.page.locator("#last")).not_to_be_empty()
    assert len(list(client.case_verdicts(CONCEPT))) == 2
    nurse.open(f"{CORPUS}/cases?text=9")
    nurse.sees("Not read whole", "#rows")

    nurse.open("/reviewer")
    nurse.control("Sign out").click()
    nurse.sees("Sign in to Snowsift")
    lead.open(CORPUS)
    lead.sees("16 of 300 answered")
