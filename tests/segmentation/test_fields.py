"""In these texts, "¦" marks where one sentence ends and the next begins."""

import pytest

from snowsift.segmentation.segmenter import SegmentedDocument
from tests.segmentation.samples import assert_split, marked_up, plain, sentences


@pytest.mark.parametrize(
    "text",
    [
        "EXTRANODAL EXTENSION. NOT IDENTIFIED. ¦TUMOR NECROSIS. PRESENT (FOCAL).",
        "Capsular invasion:\n\nCannot be assessed.\n\n¦Margins:\n\nClear by 2 mm",
        "VENOUS INVASION:\nAbsent\n¦TUMOR SITE:\nLeft upper lobe",
        "Satellite nodules\nNone\n¦Ulceration\fPresent",
        "COMPLICATIONS:\nNone.\n¦FINDINGS:\n¦The gallbladder was inflamed.",
        "Skin involvement:\n- Not identified",
        "Comments:\n¦Tumor size: 2 cm",
        "Ketones:\n\n+\n\n¦Glucose\n++\n¦Pulse\n88",
        "Tremor   No   ¦Rigidity   Yes",
        "The lungs are clear. ¦Negative.",
        "Necrosis: Present. ¦Absent.",
        "Dear Dr. Lund:\n\n¦Many thanks.",
        "Do you smoke?\nNever\n¦Any blackouts?\n\nYes, twice in May.",
        "Any bleeding? Not since June. ¦She eats well.",
        "Q. Was she awake?\nA. She was not.\n¦Q. Who saw her?",
        "Any rash? No Any itch? Yes",
        "Denies\n- rash\n- itch",
        "- tobacco denied\n¦- drinks daily",
        "TUMOR NECROSIS. NOT. IDENTIFIED.",
        "Any pain?\n¦Any fever?\n¦Medications: none",
        "Why did the wound open? ¦The notes of that week give no reason for it at all.",
        "Pregnant?\n\u2610 Yes\n\u2612 No\n¦Pacemaker\n\n\u2610 Yes \u2612 No",
        "Any fits? \u2610 Yes \u2612 No Do you drive? \u2612 Yes \u2610 No",
        "History of fits? She denies any in the last ten years or so.",
        "Risks:\n[ ] Falls\n[x] Choking\n¦She is frail.",
        "Screening:\n¦\u2610 Yes \u2612 No Gout\n¦\u2612 Yes \u2610 No Asthma",
    ],
)
def test_a_field_stays_with_its_value(text):
    assert_split(text)


@pytest.mark.parametrize(
    "text",
    [
        "Negative for:\n\u2022 rash\n\u2022 joint pain\n¦Has a dry cough.",
        "She denies:\n\n- rash\n\n- joint pain\n\n¦Her cough is dry.",
        "DENIES:\nRash\nJoint pain\n\n¦Dry cough",
        "Denies:\nrash\njoint pain\n¦Reports:\n¦- cough\n¦- wheeze",
        "Denies:\nRash\nJoint pain\n¦Reports dry cough",
        "Denies:\nrash, joint pain\n¦dry cough",
        "Denies: rash\n¦Dry cough",
        "Denies:\n- rash\n¦PLAN\n¦- rest",
        "Denies:\n- rash\n¦1. Asthma",
        "- Denies:\n- rash\n¦- Reports wheeze",
        "Come back if:\n1. The wound opens.\n2. You have a fever.\n¦Take the tablets with food.",
        "Call us if you have\n- chills\n- calf pain",
        "Denies:  rash  joint pain  ¦Wheeze at night  ¦Plan  ¦Inhaler",
        "No evidence of: \u2022 fracture \u2022 effusion",
        "Negative for: 1. Rash. 2. Joint pain. ¦She is well.",
        "DENIES:,Rash.,Joint pain. ¦EXAM: Wheeze.",
        "Denies:\no rash\no itch\n¦Cough is present.",
        "Problems:\n¦- gout\n¦- asthma",
    ],
)
def test_a_list_stays_with_the_lead_in_that_governs_it(text):
    assert_split(text)


def test_a_list_keeps_its_line_breaks():
    [sentence] = SegmentedDocument(plain("Denies:\nrash\njoint pain")).sentences()
    assert sentence.text == "Denies:\nrash\njoint pain"


def test_fields_and_lists_in_markup():
    pages = marked_up(
        "Denies:", "* rash", "* itch", "Wheezy.", "# Ulceration", "Absent", "| Gout | No", "| Yes"
    )
    assert sentences(pages) == ["Denies: rash itch", "Wheezy.", "Ulceration Absent", "Gout | No", "Yes"]
