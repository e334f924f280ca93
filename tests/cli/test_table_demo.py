"""`snowsift table demo`, as someone new runs it."""

import re

import pytest

from snowsift.demo import registry
from tests.support import Command


@pytest.mark.slow
def test_the_demo_finds_the_planted_slips_and_fills_the_new_reports(tmp_path):
    shown = Command(tmp_path / "unused")("table", "demo", tmp_path / "demo").stdout
    _, contradictions, new = re.split(r"\n[34]\. ", shown)
    assert "fictional" in shown and "It numbers the rows." in shown
    for number, column in registry.SLIPS.items():
        row = registry.report(number).row
        assert re.search(rf"{row['Report']} +{re.escape(column)} +\S+ +{row[column]}", contradictions)
    familiar = registry.report(registry.CURATED + registry.UNCURATED).row
    assert re.search(".*".join(familiar[name] for name in registry.HEADINGS if name != "No."), new)
