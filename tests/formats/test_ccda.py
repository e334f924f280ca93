"""A CDA document gives its narrative under its titles, and its header gives only details."""

import base64
import gzip
import zlib

import pytest

from snowsift.documents.containers.messages import Status
from snowsift.documents.model import BlockKind
from snowsift.documents.readers import ccda, html
from snowsift.documents.readers.contents import LINK
from snowsift.errors import UnreadableFile
from tests.sent import MessageFile

NOTE = b"The cast is off."
SSN, MRN = '<id root="2.16.840.1.113883.4.1" extension="999112222"/>', '<id root="1.2.3" extension="12345"/>'


def section(title, text="", more=""):
    return f"<component><section><title>{title}</title><text>{text}</text>{more}</section></component>"


def document(*sections, header="", ids=MRN, time="202103042330-0800", body=""):
    body = body or f"<structuredBody>{''.join(sections or [section('Plan', 'Rest.')])}</structuredBody>"
    return f"""<ClinicalDocument xmlns="urn:hl7-org:v3" xmlns:sdtc="urn:hl7-org:sdtc">
      <id root="1.2.9" extension="D2"/><code code="11488-4" displayName="Consult note"/>
      <title>Note on Ann Zyxwv</title><effectiveTime value="{time}"/>{header}
      <recordTarget><patientRole>{ids}<addr><city>Zyxwv</city></addr>
        <patient><name><given>Ann</given> <family>Zyxwv</family></name></patient></patientRole></recordTarget>
      <component>{body}</component>
    </ClinicalDocument>"""


def related(code):
    parent = '<parentDocument><id root="1.2.9" extension="D1"/></parentDocument>'
    return f'<relatedDocument typeCode="{code}">{parent}</relatedDocument>'


def encoded(data):
    return base64.encodebytes(data).decode()


def unstructured(attributes, content):
    return document(body=f"<nonXMLBody><text {attributes}>{content}</text></nonXMLBody>")


@pytest.fixture
def file(tmp_path):
    return MessageFile(ccda, tmp_path)


def test_the_details_come_from_the_header(file):
    encounter = '<encompassingEncounter><id root="1.2.4" extension="E1"/></encompassingEncounter>'
    sent = file.one(document(header=f'<versionNumber value="2"/><componentOf>{encounter}</componentOf>'))
    assert (sent.id, sent.version, sent.status) == ("1.2.9|D2", 2, Status.FINAL)
    assert (sent.details.case_id, sent.details.type) == ("1.2.3|12345", "Consult note")
    assert (sent.details.date, sent.details.metadata["encounter"]) == ("2021-03-04", "1.2.4|E1")
    assert sent.changed is None


@pytest.mark.parametrize(
    ("ids", "case"),
    [
        (SSN + MRN, "1.2.3|12345"),
        ('<id root="1.2.8" extension="0" nullFlavor="UNK"/>' + MRN, "1.2.3|12345"),
        ('<id root="1.2.8"/>', ""),
        ('<id root="6F1D0C52-9F0E-4C57-8D53-0B6A1C7E2A11"/>', "6f1d0c52-9f0e-4c57-8d53-0b6a1c7e2a11"),
    ],
)
def test_the_patient_is_the_case(file, ids, case):
    assert file.one(document(ids=ids)).details.case_id == case


@pytest.mark.parametrize(
    ("time", "date"),
    [
        ("2019", "2019"),
        ("201907", "2019-07"),
        ("20190704101500.25+0530", "2019-07-04"),
        ("20190231", ""),
        ("", ""),
    ],
)
def test_a_date_gains_no_day(file, time, date):
    assert file.one(document(time=time)).details.date == date


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (related("RPLC"), (Status.CORRECTED, ("1.2.9|D1",), "")),
        (related("APND"), (Status.FINAL, (), "1.2.9|D1")),
        (related("XFRM"), (Status.FINAL, (), "")),
        ('<sdtc:statusCode code="active"/>', (Status.PRELIMINARY, (), "")),
        ('<sdtc:statusCode code="nullified"/>' + related("RPLC"), (Status.WITHDRAWN, (), "")),
    ],
)
def test_the_status_is_the_senders(file, header, expected):
    sent = file.one(document(header=header))
    assert (sent.status, sent.replaces, sent.addendum_to) == expected


def test_saving_a_document_another_way_does_not_change_it(file):
    text = document(section("Plan", "Give 5 µg."))
    forms = [
        text,
        "\n<!-- sent again -->" + text.replace("\n", "\r\n\t") + "\0",
        text.replace('root="1.2.9" extension="D2"', "extension='D2' root='1.2.9'").encode("utf-16"),
        f'<?xml version="1.0" encoding="windows-1252"?>{text}'.encode("cp1252"),
        f'<?xml version="1.0" encoding="utf-16"?><?xml-stylesheet href="a.xsl"?>{text}'.encode(),
    ]
    assert len({file.one(each).content for each in forms}) == 1
    assert file.texts(forms[3]) == ["#Plan", "Give 5 µg."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'Take <content revised="delete">50</content><content revised="insert">25</content> mg.',
            ["Take 25 mg."],
        ),
        ('<content styleCode="xStrikeThrough">No </content>Rash.', ["Rash."]),
        ("10<sup>5</sup> cells, BP &lt; 90", ["10⁵ cells, BP < 90"]),
        ('<content styleCode="Bold">A</content><content>febrile</content>', ["Afebrile"]),
        ('<content ID="a">Aspirin</content><content ID="b">daily</content>', ["Aspirin daily"]),
        (
            "<paragraph>No<footnote>By phone.</footnote> cough.</paragraph>Well.",
            ["No cough.", "By phone.", "Well."],
        ),
        ("<paragraph><caption>Fever</caption>none</paragraph>", ["Fever: none"]),
        ("<list><caption>Denies:</caption><item>cough</item></list>", ["Denies:", "cough"]),
        ('See <linkHtml href="https://north.example/Zyxwv">the film</linkHtml>.', ["See the film."]),
        ("Fever: no<br/>Cough: yes", ["Fever: no\nCough: yes"]),
        ("no fever\ncough", ["no fever\ncough"]),
        ("\n    She has no\n    Crohn disease.\n  ", ["She has no Crohn disease."]),
        ("\n    Fever: no\n    Cough: yes\n  ", ["Fever: no\nCough: yes"]),
        ("One&#xB;Two\x01", ["One\nTwo"]),
    ],
)
def test_narrative_keeps_its_meaning(file, text, expected):
    assert file.texts(document(section("Note", text)))[1:] == expected


def test_tables_and_lists_are_read_as_those_of_a_web_page(file):
    table = (
        "<table><caption>Drugs</caption><thead><tr><th>Name</th><th>Stop</th><th>Go on</th></tr></thead>"
        "<tbody><tr><td>Statin</td><td></td><td>X</td></tr>"
        '<tr><td colspan="2">Iron</td><td>X</td></tr></tbody></table>'
    )
    _, *found = file.read(document(section("Plan", f"{table}<list><item>Walk</item></list>"))).blocks
    wanted = html.parse(f"{table}<ul><li>Walk</li></ul>").blocks
    assert [(each.kind, each.text) for each in found] == [(each.kind, each.text) for each in wanted]
    assert {BlockKind.TABLE_ROW, BlockKind.LIST_ITEM} < {each.kind for each in found}


def test_sections_stand_under_their_titles(file):
    inner = section("Skin", "Dry.") + section("", "Calm.")
    coded = section("", more='<code displayName="Advice"/><entry><act><text>Keep warm.</text></act></entry>')
    assert file.texts(document(section("Exam", "Alert.", inner), section("", "Seen late."), coded)) == [
        *("#Exam", "Alert.", "#Skin", "Dry.", "#Exam", "Calm."),
        *("#Untitled section", "Seen late.", "#Advice", "Keep warm."),
    ]


def test_a_part_of_a_family_history_says_so(file):
    found = file.texts(document(section("Family History", more=section("Cardiac", "Angina."))))
    assert found == ["#Family History", "#Family History: Cardiac", "Angina."]


def test_files_in_entries_are_read_unless_the_narrative_has_their_text(file):
    def entry(owner, name, media_type, data):
        value = f'<{name} mediaType="{media_type}" representation="B64">{encoded(data)}</{name}>'
        return f'<entry><{owner} ID="m">{value}</{owner}></entry>'

    entries = entry("observationMedia", "value", "image/png", b"PNG") + entry(
        "act", "text", "text/plain", NOTE
    )
    entries += entry("act", "text", "application/pdf", b"PDF")
    text = f'{NOTE.decode()}<renderMultiMedia referencedObject="m"><caption>Arm</caption></renderMultiMedia>'
    found = file.texts(document(section("Notes", text, entries)))
    assert found == ["#Notes", NOTE.decode(), "Arm", ("png", b"PNG"), ("pdf", b"PDF")]
    assert file.texts(document(section("Notes", text)))[-1].startswith("UNREAD The narrative shows a picture")


@pytest.mark.parametrize(
    ("attributes", "content", "expected"),
    [
        ('mediaType="text/rtf" representation="B64"', encoded(NOTE), ("rtf", NOTE)),
        ('representation="B64" compression="DF"', encoded(zlib.compress(NOTE, wbits=-15)), ("txt", NOTE)),
        ('representation="B64" compression="DF"', encoded(zlib.compress(NOTE)), ("txt", NOTE)),
        ('representation="B64" compression="GZ"', encoded(gzip.compress(NOTE, mtime=0)), ("txt", NOTE)),
        ('representation="B64"', f'<reference value="a.txt"/>{encoded(NOTE)}', ("txt", NOTE)),
        ('mediaType="text/html"', "<![CDATA[<p>é</p>]]>", ("html", "<p>é</p>".encode("utf-8-sig"))),
        ('representation="B64"', '<reference value="Zyxwv.pdf"/>', f"UNREAD {LINK}"),
    ],
)
def test_a_body_of_another_format_is_unpacked(file, attributes, content, expected):
    assert file.texts(unstructured(attributes, content)) == [expected]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (document()[:-40], "cut short"),
        (unstructured('representation="B64" compression="ZL"', encoded(zlib.compress(NOTE)[:-6])), "damaged"),
        ('<!DOCTYPE a [<!ENTITY e "Zyxwv">]>' + document(section("Plan", "&e;")), "entities"),
        (document(section("Plan", "<content>" * 1500 + "</content>" * 1500)), "damaged"),
        ("<Zyxwv/>", "no CDA"),
    ],
    ids=lambda each: each[-12:],
)
def test_a_bad_document_is_refused(file, data, cause):
    with pytest.raises(UnreadableFile, match=cause) as refusal:
        file.texts(data)
    assert "Zyxwv" not in refusal.value.message


def test_an_entity_does_not_open_a_file(file, tmp_path):
    (secret := tmp_path / "secret").write_text("<")
    with pytest.raises(UnreadableFile, match="entities"):
        file.read(f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]>' + document(section("Plan", "&e;")))
