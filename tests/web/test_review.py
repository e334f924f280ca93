"""The review's keys, and what becomes of an answer when things go wrong."""

import pytest
from playwright.sync_api import expect

from snowsift.v1.snowball_pb2 import Verdict
from tests.support import HARMLESS, new_concept, put, put_letters

pytestmark = pytest.mark.slow
ANSWERS = "**/-/answers"


@pytest.fixture
def concept(client, corpus):
    put_letters(client, corpus)
    return new_concept(client, corpus)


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
