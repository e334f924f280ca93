"""ConText on the shorthand of ward notes. The labels are model-written, in the signs of the forms' test."""

import pytest

from tests.text.test_context_forms import check

SENTENCES = """
    Not in «-distress», «tachycardic».
    Not «-confused», «febrile» to 39.
    Alert, not «-jaundiced», «dehydrated».
    Not «-pale», «-jaundiced» or «-cyanosed».
    No «-distress», «diaphoretic» and «tachypneic».
    No acute «-distress», «obese», «hypertensive».
    She is not «-hypoxic», «-hypotensive», or «-febrile».
    Overnight 0 «-seizures».
    Zero «-falls» this quarter.
    She has had 0 «-admissions» and 2 «clinic visits».
    Day 0 «fever» settled with paracetamol.
    Stage 0 «melanoma» of the back.
    «-Seizures»: 0
    «-Falls» x0, «near misses» x2.
    0/14 nodes with «-metastasis».
    «-Metastatic carcinoma» in 0 of 9 nodes.
    3/10 «pain» in the hip.
    Nodes: 0/6 positive for «-carcinoma».
    At 30 weeks 0 days with «bleeding».
    «Appearance»: He is not in «-pain».
    0/10 «-pain» at rest.
    Hb 9.0 «anaemia» persists.
    ECOG 0 «lymphoma» patient.
    «-Chest pain»: No. «Dyspnea»: Yes.
    «-Smoker»: N «Alcohol»: Y
    «-Suicidal ideation»: Denies «Anxiety»: Endorses
    «-Drainage»: None «Erythema»: Mild
    «-Lymphovascular invasion»: Not present
    «-Tumor deposits» - not seen
    «?Perineural invasion»: Not evaluated by the outside lab
    «-Pressure injury» present on admission: No
    «-Anticoagulants»: not taking
    «?Advance directive»: not completed
    Does the patient have a «-pacemaker»? No
    Is there any «-blood in the urine»? No, there is not.
    Have you ever had a «-blood clot»? Never.
    Any trouble «swallowing»? Sometimes.
    «-Recent travel»? Denies.
    Do you feel «-dizzy» when you stand? Not at all.
    Any «-chest tightness»? Nope.
    Did she «-vomit»? She did not.
    Was there «-loss of consciousness»? There was none.
    [ ] «-Asthma» [X] «COPD» [ ] «-Emphysema»
    «-Latex allergy» ☐ Yes ☑ No
    ☒ «Walker» ☐ «-Cane» ☐ «-Wheelchair»
    «Oxygen» at home: (X) Yes ( ) No
    «-Dentures» Y [ ] N [x]
    Denies «-SI»/«-HI»/«-AVH».
    No «-N»/«-V»/«-D».
    Abd soft, NT, ND, no «-HSM», + «bowel sounds».
    Lungs CTA w/o «-wheezes»/«-rales».
    Pt c/o «cough» w/o «-fever».
    Neg «-Homans», pos «Murphy».
    «-LOC» neg.
    -ve for «-DVT».
    No e/o «-pneumonia».
    No s/s of «-infection», «incision» clean.
    NAD, no «-JVD», «RRR».
    «-Pneumothorax» is not appreciated.
    There is nothing to suggest «-malignancy».
    Neither «-ascites» nor «-varices» were seen.
    The scan failed to show any «-embolus».
    I cannot see any «-fracture».
    Unable to elicit «-clonus».
    «-Appendicitis» has been excluded.
    «-Sepsis» was considered and ruled out.
    No signs or symptoms suggestive of «-stroke».
    He no longer has «-angina».
    No change in the «aneurysm».
    No significant decrease in «tumor» size.
    Not only «nausea» but also «vomiting».
    «Pneumonia» is not excluded.
    «Osteomyelitis» cannot be entirely excluded.
    Can not completely rule out «ischemia».
    The «pain» has not gone away.
    The «rash» has not cleared.
    «Headache» not relieved by ibuprofen.
    He is not compliant with metformin for his «diabetes».
    She did not tolerate the «chemotherapy».
    Not a candidate for surgery given her «heart failure».
    No known cause for the «syncope».
    No new «-lesions», stable «nodule».
    No less «swelling» than yesterday.
    Never recovered from the «stroke».
    Denies «-fever» but has «night sweats».
    Denies:~«-palpitations»~«-orthopnea»~«-leg swelling»
    Negative for «-fever», «-chills». Positive for «fatigue».
    ROS negative except for «insomnia».
    No complaints other than «constipation».
    Without «-fever», she went home on «amoxicillin».
    No «-pneumothorax» after «chest tube» removal.
    No «-bleeding» from the «ulcer».
    No «-recurrence» of her «breast cancer».
    No «-fever», on «vancomycin».
    No «-events» overnight, «pain» controlled.
    No «-edema», «pulses» intact.
    Denies «-pain», c/o «nausea».
    Afebrile, no «-cough», «vomited» twice.
    Not in «-pain», «afebrile», «comfortable».
    She is not «-diabetic», «hypertensive» since 2010.
    Not «-pale» and «-clammy».
    No «-hypoxic», «-ischemic» «-injury».
    No «-cervical», «-axillary», «-inguinal» «-adenopathy».
    Denies «-dizziness», «-weakness», «-headache».
    Denies feeling «-dizzy», «-weak», «-nauseated».
    No «-murmur», «tachycardic» at 120.
    There were 0 «-complications».
    Reports zero «-panic attacks» this month.
    0 «-hypoglycemic episodes», 3 «migraines».
    0 out of 12 nodes show «-carcinoma».
    Seizures 0 «falls» 2
    Gravida 1 para 0 «woman» with «bleeding».
    BI-RADS 0 «mammogram».
    Closed with 0 «Vicryl» sutures.
    Closed with #0 «silk».
    A 2-0 «nylon» stitch.
    Extension 0 degrees with «crepitus».
    Zero tolerance for «violence».
    No «-pus» around the «catheter».
    No «-discharge» from the wound, «-fever» or «-chills».
    He does not suffer from the «-flu».
    Lungs free from any «-nodules».
    No «-flare» of his «colitis».
    No «-rash», «skin» dry.
    No «-cough», on «oxygen» at night.
    No «-pain» on exertion, on «-lifting» or at rest.
    «Malignancy» cannot be definitely ruled out.
    Was he «-intubated»? He was not.
    Chest pain: he is not sure.
    No «-masses», «-soft tissue swelling».
    Not «-tender», «-distended» or «-rigid».
"""


@pytest.mark.parametrize("marked", [line.strip() for line in SENTENCES.strip().split("\n")])
def test_flags(marked):
    check(marked.replace("~", "\n"))
