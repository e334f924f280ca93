"""The screens say what is so: of a failed copy, a bad filter, a dispute, a waiting answer and the time."""

import json
import re

import pytest
from playwright.sync_api import expect

from snowsift.client import Client
from snowsift.demo import gwas
from snowsift.text.identity import sentence_id
from snowsift.v1.inference_pb2 import CaseRowCriteria
from tests.support import HARMLESS, UNRECORDED, eventually, new_concept, put, write_files
from tests.web.browsing import PHONE
from tests.web.stocking import FELL

pytestmark = pytest.mark.slow


def test_an_ingester_replaces_a_file_and_learns_what_came_of_it(arrive, client, corpus, tmp_path):
    put(client, corpus, "a.txt", HARMLESS)
    write_files(tmp_path, {"notes.csv": "id,text\n1,Hello\n2,Goodbye", "better.txt": f"{FELL}\n\n{HARMLESS}"})
    client.grant(corpus, "user:Ida", "ingester")
    ida = arrive("")
    ida.open("/")
    expect(ida.page.locator("main :is(input, details)")).to_have_count(1)
    ida.fill("Your token or link", client.create_token("Ida").secret)
    ida.follow("Continue")
    ida.open(f"{corpus}/document?id=a.txt")
    ida.field("A better copy").set_input_files(tmp_path / "notes.csv")
    ida.control("Replace this file").click()
    ida.sees("so the earlier copy is still in use")
    assert not re.search(r"_all|bees", ida.page.locator("main").inner_text())
    ida.field("A better copy").set_input_files(tmp_path / "better.txt")
    ida.control("Replace this file").click()
    ida.sees("It has 1 page and 2 sentences")


def test_a_bad_filter_or_a_blank_field_keeps_its_form_and_says_why(site, client, stocked):
    (corpus, concept), call = stocked, site.caller("Ann")
    backwards = "first_date=2021&last_date=2020"
    for address, cause, kept in (
        (f"{concept}/findings?min_score=0.9&max_score=0.1", "lowest score is above the highest", "0.9"),
        (f"{concept}/findings?by=case&min_score=high", "A score is a number", "high"),
        (f"{concept}/findings?max_score=7", "A score is from 0 to 1", "7"),
        (f"{concept}/findings?{backwards}", "first date is after the last", "2021"),
        (f"{corpus}/documents?{backwards}", "first date is after the last", "2021"),
        (f"{corpus}/cases?{backwards}", "first date is after the last", "2021"),
        (f"{corpus}/counts?{backwards}", "first date is after the last", "2021"),
        (f"{corpus}/cases?value=East", "Name the field", "East"),
        (f"{concept}/answers?text={'x' * 501}", "500", "x" * 501),
    ):
        page = call(f"/{address}").text
        assert re.search(f'role="alert">[^<]*{cause}', page) and f'value="{kept}"' in page, address
    assert "2 findings" in call(f"/{concept}/findings?field=ward&value=S%C3%9CD+&last_date=2020+").text
    assert "1 matching case" in call(f"/{corpus}/cases?field=region+&value=%C3%AEle+").text

    before = client.concept(concept)
    for address in (f"{corpus}/new-concept", f"{concept}/settings"):
        blank = call(f"/{address}", {"name": "blank", "definition": "Falls.", "seeds": " \n\u00a0"})
        assert blank.status == 400 and "at least one seed" in blank.text
    assert call(f"/{concept}/settings", {"definition": "\n", "seeds": "falls"}).status == 400
    assert client.concept(concept) == before and len(list(client.concepts(corpus))) == 2


def test_disputes_times_the_report_and_the_chosen_model_on_a_phone(arrive, client, stocked, tmp_path):
    (corpus, concept), bob = stocked, arrive("Bob", timezone_id="Asia/Kolkata")
    bob.page.set_viewport_size(PHONE)
    bob.open(f"{concept}/findings")
    row = bob.page.locator(".finding", has_text=UNRECORDED)
    expect(row).to_contain_text("Ann said yes. You said no.")
    expect(row.locator("[aria-pressed=true]")).to_have_text("Wrong")
    assert bob.page.locator(".badge", has_text="disputed").count() == 1 and bob.fits()
    bob.open(f"{corpus}/case?id=A-1")
    bob.sees("Ann said yes. You said no.", "#concepts")

    bob.open(f"{concept}/agreement?show=all")
    bob.sees("corrections and settlements do not change them")
    (settled,) = (
        each.settlement for each in client.disagreements(concept, show_settled=True) if each.settled
    )
    minutes = (settled.create_time.seconds // 60 + 330) % (24 * 60)
    bob.sees(re.compile(rf"Cy settled it as yes, \S+ {minutes // 60:02}:{minutes % 60:02} GMT\+5:30"))

    bob.open(f"{concept}/models/1/report")
    assert bob.download("Download the report").decode().startswith("<!doctype html>")
    bob.follow("Back to model 1")
    bob.control("Go on with the audit").click()
    bob.question()
    expect(bob.control("Undo")).to_be_in_viewport(ratio=1)

    article = (
        write_files(tmp_path, {"8.txt": gwas.plain_text(gwas.study(str(gwas.FIRST_PMID + 1)))}) / "8.txt"
    )
    bob.open(f"{corpus}/gwas")
    (older,) = bob.field("Model").select_option(index=1)
    bob.field("Article").set_input_files(article)
    bob.field("PubMed id").fill("8")
    bob.control("Accept into").click()
    bob.sees("Choose the next one")
    assert bob.field("Model").input_value() == older


def test_a_screen_takes_in_the_answers_that_waited(arrive, site, client, corpus):
    put(client, corpus, "a.txt", f"{UNRECORDED}\n\n{HARMLESS}")
    concept = new_concept(client, corpus, ["no documentation"])
    with Client(site.address, user="Ann") as own:
        own.answer(concept, sentence_id(HARMLESS), "no")
    ann = arrive("Ann")
    ann.page.route("**/-/answers", lambda route: route.abort())
    ann.open(f"{concept}/review")
    ann.answer(1)
    ann.open(f"{concept}/answers")
    ann.sees("1 answer kept in this browser")
    ann.sees("1 answer", "h1")
    ann.page.unroute("**/-/answers")
    ann.sees("2 answers", "h1")
    # A row that is changed here stays where it is, with its Undo.
    ann.control("Unsure", ".judged >> nth=1").click()
    eventually(lambda: ann.page.wait_for_timeout(1) or client.concept(concept).tally.unsure)
    ann.saved()
    ann.control("Undo", ".judged >> nth=1").click()
    ann.saved()
    assert not client.concept(concept).tally.unsure


def test_an_admin_sees_why_a_subscription_lags_and_the_cases_come_as_fhir(arrive, client, stocked, receiver):
    (corpus, _), ann = stocked, arrive("Ann")
    receiver.answer = lambda _: (503, {})
    client.create_subscription(corpus, "engine", receiver.url)
    failing = eventually(lambda: (now := client.subscription(corpus, "engine")).last_error and now)
    ann.open(corpus)
    ann.follow("Subscriptions")
    ann.sees(failing.last_error, "section.panel")
    ann.sees(re.compile(r"\d+ changes waiting, since \d"))
    ann.inspect("subscriptions")
    ann.follow("Pause")
    assert client.subscription(corpus, "engine").paused
    client.delete_subscription(corpus, "engine")

    ann.open(f"{corpus}/cases?field=Region&value=Île")
    exported = list(map(json.loads, ann.download("Export FHIR").splitlines()))
    assert exported == list(client.observations(corpus, CaseRowCriteria(case_id="A-1"))) != []
