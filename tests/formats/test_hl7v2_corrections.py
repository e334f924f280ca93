"""A correction or a cancellation changes only what it names."""

import pytest

from tests.hl7v2 import current_lines, message, obr, obx, result, segment

DIAGNOSIS = "22637-3^Diagnosis"


def spm(name):
    return segment("SPM", f1=1, f2=name)


def diagnosis(text, status="F", **fields):
    return obx(text, name=DIAGNOSIS, status=status, **fields)


def order(control, *segments, **numbers):
    return message("ORM^O01", segment("ORC", f1=control, **numbers), *segments).replace("|EHR|", "|CPOE|")


def site(text, sub_id):
    return obx(text, "ST", "1^Site", f4=sub_id)


FIX = obr(status="C", reported="20260305")
BY_SUB_ID = [obr(), diagnosis("Benign.", f4=1), diagnosis("Normal.", f4=2)]
GROUPED = [obr(), site("Colon", 1), diagnosis("Benign.", f4=1), site("Ileum", 2), diagnosis("Normal.", f4=2)]
BEFORE = [obr(), spm("A"), diagnosis("Benign."), spm("B"), diagnosis("Normal.")]
AFTER = [obr(), diagnosis("Benign."), spm("A"), obr(), diagnosis("Normal."), spm("B")]
ABOVE = [spm("A"), obr(), diagnosis("Benign."), spm("B"), obr(), diagnosis("Normal.")]
WRAPPED = [obr(), diagnosis("A polyp with", f4=1), diagnosis("no atypia.", f4=2)]
LINES = [obr(), obx("Benign.", f4=1), obx("Normal.", f4=2), obx("End.", f4=3)]


@pytest.mark.parametrize(
    ("report", "corrections", "text"),
    [
        (BY_SUB_ID, [[FIX, diagnosis("Cancer.", "C", f4=1)]], "Diagnosis Cancer. Normal."),
        (BY_SUB_ID, [[FIX, diagnosis("", "D", f4=1)]], "Diagnosis: Normal."),
        (BY_SUB_ID, [[FIX, diagnosis("", "D", f4=1), diagnosis("", "D", f4=2)]], ""),
        (BY_SUB_ID, [[FIX, diagnosis("Cancer.", "C", f4=n)] for n in (1, 2)], "Diagnosis Cancer. Cancer."),
        (
            GROUPED,
            [[FIX, site("Rectum", 1), diagnosis("Cancer.", "C", f4=1)]],
            "Site: Rectum Diagnosis: Cancer. Site: Ileum Diagnosis: Normal.",
        ),
        (BEFORE, [[FIX, spm("A"), diagnosis("Cancer.", "C")]], "Diagnosis Cancer. Normal."),
        (BEFORE, [[FIX, spm("B"), diagnosis("Cancer.")]], "Diagnosis Benign. Cancer."),
        (BEFORE, [[FIX, spm(each), diagnosis("Cancer.", "C")] for each in "AB"], "Diagnosis Cancer. Cancer."),
        (AFTER, [[FIX, diagnosis("Cancer.", "C"), spm("B")]], "Diagnosis Benign. Cancer."),
        (ABOVE, [[spm("B"), FIX, diagnosis("Cancer.", "C")]], "Diagnosis Benign. Cancer."),
        (WRAPPED, [[FIX, diagnosis("Cancer.", "C", f4=1)]], "Diagnosis: Cancer."),
        (LINES, [[FIX, obx("Cancer.", status="C", f4=1)]], "Cancer."),
        (LINES, [[FIX, obx("Cancer.", status="C", f4=2)]], "Benign. Cancer. End."),
        (
            [obr("R1"), diagnosis("Benign."), obr("R2"), diagnosis("Normal.")],
            [[FIX, diagnosis("Cancer.", "C")]],
            "Diagnosis: Normal. Diagnosis: Cancer.",
        ),
    ],
)
def test_a_correction_keeps_the_other_specimens(unpack, report, corrections, text):
    sent = [message("OUL^R22" if report is ABOVE else "ORU^R01", *each) for each in (report, *corrections)]
    assert " ".join(current_lines(unpack, *sent)) == text


@pytest.mark.parametrize(
    ("sent", "left"),
    [
        (order("CA", obr(status="")), ["Other."]),
        (order("OC", f3="R1"), ["Other."]),
        (order("SC", f2="P1", f5="CA"), ["Other."]),
        (order("CA", segment("ORC", f1="CR", f3="R2"), f3="R1"), []),
        (order("NW", segment("ORC", f1="CA", f3="R2"), f3="R1"), ["Clear."]),
        (order("DC", f3="R1"), ["Clear.", "Other."]),
        (order("UC", f3="R1"), ["Clear.", "Other."]),
        (order("CA", f3="R1").replace("12345", "6"), ["Clear.", "Other."]),
        (order("CA", f3="R1", f9="20260101"), ["Clear.", "Other."]),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_a_cancelled_order_withdraws_its_result(unpack, sent, left, step):
    results = result("Clear.", reported="20260227").replace("||R1", "|P1|R1") + result("Other.", order="R2")
    assert current_lines(unpack, *[results, sent][::step]) == left


@pytest.mark.parametrize(("tests", "left"), [([], []), ([obr(status="")], ["Normal."])])
def test_a_cancellation_takes_all_tests_or_the_named_one_with_their_addenda(unpack, tests, left):
    report = message("ORU^R01", obr(), obx("Clear."), obr(test="CT"), obx("Normal."))
    sent = report, result("ADDENDUM: more.", status="A"), order("CA", *tests, f3="R1")
    assert current_lines(unpack, *sent) == left
