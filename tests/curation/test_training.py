import io
import json
import random
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from snowsift.curation.calibration import Calibration, Curve
from snowsift.curation.categories.mentions import Mentions
from snowsift.curation.columns import recognize
from snowsift.curation.learner import Guess
from snowsift.curation.model import TableModel
from snowsift.curation.records import Column, Place, Value
from snowsift.curation.training import train
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.learning.models import model_zip
from snowsift.learning.models.scorers import Sentence

FILLERS = [
    "The slides were reviewed.",
    "Ink marks the edge.",
    "Blocks T1 to T4 hold fat.",
    "Fixed overnight.",
]
SITES = ["liver", "bone", "brain"]
SLIP = 7


def case(*sentences):
    return [[Sentence("Referred for a lump.")], [Sentence(text) for text in sentences]]


def registry(count):
    chance, rows, records = random.Random(0), [], []
    for number in range(count):
        stage = 4 if number == 0 else chance.randint(1, 3)
        invades, sites = chance.random() < 0.5, chance.sample(SITES, chance.randint(0, 2))
        written = chance.choice([f"pT{stage}a", f"ypT{stage}", f"pT {stage}b"]).replace("T1a", "Tla")
        sentences = [
            f"The stage is {written} N0." if number % 3 < 2 else "It was sent on.",
            f"The mass measures {stage * 2 + chance.random():.1f} x 1.0 cm.",
            chance.choice(["There is {}vascular invasion.", "We saw {}vascular invasion."]).format(
                "no " * (not invades)
            ),
            *(f"It has spread to the {site}." for site in sites),
            *chance.sample(FILLERS, 2),
        ]
        records.append(case(*chance.sample(sentences, len(sentences))))
        rows.append(
            {
                "stage": f"T{stage}" if number % 9 != 1 else f"t {stage}",
                "invasion": "NY"[invades != (number == SLIP)],
                "spread": "; ".join(f"C{SITES.index(site) + 70}" for site in sites),
                "coin": chance.choice(["Yes", "No"]),
                "line": str(number),
            }
        )
    return rows, records


@pytest.fixture(scope="module")
def training():
    rows, records = registry(90)
    steps = []
    result = train(
        recognize(list(rows[0]), rows, records), rows, records, progress=lambda *step: steps.append(step)
    )
    assert steps == [(done, 24) for done in range(1, 25)]
    return result


def filled(training, column, *sentences):
    return training.model.fill([case(*sentences)])[0][column]


def test_columns_are_measured_or_skipped(training):
    assert list(training.figures) == ["stage", "invasion", "spread"]
    assert min(figures.f1 for figures in training.figures.values()) > 0.9
    assert training.figures["stage"].sure_share > 0.5
    assert "commonest value" in training.skipped["coin"]
    assert "numbers the rows" in training.skipped["line"]


@pytest.mark.parametrize(
    ("text", "stage"), [("The stage is pTla N0.", "T1"), ("The stage is pT4b N0.", "T4")]
)
def test_a_category_is_read_in_forms_that_other_values_taught(training, text, stage):
    assert filled(training, "stage", FILLERS[2], text).values == (Value(stage, Place(1, 1)),)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Grade group: 2", [1]),
        ("Grade (Nottingham): III", [2]),
        ("GRADE l", [0]),
        ("The grade of 2 cores", []),
    ],
)
def test_a_label_may_stand_between_a_categorys_word_and_its_number(text, found):
    assert Mentions.of([case(text)], ("Grade 1", "Grade 2", "Grade 3")).value.tolist() == found


def test_a_category_that_is_not_written_follows_from_a_measurement(training):
    cell = filled(training, "stage", "It was sent on.", "The mass measures 65 x 10 mm.")
    assert cell.values[0].text == "T3"
    assert "T2" in [value.text for value in cell.alternatives]


def test_yes_and_no_have_their_passages_and_the_tables_spelling(training):
    yes = filled(training, "invasion", FILLERS[0], "There is vascular invasion.")
    no = filled(training, "invasion", FILLERS[0], "Vascular invasion: not identified.")
    assert (yes.values, yes.is_negative) == ((Value("Y", Place(1, 1)),), False)
    assert (no.values, no.is_negative) == ((Value("N", Place(1, 1)),), True)


def test_a_cell_has_several_values_or_none(training):
    cell = filled(
        training, "spread", "It has spread to the brain.", FILLERS[0], "It has spread to the liver."
    )
    assert set(cell.values) == {Value("C72", Place(1, 0)), Value("C70", Place(1, 2))}
    assert filled(training, "spread", *FILLERS).is_negative


def test_a_record_without_known_words_abstains(training):
    for cells in training.model.fill([[], [[]], [[Sentence("Zzz qqq")]]]):
        assert [cell.abstains for cell in cells.values()] == [True] * 3


def test_a_slip_is_the_surest_contradiction_of_its_column(training):
    assert [each.row for each in training.contradictions if each.column == "invasion"] == [SLIP]


@pytest.mark.parametrize("recipe", ["paper", "no-committee"])
def test_the_other_recipes_learn_from_thirty_rows(recipe):
    rows, records = registry(30)
    result = train([Column("invasion", "yes_no")], rows, records, recipe)
    assert (result.model.recipe, result.figures["invasion"].f1 > 0.8) == (recipe, True)


def test_a_stored_model_gives_each_record_the_same_cells_alone(training):
    data, records = training.model.to_bytes(), registry(6)[1]
    stored = TableModel.from_bytes(data)
    for record, together in zip(records, training.model.fill(records), strict=True):
        for name, cell in stored.fill([record])[0].items():
            assert (cell.values, cell.confidence) == (
                together[name].values,
                pytest.approx(together[name].confidence),
            )
    assert stored.to_bytes() == data
    assert b"vascular" not in data


def test_damaged_and_foreign_files_are_refused(training):
    data = training.model.to_bytes()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def changed(**entries):
        manifest = json.loads(members["model.json"]) | entries
        return model_zip.archive(members | {"model.json": json.dumps(manifest).encode()})

    swapped = model_zip.archive(members | {"column-0.safetensors": members["column-1.safetensors"]})
    for bad in (b"", data[: len(data) // 2], changed(kind="gwas"), changed(columns=[{}]), swapped):
        with pytest.raises(InvalidArgument, match="damaged"):
            TableModel.from_bytes(bad)
    with pytest.raises(FailedPrecondition, match="Upgrade"):
        TableModel.from_bytes(changed(format_version=2))


def test_easy_cells_of_no_do_not_make_a_yes_sure():
    column, yes, no = Column("fell", "yes_no"), Guess((Value("Yes"),), 0.99), Guess((Value("No"),), 0.99)
    truths = [frozenset({"yes"})] * 32 + [frozenset()] * 968
    calibration = Calibration.fit(column, [yes] * 40 + [no] * 960, truths)
    assert calibration.cell(column, no).is_sure
    assert not calibration.cell(column, yes).is_sure
    assert calibration.cell(column, yes).confidence == pytest.approx(0.8, abs=0.05)


def test_a_few_right_cells_make_none_sure():
    assert [Curve.fit(np.full(count, 0.99), np.ones(count, bool)).sure_from < 1 for count in (10, 30)] == [
        False,
        True,
    ]


def test_filling_needs_no_scikit_learn():
    code = (
        "import sys, snowsift.curation.columns, snowsift.curation.model; sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
