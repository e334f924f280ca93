import pytest

from snowsift.documents.model import Block, BlockKind, Section
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import ANCESTRIES, Catalog, CuratedSample, Study, Term
from snowsift.gwas.learning import checking
from snowsift.gwas.samples import committees, populations, sizes
from snowsift.gwas.samples.cues import Cues
from snowsift.gwas.text import TokenizedArticle
from snowsift.gwas.traits import abbreviations, names
from snowsift.gwas.traits.voting import Finder, vote_score

DIABETES = Term("u:t2d", "type II diabetes mellitus")


def article(*texts, kind=BlockKind.PARAGRAPH, section=Section.METHODS):
    return Article("1", tuple(Block(section, kind, "", text) for text in texts))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Crohn's disease", "crohn disease"),
        ("Urate levels", "urate measurement"),
        ("Type II diabetes", "type-2 diabetes"),
        ("Sjögren syndrome", "Sjogren\u2019s syndrome"),
        ("Haemoglobin", "hemoglobin"),
        ("β-carotene", "beta carotene"),
        ("Eye colour", "eye color"),
    ],
)
def test_spellings_of_a_name_share_a_key(one, other):
    assert names.key(one) == names.key(other) != ()


def test_an_abbreviation_is_spelt_out_and_its_passage_is_the_articles_own_text():
    text = TokenizedArticle(article("We studied body mass index (BMI) in adults (USA). High BMI was common."))
    first, second = abbreviations.spelt_out(text.sentences)
    assert " ".join(first.tokens) == "We studied body mass index in adults USA"
    finder = Finder(names.Dictionary.of(Catalog((Study("2", "Body mass index"),))), spells_out=True)
    passage = finder.mentions(text)[1].passage()
    assert (second.text, passage.text[passage.start : passage.end]) == ("High BMI was common.", "BMI")


def test_the_five_voters():
    studies = (Study("1", "Type 2 diabetes", (DIABETES,)), Study("2", "Diabetes"), Study("3", "Eye color"))
    catalog = Catalog(studies, synonyms={DIABETES.uri: ("NIDDM",)})
    text = TokenizedArticle(
        article("Type 2 diabetes, or diabetes, NIDDM or niddm, and eye color.", section=Section.ABSTRACT)
    )
    examples = Finder(names.Dictionary.of(catalog)).examples([text], catalog)
    assert list(examples.task.voters) == ["exact", "substring", "synonym", "title or abstract", "compound"]
    assert examples.votes.tolist() == [[1, 1, 1, 1, 1], [0, 1, 1, 1, 0], [0, 0, 1, 1, 0], [0, 0, 0, 1, 1]]


def test_the_two_means_of_the_votes():
    assert [vote_score(3, 4, 6, harmonic=each) for each in (False, True)] == [0.625, 0.6]
    assert vote_score(0, 4, 0, harmonic=True) == 0


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (
            "African-Americans and Africans",
            [("African American or Afro-Caribbean", ""), ("African unspecified", "")],
        ),
        ("non-Hispanic whites from the U.S.", [("European", ""), ("", "U.S.")]),
        ("American Indians, Indians", [("Native American", ""), ("South Asian", "India")]),
        ("Let us polish the white matter maps of New Mexico", []),
        (
            "Koreans in Hong Kong",
            [("East Asian", "Republic of Korea"), ("East Asian", "China, Hong Kong SAR")],
        ),
    ],
)
def test_populations(text, found):
    groups = populations.groups(TokenizedArticle(article(text)))
    assert [(each.population.ancestry, each.population.country) for each in groups] == found


def test_the_dictionary_covers_the_catalogs_categories_and_the_rules_have_the_papers_sizes():
    assert {each.ancestry for each in populations.dictionary().values()} == {*ANCESTRIES, ""}
    assert len(committees.SAMPLE_WORDS) == 65 and len(committees.REPLICATION_WORDS) == 8


@pytest.mark.parametrize(
    ("text", "kind", "totals"),
    [
        (
            "We typed 500,000 SNPs in 1,082 cases and 12 390 controls.",
            BlockKind.PARAGRAPH,
            {1082, 12390, 13472},
        ),
        ("In 2009 we took 200 trios, of whom 45% were 60.5 kg.", BlockKind.PARAGRAPH, {600}),
        ("Stage\tCases\tControls\nFinnish\t120\t340", BlockKind.TABLE, {120, 340, 460}),
    ],
)
def test_head_counts(text, kind, totals):
    assert set(sizes.totals(Cues(TokenizedArticle(article(text, kind=kind))))) == totals


def test_only_what_the_text_lacks_is_doubted():
    text = article("We scanned 300 cases of adult-onset diabetes and 500 controls from Finland.")
    rows = [("initial", ("European",), 800, ("Finland",)), ("replication", ("East Asian",), 77, ("Japan",))]
    catalog = Catalog(
        (Study("1", "Type 2 diabetes", (DIABETES,)), Study("1", "Asthma")),
        tuple(CuratedSample("1", *row) for row in rows),
        synonyms={DIABETES.uri: ("Diabetes, Adult-Onset",)},
    )
    doubted = [each.value for each in checking.doubts(text, catalog)]
    assert doubted == ["Asthma", "replication", "East Asian", "77", "Japan"]


def test_an_ancestry_that_is_no_broad_category_is_doubted():
    row = CuratedSample("1", "initial", ("Caucasian", "European", "NR", "Other"))
    (doubt,) = checking.doubts(article("Asthma in Caucasians."), Catalog((Study("1", "Asthma"),), (row,)))
    assert doubt.value == "Caucasian" and "none of the Catalog's broad categories" in doubt.cause
