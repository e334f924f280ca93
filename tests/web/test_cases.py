"""Two people find documents, correct them, and merge and delete cases, by keyboard."""

import os
from pathlib import Path

from tests.support import HARMLESS, UNRECORDED, new_concept, put, review_all, write_files

CASE = "<b>7/ü</b>"


def on_a_phone(person, screen):
    person.inspect(screen)
    size = person.page.viewport_size
    person.page.set_viewport_size({"width": 375, "height": 700})
    assert person.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), screen
    if folder := os.environ.get("SNOWSIFT_TEST_PICTURES"):
        person.page.screenshot(path=Path(folder, f"{screen}-phone.png"), full_page=True)
    person.page.set_viewport_size(size)


def test_a_case_from_its_documents_to_its_receipt(arrive, client, corpus, tmp_path):
    put(client, corpus, "late.txt", UNRECORDED, case_id=CASE, type="Letter", date="2022-03-01")
    put(client, corpus, "early.txt", HARMLESS, type="Note", date="2020", metadata={"ward": "B\n2"})
    put(client, corpus, "other.txt", HARMLESS, case_id="8")
    concept = new_concept(client, corpus)
    review_all(client, concept, lambda text: text == UNRECORDED)
    client.train(concept)
    ada, ben = arrive("ada"), arrive("ben")

    ada.open(f"{corpus}/documents")
    ada.use("Load cases' fields")
    table = write_files(tmp_path, {"t.csv": f"case,site\n{CASE},North\n8,South\n9,West\n"}) / "t.csv"
    ada.choose("The table", table)
    ada.use("Load the table")
    ada.sees("t.csv line 4, 9: There is no such case.", "#loaded")
    ada.fill("Search ids", " NOTE ")
    ada.follow("Find")
    ada.sees("Found 1 of 3 documents")
    on_a_phone(ada, "finding-documents")
    ada.follow("early.txt")
    ada.use("Correct its case")
    ada.fill("Case", CASE)
    ada.follow("Save the details")
    ada.sees("Corrected by hand: case (its sender says nothing).")
    ada.use("Correct its case")
    ada.inspect("correcting-a-document")

    ada.follow(CASE)
    ada.sees("2020 (its first document's)")
    ada.sees(UNRECORDED, "#concepts")
    assert ada.page.locator("#documents a").all_inner_texts() == ["early.txt", "late.txt"]
    ben.page.goto(ada.page.url)
    for person, date in ((ada, "2019-05"), (ben, "2018")):
        person.use("Edit the date")
        person.fill("Its own date", date)
    ada.follow("Save the case")
    ben.use("Save the case")
    ben.sees("has been changed meanwhile")

    ada.use("Merge it")
    ada.fill("The case that stays", "8")
    ada.follow("Compare the two")
    ada.sees("They differ in site.")
    on_a_phone(ada, "merging-cases")
    ada.follow("Merge the cases")
    ada.sees("It had site: North", "#aliases")
    ada.use("Edit the date")
    ada.use("Delete it")
    on_a_phone(ada, "case")
    ada.follow("Undo the merge")
    ada.sees("2019-05")
    ada.use("Delete it")
    ada.sees("with 2 documents and 1 field")
    ada.fill(f"Type {CASE}", CASE)
    ada.follow("Delete the case")
    ada.sees(f"The case {CASE} is deleted")
    ada.sees("What learned from them")
    ada.inspect("case-deleted")
    assert [case.case_id for case in client.cases(corpus)] == ["8"]
