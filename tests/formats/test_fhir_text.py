"""A FHIR document's text is read once and whole, and what cannot be read is said."""

import pytest

from snowsift.documents.readers import fhir
from snowsift.documents.readers.contents import LINK, from_base64
from snowsift.errors import UnreadableFile
from tests.fhir import attached, bundle, lines, narrative, note, report, resource
from tests.sent import MessageFile

WORDS = "The graft has taken well and the edges are pink."
PLAIN, PDF = attached(WORDS), attached("%PDF-1", "application/pdf")
HTML = attached(f"<p>{WORDS}</p>", "text/html")
RTF = attached(rf"{{\rtf1 {WORDS}}}", "text/rtf")
URL = {"contentType": "application/pdf", "url": "https://north.example/Binary/1?token=Zyxwv"}


@pytest.fixture
def texts(tmp_path):
    return lambda *resources: MessageFile(fhir, tmp_path).texts(lines(bundle(*resources)))


def result(number, name, **fields):
    return resource("Observation", **{"id": str(number), "status": "final", "code": {"text": name}} | fields)


def results(*numbers):
    return [{"reference": f"Observation/{number}"} for number in numbers]


@pytest.mark.parametrize(
    ("attachments", "read"),
    [
        ([PDF, PLAIN, RTF, HTML], ["html"]),
        ([PDF | {"title": "Note (PDF)"}, PLAIN | {"title": "note.txt"}], ["txt"]),
        ([PLAIN, PLAIN], ["txt"]),
        ([URL, RTF], ["rtf"]),
        ([HTML | {"data": "?"}, PLAIN], ["txt"]),
        ([HTML, attached(f"{WORDS} The sutures come out in a week, at the clinic.")], ["txt"]),
        ([HTML, attached("The edges are well.")], ["html", "txt"]),
        ([attached("See the attached letter."), PDF], ["txt", "pdf"]),
        ([PLAIN | {"title": "Clinic note"}, PDF | {"title": "Consent"}], ["txt", "pdf"]),
        ([attached("1", "image/tiff"), attached("2", "image/tiff")], ["tif", "tif"]),
        ([PLAIN, attached("1", "image/jpeg")], ["txt", "jpg"]),
        ([attached("1", "application/octet-stream", title="Letter.DOCX")], ["docx"]),
        ([{"url": "data:text/plain,No%20rash."}], ["txt"]),
    ],
)
def test_one_rendition_of_each_document_is_read(texts, attachments, read):
    assert [each[0] for each in texts(note(*attachments))] == read


def test_a_link_is_reported_without_its_address(texts):
    assert texts(note(URL)) == [f"UNREAD {LINK}"]
    assert texts(note(PDF, URL)) == [("pdf", b"%PDF-1"), f"UNREAD {LINK}"]
    assert texts(note({"contentType": "text/plain"})) == ["UNREAD An attachment has no data."]


def test_an_attachment_keeps_its_charset(tmp_path):
    document = note(attached("5 µg".encode("latin-1"), 'Text/Plain; Charset="ISO-8859-1"'))
    [file] = MessageFile(fhir, tmp_path).read(lines(document)).pages[0].embedded
    assert (file.name, file.encoding) == ("attachment.txt", "windows-1252")


def test_a_contained_binary_is_read(texts):
    binary = resource("Binary", id="b", **PDF)
    assert texts(note({"url": "#b"}, contained=[binary])) == [("pdf", b"%PDF-1")]


def test_base64_is_read_as_senders_write_it():
    assert {from_base64(each) for each in ("+/8+YQ==", "+/8+\r\n YQ", "-_8-YQ", "+w==/z5h")} == {
        b"\xfb\xff>a"
    }
    for bad in ("YQ.=", "Y", "é"):
        with pytest.raises(UnreadableFile, match="damaged"):
            from_base64(bad)


@pytest.mark.parametrize(
    "markup",
    [
        "<p><b>Generated Narrative: DiagnosticReport</b></p><p><b>performer</b>: Dr Zyxwv</p>",
        "<p>Patient: Ann Zyxwv<br/>Date of birth: 1 May 1950</p>",
        "<table><tr><td>Address</td><td>Mill Row</td></tr></table>",
        "<h2>Imaging report for Ann Zyxwv</h2><p>Ann Zyxwv, 4 Mill Road, Leeds</p>",
        "<p>ZYXWV, ANN</p>",
    ],
)
def test_generated_narrative_gives_no_names_or_addresses(texts, markup):
    fields = {"text": narrative(markup), "subject": {"display": "ZYXWV, ANN"}}
    assert texts(report(conclusion="No mass.", **fields)) == ["#Conclusion", "No mass."]
    assert texts(note(PLAIN, **fields)) == [("txt", WORDS.encode())]


def test_a_reports_narrative_is_read_where_it_has_the_findings(texts):
    markup = "<p>Patient: Ann Zyxwv</p><p>Ann Zyxwv has a small effusion.</p><p>Impression: Effusion.</p>"
    document = report(text=narrative(markup), subject={"display": "Ann Zyxwv"}, conclusion="Effusion.")
    assert texts(document) == ["Ann Zyxwv has a small effusion.", "Impression: Effusion."]


@pytest.mark.parametrize(
    ("form", "is_repeated"),
    [
        ("IMPRESSION:\r\nA tear of the\r\nmeniscus is seen.", True),
        ("Knee MRI\nA tear of the meniscus is seen\nSigned", True),
        ("It is doubtful that a tear of the meniscus is seen.", False),
    ],
)
def test_a_conclusion_is_added_unless_the_form_has_it(texts, form, is_repeated):
    conclusion = "A tear of the meniscus is seen."
    found = texts(report(presentedForm=[attached(form)], conclusion=conclusion))
    assert found[1:] == ([] if is_repeated else ["#Conclusion", conclusion])


def test_results_keep_their_names(texts):
    found = texts(
        report(result=results(1, 2, 5)),
        result(1, "Gross description", valueString="One core. It is tan."),
        result(2, "Panel", hasMember=results(2, 3, 4), note=[{"text": "Seen twice."}]),
        result(3, "Margins", valueCodeableConcept={"coding": [{"display": "Not involved"}]}),
        result(4, "Size", valueQuantity={"comparator": "<", "value": 0.5, "unit": "cm"}),
        result(5, "Grade", valueString="High", status="entered-in-error"),
    )
    assert found == [
        *("#Gross description", "One core. It is tan.", "Seen twice."),
        *("#Results", "Margins: Not involved", "Size: <0.5 cm"),
    ]


def test_results_add_to_a_form_only_what_it_lacks(texts):
    document = report(presentedForm=[PLAIN], result=results(1, 2, 3, 4))
    others = result(1, "Text", valueString=WORDS), result(2, "Swab", valueString="No growth")
    assert texts(document, *others, result(3, "Count", valueInteger=4))[1:] == ["Swab: No growth"]


@pytest.mark.parametrize("url", ["Observation/1", "urn:uuid:1", "#1"])
def test_a_report_without_its_results_is_not_read_whole(texts, url):
    *_, last = texts(report(conclusion="See below.", result=[{"reference": url, "type": "Observation"}]))
    assert last.startswith("UNREAD The document refers to results")


def test_sections_stand_under_their_titles(texts):
    sections = [
        {
            "title": "Plan",
            "section": [{"title": "Wound", "text": narrative("<ul><li>Dress daily</li></ul>")}],
        },
        {"code": {"text": "Problems"}, "entry": [{"reference": "Condition/1"}]},
        {"text": narrative("<p>Signed late.</p>")},
    ]
    condition = resource(
        "Condition", id="1", code={"text": "Gout"}, verificationStatus={"coding": [{"code": "refuted"}]}
    )
    composition = resource("Composition", id="c", text=narrative("<p>Ann Zyxwv</p>"), section=sections)
    assert texts(composition, condition) == [
        *("#Plan", "#Wound", "Dress daily", "#Problems", "Gout: refuted"),
        *("#Untitled section", "Signed late."),
    ]


def test_a_picture_in_a_section_goes_with_its_document(tmp_path):
    section = {"title": "Scan", "text": narrative('<img src="Binary/p"/>')}
    picture = resource("Binary", id="p", **attached(b"\x89PNG", "image/png"))
    data = lines(bundle(resource("Composition", id="c", section=[section]), picture))
    assert b"data:image/png;base64,iVBORw==" in MessageFile(fhir, tmp_path).one(data).content
