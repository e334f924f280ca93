import random

import pytest

from snowsift.curation import blanks
from snowsift.curation.columns import checked, recognize, values_of
from snowsift.curation.kinds import keys_of
from snowsift.curation.records import Column
from snowsift.errors import InvalidArgument
from snowsift.learning.models.scorers import Sentence


def recognized(cells, texts=None):
    texts = texts or ["The visit was short."] * len(cells)
    records = [[[Sentence("Seen in the clinic."), Sentence(text)]] for text in texts]
    return recognize(["fact"], [{"fact": cell} for cell in cells], records)[0]


@pytest.mark.parametrize(
    ("cells", "blank"),
    [
        (["Y", "N", "n ", ""], "not_abstracted"),
        (["1", "0", "1.0"], "not_abstracted"),
        (["TRUE", "FALSE", "unknown"], "not_abstracted"),
        (["Present", "Absent", "N/A"], "not_abstracted"),
        (["Positive", "negative", "Not detected"], "not_abstracted"),
        (["x", "", "", "X"], "none"),
    ],
)
def test_yes_and_no_are_recognised_in_their_usual_spellings(cells, blank):
    column = recognized(cells * 10)
    assert (column.kind, column.blank) == ("yes_no", blank)
    assert [bool(keys_of(column, values_of(column, cell))) for cell in cells[:2]] == [True, False]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["1", "2", "3", "4"], ""),
        (["0", "1", "0", "1", "2"], ""),
        (["8140/3", "8070/3", "8500/2"], ""),
        (["M", "F"], ""),
        (["Positive", "Negative"] * 12 + ["Equivocal"], ""),
        (["Carcinoma, NOS", "Sarcoma, NOS", "Lymphoma"], ""),
        (["lung; liver", "bone", "liver"], ";"),
        (["lung, liver", "lung", "liver"], ","),
        (["lung, liver", "liver, bone", "bone, lung"], ","),
        (["0", "0", "1", "X"], ""),
    ],
)
def test_codes_and_lists_are_categories(cells, separator):
    column = recognized(cells * 8)
    assert (column.kind, column.separator) == ("category", separator)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([str(number) for number in range(30, 0, -1)], "numbers the rows"),
        ([f"R-{number:04}" for number in range(30) if number != 7], "numbers the rows"),
        ([f"{number * 7919 % 1009}q{number}z" for number in range(30)], "seldom recur"),
        ([f"P{number // 2 * 7919}" for number in range(100)], "identifiers"),
        (["Ward B"] * 30, "same value"),
        (["No", ""] * 15, "same value"),
        ([f"Call {number} " + "went well and then some more " * 3 for number in range(30)], "free text"),
        ([""] * 28 + ["a", "b"], "Fewer than"),
    ],
)
def test_a_column_that_cannot_be_learned_says_why(cells, reason):
    column = recognized(cells)
    assert column.kind == "none"
    assert reason in column.reason


def test_a_blank_is_read_by_the_documents_of_its_rows():
    kinds = random.Random(0).choices(["leak", "bleed", ""], k=60)
    texts = [f"The complication was a {kind}." if kind else "She went home." for kind in kinds]
    codes = [{"leak": "C1", "bleed": "C2", "": ""}[kind] for kind in kinds]
    assert recognized(codes, texts).blank == "none"
    assert recognized(codes, [texts[codes.index("C1")]] * 60).blank == "not_abstracted"
    assert "one block" in recognized(["C1", "C2"] * 20 + [""] * 20).reason
    assert "outright" in recognized(["C1", "C2", "None", ""] * 10).reason


def test_rows_that_nobody_reached_do_not_say_no():
    columns = [Column("stage", "category", blank="not_abstracted"), Column("fell", "yes_no")]
    rows = [{"stage": "I", "fell": ""}] * 10 + [{"stage": "", "fell": ""}] * 5
    assert blanks.unreached(columns, rows) == set(range(10, 15))
    assert not blanks.unreached(columns[1:], rows)


def test_a_long_run_of_empty_rows_at_the_end_was_not_reached_unless_the_table_is_sorted():
    fell = [Column("fell", "yes_no")]
    rows = [{"fell": "x"}, {"fell": ""}] * 10 + [{"fell": "x"}] + [{"fell": ""}] * 20
    assert blanks.unreached(fell, rows) == set(range(21, 41))
    assert not blanks.unreached(fell, sorted(rows, key=lambda row: not row["fell"]))


def test_unknown_is_a_third_answer_only_if_its_documents_are_silent():
    cells, texts = (
        ["Yes", "No", "Unknown"] * 12,
        ["She smokes tobacco.", "Tobacco: never.", "She walks."] * 12,
    )
    assert recognized(cells, texts).kind == "category"
    assert recognized(cells).kind == "yes_no"


@pytest.mark.parametrize("code", ["99/99/9999", "99999999", "0000-00-00", "."])
def test_a_code_for_an_unknown_date_is_no_value(code):
    column = recognized(["2014-05-08", "2015-06-21", code] * 8)
    assert (column.kind, values_of(column, code)) == ("date", None)


def test_cells_are_read_as_values():
    sites, receptor = Column("sites", "category", ";"), Column("receptor", "category")
    assert values_of(sites, " Lung ;lung; soft  tissue;") == ("Lung", "soft tissue")
    assert [values_of(sites, cell) for cell in ("", "none", "Unknown", "#N/A")] == [(), (), None, None]
    assert keys_of(receptor, ["ER+"]) != keys_of(receptor, ["ER-"])
    assert keys_of(receptor, ["T 2a"]) == keys_of(receptor, ["t2A"])
    assert keys_of(receptor, ["1 - 2"]) == keys_of(receptor, ["1-2"]) != keys_of(receptor, ["12"])
    assert keys_of(receptor, ["Négatif"]) == keys_of(receptor, ["negatif"])
    assert keys_of(receptor, ["No"]) != keys_of(receptor, ["Not stated"])
    assert values_of(receptor, "None") == ("None",)
    assert not keys_of(receptor, ["None"])


def test_typed_values_are_checked():
    assert checked(Column("sites", "category", ";"), ["lung; bone", "LUNG", " "]) == ("lung", "bone")
    for kind, values in [
        ("yes_no", ["maybe"]),
        ("category", ["a", "b"]),
        ("date", ["soon"]),
        ("name", ["a\0"]),
    ]:
        with pytest.raises(InvalidArgument, match="holds"):
            checked(Column("fact", kind), values)
