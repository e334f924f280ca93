"""GWAS as a plain table: articles as ordinary records, and one column of traits.

The learner gets no dictionary, ontology or synonym, and no row of an article that it has not read.
"""

from pathlib import Path

from benchmarks import gwas_data
from benchmarks.common import print_table
from snowsift.curation import columns, recipes
from snowsift.curation.kinds import KINDS
from snowsift.curation.learner import Records
from snowsift.curation.records import Record
from snowsift.gwas.article import Article
from snowsift.gwas.learning.evaluation import fold_of
from snowsift.gwas.results import Extraction, Trait
from snowsift.learning.models.scorers import Sentence
from snowsift.segmentation.segmenter import split_text
from snowsift.text.identity import normalize

FIGURES = ["trait_articles", "p_at_1", "p_at_2"]


def run(data: Path) -> None:
    articles, catalog = gwas_data.loaded(data)
    records = Records([_record(article) for article in articles])
    traits = (dict.fromkeys(study.trait for study in catalog.studies_of(own.pmid)) for own in articles)
    rows = [{"trait": "; ".join(own)} for own in traits]
    found = []
    for fold in range(gwas_data.FOLDS):
        held = [at for at, own in enumerate(articles) if fold_of(own.pmid, gwas_data.FOLDS) == fold]
        others = [at for at in range(len(articles)) if at not in held]
        [column] = columns.recognize(
            ["trait"], [rows[at] for at in others], [records.all[at] for at in others]
        )
        cells = {at: columns.values_of(column, rows[at]["trait"]) or () for at in others}
        # Calibration changes no rank, so the cross-validation within a training is left out.
        model = KINDS[column.kind].model.fit(column, records, cells, recipes.get("default"))
        for at, guess in zip(held, model.guess(records, held), strict=True):
            ranked = tuple(Trait(value.text, 0, ()) for value in guess.values + guess.alternatives)
            found.append(Extraction(articles[at].pmid, "", ranked, ()))
    halves = {
        "All": found,
        "The development half": [own for own in found if gwas_data.is_for_development(own)],
        "The other half": [own for own in found if not gwas_data.is_for_development(own)],
    }
    print_table(
        ["Articles", *FIGURES],
        ([name, *gwas_data.figures(data, own, FIGURES)] for name, own in halves.items()),
    )


def _record(article: Article) -> Record:
    sentences = ((block, own) for block in article.blocks for own in split_text(block.text))
    return [[Sentence(normalize(own.text), block.heading) for block, own in sentences]]
