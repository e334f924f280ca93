"""In these texts, "¦" marks where one sentence ends and the next begins."""

import pytest

from snowsift.segmentation.segmenter import SegmentedDocument
from snowsift.text.cleaning import clean
from tests.segmentation.samples import assert_split, marked_up, plain, sentences


@pytest.mark.parametrize(
    "text",
    [
        "The echo shows no MS. ¦Tricuspid flow is normal.",
        "She has relapsing MS. ¦Gait is steady.",
        "Fundi show no DR. ¦Cataracts are dense.",
        "THERE IS MILD MR. ¦LEFT ATRIUM IS LARGE.",
        "There is trace TR and MR. ¦Pericardium is clear.",
        "He was seen by DR. Okafor and MR. Lund.",
        "MS. ORTEGA: Objection.",
        "When offered a wheelchair he said no. ¦Dizziness came later.",
        "The answer was no. ¦CT showed a bleed.",
        "He lay in bed no. 12 under file No. AB-17.",
        "Fever peaked at 102.2 F. ¦Cultures were drawn.",
        "Oxygen was weaned to 2 L. ¦Wheeze persists.",
        "She takes no vitamin K. ¦Bruising is new.",
        "Screening found no hepatitis B or C. ¦Jaundice is fading.",
        "It was read by J. Okafor and A. B. Lund.",
        "Metoprolol 25 mg b.i.d. ¦Dizziness has eased.",
        "We gave ondansetron 4 mg. ¦Nausea settled.",
        "We gave 4 mg. ¦Nausea was gone by noon.",
        "He is on b.i.d. Lasix and p.r.n. Tylenol.",
        "He woke at 3 a.m. ¦Pain was severe.",
        "He came at 9 a.m. Tuesday with his son.",
        "He lives on Elm St. ¦He has no car.",
        "He went to Mt. Carmel Med. Ctr. on Sept. 9 for rehab. after the fall.",
        "Her temp. was 37 and resp. rate 18, with abd. pain.",
        "Urine was neg. for blood.",
        "Strep was neg. ¦Cough persists.",
        "denies cp. ¦pt has a cough. ¦sleeping badly.",
        "No fever. ¦cough is worse.",
        "No CP. ¦ECG shows flutter.",
        "No Hx. ¦Cough is new.",
        "Not on vit. D. ¦Calcium is low.",
        "No pain on the L. ¦Swelling persists.",
        "Seen by Pat Doe, M.D. ¦Fever has settled.",
        "Seen at M.D. Anderson in May.",
        "Any rash? No. ¦Any itch? Yes.",
        "Wt. 61 kg on Thurs. Oct. 2, with a max. dose of inj. Heparin.",
        "Use 2 mg. ¦Repeat at noon.",
        "Diagnosis: ¦1. Tubular adenoma.",
    ],
)
def test_a_stop_after_an_abbreviation(text):
    assert_split(text)


@pytest.mark.parametrize(
    "text",
    [
        "Exam  ¦No rash  ¦Swelling of both ankles  ¦Assessment  ¦Heart failure",
        "No wheeze    ¦Crackles at both bases",
        "no vomiting  ¦loose stools since friday  ¦poor appetite",
        "She feels better.  ¦No chest pain  ¦Short of breath on stairs.  ¦Plan:  Echo",
        "Meds:  ¦1. Aspirin 81 mg  ¦2. Insulin",
        "She has no pain.  ¦She walks daily.  ¦Dr.  Okafor agrees.",
        "Allergies:     latex",
        "Sodium    139    mmol/L",
        "There  is no  sign of  Lyme  disease  in the  Left  knee.",
        "She denies taking  Coumadin at home.",
        "The wound shows no  redness or swelling.",
        "Uncle     Gout      Living\n¦Aunt      Asthma    Living",
        "Reviewed ¦\u2022 no rash ¦\u2022 itch continues ¦\u25aa try a cream",
        "Review: - no rash ¦- itch continues ¦- sleeps well",
        "Left knee - swollen - tender",
        "- no rash ¦- itch continues ¦- sleeps well",
        "- Aunt - breast cancer - aged fifty",
        "Reviewed ¦* no rash ¦* itch continues",
        "The dose is weight * factor * days.",
        "1) no rash ¦2) itch continues ¦3) sleeps well",
        "Assessment: ¦1. No sepsis ¦2. Asthma ¦3. Gout",
        "Grade: 1. ¦Nodes examined 2. ¦All are clear.",
        "1. Diabetes type 2. ¦Stable.",
        "Wheeze: \u25cb Yes \u25c9 No",
        "The range was 3 \xb7 5 mm.",
        "Sister has lupus ¦SOCIAL HISTORY: Smokes daily",
        "We agreed on the treatment Plan: rest.",
    ],
)
def test_line_breaks_that_were_flattened(text):
    assert_split(text)


@pytest.mark.parametrize(
    "text",
    [
        "no vomiting since the weekend\n¦loose stools three times a day\n¦poor appetite",
        "no vomiting since the weekend\n\n¦loose stools three times a day\n\n¦poor appetite",
        "Seen on the ward\n¦no rash\n¦itch is worse at night\n¦review tomorrow.",
        "no nausea or\nvomiting\n¦headache since monday",
        "no swelling of the legs or ankles since the water tablet was doubled\n¦dry cough\n¦sleeps badly",
        "No breathlessness when she climbs the stairs to her flat each evening\n¦Palpitations after coffee",
        "the scan of the abdomen and pelvis done this morning shows no free\nfluid or abscess",
        "The scan done today shows no free\nfluid in the abdomen, and neither\nabscess nor ileus.",
        "The nurse on duty that night made no note of having telephoned doctor\nOkafor about the fever.",
        "leukocytes+ nitrites-\n¦Blood+",
        "She slept and denies\nBack pain.",
        "It shows no acute\nBennett fracture.",
        "There is no free\nfluid or nodal\ndisease.",
        "Smoking: denies\n¦Cough for a week.",
    ],
)
def test_lines_that_are_items_and_lines_that_are_wrapped(text):
    assert_split(text)


def test_markup_ends_a_sentence():
    blocks = [
        "# Review of",
        "* no cough at any time",
        "* ankles swell by evening",
        "| pain in the | left hip",
        "mild.",
    ]
    assert sentences(marked_up(*blocks)) == [*(block[2:] for block in blocks[:-1]), "mild."]


@pytest.mark.parametrize(
    "text",
    [
        "The mass does not reach the. inked margin.",
        "There is no evidence. of perineural spread.",
        "Six benign lymph. nodes are found.",
        "The cut surface is firm, pale and. focally cystic. ¦Sections show no tumor in the. margin of the"
        " block,. nor near it. ¦Necrosis is not. seen. ¦b. Second part.",
        "Received fresh is a wedge of lung with a smooth pleural. surface. ¦It holds a single firm and rather"
        " pale subpleural. nodule.",
        "TUMOR INVADES THE. MUSCLE AND. FAT. ¦THERE IS NO. VASCULAR INVASION. ¦MARGINS ARE FREE. OF TUMOR.",
        "Received in formalin is the left lobe, and. it weighs 20 g and measures about. 4.5 x 3 cm.",
        "The mass lies near the.\ncapsule of the.\nleft kidney.\n¦It is firm.",
        "She has had no fever or chills at any time since her last visit. ¦cough is worse.",
        "nothing to speak of. ¦no rash. ¦eating well. ¦walks daily.",
    ],
)
def test_a_stop_at_the_end_of_every_printed_line(text):
    assert_split(text)


@pytest.mark.parametrize(
    "word",
    [
        *("symptom-|free", "SEIZURE-|FREE", "4-|6", "non-|healing", "ER-|positive", "follow-|up", "T-|cell"),
        *("steroid-|induced", "right-|sided", "check-|up", "post-|op", "gray-|white", "insulin-|dependent"),
        *("hyper|tension", "un|related", "pheno|type", "prefer|red", "ten|derness", "ill|ness", "pain|ful"),
        *("base|line", "end|oscopy", "high|lighted", "devel|op", "part|ner", "hund|red", "thresh|old"),
        *("wheelchair-|bound", "salt-|wasting", "non-|smoker", "micro|calcification", "lymphaden|opathy"),
    ],
)
def test_a_compound_keeps_its_hyphen_and_a_word_loses_it(word):
    head, tail = word.split("|")
    assert (
        SegmentedDocument(plain(f"It is {head.rstrip('-')}-\n{tail} now.")).text == f"It is {head}{tail} now."
    )


@pytest.mark.parametrize("repeats", [1, 9000])
def test_cleaning_keeps_a_run_of_spaces_as_two(repeats):
    assert clean(" a    b\tc \t d\xa0e\u200b\xa0 f" * repeats) == " ".join(["a  b c d e  f"] * repeats)
