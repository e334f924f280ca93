"""Existing answers: in the search, after a correction, under a new definition, and in stale forms."""

import pytest
from playwright.sync_api import expect

from snowsift.client import Client
from snowsift.v1 import snowball_pb2 as pb
from tests.support import HARMLESS, UNRECORDED, eventually, new_concept, put

pytestmark = pytest.mark.slow


@pytest.fixture
def concept(client, corpus):
    for name in ("ann.txt", "bob.txt"):
        put(
            client,
            corpus,
            name,
            f"{UNRECORDED}\n\n{HARMLESS}\n\nShe was asked if she smokes.\n\nNo.",
        )
    return new_concept(client, corpus, ["no documentation"])


@pytest.fixture
def own(site):
    with Client(site.address, user="Reviewer A") as connected:
        yield connected


def standing(client, concept):
    return [(each.verdict, each.note) for each in client.answers(concept, standing_only=True)]


def test_search_corrections_and_a_new_definition(arrive, own, client, corpus, concept):
    shown = client.read_document(corpus, "bob.txt").sentences
    own.answer(concept, shown[1], "yes", note="Bees sting.")
    person = arrive("Reviewer A")
    person.open(f"{concept}/review")
    person.question()
    person.press("/")
    person.page.keyboard.type("keeps bees\n")
    person.sees("You had answered yes", "#hits")
    person.use("No", "#hits")
    person.sees("Changed from yes", "#hits")
    person.inspect("search-answered")
    person.saved()
    assert standing(client, concept) == [(pb.VERDICT_NO, "Bees sting.")]

    person.open(f"{concept}/review")
    asked = person.question()
    person.press("z")
    person.sees(f"The answer is yes again: {HARMLESS}", "#last")
    person.saved()
    assert (person.question(), standing(client, concept)) == (asked, [(pb.VERDICT_YES, "Bees sting.")])

    client.update_concept(concept, pb.Concept(definition="Narrower."))
    person.press("y")
    person.sees("Narrower.", "#definition")
    assert list(client.answers(concept))[-1].definition_version == 1
    own.answer(concept, shown[3], "no")
    person.follow("Answers")
    person.inspect("answers-outdated")
    person.follow("Go through the old answers again")
    person.sees("Under the earlier definition: yes", "#question")
    person.inspect("recheck")
    person.answer(verdict=lambda _: False)
    person.sees("No answer is left from an earlier definition")
    assert client.concept(concept).tally == pb.Tally(no=3, spent=3)


def test_stale_settings_budgets_and_settlements_are_refused(arrive, own, client, corpus, concept):
    shown = client.read_document(corpus, "ann.txt").sentences[0]
    own.answer(concept, shown, "yes")
    client.answer(concept, shown, "no")
    person = arrive("Reviewer A")
    person.open(f"{concept}/settings")
    expect(person.control("Rename or delete")).to_be_visible()
    client.update_concept(concept, pb.Concept(budget=1))
    person.use("Save the settings")
    person.sees("Someone has changed this concept's settings")

    person.open(f"{concept}/review")
    person.sees("Answer 100 more")
    client.update_concept(concept, pb.Concept(budget=500))
    person.use("Answer 100 more")
    person.sees("Someone has changed this concept's settings")
    assert client.concept(concept).budget == 500

    person.open(f"{concept}/agreement")
    for verdict in ("No", "Yes"):
        person.use(verdict, ".judged")
    eventually(lambda: client.concept(concept).tally.yes)
    client.answer(concept, shown, "yes", settles=True)
    person.use("No", ".judged")
    person.sees("Someone has answered or settled", "#refused")
    assert client.concept(concept).tally == pb.Tally(yes=1, spent=1)
    person.follow("History")
    person.inspect("history")
