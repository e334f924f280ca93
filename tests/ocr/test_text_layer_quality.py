import pytest

from snowsift.ocr.pdf.text_layer_quality import is_bad_ocr, is_garbled

PROSE = (
    "The patient was admitted with fever and cough. The nurse did not record the blood pressure during the "
    "night, and the physician was not called until the morning. A chest film showed an infiltrate in the "
    "right lower lobe. Antibiotics were started at noon, some nine hours after the order was written."
)
SOUND = {
    "prose": PROSE,
    "capitals": PROSE.upper(),
    "polish": "Pacjent został przyjęty z gorączką i kaszlem. Pielęgniarka nie zapisała ciśnienia krwi "
    "w nocy, a lekarza wezwano dopiero rano. Zdjęcie klatki piersiowej wykazało naciek w prawym dolnym "
    "płacie. Antybiotyki podano w południe, dziewięć godzin po wystawieniu zlecenia.",
    "russian": "Пациент поступил с жалобами на кашель и высокую температуру, врача вызвали только утром.",  # noqa: RUF001
    "laboratory": "Sodium 139 mmol/L pH 7.38 pCO2 41 mmHg HbA1c 6.1 eGFR 72 mL/min Glucose 98 mg/dL " * 9,
    "ticks": "Fever y n x Cough y n x " * 30,
    "genes": "gattacagattacacctgatcgatcgatgcatgctagctagc " * 9,
}


def shifted(by):
    return "".join(chr((ord(c) - 97 + by) % 26 + 97) if c.islower() else c for c in PROSE)


GARBLED = {
    "shifted by one": shifted(1),
    "shifted by six": shifted(6),
    "accents": "".join(chr(ord(c) + 0x80) if c.isalpha() else c for c in PROSE),
    "unmapped": "".join(chr(ord(c) + 0xE000) if c.isalpha() else c for c in PROSE),
    "letters apart": " ".join(PROSE),
    "words together": PROSE.replace(" ", ""),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_layer_is_trusted(name):
    assert not is_garbled(SOUND[name])
    assert not is_bad_ocr(SOUND[name])


@pytest.mark.parametrize("name", GARBLED)
def test_a_garbled_layer_is_not(name):
    assert is_garbled(GARBLED[name])
