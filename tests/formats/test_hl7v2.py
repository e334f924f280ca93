"""HL7 v2 as interface engines write it."""

import base64
import gzip
from itertools import permutations

import pytest

from snowsift.documents.containers.messages import Status
from snowsift.errors import UnreadableFile
from snowsift.ocr.reader import Reader
from tests.hl7v2 import current_lines, message, note, obr, obx, result, segment
from tests.office import zipped
from tests.pages import write_text_pdf

RTF = r"{\rtf1\ansi The wound is dry.\par Stitches out on Friday.}"
ADT = message("ADT^A01", obx("72", "NM", "WT^Weight"))


def report(*segments, **header):
    return message("ORU^R01", obr(), *segments, **header)


def corrected(day, *segments):
    return message("ORU^R01", obr(status="C", reported=f"2026030{day}"), *segments)


GROSS, DIAGNOSIS = "22634-0^Gross", "22637-3^Diagnosis"
FULL = report(
    obx("Two polyps.", name=GROSS), obx("Benign.", name=DIAGNOSIS, f4=1), obx("Normal.", name=DIAGNOSIS, f4=2)
)


def encoded(data):
    return base64.b64encode(data).decode()


def pages(tmp_path, data):
    (path := tmp_path / "a.hl7").write_bytes(data.encode())
    return [page for page, _ in Reader().read(path, path.name)]


@pytest.mark.parametrize(
    ("segments", "text"),
    [
        (
            [obx("There is no"), obx("effusion."), obx(""), obx("Heart normal.")],
            "There is no\neffusion.\n\nHeart normal.",
        ),
        ([obx("One.~Two.~~Three.")], "One.\nTwo.\n\nThree."),
        (
            [obx(r"A\T\E \F\ 2\S\3 \R\5 cm\.br\\H\Next\N\\.sp 2\C:\E\x", "FT")],
            "A&E | 2^3 ~5 cm\nNext\n\nC:\\x",
        ),
        ([obx(r"Caf\XC3\\XA9\ and \XE9\t\XE9\\X0D0A\done")], "Café and été\ndone"),
        ([obx(r"H&P: 10^9 cells, 50\50, see C:\temp\a")], r"H&P: 10^9 cells, 50\50, see C:\temp\a"),
        (["NTE|1||Raised hormone (MSH).."], "Raised hormone (MSH).."),
        ([obx("No sign", "ST", "1"), obx("of it.", "ST", "2^Line 2")], "No sign\nof it."),
        ([obx("One"), "two", f"\x1b[1m{obx('three.')}", "-- end of log --"], "One\ntwo\nthree."),
        ([obx("Left 3|right 4 nodes")], "Left 3|right 4 nodes"),
        ([obx("No mass\nCHF")], "No mass\nCHF"),
        (["OBX|1|TX|||No pneumo", "ADD|thorax.||||||F"], "No pneumothorax."),
        ([obx("There is no"), "ADD|fracture."], "There is no\nfracture."),
        ([obx("Not identified", "ST", "LVI^Vascular invasion")], "Vascular invasion: Not identified"),
        (
            [obx("N^Negative^L", "CWE", "1^Margins"), obx("<^0.5", "SN", "2^PSA", f6="ng/mL", f8="L")],
            "Margins: Negative\n\nPSA: <0.5 ng/mL (low)",
        ),
        (
            [obx("Clear lungs.", name="CXR&GDT"), obx("Normal.", name="CXR&IMP")],
            "Clear lungs.\n\nImpression: Normal.",
        ),
        (
            [obx("Father had", name="1^Family history"), obx("gout.", name="1^Family history")],
            "Family history\n\nFather had\ngout.",
        ),
        (
            [
                obx("A polyp.", name="1^Path report.gross observation"),
                obx("Benign.", name="2^Diagnosis Narrative"),
            ],
            "Gross observation: A polyp.\n\nDiagnosis: Benign.",
        ),
        ([obx("No", name="1^Report text"), obx("mass.", name="2^Result line 2")], "No\nmass."),
        ([obx("He slept well.", name="11506-3^Progress note")], "He slept well."),
        ([obx("Kept."), obx("Struck.", status="D"), obx("Ada^Quill", "XPN", "1^Seen by")], "Kept."),
        ([obx("Low."), "NTE|1||The sample was", "NTE|2||haemolysed."], "Low.\n\nThe sample was\nhaemolysed."),
        ([obx(RTF.replace("\\", "\\E\\"), "FT")], "The wound is dry.\n\nStitches out on Friday."),
        ([obx(RTF[:33]), obx(RTF[34:])], "The wound is dry.\n\nStitches out on Friday."),
        ([obx(RTF[:20]), obx(RTF[20:30]), obx(RTF[30:])], "The wound is dry.\n\nStitches out on Friday."),
        ([obx(r"<p>BP \T\lt; 90, no"), obx("fever</p><p>Home</p>")], "BP < 90, no fever\n\nHome"),
        ([obx("K <lower limit, Na >140")], "K <lower limit, Na >140"),
        (
            [obx(f"^TEXT^RTF^Base64^{encoded(RTF.encode())}", "ED")],
            "The wound is dry.\n\nStitches out on Friday.",
        ),
        ([obx(f"^TEXT^^Hex^{b'Afebrile.'.hex()}", "ED")], "Afebrile."),
        ([obx("^TEXT^HTML^A^<p>Afebrile.</p>", "ED")], "Afebrile."),
    ],
)
def test_observations_become_text(unpack, segments, text):
    assert list(unpack("a.hl7", report(*segments)).texts.values()) == [text]


def test_text_that_was_cut_at_a_fixed_width_is_joined_within_its_words(unpack):
    text = "The gallbladder is unremarkable, without cholelithiasis. " * 6 + "End."
    pieces = (obx(text[at : at + 65]) for at in range(0, len(text), 65))
    assert list(unpack("a.hl7", report(*pieces)).texts.values()) == [text]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a.txt", lambda data: data.replace(b"\r", b"\n")),
        ("a.dat", lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\r", b"\r\n") + b"\x1a"),
        ("a", lambda data: b"\x0b" + data + b"\x1c\r"),
        ("a.msg", lambda data: data.decode().encode("utf-16")),
        ("a.csv", lambda data: data.translate(bytes.maketrans(b"|^~\\&", b"#$!?*")).rstrip()),
        ("a.hl7", lambda data: b"FHS|^~\\&\rBHS|^~\\&|EHR\r" + data + b"BTS|1\rFTS|1"),
        ("a.hl7.gz", gzip.compress),
        ("a.zip", lambda data: zipped({"in/a.txt": data})),
    ],
)
def test_a_note_reads_alike_however_it_is_saved(unpack, name, change):
    read = unpack(name, change(note("T02", r"Née à Nîmes.\.br\No fever.").encode()))
    assert read.texts == {"NORTH/EHR|D1": "Née à Nîmes.\nNo fever."}
    (details,) = read.details.values()
    assert (details.case_id, details.type, details.date) == ("NORTH|12345", "Discharge summary", "2026-02-27")
    assert details.metadata == {"encounter": "V77"}


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("8859/1", "cp1252", "Fièvre à 39°."),
        ("8859/5", "iso8859-5", "Жалоб нет."),
        ("8859/1", "utf-8", "Fièvre à 39°."),
        ("BIG-5", "big5", "功能四肢正常"),
        ("~ISO IR87", "iso2022_jp", "日本で発熱"),
    ],
)
def test_the_declared_character_set_holds_for_its_own_message(unpack, charset, codec, text):
    data = note("T02", text, charset=charset).encode(codec) + note("T02", "Ça va.", number="D2").encode()
    assert list(unpack("a.hl7", data).texts.values()) == [text, "Ça va."]


@pytest.mark.parametrize("is_padded", [False, True])
def test_an_attachment_in_pieces_is_one_file(tmp_path, unpack, is_padded):
    pdf = write_text_pdf(tmp_path / "a.pdf", ["The graft has taken."]).read_bytes()
    pieces = (
        [encoded(pdf[:100]), encoded(pdf[100:])] if is_padded else [encoded(pdf)[:301], encoded(pdf)[301:]]
    )
    parts = [obx(f"^AP^PDF^Base64^{piece}", "ED") for piece in (*pieces, encoded(pdf))]
    (text,) = unpack("a.hl7", report(obx("See below."), *parts)).texts.values()
    assert text == "See below.\n\nThe graft has taken.\n\nThe graft has taken."


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (obx("reports/1.pdf^^AP", "RP"), "link"),
        (obx("^AP^PDF^Base64^", "ED"), "without its data"),
        (obx("^AP^PDF^Base64^JVBER*", "ED"), "damaged"),
        ("DSC|77", "another message"),
    ],
)
def test_what_is_not_read_is_said(tmp_path, last, cause):
    (page,) = pages(tmp_path, report(obx("See below."), last))
    assert cause in page.unread_cause


def test_a_continued_message_is_joined(unpack):
    rest = "MSH|^~\\&|EHR|NORTH|||2026||ORU^R01|2|P|2.5||77\rADD|thorax.||||||F\r"
    assert list(unpack("a.hl7", report("OBX|1|TX|||No pneumo", "DSC|77") + rest).texts.values()) == [
        "No pneumothorax."
    ]


def test_each_order_of_each_patient_is_a_document(unpack):
    other = segment("PID", f3="900^^^SSA^SS~12345^^^&1.2.9&ISO^MR")
    read = unpack(
        "a.hl7", report(obx("Clear."), obr(test="CT"), obx("Normal."), other, obr("R2"), obx("Mass."))
    )
    assert {id_: (read.details[id_].case_id, text) for id_, text in read.texts.items()} == {
        "NORTH/EHR|R1/CXR": ("NORTH|12345", "Clear."),
        "NORTH/EHR|R1/CT": ("NORTH|12345", "Normal."),
        "NORTH/EHR|R2/CXR": ("1.2.9|12345", "Mass."),
    }


@pytest.mark.parametrize(
    ("authority", "is_shared"),
    [
        ("MRN", False),
        ("Epic_MRN", False),
        ("1", False),
        ("NHS", True),
        ("&1.2.9&ISO", True),
        ("4410087", True),
    ],
)
def test_an_authority_that_any_hospital_might_name_goes_with_its_facility(unpack, authority, is_shared):
    sent = (note("T02", "Seen.", patient=f"12345^^^{authority}^MR", facility=each) for each in "AB")
    cases = {details.case_id for details in unpack("a.hl7", "".join(sent)).details.values()}
    assert len(cases) == 2 - is_shared


def test_a_withdrawal_that_names_no_document_is_reported(unpack):
    assert "does not say which" in unpack("a.hl7", note("T11", number="")).refusal.message


def test_a_bad_or_other_message_loses_no_other_of_its_batch(unpack):
    bad = note("T02", "Private é", number="D2", charset="UNICODE UTF-8").encode("cp1252")
    data = b"BHS|^~\\&\r" + ADT.encode() + bad + note("T02", "Well.").encode() + b"BTS|4\r"
    read = unpack("a.hl7", data)
    assert read.texts == {"NORTH/EHR|D1": "Well."}
    assert read.reasons == {
        "message 1": "NO_DOCUMENT",
        "message 2": "FILE_DAMAGED",
        "message 4": "FILE_DAMAGED",
    }
    assert "fewer messages" in read.faults["message 4"].message
    assert [each.details.case_id for each in read.sources if each.place == " message 2"] == ["NORTH|12345"]


def test_a_message_that_stops_within_its_text_is_truncated(unpack):
    assert "truncated" in unpack("a.hl7", note("T02", "Seen.", "No sign of sepsis.")[:-16]).refusal.message


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (note("T02", "A.", stage="PA"), Status.PRELIMINARY),
        (note("T04", "A."), Status.FINAL),
        (note("T08", "A."), Status.CORRECTED),
        (note("T11"), Status.WITHDRAWN),
        (result("A.", status="P"), Status.PRELIMINARY),
        (result("A.", status="C"), Status.CORRECTED),
        (result(status="X"), Status.WITHDRAWN),
        (report(obx("A.", status="W")), Status.WITHDRAWN),
    ],
)
def test_statuses(unpack, data, status):
    assert unpack("a.hl7", data).sources[0].version.status == status


@pytest.mark.parametrize(
    ("sent", "texts"),
    [
        (
            [
                result("Draft.", status="P", reported="20260309"),
                result("Final."),
                result("Mended.", status="C"),
            ],
            {"Mended."},
        ),
        (
            [result("A.", status="C", reported="20260301"), result("B.", status="C", reported="20260302")],
            {"B."},
        ),
        ([note("T01"), note("T02", "Text.", stage="IP"), note("T03")], {"Text."}),
        ([note("T02", "Old."), note("T08", "New."), note("T02", "Old.", sent="20260401")], {"New."}),
        (
            [
                note("T02", "Old."),
                note("T10", "New.", number="D2", parent="D1"),
                note("T06", "More.", number="D3", parent="D2"),
            ],
            {"New.", "More."},
        ),
        ([note("T02", "Text."), note("T06", "More.")], {"Text.", "More."}),
        ([result("Text."), result("ADDENDUM: more.", status="A")], {"Text.", "ADDENDUM: more."}),
        ([note("T02", "Text."), note("T06", "More."), note("T11")], set()),
        ([note("T02", "Text."), note("T11", number="", parent="D1")], set()),
        ([result("Text."), message("ORU^R01", obr(test="", status="X"))], set()),
        (
            [
                FULL,
                corrected(1, obx("Cancer.", name=DIAGNOSIS, status="C")),
                corrected(2, obx("", name=GROSS, status="D")),
            ],
            {"Diagnosis: Cancer."},
        ),
        (
            [FULL, corrected(1, obx("Cancer.", name=DIAGNOSIS, status="C", f4=2))],
            {"Gross: Two polyps.", "Diagnosis", "Benign.", "Cancer."},
        ),
        ([FULL, corrected(1, obx("Cancer.", name="9^Corrected report", status="C"))], {"Cancer."}),
        (
            [FULL, corrected(1, obx("Two polyps.", name=GROSS), obx("Red.", name=GROSS, status="C"))],
            {"Gross", "Two polyps.", "Red."},
        ),
        ([FULL, corrected(1, obx("Wrong patient.", name=GROSS, status="W"))], set()),
        (
            [
                note("T02", "Mine."),
                note("T11", patient="6"),
                note("T10", "Yours.", number="D2", parent="D1", patient="7"),
            ],
            {"Mine.", "Yours."},
        ),
    ],
)
def test_the_same_documents_count_in_any_order(unpack, sent, texts):
    for arrival in permutations(sent):
        assert sorted(current_lines(unpack, *arrival)) == sorted(texts)


def test_a_call_for_one_document_takes_one_patients(tmp_path):
    own = note("T02", "Old.") + note("T08", "New.") + ADT + result("Clear.")
    assert [page.paragraphs[0].lines[0].text for page in pages(tmp_path, own)] == ["New.", "Clear."]
    for data, reason in (
        (own + result("Mass.", order="R2", patient="6"), "FILE_HOLDS_MANY"),
        (note("T11", "Old."), "DOCUMENT_WITHDRAWN"),
        (note("T01"), "TEXT_NOT_INCLUDED"),
        (ADT, "NO_DOCUMENT"),
    ):
        with pytest.raises(UnreadableFile) as refusal:
            pages(tmp_path, data)
        assert refusal.value.reason == reason
