"""A curator trains a model, corrects what it extracts, and trains again."""

import csv
import io

import pytest

from snowsift.demo import gwas as demo

pytestmark = pytest.mark.slow


def test_an_article_is_corrected_into_the_training_table(arrive, client, tmp_path):
    demo.write(tmp_path)
    person = arrive("Curator")
    person.follow("Go to GWAS articles")
    person.inspect("gwas-empty")
    person.follow("Go to Models")
    person.inspect("gwas-models-empty")

    def train(articles):
        person.choose("Articles", articles)
        person.choose("Studies", tmp_path / "studies.tsv")
        person.choose("Ancestries", tmp_path / "ancestry.tsv")
        person.follow("Train a model")

    articles = sorted((tmp_path / "articles").iterdir())
    train(articles[:2])
    person.sees("Training did not finish")
    person.inspect("training-failed")
    person.follow("Go back and try again")
    train([*articles[:20], articles[-1]])
    person.inspect("training")
    person.sees("Training is done")
    person.sees(f"{articles[-1].name}: The table of studies has no row for it.")
    person.follow("Extract from an article")

    (tmp_path / "empty.txt").touch()
    person.choose("Article", tmp_path / "empty.txt")
    person.sees("Choose another file", "#article")
    assert "Reading the article" not in person.page.locator("main").inner_text()
    article = min((tmp_path / "new").iterdir())
    study = demo.study(article.stem)
    person.page.route("**/-/extraction", lambda route: route.abort(), times=1)
    person.choose("Article", article)
    person.sees("cannot be reached", "#article")
    person.use("Extract", "#article")
    person.sees(study.title, "#extraction h2 >> nth=0")
    [found] = (each.extraction for each in client.extract_gwas("catalog", article))
    passage = found.traits[0].evidence.passages[0]
    assert person.page.locator("mark").first.inner_text() == passage.text[passage.start : passage.end]
    person.inspect("gwas-extraction")
    person.tick("Keep")
    person.fill("Trait", "Gout")
    person.fill("Individuals", "1234")
    person.use("Add a sample")
    for value in ("replication", "Oceanian", "55", "Fiji; Samoa"):
        person.page.keyboard.type(value)
        person.press("Tab")
    person.follow("Accept into the training table")
    person.sees("The article is in the training table")

    person.follow("Training table")
    person.inspect("gwas-table")
    exported = csv.DictReader(io.StringIO(person.download("Export ancestries").decode()), delimiter="\t")
    rows = [(row["STAGE"], row["BROAD ANCESTRAL CATEGORY"], row["NUMBER OF INDIVIDUALS"]) for row in exported]
    assert rows[0] == (found.samples[0].stage, found.samples[0].ancestry, "1234")
    assert rows[-1] == ("replication", "Oceanian", "55") and len(rows) == len(found.samples) + 1
    person.follow(study.pmid)
    person.inspect("gwas-entry")
    person.fill("Trait", "Tophaceous gout")
    person.follow("Save the entry")
    assert [each.name for each in client.gwas_entry(study.pmid).traits] == ["Tophaceous gout"]

    person.follow("Models")
    person.inspect("gwas-models")
    train(articles[:11])
    person.sees("Training is done")
    assert [each.article_count for each in client.gwas_models()] == [20, 12]
