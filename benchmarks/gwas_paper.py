"""The paper's Tables 1 to 3, in five folds. Variants that share their candidates share the work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import gwas_data
from benchmarks.common import print_table
from snowsift.gwas import recipes
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.learning import learner
from snowsift.gwas.results import Extraction
from snowsift.gwas.samples.committees import Committees
from snowsift.gwas.samples.voting import EveryAncestry, VotedSamples
from snowsift.gwas.text import TokenizedArticle
from snowsift.gwas.traits.committee import describe
from snowsift.gwas.traits.voting import Finder, VotedTraits

BY_ESTIMATOR = ("cost-insensitive", "majority", "dawid-skene", "paper")
PUBLISHED_TRAITS = {
    "cost-insensitive": (0.6865, 0.7962),
    "paper": (0.7805, 0.8746),
    "paper-abbreviations": (0.7557, 0.8729),
    "paper-crf": (0.6579, 0.7524),
}
PUBLISHED_SAMPLES = {
    "every-ancestry": (0.4898, 1.0, 0.6576, 0.5972, 1.0, 0.7478),
    "cost-insensitive": (0.6965, 0.7077, 0.7020, 0.7408, 0.7943, 0.7666),
    "paper": (0.7471, 0.7711, 0.7589, 0.7893, 0.8757, 0.8302),
}
SAMPLE_FIGURES = [f"{mean}_{each}" for mean in ("micro", "macro") for each in ("precision", "recall", "f1")]


def run(data: Path) -> None:
    traits, samples = defaultdict(list), defaultdict(list)
    for articles, catalog, held in gwas_data.folds(data):
        texts, new = learner.curated_texts(articles, catalog), list(map(TokenizedArticle, held))
        for key, extraction in _traits(texts, catalog, new):
            traits[key].append(extraction)
        for name, extraction in _samples(texts, catalog, new):
            samples[name].append(extraction)
    print_table(
        ["Recipe", "P@2, arithmetic", "P@2, harmonic", "P@1, harmonic", "Published P@2"],
        (
            [
                name,
                *gwas_data.figures(data, traits[name, False], ["p_at_2"]),
                *gwas_data.figures(data, traits[name, True], ["p_at_2", "p_at_1"]),
                _listed(PUBLISHED_TRAITS.get(name, ())),
            ]
            for name in dict.fromkeys(name for name, _ in traits)
        ),
    )
    names = [*SAMPLE_FIGURES, "macro_f1_not_only_european"]
    print_table(
        ["Recipe", *names, "Published"],
        (
            [name, *gwas_data.figures(data, own, names), _listed(PUBLISHED_SAMPLES.get(name, ()))]
            for name, own in samples.items()
        ),
    )


def _traits(
    texts: Sequence[TokenizedArticle], catalog: Catalog, new: Sequence[TokenizedArticle]
) -> Iterator[tuple[tuple[str, bool], Extraction]]:
    for names in (BY_ESTIMATOR, ["paper-abbreviations"], ["paper-crf"]):
        finder = Finder.train(texts, catalog, recipes.get(names[0]))
        examples = finder.examples(texts, catalog)
        found = [finder.mentions(text) for text in new]
        for name in names:
            classifier = examples.train(recipes.get(name).estimator)
            for text, mentions in zip(new, found, strict=True):
                margins = classifier.margins(map(describe, mentions)).tolist()
                for harmonic in (False, True):
                    ranked = VotedTraits(finder, classifier, harmonic).ranked(mentions, margins)
                    yield (name, harmonic), Extraction(text.pmid, "", ranked, ())


def _samples(
    texts: Sequence[TokenizedArticle], catalog: Catalog, new: Sequence[TokenizedArticle]
) -> Iterator[tuple[str, Extraction]]:
    examples = Committees.of(texts, catalog)
    models = {name: VotedSamples.train(examples, recipes.get(name).estimator) for name in BY_ESTIMATOR}
    for name, model in {"every-ancestry": EveryAncestry(""), **models}.items():
        yield from ((name, Extraction(text.pmid, "", (), model.extract(text))) for text in new)


def _listed(figures: Sequence[float]) -> str:
    return ", ".join(f"{figure:.3f}" for figure in figures)
