"""What the formatting of DOCX, RTF and HTML means survives, as their own programs write it."""

from html import escape

import pytest

from snowsift.documents import formats
from snowsift.text.cleaning import clean
from tests.office import docx, paragraph, run

STRIKE, HIDE = "<w:strike/>", "<w:vanish/>"
FONTS = r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset2{\*\panose 05}Symbol{\*\falt Sym};}{\f2 Wingdings;}}"
RTF_STYLES = (
    r"{\stylesheet{\ql\f0 Normal;}{\s1\sbasedon0 heading 1;}{\s20\sbasedon1 Clinic Head;}{\s21\ls2 Points;}"
    r"{\*\cs15\additive\strike Void;}{\*\cs16\additive\sbasedon15 Old;}{\*\cs17\additive Placeholder Text;}}"
)


def style(key, properties="", based_on="", name=""):
    return (
        f'<w:style w:styleId="{key}"><w:name w:val="{name or key}"/><w:basedOn w:val="{based_on}"/>'
        f"{properties}</w:style>"
    )


STYLES = (
    style("Void", f"<w:rPr>{STRIKE}</w:rPr>")
    + style("Old", based_on="Void")
    + style("Guide", f"<w:rPr>{HIDE}</w:rPr>")
    + style("Greek", '<w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr>')
    + style("H", name="heading 2")
    + style("Clinic", based_on="H")
    + style("Contents", '<w:pPr><w:outlineLvl w:val="9"/></w:pPr>', "H")
    + style("Points", '<w:pPr><w:numPr><w:numId w:val="3"/></w:numPr></w:pPr>')
    + style("Loop", based_on="Loop")
)
NUMBERING = (
    '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:lvlText w:val="\uf0a8"/><w:rPr>'
    '<w:rFonts w:ascii="Wingdings"/></w:rPr></w:lvl></w:abstractNum>'
    '<w:num w:numId="7"><w:abstractNumId w:val="0"/></w:num>'
)
GLOSSARY = (
    '<w:docPart><w:docPartPr><w:name w:val="P1"/></w:docPartPr>'
    f"<w:docPartBody>{paragraph('Site of ', 'the ulcer')}</w:docPartBody></w:docPart>"
)


@pytest.fixture
def blocks(tmp_path):
    """Reads the body of a DOCX, an RTF file or a web page, which are told apart by their markup."""

    def blocks(body):
        if "<w:p>" in body:
            name, data = "a.docx", docx(body, styles=STYLES, numbering=NUMBERING, glossaryDocument=GLOSSARY)
        elif "\\" in body:
            name, data = "a.rtf", rf"{{\rtf1\ansi\deff0{FONTS}{RTF_STYLES}{body}}}".encode()
        else:
            name, data = "a.html", f"<html><body>{body}</body></html>".encode()
        (path := tmp_path / name).write_bytes(data)
        return formats.parse(path, formats.detect(path, name)).blocks

    return blocks


def texts(blocks):
    return [clean(block.text) for block in blocks]


def styled(key):
    return f'<w:rStyle w:val="{key}"/>'


def of_style(key, more=""):
    return f'<w:pPr><w:pStyle w:val="{key}"/>{more}</w:pPr>'


def control(text, properties):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"


def field(data, shown=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
        f'{run(shown)}<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


PROMPT = '<w:placeholder><w:docPart w:val="P1"/></w:placeholder><w:showingPlcHdr/>'
DEFAULT = '<w:textInput><w:default w:val="%s"/></w:textInput>'
RTF_FIELD = (
    r"Site: {\field{\*\fldinst FORMTEXT {\*\formfield{\*\ffdeftext Describe the heel}}}{\fldrslt {%s}}}"
)
SAME = {
    "Give 5 mg daily.": [
        paragraph("Give ", run("10", STRIKE), " 5 mg ", "<w:r><w:tab/></w:r>", "daily."),
        "Give\n    <b> 5 </b> <s>g</s> <img src=a.gif> mg daily.",
        paragraph("Give ", run("10", STRIKE), "5 mg daily."),
        paragraph("Give", run(" 10 mg, or ", "<w:dstrike/>"), "5 mg daily", run(" or more", STRIKE), "."),
        paragraph(
            "Give ", run("10", styled("Old")), run("5", styled("Old") + '<w:strike w:val="0"/>'), " mg daily."
        ),
        paragraph(of_style("Guide"), "Delete if unused.")
        + paragraph("Give 5 mg da", run("ID 7", HIDE), "ily."),
        paragraph(of_style("Void"), "No ", run("Give 5 mg daily.", styled("Void"))),
        paragraph(f"<w:pPr><w:rPr>{STRIKE}</w:rPr></w:pPr>", "Give 5 ", run("mg daily.", "<w:webHidden/>")),
        paragraph(f"<w:pPr><w:rPr>{HIDE}</w:rPr></w:pPr>", "Give", run("x", HIDE)) + paragraph("5 mg daily."),
        paragraph(
            of_style("Loop"), run("Give 5 mg daily.", f"<w:rPrChange><w:rPr>{STRIKE}</w:rPr></w:rPrChange>")
        ),
        r"Give {\strike 10}5 mg\striked1  twice \striked0 daily.",
        r"Give {\cs16 10}{\cs16\strike0 5} mg {\v LINK\par 12}daily.\v  end\plain\par",
        r"Give 5 mg daily.{\strike  Stop.{\footnote Why.}}",
        "Give <s>10</s>5 mg<strike> <b>twice</b> </strike>daily<del>, or more</del>.",
        "<style><!-- span.x, .y {TEXT-DECORATION: underline line-through} --></style>Give "
        '<i class="a Y">1</i>5 mg daily.',
        '<div id="n"><p>Give <b>1</b>5 mg daily.</div>'
        "<style>#n > p b {text-decoration-line: line-through}</style>",
        '<p hidden>No.</p>Give <span style="mso-hide:all">1</span>5 mg daily.<p style="DISPLAY: none">No.',
        '<div style="visibility:hidden">No <b style="visibility:visible">Give 5 mg daily.</b></div>',
        '<style>.t{display:none} .t.on{display:block}</style><p class="t on">Give 5 mg daily.'
        '<p class="t">No.',
        '<style>p{display:none!important}</style><p style="display:block">No.</p>Give 5 mg daily.',
        "<style>@media print{p{display:none}} a:hover,p::after{display:none}</style><p>Give <a>5"
        "</a> mg daily.",
        "<style>p{display:none} @media print{p{display:block}} body{display:none}</style><p>Give 5 mg daily.",
        '<style>.a b{display:none}</style><p aria-hidden="true">Give <b>5</b> mg daily.',
    ],
    "Site:": [
        paragraph("Site: ", control("Site of the ulcer", PROMPT)),
        paragraph("Site: ", control("Where is it?", "<w:showingPlcHdr/>")),
        paragraph("Site: ", "Click or tap here ", "to enter text."),
        paragraph("Site: ", field(DEFAULT % "Describe the heel", "Describe the heel")),
        paragraph("Site: ", field('<w:ddList><w:listEntry w:val="Select one"/></w:ddList>')),
        r"Site: {\cs17 Where is it?}",
        RTF_FIELD % "Describe the heel",
        'Site: <select><option selected value="">-- Please select --<option>heel</select>',
        'Site: <input placeholder="heel"><w:Sdt ShowingPlcHdr="t">Where is it?</w:Sdt>',
    ],
    "Site: heel": [
        paragraph("Site: ", control("heel", PROMPT)),
        paragraph("Site: ", control("heel", '<w:showingPlcHdr w:val="0"/>')),
        paragraph("Site: ", field(DEFAULT % "Describe the heel", "heel")),
        paragraph("Site: ", field(DEFAULT % "heel", "heel")),
        RTF_FIELD % "heel",
    ],
    "≥ 50 μg ☑": [
        paragraph("\uf0b3 50 ", run("m", styled("Greek")), "g ", run("þ", '<w:rFonts w:ascii="Wingdings"/>')),
        r"{\f1\u-3917\'b3} 50 {\f1 m}g {\f2\'fe}",
        '<font face="symbol">³</font> 50 <font face="Symbol, serif">m</font>g <font face=Wingdings>þ</font>',
        "<style>.g{font:10pt 'Symbol'}</style>&#xF0B3; 50 <i class=g>m</i>g "
        "<i style='font-family:\"Wingdings 2\"'>R</i>",
        '<span style="font-family:Symbola">≥ 50 μg</span> &#61694;',
    ],
    "50 mg": [
        paragraph("50 mg", run("Choose a route", '<w:rStyle w:val="PlaceholderText"/>')),
        paragraph(run("50 mg", '<w:rStyle w:val="PlaceholderText"/>')),
        '<font face="Segoe UI Symbol">50 mg</font>',
        '<font face="Arial, Symbol">50 mg</font>',
        '<font face=Symbol>50 <span style="font-family:Arial">mg</span></font>',
        paragraph(run("50 mg", '<w:rFonts w:hAnsi="Symbol"/>')),
        paragraph(run("5", '<w:position w:val="6"/>'), run("0", '<w:position w:val="6"/>'), " mg"),
        '<table><tr><td style="vertical-align:top">50 mg</table>',
    ],
    "10⁵ CFU": [
        paragraph("10", run("5", '<w:position w:val="6"/>'), " CFU"),
        paragraph(f"<w:sSup><w:e>{run('10')}</w:e><w:sup>{run('5')}</w:sup></w:sSup>", " CFU"),
        r"10{\up6 5} CFU",
        r"10\up 5\up0  CFU",
        '10<span style="vertical-align: super">5</span> CFU',
        '10<span style="position:relative;top:-3.0pt">5</span> CFU',
        "<style>sup{vertical-align:baseline} .e{vertical-align:33%}</style>10<i class=e>5</i> CFU",
    ],
    "B12 and FEV₁2.1": [
        paragraph(
            *(
                run(each, '<w:vertAlign w:val="subscript"/>' * (at % 2))
                for at, each in enumerate(["B", "12", " and FEV", "1", "2.1"])
            )
        ),
        r"B{\sub 12} and FEV{\dn4 1}2.1",
        "B<sub>12</sub> and FEV<sub>1</sub>2.1",
    ],
}


@pytest.mark.parametrize(
    ("text", "body"), [(text, body) for text in SAME for body in SAME[text]], ids=lambda _: ""
)
def test_only_what_a_reader_takes_for_live_text_is_read(blocks, text, body):
    assert texts(blocks(body)) == [text]


def in_docx(rows):
    def cell(text):
        text, wide = text.rstrip(">"), text.count(">")
        merged = "<w:vMerge/>" if text == "^" else ""
        content = "".join(map(paragraph, text.strip("^").split("\n")))
        return f'<w:tc><w:tcPr><w:gridSpan w:val="{wide + 1}"/>{merged}</w:tcPr>{content}</w:tc>'

    return f"<w:tbl>{''.join('<w:tr>' + ''.join(map(cell, row)) + '</w:tr>' for row in rows)}</w:tbl>"


def in_rtf(rows):
    def row(cells):
        edges = [sum(1 + text.count(">") for text in cells[: at + 1]) for at in range(len(cells))]
        layout = "".join(
            r"\clvmrg" * (text == "^") + rf"\cellx{edge}500" for text, edge in zip(cells, edges, strict=True)
        )
        content = "".join(text.strip(">^").replace("\n", r"\par ") + r"\cell " for text in cells)
        return rf"\trowd{layout}\pard\intbl {content}\row"

    return "".join(map(row, rows))


def in_html(rows):
    def cell(number, at, text):
        is_tall = any(row[at : at + 1] == ["^"] for row in rows[number + 1 : number + 2])
        content = escape(text.rstrip(">")).replace("\n", "<p>")
        return f"<td colspan={text.count('>') + 1} rowspan={1 + is_tall}>{content}&nbsp;" * (text != "^")

    return "<table>" + "".join(
        "<tr>" + "".join(cell(n, *each) for each in enumerate(row)) for n, row in enumerate(rows)
    )


TABLES = [
    # In a row, > widens a cell by a column, and ^ merges it with the one above.
    (
        "Drug,Dose,Stop,Continue;Digoxin,125 mcg,✓,;Ramipril,5 mg,,✓",
        "Digoxin | 125 mcg | Stop: ✓;Ramipril | 5 mg | Continue: ✓",
    ),
    ("Drug,Omit,Carry on;Digoxin,x,-;Ramipril,,x", "Digoxin | Omit: x;Ramipril | Carry on: x"),
    (",Yes,No;Rash,☐,☒;Itch,,", "Rash | ☐ Yes ☒ No;Itch | ☐ Yes ☐ No"),
    ("Yes,No,Item;X,,Itch;,X,Rash", "Itch | Yes: X;Rash | No: X"),
    ("Drug,Morning,Night;Iron,1 tablet,", "Iron | Morning: 1 tablet"),
    ("Item,Yes,No;Rash\nor itch,,X;Gout,not asked>", "Rash or itch | No: X;Gout | not asked"),
    ("Stop,Continue;Digoxin,Ramipril", "Stop: Digoxin | Continue: Ramipril"),
    ("Stop,Continue;Digoxin\nSenna,Ramipril", "Stop:;Digoxin;Senna;Continue:;Ramipril"),
    (
        "Sign,Left>,Right>;^,Yes,No,Yes,No;Bruit,,X,X,",
        "Sign | Yes | No | Yes | No;Bruit | Left No: X | Right Yes: X",
    ),
    ("Review>>;Item,Yes,No;Skin>>;Rash,X,", "Item | Yes | No;Skin;Rash | Yes: X"),
    ("Illness,Mother,Father;Gout,No,Yes", "Gout | Mother: No | Father: Yes"),
    ("Who,Illness;Aunt,gout;^,asthma", "Aunt | gout;Aunt | asthma"),
    ("Test,Day 1,Day 2;Urea,,7.1;Iron,9,", "Urea | Day 2: 7.1;Iron | 9"),
    ("Rash,X,;Itch,,X", "Itch | | X"),
    ("☐,Gout,☒,Rash;☒,Itch,☐,Acne", "☒ Itch | ☐ Acne"),
    ("Test,Result,Flag;Urea,7.1,H;Iron,9,", "Urea | 7.1 | H;Iron | 9"),
    ("Item,Answer,Comment;Rash,No,", "Rash | No"),
    ("Rash,No,Itch,Yes;Gout,Yes,Acne,No", "Gout | Yes | Acne | No"),
    ("Name,Ann Roe,Sex,F;Smoker,☒,Drinker,☐;Ward,5,,", "Smoker | ☒ | Drinker | ☐;Ward | 5"),
    ("Name:,,Ann Roe;Ward:,,5", "Ward: 5"),
]


@pytest.mark.parametrize("write", [in_docx, in_rtf, in_html])
@pytest.mark.parametrize(("table", "later_rows"), TABLES, ids=lambda _: "")
def test_a_cell_keeps_the_meaning_of_its_column(blocks, write, table, later_rows):
    rows = [row.split(",") for row in table.split(";")]
    assert texts(blocks(write(rows)))[1:] == later_rows.split(";")


@pytest.mark.parametrize(
    "body",
    [
        in_docx([["Item", "Yes", "No"]]) + in_docx([["Rash", "", "X"]]),
        in_rtf([["Item", "Yes", "No"]]) + r"\pard\par" + in_rtf([["Rash", "", "X"]]),
        in_html([["Item", "Yes", "No"]]) + "</table>" + in_html([["Rash", "", "X"]]),
    ],
    ids=["docx", "rtf", "html"],
)
def test_headings_end_with_their_table(blocks, body):
    assert texts(blocks(body)) == ["Item | Yes | No", "Rash | | X"]


def test_rtf_has_tables_within_tables_and_cells_merged_across(blocks):
    inner = r"\pard\intbl\itap2 %s\nestcell %s\nestcell %s\nestcell{\*\nesttableprops\trowd\cellx9\nestrow}"
    body = (
        r"\trowd\cellx9000"
        + inner % ("Item", "Yes", "No")
        + inner % ("Rash", "", "X")
        + r"\pard\intbl\cell\row"
    )
    merged = r"\trowd\clmgf\cellx100\clmrg\cellx200\cellx300\cellx400\intbl Itch\cell\cell X\cell\cell\row"
    found = blocks(
        body + r"\pard\par\trowd\cellx200\cellx300\cellx400\intbl Item\cell Yes\cell No\cell\row" + merged
    )
    assert texts(found) == ["Item | Yes | No", "Rash | No: X", "Item | Yes | No", "Itch | Yes: X"]


@pytest.mark.parametrize(
    "body",
    [
        paragraph(of_style("Clinic"), "Skin")
        + paragraph(of_style("Points"), "no rash")
        + paragraph('<w:pPr><w:numPr><w:numId w:val="7"/></w:numPr></w:pPr>', "itch")
        + paragraph(of_style("Points"), run("acne", STRIKE))
        + paragraph(of_style("Points", '<w:numPr><w:numId w:val="0"/></w:numPr>'), "Dry.")
        + paragraph('<w:pPr><w:outlineLvl w:val="0"/></w:pPr>', "Plan")
        + paragraph(of_style("Contents"), "Rest."),
        r"\pard\s20 Skin\par\pard\s21 no rash\par{\listtext\f2\'a8\tab}\pard itch\par"
        r"{\pntext\f1\'b7\tab}{\*\pn\pnlvlblt{\pntxtb x}}{\strike acne}\par\pard Dry.\par"
        r"{\pard\outlinelevel1 Plan\par}Rest.",
        "<table><tr><td><h3>Skin</h3></table><p style='mso-list:l0 level1'><![if !supportLists]><span style="
        "'font-family:Symbol'><span style='mso-list:Ignore'>·<span>&nbsp;</span></span></span>"
        "<![endif]>no rash"
        "</p><ul><li>☐ itch<li><s>acne</s></ul>Dry.<table><tr><td><div role=heading>Plan</div>"
        "<td>Rest.</table>",
    ],
    ids=["docx", "rtf", "html"],
)
def test_styles_make_headings_and_items(blocks, body):
    assert [(block.kind, block.text) for block in blocks(body)] == [
        ("heading", "Skin"),
        ("list item", "no rash"),
        ("list item", "☐ itch"),
        ("paragraph", "Dry."),
        ("heading", "Plan"),
        ("paragraph", "Rest."),
    ]


@pytest.mark.parametrize(
    "body",
    [
        r"\intbl Rash{\v{\*\atnid AB}\chatn{\*\annotation Not seen.}}\cell No\cell\row",
        "<style>comment{display:none}</style><table><tr><td>Rash<comment>Not seen.</comment><td>No</table>",
        "<table><tr><td>Rash<a class=msocomanchor>[AB1]</a><td>No</table>"
        "<div class=msocomtxt>Not seen.</div>",
        '<meta name=generator content="LibreOffice 7"><table><tr><td>Rash<!-- Not seen. --><td>No</table>',
    ],
    ids=["rtf", "element", "word", "libreoffice"],
)
def test_a_comment_is_read_and_cuts_no_row(blocks, body):
    assert texts(blocks(body)) == ["Rash | No", "Not seen."]
