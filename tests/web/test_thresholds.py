"""A threshold is chosen on its curve, and the two versions are then compared."""

from snowsift.text.identity import sentence_id
from tests.support import HARMLESS, UNRECORDED, new_concept, put

MARKUP = "<b>The dose</b> was not written down anywhere."
TEXTS = [UNRECORDED, HARMLESS, MARKUP, "There is no documentation of the pulse.", "It rained all day."]
PHONE = {"width": 375, "height": 740}


def test_a_threshold_is_chosen_by_mouse_and_keyboard_and_its_version_is_compared(arrive, client, corpus):
    for at, text in enumerate(TEXTS):
        put(client, corpus, f"{at}.txt", text, case_id=f"k&{at}")
    concept = new_concept(client, corpus)
    for text in TEXTS[:2]:
        client.answer(concept, sentence_id(text), text == UNRECORDED)
    client.train(concept)
    client.move_threshold(concept, threshold=1)
    points = client.threshold_curve(concept).points
    person = arrive("Ann")
    page = person.page
    person.open(f"{concept}/models/2")
    person.follow("Choose a threshold")
    person.sees("are not known")
    person.sees("Threshold 1: 1 case, as now.", "#outcome")
    assert person.control("Make a version").is_disabled()

    page.locator("#chart").click(position={"x": 5, "y": 100})
    person.sees("4 cases, 3 more than now.", "#outcome")
    person.press("ArrowRight")
    assert float(page.locator(".points :checked").input_value()) == points[1].threshold
    person.reach(page.locator(".points :checked"))
    person.press("ArrowUp")
    assert page.locator("#slider").input_value() == "0"
    person.inspect("threshold")
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert len(list(client.models(concept))) == 2
    person.follow("Make a version with this threshold")
    person.sees("It is model 2 with another threshold")

    person.follow("Compare with model 2")
    person.sees("They differ on 3 of 5 cases")
    person.sees("Neither has been measured")
    person.sees(MARKUP, "li:has-text('k&2')")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    person.inspect("comparison")
    person.follow("k&2")
    person.sees("k&2", "h1")
