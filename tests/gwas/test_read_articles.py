import gzip
import io
import json
import tarfile
import textwrap

import pytest
from lxml import etree

from benchmarks.gwas_formats import as_jats, as_text
from snowsift.documents.containers import tar as archives
from snowsift.documents.model import BlockKind
from snowsift.documents.readers.articles import builder, files
from snowsift.errors import Unavailable
from snowsift.gwas.reading import ids
from snowsift.gwas.reading.articles import read_articles
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Line, Page, Paragraph

TITLE = "A genome-wide association study of marsh fever"
ABSTRACT = (
    "We looked for the loci of marsh fever in two samples, and found one that raises the risk by a tenth."
)
INTRO = "Marsh fever is common near still water, and runs in families. Nobody has looked for its loci before."
COHORT = (
    "We recruited 1,082 cases of European ancestry in Finland, and a replication sample in Japan later on."
)
RESULT = "One locus passed the threshold of genome-wide significance, and it held in the replication sample."
TABLE = (
    '<table><tr><th rowspan="2">Stage</th><th colspan="2">Sample</th></tr>'
    "<tr><th>Ancestry</th><th>N</th></tr>"
    "<tr><td>Discovery</td><td>Finnish</td><td>1,082<sup>1</sup></td></tr></table>"
)
GRID = "Stage\tSample\tSample\nStage\tAncestry\tN\nDiscovery\tFinnish\t1,082"
PASSAGES = [
    ("front", "TITLE", TITLE, {"article-id_pmid": "90000001", "article-id_pmc": "777"}),
    ("abstract", "ABSTRACT", ABSTRACT, {}),
    ("paragraph", "INTRO", INTRO, {}),
    ("title_1", "RESULTS", "2. Results", {}),
    ("paragraph", "RESULTS", RESULT, {}),
    ("title", "REF", "References", {}),
    ("ref", "REF", "Fevers of the marsh", {"name_0": "surname:Reed;given-names:A", "pub-id_pmid": "5"}),
    ("title_1", "METHODS", "Online Methods", {}),
    ("title_2", "METHODS", "The Lakeside cohort", {}),
    ("paragraph", "METHODS", COHORT, {}),
    ("title_1", "ACK_FUND", "Acknowledgements", {}),
    ("paragraph", "ACK_FUND", "We thank the families.", {}),
    ("fig_caption", "FIG", "The loci.", {"id": "F1"}),
    ("table_caption", "TABLE", "The samples", {"id": "T1"}),
    ("table", "TABLE", GRID.replace("\n", "\t \t"), {"id": "T1", "xml": TABLE}),
    ("table_footnote", "TABLE", "Cases only.", {"id": "T1"}),
]
BLOCKS = [
    ("title", "paragraph", "", TITLE),
    ("abstract", "paragraph", "", ABSTRACT),
    ("introduction", "paragraph", "", INTRO),
    ("results", "paragraph", "Results", RESULT),
    ("methods", "paragraph", "The Lakeside cohort", COHORT),
    ("other", "paragraph", "Acknowledgements", "We thank the families."),
    ("results", "caption", "", "The loci."),
    ("results", "caption", "The samples", "The samples"),
    ("results", "table", "The samples", GRID),
    ("results", "caption", "The samples", "Cases only."),
]
DOCUMENT = {
    "id": "777",
    "passages": [
        {"infons": {"type": kind, "section_type": section, **more}, "text": text}
        for kind, section, text, more in PASSAGES
    ],
}
BIOC = json.dumps({"source": "PMC", "documents": [DOCUMENT]}).encode()
JATS = as_jats(BIOC)
TEXT = as_text(BIOC)


def bioc_xml() -> bytes:
    collection = etree.Element("collection")
    document = etree.SubElement(collection, "document")
    for each in DOCUMENT["passages"]:
        passage = etree.SubElement(document, "passage")
        for key, value in each["infons"].items():
            etree.SubElement(passage, "infon", key=key).text = value
        etree.SubElement(passage, "text").text = each["text"]
    return etree.tostring(collection, doctype='<!DOCTYPE collection SYSTEM "BioC.dtd">')


def wrapped(text: str) -> str:
    return "\n".join(line if "\t" in line else textwrap.fill(line, 50) for line in text.split("\n"))


def tar(members: dict[str, bytes], compression: str = "") -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def jats(body: str, doctype: str = "") -> str:
    return f"{doctype}<article><body>{body}</body></article>"


def blocks(article):
    return [(block.section, block.kind, block.heading, block.text) for block in article.blocks]


@pytest.fixture
def read(tmp_path):
    def read(data, name="article", read_pages=lambda *_: []):
        (tmp_path / "upload").write_bytes(data.encode() if isinstance(data, str) else data)
        return dict(read_articles(tmp_path / "upload", name, read_pages))

    return read


FORMATS = {
    "bioc.json": BIOC,
    "list.json": b"\xef\xbb\xbf[" + BIOC + b"]",
    "bioc.json.gz": gzip.compress(BIOC),
    "bioc.xml": bioc_xml(),
    "PMC777.nxml": JATS,
    "namespaced.xml": JATS.replace(b"<article ", b'<article xmlns="urn:jats" '),
    "90000001.txt": TEXT,
    "90000001 as Notepad saves it.txt": TEXT.encode("utf-16"),
    "90000001_wrapped.txt": wrapped(TEXT).replace("\n", "\r\n"),
    "90000001 no blank lines.txt": TEXT.replace("\n\n", "\n"),
    "marked.txt": TEXT.replace(TITLE, f"PMID: 90000001\n\n# {TITLE}\n\n## Abstract"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_article(read, name):
    article = read(FORMATS[name], name)[name]
    assert article.pmid == "90000001"
    assert blocks(article) == BLOCKS


@pytest.mark.parametrize(
    ("name", "pmid"),
    [
        ("a/17463249.json.gz", "17463249"),
        ("Reed_2009_17463249.pdf", "17463249"),
        ("PMC1_pmid-42.txt", "42"),
        ("17463249 (1).pdf", "17463249"),
        ("PMC2719290.nxml", ""),
        ("PMC_12719290.nxml", ""),
        ("pone.0046493.nxml", ""),
        ("1471-2180-11-174.nxml", ""),
        ("Reed 2009.pdf", ""),
        ("scan_20240315.txt", ""),
        ("20240315 scan.txt", ""),
        ("scan_15032024.txt", ""),
        ("pmid-20100315.txt", "20100315"),
        ("20100315.txt", "20100315"),
    ],
)
def test_the_id_in_a_file_name(name, pmid):
    assert ids.in_file_name(name) == pmid


def test_a_number_that_reads_as_a_date_is_an_id_if_the_tables_have_it():
    assert ids.in_file_name("Reed_20100315.pdf", {"20100315"}) == "20100315"


def test_a_documents_id_counts_only_from_pubmed_and_a_files_name_only_for_one_article(read):
    document = {"id": "777", "passages": [{"infons": {"type": "title"}, "text": TITLE}]}
    collections = [
        {"source": "PMC", "documents": [document, 3]},
        {"source": "PubMed", "documents": [document]},
    ]
    found = read(json.dumps(collections), "55.json")
    assert (found["55.json#1"].pmid, found["55.json#3"].pmid) == ("", "777")
    assert found["55.json#2"].reason == "FILE_DAMAGED"


def test_an_article_set_gives_each_article(read):
    one = etree.tostring(etree.fromstring(JATS))
    found = read(b"<pmc-articleset>" + one + one.replace(b"90000001", b"90000002") + b"</pmc-articleset>")
    assert [article.pmid for article in found.values()] == ["90000001", "90000002"]


@pytest.mark.parametrize(
    "source",
    [
        jats(
            '<p>Sj&#246;gren&#8217;s in Europeans<sup><xref ref-type="bibr">1</xref>,'
            '<xref ref-type="bibr">2</xref>'
            "</sup> at 5&#215;10<sup>&#8722;8</sup> and r<sup>2</sup> in 1,082<sup>3</sup> cases"
            ' [<xref ref-type="bibr">4</xref>&#8211;<xref ref-type="bibr">6</xref>].</p>'
        ),
        "Sj\u00f6gren\u2019s in Europeans\u00b9,\u00b2 at 5\u00d710\u207b\u2078 "
        "and r\u00b2 in 1,082 cases [4\u20136].",
        "Sjogren's in Europeans1,2 at 5x10-8 and r2 in 1,082 cases (Reed et al., 2009).",
    ],
    ids=["jats", "unicode", "glued"],
)
def test_citations_and_signs_read_alike(read, source):
    text = read(source)["article"].blocks[-1].text
    assert text == "Sjogren's in Europeans at 5x10-8 and r2 in 1,082 cases."


@pytest.mark.parametrize("between", ["\n\n", ": "])
def test_a_structured_abstract_is_not_the_body(read, between):
    parts = {
        "Background": INTRO,
        "Design": "Case-control study",
        "Results": RESULT,
        "Conclusions": "It runs.",
    }
    abstract = "\n\n".join(heading + between + text for heading, text in parts.items())
    text = f"{TITLE}\n\nAnn Reed, Bo Sedge\n\n{abstract}\n\n{INTRO}\n\nMETHODS\n\n{COHORT}"
    assert [(block.section, block.heading) for block in read(text)["article"].blocks] == [
        ("title", ""),
        ("other", ""),
        *(("abstract", heading) for heading in parts),
        ("introduction", ""),
        ("methods", "METHODS"),
    ]


@pytest.mark.parametrize(
    "outline",
    [
        {
            "Background": "introduction",
            "Methods": "methods",
            "Results": "results",
            "Discussion": "discussion",
        },
        {"II. Subjects & Methods": "methods", "URLs": "other", "Imputation": "methods"},
        {"Methods": "methods", "Funding": "other", "Genotyping": "methods", "Appendix A": "other"},
        {"3 Results and discussion": "results", "3.1 Methods": "results", "4 Conclusion": "discussion"},
    ],
)
def test_headings_give_sections(read, outline):
    text = "\n\n".join([TITLE, *(f"{heading}\n\n{INTRO}" for heading in outline)])
    assert [block.section for block in read(text)["article"].blocks[1:]] == list(outline.values())


def test_a_list_is_not_taken_for_headings(read):
    items = ["- Finnish families", "Japanese cases: 1,082"]
    article = read("\n".join([TITLE, "Methods", *items, COHORT]))["article"]
    assert [block.text for block in article.blocks[1:]] == [*items, COHORT]


def test_references_under_no_heading_are_left_out(read):
    cited = "1.\tReed, A. B. et al. Fevers. Marsh J. 3, 1-9 (2009).\n2.\tThe Marsh Consortium. More fevers."
    article = read(f"{TITLE}\n{ABSTRACT}\n{cited}\nMethods\n{COHORT}")["article"]
    assert [block.text for block in article.blocks] == [TITLE, ABSTRACT, COHORT]


def test_a_table_inside_a_paragraph_is_a_table(read):
    cals = (
        '<table><tgroup><colspec colname="a"/><colspec colname="b"/>'
        '<row><entry namest="a" nameend="b">N</entry>'
        '</row><row><entry morerows="1">x</entry><entry>1</entry></row>'
        "<row><entry>2</entry></row></tgroup></table>"
    )
    article = read(jats(f"<p>Before <table-wrap>{cals}</table-wrap>after.</p>"))["article"]
    assert [block.text for block in article.blocks] == ["Before after.", "N\tN\nx\t1\nx\t2"]


def test_xml_loads_no_entity_and_no_dtd(read, tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "own.dtd").write_text('<!ENTITY named "secret">')
    doctype = f'<!DOCTYPE article SYSTEM "{tmp_path}/own.dtd" [<!ENTITY file SYSTEM "{tmp_path}/secret">]>'
    article = read(jats("<p>a &file; &named; 1&ndash;2</p>", doctype))["article"]
    assert article.blocks[0].text == "a 1-2"


def line(text, top, height=0.01):
    boxes, left = [], 0.15
    for cell in text.split("\t"):
        for word in cell.split():
            boxes.append(Box(left=left, right=left + 0.008 * len(word), top=top, bottom=top + height))
            left += 0.008 * (len(word) + 1)
        left += 0.05
    return Line(text=" ".join(text.split()), word_boxes=boxes)


def page(number, *paragraphs):
    head = Paragraph(lines=[line(f"Reed et al. Marsh Genetics, page {number}", 0.04)])
    body = [
        Paragraph(lines=[line(text, 0.5, 0.02 if text in TITLE else 0.01) for text in each.split("\n")])
        for each in paragraphs
    ]
    return Page(number=number, paragraphs=[head, *body])


def test_a_pdf_loses_its_running_heads_and_line_ends(read):
    pages = [
        page(
            1,
            "Original Article",
            TITLE.replace(" of ", "\nof "),
            "Ann Reed, Bo Sedge",
            "Abstract\n" + wrapped(ABSTRACT),
            "Methods\nWe recruited 1,082 cases of Euro-\npean ancestry "
            "for a large genome-\nwide scan, and then some more in",
        ),
        page(2, "a replication sample.", "Table 1. Samples", "Stage\tN", "Discovery\t1,082"),
    ]
    article = read(b"%PDF-1.7", "90000001.pdf", lambda *_: pages)["90000001.pdf"]
    assert (article.pmid, article.title) == ("90000001", TITLE)
    assert [(block.section, block.text) for block in article.blocks[3:5]] == [
        ("abstract", ABSTRACT),
        (
            "methods",
            "We recruited 1,082 cases of European ancestry for a large genome-wide scan, "
            "and then some more in "
            "a replication sample.",
        ),
    ]
    assert (article.blocks[-1].kind, article.blocks[-1].text) == (
        BlockKind.TABLE,
        "Stage\tN\nDiscovery\t1,082",
    )


def test_a_page_that_cannot_be_read_is_named_and_an_outage_is_raised(read):
    found = read(b"%PDF-1.7", read_pages=lambda *_: [page(1, INTRO), Page(number=2, error="It is torn.")])
    assert found["article"].message == "Page 2 cannot be read. It is torn."

    def down(*_):
        raise Unavailable("The ocr service is down.")

    with pytest.raises(Unavailable):
        read(b"%PDF-1.7", read_pages=down)


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_an_archive_gives_each_article_once_and_goes_on_past_a_bad_one(read, tmp_path, compression):
    members = {
        "PMC777/a supplement.pdf": b"%PDF-",
        "PMC777/marsh.nxml": JATS,
        "PMC777/f1.jpg": b"\xff\xd8\xff",
        "__MACOSX/x.json": b"\0",
        "./._2.txt": b"\0",
        "README.txt": b"About these files.",
        "1.json": BIOC[:99],
        "2.pdf": b"%PDF-",
        "2.txt": TEXT.encode(),
        "../3.txt": TEXT.encode(),
    }
    found = read(tar(members, compression), "all")
    assert {label: getattr(each, "pmid", None) for label, each in found.items()} == {
        "all/PMC777/marsh.nxml": "90000001",
        "all/1.json": None,
        "all/2.txt": "2",
        "all/../3.txt": "3",
    }
    assert not (tmp_path.parent / "3.txt").exists()


@pytest.mark.parametrize("kept", [1024, 1100, 2000])
def test_an_archive_that_is_cut_short_says_so_after_its_whole_members(read, kept):
    found = read(tar({"1.txt": TITLE.encode(), "2.json": BIOC})[:kept], "all")
    assert (found["all/1.txt"].title, found["all"].reason) == (TITLE, "FILE_DAMAGED")


def test_limits(read, monkeypatch):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED", 100_000)
    monkeypatch.setattr(files, "MAX_ARTICLE_FILE_BYTES", 10_000)
    monkeypatch.setattr(builder, "MAX_ARTICLE_CHARACTERS", 2_000)
    assert read(tar({"1.txt": bytes(500_000)}, "gz"))["article"].reason == "ARCHIVE_TOO_LARGE"
    assert read(tar({"1.txt": b"a" * 10_001}))["article/1.txt"].reason == "FILE_TOO_LARGE"
    assert read("a " * 2_000)["article"].reason == "ARTICLE_TOO_LONG"
    spans = f'<table-wrap><table><tr><td colspan="9999">{INTRO}</td></tr></table></table-wrap>'
    assert read(jats(spans))["article"].reason == "ARTICLE_TOO_LONG"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b" \n", "empty"),
        ("a.txt", "marsh caf\u00e9".encode()[:-1], "not UTF-8"),
        ("a.txt", "marsh".encode("utf-16-le"), "not UTF-8"),
        ("a.xml", b"<article><marsh></article>", "damaged or cut short at line 1"),
        ("a.xml", b"<marsh/>", "XML of another kind"),
        ("a.xml", b"<article><front/></article>", "no text"),
        ("a.json", b'{"marsh": 1}', "not BioC"),
        ("a.json", b'{"marsh', "damaged or cut short at line 1"),
        ("a.docx", b"PK\x03\x04", "a DOCX"),
        ("a", b"<!DOCTYPE html><article>marsh</article>", "a web page"),
        ("a.tar", tar({"f.png": b""}), "no article"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_quotes_nothing(read, name, data, cause):
    message = read(data, name)[name].message
    assert cause in message
    assert "marsh" not in message
