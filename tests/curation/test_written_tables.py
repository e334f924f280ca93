"""Training on a table as people keep one: with codes for unknown, and with mixed spellings and layouts."""

import json
import random
import zipfile
from datetime import date, timedelta
from io import BytesIO

import numpy as np
import pytest

from snowsift.curation.calibration import Curve
from snowsift.curation.columns import recognize
from snowsift.curation.model import TableModel
from snowsift.curation.training import train
from snowsift.errors import InvalidArgument
from snowsift.learning.models import model_zip
from snowsift.learning.models.scorers import Sentence


def record(*texts):
    return [[Sentence(text) for text in ("The wound was closed.", *texts)]]


def case(draw):
    day, amount = date(1995, 1, 1) + timedelta(draw.randrange(1500)), draw.randrange(20, 900)
    side, side_text = draw.choice(
        [("Left", "The left knee hurts."), ("Right", "The right knee hurts."), ("N/A", "He has a cough.")]
    )
    loss, loss_text = draw.choice(
        [(f"{amount}", f"Blood loss was {amount} ml.")] * 2
        + [("trace", "Bleeding was negligible."), ("999", "He woke up.")]
    )
    row = {
        "side": side if side == "N/A" or draw.random() < 0.7 else side[0],
        "loss": loss,
        "day": day.strftime(draw.choice(["%m/%d/%Y", "%m/%d/%Y", "%Y-%m-%d", "%d-%b-%y"])),
    }
    return row, record(side_text, loss_text, f"Operated on {day:%B %d, %Y}.", f"Room {draw.randrange(99)}.")


@pytest.fixture(scope="module")
def training():
    draw = random.Random(0)
    rows, records = zip(*(case(draw) for _ in range(60)), strict=True)
    return train(recognize(list(rows[0]), rows, records), rows, records)


def test_another_spelling_or_layout_is_no_error(training):
    assert [figures.accuracy > 0.95 for figures in training.figures.values()] == [True] * 3
    assert not training.contradictions


@pytest.mark.parametrize(
    ("column", "text", "value", "is_negative"),
    [
        ("side", "The left knee hurts.", "Left", False),
        ("side", "He has a cough.", "N/A", True),
        ("loss", "Blood loss was 1200 ml.", "1200", False),
        ("loss", "Bleeding was negligible.", "trace", True),
        ("loss", "He woke up.", "999", True),
    ],
)
def test_a_text_without_a_value_gets_the_tables_code(training, column, text, value, is_negative):
    cell = TableModel.from_bytes(training.model.to_bytes()).fill([record(text)])[0][column]
    assert ([own.text for own in cell.values], cell.is_negative) == ([value], is_negative)


@pytest.mark.parametrize(
    ("column", "setting", "value"), [(1, "width", 10**6), (1, "templates", {"#/#": {}}), (2, "decade", 10**6)]
)
def test_a_setting_that_would_fail_on_a_later_record_is_refused(training, column, setting, value):
    with zipfile.ZipFile(BytesIO(training.model.to_bytes())) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    manifest["columns"][column]["model"]["finder"][setting] = value
    with pytest.raises(InvalidArgument, match="damaged"):
        TableModel.from_bytes(model_zip.archive(members | {"model.json": json.dumps(manifest).encode()}))


def test_cells_that_often_lack_a_value_do_not_keep_full_ones_from_being_sure():
    raw, is_short = np.full(100, 0.9), np.arange(100) < 40
    curve = Curve.fit(raw, np.arange(100) >= 20, is_short)
    assert curve(raw[0], True) < curve.sure_from <= curve(raw[0], False)
