"""Near-copies, boilerplate, wordings and the lists that page, in a browser."""

import pytest

from tests.support import UNRECORDED, new_concept, put

pytestmark = pytest.mark.slow
RULE = "The statute provides that a lack of documentation is evidence of neglect."


def test_copies_boilerplate_wordings_and_finding_answers(arrive, client, corpus):
    hives = [f"The claimant bought {number} hives for the farm." for number in range(31)]
    missed = [f"The {what} was never charted by the nurse." for what in ("pulse", "dose")]
    put(client, corpus, "ann.txt", "\n\n".join([f"22) {RULE}", UNRECORDED, *missed, *hives]), case_id="ann")
    put(client, corpus, "bob.txt", f"7) {RULE}")
    concept = new_concept(client, corpus, ["lack of documentation"])
    person = arrive("Reviewer A")
    person.open(f"{concept}/review")
    person.sees("Your answer covers 2 sentences in 2 places", "#question")
    asked = person.question()

    def exclude():
        person.press("b")
        person.sees("This covers 2 sentences in 2 places", "#boilerplate")
        person.press("y")
        person.press("Enter")
        person.sees("Excluded: ", "#last")

    exclude()
    person.press("z")
    person.sees("The exclusion is taken back", "#last")
    assert person.question() == asked and not [*client.exclusions(corpus), *client.answers(concept)]
    exclude()
    assert RULE not in person.question()

    person.press("/")
    person.page.keyboard.type("hives\n")
    person.sees("these are the best 30", "#hits")
    person.use("Next hits", "#hits")
    person.sees("these are 1 more", "#hits")
    person.use("Previous hits", "#hits")
    person.sees("these are the best 30", "#hits")
    person.press("Escape")
    person.press("w")
    person.sees("no documentation", "#suggested")
    person.inspect("wordings")
    person.follow("Add ", "#suggested")
    assert len(client.concept(concept).seeds) == 2
    # A wording that is further from the seeds comes once the nearest is taken.
    person.press("w")
    person.sees("charted", "#suggested")

    person.open(f"{corpus}/boilerplate")
    person.inspect("boilerplate")
    person.follow("Take back")
    person.sees("No text is excluded")
    person.open(f"{concept}/copies/{next(client.search(corpus, 'statute')).occurrence.sentence_id}")
    person.use("No")
    person.saved()
    person.follow("Answers")
    person.sees("Covers 2 sentences in 2 places")
    person.inspect("answers-filters")
    person.fill("Text or note", "hives")
    person.follow("Filter")
    person.sees("No answer passes these filters")
