"""An analyst finds the cases that have two concepts, and goes on to their passages."""

import io

import openpyxl

from snowsift.text.identity import sentence_id
from tests.registry import SITES, trained_table
from tests.support import HARMLESS, UNRECORDED, new_concept, put
from tests.web.browsing import DESKTOP

FELL = "She <b>slipped</b> and fell on the wet floor of the ward."


def test_the_table_is_filtered_sorted_and_exported_and_leads_to_passages(arrive, client, corpus):
    put(client, corpus, "a.txt", f"{FELL}\f{UNRECORDED}", case_id="A/1", date="2020-02-01")
    put(client, corpus, "b.txt", UNRECORDED, case_id="B", date="2022-05-01")
    put(client, corpus, "c.txt", HARMLESS, metadata={"ward": "East"})
    for name, text in (("fall", FELL), ("unrecorded", UNRECORDED)):
        concept = new_concept(client, corpus, name=name)
        for each in (HARMLESS, FELL, UNRECORDED):
            client.answer(concept, sentence_id(each), each == text)
        client.train(concept)
    new_concept(client, corpus, name="untrained")
    person = arrive("Ann")
    person.open(f"{corpus}/cases")
    person.sees("by the model alone", "#counts")
    person.sees("It has no model yet", "#counts")
    assert person.page.get_by_role("img", name="unrecorded, cases by year: 2020: 1, 2021: 0, 2022: 1").count()
    person.use("The numbers by year")
    person.inspect("cases")
    person.page.set_viewport_size({"width": 375, "height": 700})
    assert person.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    person.page.set_viewport_size(DESKTOP)

    person.follow("Date", "#rows thead")
    assert person.page.locator("#rows tbody th a").all_inner_texts() == ["c.txt", "A/1", "B"]
    person.follow("1", ".overlaps")
    person.sees("1 matching case", "h1")
    book = openpyxl.load_workbook(io.BytesIO(person.download("Export XLSX")))
    assert [row[0] for row in book["Cases"].values] == ["case", "A/1"]
    person.follow("a.txt, page 1", "#rows")
    person.sees(FELL[:-1], "mark")
    person.page.goto(book["Passages"][3][-1].hyperlink.target)
    person.sees(UNRECORDED[:-1], "mark")


def test_learned_columns_are_shown_and_filtered_without_a_concept(arrive, client, corpus, tmp_path):
    trained_table(client, corpus, tmp_path)
    client.case_table(corpus)
    person = arrive("Ann")
    person.open(f"{corpus}/cases?value.Site=lung")
    person.sees("10 matching cases", "h1")
    person.sees(SITES["LUNG"], "#rows")
    person.inspect("learned-columns")
    person.follow("cr01", "#rows")
    person.sees(SITES["LUNG"], "#values")
    person.inspect("learned-values")
