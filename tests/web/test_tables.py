"""People bring a curated table in the browser, train it, check its cells together, and export it."""

import csv
import io
import uuid
from urllib.parse import urlencode

import pytest
from lxml import html
from playwright.sync_api import expect

from snowsift.client import Client
from snowsift.demo import letters, registry
from snowsift.v1.corpus_pb2 import ImportDocumentResponse
from tests.support import start_put
from tests.web.browsing import Person
from tests.web.calling import Caller

ROWS = 36
SIZE, SITE = "Size (cm)", """<script>alert("x")</script> 'Site' & """ + "long" * 30
ODD = """<b>"Kidney"</b> & 'more'"""
CASE = "P<1>&2"


@pytest.fixture(scope="module")
def brought(browser, site, tmp_path_factory):
    """Ann brings a table and trains it. This gives its name, and the text of the screens that she saw."""
    folder = tmp_path_factory.mktemp("registry")
    reports = [registry.report(number) for number in (*range(ROWS), 81, 83, 85)]
    scan = letters.save_scan(folder / "scan.png", [letters.draw_page(reports[-1].text)])
    with Client(site.address, user="script") as client:
        corpus = client.create_corpus(f"c{uuid.uuid4().hex[:8]}")
        started = [
            start_put(client, corpus, f"{each.row['Report']}.txt", each.text, case_id=f"{CASE}-{at}")
            for at, each in enumerate(reports[:-1])
        ]
        for operation in [*started, start_put(client, corpus, "scan.png", scan.read_bytes())]:
            client.wait(operation, ImportDocumentResponse)
    rows = [each.row | {SITE: each.row["Site"].replace("Kidney", ODD)} for each in reports[:ROWS]]
    rows[3][SIZE] = "44.5"
    with (folder / "My registry.csv").open("w", newline="") as file:
        headings = ["No.", "Report", SIZE, SITE, "Collected", "Vascular invasion"]
        writer = csv.DictWriter(file, headings, extrasaction="ignore")
        writer.writeheader()
        writer.writerows([*rows, {"No.": ROWS + 1, "Report": "<i>lost</i>"}])
    ann, seen = Person(browser, site, "ann"), {}
    ann.open(corpus)
    ann.follow("Bring a table")
    ann.choose("File", folder / "My registry.csv")
    ann.sees("Collected", "#table-key")
    ann.use("Import the table")
    ann.sees("under “Key”", "[data-problem]")
    ann.inspect("table-new")
    ann.fill("Key", "Report")
    ann.follow("Import the table")
    ann.sees("The file is imported")
    ann.inspect("table-columns")
    seen["columns"] = ann.page.locator("main").inner_text()
    ann.page.locator("[name='blank.1']").select_option("not_abstracted")
    ann.page.locator("[name='separator.2']").select_option("%0A")
    ann.follow("Save and train")
    ann.sees("can be accepted unseen")
    ann.inspect("table-model")
    ann.context.close()
    assert not ann.faults
    return f"{corpus}/tables/My-registry", seen["columns"]


def at_rest(person):
    person.page.locator("#checking:not([aria-busy]) #cell h2").wait_for()
    return person.page.locator("#cell h2").inner_text()


def press(person, key):
    at_rest(person)
    person.press(key)
    return at_rest(person)


def standing(client, table):
    return {
        (own.document_id, own.column): list(own.values) for own in client.corrections(table) if own.stands
    }


def test_bringing_shows_the_matches_and_saves_only_the_changed_settings(brought, client):
    table, shown = brought
    for text in (f"{ROWS} of {ROWS + 1} rows match", "<i>lost</i>", "3 documents with no row", SITE):
        assert text in shown
    columns = client.table(table).columns
    assert [list(each.chosen_fields) for each in columns] == [[], ["blank"], ["separator"], [], []]
    assert columns[2].separator == "\n"


def test_two_curators_check_cells_and_lose_nothing(brought, arrive, client):
    table, ann, bob = brought[0], arrive("ann"), arrive("bob")
    ann.open(f"{table}/check")
    first = at_rest(ann)
    bob.open(f"{table}/check")
    assert at_rest(bob) != first
    assert press(ann, "s") not in (first, at_rest(bob))
    assert press(ann, "z") == first

    cell = f"{table}/check?document=scan.png&first_column={SIZE}"
    for person in (ann, bob):
        person.open(cell)
        at_rest(person)
    bob.sees("Another curator has this cell")
    ann.page.locator("#passage rect.found").first.wait_for()
    ann.inspect("table-check")
    press(ann, "e")
    ann.page.keyboard.insert_text("exes")
    press(ann, "Enter")
    ann.sees("is not saved. The column", "#problem")
    ann.fill("Value", "2.5")
    # The server saves it, and its reply is lost.
    ann.page.route("**/correction", lambda route: (route.fetch(), route.abort()), times=1)
    assert press(ann, "Enter") == f"{SIZE} of scan"
    ann.sees("may not be saved. Snowsift cannot be reached", "#problem")
    ann.inspect("table-typing")
    assert press(ann, "Enter") != f"{SIZE} of scan"
    ann.sees("Saved: 2.5", "#last")
    press(bob, "x")
    (stands,) = [each for each in client.corrections(table) if each.column == SIZE]
    assert (list(stands.values), stands.creator.lower()) == (["2.5"], "ann")
    bob.sees(f"is not saved. {stands.creator} has meanwhile given 2.5.", "#problem")

    ann.open(f"{table}/check")
    assert press(ann, "z") == f"{SIZE} of scan"
    other = ann.page.locator("#cell [data-key='1']").get_attribute("data-values")
    press(ann, "1")
    assert f'["{standing(client, table)["scan.png", SIZE][0]}"]' == other

    bob.open(f"{table}/check?document=S24-0182.txt&first_column=Vascular invasion")
    press(bob, "o")
    bob.sees("The lesion spans", "#passage .text")
    bob.inspect("table-text")
    press(bob, "Enter")
    assert standing(client, table)["S24-0182.txt", "Vascular invasion"] in (["Yes"], ["No"])


def test_a_contradicted_cell_is_kept_or_corrected_and_exported(brought, arrive, client):
    table, ann, truth = brought[0], arrive("ann"), registry.report(3).row
    ann.open(table)
    ann.inspect("table-overview")
    ann.follow("See the contradictions")
    ann.inspect("table-contradictions")
    ann.follow("Keep or correct", "li:has-text('44.5')")
    assert at_rest(ann) == f"{SIZE} of {truth['Report']}"
    ann.sees(truth[SIZE], "#passage mark")
    ann.inspect("table-contradicted")
    press(ann, "Enter")
    assert standing(client, table)["S24-0104.txt", SIZE] == ["44.5"]
    press(ann, "z")
    press(ann, "1")
    ann.open(table)
    ann.fill("Format", "CSV")
    rows = list(csv.DictReader(io.StringIO(ann.download("Export the table").decode("utf-8-sig"))))
    assert (len(rows), rows[3][SIZE]) == (ROWS + 4, truth[SIZE]) and ODD in {row[SITE] for row in rows}


@pytest.mark.parametrize(("role", "forms"), [("reader", set()), ("reviewer", {"columns", "rows", "models"})])
def test_the_screens_offer_only_what_the_role_may_do(brought, site, client, role, forms):
    table, call, offered = brought[0], Caller(site.url), set()
    link = client.link(client.invite(f"table-{role}", role, table.split("/")[1]))
    call("/reviewer", {"token": link.removeprefix(site.url)})
    shown = "[not(ancestor-or-self::*[@hidden])]"
    for path in ("", "/columns", "/contradictions", "/models", "/models/1"):
        page = html.fromstring(call(f"/{table}{path}").text)
        offered |= set(page.xpath(f"//form[@method='post'][.//button{shown}]/@action"))
        for address in set(page.xpath(f"//main//a{shown}[contains(@href, '/tables/')]/@href")):
            assert call(address).status == 200, address
    assert {each.rpartition("/")[2] for each in offered} == forms


def test_a_yes_no_column_starts_a_concept(brought, arrive):
    ann = arrive("ann")
    ann.open(brought[0])
    ann.follow("Start a concept from this column")
    ann.fill("Name", "invasion")
    ann.fill("Definition", "The tumour has invaded vessels.")
    ann.inspect("table-concept")
    ann.follow("Start the concept")
    ann.page.locator("#question mark").wait_for()
    ann.follow("Models")
    ann.sees("passages of a table's rows", "table")


def test_a_table_of_cases_has_versions_and_is_renamed_and_deleted(brought, arrive, client, tmp_path):
    corpus, ann = brought[0].partition("/tables/")[0], arrive("ann")
    lines = [f"{CASE}-{at},{registry.report(at).row[SIZE]}" for at in range(12)]
    (tmp_path / "sizes.csv").write_text("\n".join(["Patient,Size", *lines]))
    table = client.import_table(f"{corpus}/tables/sizes", tmp_path / "sizes.csv").table.name
    client.promote(table, client.train(table).version)
    ann.page.on("dialog", lambda dialog: dialog.accept())
    for subject in ({"case": f"{CASE}-20"}, {"document": "scan.png"}):
        ann.open(f"{table}/check?first_column=Size&{urlencode(subject)}")
        press(ann, "o")
        ann.page.locator("#passage .text").wait_for()
        press(ann, "x")
    assert [each.case_id or each.document_id for each in client.corrections(table)] == [
        "scan.png",
        f"{CASE}-20",
    ]
    ann.follow("Train the next version")
    ann.follow("Promote model 2")
    ann.follow("Models")
    ann.inspect("table-models")
    ann.follow("Roll back to model 1")
    ann.follow("Model 2")
    assert ann.download("Download its file").startswith(b"PK")
    ann.follow("Delete model 2")
    assert [(each.version, each.promoted) for each in client.models(table)] == [(1, True)]
    ann.follow("Settings")
    ann.fill("New name", "lengths")
    ann.follow("Rename the table")
    ann.follow("Settings")
    ann.inspect("table-settings")
    ann.fill("Type lengths", "lengths")
    ann.follow("Delete the table")
    ann.inspect("table-corpus")
    expect(ann.page.locator("main h3")).to_have_text(["My-registry"])
