"""The screens say what is so: of a failed copy, a bad filter, a dispute, a waiting answer and the time."""

import json
import re

import pytest
from playwright.sync_api import expect

from snowsift.client import Client
from snowsift.demo import gwas
from snowsift.text.identity import sentence_id
from snowsift.v1.corpus_pb2 import ImportProblem
from snowsift.v1.inference_pb2 import CaseRowCriteria
from snowsift.v1.snowball_pb2 import ORIGIN_FINDING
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
        (f"{corpus}/cases?field=Regoin", "No case has a field", "Regoin"),
        (f"{corpus}/counts?field=Regoin", "No case has a field", "Regoin"),
        (f"{corpus}/counts?count=untouched", "has no model", "untouched"),
        (f"{corpus}/case/merge?id=A-1&into=a-2", "has no case a-2", "a-2"),
        (f"{corpus}/case/merge?id=A-1&into=A-2", "Both ids already stand", "A-2"),
        (f"{corpus}/case/merge?id=A-1&into=A-1", "id of another case", "A-1"),
        (f"{corpus}/case/merge?id=A-1&into=++", "id of another case", "  "),
        (f"{concept}/models/compare?first=1&second=1", "two different versions", "1"),
        (f"{concept}/answers?text={'x' * 501}", "500", "x" * 501),
    ):
        page = call(f"/{address}").text
        assert re.search(f'role="alert">[^<]*{cause}', page) and f'value="{kept}"' in page, address
    assert "2 findings" in call(f"/{concept}/findings?field=ward&value=S%C3%9CD+&last_date=2020+").text
    page = call(f"/{corpus}/cases?field=region+&value=%C3%AEle+").text
    assert "1 matching case" in page and "3 documents, of which 1 could not be read" in page
    assert "No case has" not in page and "<bdi>region</bdi>" not in page
    assert "Only where: <bdi>Region is empty" in call(f"/{corpus}/cases?field=Region&value=").text
    page = call(f"/{concept}/findings?by=sentence&status=nothing+found").text
    assert 'value="nothing found" selected' in page and "Only a document or a case has the status" in page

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
    bob.open(f"{corpus}/gwas/table")
    bob.open(f"{corpus}/gwas")
    assert bob.field("Model").input_value() == older


def test_a_dispute_is_shown_as_it_bears_on_each_place(arrive, site, client, corpus):
    for name in ("m1", "m2", "m3"):
        put(client, corpus, name, f"{UNRECORDED}\n\n{HARMLESS}\n\n{FELL}", case_id=name.upper())
    concept = new_concept(client, corpus)

    def say(reviewer, document, index, verdict, **options):
        with Client(site.address, user=reviewer) as own:
            own.answer(concept, client.read_document(corpus, document).sentences[index], verdict, **options)

    say("Ann", "m1", 0, "yes")
    say("Ann", "m1", 1, "no")
    client.train(concept)
    say("Bob", "m1", 0, "no", origin=ORIGIN_FINDING)
    say("Cy", "m2", 0, "yes", origin=ORIGIN_FINDING)
    bob = arrive("Bob")
    bob.open(f"{concept}/findings")
    m1, m2, m3 = (bob.page.locator(f"[data-document=m{n}][data-index='0']") for n in "123")
    expect(m1).to_contain_text("Ann said yes. You said no.")
    expect(m3).to_contain_text("Ann said yes. You said no to its copy in m1.")
    assert "disputed" not in m2.inner_text()
    assert [row.locator("[aria-pressed=true]").count() for row in (m1, m2, m3)] == [1, 0, 0]
    bob.inspect("findings-disputed")
    m3.get_by_role("button", name="Wrong").click()
    bob.saved()
    assert "m3" not in [
        each.occurrence.document_id for each in client.findings(concept) if not each.occurrence.index
    ]

    bob.open(f"{concept}/answers")
    assert ["disputed" in row for row in bob.page.locator(".judged").all_inner_texts()] == [False, True]
    bob.open(f"{concept}/verify?case=M1")
    bob.sees("disputed", "#case")
    assert "Ann said" not in bob.page.locator("#case").inner_text()

    # The model does not flag this sentence, so only its dispute brings it to the page of a case.
    say("Ann", "m1", 1, "yes")
    say("Bob", "m1", 1, "no")
    say("Cy", "m1", 1, "yes", settles=True)
    say("Ann", "m1", 1, "no")
    bob.open(f"{corpus}/case?id=M1")
    bob.sees("You said no. Cy settled it as yes. Ann said no.", f".evidence:has-text('{HARMLESS}')")
    say("Ann", "m3", 2, "yes", origin=ORIGIN_FINDING)
    say("Bob", "m3", 2, "no", origin=ORIGIN_FINDING)
    bob.open(f"{concept}/agreement")
    bob.sees("A settlement covers 1 sentence in 3 places", ".judged >> nth=0")
    bob.sees("A settlement holds for this place alone", ".judged >> nth=2")


def test_a_case_with_only_a_refused_file_says_so(site, client, corpus):
    problem = ImportProblem(state=ImportProblem.STATE_REFUSED, source="all.zip", case_ids=["Z-9"])
    client.report_import_problem(corpus, "k", problem)
    page = site.caller("Ann")(f"/{corpus}/case?id=Z-9").text
    assert "not fully read, because <bdi>all.zip" in page and "counts nowhere" not in page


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
    # A row that is changed here stays where it is, with its Undo, and the others come around it.
    ann.control("Unsure", ".judged").click()
    ann.page.unroute("**/-/answers")
    ann.sees("2 answers", "h1")
    expect(ann.page.locator(".judged .quote")).to_have_text([UNRECORDED, HARMLESS])
    eventually(lambda: ann.page.wait_for_timeout(1) or client.concept(concept).tally.unsure)
    ann.saved()
    ann.control("Undo", ".judged >> nth=1").click()
    ann.saved()
    assert not client.concept(concept).tally.unsure
    other = ann.context.new_page()
    other.goto(ann.page.url)
    other.locator(".judged", has_text=UNRECORDED).get_by_role("button", name="Unsure").click()
    expect(ann.page.locator(".judged [aria-pressed=true]")).to_have_text(["Unsure", "No"])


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
