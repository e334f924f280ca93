"""The review's keys, and what becomes of an answer when things go wrong."""

import json
import uuid

import pytest
from playwright.sync_api import expect

from snowsift.client import Client
from snowsift.v1.snowball_pb2 import Origin, Verdict
from tests.support import HARMLESS, eventually, new_concept, put, put_letters

pytestmark = pytest.mark.slow
ANSWERS = "**/-/answers"


@pytest.fixture(scope="module")
def corpus(site):
    with Client(site.address) as client:
        name = client.create_corpus("reviewed")
        put_letters(client, name)
        return name


@pytest.fixture
def concept(client, corpus):
    return new_concept(client, corpus, name=f"n{uuid.uuid4().hex[:8]}")


@pytest.fixture
def person(arrive, concept):
    person = arrive("Reviewer A")
    person.open(f"{concept}/review")
    return person


def standing(client, concept):
    listed = client.answers_page(concept, standing_only=True).answers
    return {each.term or each.occurrence.text: Verdict.Name(each.verdict)[8:].lower() for each in listed}


def test_keys_undo_notes_search_and_changed_answers(person, client, corpus, concept):
    shown = []
    for key in "ynu":
        shown.append(person.question())
        person.press(key)
    for text in (shown[2], shown[1]):
        person.press("z")
        assert person.question() == text
    person.press("c")
    person.page.keyboard.type("yes, an unusual note\n")
    person.press("Shift+Y")
    person.saved()
    assert standing(client, concept) == {shown[0]: "yes", shown[1]: "yes"}
    assert list(client.answers(concept))[-1].note == "yes, an unusual note"

    person.page.reload()
    person.question()
    person.press("z")
    person.sees(shown[1], "#question mark")
    person.saved()
    assert standing(client, concept) == {shown[0]: "yes"}

    # A key that is held down answers once.
    for _ in range(3):
        person.page.keyboard.down("n")
    person.page.keyboard.up("n")
    put(client, corpus, "farm.txt", HARMLESS)
    person.press("/")
    person.page.keyboard.type("keeps bees\n")
    person.use("Yes", "#hits")
    person.inspect("search")
    person.press("Escape")
    assert person.question() == shown[2]
    person.press("u")
    person.saved()
    assert standing(client, concept) == {shown[0]: "yes", shown[1]: "no", HARMLESS: "yes", shown[2]: "unsure"}

    person.follow("Answers")
    person.inspect("answers")
    person.use("No", ".judged >> nth=1")
    person.saved()
    person.follow("History", ".judged >> nth=1")
    assert person.page.locator("#history .badge").all_inner_texts() == ["no", "yes"]
    assert standing(client, concept)[HARMLESS] == "no"


def test_an_answer_outlasts_its_tab_and_counts_once(person, client, concept):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    person.page.route(ANSWERS, lose_the_reply)
    person.answer(3)
    person.sees("3 answers kept in this browser", "#unsent")
    kept = person.page.evaluate("JSON.stringify(localStorage)")
    assert not any(text[:30] in kept for text in person.asked)
    person.page.unroute_all(behavior="wait")
    person.page.route(ANSWERS, lambda route: route.abort())
    person.page.close()
    person.page = person.context.new_page()
    person.open("/")
    person.saved()
    assert [each.occurrence.text for each in client.answers(concept)] == person.asked


def test_the_next_batch_is_asked_for_before_this_one_ends(person):
    person.question()
    held = []
    person.page.route("**/-/questions", lambda route: held.append(route))
    while not held:
        person.answer(1)
        person.saved()
    person.answer(3)
    assert person.question()
    held[0].continue_()
    person.page.unroute("**/-/questions")
    person.answer(30)
    assert len(set(person.asked)) == len(person.asked) > 33


def test_a_refused_answer_is_told_and_holds_up_no_other(person, client, corpus, concept):
    gone = person.question()
    document = person.page.locator("#question article").get_attribute("data-document")
    client.delete_document(corpus, document)
    person.press("y")
    person.sees("An answer was not saved", "#refused")
    while person.page.locator("#question article").get_attribute("data-document") == document:
        person.press("n")
    person.answer(1)
    person.saved()
    assert list(standing(client, concept)) == person.asked != [gone]


def test_undo_follows_the_search_and_another_tab(person, client, corpus, concept):
    put(client, corpus, "farm.txt", HARMLESS)
    first, other = person.question(), person.context.new_page()
    other.goto(person.page.url)
    expect(other.locator("#question mark")).to_have_text(first)
    person.press("y")
    expect(other.locator("#question mark")).to_have_text(person.question())

    person.press("/")
    person.page.keyboard.type("keeps bees\n")
    person.use("Yes", "#hits")
    person.press("Escape")
    person.press("z")
    person.saved()
    assert standing(client, concept) == {first: "yes"}
    assert not person.page.locator("#hits [aria-pressed=true]").count()
    other.keyboard.press("z")
    expect(other.locator("#question mark")).to_have_text(first)
    eventually(lambda: not standing(client, concept))


def test_undo_after_a_reload_takes_only_what_that_screen_asked(arrive, site, client, concept):
    with Client(site.address, user="Reviewer A") as own:
        plain, settled, found, audited = (each.occurrence for each in own.next_batch(concept).questions[:4])
        own.answer(concept, plain, True)
        own.answer(concept, settled, True)
        client.answer(concept, settled, False)
        own.answer(concept, settled, False, settles=True)
        own.answer(concept, found, False, origin=Origin.ORIGIN_FINDING)
        own.answer(concept, audited, False, origin=Origin.ORIGIN_AUDIT)
    audit = client.create_audit(concept, client.train(concept).version, size=30)
    person = arrive("Reviewer A")
    person.open(audit.name)
    person.press("z")
    person.sees("You have no answer to undo", "#last")
    person.open(f"{concept}/review")
    person.press("z")
    person.sees(plain.text, "#question mark")
    person.saved()
    assert standing(client, concept).keys() == {settled.text, found.text, audited.text}


def test_answers_for_a_concept_of_another_store_wait_and_hold_up_no_other(person, client, corpus, concept):
    person.question()
    # What a browser holds when the server is started again on another store.
    entry = {"id": "1", "reviewer": "Reviewer A", "verdict": "yes", "sentence": "0" * 32}
    for number, name in enumerate(("corpora/elsewhere/concepts/n", f"{corpus}/concepts/elsewhere")):
        pair = [f"snowsift.outbox.{number}", json.dumps(entry | {"concept": name})]
        person.page.evaluate("pair => localStorage.setItem(...pair)", pair)
    person.answer(1)
    eventually(lambda: list(standing(client, concept)) == person.asked)
    for kept, name in ((2, "corpora/elsewhere"), (1, "concepts/elsewhere")):
        person.sees(name, "#absent")
        eventually(lambda kept=kept: person.page.evaluate("localStorage.length") == kept)
        person.use("Discard them")
    person.saved()


def test_terms_are_reviewed_and_settings_changed(arrive, client, corpus, concept):
    rules = new_concept(client, corpus, name="by-terms", recipe="rules")
    person = arrive("Reviewer A")
    person.open(f"{rules}/review")
    term = person.question()
    person.inspect("review-terms")
    person.press("g")
    person.saved()
    assert [(each.term, each.negated) for each in client.answers(rules)] == [(term, True)]

    person.open(f"{concept}/settings")
    person.fill("Definition", "Reworded.")
    person.fill("Percent answered twice", "10")
    person.follow("Save the settings")
    expect(person.page.locator("#definition")).to_have_text("Reworded.")
    assert client.concept(concept).double_share == pytest.approx(0.1)
    person.follow("Settings")
    person.fill("Percent answered twice", "0")
    person.follow("Save the settings")
    assert client.concept(concept).double_share == 0
    for screen, advice in (
        ("Answers", "Go to the review"),
        ("Agreement", "Settings"),
        ("Findings", "Answer some"),
    ):
        person.follow(screen)
        expect(person.control(advice, "main")).to_be_visible()
        person.inspect(f"{screen.lower()}-empty")
