"""ConText on forms, tables, lists and clauses. Each `«` opens a mention, and a sign gives its flags."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowsift.text import context_sections
from snowsift.text.context import Context, contexts
from snowsift.text.identity import normalize

SIGNS = {"-": "negated", "<": "historical", "?": "hypothetical", "@": "other_experiencer"}
MENTION = re.compile("«([-<?@]*)([^»]*)»")
ANSWERS = """
    Have you had «-headaches», «-blackouts» or «-fits» in the last six months? No.
    Any «-bleeding»? None.
    Any «bleeding»? Yes, twice.
    Any «-bleeding»? No, only «bruising».
    Do you «-smoke»? No I do not.
    Q: Any «-numbness»? A: No.
    Q. Did you see a «-rash»? A. No.
    Any «-calf pain»? No «-calf pain» at all.
    Is the «swelling» any different? No change.
    Any «?numbness»?
    Any «pain»? Left knee Any «-locking»? No
    «-Fever»? No «Cough»? Yes
    «-Weight loss» \u2013 denied
    «-Weight loss»\u2014no
    «-Tremor»-No
    «-Tremor» ........ No
    «-Tremor» = N
    «-Tremor» - no, «Rigidity» - yes
    «Tremor» - no change since May
    Admitted with «cellulitis» - no «-abscess».
    «-Vomiting»: No «Diarrhoea»: Yes «-Blood in stool»: No
    «-vomiting»: no «loose stools»: yes
    «-VOMITING»: NO «LOOSE STOOLS»: YES
    «-Vomiting»: No «Loose stools»: three a day
    «-Pregnant»: no; «Breastfeeding»: yes
    «-Vomiting» No «Diarrhoea» Yes
    «-Tobacco»: denies use, «Alcohol»: daily
    Diagnosis: «cellulitis», «-Diabetic»: no
    Diagnosis: «Cellulitis» «-Diabetic»: No
    «Chest»: no «-crackles» «-Oedema»: none
    «Neck»: no «-JVD» Lungs: «wheeze»
    «-Nausea», «-vomiting»: denied
    Man with «cirrhosis», «-ascites»: no
    «-Heart disease» («-angina», «-infarct»): No
    «-Allergies»: No known drug «-allergies»
    «-Oedema»: none noted today
    «Reflexes»: absent ankle jerks
    Family history: «-<@Stroke»: No, «<@Glaucoma»: Yes
    «@Glaucoma» (father)
    Asked about «-blackouts», he said no.
    «-VASCULAR INVASION». NOT IDENTIFIED.
    «-EXTRANODAL EXTENSION». ABSENT.
    «EXTRANODAL EXTENSION». PRESENT.
    «-Necrosis»:. Absent.
    «-Necrosis», absent.
    «?Necrosis»: Not assessed.
    «?Capsular invasion»: Cannot be determined
    «?CAPSULAR INVASION». NOT SPECIFIED.
    «?Capsular invasion» cannot be assessed.
    «?Metastasis»: N/A
    «?Metastasis» | unknown
    «?Necrosis»: not stated «Ulceration»: present
    «Fever» - unknown origin
    «Carcinoma», not otherwise specified, with «necrosis».
    The cause of the «anaemia» cannot be determined.
    «-Blackouts» (no)
    «-Blackouts», no.
    Nodes with «-metastasis»: 0
    Any «-bleeding»? Not that I recall.
    «Backache»? No relief with rest.
    No «-pallor», «jaundice» +.
    «-Necrosis»: Not. identified.
    «?Necrosis»: Not. specified.
    «-Necrosis»: Absent. surgical «margins» are clear
"""
BOXES_AND_TABLES = """
    ☑ «Gout» ☐ «-Angina» ☐ «-Stroke»
    [ ] «-Gout» [x] «Angina»
    ( ) «-Gout» (X) «Angina»
    «-Gout» ☐ «Angina» ☒
    «Gout» [X], «-Angina» [ ]
    «-Gout»: ☐
    «-Gout» | ☐
    ☐ | «-Gout»
    «Snoring»: ☒ Yes ☐ No
    «-Snoring» [ ] Yes [x] No «Apnoea» [x] Yes [ ] No
    «-Snoring»? Yes ☐ No ☒
    «Snoring» Yes ☒ No ☐ «-Apnoea» Yes ☐ No ☒
    «?Snoring»: ☐ Yes ☐ No
    «?Snoring»: ☐ Yes ☐ No ☒ Unknown
    «-Snoring» ___ Yes _X_ No
    «-Snoring» ○ Yes ● No
    ☐ Yes ☒ No «-Snoring» ☒ Yes ☐ No «Apnoea»
    ☐ Denies ☒ «Heartburn» ☐ «-Bloating»
    Pain: ☐ No ☒ «Mild» ☐ «-Severe»
    ☒ «Gout» ☐ None
    ☒ No «-pacemaker» ☒ «Hearing aid»
    ☐ No implants ☒ «Hearing aid»
    Denies: ☒ «-itch» ☒ «-rash»
    «-Nocturia» | No
    4 | «-Nocturia» | N | «Urgency» | Y
    «-Nocturia» | No: X
    «Nocturia» | Yes: X
    «-Nocturia» | No: •
    «-Nocturia» | No: √ | Comment: asked twice
    «@Gout» | Father: X
    «<Gout» | Past: X
    «Nocturia» | Yes: ✓ | Comment: none
    «-Nocturia» | Yes: ☐ | No: ☒
    «Nocturia» | Yes: ☒ | No: ☐
    «-Nocturia» | Yes: | No: X
    «Nocturia» | Yes: X | No:
    Symptom: «-Nocturia» | Present: No
    «Nitrite» | Positive | Negative
    «-Nitrite» | Result: Negative
    «Diabetes» | Complications: None
    No «-fever» | «Cough» for a week
"""
TRIGGERS = """
    CT head w/o IV contrast: «subdural haematoma».
    CT w/ and w/o contrast shows a «mass».
    MRI without «-sedation» revealed a «syrinx».
    There was no significant improvement in her «back pain».
    No relief of the «nausea» with ondansetron.
    There has been no resolution of the «effusion».
    The «lymphoma» is «-CD20» negative.
    Invasive «carcinoma» «-ER»/«-PR» negative.
    Triple-negative «breast cancer», «-node»-negative.
    «-HER2» (-) «carcinoma»
    Breast «carcinoma», «-HER2»: negative
    The «-workup» was essentially negative.
    A «rash» is present and the «-swab» is negative.
    Migraine without «-aura», «obesity», «asthma».
    Delivery without complication, «anaemia».
    Soft without «-rebound», «-guarding», «-masses».
    Colitis without «-abscess», «-fistula» or «-perforation».
    A No. 11 blade was used for the «incision».
    Hospital No: AB12 «sepsis»
    No. of nodes with «metastasis»: 3
    Nil «-rigors» or «-sweats».
    Nil by mouth for «surgery».
    «-Oedema» nil.
    (-) «-fever», «-chills» (+) «fatigue»
    «-fever» (-), «fatigue» (+)
    ROS: +«fatigue», -«-fever»
    Ø «-fever»
    She has been «-seizure» free for a year.
    He is not yet «pain»-free.
    There is «pelvic» free fluid.
    «-Nitrites» neg, «blood» pos
    «-Troponin» -ve
    «-Protein» neg «-glucose» neg «blood» pos
    Bed no 9 has «sepsis».
    No interval growth of the «cyst».
    Neg for «-strep».
    She is a non-«-smoker».
    Non-Hodgkin «lymphoma».
    A negative «-D-dimer».
    Absent «-pulses».
    No further growth of the «cyst».
    Swab was neg. for «-strep».
    MARGINS ARE FREE. OF «-TUMOR».
    «-Capsular». invasion is not. seen.
    No «-atypia» or. «-necrosis» is. present.
    No K. oxytoca or «-P. mirabilis» was grown.
"""
CLAUSES_AND_LISTS = """
    She did not use her inhaler and suffered an «attack».
    He does not drive and slipped on the «ice».
    He did not take it, resulting in a «relapse».
    No «-fracture», a «joint effusion» is seen.
    No «-fracture», mild «osteopenia».
    No «-fever», «cough» persists.
    No «-fever» and the «wound» is healing.
    Denies «-alcohol», smokes «cigars».
    Denies «-fever» and «cough» is better.
    Denies «-fever», reports «chills».
    No «-mass», «-effusion», or «-pneumothorax» is seen.
    No «-mass», «-effusion» or «-pneumothorax» is present.
    No «-murmurs», «-rubs», and «-gallops» are heard.
    No «-fever», mild «-headache» or «-rash».
    No «-ileus», small bowel «-obstruction», «-ascites».
    Denies «-nausea», increased «-thirst», «-falls», «-pain» that is worse at night.
    He never «-smoked», «-drank» or used «-drugs».
    Denies «-fever», «-chills» and is eating well.
    Patient denies:~• «-itch»~• «-hives»~• occasional «-wheeze»
    Denies any of the following problems:~* «-itch»~* «-hives»
    Negative for:~1. «-itch»~2. «-hives»
    Denies:~«-itch»~«-hives»
    Denies: «-itch»; «-hives»; reports «wheeze»
    Denies:~- «-itch»~- «-hives»~Reports:~- «wheeze»
    Pertinent negatives: «-itch», «-hives».
    Absent: «-itch», «-hives»
    Symptoms:~- no «-itch»~- «wheeze»
    No «-dislocation», «joint effusion» noted.
    No «-ascites», large «spleen».
    No «-rubs», 3+ «oedema».
    Denies «-fever», severe «-headache», «-blurring».
    Without drainage the «abscess» grew.
    Without «-injury» to the «-ureter».
    She has not slept since the «itch» began.
    Denies «-pain» since the «fall», «-fever» or «-chills».
    He takes nothing and gets no treatment for «gout».
    No «-rash» «Itch» for a week
    She had no «-car» and her «ulcer» went untreated.
    No acute «-Bennett fracture».
    No «-rash» / «itch» persists
    Family history:~- «<@stroke»~- «<@glaucoma»
"""


def check(marked, section=""):
    for written in (marked, normalize(marked)):
        text, spans, wanted = "", [], []
        for number, part in enumerate(MENTION.split(written)):
            if number % 3 == 1:
                wanted.append(Context(**{SIGNS[sign]: True for sign in part}))
                continue
            if number % 3 == 2:
                spans.append((len(text), len(text) + len(part)))
            text += part
        assert contexts(text, spans, section) == wanted


@pytest.mark.parametrize(
    "marked",
    [
        line.strip()
        for line in (ANSWERS + BOXES_AND_TABLES + TRIGGERS + CLAUSES_AND_LISTS).split("\n")
        if line
    ],
)
def test_flags(marked):
    check(marked.replace("~", "\n"))


@pytest.mark.parametrize(
    ("section", "marked"),
    [
        ("Family History", "«<@Colon cancer» at 50; «<@stroke»."),
        ("Family History", "No «-<@stroke»."),
        ("Family History", "The patient herself had a «<stroke»."),
        ("Family History", "A «family history» of gout."),
        ("Past Medical History", "«<Gout», now with «tophi»."),
        ("Pertinent negatives", "«-Itch», but she has «hives»."),
        ("Denies", "«Itch»: yes"),
        ("Return precautions", "«?Fever» over 39."),
        ("History of Present Illness", "«Colon cancer»."),
    ],
)
def test_a_heading_applies_unless_the_sentence_overrules_it(section, marked):
    check(marked, section)


HEADINGS = {
    "historical other_experiencer": """FAMILY HISTORY; Family Hx; FHx; 4. Family medical history (continued);
        Family history of heart disease and stroke; Past family history""",
    "other_experiencer": "Mother; Paternal grandfather",
    "historical": """Past Medical History; PMH; Past medical/surgical history; Surgical History;
        History of Past Illness; Previous surgeries; Past medical and family history; Family/Medical History;
        Personal and family history""",
    "negated": "Denies; Patient denies; PERTINENT NEGATIVES; Negative for",
    "hypothetical": "When to call your doctor; Return to the clinic if",
    "": """History of present illness; HPI; History; Clinical history; Social History; History and Physical;
        Past medical, family and social history; Family/Social History; PFSH; Family meeting;
        Family Medicine; Diagnosis;
        Pertinent positives and negatives; Negative symptoms; Prior authorization; Claims denied""",
}


@pytest.mark.parametrize("flags", HEADINGS)
def test_what_a_heading_means(flags):
    found = {heading: context_sections.flags(heading.strip()) for heading in HEADINGS[flags].split(";")}
    assert found == dict.fromkeys(found, tuple(flags.split()))


def test_a_value_that_is_too_long_for_a_label_is_prose():
    check(f"Skin: no no «-rash» {'or spot ' * 20}seen")


PIECES = "no yes x n a not denies and or without negative Rash is free 1. : ? | - . , ; ( ) ☐ ☒ (-) (+) • _x_"


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=9))
def test_white_space_makes_no_difference_in_any_sentence(pieces):
    def flags(space):
        text = space.join(pieces)
        return contexts(text, [match.span() for match in re.finditer(r"\S+", text)])

    assert flags(" ") == flags(" \n ")
