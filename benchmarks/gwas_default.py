"""`default` in five folds: trained on BioC, and given each held-out article in three formats."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import gwas_data
from benchmarks.common import print_table
from benchmarks.gwas_formats import as_jats, as_text, originals
from snowsift.gwas.article import Article
from snowsift.gwas.learning import evaluation, learner
from snowsift.gwas.results import Extraction

HEADLINES = ["p_at_1", "p_at_2", "micro_f1", "macro_f1", "macro_f1_not_only_european"]
PREDICTIONS = Path(".bench", "gwas.jsonl")


def run(data: Path) -> None:
    forms, found = _in_other_formats(data), defaultdict(list)
    for articles, catalog, held in gwas_data.folds(data):
        model = learner.train(articles, catalog, "default")
        found["BioC"] += map(model.extract, held)
        for name, own in forms.items():
            found[name] += (model.extract(own[article.pmid]) for article in held)
    whole = found["BioC"]
    found["BioC, the development half"] = [each for each in whole if gwas_data.is_for_development(each)]
    found["BioC, the other half"] = [each for each in whole if not gwas_data.is_for_development(each)]
    print_table(
        ["Articles", *HEADLINES],
        ([name, *gwas_data.figures(data, own, HEADLINES)] for name, own in found.items()),
    )
    print_table(["Figure", "BioC"], evaluation.scores(whole, gwas_data.loaded(data)[1]).items())
    PREDICTIONS.parent.mkdir(exist_ok=True)
    PREDICTIONS.write_text("".join(map(_line, whole)))
    print(f"The predictions are in {PREDICTIONS}, for any other scorer.")


def _in_other_formats(data: Path) -> dict[str, dict[str, Article]]:
    writers = {"JATS": as_jats, "Plain text": lambda bioc: as_text(bioc).encode()}
    forms = defaultdict(dict)
    with tempfile.TemporaryDirectory() as folder:
        for pmid, bioc in originals(data):
            path = Path(folder, pmid)
            for name, write in writers.items():
                path.write_bytes(write(bioc))
                [article] = gwas_data.read(path)
                forms[name][article.pmid] = article
    return forms


def _line(extraction: Extraction) -> str:
    samples = [{"stage": each.stage, "ancestry": each.ancestry} for each in extraction.samples]
    traits = [each.name for each in extraction.traits]
    return json.dumps({"pmid": extraction.pmid, "traits": traits, "samples": samples}) + "\n"
