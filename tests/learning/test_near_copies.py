import pytest

from snowsift.learning.pool import Pick
from snowsift.learning.selection.copies import CopyGroups
from snowsift.learning.selection.copy_keys import copy_key

RULE = "The statute provides that a health care provider must keep the record for 5 years."
NUMBERS = "7. |22) |(3) |(b) |(iv) |4.2. |12.3 |¶ 14 |• |- |[0031] |B. |IX. |18 |3. (a) |9."
NUMBERS += "|7.10.2 |Section 19. |§ 12 |Clause 2.4 |Paragraph 9: |9, |1O. |#5. "
SAME = [
    *((RULE, number + RULE) for number in NUMBERS.split("|")),
    (RULE, RULE.upper()),
    (RULE, RULE.replace("health care", "healthcare").replace("5 years.", "5years;")),
    (RULE, RULE.replace("health care", "health-care").replace("that", "that,")),
    (RULE, RULE.replace("provides", "provi- des").replace("record", "\u201crecord\u201d")),
    (RULE, "Tbe statute provldes tbat a hea1th care providcr rnust keep the rec0rd f0r 5 years."),
    ("22. NRS 41A.100 provides that proof is needed.", "7. NRS 41A.100 provides that proof is needed."),
    (RULE, f"***{RULE.replace('health', 'hea|th')}***"),
    (RULE, f"{RULE} ~"),
    ("5.2 Neither party may assign it.", "11.14 Neither party may assign it."),
    ("12 Plaintiff has suffered a loss.", "XII. Plaintiff has suffered a loss."),
    ("18 Respondent's conduct was poor.", "(C) Respondent's conduct was poor."),
    ("She was prepped and draped.", "She was prepped & draped."),
    ("She didn't sign the final form.", "She didn\u2019t sign the \ufb01nal form"),
    ("She will follow up in the clinic.", "She wi11 followup in the ciinic."),
]
APART = """
    She fell in the hall.|She never fell in the hall.
    He is now able to walk.|He is not able to walk.
    It was not able to spread.|It was notable to spread.
    No, pain was reported.|No pain was reported.
    No fever; chills are present.|No fever, chills are present.
    This is a typical nevus.|This is atypical nevus.
    She takes 1.5 mg daily.|She takes 15 mg daily.
    She takes .5 mg daily.|She takes 5 mg daily.
    She takes 1-2 tablets.|She takes 1/2 tablets.
    She takes 5 mg daily.|She takes 5 mcg daily.
    The base excess was -5 today.|The base excess was 5 today.
    The count was <5 today.|The count was >5 today.
    2.5 mg was given at once.|7.5 mg was given at once.
    2.5 Gy was delivered.|4.5 Gy was delivered.
    22 patients were enrolled.|7 patients were enrolled.
    12.03.20 The patient fell.|14.03.20 The patient fell.
    10.30 The patient fell.|11.30 The patient fell.
    2 in 10 cores hold tumor.|7 in 10 cores hold tumor.
    2 In 10 cores hold tumor.|7 In 10 cores hold tumor.
    2 at night were taken.|4 at night were taken.
    2 Company vehicles were damaged.|6 Company vehicles were damaged.
    10 Units were given at once.|40 Units were given at once.
    Section 4 does not apply here.|Section 9 does not apply here.
    4, 5 and 6 are the broken ribs.|3, 5 and 6 are the broken ribs.
    It was graded ** here.|It was graded *** here.
    > Grade 2 toxicity was seen.|Grade 2 toxicity was seen.
    It is stage II disease.|It is stage III disease.
    It is stage II disease.|It is stage 11 disease.
    It is staged as pT1a here.|It is staged as pT1b here.
    It is due under NRS 41A.100.|It is due under NRS 41A.110.
    The left knee was swollen.|The right knee was swollen.
    (L) knee was swollen.|(R) knee was swollen.
    L. knee was swollen.|R. knee was swollen.
    (L) The knee was swollen.|(R) The knee was swollen.
    E. coli was grown.|C. coli was grown.
    Q. The light was red.|A. The light was red.
    (x) The patient consents.|( ) The patient consents.
    \u2610 The patient consents.|\u2612 The patient consents.
    The tumour is ER+ today.|The tumour is ER- today.
    The tumour is ER- today.|The tumour is ER today.
    She has hypertension.|She has hypotension.
    She takes hydralazine.|She takes hydroxyzine.
    She is allergic to iodine.|She is allergic to Lodine.
    The ileum was intact.|The ilium was intact.
    She is likely to fail.|She is likely to fall.
    The IV was normal.|The LV was normal.
    The ECG was normal.|The EEG was normal.
    HBcAg was detected.|HBeAg was detected.
    Take one tablet prn.|Take one tablet pm.
    A clot was seen.|A dot was seen.
    She had a fall.|She had a fall?
    ...|!!!"""


def test_near_copies_share_a_key():
    assert [pair for pair in SAME if len(set(map(copy_key, pair))) == 2] == []


def test_another_negation_number_side_or_word_gives_another_key():
    pairs = [line.strip().split("|") for line in APART.strip().splitlines()]
    assert [pair for pair in pairs if len(set(map(copy_key, pair))) == 1] == []


@pytest.mark.parametrize("piece", ["1. ", "a", " ", "a1", "-"])
def test_a_huge_sentence_has_a_key(piece):
    assert copy_key(f"A {piece * 100_000}2") != copy_key(f"A {piece * 100_000}3")


def test_only_statements_are_grouped_and_a_direct_answer_wins():
    groups = CopyGroups.of(
        {"a": f"1. {RULE}", "b": f"2. {RULE}", "c": RULE, "d": "Left side.", "e": "LEFT SIDE."}
    )
    assert groups.inherited({"a": False, "d": True}) == {"b": False, "c": False}
    assert groups.inherited({"a": False, "b": True}) == {}
    assert [pick.sentence_id for pick in groups.distinct([Pick(id_, "", 0) for id_ in "bdace"])] == list(
        "bde"
    )
