import pytest

from snowsift.text import places


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("No.", "reply"),
        ("N/A", "reply"),
        ("Not that I know of.", "reply"),
        ("No, she did not.", "reply"),
        ("Same as above.", "reply"),
        ("Yes, twice a day since the operation.", "fragment"),
        ("Yes she has on several occasions.", "fragment"),
        ("No she did not have one.", "fragment"),
        ("It happened twice in the last month.", "fragment"),
        ("Left side.", "fragment"),
        ("Pulse: 72", "fragment"),
        ("Was the fall risk assessment documented on admission: No", "fragment"),
        ("Has the patient ever been told of the risk? Yes.", "fragment"),
        ("☒ Consent was discussed with the patient and signed", "fragment"),
        ("Warfarin | 5 mg | once a day | stopped", "fragment"),
        ("ALLERGIES", "heading"),
        ("History of present illness and review of systems", "heading"),
        ("The following were not recorded in the chart:", "heading"),
        ("Does the patient smoke or use any other tobacco?", "heading"),
        ("No consent was recorded before the operation.", "statement"),
        ("There is no documentation of the blood pressure", "statement"),
        ("Assessment: the nurse failed to document the fall.", "statement"),
        ("She was last seen by a nurse at 10:30.", "statement"),
    ],
)
def test_short_answers_fields_and_headings_depend_on_their_place(text, kind):
    assert (places.kind_of(text), places.depends_on_place(text)) == (kind, kind != "statement")


def test_an_anchor_follows_its_question_and_is_lost_among_more_twins():
    smokes, drinks = places.anchors("reply", [("smokes?", "x"), ("drinks?", "")])
    assert places.anchors("reply", [("new?", ""), ("drinks?", "y"), ("smokes?", "")])[1:] == [drinks, smokes]
    twins = places.anchors("reply", [("smokes?", "x"), ("smokes?", "")])
    assert len({smokes, *twins}) == 3
    assert places.anchors("heading", [("a", "b")]) != places.anchors("heading", [("a", "c")])


def test_a_yes_on_a_reply_trains_only_while_there_is_no_other():
    assert places.teachable({"no": True, "a": True, "yes": False}, {"no", "yes"}) == {"a": True, "yes": False}
    assert places.teachable({"no": True, "a": False}, {"no"}) == {"no": True, "a": False}
