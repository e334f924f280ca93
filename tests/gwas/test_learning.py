import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from snowsift.demo import gwas as demo
from snowsift.documents.model import Block, BlockKind, Section
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.gwas import recipes
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog, CuratedSample, Study, Term
from snowsift.gwas.learning import evaluation, learner
from snowsift.gwas.learning.model import ArticleModel
from snowsift.gwas.reading.articles import read_articles
from snowsift.gwas.reading.catalog_reader import read_catalog
from snowsift.gwas.results import Extraction, Sample, Trait, Value
from snowsift.gwas.traits.names import other_terms
from snowsift.learning.models import model as concept_model

pytestmark = pytest.mark.xdist_group("gwas learning")
KEPT_MODEL = Path(__file__).with_name("format-1.zip")


@pytest.fixture(scope="module")
def curated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gwas")
    demo.write(folder)
    paths = sorted((folder / "articles").iterdir())
    articles = [each for path in paths for _, each in read_articles(path, path.name, None)]
    roles = ("studies", "ancestry", "trait_mappings", "synonyms")
    return articles, read_catalog({role: [(folder / f"{role}.tsv", f"{role}.tsv")] for role in roles})


@pytest.fixture(scope="module")
def model(curated):
    articles, catalog = curated
    mappings = {**catalog.mappings, "Earlobe crease": (Term("u:ear", "earlobe morphology"),)}
    return learner.train(articles, replace(catalog, mappings=mappings), "default")


def written(title, *paragraphs, table=""):
    blocks = [Block(Section.TITLE, BlockKind.PARAGRAPH, "", title)]
    blocks += [Block(Section.ABSTRACT, BlockKind.PARAGRAPH, "", text) for text in paragraphs]
    return Article("", (*blocks, Block(Section.RESULTS, BlockKind.TABLE, "Samples", table)))


NEW = written(
    "A genome-wide association study of earlobe creases",
    "We carried out a genome-wide association study of earlobe creases. The discovery stage included 1,200 "
    "cases and 2,400 controls of Japanese ancestry, recruited in Japan. The replication stage included 510 "
    "cases and 730 controls of Finnish ancestry, recruited in Finland.",
)


def summary(found):
    samples = [
        (each.stage, each.ancestry, each.individuals.value, [country.value for country in each.countries])
        for each in found.samples
    ]
    return found.traits[0].name, samples


EXPECTED = (
    "earlobe creases",
    [("initial", "East Asian", 3600, ["Japan"]), ("replication", "European", 1240, ["Finland"])],
)


def test_default_finds_a_trait_outside_the_dictionary_with_its_samples_and_their_passages(model):
    found = model.extract(NEW)
    assert summary(found) == EXPECTED
    assert not {"earlobe", "creases"} & {each.name for each in found.traits}
    passage = found.samples[1].passages[0]
    assert passage.text.startswith("The replication") and passage.text[passage.start :].startswith("Fin")


def test_a_known_trait_comes_once_and_with_its_term(model):
    found = model.extract(
        written("Loci for type 2 diabetes", "Adult-onset diabetes (type II diabetes mellitus).")
    )
    terms = [each.term for each in found.traits]
    assert terms[0] == "type II diabetes mellitus" and terms.count(terms[0]) == 1


def test_a_trait_that_only_the_mapping_table_has_gets_its_term(model):
    best = ArticleModel.from_bytes(model.to_bytes()).extract(NEW).traits[0]
    assert (best.name, best.term, best.uri) == ("earlobe creases", "earlobe morphology", "u:ear")


def test_a_trait_with_several_terms_gets_them_as_the_catalog_writes_them(model):
    both = (Term("u:ear", "earlobe morphology"), Term("u:skin", "skin aging"))
    for catalog in (
        Catalog((Study("1", "Earlobe crease", both),)),
        Catalog((), (), {"Earlobe crease": both}),
    ):
        best = replace(model, terms=other_terms(catalog)).extract(NEW).traits[0]
        assert (best.term, best.uri) == ("earlobe morphology, skin aging", "u:ear, u:skin")


def test_extraction_reads_no_curated_row_of_its_article(curated):
    articles, catalog = curated
    held = {each.pmid for each in evaluation.split(articles, catalog, 0, 3)[2]}
    planted = Term("u:planted", "genome")
    falsified = Catalog(
        tuple(
            replace(row, trait="Locus", terms=(planted,)) if row.pmid in held else row
            for row in catalog.studies
        ),
        tuple(replace(row, ancestries=("Oceanian",)) if row.pmid in held else row for row in catalog.samples),
        {**catalog.mappings, "Locus": (planted,)},
        {**catalog.synonyms, planted.uri: ("association",)},
    )
    for recipe in ("default", "paper"):
        found = evaluation.held_out(articles, catalog, recipe, 0, 3)
        assert {each.pmid for each in found} == held and found[0].traits and found[0].samples
        assert evaluation.held_out(articles, falsified, recipe, 0, 3) == found


def test_a_model_cannot_look_up_even_an_article_that_it_learned_from(curated, model):
    first, second = curated[0][:2]
    assert replace(model.extract(replace(first, pmid=second.pmid)), pmid=first.pmid) == model.extract(first)
    assert first.pmid.encode() not in model.to_bytes()


@pytest.mark.parametrize("recipe", [each for each in recipes.RECIPES if each != "default"])
def test_the_papers_recipes_learn_and_survive_their_file(curated, recipe):
    articles, catalog = curated
    trained = learner.train(articles[:30], catalog, recipe)
    found = list(map(ArticleModel.from_bytes(trained.to_bytes()).extract, articles[30:]))
    assert found == list(map(trained.extract, articles[30:]))
    scores = evaluation.scores(found, catalog)
    assert scores["p_at_2"] >= 0.7 and scores["micro_recall"] >= (1 if recipe == "every-ancestry" else 0.4)


def test_the_order_of_the_articles_changes_nothing(curated):
    articles, catalog = curated
    files = {learner.train(order, catalog, "paper").to_bytes() for order in (articles, articles[::-1])}
    assert len(files) == 1


@pytest.mark.parametrize("text", ["", "...", "the", "7", "中文", "a " * 5000, "Finns " * 300 + "(" * 300])
def test_an_article_with_nothing_to_find_is_no_error(model, text):
    assert not [
        each
        for each in model.extract(written(text, table=text)).traits
        if each.confidence > 0.5 and each.term
    ]


@pytest.mark.parametrize("recipe", ["default", "paper", "paper-crf"])
def test_articles_that_match_no_row_still_train(recipe):
    articles = [replace(written("Of the", "It is."), pmid=str(pmid)) for pmid in range(10)]
    studies = tuple(Study(each.pmid, "Asthma") for each in articles)
    samples = tuple(CuratedSample(each.pmid, "initial", ("European",)) for each in articles)
    trained = ArticleModel.from_bytes(learner.train(articles, Catalog(studies, samples), recipe).to_bytes())
    assert trained.extract(NEW).title == NEW.title


def test_too_few_articles_are_refused(curated):
    with pytest.raises(FailedPrecondition, match=r"needs 10 articles.*has 9"):
        learner.train(curated[0][:9], curated[1], "paper")


def test_a_fold_that_leaves_too_few_articles_says_so(curated):
    articles = curated[0][:11]
    held = sum(evaluation.fold_of(each.pmid, 2) == 0 for each in articles)
    with pytest.raises(FailedPrecondition, match=f"holds out {held} of the 11 articles.*more folds"):
        evaluation.held_out(articles, curated[1], "paper", 0, 2)


def test_a_file_of_the_first_format_extracts_without_the_libraries_that_trained_it():
    assert summary(ArticleModel.from_bytes(KEPT_MODEL.read_bytes()).extract(NEW)) == EXPECTED
    code = (
        "import sys; from snowsift.gwas.learning.model import ArticleModel; "
        "ArticleModel.from_bytes(sys.stdin.buffer.read()); "
        "print({'sklearn', 'pycrfsuite'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], input=KEPT_MODEL.read_bytes(), capture_output=True)
    assert done.stdout == b"set()\n"


def changed(data, **changes):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        new.writestr("model.json", json.dumps(json.loads(old.read("model.json")) | changes))
        new.writestr("weights.safetensors", old.read("weights.safetensors"))
    return buffer.getvalue()


def test_files_that_cannot_be_used_say_why(model):
    data = model.to_bytes()
    for damaged in (data[:-99], changed(data, traits={}), changed(data, kind=None)):
        with pytest.raises(InvalidArgument, match="damaged"):
            ArticleModel.from_bytes(damaged)
    with pytest.raises(FailedPrecondition, match="Upgrade"):
        ArticleModel.from_bytes(changed(data, format_version=2))
    with pytest.raises(InvalidArgument, match="not a model for a concept"):
        concept_model.Model.from_bytes(data)


def test_scores_worked_out_by_hand():
    catalog = Catalog(
        (Study("1", "Urate levels (men)"), Study("2", "Asthma"), Study("3", "Gout")),
        (
            CuratedSample("1", "initial", ("European",), 100, ("U.K.", "Italy")),
            CuratedSample("2", "initial", ("European", "East Asian")),
            CuratedSample("2", "replication", ("East Asian",), 50),
            CuratedSample("3", "initial", ("NR",)),
        ),
    )
    first = Sample("initial", "European", 1, (), Value(105, 1, ()), (Value("U.K.", 1, ()),))
    given = {
        "1": (["urate"], (first, Sample("replication", "European", 1, ()))),
        "2": (["atopy", "asthma"], (Sample("initial", "East Asian", 1, ()),)),
        "3": ([], (first,)),
    }
    found = [
        Extraction(pmid, "", tuple(Trait(name, 1, ()) for name in traits), samples)
        for pmid, (traits, samples) in given.items()
    ]
    expected = {
        "p_at_1": 1 / 3,
        "p_at_2": 2 / 3,
        "sample_articles": 2,
        "micro_f1": 4 / 7,
        "macro_f1": 12 / 17,
        "macro_f1_not_only_european": 1 / 2,
        "individuals_given": 1 / 2,
        "individuals_exact": 0,
        "individuals_within_10_percent": 1,
        "country_f1": 2 / 3,
    }
    scores = evaluation.scores(found, catalog)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
