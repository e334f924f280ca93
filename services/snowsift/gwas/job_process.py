"""These functions do the heavy part of a job in a subprocess. `curated` is the articles and rows, as JSON."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

from pydantic import TypeAdapter

from snowsift.gwas import messages
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.results import Extraction
from snowsift.runtime.jobs.subprocesses import Progress
from snowsift.runtime.rpc.requests import in_messages
from snowsift.v1.gwas_pb2 import LabelArticlesResponse, ReadGwasResultsResponse

CURATED = TypeAdapter(tuple[list[Article], Catalog])
EXTRACTIONS = TypeAdapter(list[Extraction])


def results_file(responses: Iterable[ReadGwasResultsResponse]) -> bytes:
    file = BytesIO()
    for response in responses:
        messages.write(response, file)
    return file.getvalue()


def train(curated: bytes, plan: dict[str, Any], progress: Progress) -> bytes:
    """Returns the model's file."""
    from snowsift.gwas.learning import learner

    return learner.train(*_usable(curated), plan["recipe"], progress).to_bytes()


def fold(curated: bytes, plan: dict[str, Any]) -> bytes:
    """Returns what is extracted from one fold's articles, as JSON."""
    from snowsift.gwas.learning import evaluation

    extractions = evaluation.held_out(*_usable(curated), plan["recipe"], plan["fold"], plan["folds"])
    return EXTRACTIONS.dump_json(extractions)


def label(curated: bytes, plan: dict[str, Any], progress: Progress) -> tuple[LabelArticlesResponse, bytes]:
    """Returns a summary of the committees, and the file of their labelled passages."""
    from snowsift.gwas.learning import labeling

    labels = labeling.label(*_usable(curated), plan["estimator"], progress)
    summary = LabelArticlesResponse(estimator=plan["estimator"], committees=[own for own, _ in labels])
    runs = (some for _, passages in labels for some in in_messages(passages))
    return summary, results_file(ReadGwasResultsResponse(passages=some) for some in runs)


def _usable(curated: bytes) -> tuple[list[Article], Catalog]:
    from snowsift.gwas.samples import committees

    articles, catalog = CURATED.validate_json(curated)
    committees.check_usable((article.pmid for article in articles), catalog)
    return articles, catalog
