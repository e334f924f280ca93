import pytest

from snowsift.text.context import context, contexts

# The mention stands in square brackets.
CASES = {
    "": [
        "The child has a [rash] on both arms.",
        "There is [no documentation] of the fall.",
        "We note a [lack of documentation] for that night.",
        "The nurse [did not record] the dose.",
        "The [history of falls] was charted.",
        "No chills, but a [rash] is spreading.",
        "No chills; [rash] on the neck.",
        "He is not well and he has a [rash].",
        "Chills: none Skin: [rash]",
        "[Skin]: no rash.",
        "[Rash], chills resolved.",
        "The [swab] is negative for strep.",
        "A [fracture] cannot be ruled out.",
        "We cannot exclude a [fracture].",
        "There is no increase in the [swelling].",
        "Gram negative [rods] grew.",
        "The scan (no contrast dye) shows a [cyst].",
        "Costs include, but are not limited to, [travel].",
        "A three day history of [wheezing].",
        "History of gout, now with a [rash].",
        "His wife reports [snoring].",
        "A 45-year-old with a [rash].",
        "Old records show a [rash].",
        "He was advised to quit [smoking].",
        "The wound was cleaned prior to [suturing].",
    ],
    "negated": [
        "She has no [rash].",
        "Skin: no [rash].",
        "Denies: [rash], chills.",
        "He denies the following: chills, [rash].",
        "[Rash]: no.",
        "[Rash]: denied",
        "The swab is negative for [strep].",
        "Swab: negative for [strep].",
        "The [swab] was negative.",
        "A [fracture] was ruled out.",
        "She doesn't have a [rash].",
        "There was no [lack of documentation].",
        "There is no [increase in pain].",
        "No chills, aches, cramps or [rash].",
    ],
    "historical": [
        "He has a history of [gout].",
        "Past medical history: asthma, [gout].",
        "S/p [hip repair].",
        "The film shows an old [fracture].",
        "He quit [smoking] in May.",
        "She had a [stroke] six years ago.",
    ],
    "hypothetical": [
        "Come in if the [rash] spreads.",
        "Call for any of these: chills, [rash].",
        "Take one tablet as needed for [pain].",
    ],
    "other_experiencer": ["Her aunt has [gout].", "There is [gout] in his father."],
    "negated historical other_experiencer": ["No family history of [gout]."],
}


@pytest.mark.parametrize(("marked", "flags"), [(case, flags) for flags in CASES for case in CASES[flags]])
def test_flags(marked, flags):
    found = context(marked.replace("[", "").replace("]", ""), marked.index("["), marked.index("]") - 1)
    assert [name for name, is_set in vars(found).items() if is_set] == flags.split()
    assert found.affirmed == (not flags)


def test_each_mention_has_its_own_context():
    found = contexts("No rash on Monday, but a rash on Friday.", [(3, 7), (25, 29)])
    assert [item.negated for item in found] == [True, False]


def test_a_trigger_has_a_limited_reach_in_an_endless_sentence():
    found = contexts("no " + "rash " * 2000, [(start, start + 4) for start in range(3, 10_003, 5)])
    assert [item.negated for item in found] == [True] * 100 + [False] * 1900
