"""Finders list what a text mentions, written as the table writes its own values."""

import pytest

from snowsift.curation.finders import dates, names, numbers, recognition
from snowsift.curation.finders.dates import DateFinder
from snowsift.curation.finders.numbers import NumberFinder
from snowsift.curation.finders.spelling import Spelling
from snowsift.curation.finders.text import Text
from snowsift.learning.models.scorers import Sentence


def found(finder, rows, sentence):
    """A row is a value, or a value and its text."""
    pairs = [(row, row) if isinstance(row, str) else row for row in rows]
    learned = finder.learn([[value] for value, _ in pairs], [Text.of(text) for _, text in pairs])
    return [mention.value for mention in learned.mentions(Text.of(sentence))]


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "the 8th day of May, 2014",
            "the eighth day of May 2014",
            "May 8,2014",
            "MAY 8TH, 2014",
            "8 May 14",
        ),
        *("05/08/14", "5-8-2014", "2014-05-08T10:15", "20140508", "08MAY2014", "08-May-14", "2014/5/8"),
    ],
)
def test_a_date_is_found_however_it_is_written(spelling):
    assert found(DateFinder, ["2011-03-25"], f"Seen on {spelling} at home.") == ["2014-05-08"]


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        (["12/25/2011", "3/4/2012"], "5/8/2014"),
        (["25.12.11", "03.04.12"], "08.05.14"),
        (["05-DEC-2011"], "08-MAY-2014"),
        (["March 3rd, 2011"], "May 8th, 2014"),
        (["2011-12", "2012-03"], "2014-05"),
        (["2011-12-25 00:00:00"], "2014-05-08"),
        (["20111225"], "20140508"),
        (["2011", "2012"], "2014"),
        (["2011-12-25", "2012-03-04", "2009"], "2014-05-08"),
        ([("03/04/2012", "3 April 2012")], "08/05/2014"),
    ],
)
def test_a_date_is_written_in_the_tables_layout(rows, wanted):
    assert found(DateFinder, rows, "On May 8, 2014.") == [wanted]


def test_the_order_of_day_and_month_comes_from_the_rows_unless_the_record_shows_its_own():
    rows = [("2012-04-03", "03/04/12"), ("2013-01-02", "02/01/13")]
    assert found(DateFinder, rows, "05/08/14") == ["2014-08-05"]
    assert found(DateFinder, rows, "05/08/14 and 05/30/14") == ["2014-05-08", "2014-05-30"]


def test_a_short_year_takes_the_tables_century_and_what_is_no_date_is_left():
    assert found(DateFinder, ["1938-02-20", "1990-11-25"], "Born 3/25/45.") == ["1945-03-25"]
    assert not found(DateFinder, ["2011-03-25"], "In May 2014, 2014-15, 31/02/2014, 13/13/13 and 2/14.")


CENTIMETRES = [("2.0", "2 cm"), ("3.5", "35 mm"), ("1.2", "1.2 cm")]


@pytest.mark.parametrize(
    ("rows", "sentence", "wanted"),
    [
        (
            ["2 years", "1 year", "18 months"],
            "two (2) years, one-year, twenty-four months",
            "2 years|1 year|24 months",
        ),
        (["2 years", "3 years"], "its second anniversary, or 18 months, or 30 days", "2 years|1.5 years"),
        (CENTIMETRES, "25 mm, 2,5 cm, 3cm, .4 cm and 5 mg", "2.5|2.5|3.0|0.4"),
        (CENTIMETRES, "12 x 8 mm. Size (mm): 25", "1.2|0.8|2.5"),
        (["2,5 cm", "3 cm"], "12 mm", "1,2 cm"),
        (["025", "110"], "7", "007"),
        (["55-60%", "40%"], "50 to 55 percent", "50%|50-55%|52.5%|55%"),
        (["2/14", "0/3"], "two of fourteen, 1 out of 9 and 0 / 12", "2/14|1/9|0/12"),
        (["3+4=7", "4+4=8"], "4 + 3, or 9 (4+5), or 3+3=6", "4+3=7|4+5=9|3+3=6"),
        (["7", "8"], "4+5", "4|9|5"),
        (["$1,200", "$35"], "15000 or 1,250.50", "$15,000|$1,250.5"),
        (["-2.5", "1.1"], "a score of -1.8", "-1.8"),
        (["<0.1", "4.2"], "less than 0.2", "<0.2|0.2"),
        ([(f"{n}.3", f"{n}.27") for n in range(9)], "1.25", "1.3"),
        (["<50 ml", "100 ml"], "Less than 20 cc", "<20 ml|20 ml"),
        ([(f"{n:03}", f"{n / 10} cm") for n in range(10, 45)], "13.5 mm, or a size of 6", "014|060"),
        ([(f"{n}", f"{n} years") for n in range(20, 55)], "a 20-month-old", "1"),
        (["36.6", "37.2", "38.0"], "101.3 or 36.9", "38.5|36.9"),
        ([("3288", "7 lb 4 oz"), ("2722 ", "6 pounds")] * 15, "8 pounds, 2 ounces", "3629|3685|57"),
        ([("152", "5 feet"), ("160", "160 cm")] * 15, "5'6", "152|168|15"),
    ],
)
def test_a_number_is_written_as_the_table_writes_its_own(rows, sentence, wanted):
    assert found(NumberFinder, rows, sentence) == wanted.split("|")


@pytest.mark.parametrize(
    ("pairs", "name", "wanted"),
    [
        (
            [(f"{n} & Sons, Limited", f"{n} and Sons Ltd.") for n in ("Oak", "Elm")],
            "Ash & Fir, Limited",
            "Ash and Fir Ltd.",
        ),
        ([("ANN B. LEE", "Lee, Ann"), ("Bob Ray", "Ray, Bob")], "EVA M. DIAZ", "Diaz, Eva"),
        ([("LEE, ANN", "Ann Lee")], "Diaz, Eva", "Eva Diaz"),
        ([("Cisplatin", "cisplatin")], "TAXOL", "taxol"),
        ([("LUNG CANCER", "Lung cancer")], "chronic HIV Infection", "Chronic HIV infection"),
        (
            [(f"primary {n}", f"{n} (primary)") for n in ("gout", "acne")] + [("a b", "a b")] * 3,
            "primary care",
            "primary care",
        ),
    ],
)
def test_a_name_is_spelt_as_the_table_spells_its_own(pairs, name, wanted):
    assert Spelling.learn(pairs).write(name) == wanted


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("Lee, Ann", "Ann B. Lee"),
        ("Oak and Elm Inc.", "OAK & ELM, Incorporated"),
        ("Muller", "Müller"),
        ("An", None),
    ],
)
def test_a_curated_name_is_located(value, wanted):
    text = Text.of("Ann B. Lee of OAK & ELM, Incorporated saw Müller.")
    assert [text.spelling(*span) for span in names.locate(value, text)] == ([wanted] if wanted else [])


def test_typed_values_are_checked_and_an_ambiguous_date_equals_only_its_like():
    assert (
        dates.key("May 8, 2014") == dates.key("2014-05-08") != dates.key("05/08/2014") == dates.key("5/8/14")
    )
    assert numbers.key("2.50cm") == numbers.key("2,5 cm") != numbers.key("2.5 mm")
    assert not any(map(dates.key, ["soon", "2014-02-30", "12", "May 8, 2014 or later", ""]))
    assert not any(map(numbers.key, ["large", "T2", "2 or perhaps 3", ""]))


@pytest.mark.parametrize(
    ("value", "sentence", "kinds"),
    [
        (lambda n: f"{n}.5", lambda n: f"It is {n}.5 cm.", ["number"]),
        (lambda n: f"{n % 2 * n}", lambda n: f"{n} nodes." if n % 2 else "No nodes.", ["number"]),
        (
            lambda n: f"Dr {'abcdefghij'[n % 10] * 4}",
            lambda n: f"By Dr. {'ABCDEFGHIJ'[n % 10] * 4}.",
            ["name"],
        ),
        (lambda n: f"{n % 3 + 1}", lambda n: f"Grade {n % 3 + 1}.", []),
        (lambda n: ["left", "right"][n % 2], lambda n: ["left", "right"][n % 2], []),
        (lambda n: f"{n % 8 + 1}", lambda n: "Parts 1, 2, 3, 4, 5, 6, 7 and 8.", []),
        (lambda n: f"{7000 + 3 * n}", lambda n: f"It is {n} cm.", []),
    ],
)
def test_grades_codes_and_unwritten_values_are_left_to_other_kinds(value, sentence, kinds):
    cells, records = [(value(n),) for n in range(40)], [[[Sentence(sentence(n))]] for n in range(40)]
    assert [
        kind for kind in ("date", "number", "name") if getattr(recognition, kind)(cells, records)
    ] == kinds


def test_a_value_with_a_unit_is_a_number_though_many_texts_lack_it():
    cells = [(f"{n % 4 + 2} years",) for n in range(40)]
    texts = [f"It lasts for {cell[0]}." if n % 3 == 0 else "It is signed." for n, cell in enumerate(cells)]
    assert recognition.number(cells, [[[Sentence(text)]] for text in texts])
