"""The learner of dates, numbers and names, on a fictional registry with a slip in every tenth cell."""

import json
import re
from pathlib import Path
from zlib import crc32

import pytest

from snowsift.curation import columns, recipes
from snowsift.curation.finders.text import letters_of
from snowsift.curation.kinds import KINDS
from snowsift.curation.learner import Records
from snowsift.curation.records import Column
from snowsift.learning.models import serialization
from snowsift.learning.models.scorers import Sentence
from tests.curation.registry import registry

ROWS, RECORDS = registry(40, slips=0.1)
NEW_ROWS, NEW_RECORDS = registry(20, seed=1)


def fitted(column, cells, records, recipe="default"):
    return KINDS[column.kind].model.fit(column, Records(records), dict(enumerate(cells)), recipes.get(recipe))


def guesses(model, records):
    return model.guess(Records(records), range(len(records)))


def written(guess):
    return sorted(value.text for value in guess.values)


def one_sentence(texts):
    return [[[Sentence(text)]] for text in texts]


@pytest.fixture(scope="module")
def recognized():
    return {column.name: column for column in columns.recognize(list(ROWS[0]), ROWS, RECORDS)}


def learned(column, recipe="default"):
    return fitted(
        column, [columns.values_of(column, row[column.name]) or () for row in ROWS], RECORDS, recipe
    )


@pytest.mark.parametrize(
    ("name", "kind", "recipe"),
    [
        ("diagnosed", "date", "default"),
        *((name, "number", "default") for name in ("age", "size", "nodes", "gleason", "ejection")),
        *((name, "name", "default") for name in ("surgeon", "diagnosis", "drugs")),
        ("diagnosed", "date", "paper"),
        ("diagnosed", "date", "no-committee"),
    ],
)
def test_a_stored_model_fills_new_records_as_the_table_would(recognized, name, kind, recipe):
    column = recognized[name]
    assert column.kind == kind
    model = serialization.load(KINDS[kind].model, *serialization.dump(learned(column, recipe)))
    wanted = [sorted(filter(None, row[name].split("; "))) for row in NEW_ROWS]
    assert sum(written(a) == b for a, b in zip(guesses(model, NEW_RECORDS), wanted, strict=True)) >= 19


def test_a_value_has_its_place_and_the_model_keeps_no_name(recognized):
    model = learned(recognized["surgeon"])
    for guess, row, record in zip(guesses(model, NEW_RECORDS), NEW_ROWS, NEW_RECORDS, strict=True):
        place = guess.values[0].place
        assert row["surgeon"].split(",")[0].lower() in record[place.document][place.sentence].text.lower()
        assert 0.5 < guess.confidence <= 1 and guess.alternatives
    settings = json.dumps(serialization.dump(model)[0]).lower()
    assert not any(row["surgeon"].split(",")[0].lower() in settings for row in ROWS)
    once = {row["surgeon"] for row in ROWS}
    hashes = {crc32(f"tags={letters_of(name)}".encode()) for name in once}
    assert hashes.isdisjoint(model.classifier.vocabulary.hashes.tolist())


def test_a_count_that_is_not_written_is_the_usual_one():
    texts = [
        f"Of {30 + n} nodes, {n} hold tumour." if n % 2 else f"All {30 + n} nodes are free."
        for n in range(24)
    ]
    model = fitted(Column("nodes", "number"), [(f"{n % 2 * n}",) for n in range(24)], one_sentence(texts))
    new = one_sentence(["Of 19 nodes, four hold tumour.", "All 12 nodes are free."])
    assert list(map(written, guesses(model, new))) == [["4"], ["0"]]


@pytest.mark.parametrize("recipe", recipes.NAMES)
@pytest.mark.parametrize("kind", ["date", "number", "name"])
def test_texts_that_never_give_the_value_give_no_guess(kind, recipe):
    records = one_sentence(["...", "", "Nothing here.", "-", "Nor here"])
    model = fitted(Column("odd", kind), [(f"x{'y' * n}",) for n in range(5)], records, recipe)
    for guess in guesses(model, [*records, *one_sentence(["On May 8, 2014, Acme had 2 cm."])]):
        assert not guess.values and not guess.confidence


def test_the_manuals_new_kind_finds_the_code(capsys):
    page = (Path(__file__).parents[2] / "docs" / "develop" / "curated-tables.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {"__name__": __name__})
    assert capsys.readouterr().out == "C509\n"
