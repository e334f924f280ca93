"""Two people verify cases in the browser, and one in the terminal."""

from playwright.sync_api import expect

from snowsift.v1.snowball_pb2 import VERDICT_YES
from tests.services.test_verifying import filled, id_of, standing_answers, trained
from tests.support import Command, put

HIDDEN = "The <b>pulse</b> was left blank."


def at_rest(person):
    expect(person.page.locator("#verifying")).not_to_have_attribute("aria-busy", "true")
    return person.page.locator("#case h2").inner_text()


def press(person, key):
    at_rest(person)
    person.press(key)
    return at_rest(person)


def fits_a_phone(person, screen):
    person.page.set_viewport_size({"width": 360, "height": 740})
    assert person.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), screen


def test_people_verify_cases_and_see_the_count_narrow(arrive, client, site):
    corpus = filled(client, 6)
    put(client, corpus, "later.txt", f"He was seen again.\n\n{HIDDEN}", case_id="case1", date="2020-04-01")
    concept = trained(client, corpus)
    ann, bob = arrive("ann"), arrive("bob")
    ann.open(f"{concept}/verify?case=case1")
    ann.sees("case1: does this case have", "#case")
    ann.sees("the model's alone", "#count")
    expect(ann.page.locator("#none")).to_be_checked()
    press(ann, "o")
    ann.use("Next document", "#whole")
    ann.sees(HIDDEN, "#whole")
    ann.reach(ann.page.locator("#whole [type=radio]").first)
    ann.press("ArrowDown")
    ann.sees(HIDDEN, "#marked")
    ann.inspect("verify-whole")
    drawn = press(ann, "y")
    assert standing_answers(client, concept) == {HIDDEN: VERDICT_YES}
    assert next(client.case_verdicts(concept)).opened

    bob.open(f"{concept}/verify")
    bob.sees("Drawn at random", "#case")
    assert at_rest(bob) != drawn != press(ann, "n")
    ann.sees("95% interval", "#count")
    ann.inspect("verify")
    fits_a_phone(ann, "verify")
    assert press(ann, "z") == drawn
    bobs = bob.page.locator("#case article").get_attribute("data-case")
    client.verify_case(client.next_case(concept, case=bobs).question, "unsure")
    press(bob, "y")
    bob.sees("Your verdict was not saved", "#problem")

    name = f"{id_of(corpus)}/{id_of(concept)}"
    asked = Command(site.home)("verify", name, "--case", bobs, keys="n\n").stdout
    assert "script said unsure" in asked and "of 7 cases" in asked
    *years, total = Command(site.home).rows("count", "not", name, "--by", "year")
    assert [row["group"] for row in years] == ["2020", ""]
    assert (total["total"], total["yes"], total["no"], total["unsure"]) == (True, 1, 2, 0)

    ann.follow("Count by year")
    ann.sees("2020", "table")
    ann.inspect("counts")
    fits_a_phone(ann, "counts")
    assert b"expression,group,estimate,low,high" in ann.download("Download as CSV")
    ann.use("Only some cases")
    ann.fill("Dated from", "2020")
    ann.follow("Count", "form")
    ann.sees("Only where: dated from 2020")
    ann.sees("of 6 cases")
    ann.fill("A combination", "nothing and")
    ann.follow("Count", "form")
    ann.sees("The expression needs a concept at its end.")
