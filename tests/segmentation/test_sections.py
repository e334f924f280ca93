import pytest

from snowsift.segmentation.segmenter import SegmentedDocument
from tests.segmentation.samples import marked_up, plain, read


def section_of(word, found):
    [section] = [section for sentence, section in found if word in sentence]
    return section


def sections(pages):
    return [(each.text, each.section) for each in SegmentedDocument(pages).sentences()]


@pytest.mark.parametrize(
    ("text", "section"),
    [
        ("Family History\nAunt is well. Gout in two.", "Family History"),
        ("FAMILY HISTORY:\n\n- Asthma\n- Gout", "FAMILY HISTORY"),
        ("She is well. Family history: Aunt is well. Gout in two.", "Family history"),
        ("fhx: aunt is well. Gout in two.", "fhx"),
        ("FHx - Gout", "FHx"),
        ("FAMILY HISTORY Gout in two aunts.", "FAMILY HISTORY"),
        ("## Family Medical History\n\nGout", "Family Medical History"),
        ("**PMH:** Gout", "PMH"),
        ("Well.,PAST SURGICAL HISTORY: , None.,A/P:,1. Gout.", "A/P"),
        ("ROS  No rash  Gout in one toe", "ROS"),
        ("Family History\n\nAunt is well.\fGout in two.", "Family History"),
        ("FINAL DIAGNOSIS. Toe, biopsy. Gout.", "FINAL DIAGNOSIS"),
        ("S: Sore toe.\nO: Red.\nP: 80\nA: Gout.", "A"),
        ("Assessment and Plan (continued):\n1. Labs\n2. Gout", "Assessment and Plan (continued)"),
        ("FAMILY HISTORY:\nMother: well\nPaternal Uncle:\nGout", "FAMILY HISTORY"),
        ("FAMILY HISTORY\nDiabetes: aunt\nLupus: maternal aunt\nPositive for: Gout", "FAMILY HISTORY"),
        ("Family History\nProblem Relation Age of Onset\nBreast Cancer\nGout\nAsthma", "Family History"),
        ("PAST MEDICAL HISTORY:\nCARDIAC: None.\nJoints: Gout.", "PAST MEDICAL HISTORY"),
        ("PHYSICAL EXAM:,VITAL SIGNS: Stable.,EXTREMITIES: Gout.", "PHYSICAL EXAM"),
        ("PMH:\nPE\nFH\nHYPERTENSION\nGout", "PMH"),
        ("4. Payment Terms\n\nThe buyer pays for each Gout test within thirty days.", "4. Payment Terms"),
        ("7. Notices. Each Gout notice must be given in writing.", "7. Notices"),
        ("STATEMENT OF FACTS\n\nGout was found.", "STATEMENT OF FACTS"),
        ("2. Payment terms\n\nThe buyer pays for each Gout test.", "2. Payment terms"),
        ("1. Family History\nAunt is well.\n2. Pets\nGout", "2. Pets"),
        ("Family History\nKidney Stones\nAlcohol Abuse\nGout", "Family History"),
        ("FAMILY HISTORY\nAunt is well.\n\nThe patient has Gout.", ""),
        ("PMH: asthma\n\nToday she has Gout.", ""),
        ("ROS: Well.\nPERTINENT NEGATIVES: rash. Gout is new.", "ROS"),
        ("Return precautions:\n- fever\nYou have Gout.", ""),
        ("Q. Is that so.\nA. Yeah. It was said to be Gout at the time.", ""),
        ("Name: Pat Doe\n\nGout was found.", ""),
        ("Her family history is long. Gout was found.", ""),
        ("Risks are smoking and age. Family history. Gout was found.", ""),
        ("1. Rest\n2. Fluids\n3. Gout", ""),
    ],
)
def test_a_sentence_has_the_heading_above_it(text, section):
    assert section_of("Gout", read(text)) == section


@pytest.mark.parametrize(
    ("rest", "section"),
    [
        (" SOCIAL HISTORY: Gout.", "SOCIAL HISTORY"),
        (" Tobacco: none. Gout.", "Tobacco"),
        (",HOBBIES: Golf. Gout.", "HOBBIES"),
        ("\nLungs: clear\nGout", "Lungs"),
        ("\nWORK AND TRAVEL\nGout", "WORK AND TRAVEL"),
        ("\n\nLifestyle\n\nGout", "Lifestyle"),
        ("\n\nTravel and pets\nGout", "Travel and pets"),
        ("\nSHx lives alone\nGout", "SHx"),
        ("\nO/E red toe\nGout", "O/E"),
        ("\nO: Gout", "O"),
        ("\nDiabetes: well controlled on her tablets\nGout", "Diabetes"),
        ("\nSupport: lives with her mother\nGout", "Support"),
        ("\n\nShe has Gout.", ""),
        ("\nWhat brings you in? Gout.", ""),
        ("\n\nOn examination there is Gout.", ""),
    ],
)
def test_a_family_history_ends(rest, section):
    found = read(f"Family history: Aunt has lupus.{rest}")
    assert (section_of("lupus", found), section_of("Gout", found)) == ("Family history", section)


def test_a_label_in_a_list_holds_for_its_item_alone():
    found = read("ASSESSMENT:\n- Family history: lupus\n- Gout")
    assert [section for _, section in found] == ["ASSESSMENT", "Family history", "ASSESSMENT"]


def test_headings_in_markup():
    blocks = [
        "Seen.",
        "# Family history:",
        "# Father's side",
        "| Diagnosis | Relation",
        "* Gout",
        "# At home",
    ]
    pages = marked_up(*blocks, "STAIRS", "She copes.", "| Family history | Lupus", "| Pets | Two")
    assert [section for _, section in sections(pages)] == [
        *("", *["Family history"] * 4),
        *(*["At home"] * 3, "Family history", "At home"),
    ]


def test_a_long_heading_is_cut():
    assert [len(section) for _, section in sections(marked_up("# " + "x" * 150, "Seen."))] == [100, 100]


def test_an_attachment_has_sections_of_its_own():
    pages = plain("FAMILY HISTORY\nAunt has lupus and\fgout is found.\fUncle too.")
    pages[1].embedded_file = 1
    assert [section for _, section in sections(pages)] == [
        "FAMILY HISTORY",
        "FAMILY HISTORY",
        "",
        "FAMILY HISTORY",
    ]
